"""A PostgreSQL database, read in one read-only transaction."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from fairsql.core.server_url import ServerURL
from fairsql.errors import SourceError
from fairsql.sources.catalog import ForeignKey, Table
from fairsql.sources.formats.adbc.adbc_database import (
    AdbcDatabase,
    Database,
    DatabaseTable,
    TableCopy,
    cause_of,
    fetched,
)
from fairsql.sources.formats.adbc.postgresql_values import ColumnType, read_table
from fairsql.sources.source_format import library
from fairsql.sql import syntax

_SESSION = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "SET LOCAL client_encoding = 'UTF8'",
    "SET LOCAL lock_timeout = '30s'",
    # Each of these would let the order of the rows differ between two runs.
    "SET LOCAL synchronize_seqscans = off",
    "SET LOCAL max_parallel_workers_per_gather = 0",
    "SET LOCAL enable_indexonlyscan = off",
)
_TABLES = """
SELECT c.oid::bigint, nspname::text, relname::text, relkind NOT IN ('r', 'p'), CASE
    WHEN NOT (has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'))
        THEN 'no permission to read it'
    WHEN c.oid IN (SELECT inhrelid FROM pg_inherits) THEN 'its parent has its rows'
    WHEN relkind = 'f' THEN 'a foreign table'
    WHEN NOT relispopulated THEN 'not populated'
    WHEN (c.tableoid, c.oid) IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'e')
        THEN 'part of an extension'
END
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
ORDER BY nspname <> 'public', nspname, relname
"""
# A domain stands for the type beneath it. Lower numbers than 16384 are the server's own.
_COLUMNS = """
WITH RECURSIVE typed AS (
    SELECT attrelid, attnum, attname, atttypid AS type, atttypmod AS modifier FROM pg_attribute
    WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attrelid, attnum, attname, typbasetype, typtypmod
    FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd'
)
SELECT attrelid::bigint, attname::text, has_column_privilege(attrelid, attnum, 'SELECT'),
    CASE WHEN type < 16384 THEN typname::text ELSE '' END, typcategory = 'A',
    format_type(type, modifier)
FROM typed JOIN pg_type ON oid = type WHERE typtype <> 'd' ORDER BY attrelid, attnum
"""
_KEYS = """
SELECT conrelid::bigint, confrelid::bigint,
    array_agg(own.attname::text ORDER BY place), array_agg(ref.attname::text ORDER BY place)
FROM pg_constraint k
CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS pair(own_number, ref_number, place)
JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, own_number)
LEFT JOIN pg_attribute ref ON (ref.attrelid, ref.attnum) = (confrelid, ref_number)
WHERE contype IN ('p', 'f') GROUP BY k.oid, conrelid, confrelid ORDER BY k.oid
"""


class PostgreSQL(AdbcDatabase):
    def accepts(self, place: object) -> bool:
        return isinstance(place, ServerURL)

    def open(self, place: ServerURL, origin: str) -> Database:
        origin = f"the PostgreSQL database {place.database}"
        driver = library("adbc_driver_postgresql.dbapi", "postgres", origin)
        connection = self.opened.enter_context(_connected(driver, place))
        try:
            for statement in _SESSION:
                fetched(connection, statement)
            tables = _tables(connection)
        except driver.Error as error:
            raise SourceError(f"Cannot read {origin}: {cause_of(error)}.") from error
        return Database(connection, place.database, place, origin, tables)

    def hold(self, database: Database, table: DatabaseTable) -> None:
        # TRUNCATE shows through a snapshot, but waits for a transaction that has read the table.
        if not table.is_view:
            nothing = syntax.select([syntax.literal(1)], _stored(table)).limit(0)
            fetched(database.connection, nothing.sql("postgres"))

    def read(
        self, cursor: Any, table: DatabaseTable, columns: Sequence[str], copy: TableCopy
    ) -> Table:
        return read_table(cursor, _stored(table), {c: table.columns[c] for c in columns}, copy)


def _connected(driver: Any, url: ServerURL) -> Any:
    try:
        defaults = {"connect_timeout": "10", "fallback_application_name": "fairsql"}
        return driver.connect(url.for_connecting(**defaults), autocommit=True)
    except driver.Error as error:
        cause = cause_of(error).removeprefix("Failed to connect: ")
    # Out here, so that no traceback leads to the driver's frames, which hold the password.
    raise SourceError(
        f"Cannot connect to {url}: {cause}. A saved job has no password: set PGPASSWORD, or put it "
        "in ~/.pgpass."
        if "password" in cause
        else f"Cannot connect to {url}: {cause}. Check the URL, and that the server is running."
    )


def _tables(connection: Any) -> list[DatabaseTable]:
    tables = {
        number: DatabaseTable(schema, name, _label(schema, name), is_view, why_unread)
        for number, schema, name, is_view, why_unread in fetched(connection, _TABLES)
    }
    for number, name, is_allowed, *described in fetched(connection, _COLUMNS):
        if number in tables and is_allowed:
            tables[number].columns[name] = ColumnType(*described)
        elif number in tables:
            tables[number].withheld.append(name)
    for number, ref, own, referred in fetched(connection, _KEYS):
        if number in tables and not ref:
            tables[number].primary_key = tuple(own)
        elif number in tables and ref in tables:
            key = ForeignKey(tuple(own), tables[ref].label, tuple(referred))
            tables[number].foreign_keys.append(key)
    for table in tables.values():
        table.why_unread = table.why_unread or (None if table.columns else "it has no columns")
    return list(tables.values())


def _label(schema: str, name: str) -> str:
    return name if schema == "public" else f"{schema}.{name}"


def _stored(table: DatabaseTable) -> exp.Table:
    return exp.Table(db=syntax.identifier(table.schema), this=syntax.identifier(table.name))
