"""A saved plan's steps over the tables of one batch, or over any tables of the same names."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from fairsql.fitted.apply.batch import Batch, narrowed
from fairsql.fitted.apply.conforming import ANY_TYPE, conformed, failure
from fairsql.fitted.saved_plan import Assumption, SavedAttribute, SavedPlan, SavedTable
from fairsql.fitted.vetting import query_tree, value_tree
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.dialects.dialect import Dialect
from fairsql.sql.dialects.spark_dialect import SparkDialect
from fairsql.sql.inlining import as_one_query
from fairsql.sql.script import RUNS_IN, Script, SourceTable, Step

_HARMLESS = (
    *(exp.Select, exp.From, exp.Table, exp.TableAlias, exp.Column, exp.Identifier, exp.Alias),
    *(exp.Window, exp.RowNumber, exp.Null, exp.DataType, exp.Trim),
)


class BatchSQL:
    """`clean` names the tables whose spaces and marks were dealt with as they were read."""

    def __init__(
        self, plan: SavedPlan, batch: Batch, dialect: Dialect, clean: Collection[str] = ()
    ) -> None:
        self.plan, self.batch, self._dialect = plan, batch, dialect
        self._given = tuple(map(value_tree, plan.given))
        for tree in self._given:
            dialect.check(tree)
        self.attributes = [
            a for a in plan.attributes if not a.hidden and a.name not in batch.absent
        ]
        names = syntax.Names([*(t.name for t in plan.tables), *(s.name for s in plan.steps)])
        self._typed = {table.name: names.new(f"{table.name} typed") for table in plan.tables}
        self._checks = names.new("checks")
        self._steps = [
            *(self._typed_step(each, each.name in clean, dialect) for each in plan.tables),
            *(Step(s.name, self._over_typed(query_tree(s.sql)), s.about) for s in plan.steps),
            *self._check_step(),
        ]

    def script(self, heading: Iterable[str], tables: Iterable[SourceTable]) -> Script:
        changes = (f"- {each.change}" for each in self.attributes if each.change)
        about = ("Every entity, prepared as the training table was.", *changes)
        return Script(
            (*heading, RUNS_IN),
            tuple(tables),
            tuple(self._steps),
            self._final(),
            about,
            given=self._given,
        )

    def rows(self, besides: Mapping[str, exp.Expr] | None = None) -> exp.Query:
        """The script's rows from the engine's tables, with further columns of the last step."""
        named = (syntax.named(value, name) for name, value in (besides or {}).items())
        return self._with_steps(self._final().select(*named, copy=False))

    @property
    def is_row_by_row(self) -> bool:
        """Whether it only picks one table's columns, which cannot fail or reorder."""
        nodes = (node for step in self._steps for node in step.query.walk())
        return all(isinstance(node, _HARMLESS) or _is_typed_null(node) for node in nodes)

    def checks(self, assumptions: Iterable[Assumption]) -> exp.Query:
        """Fails if one of these is broken."""
        return self._with_steps(self._checking(assumptions))

    def query(self, sql: str) -> exp.Query:
        """One of the plan's own queries, over the engine's tables."""
        return self._with_steps(self._over_typed(query_tree(sql)))

    def _with_steps(self, query: exp.Query) -> exp.Query:
        """With only the steps that it reads."""
        read, steps = {table.name for table in query.find_all(exp.Table)}, []
        for step in reversed(self._steps):
            if step.name in read:
                read.update(table.name for table in step.query.find_all(exp.Table))
                steps.append(replace(step, query=step.query.copy()))
        return as_one_query(steps[::-1], query)

    def _final(self) -> exp.Select:
        query = syntax.select(map(_output, self.attributes), self.plan.last_step)
        if self.plan.assumptions:
            passed = syntax.select([exp.Min(this=syntax.column("passed"))], self._checks)
            query.where(syntax.equal(exp.Subquery(this=passed), syntax.literal(1)), copy=False)
        order = [exp.Ordered(this=syntax.column(name)) for name in self.plan.order]
        query.set("order", exp.Order(expressions=order) if order else None)
        return query

    def _typed_step(self, table: SavedTable, is_clean: bool, dialect: Dialect) -> Step:
        found = self.batch.columns.get(table.name)
        values = [
            syntax.named(
                conformed(each, found[each.name], table.name, is_clean=is_clean, dialect=dialect)
                if found and each.name in found
                else syntax.cast(exp.Null(), each.type),
                each.name,
            )
            for each in table.columns
        ] or [syntax.named(syntax.literal(1), "row")]
        if found is None:
            about = f"No rows of {table.name}: only attributes that are left out would need them."
            query = exp.Select(expressions=values).where(exp.false(), copy=False)
        else:
            about = f"The columns of {table.name}, by name, typed and cleaned as in training."
            query = syntax.select(values, table.name)
        return Step(self._typed[table.name], query, (about,))

    def _check_step(self) -> Iterator[Step]:
        if self.plan.assumptions:
            about = "Fail rather than repeat an entity or change a value."
            yield Step(self._checks, self._checking(self.plan.assumptions), (about,))

    def _checking(self, assumptions: Iterable[Assumption]) -> exp.Query:
        checks = []
        for each in assumptions:
            stop = failure(each.message, exp.Min(this=syntax.column("value")), self._dialect)
            passed = syntax.case([(syntax.count_rows() > 0, stop)], syntax.literal(1))
            broken = syntax.subquery(self._over_typed(query_tree(each.sql)), "broken")
            checks.append(syntax.select([syntax.named(passed, "passed")], broken))
        return syntax.union_all(checks)

    def _over_typed(self, query: exp.Query) -> exp.Query:
        return syntax.read_instead(query, self._typed)


