"""A plan as SQL: the audit script, the same rows as one query, or the aligned table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.plan.compile.aligned import Aligned, ChoiceColumn
from fairsql.plan.compile.entity_sql import EntityCompiler, HelperColumns
from fairsql.plan.compile.query_parts import UNIONS_PER_STEP, Steps
from fairsql.plan.compile.subsumption import without_subsumed
from fairsql.plan.compile.tilt_sql import drawn_rows, weighed_rows, with_chances
from fairsql.plan.holdout import Holdout, first_known
from fairsql.plan.interventions import Cap, Merge
from fairsql.plan.model import Plan
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key
from fairsql.sql.inlining import as_one_query
from fairsql.sql.script import Script


class Compiler:
    """A plan's steps, added stage by stage. `source` names the last of them."""

    def __init__(
        self, plan: Plan, helpers: HelperColumns, unions_per_step: int = UNIONS_PER_STEP
    ) -> None:
        self.plan = plan
        every_join = (join for source in plan.column_sources for join in source.path)
        tables = [*plan.tables, *(join.ref_table for join in every_join)]
        self.steps = Steps(tables, (column.name for column in plan.fields), unions_per_step)
        if plan.holdout is not None:
            helpers = replace(helpers, identity=True, person=True)
        for table, condition in plan.where:
            if table in tables:
                self.steps.narrow(table, condition)
        self.entities = EntityCompiler(plan, self.steps, helpers)
        self.source = self.entities.step
        self._compute()
        self.held_out = None if plan.holdout is None else self._mark(plan.holdout)

    def _compute(self) -> None:
        computed = [(o.name, o.expression) for o in self.plan.outputs if o.expression is not None]
        if computed:
            values = [exp.Star(), *(syntax.named(tree.copy(), name) for name, tree in computed)]
            about = f"Compute {in_words(name for name, _ in computed)} as the target says."
            self.source = self.steps.add("computed", syntax.select(values, self.source), [about])

    def _mark(self, holdout: Holdout) -> str:
        """Add a column that says whether the row's person is held out, and give its name."""
        entities, name = self.entities, self.entities.names.new("held out")
        person = [each for each in (self.plan.person, entities.person, entities.identity) if each]
        may_repeat = len(person) > 1 or self.plan.conflicts == "keep"
        held = syntax.named(holdout.holds(first_known(person), may_repeat), name)
        about = f"Mark those who are held out: {holdout.describe()}."
        self.source = self.steps.add(
            "marked", syntax.select([exp.Star(), held], self.source), [about]
        )
        return name

    def drop_rows(self) -> None:
        """Those that lack a required attribute, are held out, are subsumed, or lose the draw."""
        if names := self.plan.require:
            query = self.everything().where(*(syntax.not_null(syntax.column(n)) for n in names))
            about = f"Keep only the rows that have {in_words(names)}, as required."
            self.source = self.steps.add("complete", query, [about])
        if self.plan.holdout and self.held_out:
            held, wanted = syntax.column(self.held_out), self.plan.holdout.is_output
            query = self.everything().where(held if wanted else exp.Not(this=held), copy=False)
            about = f"{'Keep only' if wanted else 'Set aside'} the people who are held out."
            self.source = self.steps.add("holdout" if wanted else "training", query, [about])
        if self.plan.subsume:
            names = tuple(output.name for output in self.plan.outputs)
            self.source = without_subsumed(self.steps, self.source, names, self.plan.subsume_by)
        self._tilt()
        if self.plan.cap is not None:
            self._cap(self.plan.cap)

    def _tilt(self) -> None:
        """Draw the rows by their chances, or else weigh them."""
        plan, factors = self.plan, []
        if plan.tilt is not None:
            names = self.entities.names
            self.source, chance = with_chances(self.steps, names, self.source, plan.tilt)
            factors.append(chance)
            if plan.weigh is None:
                seed = plan.tilt.seed
                self.source = drawn_rows(
                    self.steps, self.source, chance, self.sample_rank(seed), seed
                )
        if plan.weigh is not None:
            group = group_key(plan.group_columns, among=dict(plan.weigh.factors))
            if plan.weight is not None:
                factors.append(
                    syntax.fill("coalesce(CAST($w AS DOUBLE), 0)", w=syntax.column(plan.weight))
                )
            self.source = weighed_rows(self.steps, self.source, plan.weigh, group, factors)

    def _cap(self, cap: Cap) -> None:
        # Only the cap's own groups need be told from all others.
        group = group_key(self.plan.group_columns, among=dict(cap.limits))
        rank = self.entities.names.new("rank")
        order = _ascending([self.sample_rank(cap.seed), *map(syntax.column, self.entities.order)])
        place = exp.Window(this=exp.RowNumber(), partition_by=[group.copy()], order=order)
        values = [exp.Star(), syntax.named(place, rank)]
        about = (
            f"Rank each group's rows by the md5 of the seed, {cap.seed}, and the row's identity: "
            "a random order that anyone can repeat."
        )
        self.source = self.steps.add("ranked", syntax.select(values, self.source), [about])
        query = self.everything().where(cap.keeps(group, syntax.column(rank)), copy=False)
        about = f"{cap.describe()} Keep every row of any other group."
        self.source = self.steps.add("capped", query, [about])

    def merge_tables(self) -> dict[str, exp.Expr]:
        """Add a lookup table for each large merge, and give its attribute's value."""
        values, changes = {}, self.plan.coarsenings
        for output in self.plan.outputs:
            name, column, merge = output.name, output.column, changes.get(output.name)
            if isinstance(merge, Merge) and merge.is_large:
                about = f"Each merged value of {name}, with the values that it stands for."
                step = self.steps.add(f"{name} merges", merge.lookup_table(column), [about])
                values[name] = merge.sql(column, step)
        return values

    def sample_rank(self, seed: int) -> exp.Expr:
        assert self.entities.identity is not None
        identity = syntax.column(self.entities.identity)
        return syntax.fill("md5($seed || $row)", seed=syntax.literal(f"{seed}:"), row=identity)

    def everything(self) -> exp.Select:
        return syntax.select([exp.Star()], self.source)

    def whole(self, query: exp.Query | None = None) -> exp.Query:
        """The query, by default for everything, with the steps so far, which it uses up."""
        steps, self.steps.steps = self.steps.steps, []
        return as_one_query(steps, query or self.everything())


