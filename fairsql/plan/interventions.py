"""The changes that a search may make to a plan, each with its SQL, sentence and summary entry.

The classes stand in the order in which they take effect.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from sqlglot import exp

from fairsql.core.groups import group_name
from fairsql.core.text import band_names, in_words
from fairsql.core.values import as_text
from fairsql.discovery.relations import Join
from fairsql.plan.scorecard import Scorecard, among, constant, within
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.text_orders import TextOrder

# The column that `Weigh` adds.
FAIR_WEIGHT = "fair_weight"
_MISSING = "(missing)"
_KINDS: list[str] = []
# A CASE tries its branches in turn for every row. Past so many values, a lookup is quicker.
_MOST_VALUES_IN_CASE = 200
_LOOKUP = "(SELECT min($merged) FROM $table WHERE $listed = $value)"


class Intervention(ABC):
    """`kind` is its name in a summary, and `changes` says if it alters values or drops rows."""

    kind: ClassVar[str]
    changes: ClassVar[Literal["columns", "rows"]] = "columns"

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS.append(cls.kind)

    @abstractmethod
    def describe(self) -> str:
        """One sentence, for the script's comments and the reports."""

    def details(self) -> dict[str, Any]:
        """Its fields, ready for JSON. A column's values are text, whatever their type."""
        return vars(self)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.details(), "description": self.describe()}


@dataclass(frozen=True)
class Coarsening(Intervention):
    """A change to what one attribute shows, made in the last step of the script."""

    attribute: str

    @abstractmethod
    def sql(self, column: Column) -> exp.Expr:
        """The attribute's new value, with every decision a literal."""

    def output(self, column: Column) -> Column:
        """The attribute with its new type."""
        return column


@dataclass(frozen=True)
class ExcludeJoin(Intervention):
    """Stop using an inclusion dependency."""

    kind = "exclude_join"
    join: Join

    def describe(self) -> str:
        return f"Do not join {self.join.describe()}."

    def details(self) -> dict[str, Any]:
        return self.join.ends()


@dataclass(frozen=True)
class ExcludeMatch(Intervention):
    """Stop filling an attribute from a column. The next source or runner-up takes its place."""

    kind = "exclude_match"
    table: str
    column: str
    attribute: str

    def describe(self) -> str:
        return f"Do not take {self.attribute} from {self.table}.{self.column}."


@dataclass(frozen=True)
class Tilt(Intervention):
    """Thin out the rows whose label goes against their lean, so that a model learns the lean.

    Attributes:
        positive: The label's positive values, as text.
        lean: How far a model's threshold of 1/2 is to be lowered for the row.
        odds: The row's log-odds of being selected, by which those far from the cut are spared.
        sparing: A row is spared by degrees once the chance of the other label, with the tilt, is
            below one in so many.
    """

    kind = "tilt"
    changes = "rows"
    label: str
    positive: tuple[str, ...]
    lean: Scorecard
    odds: Scorecard
    seed: int
    sparing: int = 1

    def describe(self) -> str:
        names = in_words(self.details()["attributes"], 5)
        scored = f", by a scorecard of {names}" if names else ""
        return f"Tilt the rows: thin out one value of {self.label} or the other{scored}."

    def details(self) -> dict[str, Any]:
        names = [term.column.name for term in self.lean.terms]
        return {"label": self.label, "attributes": names, "seed": self.seed}


@dataclass(frozen=True)
class Weigh(Intervention):
    """Keep every row, and add a weight: its group's factor times its chance under any tilt."""

    kind = "weigh"
    changes = "rows"
    factors: tuple[tuple[str, float], ...]
    by: tuple[str, ...] = field(default=(), compare=False)

    def describe(self) -> str:
        factors = in_words(f"{f:.3g} for {group_name(g, self.by)}" for g, f in self.factors)
        scaled = f", with a factor of {factors}" if factors else ""
        return f"Keep every row, and give each its weight in {FAIR_WEIGHT}{scaled}."

    def details(self) -> dict[str, Any]:
        return {"column": FAIR_WEIGHT, "factors": dict(self.factors)}


@dataclass(frozen=True)
class Cap(Intervention):
    """Keep only so many rows of each listed group: those that rank first under the seed.

    After a tilt, `out_of` has the rows that it left of those groups. `by` names the attributes
    that make the groups.
    """

    kind = "cap"
    changes = "rows"
    limits: tuple[tuple[str, int], ...]
    seed: int
    out_of: tuple[tuple[str, int], ...] = field(default=(), compare=False)
    by: tuple[str, ...] = field(default=(), compare=False)

    def keeps(self, group: exp.Expr, rank: exp.Expr) -> exp.Expr:
        """Whether a row stays, given its rank within its group."""
        limit = syntax.switch(group, self.limits, default=rank.copy())
        return rank <= limit if self.limits else exp.true()

    def describe(self) -> str:
        kept = (f"{rows:,} rows of {group_name(group, self.by)}" for group, rows in self.limits)
        return f"Keep {in_words(kept)}."

    def details(self) -> dict[str, Any]:
        return {"limits": dict(self.limits), "seed": self.seed}


