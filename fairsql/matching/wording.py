"""What two names say about whether they mean the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz.distance import OSA, Indel

from fairsql.matching import vocabulary as lexicon
from fairsql.matching.names import Words, concepts

# Each level is the least score of its kind.
SAME = 0.93  # The same words. Nothing in the values could speak against them.
SURE = 0.88  # Synonyms, taken unless the values disagree.
LIKELY = 0.8  # Taken where nothing better exists, or where the values agree.
POSSIBLE = 0.65  # Taken only where the values agree.
RELATED = 0.6  # The most for names that merely share words. Only an example can confirm them.

# A name that holds this many words of another is that name, at more length.
_TELLING_WORDS = 3
# A shorter word is one letter away from too many others.
_SHORTEST_MISSPELLING = 6
# Spelling that is less alike than that of active and attivo is an accident.
_COGNATE = 0.65


@dataclass(frozen=True)
class Wording:
    """`conflicts` marks siblings, such as pulse1 and pulse2, which no values can make a match."""

    score: float
    evidence: str = ""
    conflicts: bool = False


def compare_in_table(column: Words, attribute: Words, table: Words) -> Wording:
    """`compare`, where the table's name may supply words: customer_name is customers.name."""
    best = compare(column, attribute)
    context = set(concepts(table))
    own, wanted = concepts(column), concepts(attribute)
    implied = context.intersection(wanted).difference(own)
    redundant = context.intersection(own).difference(wanted)
    for spare, ceiling in ((implied, SAME), (redundant, LIKELY)):
        if spare and not best.conflicts:
            found = compare(_without(own, spare), _without(wanted, spare))
            # What is left of a name says less than a whole one: type is not school_type.
            score = min(ceiling, found.score if found.score >= SAME else found.score - 0.05)
            if score > best.score:
                best = Wording(score, f"{found.evidence} given the table's name")
    return best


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
    for short, long, level in ((own, wanted, 0.84), (wanted, own, 0.84 if shared else POSSIBLE)):
        for form, full, is_safe in _abbreviations(short, long, bool(shared)):
            if {form, *full} <= {*own, *wanted}:
                own, wanted = _without(own, {form, *full}), _without(wanted, {form, *full})
                shared.update(full)
                ceiling, how = min(ceiling, level if is_safe else POSSIBLE), "an abbreviation"
    if len(own) == len(wanted) == 1 and _misspelled(own[0], wanted[0]):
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
    is_short = len(telling) < _TELLING_WORDS - 1
    if extra & lexicon.DERIVING or (_numbers(tuple(extra)) and is_short):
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
    if not wanted and len(shared) >= _TELLING_WORDS and not is_short:
        return Wording(LIKELY, "all of the attribute's words")

    def weight(some: set[str]) -> float:
        return sum(0.3 if word in vague else 1 for word in some)

    common = weight(shared)
    dice = 2 * common / (2 * common + weight(extra))
    contained = common / (common + min(weight(own), weight(wanted)))
    return Wording(RELATED * (dice + contained * min(1, common)) / 2, "shared words")


def _abbreviations(
    short: Words, long: Words, has_context: bool
) -> Iterator[tuple[str, Words, bool]]:
    """Each word that may stand for a run of the other name's words, and whether it surely does."""
    for form in short:
        if form.isdigit():
            continue
        for start in (at for at, word in enumerate(long) if word[0] == form[0]):
            for end in range(min(len(long), start + len(form)), start, -1):
                run = long[start:end]
                joined = "".join(run)
                if form == joined:
                    yield form, run, True
                elif form in lexicon.WHOLE_WORDS or _numbers(run):
                    continue
                elif len(run) > 1 and _joins_starts(form, run):
                    yield form, run, len(form) >= 3
                elif len(form) >= 3 and _drops_vowels(form, joined):
                    yield form, run, len(form) <= len(joined) - 2
                elif len(run) == 1 and joined.startswith(form) and len(joined) - len(form) >= 3:
                    yield form, run, len(form) >= (3 if has_context else 4)


def _joins_starts(form: str, run: Words) -> bool:
    """Whether it is made of the start of each word, as fsm and lname are."""
    if len(run) == 1:
        return bool(form) and run[0].startswith(form)
    sizes = range(1, min(len(run[0]), len(form) - 1) + 1)
    return any(run[0].startswith(form[:n]) and _joins_starts(form[n:], run[1:]) for n in sizes)


def _drops_vowels(form: str, word: str) -> bool:
    def skeleton(text: str) -> str:
        return re.sub(r"(.)\1", r"\1", text[0] + re.sub("[aeiou]", "", text[1:]))

    letters = iter(word)
    return skeleton(form) == skeleton(word) and all(letter in letters for letter in form)


def _misspelled(one: str, other: str) -> bool:
    """One letter more, or two swapped. One letter replaced is how a survey names another item."""
    return (
        min(len(one), len(other)) >= _SHORTEST_MISSPELLING - 1
        and not {one, other} <= lexicon.WHOLE_WORDS
        and OSA.distance(one, other) == 1
        and (len(one) != len(other) or sorted(one) == sorted(other))
    )


def _numbers(some: Words) -> list[str]:
    return [word.lstrip("0") for word in some if word.isdigit()]


def _without(some: Words, dropped: set[str]) -> Words:
    return tuple(word for word in some if word not in dropped)


def _quoted(some: set[str]) -> str:
    return " and ".join(map(repr, sorted(some)))
