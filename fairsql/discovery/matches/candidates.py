"""The pairs of a column and an attribute that are worth judging, and what their names say.

Each column keeps a short list of attributes, so that the work grows with columns plus attributes
rather than with their product.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from rapidfuzz import fuzz, process

from fairsql.discovery.matches.value_samples import ValueSample
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.names.name_similarity import (
    CHANGING_WORDS,
    NameRelation,
    are_other_people,
    compare_names,
    kindred,
    meaning,
)
from fairsql.discovery.names.vocabulary import PEOPLE, STORAGE, SUBJECTS
from fairsql.discovery.names.words import Words, folded, in_english, tokens, words
from fairsql.discovery.scoring import Evidence
from fairsql.options.target import Target
from fairsql.profiling.domains import Place

# All short lists share this many pairs, within the bounds for one column.
_BUDGET, _FEWEST, _MOST = 10_000, 6, 60
# A value that more attributes than this have, such as 0 or yes, points to none of them.
_MOST_HOLDERS = 20
# A longer word that starts every name, as in applicant_age, may be part of their meaning.
_LONGEST_TAG = 2

# What may be left out of two names to compare them.
GIVEN_THE_TABLE = "given the table"
BUT_FOR_THE_TABLE = "but for the table's name"
BUT_FOR_A_PREFIX = "but for the columns' prefix"
BUT_FOR_THE_TARGETS_PREFIX = "but for the example's prefix"
OMISSIONS = GIVEN_THE_TABLE, BUT_FOR_THE_TABLE, BUT_FOR_A_PREFIX, BUT_FOR_THE_TARGETS_PREFIX
_ANY_PEOPLE = SUBJECTS.union(PEOPLE)
_NAME_PARTS = frozenset({("first", "name"), ("last", "name")})
SOMEBODY_ELSES = "it is somebody else's"
OTHER_PEOPLES_TABLE = "its table is about other people"
# What a questionnaire puts around a subject, as in "Q4. What is your age (in years)?"
_ASIDES = re.compile(r"^\W*[A-Za-z]{0,2}\d\w*[.:)]|\b[Rr](?=['\u2019]s)|['\u2019]s\b")
_ASKING = {"what", "which", "is", "your", "the", "of", "in", *SUBJECTS}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that may hold an attribute.

    Attributes:
        evidence: A feature that speaks against it has a negative value, so no weight is negative.
        veto: Why it can be no more than doubtful, however likely it is.
        by_label: Its variable label stands in for its name.
    """

    table: str
    column: str
    attribute: str
    relation: NameRelation
    evidence: Evidence
    role: str | None = None
    veto: str = ""
    by_label: bool = False

    @property
    def place(self) -> Place:
        return self.table, self.column

    def adding(self, evidence: Evidence) -> Self:
        return replace(self, evidence={**self.evidence, **evidence})


def named_candidate(
    place: Place,
    attribute: str,
    spellings: Sequence[str],
    prefix: Words = (),
    target_prefix: Words = (),
) -> Candidate:
    """The closest that the column's name comes to one of the attribute's spellings."""
    table, column = place
    if all(vetoes := [_whose(table, column, spelling) for spelling in spellings]):
        # Any two groups of people have sexes and ages that look alike, so no values outweigh this.
        changed = NameRelation.CHANGED
        return Candidate(table, column, attribute, changed, {changed.value: -1.0}, veto=vetoes[0])
    closest = None
    for spelling in spellings:
        for own, wanted, omitted in _readings(table, column, spelling, prefix, target_prefix):
            found = compare_names(own, wanted)
            if closest is None or found.relation.rank < closest[0].relation.rank:
                closest = found, omitted
            if found.relation is NameRelation.SIBLINGS:
                break
    assert closest is not None
    found, omitted = closest
    evidence = {**found.evidence, **dict.fromkeys(omitted, -1.0)}
    return Candidate(table, column, attribute, found.relation, evidence)


def _whose(table: str, column: str, attribute: str) -> str:
    """Why the column is about another person than the attribute is, if it is."""
    said, asked = meaning(column), meaning(attribute)
    if are_other_people(said, asked):
        return SOMEBODY_ELSES
    # A name with a word of its own, as customers.rep_name has, may be about anybody.
    is_plain = are_other_people(_subject(table)[-1:], asked) and kindred(said) <= kindred(asked)
    return OTHER_PEOPLES_TABLE if is_plain and PEOPLE.keys().isdisjoint(said) else ""


def with_label(each: Candidate, label: str, spellings: Sequence[str]) -> Candidate:
    """As its variable label shows it, if that comes closer than a name such as v12 does.

    A name that says it is something else, as spouse_age does, outweighs a careless label.
    """
    if each.relation.is_opposed:
        return each
    subject = [word for word in tokens(_ASIDES.sub(" ", label)) if word not in _ASKING]
    readings = (
        named_candidate((each.table, t), each.attribute, spellings)
        for t in (label, " ".join(subject))
    )
    best = min(readings, key=lambda reading: reading.relation.rank)
    is_closer = best.relation.is_near and best.relation.rank < each.relation.rank
    return replace(best, column=each.column, by_label=True) if is_closer else each


