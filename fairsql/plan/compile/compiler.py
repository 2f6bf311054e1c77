"""A plan as SQL: the audit script, the same rows as one query, or the aligned table."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from fairsql.plan.compile.aligned import Aligned, Slot
from fairsql.plan.compile.coarsening_sql import coarsened
from fairsql.plan.compile.entity_sql import Extras, Gathering
from fairsql.plan.compile.query_parts import LAYERS_PER_STEP, Steps
from fairsql.plan.compile.script import Script
from fairsql.plan.compile.subsumption import without_subsumed
from fairsql.plan.describe import describe_intervention, in_words
from fairsql.plan.interventions import Cap
from fairsql.plan.model import Output, Plan
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key


class Emission:
    """A plan's steps, added stage by stage. `source` names the last of them."""

    def __init__(self, plan: Plan, extras: Extras, layers_per_step: int = LAYERS_PER_STEP) -> None:
        self.plan = plan
        every_join = (join for supply in plan.supplies for join in supply.path)
        tables = [*plan.tables, *(join.ref_table for join in every_join)]
        self.steps = Steps(tables, (column.name for column in plan.fields), layers_per_step)
        self.gathering = Gathering(plan, self.steps, extras)
        self.source = self.gathering.step
        self._compute()

    def _compute(self) -> None:
        computed = [(o.name, o.expression) for o in self.plan.outputs if o.expression is not None]
        if computed:
            values = [exp.Star(), *(syntax.named(tree.copy(), name) for name, tree in computed)]
            about = f"Compute {in_words(name for name, _ in computed)} as the target says."
            self.source = self.steps.add("computed", syntax.select(values, self.source), [about])

    def require(self) -> None:
        if names := self.plan.require:
            query = self.everything().where(*(syntax.not_null(syntax.column(n)) for n in names))
            about = f"Keep only the rows that have {in_words(names)}, as required."
            self.source = self.steps.add("complete", query, [about])

    def subsume(self) -> None:
        if self.plan.subsume:
            names = [output.name for output in self.plan.outputs]
            self.source = without_subsumed(self.steps, self.source, names)

    def cap(self) -> None:
        if (cap := self.plan.cap) is None:
            return
        rank = self.gathering.names.new("rank")
        order = ascending([self.lot(cap.seed), *map(syntax.column, self.gathering.order)])
        place = exp.Window(this=exp.RowNumber(), partition_by=[self.group()], order=order)
        values = [exp.Star(), syntax.named(place, rank)]
        about = (
            f"Rank each group's rows by the md5 of the seed, {cap.seed}, and the row's identity: "
            "a random order that anyone can repeat."
        )
        self.source = self.steps.add("ranked", syntax.select(values, self.source), [about])
        query = self.everything().where(self._within(cap, rank), copy=False)
        about = f"{describe_intervention(cap)} Keep every row of any other group."
        self.source = self.steps.add("capped", query, [about])

    def group(self) -> exp.Expr:
        return group_key([syntax.column(name) for name in self.plan.sensitive])

    def lot(self, seed: int) -> exp.Expr:
        assert self.gathering.identity is not None
        identity = syntax.column(self.gathering.identity)
        return syntax.fill("md5($seed || $row)", seed=syntax.literal(f"{seed}:"), row=identity)

    def _within(self, cap: Cap, rank: str) -> exp.Expr:
        limit = syntax.switch(self.group(), cap.limits, default=syntax.column(rank))
        return syntax.column(rank) <= limit if cap.limits else exp.true()

    def everything(self) -> exp.Select:
        return syntax.select([exp.Star()], self.source)

    def whole(self, query: exp.Query) -> exp.Query:
        """The query with the steps so far, which are thereby used up."""
        steps, self.steps.steps = self.steps.steps, []
        return syntax.with_steps(((step.name, step.query) for step in steps), query)


def final_rows(
    plan: Plan,
    outputs: Iterable[Output],
    source: str | exp.Expr,
    order: Iterable[str],
    also: Iterable[str] = (),
) -> exp.Select:
    changes = plan.coarsenings
    values = [syntax.named(coarsened(o.column, changes.get(o.name)), o.name) for o in outputs]
    rows = syntax.select([*values, *map(syntax.column, also)], source)
    rows.set("order", ascending(map(syntax.column, order)))
    return rows


def script(plan: Plan, catalog: Catalog, heading: Sequence[str]) -> Script:
    emission, final = _emitted(plan)
    for step in emission.steps.steps:
        _unqualify(step.query)
    changes = [f"- {describe_intervention(change)}" for change in plan.coarsenings.values()]
    used = set(plan.tables)
    return Script(
        tuple(heading),
        tuple(table for table in catalog.tables.values() if table.name in used),
        tuple(emission.steps.steps),
        final,
        ("The training table.", *changes),
    )


def _unqualify(step: exp.Query) -> None:
    """Where a query reads one table, its columns read better without that table's name."""
    for select in step.find_all(exp.Select):
        if not select.parent_select and len(list(select.find_all(exp.Table))) == 1:
            for column in select.find_all(exp.Column):
                column.set("table", None)


def query(plan: Plan) -> exp.Query:
    """The script's rows, from the tables that the engine holds."""
    emission, final = _emitted(plan)
    return emission.whole(final)


def _emitted(plan: Plan) -> tuple[Emission, exp.Select]:
    emission = Emission(plan, Extras(identity=plan.cap is not None))
    emission.require()
    emission.subsume()
    emission.cap()
    visible = (output for output in plan.outputs if not output.hidden)
    return emission, final_rows(plan, visible, emission.source, emission.gathering.order)


def aligned(plan: Plan, seed: int | None = None, layers_per_step: int = LAYERS_PER_STEP) -> Aligned:
    """Every entity of the plan with all its candidate values, whatever its interventions."""
    extras = Extras(identity=seed is not None, person=True, candidates=True, trace=True)
    emission = Emission(plan.intervened(()), extras, layers_per_step)
    emission.require()
    gathering = emission.gathering
    slots = {
        output.name: tuple(gathering.slots.get(output.name, [Slot(output.name, None, ())]))
        for output in plan.outputs
    }
    names = [name for each in slots.values() for s in each for name in (s.value, s.supplier)]
    names = list(dict.fromkeys([*names, *gathering.trail.columns]))
    values: list[exp.Expr] = [syntax.column(name) for name in names if name is not None]
    group = gathering.names.new("group")
    values.append(syntax.named(emission.group(), group))
    lot = None
    if seed is not None:
        lot = gathering.names.new("lot"), gathering.names.new("tie")
        values += map(syntax.named, (emission.lot(seed), gathering.tie_breaker()), lot)
    rows = emission.whole(syntax.select(values, emission.source))
    return Aligned(rows, slots, group, lot, gathering.trail)


def ascending(values: Iterable[exp.Expr]) -> exp.Order:
    return exp.Order(expressions=[exp.Ordered(this=value) for value in values])
