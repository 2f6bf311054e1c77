"""What every stage may ask of an engine."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from sqlglot import exp

from fairsql.sql.columns import Column

if TYPE_CHECKING:
    import pyarrow as pa

Row: TypeAlias = tuple[Any, ...]


class Engine(Protocol):
    """Runs sqlglot trees. It may change a tree that it is given, so pass a copy to keep one."""

    dialect: str

    def fetch(self, query: exp.Query) -> list[Row]:
        """A small answer, as Python values."""

    def fetch_arrow(self, query: exp.Query) -> pa.Table: ...

    def describe(self, query: exp.Query) -> tuple[Column, ...]:
        """The columns that the query would give, without running it."""

    def materialise(self, query: exp.Query, purpose: str, *, in_order: bool = True) -> str:
        """Keep the query's rows in a scratch table, and return its name."""

    def upload(self, rows: pa.Table, purpose: str) -> str:
        """Keep small Arrow data in a scratch table, and return its name."""

    def drop(self, name: str) -> None: ...

    def write_parquet(self, query: exp.Query, path: Path) -> None: ...

    def close(self) -> None: ...
