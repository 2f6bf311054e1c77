"""The pairs of a column and an attribute that are worth weighing.

Each column keeps a short list of attributes, so that the work grows with columns plus attributes
rather than with their product.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from rapidfuzz import fuzz, process

from fairsql.discovery.matches.roles import Roles
from fairsql.discovery.names.name_similarity import (
    LIKELY,
    SAME,
    Context,
    Wording,
    compare_in_context,
    compare_names,
)
from fairsql.discovery.names.vocabulary import STORAGE
from fairsql.discovery.names.words import Words, concepts, words
from fairsql.discovery.values.value_samples import ValueSample
from fairsql.options.target import Target
from fairsql.profiling.domains import Place
from fairsql.sources.catalog import Catalog, Table

# All short lists share this many pairs, within the bounds for one column.
_BUDGET, _FEWEST, _MOST = 10_000, 6, 60
# A value that more attributes than this have, such as 0 or yes, points to none of them.
_MOST_HOLDERS = 20
# A longer word that starts every name, as in mother_age, is part of their meaning.
_LONGEST_TAG = 2


@dataclass(frozen=True)
class Candidate:
    table: str
    column: str
    attribute: str
    wording: Wording
    role: str | None = None

    @property
    def place(self) -> Place:
        return self.table, self.column


def contexts(catalog: Catalog, example: Table | None) -> dict[str, Context]:
    """For each table, the words that its columns may leave out or add without changing meaning.

    They are its name, a tag that starts all its columns (the c of c_name), and, for the table most
    like the example, the words that start all of the example's columns.
    """
    found = {}
    for name, table in catalog.tables.items():
        tags = tuple(word for word in _prefix(table)[:1] if len(word) <= _LONGEST_TAG)
        found[name] = table_context(name).including(tags)
    if example is not None and (prefix := _prefix(example)):
        rests = {concepts(words(name))[len(prefix) :] for name in example.column_names}
        hits = {
            name: sum(concepts(words(column)) in rests for column in table.column_names)
            for name, table in catalog.tables.items()
        }
        most = max(2, *hits.values())
        found |= {name: found[name].including(prefix) for name in hits if hits[name] == most}
    return found


@lru_cache(1024)
def table_context(table: str) -> Context:
    spelled = concepts(words(table))
    return Context().including(tuple(w for w in spelled if w.isalpha() and w not in STORAGE))


def _prefix(table: Table) -> Words:
    names = [concepts(words(name))[:-1] for name in table.column_names]
    shared = takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False))
    return tuple(each[0] for each in shared) if len(names) > 2 else ()


def listed_by_name(
    places: Sequence[Place], target: Target, context: Mapping[str, Context]
) -> dict[Place, list[str]]:
    """For each column, the attributes whose names are nearest."""
    if not places or not target:
        return {}
    spellings = [(name, s) for name, a in target.items() for s in (name, *a.aliases)]
    texts = [_text(words(spelling)) for _, spelling in spellings]
    size = _list_size(len(places))
    by_initials = defaultdict(list)
    for name, spelling in spellings:
        by_initials["".join(word[0] for word in words(spelling))].append(name)
    used = {word for _, spelling in spellings for word in concepts(words(spelling))}

    lists: dict[str, list[str]] = {}
    found = {}
    for table, column in places:
        spelled = words(column)
        told = context[table].words & used
        text = _text((*spelled, *told))
        if text not in lists:
            nearest = [
                spellings[index][0]
                for scorer in (fuzz.ratio, fuzz.partial_ratio)[: 1 + (size > _FEWEST)]
                for _, _, index in process.extract(text, texts, scorer=scorer, limit=size)
            ]
            lists[text] = [*dict.fromkeys(nearest + by_initials["".join(spelled)][:size])]
        found[table, column] = lists[text]
    return found


def listed_by_values(
    columns: Mapping[Place, ValueSample], examples: Mapping[str, ValueSample]
) -> dict[Place, list[str]]:
    """For each column, the attributes with which it shares most values."""
    holders = defaultdict(list)
    for name, summary in examples.items():
        for value in summary.counts:
            holders[value].append(name)
    found = {}
    for place, summary in columns.items():
        shared: Counter[str] = Counter()
        for value in summary.counts:
            if len(names := holders.get(value, ())) <= _MOST_HOLDERS:
                shared.update(names)
        found[place] = [name for name, _ in shared.most_common(_FEWEST)]
    return found


def candidate(place: Place, name: str, target: Target, context: Context) -> Candidate:
    table, column = place
    wordings = (
        compare_names(column, spelling, context) for spelling in (name, *target[name].aliases)
    )
    return Candidate(table, column, name, max(wordings, key=lambda wording: wording.score))


def role_candidates(catalog: Catalog, target: Target, roles: Roles) -> Iterator[Candidate]:
    """Columns that bear the rest of a name that starts with a role: city for billing_city."""
    for name in target:
        for role, rest in roles.readings(name):
            for table in role.tables:
                for column in catalog.tables[table].column_names:
                    found = compare_in_context(words(column), rest, table_context(table))
                    if found.score >= LIKELY:
                        evidence = f"{found.evidence}, through {role.key!r}"
                        wording = Wording(min(SAME, found.score), evidence)
                        yield Candidate(table, column, name, wording, role.key)


def _list_size(columns: int) -> int:
    return max(_FEWEST, min(_MOST, _BUDGET // columns))


def _text(spelled: Words) -> str:
    return " ".join(sorted(set(concepts(spelled))))
