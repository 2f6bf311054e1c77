"""DuckDB, in a private in-memory database that spills to a temporary folder."""

from __future__ import annotations

import itertools
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import duckdb
from sqlglot import exp

from fairsql.engines.engine import Engine, Row
from fairsql.errors import EngineError, LimitError, OptionError
from fairsql.options.resources import Resources
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.dialects.duckdb_dialect import DuckDBDialect
from fairsql.sql.parquet_types import is_fragile, is_lost, stored_type

if TYPE_CHECKING:
    import pyarrow as pa

_T = TypeVar("_T")
# Beyond this, loads wait for each other's Python.
_MOST_WORKERS = 4
# The writer holds a whole row group, which is by default 122,880 rows.
_ROWS_OF_LONG_TEXT = 8_192
# DuckDB's own sizes.
_ROW_GROUP, _USUAL_TASK_BYTES = 122_880, 8_000_000
# The first lines only estimate the length of the rest.
_LINE_ALLOWANCE = 1.1
# The reader holds about eight times this.
_MOST_TASK_BYTES = 32_000_000
_PURE_FUNCTIONS = """
SELECT function_name, bool_or(function_type = 'aggregate') FROM duckdb_functions()
WHERE internal AND function_type IN ('scalar', 'aggregate', 'window', 'macro')
GROUP BY function_name HAVING NOT bool_or(stability IS NOT DISTINCT FROM 'VOLATILE')
"""


