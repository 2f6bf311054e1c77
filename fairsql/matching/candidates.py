"""The pairs of a column and an attribute that are worth weighing.

Each column keeps a short list of attributes, so that the work grows with columns plus attributes
rather than with their product.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from fairsql.matching.domains import Place
from fairsql.matching.names import Words, concepts, words
from fairsql.matching.roles import Roles
from fairsql.matching.summaries import Summary
from fairsql.matching.wording import LIKELY, SAME, Wording, compare_in_table
from fairsql.sources import Catalog
from fairsql.spec.target import Target

# All short lists share this many pairs, within the bounds for one column.
_BUDGET, _FEWEST, _MOST = 10_000, 6, 60
# A value that more attributes than this have, such as 0 or yes, points to none of them.
_MOST_HOLDERS = 20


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


def listed_by_name(places: Sequence[Place], target: Target) -> dict[Place, list[str]]:
    """For each column, the attributes whose names are nearest."""
    if not places:
        return {}
    spellings = [(name, s) for name, a in target.items() for s in (name, *a.aliases)]
    texts = [_text(words(spelling)) for _, spelling in spellings]
    size = _list_size(len(places))
    by_initials = defaultdict(list)
    for name, spelling in spellings:
        by_initials["".join(word[0] for word in words(spelling))].append(name)
    context = {word for _, spelling in spellings for word in concepts(words(spelling))}

    lists: dict[str, list[str]] = {}
    found = {}
    for table, column in places:
        spelled = words(column)
        told = [word for word in concepts(words(table)) if word in context and word.isalpha()]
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
    columns: Mapping[Place, Summary], examples: Mapping[str, Summary]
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


def candidate(place: Place, name: str, target: Target) -> Candidate:
    table, column = place
    wordings = (
        compare_in_table(words(column), words(spelling), words(table))
        for spelling in (name, *target[name].aliases)
    )
    return Candidate(table, column, name, max(wordings, key=lambda wording: wording.score))


def role_candidates(catalog: Catalog, target: Target, roles: Roles) -> Iterator[Candidate]:
    """Columns that bear the rest of a name that starts with a role: city for billing_city."""
    for name in target:
        for role, rest in roles.readings(name):
            for table in role.tables:
                for column in catalog.tables[table].column_names:
                    found = compare_in_table(words(column), rest, words(table))
                    if found.score >= LIKELY:
                        evidence = f"{found.evidence}, through {role.key!r}"
                        wording = Wording(min(SAME, found.score), evidence)
                        yield Candidate(table, column, name, wording, role.key)


def _list_size(columns: int) -> int:
    return max(_FEWEST, min(_MOST, _BUDGET // columns))


def _text(spelled: Words) -> str:
    return " ".join(sorted(set(concepts(spelled))))
