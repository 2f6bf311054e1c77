"""Follow an aggregate's route through each file of a table that was cut into several."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from fairsql.core.clusters import grouped
from fairsql.discovery.paths.join_graph import JoinGraph, route
from fairsql.discovery.paths.routes import Reading, agreeing
from fairsql.discovery.relations import IndirectJoin, Path
from fairsql.plan.build.aggregates.aggregated_tables import AggregatedTables
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.model import AggregateInput


def through_every_part(
    tables: AggregatedTables, child: AggregateInput, paths: Iterable[Path]
) -> Iterator[AggregateInput]:
    """An input for each of the `paths` that is on its route, as each year's orders are."""
    chooser, keys = tables.chooser, tables.entities.keys
    ways = _parts(chooser, child.path, paths)
    for at, way in enumerate(ways):
        earlier = _sharing_rows(chooser.graph, way, ways[:at])
        yield replace(child, path=way, ref_key=keys[way[-1].ref_table], unless=earlier)


def to_parents_by_every_part(
    chooser: SourceChooser, child: AggregateInput
) -> Iterator[AggregateInput]:
    options = [ways_like(chooser, path) for path in child.to_parents]
    for ways in product(*options):
        earlier = (
            path
            for way, every in zip(ways, options, strict=True)
            for path in _sharing_rows(chooser.graph, way, every[: every.index(way)])
        )
        yield replace(child, to_parents=ways, unless=tuple(earlier))


def ways_like(chooser: SourceChooser, path: Path) -> list[Path]:
    """The path, and those that reach its key through the other parts of the tables on it."""
    last, paths = path[-1], chooser.graph.paths(path[0].table, siblings=True)
    every = (way for ways in paths.values() for way in ways if way)
    return _parts(chooser, path, (way for way in every if way[-1].ref_columns == last.ref_columns))


def _parts(chooser: SourceChooser, first: Path, paths: Iterable[Path]) -> list[Path]:
    alike = (p for p in paths if p and route(p) == route(first) and p[-1].kind == first[-1].kind)
    # The last join is not made, so the parts at which it ends are all one.
    ways = [each[0] for each in grouped([first, *alike], lambda path: path[:-1]).values()]
    if ways[1:] and len(_sharing_rows(chooser.graph, first, ways[1:])) == len(ways) - 1:
        readings = [Reading(way[0].table, way[:-1], way[-1].columns) for way in ways]
        own_keys = not any(isinstance(way[-1], IndirectJoin) for way in ways)
        if own_keys and (whole := agreeing(chooser.catalog.engine, readings)):
            return [ways[readings.index(whole)]]
    return ways


def _sharing_rows(graph: JoinGraph, way: Path, others: Sequence[Path]) -> tuple[Path, ...]:
    """Those that a row may follow too. Parts that were inferred, and not linked, share no key."""

    def may_share(other: Path) -> bool:
        one, two = next(pair for pair in zip(way, other, strict=False) if pair[0] != pair[1])
        ends, entities = {one.ref_table, two.ref_table}, graph.set_of[one.ref_table]
        are_parts = one.key == two.key and len(ends) > 1 and not (one.given or two.given)
        return not are_parts or any({j.table, j.ref_table} == ends for j in entities.links)

    return tuple(filter(may_share, others))
