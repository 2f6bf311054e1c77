"""Put the roles into a plan. Whatever depends on the rows is settled here, once, as constants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.discovery.target.formulas import result_column
from fairsql.engines.engine import Engine
from fairsql.errors import EngineError, OptionError
from fairsql.metrics.bands import MAX_EXACT_VALUES, banded_column, default_edges
from fairsql.metrics.group_sizes import check_weights
from fairsql.options.goals import Goals
from fairsql.options.verb_options import WrangleOptions
from fairsql.plan.compile.compiler import Compiler
from fairsql.plan.compile.entity_sql import HelperColumns, looked_up_field
from fairsql.plan.holdout import Holdout, first_known
from fairsql.plan.interventions import Empty
from fairsql.plan.model import Bands, Output, Plan
from fairsql.plan.run.execution import explaining_expressions
from fairsql.plan.run.staging import materialise_joined
from fairsql.profiling.statistics import Statistics, catalog_statistics
from fairsql.roles.grain_ids import grain_ids
from fairsql.roles.people import drawn, person_id, repeated_ids, with_id_column
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.columns import Column


def assign_roles(
    catalog: Catalog, plan: Plan, options: WrangleOptions, condition: exp.Expr | None
) -> tuple[Plan, Goals]:
    """The baseline with its roles, and the goals under the target's own names."""
    engine, statistics = catalog.engine, catalog_statistics(catalog)
    goals = options.goals.for_target(plan.attributes, [each.name for each in plan.outputs])
    named = goals.ids
    unnamed = (name for name in grain_ids(plan, statistics) if name not in goals.exempt)
    goals = replace(goals, ids=(*named, *unnamed))
    plan = replace(plan, ids=goals.ids, weight=goals.weight)

    renamed = dict(zip(options.goals.sensitive, goals.sensitive, strict=True))
    given = {renamed[name]: edges for name, edges in options.edges.items()}
    undecided = [
        n for n in plan.sensitive if n not in given and _may_need_bands(plan, n, statistics)
    ]
    if options.holdout is not None:
        plan = replace(plan, holdout=Holdout(condition, seed=options.budget.seed))
        _check_condition(engine, plan)
        plan, table = _held_out(catalog, plan, named, options.holdout)
    elif (
        options.published is None
        and options.model.may_fit(goals.label)
        and _may_repeat(plan, named, statistics)
    ):
        plan, table, _ = _with_person(catalog, plan, named)
    elif undecided or plan.weight:
        table, _ = gathered(engine, plan, ())
    else:
        return _with_bands(plan, given), goals
    if plan.weight:
        check_weights(engine, table, plan.weight, plan.weight)
    for name in undecided:
        column, stated = _output(plan, name).column, goals.stated_codes.get(name)
        edges = default_edges(engine, syntax.column(name), column, table, stated)
        given[name] = edges or ()
        if edges is None:
            goals = replace(goals, codes=(*goals.codes, name))
    engine.drop(table)
    return _with_bands(plan, given), goals


def _output(plan: Plan, name: str) -> Output:
    return next(output for output in plan.outputs if output.name == name)


def _may_need_bands(plan: Plan, name: str, statistics: Statistics) -> bool:
    """Where the sources' statistics rule bands out, the joins need not run an extra time."""
    output = _output(plan, name)
    columns = {(s.match.table, s.match.column) for s in plan.column_sources if s.attribute == name}
    values = sum(statistics[table][column].distinct for table, column in columns)
    return output.column.is_number_or_date and (not columns or values > MAX_EXACT_VALUES)


def _check_condition(engine: Engine, plan: Plan) -> None:
    assert plan.holdout is not None
    if (condition := plan.holdout.condition) is None:
        return
    columns = (output.column for output in plan.outputs)
    column = result_column(engine, condition, columns, "The condition of holdout")
    if column.kind != "boolean":
        raise OptionError(
            f"The condition of holdout gives {column.type}, not true or false. Compare it with "
            "something, as in 'year >= 2026'."
        )


