"""Choose, for one set of entities, the columns that fill each field and their order."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from fairsql.core.clusters import grouped
from fairsql.discovery.discover import Schema
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import JoinGraph, follows, route
from fairsql.discovery.relations import EntitySet, Path
from fairsql.errors import JoinError
from fairsql.plan.describe import describe_path
from fairsql.plan.model import Branch, ColumnSource
from fairsql.profiling.statistics import Statistics
from fairsql.sources.catalog import Catalog


@dataclass(frozen=True, eq=False)
class SourceChooser:
    """`by_table` holds each table's matches."""

    catalog: Catalog
    statistics: Statistics
    graph: JoinGraph
    by_table: Mapping[str, Sequence[Match]]

    def choose(self, entities: EntitySet, fields: Collection[str]) -> list[ColumnSource]:
        """Each field's sources in order of preference."""
        candidates: dict[str, list[ColumnSource]] = defaultdict(list)
        for table in entities.keys:
            for other, paths in self.graph.paths(table).items():
                for match in self.by_table.get(other, ()):
                    if match.attribute in fields:
                        usable = _usable(paths, match, entities)
                        ways = (ColumnSource(table, path, match) for path in usable)
                        candidates[match.attribute] += ways
        linked = {frozenset((link.table, link.ref_table)) for link in entities.links}
        return [
            source
            for found in candidates.values()
            for source in self.ranked(self._one_meaning(_not_redundant(found, entities), linked))
        ]

    def ranked(self, sources: Iterable[ColumnSource]) -> list[ColumnSource]:
        """Own columns before lookups; then the user's order; then the most complete and varied."""

        def preference(source: ColumnSource) -> tuple[int, int, int, int, str, str]:
            match = source.match
            column = self.statistics[match.table][match.column]
            listed = self.catalog.tables[match.table].listed
            hops = len(source.path)
            return hops, listed, -column.filled, -column.distinct, match.table, source.table

        return sorted(sources, key=preference)

    def _one_meaning(
        self, found: list[ColumnSource], linked: set[frozenset[str]]
    ) -> list[ColumnSource]:
        """A name can mean the customer's city or their agent's. No entity gets a mix of the two."""
        meanings = grouped(found, lambda source: route(source.path))
        chosen: list[ColumnSource] = []
        for sources in sorted(meanings.values(), key=_merit, reverse=True):
            earlier = list(chosen)
            for source in sources:
                rivals = [
                    other
                    for other in earlier
                    if other.table == source.table or {other.table, source.table} in linked
                    if not _both_given(other, source)
                ]
                if not rivals:
                    chosen.append(source)
                elif _merit(rivals) == _merit([source]):
                    _refuse_two_meanings(rivals[0], source)
        return chosen


def _usable(paths: Sequence[Path], match: Match, entities: EntitySet) -> list[Path]:
    if match.role is not None:
        paths = [path for path in paths if follows(path, match.role)]
    elif match.table in entities.keys:
        paths = [path for path in paths if not path]
    nearest = min((len(route(path)) for path in paths), default=0)
    return [path for path in paths if len(route(path)) == nearest]


def _not_redundant(found: list[ColumnSource], entities: EntitySet) -> list[ColumnSource]:
    """A lookup on part of the key need not be made again from a table with no further keys."""
    by_key = {
        (s.table, s.match, route(s.path)): s
        for s in found
        if s.path and set(s.path[0].columns) <= set(entities.keys[s.table])
    }
    repeats = set()
    for link in entities.links if by_key else ():
        for (table, match, way), source in by_key.items():
            other = by_key.get((link.ref_table, match, way))
            if table == link.table and link.overlap == 1 and other and other not in repeats:
                repeats.add(source)
    return [source for source in found if source not in repeats]


def _merit(sources: list[ColumnSource]) -> tuple[bool, int, float]:
    score = max(source.match.score for source in sources)
    return score >= 1, -len(route(sources[0].path)), score


def _both_given(one: ColumnSource, other: ColumnSource) -> bool:
    return one.match.given and other.match.given and one.match != other.match


def _refuse_two_meanings(one: ColumnSource, other: ColumnSource) -> None:
    name, match = one.attribute, one.match
    differing = (a[0] for a, b in zip(route(one.path), route(other.path), strict=True) if a != b)
    fix = (
        f"target={{{name!r}: Attribute(via={next(differing)!r})}}"
        if match == other.match
        else f"matches=[({match.table!r}, {match.column!r}, {name!r})]"
    )
    places = [f"{s.match.table}.{s.match.column} by {describe_path(s.path)}" for s in (one, other)]
    raise JoinError(f"{name!r} could be {places[0]}, or {places[1]}. Say which, as in {fix}.")


def with_fallbacks(branch: Branch, schema: Schema) -> Branch:
    """Follow each source by the runner-up matches and fallback joins that can take its place."""
    seconds = grouped(schema.matching.runners_up, lambda match: (match.table, match.attribute))

    def chain(source: ColumnSource) -> Iterator[ColumnSource]:
        others = [replace(source, match=m) for m in seconds[source.match.table, source.attribute]]
        others += [
            replace(source, path=(join, *source.path[1:]))
            for first in source.path[:1]
            for join in schema.relations.fallbacks
            if (join.table, join.ref_table) == (first.table, first.ref_table)
        ]
        return accumulate(others, lambda ahead, s: replace(s, fallback_for=ahead), initial=source)

    members = (
        replace(m, column_sources=tuple(s for first in m.column_sources for s in chain(first)))
        for m in branch.members
    )
    return replace(branch, members=tuple(members))
