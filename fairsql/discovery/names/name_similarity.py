"""What two names say about whether they mean the same. What that is worth is in the weights."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from rapidfuzz.distance import Indel, LCSseq

from fairsql.discovery.names import vocabulary as lexicon
from fairsql.discovery.names.shortening import misspelled, shortening
from fairsql.discovery.names.words import Words, concepts, in_english, singular, tokens, words
from fairsql.discovery.scoring import Evidence

VAGUE_WORDS = lexicon.NAMING | lexicon.IDENTIFYING | lexicon.CLASSIFYING | lexicon.GRAMMAR
_HARMLESS = lexicon.NAMING | lexicon.SUBJECTS | lexicon.UNITS
# These make another thing of a name: mother_age, non_smoker, first_name. A unit does not.
CHANGING_WORDS = lexicon.DERIVING.union(lexicon.OTHERS, *lexicon.CONTRASTS) - lexicon.UNITS
_MOMENTS = frozenset({"date", "time", "timestamp", "datetime", "year", "month", "day"})
_NUMBER_WORDS = frozenset({"number", "num", "no", "nr", "nbr", "n", "numero"})
_NO_WORD = re.compile(r"\b[^aeiouy ]{4,}\b|[bdfgj-npqv-xz]{3}|q[^u]|[jvx][^aeiouyptc ]")


class NameRelation(StrEnum):
    """How a column's name stands to an attribute's, the closest first."""

    SAME = "the same words"
    SYNONYMS = "synonyms"
    TRANSLATED = "the same words in another language"
    SHORTENED = "an abbreviation"
    PADDED = "the same words but for a harmless one"
    IDENTIFIERS = "two words for an identifier"
    SPELLED_OUT = "the attribute's name spelled out"
    MISSPELLED = "nearly the same spelling"
    INITIALS = "perhaps an abbreviation"
    KINDRED = "kindred words"
    CODED = "the same words but for one such as id or code"
    CLASSED = "the same words but for one such as type or total"
    LONGER = "a longer name"
    SHORTER = "a shorter name"
    OVERLAPPING = "some words in common"
    UNRELATED = "no word in common"
    CHANGED = "a word that makes it another thing"
    SIBLINGS = "the name of a sibling"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def is_plain(self) -> bool:
        """Whether the names agree word for word."""
        return self.rank <= _RANKS[NameRelation.TRANSLATED]

    @property
    def is_equivalent(self) -> bool:
        """Whether the names say the same thing, if in other ways."""
        return self.rank <= _RANKS[NameRelation.IDENTIFIERS]

    @property
    def is_near(self) -> bool:
        """Whether one name may be a form of the other."""
        return self.rank < _RANKS[NameRelation.OVERLAPPING]

    @property
    def is_opposed(self) -> bool:
        return self.rank > _RANKS[NameRelation.UNRELATED]


_RANKS = {relation: rank for rank, relation in enumerate(NameRelation)}


@dataclass(frozen=True, eq=False)
class NameSimilarity:
    relation: NameRelation
    evidence: Evidence


@lru_cache(1 << 16)
def compare_names(column: str, attribute: str) -> NameSimilarity:
    relation = _relation(column, attribute)
    evidence = {relation.value: -1.0 if relation.is_opposed else 1.0}
    if not relation.is_equivalent and not relation.is_opposed:
        evidence |= _resemblance(column, attribute, relation)
    return NameSimilarity(relation, evidence)


@lru_cache(1 << 15)
def meaning(name: str) -> Words:
    """A name's words, with one form for all languages and synonyms."""
    return concepts(in_english(words(name)))


def are_other_people(one: Words, other: Words) -> bool:
    """Whether both meanings say whose they are, and cannot be about one person.

    >>> [are_other_people(meaning("nurse_age"), meaning(n)) for n in ("patient_age", "staff_age")]
    [True, False]
    """
    return _are_apart(one, other, lexicon.PEOPLE)


def _are_apart(one: Words, other: Words, alike: Mapping[str, frozenset[str]]) -> bool:
    own = [alike[word] for word in one if word in alike]
    theirs = [word for word in other if word in alike] if own else []
    return bool(theirs) and all(each.isdisjoint(theirs) for each in own)


