"""Stop where `as_of` hides an entity's own rows, and a parent's earlier ones may be meant."""

from dataclasses import replace

from fairsql.core.text import in_words
from fairsql.discovery.paths.join_graph import route
from fairsql.options.advice import stop
from fairsql.options.hints import Hints
from fairsql.plan.build.aggregates.aggregated_tables import AggregatedTables
from fairsql.plan.build.aggregates.shared_parents import ways_to_parents
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.compile import compiler
from fairsql.plan.events.cutoff import at_cutoff
from fairsql.plan.model import Aggregation, Branch, Output, Plan
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# An aggregate that sees a smaller share of its rows is empty for nearly every entity.
_NEARLY_NONE = 0.01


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
            seen, rows = _rows_seen(chooser, alone, as_of, hints)
            if seen < _NEARLY_NONE * rows:
                name, own = unasked[0].attribute, route(child.path)[-1][0]
                parents = in_words(dict.fromkeys(repr(way[-1].ref_table) for way in ways))
                raise stop(
                    f"The aggregate for {name!r} would see only {seen:,} of the {rows:,} rows that "
                    f"the entities have in {child.table!r}, since the rest are not before as_of. "
                    f"The earlier rows of the same {parents} may be meant.",
                    [chooser.with_via(name, k) for k in (*(w[-1].columns[0] for w in ways), own)],
                )


def _rows_seen(chooser: SourceChooser, plan: Plan, as_of: str, hints: Hints) -> tuple[int, int]:
    """How many of the rows of a plan's one aggregation are before the cut-off, and of how many."""
    names = syntax.Names([*(f.name for f in plan.fields), *(o.name for o in plan.outputs)])
    counts = [Column(names.new(name), "BIGINT") for name in ("seen", "rows")]

    def counting(branch: Branch, name: str, *, keep: bool) -> tuple[Branch]:
        made: Aggregation = branch.aggregations[0]
        calls = (*(made.aggregates if keep else ()), (name, syntax.count_rows()))
        return (replace(branch, aggregations=(replace(made, aggregates=calls),)),)

    cutoff = [output for output in plan.outputs if output.name == as_of]
    aggregates = chooser.schema.formulas.aggregates
    probe = Plan(
        outputs=(*cutoff, *map(Output, counts)),
        fields=(*(field for field in plan.fields if field.name not in aggregates), *counts),
        branches=counting(plan.branches[0], counts[0].name, keep=False),
        where=plan.where,
    )
    probe = at_cutoff(probe, chooser.catalog, chooser.graph, as_of, hints)
    probe = replace(probe, branches=counting(probe.branches[0], counts[1].name, keep=True))
    sums = [syntax.fill("coalesce(sum($n), 0)", n=syntax.column(each.name)) for each in counts]
    query = syntax.select(sums, syntax.subquery(compiler.query(probe), "entities"))
    ((seen, rows),) = chooser.catalog.engine.fetch(query)
    return int(seen), int(rows)
