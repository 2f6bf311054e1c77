"""What SQLite and PostgreSQL share: choosing tables and columns, and the keys that they declare."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.core.text import listing, suggestion
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import EngineError, SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import ForeignKey, PassedOver, Table
from fairsql.sources.source_format import ColumnChoice, Format, FoundTable
from fairsql.sources.text.layout import distinct_names, renamed_for_case
from fairsql.sources.typed import read_typed
from fairsql.sql import syntax


@dataclass
class DatabaseTable:
    """A table or a view.

    Attributes:
        label: As `Source(table=...)` takes it. A foreign key's `ref_table` is a label too.
        columns: The type of each, in the database's own terms.
        why_unread: Why it is read only if it is asked for by name.
        withheld: The columns that the user may not read.
    """

    schema: str
    name: str
    label: str
    is_view: bool
    why_unread: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)
    primary_key: tuple[str, ...] = ()
    foreign_keys: list[ForeignKey] = field(default_factory=list)


@dataclass(frozen=True)
class Database:
    """`place` is its file or its URL, and `origin` its name in messages."""

    connection: Any
    name: str
    place: object
    origin: str
    tables: Sequence[DatabaseTable]


class AdbcDatabase(Format):
    @abstractmethod
    def open(self, place: Any, origin: str) -> Database:
        """All that is read through its connection must be of one moment."""

    def hold(self, database: Database, table: DatabaseTable) -> None:
        """Keep a table as it is until it has been read."""

    @abstractmethod
    def read(
        self, cursor: Any, table: DatabaseTable, columns: Sequence[str], copy: "TableCopy"
    ) -> Table: ...

    def tables(self, place: Any, source: Source, origin: str) -> list[FoundTable]:
        database = self.open(place, origin)
        chosen = _chosen(database, source.table)
        if source.table is None:
            self.reading.passed_over.extend(
                PassedOver(f"{table.label} in {database.origin}", table.why_unread)
                for table in database.tables
                if table.why_unread
            )
        for table in chosen:
            with _explained(f"{table.label} in {database.origin}"):
                self.hold(database, table)
        return [self._found(database, table, source) for table in chosen]

    def _found(self, database: Database, table: DatabaseTable, source: Source) -> FoundTable:
        def address(label: str) -> str:
            return repr((str(database.place), label))

        in_schema = table.label.replace(".", "_", 1) if table.label != table.name else table.name
        return FoundTable(
            (table.name, in_schema, f"{database.name}_{in_schema}"),
            f"{table.label} in {database.origin}",
            partial(self._load, database, table, source),
            address(table.label),
            columns=source.columns or list(table.columns),
            address=address(table.label),
            primary_key=table.primary_key,
            foreign_keys=tuple(
                replace(key, ref_table=address(key.ref_table)) for key in table.foreign_keys
            ),
        )

    def _load(
        self,
        database: Database,
        table: DatabaseTable,
        source: Source,
        engine: DuckDBEngine,
        name: str,
    ) -> Table:
        origin = f"{table.label} in {database.origin}"
        names = self._needed(table, source, name)
        copy = TableCopy(engine, name, list(names.values()), source, origin)
        with _explained(origin), database.connection.cursor() as cursor:
            loaded = self.read(cursor, table, list(names), copy)
        notes = [f"No permission to read {listing(table.withheld)}."] if table.withheld else []
        return replace(
            loaded,
            reader=None,
            notes=(*loaded.notes, *notes),
            source=replace(source, path=str(database.place), table=table.label),
            renamed={} if source.columns else renamed_for_case(list(table.columns)),
        )

    def _needed(self, table: DatabaseTable, source: Source, name: str) -> dict[str, str]:
        """The columns to read, each with its name in the engine."""
        names = dict(zip(table.columns, distinct_names(list(table.columns)), strict=True))
        if source.columns and len(source.columns) == len(names):
            return dict(zip(names, source.columns, strict=True))
        others = [each.columns for each in self.reading.found]
        choice = ColumnChoice(name, list(names.values()), table.primary_key, others)
        if source.columns or (needed := self.reading.needed(choice)) is None:
            return names
        options = (o for o in source.options.values() if isinstance(o, Mapping))
        kept = {each.lower() for each in (*needed, *(column for o in options for column in o))}
        chosen = {own: new for own, new in names.items() if {own.lower(), new.lower()} & kept}
        return chosen or dict(list(names.items())[:1])


@dataclass(frozen=True)
class TableCopy:
    """The table `name` that is to be made in the engine, and its columns' names there."""

    engine: DuckDBEngine
    name: str
    columns: Sequence[str]
    source: Source
    origin: str

    def of(self, values: Sequence[exp.Expr], rows: str) -> Table:
        """Make it from a value for each column, over the table or view `rows`."""
        query = syntax.select(map(syntax.named, values, self.columns), rows)
        received = syntax.subquery(query, "received")
        return read_typed(self.engine, self.name, received, self.source, self.origin)


def fetched(connection: Any, sql: str, *values: object) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return list(cursor.fetchall()) if cursor.description else []


def cause_of(error: Exception) -> str:
    """The database's own words, without the driver's."""
    line = str(error).strip().partition("\n")[0]
    return line.rpartition("ERROR:")[2].rpartition("] ")[2].partition(". SQLSTATE")[0].strip(" .")


@contextmanager
def _explained(origin: str) -> Iterator[None]:
    from adbc_driver_manager import Error

    try:
        yield
    except (Error, EngineError, OSError) as error:
        raise SourceError(
            f"Cannot read {origin}: {cause_of(error)}. To leave it out, list the other tables with "
            "Source(..., table=...)."
        ) from error


def _chosen(database: Database, wanted: str | None) -> list[DatabaseTable]:
    readable = [table for table in database.tables if table.columns]
    usual = [table for table in readable if not table.why_unread]
    if wanted is None:
        if not usual:
            raise SourceError(
                f"There are no tables to read in {database.origin}. Check its name, and your "
                "permissions."
            )
        return usual
    if in_schema := [table for table in usual if wanted == f"{table.schema}.*"]:
        return in_schema
    known = {table.name: table for table in reversed(database.tables)}
    known |= {f"{table.schema}.{table.name}": table for table in database.tables}
    known |= (labelled := {table.label: table for table in database.tables})
    if (name := find_name(wanted, known)) is None:
        hint = suggestion(wanted, labelled)
        raise SourceError(f"No table {wanted!r} in {database.origin}. {hint}")
    table = known[name]
    rivals = [each.label for each in database.tables if each.name == name]
    if name not in labelled and len(rivals) > 1:
        raise SourceError(f"{wanted!r} in {database.origin} could be {listing(rivals)}. Say which.")
    if not table.columns:
        raise SourceError(f"Cannot read {table.label} in {database.origin}: {table.why_unread}.")
    return [table]
