"""The computed parts of the user's query, each with its hidden values and its history."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from fairsql.errors import FairSQLError
from fairsql.ledger.query.binding import bound
from fairsql.ledger.query.history import GroupCounts, StepHistory, count
from fairsql.ledger.query.tracked_columns import PERSON, TrackedColumns, Values
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# Rows that are merged keep a hidden value only if they all agree on it.
_AGREED = "CASE WHEN count($v) = count(*) AND min($v) = max($v) THEN min($v) END"
_DISAGREE = "count($v) > 0 AND NOT (count($v) = count(*) AND min($v) = max($v))"


class UntraceableError(FairSQLError):
    """Hidden columns would change what this part of the query means."""


@dataclass(frozen=True, eq=False)
class Relation:
    """A table in the engine. The user's query sees `columns`, which come first in it."""

    table: str
    columns: tuple[Column, ...]
    values: Values = field(default_factory=dict)
    history: StepHistory | None = None

    def select(self, hidden: Mapping[str, exp.Expr] | None = None) -> exp.Select:
        """The visible columns, then the given values under their names."""
        shown = [syntax.column(column.name) for column in self.columns]
        extra = [syntax.named(value.copy(), name) for name, value in (hidden or {}).items()]
        return syntax.select([*shown, *extra], self.table)


class Workspace:
    """What the parts of one traced query share."""

    def __init__(self, tracked: TrackedColumns, query: exp.Query, taken: Iterable[str]) -> None:
        self.tracked = tracked
        self.engine = tracked.engine
        self.query = query
        self.names = syntax.Names([*taken, *(n.name for n in query.find_all(exp.Identifier))])
        # The column in which each attribute is stored beside a computed relation's own.
        self.hidden = {name: self.name() for name in (*tracked.names, PERSON)}
        # True in a row that merges rows of different groups.
        self.mixed = self.name()
        self.computed: dict[int, Relation] = {}
        self._stored: list[str] = []

    def name(self) -> str:
        return self.names.new("fairsql hidden")

    def bound(self, node: exp.Expr) -> exp.Expr:
        read = {table.meta.get("cte") for table in node.find_all(exp.Table)}
        read |= {cte.meta["place"] for cte in node.find_all(exp.CTE)}
        known = {p: self.computed[p].select() for p in read if p is not None and p in self.computed}
        return bound(node, known)

    def bound_query(self, node: exp.Expr) -> exp.Query:
        query = self.bound(node)
        return query if isinstance(query, exp.Query) else everything(exp.Subquery(this=query))

    def columns(self, query: exp.Query) -> tuple[Column, ...]:
        return self.engine.describe(everything(syntax.subquery(query.copy(), "part")))

    def store(self, query: exp.Query, carried: Iterable[str] = ()) -> Relation:
        """Run a query whose last columns are the hidden ones of `carried`."""
        table = self.engine.materialise(everything(syntax.subquery(query, "part")), "audited")
        self._stored.append(table)
        unseen = {self.mixed, *self.hidden.values()}
        columns = self.engine.describe(everything(table))
        values = {name: syntax.column(self.hidden[name]) for name in carried}
        return Relation(table, tuple(c for c in columns if c.name not in unseen), values)

    def drop(self, *tables: str) -> None:
        """Free these stored parts, or with none named, all of them."""
        for table in tables or tuple(self._stored):
            self._stored.remove(table)
            self.engine.drop(table)

    def counts(self, relation: Relation, *, people: bool = False) -> GroupCounts:
        rows = syntax.select([], relation.table)
        return count(self.tracked, rows, relation.values, people=people)

    def carrying(self, values: Values) -> list[exp.Expr]:
        return [syntax.named(value.copy(), self.hidden[name]) for name, value in values.items()]

    def merging(self, values: Values) -> list[exp.Expr]:
        """`carrying` for a query that groups its rows."""
        agreed = {name: syntax.fill(_AGREED, v=value) for name, value in values.items()}
        mixed = syntax.any_of(
            syntax.fill(_DISAGREE, v=values[name])
            for name in self.tracked.sensitive
            if name in values
        )
        return [*self.carrying(agreed), syntax.named(mixed, self.mixed)]

    def after_merging(
        self, history: StepHistory, name: str, kind: str, merged: Relation
    ) -> StepHistory:
        """The history after a step whose rows `merging` made."""
        query = syntax.select([syntax.count_rows()], merged.table)
        ((mixed,),) = self.engine.fetch(query.where(syntax.column(self.mixed), copy=False))
        counts = self.counts(merged)
        if not mixed:
            return history.then(name, kind, counts, merges=kind == "aggregate")
        note = (
            f"{mixed:,} of its {counts.rows:,} rows each stand for rows of several groups, so they "
            "count as unknown."
        )
        return history.untraced(name, kind, counts, note)


def everything(source: str | exp.Expr) -> exp.Select:
    return syntax.select([exp.Star()], source)
