"""Make every aggregate of a plan see only the rows from before its entity's `as_of`.

Each time becomes a field of the aggregated rows and each aggregate gets a filter, so that whatever
runs or saves a plan needs to know nothing more.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.summary import AS_EVENT_TIME
from fairsql.core.text import listing
from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.paths.join_graph import JoinGraph, route
from fairsql.discovery.relations import Path
from fairsql.discovery.target.formulas import aggregate_calls
from fairsql.errors import OptionError
from fairsql.options.hints import Hints
from fairsql.plan.events.event_times import EventTime, read_event_times, time_column
from fairsql.plan.model import AggregateInput, Aggregation, Branch, ColumnSource, Output, Plan
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax


def at_cutoff(
    plan: Plan, catalog: Catalog, graph: JoinGraph, as_of: str | None, hints: Hints
) -> Plan:
    """`as_of` names the hidden output that is the cut-off, of which only the fields are kept."""
    if as_of is None:
        return plan
    cutoff = next(output for output in plan.outputs if output.name == as_of)
    times = read_event_times(catalog, hints.event_time, cutoff.column)
    grain = {catalog.table(name).name for name in hints.grain}
    timer = _Timer(plan, catalog, graph, cutoff, times)
    branches = []
    for branch in plan.branches:
        _check_plain_reads(branch, cutoff, {t for t, time in times.items() if time} - grain)
        timed = tuple(timer.timed(each, branch) for each in branch.aggregations)
        branches.append(replace(branch, aggregations=timed))
    outputs = tuple(output for output in plan.outputs if output is not cutoff)
    return replace(plan, outputs=outputs, branches=tuple(branches))


class _Timer:
    def __init__(
        self,
        plan: Plan,
        catalog: Catalog,
        graph: JoinGraph,
        cutoff: Output,
        times: Mapping[str, EventTime | None],
    ) -> None:
        self._statistics, self._graph, self._times = catalog_statistics(catalog), graph, times
        self._cutoff = cutoff.expression or syntax.column(cutoff.name)
        self._is_number = cutoff.column.is_number
        read = (source.attribute for source in plan.used_column_sources)
        self._names = syntax.Names([*read, *(field.name for field in plan.fields)])
        self._sources: dict[tuple[str, Path], ColumnSource] = {}
        self._sql: dict[str, exp.Expr] = {}

    def timed(self, made: Aggregation, branch: Branch) -> Aggregation:
        dating = [self._dating(child, branch, made.fields[0]) for child in made.inputs]
        if len({frozenset(route(time.path) for time in times) for times in dating}) > 1:
            raise OptionError(
                f"The aggregate for {made.fields[0]!r} runs over "
                f"{listing(child.table for child in made.inputs)} as one table, so event_time "
                "must give a time for all of them or for none."
            )
        inputs = []
        masking: dict[str, list[ColumnSource]] = {}
        for child, times in zip(made.inputs, dating, strict=True):
            needed = list(times)
            for source in child.column_sources:
                # A row of the past may look up one of the future, whose values it must not show.
                passed = self._times_at(child.table, _beginnings([source.path]))
                if not set(passed) <= set(times):
                    masking.setdefault(source.attribute, []).extend(passed)
                    needed += passed
            sources = (*child.column_sources, *dict.fromkeys(needed))
            inputs.append(replace(child, column_sources=sources))

        def masked(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Column) and node.name in masking:
                return syntax.case([(self._before(masking[node.name]), node.copy())])
            return node

        calls = [(name, call.transform(masked)) for name, call in made.aggregates]
        if all_times := [time for times in dating for time in times]:
            calls = [(name, _filtered(call, self._before(all_times))) for name, call in calls]
        return replace(made, inputs=tuple(inputs), aggregates=tuple(calls))

    def _dating(self, child: AggregateInput, branch: Branch, name: str) -> list[ColumnSource]:
        """The times of its rows: on the way to the entity, or else in the tables looked up."""
        ways = [path for path in (child.path, *child.to_parents) if path]
        on_the_way = _beginnings(path[:-1] for path in ways)
        self._check_declared(name, child.table, [()])
        if times := self._times_at(child.table, on_the_way):
            return times
        self._check_declared(name, child.table, on_the_way)
        ends = {
            end
            for table in (*(m.table for m in branch.members), *(way[-1].ref_table for way in ways))
            for end in self._graph.set_of[table].keys
        }
        aside = [
            path
            for paths in self._graph.paths(child.table, siblings=True).values()
            for path in paths
            if ends.isdisjoint(join.ref_table for join in path)
        ]
        timed = [path for path in aside if self._times.get(_end(child.table, path))]
        nearest = min((len(route(path)) for path in timed), default=0)
        timed = [path for path in timed if len(route(path)) == nearest]
        if not timed and child.table not in self._times:
            self._check_declared(name, child.table, aside)
            if not self._times and self._is_number:
                # Any number could be a time, so silence proves nothing.
                cause = f"The aggregate for {name!r} reads {child.table!r}"
                raise _undeclared(cause, child.table, "its_time")
        return self._times_at(child.table, timed)

    def _check_declared(self, name: str, start: str, paths: Iterable[Path]) -> None:
        known = [time.column for time in self._times.values() if time]
        for table in (_end(start, path) for path in paths):
            if table not in self._times and (column := time_column(self._statistics[table], known)):
                reads = repr(start) if table == start else f"{start!r} and so {table!r}"
                cause = f"The aggregate for {name!r} reads {reads}, which has times in {column!r}"
                raise _undeclared(cause, table, column)

    def _times_at(self, start: str, paths: Iterable[Path]) -> list[ColumnSource]:
        found = []
        for path in paths:
            if time := self._times.get(table := _end(start, path)):
                if (start, path) not in self._sources:
                    field = self._names.new(f"{table} time")
                    match = Match(table, time.column, field, 1.0, AS_EVENT_TIME)
                    self._sources[start, path] = ColumnSource(
                        start, path, match, Recoding(notes=time.notes)
                    )
                    self._sql[field] = syntax.substitute(time.pattern, value=syntax.column(field))
                found.append(self._sources[start, path])
        return found

    def _before(self, times: Sequence[ColumnSource]) -> exp.Expr:
        """Whether the last of the times is before the cut-off, and none is missing.

        The parts of one table are on one route, and a row is in only some of them.
        """
        routes = grouped(dict.fromkeys(times), lambda time: route(time.path))
        each = [
            _latest([self._sql[t.attribute].copy() for t in parts]) for parts in routes.values()
        ]
        last = _latest([time.copy() for time in each])
        if len(each) > 1:
            last = syntax.case([(syntax.all_of(map(syntax.not_null, each)), last)])
        return syntax.fill("$time < $cutoff", time=last, cutoff=self._cutoff)


def _latest(times: Sequence[exp.Expr]) -> exp.Expr:
    return syntax.call("greatest", *times) if len(times) > 1 else times[0]


def _beginnings(paths: Iterable[Path]) -> list[Path]:
    """Each path and all that it begins with, the empty one too."""
    return list(dict.fromkeys(path[:length] for path in paths for length in range(len(path) + 1)))


def _end(start: str, path: Path) -> str:
    return path[-1].ref_table if path else start


def _filtered(call: exp.Expr, before: exp.Expr) -> exp.Expr:
    root = exp.Paren(this=call)
    inner = next(aggregate_calls(root))
    if isinstance(inner, exp.Filter):
        given = exp.Paren(this=inner.expression.this)
        inner.expression.set("this", exp.And(this=before, expression=given))
    else:
        inner.replace(exp.Filter(this=inner.copy(), expression=exp.Where(this=before)))
    return root.this.pop()  # type: ignore[no-any-return]


def _undeclared(cause: str, table: str, column: str) -> OptionError:
    return OptionError(
        f"{cause}, and as_of cannot tell which rows came later. Say when they happened, as in "
        f"event_time={ {table: column} }. If they are not events, write "
        f"event_time={ {table: None} } (in a shell or a job file, none)."
    )


def _check_plain_reads(branch: Branch, cutoff: Output, events: set[str]) -> None:
    """An event table that happens to be unique is joined like any other, future rows and all."""

    def tables(source: ColumnSource) -> set[str]:
        return {source.table, *(join.ref_table for join in source.path)}

    linked = {table for link in branch.links for table in (link.table, link.ref_table)}
    giving = [tables(s) for s in branch.column_sources if s.attribute in cutoff.fields]
    own = {member.table for member in branch.members} - linked
    own |= set.intersection(*giving) if giving else set()
    for member in branch.members:
        key = {column.name for column in member.key}
        for source in member.column_sources:
            is_key = not source.path and source.match.column in key
            if (
                not is_key
                and source.fallback_for is None
                and (read := tables(source) & events - own)
            ):
                table, column = source.match.table, source.match.column
                if source.attribute in cutoff.fields:
                    raise OptionError(
                        f"as_of could come from {listing(sorted(set.union(*giving)))}. Name the "
                        f"table, as in as_of='its_table.{column}'."
                    )
                raise OptionError(
                    f"{source.attribute!r} reads the events of {min(read)!r} outside an aggregate, "
                    f"where as_of would not hide a later row. Write 'max({table}.{column})' to see "
                    "it only before the cut-off. If the output's rows are those events, pass "
                    f"grain={min(read)!r}; to see later rows, as a label does, list the table "
                    "again under another name."
                )
