"""SQLite files, in which any cell can hold any type whatever its column declares."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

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
from fairsql.sources.source_format import library

_TABLES = r"""
SELECT name, type FROM pragma_table_list
WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""
_COLUMNS = "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1"
_FOREIGN_KEYS = """
SELECT id, "table", "from", coalesce("to", '') FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq
"""


class SQLiteFile(AdbcDatabase):
    suffixes = (".sqlite", ".sqlite3", ".db", ".db3")

    def accepts(self, place: object) -> bool:
        if not (isinstance(place, Path) and place.is_file()):
            return False
        # Closing the file would cancel the locks that the caller's own connection has on it.
        if _is_in_use(place):
            return True
        with place.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"

    def is_data(self, path: Path) -> bool:
        return path.suffix.lower() != ".db" or self.accepts(path)

    def takes_snapshot(self, path: Path) -> bool:
        return _is_in_use(path)

    def open(self, place: Path, origin: str) -> Database:
        import sqlite3  # Python can be built without it.

        driver = library("adbc_driver_sqlite.dbapi", "sqlite", f"the SQLite file {origin}")
        try:
            file = self._snapshot(place) if _is_in_use(place) else place
            # Otherwise even a reader can leave files beside it.
            connection = driver.connect(f"{file.as_uri()}?mode=ro&immutable=1", autocommit=True)
            self.opened.enter_context(connection)
            listed = fetched(connection, _TABLES)
        except (driver.Error, sqlite3.Error) as error:
            raise SourceError(
                f"Cannot open {origin}: {cause_of(error)}. Check that it is whole, and that no "
                "other program keeps it locked."
            ) from error
        tables = {n.lower(): DatabaseTable("main", n, n, kind != "table") for n, kind in listed}
        for table in tables.values():
            try:
                columns = fetched(connection, _COLUMNS, table.name)
            except (driver.Error, OSError) as error:
                # A view of a table that is gone, or a virtual table of an absent extension.
                table.why_unread = cause_of(error)
                continue
            table.columns = {name: declared for name, declared, _ in columns}
            table.primary_key = tuple(c[0] for c in sorted(columns, key=lambda c: c[2]) if c[2])
        for table in (each for each in tables.values() if not each.is_view):
            for _, parts in groupby(fetched(connection, _FOREIGN_KEYS, table.name), lambda p: p[0]):
                _, refs, own, referred = zip(*parts, strict=True)
                ref = tables.get(refs[0].lower())
                if ref and len(key := referred if all(referred) else ref.primary_key) == len(own):
                    table.foreign_keys.append(ForeignKey(own, ref.label, key))
        return Database(connection, place.stem, place, origin, list(tables.values()))

    def _snapshot(self, path: Path) -> Path:
        """By Python's SQLite: the driver's is a second one, blind to this process's locks."""
        import sqlite3

        copy: Path = self.engine.folder.resolve() / self.engine.scratch_name("sqlite")
        self.opened.callback(copy.unlink, missing_ok=True)
        with (
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as theirs,
            closing(sqlite3.connect(copy)) as ours,
        ):
            # This gives up on a writer's lock, where the backup would wait for ever.
            theirs.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            theirs.backup(ours)
        return copy

    def read(
        self, cursor: Any, table: DatabaseTable, columns: Sequence[str], copy: TableCopy
    ) -> Table:
        from fairsql.sources.formats.adbc.sqlite_values import read_table

        return read_table(cursor, table, columns, copy)


def _is_in_use(path: Path) -> bool:
    """Its newest rows, or the undoing of unfinished ones, are in a file beside it."""
    file = path.resolve()
    return any(file.with_name(file.name + end).exists() for end in ("-wal", "-journal"))
