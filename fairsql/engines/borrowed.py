"""A user's own DuckDB connection, which is read and left as it was."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from sqlglot import exp

from fairsql.engines.duckdb_engine import translated_errors
from fairsql.engines.engine import Row
from fairsql.errors import EngineError
from fairsql.sql import syntax
from fairsql.sql.columns import Column

if TYPE_CHECKING:
    import pyarrow as pa


class BorrowedConnection:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def fetch(self, query: exp.Query) -> list[Row]:
        with translated_errors():
            return self._connection.sql(query.sql(syntax.DIALECT)).fetchall()

    def describe(self, query: exp.Query) -> tuple[Column, ...]:
        with translated_errors():
            relation = self._connection.sql(query.sql(syntax.DIALECT))
            return tuple(map(Column, relation.columns, map(str, relation.types)))

    @contextmanager
    def stream(self, query: exp.Query) -> Iterator[pa.RecordBatchReader]:
        with translated_errors():
            batches = self._connection.sql(query.sql(syntax.DIALECT)).to_arrow_reader()
        with closing(batches):
            yield batches

    def is_committed(self, query: exp.Query) -> bool:
        """Whether another connection to the same database would see the same rows."""
        transaction = syntax.fill_query("SELECT txid_current()")
        if self.fetch(transaction) == self.fetch(transaction):
            return False
        try:
            with self._connection.cursor() as other:
                BorrowedConnection(other).describe(query)
        except EngineError:
            return False  # A view of a temporary table or of a registered frame.
        return True


def is_connection(value: object) -> bool:
    return isinstance(value, duckdb.DuckDBPyConnection)


@contextmanager
def borrowed(connection: object) -> Iterator[BorrowedConnection]:
    """The connection itself, which alone sees its temporary tables and uncommitted rows."""
    assert isinstance(connection, duckdb.DuckDBPyConnection)
    with translated_errors():
        try:
            connection.sql("SELECT 1").fetchall()
            busy = False
        except duckdb.ResourceInUseException:
            busy = True
    if busy:
        # It has a result that the user has not finished fetching.
        with connection.cursor() as other:
            yield BorrowedConnection(other)
    else:
        yield BorrowedConnection(connection)


def is_open_in_this_process(refusal: EngineError) -> bool:
    return isinstance(refusal.__cause__, duckdb.ResourceInUseException)


@contextmanager
def shared(path: Path) -> Iterator[BorrowedConnection]:
    """A second connection to a database that this process already has open for writing."""
    with translated_errors():
        connection = duckdb.connect(path)
    with connection:
        yield BorrowedConnection(connection)
