"""The paper's interventions (section V-B), which map the sources anew and may change the rows."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from fairsql.core.clusters import Clusters
from fairsql.discovery.discover import Schema
from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.paths.join_graph import follows, route
from fairsql.discovery.relations import Join, Path, with_key_joins
from fairsql.discovery.target.where import narrowed
from fairsql.plan.interventions import ExcludeJoin, Intervention, in_order
from fairsql.plan.model import Aggregation, Branch, ColumnSource, EntityTable, Plan
from fairsql.profiling.keys import Key
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog

_THROUGH_A_THIRD = "excluded as a direct join, but they still meet through another table"
_SECOND_KEY = "unique in both tables, whose first key is excluded"
# A search remaps one schema many times, and a graph remembers the paths that it has found.
_graph_of = lru_cache(maxsize=1)(Schema.graph)


def remap(
    catalog: Catalog, schema: Schema, baseline: Plan, exclusions: Iterable[Intervention]
) -> Plan:
    """The mapping without some matches and inclusion dependencies.

    Its branches hold just the sources in use, so that equal branches give equal rows.
    """
    return _Remapping(catalog, schema, tuple(in_order(exclusions))).of(baseline)


class _Remapping:
    def __init__(
        self, catalog: Catalog, schema: Schema, interventions: tuple[Intervention, ...]
    ) -> None:
        self._interventions, self._excluded = interventions, frozenset(interventions)
        self._graph, self._matches = _graph_of(schema), schema.matching.accepted
        self._statistics = catalog_statistics(narrowed(catalog, schema.where))
        self._cut = {_ends(each.join) for each in interventions if isinstance(each, ExcludeJoin)}

    def of(self, baseline: Plan) -> Plan:
        branches = [new for branch in baseline.branches for new in self._branches(branch)]
        if not branches:
            # With no match left the entities stay, as rows of NULLs.
            branches = [
                replace(
                    b,
                    members=tuple(replace(p, column_sources=()) for p in b.members),
                    aggregations=(),
                )
                for b in baseline.branches
            ]
        return replace(
            baseline, branches=tuple(branches), subsume=True, interventions=self._interventions
        )

    def _is_open(self, path: Path) -> bool:
        return not self._cut or self._cut.isdisjoint(map(_ends, with_key_joins(path)))

    def _branches(self, branch: Branch) -> Iterator[Branch]:
        """A table that loses its last match leaves the mapping, with its rows."""
        branch = replace(branch, aggregations=tuple(self._aggregations(branch)))
        links = [link for link in branch.links if self._is_open((link,))]
        clusters = Clusters(
            [member.table for member in branch.members], [(j.table, j.ref_table) for j in links]
        )
        # Tables that met only through a table that fills nothing have no link to lose.
        whole = len(links) == len(branch.links)
        groups: list[list[EntityTable]] = []
        for member in branch.members:
            sources = tuple(dict.fromkeys(self._sources(member)))
            if sources or not member.column_sources:
                near = (g for g in groups if whole or clusters.together(g[0].table, member.table))
                if (group := next(near, None)) is None:
                    groups.append(group := [])
                group.append(replace(member, column_sources=sources))
        yield from self._on_other_keys(branch, groups)
        for group in groups:
            yield self._merged(branch, group)

    def _sources(self, member: EntityTable) -> Iterator[ColumnSource]:
        """For each of the member's sources, the first match and the first path that are left."""
        chains: list[list[ColumnSource]] = []
        for source in member.column_sources:
            if source.fallback_for is None:
                chains.append([])
            chains[-1].append(source)
        for chain in chains:
            left = next((each for each in chain if each.exclusion not in self._excluded), None)
            if left is None:
                yield from self._looked_up_instead(member, chain[0])
            elif (path := next(filter(self._is_open, self._paths(chain)), None)) is not None:
                yield replace(left, path=path, fallback_for=None)

    def _paths(self, chain: Sequence[ColumnSource]) -> Iterator[Path]:
        """The baseline's join, then another pair of columns, then a way through a third table."""
        yield from (source.path for source in chain)
        yield from self._lookups(chain[0].table, chain[0].match)

    def _lookups(self, table: str, match: Match) -> Iterator[Path]:
        for path in self._graph.paths(table, siblings=True).get(match.table, ()):
            if route(path) and (match.role is None or follows(path, match.role)):
                yield path

    def _looked_up_instead(self, member: EntityTable, lost: ColumnSource) -> Iterator[ColumnSource]:
        """The lookups' matches that the baseline passed over. They come last, and as they are."""
        if lost.recoding != Recoding():
            return
        known = {source.match for source in member.column_sources}
        for match in self._matches:
            if match.attribute == lost.attribute and match not in known:
                path = next(filter(self._is_open, self._lookups(member.table, match)), None)
                source = ColumnSource(member.table, path or (), match, rank=sys.maxsize)
                fits = path and self._type(match) == self._type(lost.match)
                if fits and source.exclusion not in self._excluded:
                    yield source

    def _type(self, match: Match) -> str:
        return self._statistics[match.table][match.column].column.type

    def _aggregations(self, branch: Branch) -> Iterator[Aggregation]:
        """A one-to-many table is aggregated only while it keeps its joins and matches."""
        for aggregation in branch.aggregations:
            inputs = tuple(
                child
                for child in aggregation.inputs
                if self._is_open(child.joins)
                if all(
                    self._is_open(s.path) and s.exclusion not in self._excluded
                    for s in child.column_sources
                )
            )
            if inputs:
                yield replace(aggregation, inputs=inputs)

    def _merged(self, branch: Branch, members: Sequence[EntityTable]) -> Branch:
        tables = {member.table for member in members}
        # A cut link stays listed, since it also says that the two tables' keys overlap.
        links = tuple(
            link
            if self._is_open((link,))
            else replace(link, evidence=_THROUGH_A_THIRD, given=False)
            for link in branch.links
            if link.table in tables and link.ref_table in tables
        )
        if not any(member.adds_rows for member in members):
            members = [replace(member, adds_rows=True) for member in members]
        return replace(branch, members=tuple(members), links=links)

    def _on_other_keys(self, branch: Branch, groups: list[list[EntityTable]]) -> Iterator[Branch]:
        """Take from `groups` each pair of lone tables that a second key joins one to one."""
        if branch.aggregations or branch.unreferenced:
            return
        alone = {
            group[0].table: group
            for group in groups
            if len(group) == 1 and not group[0].some_lack_key and not group[0].repeats
        }
        for link in branch.links:
            tables = {link.table, link.ref_table}
            if tables <= alone.keys() and (join := next(self._second_keys(link), None)):
                pair = [group for group in groups if group[0].table in tables]
                members = [self._rekeyed(member, join) for (member,) in pair]
                for table in tables:
                    groups.remove(alone.pop(table))
                yield Branch(tuple(members), join.forms, (join,))
                for member in members:
                    if member.some_lack_key and member.adds_rows:
                        rest = replace(member, key=(), some_lack_key=False, lacking=join.columns)
                        yield Branch((rest,))

    def _second_keys(self, link: Join) -> Iterator[Join]:
        """Joins on a column that both tables have, and in which neither repeats a value."""
        others = self._statistics[link.ref_table]
        for name, own in self._statistics[link.table].items():
            if name in others and own.column.type == others[name].column.type:
                join = replace(link, columns=(name,), ref_columns=(name,), forms=("as is",))
                unique = all(0 < c.distinct == c.filled for c in (own, others[name]))
                if unique and self._is_open((join,)):
                    yield replace(join, evidence=_SECOND_KEY, given=False)

    def _rekeyed(self, member: EntityTable, join: Join) -> EntityTable:
        key = self._statistics[member.table][join.columns[0]]
        return replace(member, key=(key.column,), some_lack_key=key.nulls > 0)


def _ends(join: Join) -> frozenset[Key]:
    """A join is the same one from either side."""
    return frozenset((join.key, join.ref))