def _is_typed_null(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and isinstance(node.this, exp.Null)


def _output(attribute: SavedAttribute) -> exp.Expr:
    return syntax.named(value_tree(attribute.sql), attribute.name)


@dataclass(frozen=True, eq=False)
class _AnyTable(SourceTable):
    @property
    def comments(self) -> tuple[str, ...]:
        return (f"Source {self.name}: a table or view of that name.", *self.notes)


def general_script(plan: SavedPlan, dialect: Dialect, without: Collection[str] = ()) -> Script:
    """`transform.sql`. `without` names attributes to leave out, with what only they need."""
    keys = {(j.table, name) for j in plan.joins for name in j.columns}
    keys |= {(j.ref_table, name) for j in plan.joins for name in j.ref_columns}
    left, kept = (
        _needed(a for a in plan.attributes if (a.name in without) is out) for out in (True, False)
    )
    unread = left - kept - keys
    plan = replace(plan, attributes=tuple(a for a in plan.attributes if a.name not in without))
    found = {
        table.name: {
            column.name: Column(column.written_as or column.name, ANY_TYPE)
            for column in table.columns
            if (table.name, column.name) not in unread
        }
        for table in plan.tables
    }
    batch = narrowed(plan, found)
    tables = (
        _any_table(t, batch.columns[t.name], dialect)
        for t in plan.tables
        if t.name in batch.columns
    )
    heading = ["Prepares new rows as fairsql prepared the training table. It drops no entity."]
    return BatchSQL(plan, batch, dialect).script(heading, tables)


def _needed(attributes: Iterable[SavedAttribute]) -> set[tuple[str, str]]:
    needs = (each.needs.columns for each in attributes if each.needs)
    return {(table, name) for each in needs for table, names in each.items() for name in names}


def _any_table(table: SavedTable, read: Mapping[str, Column], dialect: Dialect) -> SourceTable:
    columns = tuple(Column(read[c.name].name, c.type) for c in table.columns if c.name in read)
    reader: exp.Query = syntax.select([exp.Star()], table.name)
    if isinstance(dialect, SparkDialect):
        return _AnyTable(table.name, columns, 0, reader=reader, on_cluster=True)
    optional = [read[name].name for name in table.optional if name in read]
    notes: tuple[str, ...] = ()
    if optional and table.required:
        blanks = exp.Select(expressions=[syntax.named(exp.Null(), name) for name in optional])
        blanks.where(exp.false(), copy=False)
        reader = exp.Union(this=reader, expression=blanks, distinct=False, by_name=True)
        notes = (f"It may lack {', '.join(optional)}, which is then NULL.",)
    return _AnyTable(table.name, columns, 0, reader=reader, notes=notes)
