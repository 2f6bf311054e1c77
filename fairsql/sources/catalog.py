"""The loaded tables, and how a script reads each of them again."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.text import suggestion
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.sql.columns import Column


@dataclass(frozen=True, eq=False)
class Table:
    """A typed table that the engine holds under `name`, in the source's row order.

    Attributes:
        listed: Its source's place in the user's list. A folder's or database's tables share one.
        origin: Where it came from, in words.
        reader: Gives these very rows, in order, in a plain DuckDB connection. None where DuckDB
            cannot read the source by itself, so that `save` writes a Parquet copy.
        setup: Statements that `reader` needs first, such as a read-only ATTACH.
        notes: Reading decisions that an auditor should see, one sentence each.
        source: What to pass to read it again with nothing left to infer, for the job file: a path
            or a `Source`. None for a frame, or a connection with no file.
        respelled: Number columns of a text file whose values may not print as they were written.
        nearly_numbers: Text columns of a text file that hold mostly numbers.
    """

    name: str
    columns: tuple[Column, ...]
    rows: int
    listed: int = 0
    origin: str = ""
    reader: exp.Query | None = None
    setup: tuple[exp.Expr, ...] = ()
    notes: tuple[str, ...] = ()
    source: object = None
    respelled: tuple[str, ...] = ()
    nearly_numbers: tuple[str, ...] = ()

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def column(self, name: str) -> Column:
        """The column that a user's name refers to, ignoring case and padding as a last resort."""
        exact = (column for column in self.columns if column.name == name)
        alike = (column for column in self.columns if _folded(column.name) == _folded(name))
        if found := next(exact, None) or next(alike, None):
            return found
        raise OptionError(
            f"No column {name!r} in table {self.name!r}. {suggestion(name, self.column_names)}"
        )


@dataclass(frozen=True, eq=False)
class Catalog:
    """An engine and its tables, in the user's order."""

    engine: Engine
    tables: Mapping[str, Table]

    def table(self, name: str) -> Table:
        """The table that a user's name refers to, ignoring case and padding as a last resort."""
        alike = (table for table in self.tables.values() if _folded(table.name) == _folded(name))
        if found := self.tables.get(name) or next(alike, None):
            return found
        raise OptionError(f"No table {name!r} in the sources. {suggestion(name, self.tables)}")


def _folded(name: str) -> str:
    return name.strip().lower()
