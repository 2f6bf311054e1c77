"""The tables and views of a DuckDB file or connection."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sqlglot import exp

from fairsql.core.text import suggestion
from fairsql.engines import borrowed
from fairsql.engines.borrowed import BorrowedConnection
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.engines.engine import Row
from fairsql.errors import EngineError, SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.read_calls import projection
from fairsql.sources.formats.typed import read_typed
from fairsql.sources.found import Found
from fairsql.sql import syntax

_LISTING = """
SELECT database_name, schema_name, table_name, path
FROM (
    SELECT database_name, schema_name, table_name FROM duckdb_tables() WHERE NOT internal
    UNION ALL
    SELECT database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal
)
JOIN duckdb_databases() USING (database_name)
WHERE database_name IN (coalesce($database, current_database()), $also)
ORDER BY schema_name <> 'main', schema_name, table_name, database_name
"""
# Arrow has no exact counterpart for these, so they cross as text.
_SENT_AS_TEXT = ("HUGEINT", "UHUGEINT", "BIGNUM", "BIT", "TIME WITH TIME ZONE", "JSON")


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


@dataclass(frozen=True)
class Databases:
    """Opens databases for the length of a load. `opened` lets go of them all."""

    engine: DuckDBEngine
    opened: ExitStack
    aliases: syntax.Names

    def in_file(self, path: Path, source: Source) -> list[Found]:
        alias = self._alias(path)
        try:
            self.engine.execute(_attach(path, alias))
        except EngineError as error:
            if borrowed.is_open_in_this_process(error):
                return self._borrowed(
                    self.opened.enter_context(borrowed.shared(path)), source, alias
                )
            locked = "lock" in str(error).lower().replace("block", "")
            fix = (
                "Another program has it open for writing. Close that, or pass a copy of the file."
                if locked
                else "Check that it is a whole DuckDB database."
            )
            raise SourceError(f"Cannot open {path.name}. {fix} ({error})") from error
        detach = exp.Detach(this=syntax.identifier(alias))
        self.opened.callback(self.engine.execute, detach)
        name = syntax.literal(alias)
        rows = self.engine.fetch(syntax.fill_query(_LISTING, database=name, also=name))
        return [
            _found(
                schema,
                table,
                path,
                partial(self._read_attached, path, alias, schema, table, source),
            )
            for _, schema, table, _ in _chosen(rows, source, path.name)
        ]

    def in_connection(self, source: Source) -> list[Found]:
        return self._borrowed(
            self.opened.enter_context(borrowed.borrowed(source.path)), source, None
        )

    def _borrowed(
        self, connection: BorrowedConnection, source: Source, alias: str | None
    ) -> list[Found]:
        listing = syntax.fill_query(_LISTING, database=exp.Null(), also=syntax.literal("temp"))
        found = []
        for database, schema, table, file in _chosen(
            connection.fetch(listing), source, "the connection"
        ):
            path = Path(file).resolve() if file and Path(file).is_file() else None
            if path and not alias:
                alias = self._alias(path)
            read = partial(
                self._read_borrowed, connection, database, path, alias, schema, table, source
            )
            found.append(_found(schema, table, path, read))
        return found

    def _read_attached(
        self,
        path: Path,
        alias: str,
        schema: str,
        table: str,
        source: Source,
        engine: DuckDBEngine,
        name: str,
    ) -> Table:
        loaded = read_typed(engine, name, _qualified(alias, schema, table), source, repr(table))
        return _attached(loaded, path, alias, replace(source, table=_label(schema, table)))

    def _read_borrowed(
        self,
        connection: BorrowedConnection,
        database: str,
        path: Path | None,
        alias: str | None,
        schema: str,
        table: str,
        source: Source,
        engine: DuckDBEngine,
        name: str,
    ) -> Table:
        theirs = _qualified(database, schema, table)
        whole = syntax.select([exp.Star()], theirs.copy())
        columns = connection.describe(whole)
        awkward = [column for column in columns if column.type in _SENT_AS_TEXT]
        sent = {c.name: syntax.cast(syntax.column(c.name), "VARCHAR") for c in awkward}
        restored = {c.name: syntax.cast(syntax.column(c.name), c.type) for c in awkward}
        replayed = _qualified(alias or database, schema, table)
        replayable = path is not None and connection.is_committed(whole)
        with (
            connection.stream(projection(theirs, sent)) as batches,
            engine.registered(batches) as view,
        ):
            rows = syntax.subquery(projection(syntax.table(view), restored), "received")
            loaded = read_typed(
                engine, name, rows, source, repr(table), original=(replayed, columns)
            )
        if path and alias and replayable:
            stated = replace(source, path=str(path), table=_label(schema, table))
            return _attached(loaded, path, alias, stated)
        return replace(loaded, reader=None, source=None)

    def _alias(self, path: Path) -> str:
        # The suffix keeps it apart from the file's own name, which the auditor may have open.
        return self.aliases.new(f"{path.stem}_source")


def _attach(path: Path, alias: str) -> exp.Expr:
    target = exp.Alias(this=syntax.file_literal(path), alias=syntax.identifier(alias))
    read_only = exp.AttachOption(this=exp.Var(this="READ_ONLY"))
    # IF NOT EXISTS would keep another file of the same name that an earlier script attached.
    # sqlglot has no node for OR REPLACE here, and an Introducer prints its two parts in a row.
    replacing = exp.Introducer(this=exp.Var(this="OR REPLACE"), expression=target)
    return exp.Attach(this=replacing, expressions=[read_only])


def _attached(table: Table, path: Path, alias: str, source: Source) -> Table:
    return replace(table, setup=(_attach(path, alias),), source=source)


def _qualified(database: str, schema: str, table: str) -> exp.Table:
    parts = map(syntax.identifier, (database, schema, table))
    return exp.Table(**dict(zip(("catalog", "db", "this"), parts, strict=True)))


def _label(schema: str, table: str) -> str:
    return table if schema == "main" else f"{schema}.{table}"


def _found(schema: str, table: str, path: Path | None, read: partial[Table]) -> Found:
    home = path.name if path else "a DuckDB connection"
    in_schema = table if schema == "main" else f"{schema}_{table}"
    names = (table, in_schema, f"{path.stem}_{in_schema}" if path else in_schema)
    return Found(names, f"{_label(schema, table)} in {home}", read, path and (path, schema, table))


def _chosen(rows: Sequence[Row], source: Source, origin: str) -> Sequence[Row]:
    if not rows:
        raise SourceError(f"There are no tables in {origin}. Leave it out of the sources.")
    if source.table is None:
        return rows
    labelled = {_label(row[1], row[2]): row for row in rows}
    known = {row[2]: row for row in rows} | {f"{row[1]}.{row[2]}": row for row in rows} | labelled
    if source.table not in known:
        raise SourceError(
            f"No table {source.table!r} in {origin}. {suggestion(source.table, labelled)}"
        )
    return [known[source.table]]
