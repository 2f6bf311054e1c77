"""The paper's interventions (section V-B), which map the sources anew and may change the rows."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairsql.core.clusters import Clusters
from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.relations import Join, Key
from fairsql.plan.build.join_graph import JoinGraph, Path, follows, route, with_lenders
from fairsql.plan.interventions import ExcludeJoin, Intervention
from fairsql.plan.model import Branch, Piece, Plan, Rollup, Supply
from fairsql.profiling.statistics import Statistics

_THROUGH_A_THIRD = "excluded as a direct join, but they still meet through another table"
_SECOND_KEY = "unique in both tables, whose first key is excluded"


class Remapping:
    """The mapping without some matches and inclusion dependencies.

    Its branches hold just the supplies in use, so that equal branches give equal rows.
    """

    def __init__(
        self,
        interventions: tuple[Intervention, ...],
        graph: JoinGraph,
        matches: Sequence[Match],
        statistics: Statistics,
    ) -> None:
        self._interventions, self._excluded = interventions, frozenset(interventions)
        self._graph, self._matches, self._statistics = graph, matches, statistics
        self._cut = {_ends(each.join) for each in interventions if isinstance(each, ExcludeJoin)}

    def of(self, baseline: Plan) -> Plan:
        branches = [new for branch in baseline.branches for new in self._branches(branch)]
        if not branches:
            # With no match left the entities stay, as rows of NULLs.
            branches = [
                replace(b, pieces=tuple(replace(p, supplies=()) for p in b.pieces), rollups=())
                for b in baseline.branches
            ]
        return replace(
            baseline, branches=tuple(branches), subsume=True, interventions=self._interventions
        )

    def _is_open(self, path: Path) -> bool:
        return not self._cut or self._cut.isdisjoint(map(_ends, with_lenders(path)))

    def _branches(self, branch: Branch) -> Iterator[Branch]:
        """A table that loses its last match leaves the mapping, with its rows."""
        branch = replace(branch, rollups=tuple(self._rollups(branch)))
        links = [link for link in branch.links if self._is_open((link,))]
        clusters = Clusters(
            [piece.table for piece in branch.pieces], [(j.table, j.ref_table) for j in links]
        )
        # Pieces that met only through a table that supplies nothing have no link to lose.
        whole = len(links) == len(branch.links)
        groups: list[list[Piece]] = []
        for piece in branch.pieces:
            supplies = tuple(dict.fromkeys(self._supplies(piece)))
            if supplies or not piece.supplies:
                near = (g for g in groups if whole or clusters.together(g[0].table, piece.table))
                if (group := next(near, None)) is None:
                    groups.append(group := [])
                group.append(replace(piece, supplies=supplies))
        yield from self._on_other_keys(branch, groups)
        for group in groups:
            yield self._merged(branch, group)

    def _supplies(self, piece: Piece) -> Iterator[Supply]:
        """For each of the piece's supplies, the first match and the first path that are left."""
        chains: list[list[Supply]] = []
        for supply in piece.supplies:
            if supply.replaces is None:
                chains.append([])
            chains[-1].append(supply)
        for chain in chains:
            left = next((each for each in chain if each.exclusion not in self._excluded), None)
            if left is None:
                yield from self._looked_up_instead(piece, chain[0])
            elif (path := next(filter(self._is_open, self._paths(chain)), None)) is not None:
                yield replace(left, path=path, replaces=None)

    def _paths(self, chain: Sequence[Supply]) -> Iterator[Path]:
        """The baseline's join, then another pair of columns, then a way through a third table."""
        yield from (supply.path for supply in chain)
        yield from self._lookups(chain[0].table, chain[0].match)

    def _lookups(self, table: str, match: Match) -> Iterator[Path]:
        for path in self._graph.paths(table, siblings=True).get(match.table, ()):
            if route(path) and (match.role is None or follows(path, match.role)):
                yield path

    def _looked_up_instead(self, piece: Piece, lost: Supply) -> Iterator[Supply]:
        """The lookups' matches that the baseline passed over. They come last, and as they are."""
        if lost.recoding != Recoding():
            return
        known = {supply.match for supply in piece.supplies}
        for match in self._matches:
            if match.attribute == lost.attribute and match not in known:
                path = next(filter(self._is_open, self._lookups(piece.table, match)), None)
                supply = Supply(piece.table, path or (), match, rank=sys.maxsize)
                fits = path and self._type(match) == self._type(lost.match)
                if fits and supply.exclusion not in self._excluded:
                    yield supply

    def _type(self, match: Match) -> str:
        return self._statistics[match.table][match.column].column.type

    def _rollups(self, branch: Branch) -> Iterator[Rollup]:
        """A one-to-many table feeds its aggregates only while it keeps its joins and matches."""
        for rollup in branch.rollups:
            feeds = tuple(
                feed
                for feed in rollup.feeds
                if self._is_open(feed.path)
                if all(
                    self._is_open(s.path) and s.exclusion not in self._excluded
                    for s in feed.supplies
                )
            )
            if feeds:
                yield replace(rollup, feeds=feeds)

    def _merged(self, branch: Branch, pieces: Sequence[Piece]) -> Branch:
        tables = {piece.table for piece in pieces}
        # A cut link stays listed, since it also says that the two tables' keys overlap.
        links = tuple(
            link
            if self._is_open((link,))
            else replace(link, evidence=_THROUGH_A_THIRD, given=False)
            for link in branch.links
            if link.table in tables and link.ref_table in tables
        )
        if not any(piece.adds_rows for piece in pieces):
            pieces = [replace(piece, adds_rows=True) for piece in pieces]
        return replace(branch, pieces=tuple(pieces), links=links)

    def _on_other_keys(self, branch: Branch, groups: list[list[Piece]]) -> Iterator[Branch]:
        """Take from `groups` each pair of lone tables that a second key joins one to one."""
        if branch.rollups or branch.unreferenced:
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
                pieces = [self._rekeyed(piece, join) for (piece,) in pair]
                for table in tables:
                    groups.remove(alone.pop(table))
                yield Branch(tuple(pieces), join.forms, (join,))
                for piece in pieces:
                    if piece.some_lack_key and piece.adds_rows:
                        rest = replace(piece, key=(), some_lack_key=False, lacking=join.columns)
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

    def _rekeyed(self, piece: Piece, join: Join) -> Piece:
        key = self._statistics[piece.table][join.columns[0]]
        return replace(piece, key=(key.column,), some_lack_key=key.nulls > 0)


def _ends(join: Join) -> frozenset[Key]:
    """A join is the same one from either side."""
    return frozenset((join.key, join.ref))
