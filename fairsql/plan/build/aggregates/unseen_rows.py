"""Stop where `as_of` hides an entity's own rows, and a parent's earlier ones may be meant."""

from dataclasses import replace

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.discovery.paths.join_graph import route
from fairsql.options.advice import stop
from fairsql.options.hints import Hints
from fairsql.plan.build.aggregates.aggregated_tables import AggregatedTables
from fairsql.plan.build.aggregates.shared_parents import ways_to_parents
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.compile import compiler
from fairsql.plan.events.cutoff import at_cutoff
from fairsql.plan.model import Output, Plan
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# An aggregate that sees a smaller share of its rows is empty for nearly every entity.
_NEARLY_NONE = 0.01
# Rows that have one time for each entity are parts of that event, and no history. Rounding and time
# zones put some of them before it.
_NEARLY_ALL, _MOST = 0.9, 0.5


def check_history(chooser: SourceChooser, plan: Plan, as_of: str, hints: Hints) -> None:
    """A rental's own payment never comes before it, but its customer's other payments do.

    `plan` does not have its cut-off yet.
    """
    for branch in plan.branches:
        members = [member.table for member in branch.members]
        for made in branch.aggregations:
            aggregates = map(chooser.schema.formulas.aggregates.__getitem__, made.fields)
            unasked = [aggregate for aggregate in aggregates if not aggregate.via]
            child = made.inputs[0]
            if not unasked or not route(child.path):
                continue
            tables = AggregatedTables(chooser, chooser.graph.set_of[members[0]], unasked[0])
            ways = ways_to_parents(tables, members).get(child.table, [])
            near = {join.ref_table for table in members for join in chooser.graph.outgoing(table)}
            ways = sorted((way for way in ways if way[-1].ref_table in near), key=len)
            if not ways:
                continue
            alone = replace(plan, branches=(replace(branch, aggregations=(made,)),))
            seen, rows, at_once = _rows_seen(chooser, alone, as_of, hints)
            if seen < rows * (_MOST if at_once >= _NEARLY_ALL * rows else _NEARLY_NONE):
                name, own = unasked[0].attribute, route(child.path)[-1][0]
                parents = in_words(dict.fromkeys(repr(way[-1].ref_table) for way in ways))
                raise stop(
                    f"The aggregate for {name!r} would see only {seen:,} of the {rows:,} rows that "
                    f"the entities have in {child.table!r}, since the rest are not before as_of. "
                    f"The earlier rows of the same {parents} may be meant.",
                    [chooser.with_via(name, k) for k in (*(w[-1].columns[0] for w in ways), own)],
                )


def _rows_seen(chooser: SourceChooser, plan: Plan, as_of: str, hints: Hints) -> tuple[int, ...]:
    """Of the rows of a plan's one aggregation: those before the cut-off, all of them, and those of
    entities whose rows all have one time.
    """
    taken = [*(each.name for each in plan.fields), *(each.name for each in plan.outputs)]
    counts = seen, rows, times = list(map(syntax.Names(taken).new, ("seen", "rows", "times")))
    columns = [Column(name, "BIGINT") for name in counts]
    (branch,), aggregates = plan.branches, chooser.schema.formulas.aggregates
    untimed = replace(branch.aggregations[0], aggregates=((seen, syntax.count_rows()),))
    probe = Plan(
        outputs=(
            *(output for output in plan.outputs if output.name == as_of),
            *map(Output, columns),
        ),
        fields=(*(field for field in plan.fields if field.name not in aggregates), *columns),
        branches=(replace(branch, aggregations=(untimed,)),),
        where=plan.where,
    )
    probe = at_cutoff(probe, chooser.catalog, chooser.graph, as_of, hints)
    (timed,) = probe.branches[0].aggregations
    added = timed.inputs[0].column_sources[len(untimed.inputs[0].column_sources) :]
    time = syntax.column(added[0].attribute) if added else exp.Null()
    calls = (rows, syntax.count_rows()), (times, syntax.fill("count(DISTINCT $time)", time=time))
    timed = replace(timed, aggregates=(*timed.aggregates, *calls))
    probe = replace(probe, branches=(replace(branch, aggregations=(timed,)),))
    at_once = syntax.fill(
        "CASE WHEN $n = 1 THEN $rows END", n=syntax.column(times), rows=syntax.column(rows)
    )
    sums = [syntax.call("sum", n) for n in (syntax.column(seen), syntax.column(rows), at_once)]
    query = syntax.select(sums, syntax.subquery(compiler.query(probe), "entities"))
    return tuple(int(count or 0) for count in chooser.catalog.engine.fetch(query)[0])
