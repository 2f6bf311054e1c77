"""The loaded tables, and how a script reads each of them again."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from fairsql.core.names import resolve_name
from fairsql.engines.engine import Engine
from fairsql.sources.text.column_parsers import ColumnParser
from fairsql.sql.columns import Column
from fairsql.sql.script import SourceTable


@dataclass(frozen=True)
class PassedOver:
    """A file in a folder or an archive, or a database's table, that was not read."""

    name: str
    reason: str


@dataclass(frozen=True)
class ForeignKey:
    """As a database declares it. In a catalog, `ref_table` is the name that it has there."""

    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]


@dataclass(frozen=True)
class Home:
    """What a query over a DuckDB table means in the table's own database.

    Attributes:
        address: Its database, schema and name there.
        columns: With the types that they have there.
        settings: Those of a connection that change a query's meaning.
    """

    address: tuple[str, str, str]
    columns: tuple[Column, ...]
    settings: Mapping[str, str]
    is_connection: bool


@dataclass(frozen=True, eq=False)
class Table(SourceTable):
    """A typed table that the engine holds under `name`, in the source's row order.

    Attributes:
        listed: Its source's place in the user's list. A folder's or database's tables share one.
        source: What to pass to read it again with nothing left to infer, for the job file: a path
            or a `Source`. None for a frame, or a connection with no file.
        passed_over: What else its source held.
        labels: What the file says that each column holds.
        parsers: How each column of a text file was read.
        nulls: The marks that the user called missing, in each column of a typed source.
        renamed: The engine's name for a column that differed from another only in case.
        reformatted: Number columns of a text file whose values may not print as they were written.
        nearly_numbers: Text columns of a text file that hold mostly numbers.
        primary_key: As its database declares it, like `foreign_keys`. Join inference believes both.
        is_skipped_blank: Its `skipped` columns are NULL, where they otherwise hold fingerprints.
    """

    listed: int = 0
    source: object = None
    passed_over: tuple[PassedOver, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    parsers: Mapping[str, ColumnParser] = field(default_factory=dict)
    nulls: Mapping[str, Sequence[str]] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    reformatted: tuple[str, ...] = ()
    nearly_numbers: tuple[str, ...] = ()
    home: Home | None = None
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    is_skipped_blank: bool = False

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def column(self, name: str) -> Column:
        """The column that a user's name refers to."""
        names = self.column_names
        found = resolve_name(self.renamed.get(name, name), names, "column", f"table {self.name!r}")
        return self.columns[names.index(found)]


@dataclass(frozen=True, eq=False)
class Catalog:
    """An engine and its tables, in the user's order. `unfiltered` has them before any `where`."""

    engine: Engine
    tables: Mapping[str, Table]
    unfiltered: "Catalog | None" = None

    @property
    def on_cluster(self) -> bool:
        return any(table.on_cluster for table in self.tables.values())

    def table(self, name: str) -> Table:
        """The table that a user's name refers to."""
        return self.tables[resolve_name(name, self.tables, "table", "the sources")]


def passed_over(tables: Iterable[Table]) -> list[dict[str, str]]:
    """All that the tables' sources held besides, for a summary."""
    by_source = {table.listed: table.passed_over for table in tables}
    return [asdict(each) for unread in by_source.values() for each in unread]


def loaded_name(name: str, tables: Collection[Table]) -> str:
    """A column's name in the engine. It differs for AGE beside age, since SQL ignores case."""
    if any(name in table.column_names for table in tables):
        return name
    return next((table.renamed[name] for table in tables if name in table.renamed), name)