def final_rows(
    plan: Plan,
    names: Iterable[str],
    source: str | exp.Expr,
    order: Iterable[str],
    looked_up: Mapping[str, exp.Expr] | None = None,
) -> exp.Select:
    """The named columns, coarsened as the plan says, and the rows in order."""
    changes, coarse = plan.coarsenings, dict(looked_up or {})
    for output in plan.outputs:
        if output.name in changes and output.name not in coarse:
            coarse[output.name] = changes[output.name].sql(output.column)
    values = (syntax.named(coarse.get(name) or syntax.column(name), name) for name in names)
    rows = syntax.select(values, source)
    rows.set("order", _ascending(map(syntax.column, order)))
    return rows


def script(plan: Plan, catalog: Catalog, heading: Sequence[str]) -> Script:
    compiler, final = _compiled(plan)
    for step in compiler.steps.steps:
        _unqualify(step.query)
    changes = [f"- {change.describe()}" for change in plan.coarsenings.values()]
    used = set(plan.tables)
    return Script(
        tuple(heading),
        tuple(table for table in catalog.tables.values() if table.name in used),
        tuple(compiler.steps.steps),
        final,
        (
            "The holdout." if plan.holdout and plan.holdout.is_output else "The training table.",
            *changes,
        ),
        given=plan.given_sql,
    )


def _unqualify(step: exp.Query) -> None:
    """Where a query reads one table, its columns read better without that table's name."""
    for select in step.find_all(exp.Select):
        if not select.parent_select and len(list(select.find_all(exp.Table))) == 1:
            for column in select.find_all(exp.Column):
                column.set("table", None)


def query(plan: Plan) -> exp.Query:
    """The script's rows, from the tables that the engine holds."""
    compiler, final = _compiled(plan)
    return compiler.whole(final)


def _compiled(plan: Plan) -> tuple[Compiler, exp.Select]:
    compiler = Compiler(plan, HelperColumns(identity=plan.draws_rows))
    compiler.drop_rows()
    names, order = [*plan.attributes, *plan.added_columns], compiler.entities.order
    return compiler, final_rows(plan, names, compiler.source, order, compiler.merge_tables())


def aligned(plan: Plan, seed: int | None = None, unions_per_step: int = UNIONS_PER_STEP) -> Aligned:
    """Every entity of the plan with all its candidate values, whatever its interventions."""
    helpers = HelperColumns(identity=seed is not None, choices=True, trace=True)
    compiler = Compiler(plan.intervened(()), helpers, unions_per_step)
    entities = compiler.entities
    choices = {
        output.name: tuple(entities.choices.get(output.name, [ChoiceColumn(output.name, None, ())]))
        for output in plan.outputs
    }
    names = [name for each in choices.values() for s in each for name in (s.value, s.source_number)]
    names = list(dict.fromkeys([*names, *entities.provenance.columns, compiler.held_out]))
    values: list[exp.Expr] = [syntax.column(name) for name in names if name is not None]
    group = entities.names.new("group")
    values.append(syntax.named(group_key(plan.group_columns), group))
    sample_rank = None
    if seed is not None:
        sample_rank = entities.names.new("sample rank"), entities.names.new("tie")
        ranks = compiler.sample_rank(seed), entities.tie_breaker()
        values += map(syntax.named, ranks, sample_rank)
    rows = compiler.whole(syntax.select(values, compiler.source))
    return Aligned(rows, choices, group, sample_rank, entities.provenance, compiler.held_out)


def _ascending(values: Iterable[exp.Expr]) -> exp.Order:
    return exp.Order(expressions=[exp.Ordered(this=value) for value in values])
