"""From a plan and its training tables to a saved plan, which needs neither."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.relations import Join
from fairsql.fitted.any_batch import for_any_batch, for_every_entity
from fairsql.fitted.apply.drift import with_training_figures
from fairsql.fitted.assumptions import assumptions, over_kept_rows
from fairsql.fitted.needs import Reads, columns_read, needs_of, reads_without
from fairsql.fitted.saved_plan import SavedAttribute, SavedJoin, SavedPlan, SavedStep, SavedTable
from fairsql.fitted.training_columns import expected_columns
from fairsql.fitted.training_run import training_run
from fairsql.fitted.unlabelled_rows import lenient_where
from fairsql.fitted.vetting import query_tree, sql_text
from fairsql.plan.compile import compiler
from fairsql.plan.interventions import Bin
from fairsql.plan.model import Output, Plan
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax


def fit_plan(
    catalog: Catalog,
    trained: Plan,
    label: str | None = None,
    result: Callable[[], str] | None = None,
) -> SavedPlan:
    """New rows may lack each attribute that no model sees, such as the label.

    `result` gives the table with the trained plan's rows.
    """
    label = label and find_name(label, trained.attributes)
    unknown = [*filter(None, [label]), *trained.sensitive, *trained.group_columns]
    plan, bare = lenient_where(for_any_batch(trained), catalog, unknown)
    script = compiler.script(plan, catalog, ())
    features = plan.features(label)
    may_lack = {output.name for output in plan.outputs if output.name not in features}
    if len(may_lack) == len(plan.outputs):
        may_lack = {output.name for output in plan.outputs if output.hidden}
    reads = columns_read(script)
    required = reads_without(bare, catalog, may_lack) if may_lack else reads
    values = {each.alias_or_name: each.unalias() for each in script.final.selects}
    shared, assumed = _shared_fields(plan), assumptions(plan, catalog)
    checked = columns_read(script, (query_tree(each.sql) for each in assumed))

    def attribute(output: Output) -> SavedAttribute:
        name, change, needs = output.name, plan.coarsenings.get(output.name), None
        if name in may_lack:
            others = may_lack - {name}
            own = reads_without(bare, catalog, others) if others else reads
            needs = needs_of(plan, output, own, required)
        return SavedAttribute(
            name,
            (change.output(output.column) if change else output.column).type,
            sql_text(values.get(name) or syntax.column(name)),
            change=change.describe() if change else None,
            needs=needs,
            hidden=output.hidden,
            shared=not shared.isdisjoint(output.fields),
            range=() if isinstance(change, Bin) and output.column.is_number_or_date else None,
        )

    saved = SavedPlan(
        grain=tuple(dict.fromkeys(member.table for member in plan.members if member.adds_rows)),
        tables=tuple(
            _table(catalog, plan, name, checked, required)
            for name in catalog.tables
            if name in checked
        ),
        steps=tuple(SavedStep(s.name, s.comments, sql_text(s.query)) for s in script.steps),
        last_step=script.final.args["from_"].name,
        attributes=tuple(map(attribute, plan.outputs)),
        order=tuple(each.this.name for each in script.final.args["order"].expressions),
        assumptions=assumed,
        joins=tuple(j for j in _joins(trained) if _is_read(j, reads)),
        given=tuple(map(sql_text, script.given)),
    )
    # A lenient `where` lets in rows of which the training plan knows nothing.
    everyone = plan if trained.where else for_every_entity(trained)
    keeps_all = not (trained.where or trained.require or trained.subsume or trained.holdout)
    is_whole = keeps_all and everyone.interventions == trained.interventions
    with training_run(saved, catalog, everyone, result if is_whole else None) as run:
        return with_training_figures(run.sql.plan, run)


def _shared_fields(plan: Plan) -> set[str]:
    """The fields in which rows cannot be counted as people."""
    looked_up = {source.attribute for source in plan.used_column_sources if source.path_to_person}
    if plan.conflicts == "keep" or plan.person or looked_up & plan.sensitive_fields:
        return {field.name for field in plan.fields}
    return looked_up | {name for b in plan.branches for a in b.aggregations for name in a.fields}


def _table(catalog: Catalog, plan: Plan, name: str, reads: Reads, required: Reads) -> SavedTable:
    table = catalog.tables[name]
    columns = [column for column in table.columns if column.name in reads[name]]
    optional = tuple(c.name for c in columns if c.name not in required.get(name, ()))
    expected = expected_columns(catalog.engine, table, columns)
    condition, kept = dict(plan.where).get(name), None
    if condition is not None:
        kept = sql_text(syntax.select([syntax.count_rows()], name).where(condition.copy()))
    return SavedTable(name, expected, optional, name in required, kept)


def _is_read(join: SavedJoin, reads: Reads) -> bool:
    """An aggregate joins a table to its entities without reading their table's own key."""
    return set(join.ref_columns) <= reads.get(join.ref_table, set())


def _joins(plan: Plan) -> Iterator[SavedJoin]:
    """Every lookup, and one key-to-key join for each table, of which there may be thousands."""
    chosen: dict[object, Join] = {}
    for join in plan.joins:
        chosen.setdefault(join.table if join.kind == "same" else join, join)
    for join in chosen.values():
        joined = Joined(join.table)
        filled = list(map(syntax.not_null, joined.foreign_key((join,))))
        partners = exp.Count(this=joined.column((join,), join.ref_columns[0]))
        query = joined.select([syntax.count_rows(), partners]).where(*filled, copy=False)
        sql = over_kept_rows(plan, sql_text(query))
        yield SavedJoin(join.table, join.columns, join.ref_table, join.ref_columns, sql)
