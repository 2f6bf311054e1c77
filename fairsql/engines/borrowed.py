"""A user's own DuckDB connection, which is read and left as it was."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from sqlglot import exp

from fairsql.engines.duckdb_engine import translated_errors
from fairsql.engines.engine import Row
from fairsql.errors import EngineError, SourceError
from fairsql.sql import syntax
from fairsql.sql.columns import Column

if TYPE_CHECKING:
    import pyarrow as pa

# The settings that change what a query means, and the engine's own values of each.
_USUAL_SETTINGS = {
    "TimeZone": ("UTC", "Etc/UTC"),
    "Calendar": ("gregorian",),
    "default_collation": ("",),
    "default_order": ("ASC", "ASCENDING"),
    "default_null_order": ("NULLS_LAST",),
    "integer_division": ("false",),
    "ieee_floating_point_ops": ("true",),
}
_DEFINITIONS = """
SELECT database_name, schema_name, table_name, NULL, table_oid FROM duckdb_tables()
WHERE NOT internal
UNION ALL
SELECT database_name, schema_name, view_name,
    CASE WHEN NOT regexp_matches(sql, 'FROM python_\\w+_scan\\(|AS __duckdb_source_') THEN sql END,
    view_oid
FROM duckdb_views() WHERE NOT internal
ORDER BY 5
"""

# A table's database, schema and name.
Address = tuple[str, str, str]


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

    @cached_property
    def unusual_settings(self) -> Mapping[str, str]:
        settings = self.fetch(syntax.fill_query("SELECT name, value FROM duckdb_settings()"))
        return {n: value for n, value in settings if value not in _USUAL_SETTINGS.get(n, [value])}

    @cached_property
    def in_transaction(self) -> bool:
        transaction = syntax.fill_query("SELECT txid_current()")
        return self.fetch(transaction) == self.fetch(transaction)

    @cached_property
    def definitions(self) -> Mapping[Address, str | None]:
        """Each view's SQL, oldest first, and None for a table or a registered frame."""
        return {row[:3]: row[3] for row in self.fetch(syntax.fill_query(_DEFINITIONS))}

    def is_same_elsewhere(self, address: Address) -> bool:
        """Whether a plain connection to the same database would see the same rows."""
        if self.in_transaction or "default_collation" in self.unusual_settings:
            return False
        if (view := self.definitions[address]) is None:
            return True
        if self.unusual_settings or "getvariable" in view.lower():
            return False
        try:
            with self._connection.cursor() as other:
                BorrowedConnection(other).describe(everything_in(address))
        except EngineError:
            return False  # A view of a temporary table or of a registered frame.
        return True

    def check_harmless(self, address: Address, folder: Path) -> None:
        """A view that fails ends its reader's transaction, so it is first tried on a copy."""
        if not self.in_transaction or self.definitions[address] is None:
            return
        config = {"temp_directory": str(folder / "trial"), "autoinstall_known_extensions": "false"}
        try:
            with translated_errors(), duckdb.connect(config={**config}) as trial:
                for name, value in self.unusual_settings.items():
                    setting = syntax.fill(f"SET {name} = $x", x=syntax.literal(value))
                    trial.execute(setting.sql(syntax.DIALECT))
                for each in self._behind(address):
                    self._copy(each, trial)
                trial.sql(everything_in(address).sql(syntax.DIALECT)).to_arrow_table()
        except EngineError as error:
            cause = str(error).partition("\n")[0].rstrip(". ")
            raise SourceError(
                f"The view {address[2]!r} was not read, since a failure would end the connection's "
                f"open transaction, and it fails on a copy of its tables: {cause}. Commit first, "
                "or choose other tables with Source(connection, table=...)."
            ) from error

    def _behind(self, view: Address) -> list[Address]:
        """The view and all that it may read, by the names in its SQL."""
        found = [view]
        for address in found:
            sql = (self.definitions[address] or "").lower().replace('""', '"')
            found += (a for a in self.definitions if a not in found and _is_named(a[2], sql))
        views = [each for each, sql in self.definitions.items() if each in found and sql]
        return [*(each for each in found if each not in views), *views]

    def _copy(self, address: Address, trial: duckdb.DuckDBPyConnection) -> None:
        database, schema, name = (syntax.identifier(n).sql(syntax.DIALECT) for n in address)
        if address[0] != "temp":
            trial.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {database}")
            trial.execute(f"CREATE SCHEMA IF NOT EXISTS {database}.{schema}")
            trial.execute(f"USE {database}.{schema}")
        if (view := self.definitions[address]) is not None:
            trial.execute(view)
            return
        query = everything_in(address)
        columns = ", ".join(
            f"{syntax.identifier(c.name).sql(syntax.DIALECT)} {c.type}"
            for c in self.describe(query)
        )
        kind = "TEMP TABLE" if address[0] == "temp" else "TABLE"
        trial.execute(f"CREATE {kind} {name} ({columns})")
        with self.stream(query) as rows:
            trial.from_arrow(rows).insert_into(f"{database}.{schema}.{name}")


def _is_named(table: str, sql: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(table.lower())}(?!\w)", sql))


def table_at(address: Address) -> exp.Table:
    catalog, schema, table = map(syntax.identifier, address)
    return exp.Table(catalog=catalog, db=schema, this=table)


def everything_in(address: Address) -> exp.Select:
    return syntax.select([exp.Star()], table_at(address))


def is_connection(value: object) -> bool:
    return isinstance(value, duckdb.DuckDBPyConnection)


@contextmanager
def borrowed(connection: object) -> Iterator[BorrowedConnection]:
    """The connection itself, which alone sees its temporary tables and uncommitted rows."""
    assert isinstance(connection, duckdb.DuckDBPyConnection)
    with translated_errors():
        try:
            connection.sql("SELECT 1").fetchall()
        except duckdb.ResourceInUseException as error:
            # A second connection would miss its transaction, of which DuckDB now tells nothing.
            raise SourceError(
                "The connection has a result that is not fetched to its end, and can run nothing "
                "else without losing it. Call its fetchall() first. For the committed tables "
                "alone, pass connection.cursor()."
            ) from error
        except duckdb.TransactionException as error:
            raise SourceError(
                "The connection's transaction has failed. Call its rollback() first."
            ) from error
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