def _relation(column: str, attribute: str) -> NameRelation:
    written = tokens(column), tokens(attribute)
    if not all(written):
        return NameRelation.UNRELATED
    if _is_reversed(*written):
        return NameRelation.SIBLINGS
    counted = _counted(column), _counted(attribute)
    if all(counted) and (found := _relation(*counted)).is_plain:
        return found
    names = column, attribute
    if any(counted) and not all(counted) and _is_numbered(names[bool(counted[0])]):
        return NameRelation.CHANGED
    relation = _relation_as_read(column, attribute)
    # The years of tenure_years are a unit, but a model_year is no model.
    extra = set(written[0]) ^ set(written[1])
    is_dated = extra <= _MOMENTS and "age" not in meaning(column)
    return NameRelation.CLASSED if relation is NameRelation.PADDED and is_dated else relation


@lru_cache(1 << 15)
def _counted(name: str) -> str:
    """What a name counts, if it clearly does.

    >>> [_counted(name) for name in ("No of rooms", "num_rooms", "room_count", "room_number")]
    ['rooms', 'rooms', 'room', '']
    """
    first, *rest = tokens(name)
    if rest and first in lexicon.COUNTING:
        return " ".join(rest[rest[0] in lexicon.GRAMMAR :])
    if rest and rest[-1] in lexicon.COUNTING:
        return " ".join([first, *rest[:-1]])
    if first in _NUMBER_WORDS and rest and (rest[0] == "of" or singular(rest[-1]) != rest[-1]):
        return " ".join(rest[rest[0] in lexicon.GRAMMAR :])
    return ""


def _is_numbered(name: str) -> bool:
    return len(meaning(name)) > 1 and meaning(name)[-1] in lexicon.IDENTIFYING


def _relation_as_read(column: str, attribute: str) -> NameRelation:
    own, wanted = words(column), words(attribute)
    readings = {
        NameRelation.SAME: (own, wanted),
        NameRelation.SYNONYMS: (concepts(own), concepts(wanted)),
        NameRelation.TRANSLATED: (meaning(column), meaning(attribute)),
    }
    for relation, (one, other) in readings.items():
        is_joined = "".join(one) == "".join(other)
        if _numbers(one) == _numbers(other) and (is_joined or sorted(one) == sorted(other)):
            return relation
    found = [_relation_of_words(*reading) for reading in dict.fromkeys(readings.values())]
    if NameRelation.SIBLINGS in found:
        return NameRelation.SIBLINGS
    found += filter(None, [_short_form_as_written(tokens(column), tokens(attribute))])
    return min(found, key=lambda relation: (relation is NameRelation.UNRELATED, relation.rank))


def _short_form_as_written(column: Words, attribute: Words) -> NameRelation | None:
    """A short form can spell a well-known one by chance, as lname may be a location's name."""
    if misspelled("".join(column), "".join(attribute)):
        return None
    shared = set(column) & set(attribute)
    own, wanted = _without(column, shared), _without(attribute, shared)
    found = _short_form(own, wanted, in_phrase=bool(shared))
    short = min(own, wanted, key=lambda some: len("".join(some)))
    is_known = all(word in lexicon.ABBREVIATIONS for word in short)
    return NameRelation.INITIALS if found and is_known else found


def _is_reversed(one: Words, other: Words) -> bool:
    """Word order matters in home_to_work and cost_per_unit, and so do from and to."""
    return {"from", "to"} <= set(one) ^ set(other) or any(
        sorted(one) == sorted(other)
        and set(one[: one.index(link)]) == set(other[other.index(link) + 1 :])
        for link in ("to", "per")
        if link in one[1:-1] and link in other and one != other
    )


def _relation_of_words(column: Words, attribute: Words) -> NameRelation:
    shared = set(column) & set(attribute)
    own, wanted = _without(column, shared), _without(attribute, shared)
    numbers = _numbers(column), _numbers(attribute)
    is_renumbered = all(numbers) and numbers[0] != numbers[1]
    if is_renumbered and _without(column, numbers[0]) == _without(attribute, numbers[1]):
        return NameRelation.SIBLINGS
    if _sides(own) & _sides(wanted) or (shared and _is_letter(own) and _is_letter(wanted)):
        return NameRelation.SIBLINGS
    if not _MOMENTS.isdisjoint(shared) and _are_apart(own, wanted, lexicon.EVENTS):
        return NameRelation.SIBLINGS
    if len(own) == len(wanted) == 1 and misspelled(own[0], wanted[0]):
        return NameRelation.MISSPELLED
    if found := _short_form(own, wanted, in_phrase=bool(shared)):
        return found
    if own and kindred(own) == kindred(wanted):
        return NameRelation.KINDRED
    if not any(word.isalpha() for word in shared):
        return NameRelation.UNRELATED
    return _relation_of_extras(bool(shared - VAGUE_WORDS), set(own), set(wanted))


