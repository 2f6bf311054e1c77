"""The changes that a search may make to a plan, each with its SQL, sentence and summary entry.

The classes stand in the order in which they take effect.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.core.values import as_text
from fairsql.discovery.relations import Join
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_MISSING = "(missing)"
_KINDS: list[str] = []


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
class Cap(Intervention):
    """Keep only so many rows of each listed group: those that rank first under the seed."""

    kind = "cap"
    changes = "rows"
    limits: tuple[tuple[str, int], ...]
    seed: int

    def keeps(self, group: exp.Expr, rank: exp.Expr) -> exp.Expr:
        """Whether a row stays, given its rank within its group."""
        limit = syntax.switch(group, self.limits, default=rank.copy())
        return rank <= limit if self.limits else exp.true()

    def describe(self) -> str:
        return f"Keep {in_words(f'{rows:,} rows of {group}' for group, rows in self.limits)}."

    def details(self) -> dict[str, Any]:
        return {"limits": dict(self.limits), "seed": self.seed}


@dataclass(frozen=True)
class Merge(Coarsening):
    """Show each listed set of a category's values as one, such as `Husband | Wife`.

    The attribute becomes text. A set that holds None takes in the missing values too.
    """

    kind = "merge"
    sets: tuple[tuple[object, ...], ...]

    def sql(self, column: Column) -> exp.Expr:
        value = syntax.column(column.name)

        def among(values: tuple[object, ...]) -> exp.Expr:
            listed = [each for each in values if each is not None]
            tests = [syntax.one_of(value.copy(), listed)] if listed else []
            return syntax.any_of(tests + [syntax.is_null(value.copy())] * (None in values))

        rest = value if column.type == "VARCHAR" else syntax.cast(value, "VARCHAR")
        return syntax.case([(among(s), syntax.literal(_label(s))) for s in self.sets], rest)

    def describe(self) -> str:
        labels = in_words(repr(_label(values)) for values in self.sets)
        return f"In {self.attribute}, merge values into {labels}."

    def details(self) -> dict[str, Any]:
        return {"attribute": self.attribute, "sets": list(map(_texts, self.sets))}


@dataclass(frozen=True)
class Bin(Coarsening):
    """Show a number or date by its bin's median. Bin `i` holds values below `edges[i]`.

    There is one more median than there are edges, and NULL stays NULL.
    """

    kind = "bin"
    edges: tuple[object, ...]
    medians: tuple[object, ...]

    def sql(self, column: Column) -> exp.Expr:
        def constant(each: object) -> exp.Expr:
            plain = syntax.literal(each)
            # A FLOAT equals its edge only when both have its own, narrow type.
            return syntax.cast(plain, "FLOAT") if column.type == "FLOAT" else plain

        tests = [syntax.column(column.name) < constant(edge) for edge in self.edges]
        last = syntax.not_null(syntax.column(column.name))
        bins = zip([*tests, last], map(constant, self.medians), strict=True)
        return syntax.cast(syntax.case(bins), column.type)

    def describe(self) -> str:
        count = len(self.medians)
        return f"Put {self.attribute} into {count} quantile bins, each shown by its median."

    def details(self) -> dict[str, Any]:
        return vars(self) | {"edges": _texts(self.edges), "medians": _texts(self.medians)}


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
