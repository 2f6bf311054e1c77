"""DuckDB, in a private in-memory database that spills to a temporary folder."""

from __future__ import annotations

import itertools
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from sqlglot import exp

from fairsql.engines.engine import Row
from fairsql.errors import EngineError, LimitError, OptionError
from fairsql.options.resources import Resources
from fairsql.sql import syntax
from fairsql.sql.columns import Column

if TYPE_CHECKING:
    import pyarrow as pa


class DuckDBEngine:
    dialect = "duckdb"

    def __init__(self, resources: Resources | None = None) -> None:
        resources = resources or Resources()
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="fairsql-", dir=resources.temp_dir))
        except OSError as error:
            raise OptionError(f"Cannot make a temporary folder: {error}. Set temp_dir.") from error
        self._remove_folder = weakref.finalize(self, shutil.rmtree, self.folder, True)
        settings: dict[str, str | bool | int | float | list[str]] = {
            "temp_directory": str(self.folder / "spill"),
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
        if resources.memory_limit is not None:
            settings["memory_limit"] = resources.memory_limit
        if resources.threads is not None:
            settings["threads"] = resources.threads
        try:
            self._connection = duckdb.connect(config=settings)
        except duckdb.Error as error:
            raise OptionError(f"Check memory_limit (such as '2GB'): {error}") from error
        self._connection.execute("SET enable_progress_bar = false").fetchall()
        self._numbers = itertools.count(1)

    def fetch(self, query: exp.Query) -> list[Row]:
        return self.execute(query)

    def fetch_arrow(self, query: exp.Query) -> pa.Table:
        with self._running(query) as sql:
            rows: pa.Table = self._connection.sql(sql).to_arrow_table()
        return rows

    def describe(self, query: exp.Query) -> tuple[Column, ...]:
        with self._running(query) as sql:
            relation = self._connection.sql(sql)
            return tuple(map(Column, relation.columns, map(str, relation.types)))

    def materialise(self, query: exp.Query, purpose: str, *, in_order: bool = True) -> str:
        name = self.scratch_name(purpose)
        # A window without an order numbers rows by their position, which must then be kept.
        if in_order or any(not w.args.get("order") for w in query.find_all(exp.Window)):
            self.create(name, query)
            return name
        self._keep_order(False)
        try:
            self.create(name, query)
        finally:
            self._keep_order(True)
        return name

    def _keep_order(self, wanted: bool) -> None:
        self.execute(syntax.fill("SET preserve_insertion_order = $on", on=syntax.literal(wanted)))

    def upload(self, rows: pa.Table, purpose: str) -> str:
        with self.registered(rows) as view:
            return self.materialise(syntax.select([exp.Star()], view), purpose)

    def drop(self, name: str) -> None:
        self.execute(syntax.fill("DROP TABLE IF EXISTS $name", name=syntax.table(name)))

    def write_parquet(self, query: exp.Query, path: Path) -> None:
        with self._running(query) as sql:
            self._connection.sql(sql).to_parquet(str(path))

    def close(self) -> None:
        self._connection.close()
        self._remove_folder()

    # The rest is for loading sources, which is particular to DuckDB.

    def execute(self, statement: exp.Expr) -> list[Row]:
        with self._running(statement) as sql:
            return self._connection.execute(sql).fetchall()

    def create(self, name: str, query: exp.Query) -> int:
        """Make the table `name` from the query, and return its number of rows."""
        statement = exp.Create(this=syntax.table(name), kind="TABLE", expression=query)
        return int(self.execute(statement)[0][0])

    def scratch_name(self, purpose: str) -> str:
        return f"fairsql {purpose} #{next(self._numbers)}"

    @contextmanager
    def registered(self, frame: object) -> Iterator[str]:
        """Show an Arrow-compatible frame to the engine under a scratch name, without copying."""
        name = self.scratch_name("frame")
        with _translated_errors(name):
            self._connection.register(name, frame)
        try:
            yield name
        finally:
            self._connection.unregister(name)

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        sql = statement.sql(self.dialect, copy=False, comments=False)
        with _translated_errors(sql):
            yield sql


@contextmanager
def _translated_errors(sql: str) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise LimitError(
            f"{str(error).splitlines()[0]} Raise memory_limit, lower threads, or point temp_dir at "
            "a disk with more room."
        ) from error
    except duckdb.InterruptException as error:
        raise KeyboardInterrupt from error
    except duckdb.Error as error:
        raise EngineError(str(error).partition("\n\nLINE ")[0], sql) from error
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from error
        raise