def _is_letter(some: Words) -> bool:
    """A letter tells siblings apart as a number does: the waves a_income and b_income."""
    return len(some) == 1 and re.fullmatch("[a-z]", some[0]) is not None


def _short_form(own: Words, wanted: Words, *, in_phrase: bool) -> NameRelation | None:
    if (found := shortening(own, wanted, in_phrase=in_phrase)) == "clear":
        return NameRelation.SHORTENED
    # One word cut short in the target is more often a slip of the hand, and must not pass unseen.
    if (reverse := shortening(wanted, own, in_phrase=in_phrase)) == "clear":
        return NameRelation.SHORTENED if in_phrase or len(own) > 1 else NameRelation.SPELLED_OUT
    return NameRelation.INITIALS if found or reverse else None


def _relation_of_extras(is_telling: bool, own: set[str], wanted: set[str]) -> NameRelation:
    """`own` are the words that only the column has, and `wanted` those only the attribute has."""
    extra, is_nested = own | wanted, not (own and wanted)
    changing = CHANGING_WORDS if is_nested else lexicon.DERIVING | lexicon.OTHERS
    if extra & changing or (is_nested and _numbers(tuple(extra))):
        return NameRelation.CHANGED
    if extra <= lexicon.SUBJECTS and is_nested:
        return NameRelation.PADDED
    if is_telling and extra == {"name", "label"} and not is_nested:
        return NameRelation.SYNONYMS
    if is_telling and (extra <= lexicon.NAMING or (is_nested and extra <= _HARMLESS)):
        return NameRelation.PADDED
    if is_telling and extra <= lexicon.IDENTIFYING:
        return NameRelation.CODED if is_nested else NameRelation.IDENTIFIERS
    if is_telling and extra <= VAGUE_WORDS | _HARMLESS:
        return NameRelation.CLASSED
    if is_nested:
        return NameRelation.LONGER if own else NameRelation.SHORTER
    return NameRelation.OVERLAPPING


def _resemblance(column: str, attribute: str, relation: NameRelation) -> dict[str, float]:
    """Measures for names that do not say the same."""
    own, wanted = set(meaning(column)), set(meaning(attribute))
    names = column, attribute
    short, long = sorted(("".join(tokens(name)) for name in names), key=len)
    spelling = Indel.normalized_similarity(short, long)
    is_within = short[:1] == long[:1] and LCSseq.similarity(short, long) == len(short)
    shared = {word for word in own & wanted - VAGUE_WORDS if not word.isdigit()}
    common = 0.0
    if not shared and not relation.is_near:
        runs = _runs(column), _runs(attribute)
        common = len(runs[0] & runs[1]) / max(1, min(map(len, runs)))
    is_other = not shared and not is_within and common < 0.5
    return {
        "telling words in common": 2 * len(shared) / max(1, len(own) + len(wanted)),
        "a similar spelling": max(0.0, 2 * spelling - 1),
        "part of a word in common": common,
        "the letters of one name within the other": float(is_within),
        "names that say different things": -float(is_other and all(map(_is_readable, names))),
    }


@lru_cache(1 << 15)
def _runs(name: str) -> frozenset[str]:
    """Each three letters in a row of its telling words. They outlast gluing and clipping."""
    telling = (w for w in (*tokens(name), *meaning(name)) if w.isalpha() and w not in VAGUE_WORDS)
    return frozenset(word[at : at + 3] for word in telling for at in range(len(word) - 2))


@lru_cache(1 << 15)
def _is_readable(name: str) -> bool:
    """Whether it seems to be made of words, unlike c12, T and xqzvb."""
    long = [word for word in words(name) if len(word) > 3]
    return bool(long) and not _NO_WORD.search(" ".join(long)) and len(_numbers(words(name))) < 2


@lru_cache(1 << 15)
def _sides(some: Words) -> frozenset[int]:
    """The lists of contrasting words that have one of these."""
    return frozenset(at for at, each in enumerate(lexicon.CONTRASTS) if not each.isdisjoint(some))


def kindred(some: Iterable[str]) -> set[str]:
    """The words, with those of like meaning as one."""
    return {lexicon.KINDRED.get(word, word) for word in some}


@lru_cache(1 << 15)
def _numbers(some: Words) -> Words:
    return tuple(word for word in some if word.isdigit())


def _without(some: Words, dropped: Container[str]) -> Words:
    return tuple(word for word in some if word not in dropped)
