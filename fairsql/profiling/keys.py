"""Keys: sets of a table's columns, how they are compared, and counts of their values."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar, cast

from sqlglot import exp

from fairsql.profiling.statistics import ColumnStatistics, Statistics
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax

# How a key column is compared: as it is, as a whole number ('00123' = 123), as text, as text
# without leading zeros (where only some of the values are numbers), without spaces around it, or
# without those and in lower case.
KeyForm: TypeAlias = Literal["as is", "number", "text", "unpadded", "trimmed", "caseless"]
AS_IS: tuple[KeyForm, ...] = ("as is",)
_Answer = TypeVar("_Answer")


def comparable(value: exp.Expr, form: KeyForm) -> exp.Expr:
    """A key column's value in the form in which it is joined. Distinct keys stay distinct."""
    if form == "as is":
        return value
    if form == "trimmed":
        return syntax.fill("trim(CAST($value AS VARCHAR))", value=value)
    if form == "caseless":
        return syntax.call("lower", comparable(value, "trimmed"))
    if form == "unpadded":
        return syntax.fill("ltrim(CAST($value AS VARCHAR), '0')", value=value)
    return syntax.cast(value, "BIGINT" if form == "number" else "VARCHAR")


@dataclass(frozen=True)
class Key:
    table: str
    columns: tuple[str, ...]

    def __str__(self) -> str:
        names = ", ".join(self.columns)
        return f"{self.table}.{names}" if len(self.columns) == 1 else f"{self.table}.({names})"


@dataclass(frozen=True)
class Inclusion:
    """`overlap` is the share of the distinct values of `columns` that `ref_columns` also has."""

    table: str
    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]
    overlap: float = field(compare=False)

    @property
    def key(self) -> Key:
        return Key(self.table, self.columns)

    @property
    def ref(self) -> Key:
        return Key(self.ref_table, self.ref_columns)

    def ends(self) -> dict[str, Any]:
        """Its tables and columns, as a summary names them."""
        own = {"table": self.table, "columns": list(self.columns)}
        return own | {"ref_table": self.ref_table, "ref_columns": list(self.ref_columns)}


class KeyCounts:
    """The tables' statistics, and further counts, each made once when it is asked for."""

    def __init__(self, catalog: Catalog, statistics: Statistics) -> None:
        self.catalog = catalog
        self.engine = catalog.engine
        self.statistics = statistics
        self.tables = list(catalog.tables)
        # Every answer that the engine has given, by its question.
        self.known: dict[Hashable, Any] = {}

    def once(self, question: Hashable, answer: Callable[[], _Answer]) -> _Answer:
        if question not in self.known:
            self.known[question] = answer()
        return cast(_Answer, self.known[question])

    def figure(self, column: ColumnStatistics, aggregate: str, **numbers: int) -> int:
        """A count over one column, which `aggregate` calls `$value`."""

        def answer() -> int:
            parts = {name: syntax.literal(number) for name, number in numbers.items()}
            value = syntax.fill(aggregate, value=syntax.column(column.column.name), **parts)
            return int(self.engine.fetch(syntax.select([value], column.table))[0][0])

        return self.once((key_of(column), aggregate, *numbers.values()), answer)

    def columns(self, key: Key) -> list[ColumnStatistics]:
        return [self.statistics[key.table][column] for column in key.columns]

    def distinct(self, key: Key) -> int:
        return self._count(key)[0]

    def filled(self, key: Key) -> int:
        """The rows that have every part of the key."""
        return self._count(key)[1]

    def repeats(self, key: Key) -> int:
        return self.filled(key) - self.distinct(key)

    def _count(self, key: Key) -> tuple[int, int]:
        if len(key.columns) == 1:
            column = self.statistics[key.table][key.columns[0]]
            return column.distinct, column.filled
        self.count([key])
        return cast(tuple[int, int], self.known[key])

    def count(self, keys: Iterable[Key]) -> None:
        """Count the values of many composite keys at once, ahead of questions about them."""
        new = [k for k in dict.fromkeys(keys) if len(k.columns) > 1 and k not in self.known]
        queries = [_key_counts(number, key) for number, key in enumerate(new)]
        for number, distinct, filled in self.engine.fetch_many(queries):
            self.known[new[number]] = (distinct, int(filled))

    def repeats_are_copies(self, key: Key) -> bool:
        """Whether rows with the same key are the same in every column."""
        rows = syntax.select([exp.Star()], key.table).where(is_filled(key), copy=False)
        different = syntax.subquery(rows.distinct(copy=False), "different")
        query = syntax.select([syntax.count_rows()], different)
        ((count,),) = self.once(("copies", key), lambda: self.engine.fetch(query))
        return bool(count == self.distinct(key))

    def repeated_value(self, key: Key) -> str:
        """The least value of the key that several rows have, for a message."""
        query = syntax.select(map(syntax.column, key.columns), key.table).where(is_filled(key))
        query = query.group_by(*map(syntax.column, key.columns))
        query = query.having(syntax.fill("count(*) > 1")).order_by(*map(syntax.column, key.columns))
        (row,) = self.once(("repeated", key), lambda: self.engine.fetch(query.limit(1)))
        return ", ".join(repr(part) if isinstance(part, str) else str(part) for part in row)


def key_of(column: ColumnStatistics) -> Key:
    return Key(column.table, (column.column.name,))


def is_filled(key: Key) -> exp.Expr:
    return syntax.all_of(syntax.not_null(syntax.column(name)) for name in key.columns)


def _key_counts(number: int, key: Key) -> exp.Query:
    groups = syntax.select([syntax.named(syntax.count_rows(), "n")], key.table)
    groups.where(is_filled(key), copy=False)
    groups.group_by(*(syntax.column(name, key.table) for name in key.columns), copy=False)
    totals = [syntax.literal(number), syntax.count_rows(), syntax.fill("coalesce(sum(n), 0)")]
    return syntax.select(totals, syntax.subquery(groups, "groups"))