def gathered(
    engine: Engine, plan: Plan, names: Sequence[str], helpers: HelperColumns | None = None
) -> tuple[str, list[str]]:
    """A table of every entity's sensitive attributes, weight and these `names`.

    With it come the columns that tell its person, where no identifier does.
    """
    names = [*plan.sensitive, *filter(None, [plan.weight]), *names]
    needed = {field for name in (*names, *plan.require) for field in _output(plan, name).fields}
    # What an aggregate reads of the entity is no field of its attribute.
    aggregates = any(branch.aggregations for branch in plan.branches)
    unread = (Empty(f.name) for f in plan.fields if f.name not in needed and not aggregates)
    by_person = plan.holdout is not None
    helpers = helpers or HelperColumns(identity=by_person, person=by_person)
    lean = replace(plan, holdout=None).intervened(unread)
    compiler = Compiler(lean, helpers)
    person = [name for name in (compiler.entities.person, compiler.entities.identity) if name]

    def rows(compiler: Compiler) -> exp.Query:
        compiler.drop_rows()
        columns = map(syntax.column, dict.fromkeys([*names, *person]))
        return compiler.whole(syntax.select(columns, compiler.source))

    def in_stages(unions: int) -> exp.Query:
        return rows(Compiler(lean, helpers, unions))

    with explaining_expressions(plan):
        return materialise_joined(engine, rows(compiler), in_stages, "roles"), person


def _may_repeat(plan: Plan, named: Sequence[str], statistics: Statistics) -> bool:
    """Whether a person may have rows in several of a model's folds. No looked-up one has."""
    return not looked_up_field(plan) and bool(named or repeated_ids(plan, statistics))


def _with_person(catalog: Catalog, plan: Plan, named: Sequence[str]) -> tuple[Plan, str, list[str]]:
    """The plan with its `person` settled, a table of its entities, and what tells them apart."""
    with_all, columns = plan, {}
    for column in repeated_ids(plan, catalog_statistics(catalog)):
        with_all, name = with_id_column(with_all, column)
        columns[name] = column
    read = plan.holdout.attributes if plan.holdout else ()
    table, person = gathered(catalog.engine, with_all, [*read, *named, *columns])
    looked_up = person[:-1]
    found = person_id(catalog.engine, table, [*looked_up, *named], list(columns), plan.sensitive)
    who = list(dict.fromkeys([*filter(None, [found]), *person]))
    if found in columns:
        plan, found = with_id_column(plan, columns[found])
    return replace(plan, person=None if found in looked_up else found), table, who


def _held_out(
    catalog: Catalog, plan: Plan, named: Sequence[str], wanted: float | str
) -> tuple[Plan, str]:
    """The plan with its holdout settled, and a table of the rows that are left."""
    assert plan.holdout is not None
    engine, holdout = catalog.engine, plan.holdout
    plan, table, person = _with_person(catalog, plan, named)
    who = first_known(person)
    if isinstance(wanted, float):
        holdout = drawn(engine, table, who, holdout, wanted)
    held = syntax.Names(each.name for each in plan.outputs).new("held out")
    marked = syntax.select([exp.Star(), syntax.named(holdout.holds(who, True), held)], table)
    rest = syntax.select([exp.Star()], syntax.subquery(marked, "marked"))
    try:
        training = engine.materialise(rest.where(~syntax.column(held)), "roles", in_order=False)
    except EngineError as error:
        raise OptionError(f"The condition of holdout failed on the data. {error}") from error
    left, everyone = (
        engine.fetch(syntax.select([syntax.count_rows()], each))[0][0] for each in (training, table)
    )
    engine.drop(table)
    if left == everyone:
        raise OptionError(f"No row meets holdout={wanted!r}. Check its names and values.")
    if not left:
        raise OptionError(
            f"Every person has a row that meets holdout={wanted!r}, and a person's rows stay "
            "together, so nobody is left to train on. Give a narrower condition, or a share."
        )
    return replace(plan, holdout=holdout), training


def _with_bands(plan: Plan, edges: Mapping[str, Sequence[object]]) -> Plan:
    """Each banded attribute gets a hidden one beside it, which holds the name of its band."""
    names = syntax.Names([*(o.name for o in plan.outputs), *(f.name for f in plan.fields)])
    for name in plan.sensitive:
        if edges.get(name):
            output, bands = (
                _output(plan, name),
                Bands(name, tuple(edges[name]), names.new(f"{name} (band)")),
            )
            value = output.expression or syntax.column(name)
            band = banded_column(value, output.column, bands.edges)
            hidden = Output(Column(bands.output, "VARCHAR"), band, hidden=True)
            plan = replace(plan, outputs=(*plan.outputs, hidden), bands=(*plan.bands, bands))
    return plan
