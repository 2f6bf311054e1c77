"""Run a plan in full, and count what happened to its rows on the way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlglot import exp

from fairsql.core.groups import labelled_totals
from fairsql.core.progress import stage
from fairsql.engines.engine import Engine, Row
from fairsql.errors import EngineError, OptionError
from fairsql.plan.compile.aligned import Provenance
from fairsql.plan.compile.compiler import Compiler, final_rows
from fairsql.plan.compile.entity_sql import HelperColumns, disagree
from fairsql.plan.model import Branch, EntityTable, Plan
from fairsql.plan.run.in_place import is_read_in_place, view_in_order
from fairsql.plan.run.staging import materialise_joined
from fairsql.sql import syntax
from fairsql.sql.group_keys import text_of, totals_by

# The one group of a plan that has no sensitive attribute.
EVERYONE = "all"
# Stands in `Arrival.lacks` for rows on the other side of the holdout. No attribute has this name.
SET_ASIDE = ""


@dataclass(frozen=True)
class Arrival:
    """Gathered rows of one group.

    Attributes:
        member: The first of `Execution.members` that has them.
        lacks: The first required attribute that they lack, or else `SET_ASIDE`, or None.
    """

    member: int
    group: str
    lacks: str | None
    rows: int


@dataclass(frozen=True, eq=False)
class Execution:
    """`table` holds the result in order, with every output, hidden ones too, under its own name.

    Attributes:
        conflicts: For each field, the entities for which its sources disagree.
    """

    table: str
    person: str | None
    groups: Mapping[str, int]
    members: tuple[tuple[Branch, EntityTable], ...]
    arrivals: tuple[Arrival, ...]
    conflicts: Mapping[str, int]

    @property
    def rows(self) -> int:
        return sum(self.groups.values())


@dataclass(frozen=True, eq=False)
class Untouched:
    """A baseline's entities, held out or not, in a table that a search made and no longer needs.

    Attributes:
        values: SQL for each output, and for `person`.
        is_complete: Whether a row has what the plan requires.
    """

    table: str
    values: Mapping[str, exp.Expr]
    is_complete: exp.Expr
    person: str | None

    def rows(self, names: Sequence[str]) -> exp.Select:
        listed = dict.fromkeys([*names, *filter(None, [self.person])])
        values = (syntax.named(self.values[name].copy(), name) for name in listed)
        return syntax.select(values, self.table).where(self.is_complete.copy(), copy=False)


@stage("Running the plan")
def execute(engine: Engine, plan: Plan) -> Execution:
    helpers = HelperColumns(identity=plan.draws_rows, trace=True)
    compiler = Compiler(plan, helpers)

    def in_stages(unions: int) -> exp.Query:
        return Compiler(plan, helpers, unions).whole()

    keeps_rows = all(each.changes != "rows" for each in plan.interventions)
    in_place = keeps_rows and is_read_in_place(engine, plan, identified=False)
    with explaining_expressions(plan):
        if in_place:
            gathered = view_in_order(engine, compiler.whole(), "entities")
        else:
            gathered = materialise_joined(engine, compiler.whole(), in_stages, "entities")
    provenance, compiler.source = compiler.entities.provenance, gathered
    arrivals, conflicts = _arrivals(
        engine, plan, syntax.table(gathered), provenance, compiler.held_out
    )
    compiler.drop_rows()
    rows = compiler.whole(_final(plan, syntax.table(compiler.source), provenance))
    table = _kept(engine, rows, in_place=in_place)
    engine.drop(gathered)
    groups = _groups(engine, plan, table)
    return Execution(table, provenance.person, groups, provenance.members, arrivals, conflicts)


@contextmanager
def explaining_expressions(plan: Plan) -> Iterator[None]:
    """Where gathering a plan's entities fails, put it down to the user's SQL, if there is any."""
    try:
        yield
    except EngineError as error:
        aggregates = any(branch.aggregations for branch in plan.branches)
        if not aggregates and not any(output.expression for output in plan.outputs):
            raise
        raise OptionError(f"An expression in the target failed on the data. {error}") from error


def execute_aligned(
    engine: Engine,
    plan: Plan,
    table: str,
    provenance: Provenance,
    candidates: Mapping[str, Sequence[exp.Expr]],
    kept: exp.Expr,
    tilted: str,
    held_out: str | None,
    *,
    in_place: bool,
) -> Execution:
    """`execute`, where the joins have already run into the aligned `table`.

    Args:
        candidates: Each output's values under the plan, in order of preference.
        kept: Whether the plan's cap keeps a row.
        tilted: The rows of `table` that `require`, the holdout and the plan's tilt leave.
        in_place: Whether those are in order, and the result may be a view of them.
    """
    helpers = [*provenance.columns, *filter(None, [held_out])]
    names = syntax.Names([*candidates, *helpers])
    flags = {name: names.new("conflict") for name, values in candidates.items() if len(values) > 1}
    values = {name: syntax.coalesce([v.copy() for v in vs]) for name, vs in candidates.items()}
    values |= {flag: disagree(candidates[name]) for name, flag in flags.items()}
    values |= {name: syntax.column(name) for name in helpers}
    everyone = syntax.select(map(syntax.named, values.values(), values), table)
    capped = syntax.subquery(everyone.from_(syntax.table(tilted)).where(kept), "entities")
    flagged = replace(provenance, conflicts={**flags, **provenance.conflicts})
    arrived = syntax.subquery(everyone, "entities")
    arrivals, conflicts = _arrivals(engine, plan, arrived, flagged, held_out)
    result = _kept(engine, _final(plan, capped, provenance), in_place=in_place)
    groups = _groups(engine, plan, result)
    return Execution(result, provenance.person, groups, provenance.members, arrivals, conflicts)


def _kept(engine: Engine, rows: exp.Query, *, in_place: bool) -> str:
    return view_in_order(engine, rows, "result") if in_place else engine.materialise(rows, "result")


def _final(plan: Plan, source: exp.Expr, provenance: Provenance) -> exp.Select:
    names = [*(output.name for output in plan.outputs), *filter(None, [provenance.person])]
    return final_rows(plan, [*names, *plan.added_columns], source, provenance.order)


def by_group(
    engine: Engine, plan: Plan, source: exp.Expr, totals: list[exp.Expr], *keys: exp.Expr
) -> list[Row]:
    values = list(map(text_of, plan.group_columns)) or [syntax.literal(EVERYONE)]
    rows = engine.fetch(totals_by([*values, *keys], totals, source))
    return labelled_totals(rows, len(values), len(keys))


def _groups(engine: Engine, plan: Plan, table: str) -> dict[str, int]:
    return dict(by_group(engine, plan, syntax.table(table), [syntax.count_rows()]))


def _arrivals(
    engine: Engine,
    plan: Plan,
    source: exp.Expr,
    provenance: Provenance,
    held_out: str | None,
) -> tuple[tuple[Arrival, ...], dict[str, int]]:
    assert provenance.member is not None
    reasons = [(syntax.is_null(syntax.column(n)), syntax.literal(n)) for n in plan.require]
    if plan.holdout and held_out:
        held = syntax.column(held_out)
        reasons.append((~held if plan.holdout.is_output else held, syntax.literal(SET_ASIDE)))
    lacks = syntax.case(reasons)
    flags = map(syntax.column, provenance.conflicts.values())
    counts = [syntax.fill("count(CASE WHEN $flag THEN 1 END)", flag=flag) for flag in flags]
    keys = syntax.column(provenance.member), lacks
    rows = by_group(engine, plan, source, [syntax.count_rows(), *counts], *keys)
    totals = {name: sum(row[at] for row in rows) for at, name in enumerate(provenance.conflicts, 4)}
    arrivals = tuple(Arrival(member, group, lack, n) for group, member, lack, n, *_ in rows)
    return arrivals, {name: total for name, total in sorted(totals.items()) if total}


def output_rows(plan: Plan, execution: Execution) -> exp.Select:
    """A query for the result's rows, in order, without the hidden outputs."""
    return syntax.select(
        map(syntax.column, [*plan.attributes, *plan.added_columns]), execution.table
    )
