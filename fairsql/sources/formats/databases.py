"""The tables and views of a DuckDB file or connection."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.core.text import suggestion
from fairsql.engines import borrowed
from fairsql.engines.borrowed import BorrowedConnection, everything_in, table_at
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.engines.engine import Row
from fairsql.errors import EngineError, SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import ForeignKey, Home, Table
from fairsql.sources.read_calls import projection
from fairsql.sources.source_format import Format, FoundTable
from fairsql.sources.typed import read_typed
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_LISTING = """
SELECT database_name, schema_name, table_name, path, is_view, is_collated,
    nearness IS NOT NULL AND nearness = min(nearness) OVER (PARTITION BY lower(table_name))
FROM (
    SELECT *, bool_or(sql ILIKE '%collate%') OVER () AS is_collated,
        CASE WHEN database_name = 'temp' THEN 0
            ELSE list_position(list_append($searched, 'main'), schema_name) END AS nearness
    FROM (
        SELECT database_name, schema_name, table_name, sql, FALSE AS is_view FROM duckdb_tables()
        WHERE NOT internal
        UNION ALL
        SELECT database_name, schema_name, view_name, sql, TRUE FROM duckdb_views()
        WHERE NOT internal
    )
)
JOIN duckdb_databases() USING (database_name)
WHERE database_name IN (coalesce($database, current_database()), $also)
ORDER BY schema_name <> 'main', schema_name, table_name, database_name
"""
_KEYS = """
SELECT database_name, schema_name, table_name,
    constraint_column_names, referenced_table, referenced_column_names
