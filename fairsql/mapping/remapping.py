"""The paper's interventions (section V-B), which map the sources anew and may change the rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairsql.engine import Column
from fairsql.mapping.graph import JoinGraph
from fairsql.mapping.interventions import ExcludeJoin, Intervention
from fairsql.mapping.plan import Branch, Piece, Plan, Supply
from fairsql.profiling.relations import Join


def remapped(
    baseline: Plan,
    interventions: tuple[Intervention, ...],
    graph: JoinGraph,
    fallbacks: Sequence[Join],
) -> Plan:
    """The plan without the excluded matches and inclusion dependencies.

    A table left with no match leaves the mapping, with its rows. Tables that lose their join use
    another pair of columns, or else a third table, or else are unioned without being aligned.
    """
    excluded = {each.join for each in interventions if isinstance(each, ExcludeJoin)}
    plan = baseline.intervened(interventions)
    branches = []
    for branch in baseline.branches:
        pieces = [replace(p, supplies=tuple(_detours(p, excluded, graph))) for p in branch.pieces]
        supplying = [piece for piece in pieces if any(map(plan.uses, piece.supplies))]
        branches += _rejoined(branch, supplying, excluded, fallbacks)
    return replace(plan, branches=tuple(branches) or baseline.branches, subsume=True)


def _detours(piece: Piece, excluded: set[Join], graph: JoinGraph) -> Iterator[Supply]:
    """The piece's supplies, through a third table where no direct join to a lookup is left."""
    last = {supply.replaces for supply in piece.supplies}
    for supply in piece.supplies:
        yield supply
        if supply not in last and not excluded.isdisjoint(supply.path):
            paths = graph.paths(piece.table)[supply.match.table]
            for path in [path for path in paths if excluded.isdisjoint(path)][:1]:
                yield replace(supply, path=path, replaces=supply)


def _rejoined(
    branch: Branch, pieces: list[Piece], excluded: set[Join], fallbacks: Sequence[Join]
) -> list[Branch]:
    component = _components(branch, [link for link in branch.links if link not in excluded])
    members = defaultdict(list)
    for piece in pieces:
        members[component[piece.table]].append(piece)
    alone = {group[0].table: group[0] for group in members.values() if len(group) == 1}
    branches = []
    for join in fallbacks:
        if (
            join.kind == "same"
            and join not in excluded
            and {join.table, join.ref_table} <= alone.keys()
        ):
            sides = ((join.table, join.columns), (join.ref_table, join.ref_columns))
            rekeyed = [_rekeyed(alone.pop(table), columns) for table, columns in sides]
            branches.append(Branch(tuple(rekeyed), join.forms, (join,)))
            for piece in rekeyed:
                del members[component[piece.table]]
    for group in members.values():
        tables = {piece.table for piece in group}
        links = tuple(link for link in branch.links if {link.table, link.ref_table} <= tables)
        if not any(piece.adds_rows for piece in group):
            group = [replace(piece, adds_rows=True) for piece in group]
        branches.append(replace(branch, pieces=tuple(group), links=links))
    return branches


def _rekeyed(piece: Piece, columns: Sequence[str]) -> Piece:
    # The key's type only chooses a sort column, and a type of its own shares none.
    key = tuple(Column(name, f"key of {piece.table}") for name in columns)
    return replace(piece, key=key, adds_rows=True)


def _components(branch: Branch, links: Sequence[Join]) -> dict[str, str]:
    """For each table, the first table that it is still connected to."""
    neighbours = defaultdict(list)
    for link in links:
        neighbours[link.table].append(link.ref_table)
        neighbours[link.ref_table].append(link.table)
    # Pieces that met only through a table that supplies nothing have no link to lose.
    linked = {table for link in branch.links for table in (link.table, link.ref_table)}
    component: dict[str, str] = {}
    for piece in branch.pieces:
        waiting = [piece.table]
        while waiting:
            if (table := waiting.pop()) not in component:
                component[table] = piece.table if table in linked else ""
                waiting += neighbours[table]
    return component
