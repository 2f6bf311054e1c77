"""What two names say about whether they mean the same."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from rapidfuzz.distance import Indel

from fairsql.discovery.names import vocabulary as lexicon
from fairsql.discovery.names.shortening import abbreviations, misspelled, shortens
from fairsql.discovery.names.words import Words, concepts, tokens, words

# Each level is the least score of its kind.
SAME = 0.93  # The same words. Nothing in the values could speak against them.
SURE = 0.88  # Synonyms, taken unless the values disagree.
LIKELY = 0.8  # Taken where nothing better exists, or where the values agree.
POSSIBLE = 0.65  # Taken only where the values agree.
RELATED = 0.6  # The most for names that merely share words. Only an example can confirm them.
_SHORTENED = 0.84  # A likely name, by a short form that no list has.

# Spelling that is less alike than that of active and attivo is an accident.
_COGNATE = 0.65


@dataclass(frozen=True)
class Wording:
    """`conflicts` marks siblings, such as pulse1 and pulse2, which no values can make a match."""

    score: float
    evidence: str = ""
    conflicts: bool = False


@dataclass(frozen=True)
class Context:
    """The words that a table's columns may leave out: customer_name is customers.name.

    Attributes:
        heads: Those that say what a row is. The id of order_items is an item's, not an order's.
    """

    words: frozenset[str] = frozenset()
    heads: frozenset[str] = frozenset()

    def including(self, phrase: Words) -> Self:
        return replace(self, words=self.words.union(phrase), heads=self.heads.union(phrase[-1:]))


def compare_names(column: str, attribute: str, context: Context) -> Wording:
    if _is_reversed(tokens(column), tokens(attribute)):
        return Wording(0, conflicts=True)
    best = compare_in_context(words(column), words(attribute), context)
    if best.score < _SHORTENED and not best.conflicts:
        pair = tokens(column), tokens(attribute)
        if shortens(*pair) or shortens(*reversed(pair)):
            return Wording(_SHORTENED, "an abbreviation")
    return best


def compare_in_context(column: Words, attribute: Words, context: Context) -> Wording:
    best = compare(column, attribute)
    own, wanted = concepts(column), concepts(attribute)
    if own == ("name",) and context.heads.intersection(wanted) and context.words >= set(wanted):
        return Wording(_SHORTENED, "the name in a table named for the attribute")
    implied = context.words.intersection(wanted).difference(own)
    if context.words.intersection(own) and len(wanted) < len(own) + len(context.words):
        implied = frozenset()  # The invoice_id of invoice_lines is no invoice_line_id.
    redundant = context.words.intersection(own).difference(wanted)
    for spare, ceiling in ((implied, SAME), (redundant, LIKELY)):
        if spare & context.heads and not best.conflicts:
            found = compare(_without(own, spare), _without(wanted, spare))
            # What is left of a name says less than a whole one.
            score = min(ceiling, found.score if found.score >= SAME else found.score - 0.05)
            if score > best.score:
                best = Wording(score, f"{found.evidence} given the table")
    return best


def _is_reversed(one: Words, other: Words) -> bool:
    """Word order matters in home_to_work and cost_per_unit, and so do from and to."""
    return {"from", "to"} <= set(one) ^ set(other) or any(
        sorted(one) == sorted(other)
        and set(one[: one.index(link)]) == set(other[other.index(link) + 1 :])
        for link in ("to", "per")
        if link in one[1:-1] and link in other and one != other
    )


@lru_cache(1 << 16)
def compare(column: Words, attribute: Words) -> Wording:
    if not column or not attribute:
        return Wording(0)
    if _numbers(column) != _numbers(attribute) and _numbers(column) and _numbers(attribute):
        return Wording(0, conflicts=True)
    if sorted(column) == sorted(attribute) or "".join(column) == "".join(attribute):
        return Wording(0.95, "the same words")
    if sorted(concepts(column)) == sorted(concepts(attribute)):
        return Wording(0.9, "synonyms")
    return max(
        _compare_parts(column, attribute),
        _compare_parts(concepts(column), concepts(attribute)),
        key=lambda found: (found.conflicts, found.score),
    )


def _compare_parts(column: Words, attribute: Words) -> Wording:
    own, wanted = _without(column, set(attribute)), _without(attribute, set(column))
    if any(set(own) & contrast and set(wanted) & contrast for contrast in lexicon.CONTRASTS):
        return Wording(0, conflicts=True)
    shared = set(column) & set(attribute)
    ceiling, how = 0.85, ""
    # A short form in the target is more often a slip of the hand, and must not pass unseen.
    for short, long, level in (
        (own, wanted, _SHORTENED),
        (wanted, own, _SHORTENED if shared else POSSIBLE),
    ):
        for form, full, is_safe in abbreviations(short, long, bool(shared)):
            if {form, *full} <= {*own, *wanted}:
                own, wanted = _without(own, {form, *full}), _without(wanted, {form, *full})
                shared.update(full)
                ceiling, how = min(ceiling, level if is_safe else POSSIBLE), "an abbreviation"
    if len(own) == len(wanted) == 1 and misspelled(own[0], wanted[0]):
        return Wording(POSSIBLE, "nearly the same spelling")
    if not own and not wanted:
        return Wording(ceiling, how or "the same words")
    if _numbers(own) and _numbers(wanted):
        return Wording(0, conflicts=True)
    found = _weigh_extra_words(shared, set(own), set(wanted))
    if not found.score and not found.conflicts:
        spelling = Indel.normalized_similarity("".join(column), "".join(attribute))
        return Wording(spelling * 0.5, "a similar spelling") if spelling >= _COGNATE else found
    return Wording(min(ceiling, found.score), found.evidence, found.conflicts)


def _weigh_extra_words(shared: set[str], own: set[str], wanted: set[str]) -> Wording:
    """`own` are the words that only the column has, and `wanted` those only the attribute has."""
    extra = own | wanted
    vague = lexicon.NAMING | lexicon.IDENTIFYING | lexicon.CLASSIFYING
    telling = shared - vague
    if not shared:
        return Wording(0)
    if extra & lexicon.DERIVING or (_numbers(tuple(extra)) and len(telling) < 2):
        return Wording(0, conflicts=True)
    harmless = lexicon.NAMING | lexicon.SUBJECTS | lexicon.SOURCING | lexicon.UNITS
    is_plain = not (own and wanted) or extra <= lexicon.NAMING
    if extra <= harmless and is_plain and (telling or extra <= lexicon.SUBJECTS):
        score = 0.85 if extra <= lexicon.NAMING else 0.82
        return Wording(score, "the same words but for " + _quoted(extra))
    if telling and own and wanted and extra <= lexicon.IDENTIFYING:
        return Wording(LIKELY, "two words for an identifier")
    if telling and extra <= vague | harmless:
        return Wording(POSSIBLE, "the same words but for " + _quoted(extra))

    def weight(some: set[str]) -> float:
        return sum(0.3 if word in vague else 1 for word in some)

    common = weight(shared)
    dice = 2 * common / (2 * common + weight(extra))
    contained = common / (common + min(weight(own), weight(wanted)))
    return Wording(RELATED * (dice + contained * min(1, common)) / 2, "shared words")


def _numbers(some: Words) -> list[str]:
    return [word.lstrip("0") for word in some if word.isdigit()]


def _without(some: Words, dropped: Container[str]) -> Words:
    return tuple(word for word in some if word not in dropped)


def _quoted(some: set[str]) -> str:
    return " and ".join(map(repr, sorted(some)))