class DuckDBEngine(Engine):
    dialect = DuckDBDialect()

    def __init__(self, resources: Resources | None = None) -> None:
        super().__init__()
        # What each view reads.
        self._views: dict[str, set[str]] = {}
        resources = self._resources = resources or Resources()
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
        self._connection.execute("SET GLOBAL TimeZone = 'UTC'").fetchall()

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
        self.configure("preserve_insertion_order", False)
        try:
            self.create(name, query)
        finally:
            self.configure("preserve_insertion_order", True)
        return name

    def view(self, query: exp.Query, purpose: str) -> str:
        name = self.scratch_name(purpose)
        self._views[name] = {table.name for table in query.find_all(exp.Table)}
        self.execute(exp.Create(this=syntax.table(name), kind="VIEW", expression=query))
        return name

    def configure(self, setting: str, value: object) -> None:
        self.execute(syntax.fill(f"SET {setting} = $value", value=syntax.literal(value)))

    def store(self, name: str, rows: pa.Table) -> None:
        with self.registered(rows) as view:
            self.create(name, syntax.select([exp.Star()], view), replacing=True)

    def drop(self, name: str) -> None:
        self.counted.pop(name, None)
        if name not in self._views:
            self.execute(syntax.fill("DROP TABLE IF EXISTS $name", name=syntax.table(name)))
        elif not any(name in read for read in self._views.values()):
            del self._views[name]
            self.execute(syntax.fill("DROP VIEW $name", name=syntax.table(name)))

    def write_parquet(self, query: exp.Query, path: Path) -> None:
        if fragile := list(filter(is_fragile, self.describe(query.copy()))):
            rows = syntax.subquery(query, "rows")
            tests = (syntax.function("bool_or", is_lost(column)) for column in fragile)
            (losses,) = self.fetch(syntax.select(tests, rows.copy()))
            stored = [
                syntax.named(
                    syntax.cast(syntax.column(c.name), "VARCHAR" if lost else stored_type(c)),
                    c.name,
                )
                for c, lost in zip(fragile, losses, strict=True)
            ]
            query = syntax.select([exp.Star(replace=stored)], rows)
        if not self.long_text:
            with self._running(query) as sql:
                return self._connection.sql(sql).to_parquet(str(path))
        # Each thread would hold a long run of rows until its turn came.
        threads = self._threads()
        self.configure("threads", 1)
        try:
            with self._running(query) as sql:
                self._connection.sql(sql).to_parquet(str(path), row_group_size=_ROWS_OF_LONG_TEXT)
        finally:
            self.configure("threads", threads)

    def _threads(self) -> int:
        return int(self.fetch(syntax.fill_query("SELECT current_setting('threads')"))[0][0])

    def pure_functions(self) -> Mapping[str, bool]:
        return dict(self.fetch(syntax.fill_query(_PURE_FUNCTIONS)))

    def release(self) -> None:
        """Nothing is cached: the tables are the only copy."""

    def close(self) -> None:
        self._connection.close()
        self._remove_folder()

    @contextmanager
    def side_by_side(self, tasks: Sequence[Callable[[Engine], _T]]) -> Iterator[Iterator[_T]]:
        """Each task has its own connection, since DuckDB reads a small file with one thread."""
        workers = min(self._threads(), len(tasks), _MOST_WORKERS)
        if workers < 2:
            yield (task(self) for task in tasks)
            return
        twins = [self._twin() for _ in tasks]
        pool = ThreadPoolExecutor(workers)
        try:
            yield pool.map(lambda task, twin: task(twin), tasks, twins)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for twin in twins:
                twin._connection.interrupt()
            pool.shutdown()
            for twin in twins:
                twin._connection.close()

    def _twin(self) -> DuckDBEngine:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _connection=self._connection.cursor())
        twin._turn = threading.RLock()
        return twin

    def __getstate__(self) -> tuple[Resources, int, bytes]:
        """Every table, as a database file: no other format keeps all of DuckDB's types."""
        with self.scope(), self._database_file() as file:
            self._copy_database(file, "memory", "file")
            return self._resources, next(self._numbers), file.read_bytes()

    def __setstate__(self, state: tuple[Resources, int, bytes]) -> None:
        resources, number, database = state
        if resources.temp_dir is not None and not Path(resources.temp_dir).is_dir():
            resources = replace(resources, temp_dir=None)  # It was another machine's.
        DuckDBEngine.__init__(self, resources)
        self._numbers = itertools.count(number)
        with self._database_file() as file:
            file.write_bytes(database)
            self._copy_database(file, "file", "memory")

    @contextmanager
    def _database_file(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder, "tables.duckdb")

    def _copy_database(self, file: Path, source: str, target: str) -> None:
        path = syntax.literal(str(file)).sql(self.dialect.name)
        with translated_errors():
            run = self._connection.execute
            run(f"ATTACH {path} AS file (BLOCK_SIZE 16384, STORAGE_VERSION 'latest')").fetchall()
            try:
                run(f"COPY FROM DATABASE {source} TO {target}").fetchall()
            finally:
                run("DETACH file").fetchall()

    # The rest is for loading sources, which is particular to DuckDB.

    def execute(self, statement: exp.Expr) -> list[Row]:
        with self._running(statement) as sql:
            return self._connection.execute(sql).fetchall()

    def create(self, name: str, query: exp.Query, *, replacing: bool = False) -> int:
        """Make the table `name` from the query, and return its number of rows."""
        self.counted.pop(name, None)
        table = syntax.table(name)
        statement = exp.Create(this=table, kind="TABLE", expression=query, replace=replacing)
        return int(self.execute(statement)[0][0])

    def bytes_per_task(self, file_bytes: int, line_bytes: float) -> int | None:
        """How much of a text file a thread should take at a time, where the default is too little.

        To keep their order, DuckDB copies again the rows of each task that fills no row group.
        """
        least = _ROW_GROUP * line_bytes * _LINE_ALLOWANCE
        if self._resources.memory_limit or not _USUAL_TASK_BYTES < least < file_bytes:
            return None
        threads = self._threads()
        tasks = int(file_bytes / least) // threads * threads
        size = file_bytes // tasks + 1 if tasks else None
        return size if size and size <= _MOST_TASK_BYTES else None

    @contextmanager
    def registered(self, frame: object) -> Iterator[str]:
        """Show an Arrow-compatible frame to the engine under a scratch name, without copying."""
        name = self.scratch_name("frame")
        with translated_errors(name):
            self._connection.register(name, frame)
        try:
            yield name
        finally:
            self._connection.unregister(name)

    @contextmanager
    def _running(self, statement: exp.Expr) -> Iterator[str]:
        sql = statement.sql(self.dialect.name, copy=False, comments=False)
        with translated_errors(sql):
            yield sql


@contextmanager
def translated_errors(sql: str = "") -> Iterator[None]:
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
