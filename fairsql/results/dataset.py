"""A result that has rows, and a script that gives them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.results.deferred import Deferred, MaybeDeferred, value_of
from fairsql.results.files import DATA, SCRIPT, Writer, rows_writer, table_writer, text_writer
from fairsql.results.pickling import EngineBacked
from fairsql.results.rerun import Needed, SavedJob, saved_job
from fairsql.results.result import Result
from fairsql.results.rows import HasRows, with_durations
from fairsql.sharing.shown import shown_sql
from fairsql.sources.catalog import Catalog
from fairsql.sql.dialects.known import dialect_named
from fairsql.sql.script import Script
from fairsql.sql.source_checks import checked_columns, checksum_query

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

# By table and columns. A holdout and the alternatives mostly read what the result does.
_checksums: WeakKeyDictionary[Catalog, dict[tuple[str, tuple[str, ...]], str]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Result, HasRows, EngineBacked):
    """The rows stay in the engine until they are asked for.

    Attributes:
        rows: A query for them, in order.
        catalog: The tables to name one by one in a saved job, which copies only the `needed`.
    """

    catalog: Catalog
    needed: MaybeDeferred[Needed]
    rows: MaybeDeferred[exp.Query]
    script: MaybeDeferred[Script]

    @property
    def engine(self) -> Engine:
        return self.catalog.engine

    def save(self, folder: str | os.PathLike[str]) -> Path:
        with self.engine.scope():
            return super().save(folder)

    @property
    def sql(self) -> str:
        """The audit script, for the engine that made the result."""
        return self.to_sql()

    def to_sql(
        self,
        dialect: Literal["duckdb", "spark"] | None = None,
        *,
        relative_to: str | os.PathLike[str] | None = None,
    ) -> str:
        """The audit script.

        Args:
            dialect: By default, the engine's that made the result. Spark SQL reads tables or
                views that have the sources' names.
            relative_to: Write files' paths relative to this folder.
        """
        writer = self.engine.dialect if dialect is None else dialect_named(dialect)
        base = None if relative_to is None else Path(relative_to).resolve()
        is_checked = writer.checks_sources and self.engine.dialect.checks_sources
        script = self._checked_script if is_checked else self.script
        return writer.write(value_of(script), relative_to=base)

    def to_arrow(self) -> pa.Table:
        with self.engine.scope():
            return with_durations(self.engine.fetch_arrow(value_of(self.rows).copy()))

    def to_spark(self) -> DataFrame:
        """The rows as a DataFrame. Those that DuckDB holds are copied to the running session."""
        with self.engine.scope():
            return self.engine.to_spark(value_of(self.rows).copy())

    def release(self) -> None:
        """Free whatever Spark still caches. The rows stay usable."""
        with self.engine.scope():
            self.engine.release()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets a result stand wherever a frame can, such as among another job's sources."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)  # type: ignore[no-untyped-call]

    @cached_property
    def _checked_script(self) -> Deferred[Script]:
        return Deferred(self.engine, _with_checksums, self.catalog, self.script, self.needed)

    def _shown_sql(self) -> str:
        return shown_sql(self._shown_script(), self.engine.dialect, value_of(self.mask))

    def _shown_script(self) -> Script:
        """Without the checksums, at which someone could test guesses."""
        return value_of(self.script)

    def _saved_job(self, folder: Path) -> SavedJob:
        copies = {table.name: file for file, table in value_of(self.script).copied_tables.items()}
        # Tables on a cluster are too large to copy.
        tables = {} if self.catalog.on_cluster else self.catalog.tables
        return saved_job(self.job, folder, self.engine, tables, value_of(self.needed), copies)

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        engine, script = self.engine, _as_saved(value_of(self.script), value_of(self.needed))
        return {
            DATA: rows_writer(engine, value_of(self.rows)),
            SCRIPT: text_writer(self.to_sql(relative_to=folder)),
            **{file: table_writer(engine, t) for file, t in script.copied_tables.items()},
        }


def _as_saved(script: Script, needed: Needed) -> Script:
    """A source's copy has only the columns that are needed."""
    tables = (t if t.reader else t.with_only(needed.get(t.name, ())) for t in script.tables)
    return replace(script, tables=tuple(tables))


def _with_checksums(catalog: Catalog, script: Script, needed: Needed) -> Script:
    """They are of the engine's tables, since a file may have changed after the job read it."""
    script, known = _as_saved(script, needed), _checksums.setdefault(catalog, {})
    covered = checked_columns(script)
    queries = (checksum_query(*each) for each in covered.items() if each not in known)
    for table, _, checksum in catalog.engine.fetch_many(queries):
        known[table, covered[table]] = checksum
    return replace(script, checksums={table: known[table, covered[table]] for table in covered})