@dataclass(frozen=True)
class Merge(Coarsening):
    """Show each listed set of a category's values as one, such as `Husband | Wife`.

    The attribute becomes text. A set that holds None takes in the missing values too.
    """

    kind = "merge"
    sets: tuple[tuple[object, ...], ...]

    def __hash__(self) -> int:
        """The search looks a plan up often, and a tuple hashes all its values each time."""
        return hash((self.attribute, len(self.sets), self.sets[:1], self.sets[-1:]))

    @property
    def is_large(self) -> bool:
        return sum(map(len, self.sets)) > _MOST_VALUES_IN_CASE

    def sql(self, column: Column, step: str | None = None) -> exp.Expr:
        """`step` holds the `lookup_table` of a large merge, which is otherwise written in place."""
        value = syntax.column(column.name)
        text = value if column.type == "VARCHAR" else syntax.cast(value, "VARCHAR")
        if not self.is_large:
            labelled = [(among(value, each), syntax.literal(_label(each))) for each in self.sets]
            return syntax.case(labelled, text)
        listed, merged = (syntax.column(name, "merges") for name in self._lookup_columns)
        table = syntax.table(step or "merges", "merges")
        key = value if column.is_number else text
        found = syntax.fill(_LOOKUP, merged=merged, table=table, listed=listed, value=key)
        if step is None:
            found.this.from_(syntax.subquery(self.lookup_table(column), "merges"), copy=False)
        missing = (syntax.literal(_label(each)) for each in self.sets if None in each)
        return syntax.coalesce([found, text, *missing])

    def lookup_table(self, column: Column) -> exp.Select:
        """A row for each value. A set's label is written once, since it may be very long."""
        rows = []
        for each in self.sets:
            texts = [syntax.literal(as_text(value)) for value in each if value is not None]
            label = syntax.literal(_label(each))
            rows.append(exp.Tuple(expressions=[label, exp.Array(expressions=texts)]))
        listed, merged = self._lookup_columns
        alias = exp.TableAlias(
            this=syntax.identifier("sets"), columns=list(map(syntax.identifier, (merged, listed)))
        )
        one_each = [
            syntax.column(merged),
            syntax.named(exp.Explode(this=syntax.column(listed)), listed),
        ]
        table = syntax.select(one_each, exp.Values(expressions=rows, alias=alias))
        if not column.is_number:
            return table
        number = syntax.named(syntax.cast(syntax.column(listed), column.type), listed)
        return syntax.select([syntax.column(merged), number], syntax.subquery(table, "texts"))

    @property
    def _lookup_columns(self) -> tuple[str, str]:
        """Neither can hide the attribute's own column from the lookup."""
        return f"{self.attribute} (value)", f"{self.attribute} (merged)"

    def output(self, column: Column) -> Column:
        return replace(column, type="VARCHAR")

    def describe(self) -> str:
        labels = in_words(repr(_label(values)) for values in self.sets)
        return f"In {self.attribute}, merge values into {labels}."

    def details(self) -> dict[str, Any]:
        return {"attribute": self.attribute, "sets": list(map(_texts, self.sets))}


@dataclass(frozen=True)
class Bin(Coarsening):
    """Show a number, date or time by its bin's median. Bin `i` holds values below `edges[i]`.

    There is one more median than there are edges, and NULL stays NULL.
    """

    kind = "bin"
    edges: tuple[object, ...]
    medians: tuple[object, ...]

    def sql(self, column: Column) -> exp.Expr:
        tests = within(syntax.column(column.name), column, self.edges)
        bins = zip(tests, (constant(column, each) for each in self.medians), strict=True)
        return syntax.cast(syntax.case(bins), column.type)

    def describe(self) -> str:
        count = len(self.medians)
        return f"Put {self.attribute} into {count} quantile bins, each shown by its median."

    def details(self) -> dict[str, Any]:
        return vars(self) | {"edges": _texts(self.edges), "medians": _texts(self.medians)}


@dataclass(frozen=True)
class Ranges(Coarsening):
    """Show text by its range in some order. Text that has no place in that order stays as it is."""

    kind = "ranges"
    order: TextOrder
    edges: tuple[object, ...]

    def sql(self, column: Column) -> exp.Expr:
        text = syntax.cast(syntax.column(column.name), "VARCHAR")
        tests = within(exp.paren(self.order.sql(text)), column, self.edges)
        names = band_names(list(map(self.order.shown, self.edges)))
        return syntax.case(zip(tests, map(syntax.literal, names), strict=True), text)

    def output(self, column: Column) -> Column:
        return replace(column, type="VARCHAR")

    def describe(self) -> str:
        return f"Put {self.attribute} into {len(self.edges) + 1} ranges by its {self.order.name}."

    def details(self) -> dict[str, Any]:
        return {
            "attribute": self.attribute,
            "order": self.order.name,
            "ranges": len(self.edges) + 1,
        }


@dataclass(frozen=True)
class Empty(Coarsening):
    """Leave an attribute NULL in every row."""

    kind = "empty"

    def sql(self, column: Column) -> exp.Expr:
        return syntax.cast(exp.Null(), column.type)

    def describe(self) -> str:
        return f"Leave {self.attribute} empty."


def in_order(interventions: Iterable[Intervention]) -> list[Intervention]:
    """As they take effect, and the same on every run."""
    return sorted(interventions, key=lambda each: (_KINDS.index(each.kind), repr(each)))


def _label(values: Iterable[object]) -> str:
    return " | ".join(_MISSING if value is None else as_text(value) for value in values)


def _texts(values: Iterable[object]) -> list[str | None]:
    return [None if value is None else str(value) for value in values]