FROM duckdb_constraints() WHERE constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
ORDER BY constraint_index
"""
# Neither a column's type nor the catalog shows a view's collations.
_PLAN = "SELECT json_extract(json_serialize_plan($query), '$.plans[0].expressions[*].return_type')"
# Arrow has no exact counterpart for these, so they cross as text.
_SENT_AS_TEXT = ("HUGEINT", "UHUGEINT", "BIGNUM", "BIT", "TIME WITH TIME ZONE", "JSON")


class _Listed(NamedTuple):
    """A row of `_LISTING`. A table `is_nearest` if its name alone refers to it."""

    database: str
    schema: str
    table: str
    file: str | None
    is_view: bool
    may_be_collated: bool
    is_nearest: bool


class DuckDBDatabase(Format):
    suffixes = (".duckdb", ".ddb", ".db")

    def accepts(self, place: object) -> bool:
        if not (isinstance(place, Path) and place.is_file()):
            return borrowed.is_connection(place)
        with place.open("rb") as file:
            return file.read(12)[8:] == b"DUCK"

    def is_data(self, path: Path) -> bool:
        """Many programs call their own files .db."""
        return path.suffix.lower() != ".db" or self.accepts(path)

    def tables(self, place: object, source: Source, origin: str) -> list[FoundTable]:
        if not isinstance(place, Path):
            return list(self._borrowed(borrowed.borrowed(place), source, None))
        alias = self._alias(place)
        try:
            self.engine.execute(_attach(place, alias))
        except EngineError as error:
            if borrowed.is_open_in_this_process(error):
                return list(self._borrowed(borrowed.shared(place), source, alias))
            fix = "Check that it is a whole DuckDB database."
            if "lock" in str(error).lower().replace("block", ""):
                fix = (
                    "Another program has it open for writing. Close that, or pass a copy of the "
                    "file."
                )
            raise SourceError(f"Cannot open {place.name}. {fix} ({error})") from error
        self.opened.callback(self.engine.execute, exp.Detach(this=syntax.identifier(alias)))
        name = syntax.literal(alias)
        listing = syntax.fill_query(_LISTING, database=name, also=name, searched=exp.Array())
        chosen = _chosen(self.engine.fetch(listing), source, place.name)
        keys = self.engine.fetch(syntax.fill_query(_KEYS))
        tables = (_DatabaseTable(row, place, alias, source) for row in chosen)
        return [table.found(keys) for table in tables]

    def _borrowed(
        self, lent: AbstractContextManager[BorrowedConnection], source: Source, alias: str | None
    ) -> Iterator[FoundTable]:
        connection = self.opened.enter_context(lent)
        listing = syntax.fill_query(
            _LISTING,
            database=exp.Null(),
            also=syntax.literal("temp"),
            searched=syntax.fill("current_schemas(FALSE)"),
        )
        rows = _chosen(connection.fetch(listing), source, "the connection")
        keys = connection.fetch(syntax.fill_query(_KEYS))
        for row in rows:
            path = Path(row.file).resolve() if row.file and Path(row.file).is_file() else None
            if path and not alias:
                alias = self._alias(path)
            yield _DatabaseTable(row, path, alias, source, connection).found(keys)

    @cached_property
    def _aliases(self) -> syntax.Names:
        return syntax.Names()

    def _alias(self, path: Path) -> str:
        # The suffix keeps it apart from the file's own name, which the auditor may have open.
        return self._aliases.new(f"{path.stem}_source")


@dataclass(frozen=True)
class _DatabaseTable:
    """A script attaches `path` as `alias`. Without a `connection`, so has the engine."""

    listed: _Listed
    path: Path | None
    alias: str | None
    source: Source
    connection: BorrowedConnection | None = None

    def found(self, keys: Sequence[Row]) -> FoundTable:
        """`keys` are the rows of `_KEYS`."""
        (_, schema, table), path = self.listed[:3], self.path
        in_schema = table if self.listed.is_nearest else f"{schema}_{table}"
        names = (table, in_schema, f"{path.stem}_{in_schema}" if path else in_schema)
        origin = f"{_label(schema, table)} in {path.name if path else 'a DuckDB connection'}"
        own = [row[3:] for row in keys if row[:3] == self.listed[:3]]
        return FoundTable(
            *(names, origin, self._load, path and (path, schema, table)),
            address=self._address(table),
            primary_key=next((tuple(columns) for columns, ref, _ in own if not ref), ()),
            foreign_keys=tuple(
                ForeignKey(tuple(columns), self._address(ref), tuple(referred))
                for columns, ref, referred in own
                if ref
            ),
        )

    def _address(self, table: str) -> str:
        """DuckDB lets a foreign key refer only to a table of its own schema."""
        database, schema, _ = self.listed[:3]
        return repr((self.path or (id(self.source.path), database), schema, table.lower()))

    def _load(self, engine: DuckDBEngine, name: str) -> Table:
        address, connection = self.listed[:3], self.connection
        columns = (connection or engine).describe(everything_in(address))
        read = partial(read_typed, engine, name, source=self.source, origin=repr(address[2]))
        attached = table_at((self.alias or address[0], *address[1:]))
        collations = self._collations(connection or engine, columns)
        if connection is None:
            table = self._replayed(read(attached))
        else:
            connection.check_harmless(address, engine.folder)
            is_in_file = self.path is not None and connection.is_same_elsewhere(address)
            awkward = [column for column in columns if column.type in _SENT_AS_TEXT]
            sent = {c.name: syntax.cast(syntax.column(c.name), "VARCHAR") for c in awkward}
            restored = {c.name: syntax.cast(syntax.column(c.name), c.type) for c in awkward}
            restored |= {column: syntax.collated(column, c) for column, c in collations.items()}
            with (
                connection.stream(projection(table_at(address), sent)) as sending,
                engine.registered(sending) as view,
            ):
                rows = syntax.subquery(projection(syntax.table(view), restored), "received")
                table = read(rows, original=(attached, columns))
            table = (
                self._replayed(table) if is_in_file else replace(table, reader=None, source=None)
            )
        names = dict(zip((c.name for c in columns), self.source.columns or (), strict=False))
        loaded = tuple((names.get(column, column), c) for column, c in collations.items())
        return replace(table, home=self._home(columns), collations=loaded)

    def _collations(
        self, database: BorrowedConnection | DuckDBEngine, columns: Sequence[Column]
    ) -> dict[str, str]:
        settings = self.connection.unusual_settings if self.connection else {}
        texts = [column.name for column in columns if column.type == "VARCHAR"]
        found = dict.fromkeys(texts, settings.get("default_collation", ""))
        if self.listed.may_be_collated and texts:
            query = syntax.select(map(syntax.column, texts), table_at(self.listed[:3]))
            text = syntax.literal(query.sql(syntax.DIALECT))
            ((types,),) = database.fetch(syntax.fill_query(_PLAN, query=text))
            for name, described in zip(texts, types, strict=False):
                own = (json.loads(described)["type_info"] or {}).get("collation")
                found[name] = own or found[name]
        return {name: collation for name, collation in found.items() if collation}

    def _home(self, columns: tuple[Column, ...]) -> Home:
        if self.connection and borrowed.is_connection(self.source.path):
            return Home(self.listed[:3], columns, self.connection.unusual_settings, True)
        assert self.path
        return Home((self.path.stem, *self.listed[1:3]), columns, {}, False)

    def _replayed(self, table: Table) -> Table:
        assert self.path and self.alias
        source = replace(self.source, path=str(self.path), table=_label(*self.listed[1:3]))
        # Older releases attach only a constant path, and cannot open DuckDB 2's files.
        setup = [_attach(self.path, self.alias)]
        if self.listed.is_view:
            setup.append(syntax.fill("SET TimeZone = 'UTC'"))  # A view may cut times into days.
        return replace(table, setup=tuple(setup), source=source, needs_duckdb_2=True)


def _attach(path: Path, alias: str) -> exp.Expr:
    target = exp.Alias(this=syntax.file_literal(path), alias=syntax.identifier(alias))
    read_only = exp.AttachOption(this=exp.Var(this="READ_ONLY"))
    # IF NOT EXISTS would keep another file of the same name that an earlier script attached.
    # sqlglot has no node for OR REPLACE here, and an Introducer prints its two parts in a row.
    replacing = exp.Introducer(this=exp.Var(this="OR REPLACE"), expression=target)
    return exp.Attach(this=replacing, expressions=[read_only])


def _label(schema: str, table: str) -> str:
    return table if schema == "main" else f"{schema}.{table}"


def _chosen(listing: Sequence[Row], source: Source, origin: str) -> Sequence[_Listed]:
    rows = [_Listed(*row) for row in listing]
    if not rows:
        raise SourceError(f"There are no tables in {origin}. Leave it out of the sources.")
    if source.table is None:
        return rows
    labelled = {_label(row[1], row[2]): row for row in rows}
    known = {row[2]: row for row in rows} | {f"{row[1]}.{row[2]}": row for row in rows} | labelled
    known |= {row.table: row for row in rows if row.is_nearest}
    if (name := find_name(source.table, known)) is None:
        hint = suggestion(source.table, labelled)
        raise SourceError(f"No table {source.table!r} in {origin}. {hint}")
    return [known[name]]