def _readings(
    table: str, column: str, attribute: str, prefix: Words, target_prefix: Words
) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """The two names, whole and then without words that their tables make needless."""
    yield column, attribute, ()
    # The last word of a table's name says what a row is: the id of order_items is no order's.
    subject, said, asked = _subject(table), meaning(column), meaning(attribute)
    if subject and subject[-1] in asked and not set(subject) & set(said):
        rest = [word for word in asked if word not in subject]
        # The name in a table of countries is the country.
        if rest or said == ("name",):
            yield column, " ".join(rest or said), (GIVEN_THE_TABLE,)
    elif subject and subject[-1] in said and subject[-1] not in asked:
        bare = " ".join(word for word in said if word not in subject or word in asked)
        # The city_id of cities is their id, but that brings it no nearer to a customer_id.
        relation = compare_names(bare, attribute).relation
        # Nor to a person_id, unless its table is one of people.
        is_a_things = column_name(bare).is_bare and subject[-1] not in _ANY_PEOPLE
        if relation is not NameRelation.SHORTER and not (is_a_things and SUBJECTS & {*asked}):
            yield bare, attribute, (BUT_FOR_THE_TABLE,)

    own, wanted = _after(prefix, column), _after(target_prefix, attribute)
    omitted = (BUT_FOR_A_PREFIX,) if len("".join(prefix)) > _LONGEST_TAG else ()
    if own:
        yield own, attribute, omitted
    if wanted:
        yield column, wanted, (BUT_FOR_THE_TARGETS_PREFIX,)
    if own and wanted:
        yield own, wanted, (*omitted, BUT_FOR_THE_TARGETS_PREFIX)


@lru_cache(1024)
def _subject(table: str) -> Words:
    return tuple(word for word in meaning(table) if word.isalpha() and word not in STORAGE)


def name_part(column: str, columns: Collection[str]) -> str:
    """Where a language has one word for a name and a part of it, the other part says which.

    >>> name_part("nom", ["nom", "prenom"]), name_part("nombre", ["nombre", "apellido"])
    ('last name', 'first name')
    """
    if meaning(column) != ("name",):
        return ""
    # In English, a name beside a last_name is as often the whole name.
    foreign = (c for c in columns if in_english(words(c)) != words(c) or folded(c) == "surname")
    lacking = _NAME_PARTS.difference(map(meaning, columns))
    is_half = len(lacking) == 1 and not _NAME_PARTS.isdisjoint(map(meaning, foreign))
    return " ".join(*lacking) if is_half else ""


def _after(prefix: Words, name: str) -> str:
    has_it = prefix and tokens(name)[: len(prefix)] == prefix
    return " ".join(tokens(name)[len(prefix) :]) if has_it else ""


def common_prefix(names: Collection[str]) -> Words:
    """The words that start most of a table's names, unless they say whose: spouse_age.

    >>> common_prefix(["id", "c_name", "c_phone", "c_city"])
    ('c',)
    """
    starts = Counter(tokens(n)[:size] for n in names for size in range(1, len(tokens(n))))
    common = [start for start, count in starts.items() if count >= max(3, 2 * len(names) / 3)]
    prefix = max(common, key=lambda start: (starts[start], len(start)), default=())
    return prefix if CHANGING_WORDS.isdisjoint(meaning(" ".join(prefix))) else ()


def listed_by_name(places: Sequence[Place], target: Target) -> dict[Place, list[str]]:
    """For each column, the attributes whose names are nearest."""
    size = max(_FEWEST, min(_MOST, _BUDGET // max(1, len(places))))
    if len(target) <= size:
        return {place: list(target) for place in places}
    spellings = [(name, s) for name, a in target.items() for s in (name, *a.aliases)]
    texts = [_text(meaning(spelling)) for _, spelling in spellings]
    by_initials = defaultdict(list)
    for name, spelling in spellings:
        by_initials["".join(word[0] for word in words(spelling))].append(name)
    used = {word for _, spelling in spellings for word in meaning(spelling)}

    lists: dict[str, list[str]] = {}
    found = {}
    for table, column in places:
        text = _text((*meaning(column), *used.intersection(_subject(table))))
        if text not in lists:
            nearest = [
                spellings[index][0]
                for scorer in (fuzz.ratio, fuzz.partial_ratio)[: 1 + (size > _FEWEST)]
                for _, _, index in process.extract(text, texts, scorer=scorer, limit=size)
            ]
            lists[text] = [*dict.fromkeys(nearest + by_initials["".join(words(column))][:size])]
        found[table, column] = lists[text]
    return found


def listed_by_values(
    columns: Mapping[Place, ValueSample], examples: Mapping[str, ValueSample]
) -> dict[Place, list[str]]:
    """For each column, the attributes with which it shares most values."""
    holders = defaultdict(list)
    for name, sample in examples.items():
        for value in sample.counts:
            holders[value].append(name)
    found = {}
    for place, sample in columns.items():
        shared: Counter[str] = Counter()
        for value in sample.counts:
            if len(names := holders.get(value, ())) <= _MOST_HOLDERS:
                shared.update(names)
        found[place] = [name for name, _ in shared.most_common(_FEWEST)]
    return found


def _text(spelled: Words) -> str:
    return " ".join(sorted(set(spelled)))
