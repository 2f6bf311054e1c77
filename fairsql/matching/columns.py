"""Decide which source columns hold which target attributes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from fairsql.errors import MatchError, listing
from fairsql.matching.assignment import assign
from fairsql.matching.candidates import (
    Candidate,
    candidate,
    listed_by_name,
    listed_by_values,
    role_candidates,
)
from fairsql.matching.domains import Place, place
from fairsql.matching.exact import exact_matches
from fairsql.matching.given import given_matches
from fairsql.matching.matches import Match, Matching
from fairsql.matching.names import folded
from fairsql.matching.roles import Roles
from fairsql.matching.summaries import summarise
from fairsql.matching.weighing import Weighed, weigh_by_example, weigh_by_names
from fairsql.matching.wording import RELATED, SURE, Wording
from fairsql.profiling.statistics import Statistics, column_statistics
from fairsql.sources import Catalog, Table
from fairsql.spec.hints import GivenMatch
from fairsql.spec.target import Attribute, Target

# How alike a column's name must be, out of 100, to be offered in an error.
_NEAR = 60
_OFFERED = 3


def match_columns(
    catalog: Catalog,
    statistics: Statistics,
    target: Target,
    *,
    given: Sequence[GivenMatch] = (),
    example: Table | None = None,
    roles: Mapping[str, Sequence[str]] | None = None,
    by_name: Collection[str] = (),
) -> Matching:
    """Match every attribute of the target. One that has no column is simply absent.

    Args:
        given: Replaces inference for the attributes that it names.
        example: A table whose columns are named for attributes and show their values.
        roles: For each lookup table, the foreign-key columns that refer to it.
        by_name: Columns that an expression reads. They match by name only, and take no column
            away from another attribute.
    """
    target = {**dict.fromkeys(by_name, Attribute()), **target}
    routes = Roles(catalog, target, roles or {})
    known = given_matches(catalog, target, given)
    fixed = {match.attribute for match in known}
    taken = {(match.table, match.column) for match in known if match.attribute not in by_name}
    seconds = []
    for first, *rest in exact_matches(catalog, target, by_name):
        if not routes.allows(first.table, first.attribute):
            continue
        if first.attribute not in by_name:
            taken.add((first.table, first.column))
        if first.attribute not in fixed:
            known.append(first)
            seconds += rest if first.attribute not in by_name else []

    sought = {name: a for name, a in target.items() if name not in fixed and name not in by_name}
    free = [
        (table.name, column)
        for table in catalog.tables.values()
        for column in table.column_names
        if (table.name, column) not in taken
    ]
    search = _Search(catalog, statistics, sought, routes, known)
    inferred = assign(search.weighed(free, example))
    accepted = [*known, *inferred.accepted]
    seconds += [*search.seconds, *inferred.runners_up]
    order = {name: position for position, name in enumerate(catalog.tables)}
    positions = {name: position for position, name in enumerate(target)}
    accepted.sort(key=lambda match: (order[match.table], positions[match.attribute]))
    return Matching(
        tuple(map(routes.placed, accepted)),
        tuple(map(routes.placed, _runners_up(seconds, accepted, statistics, by_name))),
        inferred.doubtful,
    )


class _Search:
    """Weighs the columns that no name or given match has settled.

    Attributes:
        seconds: Well-named columns in tables that have the attribute already.
    """

    def __init__(
        self,
        catalog: Catalog,
        statistics: Statistics,
        target: Target,
        roles: Roles,
        known: Sequence[Match],
    ) -> None:
        self._catalog, self._statistics, self._target = catalog, statistics, target
        self._roles, self._known = roles, known
        self._holders: dict[str, set[str]] = {name: set() for name in target}
        for match in known:
            self._holders.get(match.attribute, set()).add(match.table)
        self._tables_with: dict[str, set[str]] = {}
        self.seconds: list[Match] = []

    def weighed(self, free: Sequence[Place], example: Table | None) -> Iterator[Weighed]:
        for table, column in free:
            self._tables_with.setdefault(column, set()).add(table)
        lists = listed_by_name(free, self._target)
        by_names = list(filter(self._is_open, role_candidates(*self._context)))
        if example is None:
            by_names += self._candidates(lists)
        else:
            yield from self._by_example(lists, example)
        yield from weigh_by_names(self._catalog.engine, self._statistics, by_names, self._known)

    @property
    def _context(self) -> tuple[Catalog, Target, Roles]:
        return self._catalog, self._target, self._roles

    def _is_open(self, found: Candidate) -> bool:
        return found.table not in self._holders[found.attribute]

    def _is_sibling(self, column: str, name: str) -> bool:
        """Whether some table has both this column and the attribute, so that they differ."""
        return not self._tables_with[column].isdisjoint(self._holders[name])

    def _candidates(self, lists: Mapping[Place, Sequence[str]]) -> Iterator[Candidate]:
        for (table, column), names in lists.items():
            for name in dict.fromkeys(names):
                found = candidate((table, column), name, self._target)
                wording = found.wording
                if wording.conflicts or not self._roles.allows(table, name):
                    continue
                if not self._is_open(found):
                    if wording.score >= SURE:
                        self.seconds.append(
                            Match(table, column, name, wording.score, wording.evidence)
                        )
                elif not self._is_sibling(column, name):
                    yield found
                elif wording.score >= SURE:
                    evidence = f"{wording.evidence}, but another table has both"
                    yield replace(found, wording=Wording(RELATED, evidence, conflicts=True))

    def _by_example(self, lists: Mapping[Place, list[str]], example: Table) -> Iterator[Weighed]:
        engine = self._catalog.engine
        held = Counter(table for tables in self._holders.values() for table in tables)
        # A piece that speaks the target's language would have used the attribute's name.
        lacking = [name for name, tables in self._holders.items() if not tables]
        foreign = {table for table in self._catalog.tables if 2 * held[table] < self._width(table)}
        named = list(self._candidates(lists))
        places = {c.place for c in named if lacking or c.table in foreign or c.wording.score}
        if not places:
            return
        shown = column_statistics(engine, [example])[example.name]
        names = [n for n in (self._target if foreign else lacking) if n in shown]
        names += [c.attribute for c in named if c.place in places and c.attribute in shown]
        columns = [self._statistics[t][c] for t, c in lists if (t, c) in places]
        summaries = summarise(engine, [*columns, *(shown[name] for name in names)])
        examples = {n: summaries[place(shown[n])] for n in names if shown[n].distinct}
        own = {place(c): summaries[place(c)] for c in columns if c.distinct}
        more = self._candidates(listed_by_values(own, examples))
        for found in dict.fromkeys([*named, *more]):
            if found.place in places:
                is_settled = bool(self._holders[found.attribute])
                shows = None if found.wording.conflicts else examples.get(found.attribute)
                yield weigh_by_example(found, own.get(found.place), shows, is_settled)

    def _width(self, table: str) -> int:
        return len(self._catalog.tables[table].columns)


def _runners_up(
    seconds: Sequence[Match],
    accepted: Sequence[Match],
    statistics: Statistics,
    by_name: Collection[str],
) -> Iterator[Match]:
    """Second choices that could stand in for the first: of its type, and otherwise unused."""
    if not seconds:
        return
    used = {(match.table, match.column) for match in accepted if match.attribute not in by_name}
    firsts = {(m.table, m.attribute): statistics[m.table][m.column] for m in accepted}
    for match in sorted(seconds, key=lambda match: -match.score):
        own, first = statistics[match.table][match.column], firsts[match.table, match.attribute]
        if place(own) not in used and own.distinct and own.column.type == first.column.type:
            used.add(place(own))
            yield replace(match, fallback=True)


def unmatched_error(name: str, catalog: Catalog, matching: Matching) -> MatchError:
    """The error for an attribute that no column holds."""
    doubts = [match for match in matching.doubtful if match.attribute == name][:_OFFERED]
    homes = {
        c: table.name for table in reversed(catalog.tables.values()) for c in table.column_names
    }
    near = process.extract(
        name, list(homes), scorer=fuzz.ratio, processor=folded, limit=_OFFERED, score_cutoff=_NEAR
    )
    others = [column for column, _, _ in near if column not in {m.column for m in doubts}]
    sentences = [f"No source column matches the attribute {name!r}."]
    sentences += [
        f"Column {match.column!r} of {match.table!r} is doubtful: {match.evidence}."
        for match in doubts
    ]
    if others:
        sentences.append(f"Did you mean {' or '.join(map(repr, others))}?")
    elif not doubts:
        sentences.append(f"The sources have {listing(sorted(homes))}.")
    offers = [(m.table, m.column) for m in doubts] + [(homes[column], column) for column in others]
    entry = (*(offers[0] if offers else ("table", "column")), name)
    sentences.append(f"Correct the target, or name the column: matches=[{entry!r}].")
    return MatchError(" ".join(sentences))
