"""Spark, in a private session of the user's application.

A table is cached with its lineage cut, so that plans stay small, and it also keeps its recipe.
Once the cache is released, a table is computed from the user's frames whenever it is read.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from fairsql.engines.engine import Engine, Row
from fairsql.engines.spark_columns import columns_of, with_distinct_names
from fairsql.engines.spark_sessions import check_usable, is_stopped, moved, translated_errors
from fairsql.errors import EngineError, OptionError, SourceError
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.dialects.spark_dialect import SparkDialect
from fairsql.sql.dialects.spark_expressions import DIALECT
from fairsql.sql.dialects.spark_functions import AGREED

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

_SHUFFLE = "spark.sql.shuffle.partitions"
_BROADCAST = "spark.sql.autoBroadcastJoinThreshold"
_SETTINGS = {
    # What a query means must not depend on the user's settings.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",
    # Each of these would make several jobs of one statement.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.limit.initialNumPartitions": str(2**30),
    _BROADCAST: "-1",
    # It takes exponential time in the aliases of a wide query.
    "spark.sql.constraintPropagation.enabled": "false",
}
# With fewer rows than this in all, compiling a statement takes longer than interpreting it.
_ROWS_WORTH_COMPILING = 100_000


@dataclass(frozen=True)
class _Recipe:
    """Either `sql` over `inputs`, or a frame of the user's with the fingerprint that it had."""

    sql: str = ""
    inputs: tuple[str, ...] = ()
    frame: DataFrame | None = None
    fingerprint: Row = ()


class SparkEngine(Engine):
    dialect: SparkDialect = SparkDialect()

    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        check_usable(session)
        self._theirs, self._session = session, session.newSession()
        for setting, value in _SETTINGS.items():
            self._session.conf.set(setting, value)
        self._columns: dict[str, tuple[Column, ...]] = {}
        self._recipes: dict[str, _Recipe] = {}
        self._shown: set[str] = set()
        self._cached: dict[str, Any] = {}
        self._rows, self._partitions = 0, 1
        weakref.finalize(self, _uncache, session, self._cached).atexit = False

    def fetch(self, query: exp.Query) -> list[Row]:
        with self._running(query) as (frame, _):
            return [tuple(row) for row in frame.collect()]

    def fetch_arrow(self, query: exp.Query) -> pa.Table:
        with self._running(query) as (frame, _):
            return frame.toArrow()

    def describe(self, query: exp.Query) -> tuple[Column, ...]:
        with self._running(query) as (frame, _):
            return columns_of(with_distinct_names(frame))

    def materialise(self, query: exp.Query, purpose: str, *, in_order: bool = True) -> str:
        name = self.scratch_name(purpose)
        with self._running(query) as (frame, recipe), self._broadcasting():
            self._recipes[name] = recipe
            self._cache(name, frame)
        return name

    def store(self, name: str, rows: pa.Table) -> None:
        self.drop(name)
        with translated_errors():
            self.adopt(name, self._theirs.createDataFrame(rows), [exp.Star()])

    def drop(self, name: str) -> None:
        """Its recipe stays, for the tables that were made from it."""
        if name in self._cached:
            self._shown.discard(name)
            _uncache(self._theirs, {name: self._cached.pop(name)})

    def write_parquet(self, query: exp.Query, path: Path) -> None:
        """A folder of parts, written by the executors."""
        from pyarrow import parquet
        from pyspark.sql import Observation, functions

        written = Observation()
        with self._running(query) as (frame, _):
            counted = frame.observe(written, functions.count("*").alias("rows"))
            counted.write.parquet(f"file:{path.resolve().as_posix()}")
        arrived = sum(parquet.read_metadata(part).num_rows for part in path.glob("*.parquet"))
        if arrived != written.get["rows"]:
            raise EngineError(
                "the executors do not share this folder with the driver. Use a shared mount, or "
                "write the rows with result.to_spark().write.parquet(...)"
            )

    def pure_functions(self) -> Mapping[str, bool]:
        """Any other that sqlglot does not know could mean something else here."""
        return {name: False for name in AGREED if isinstance(name, str)}

    def to_spark(self, query: exp.Query) -> DataFrame:
        """The query's rows in the user's session, in a frame that relies on no cache."""
        self.release()
        with self._running(query, lazy=True) as (frame, _):
            return moved(frame, self._theirs)

    def release(self) -> None:
        """Free the executors' memory and disks. The tables can still be read."""
        self._shown.clear()
        _uncache(self._theirs, self._cached)

    def __getstate__(self) -> object:
        raise OptionError(
            "This result's rows are on Spark, so it cannot be pickled. Use save(), or pickle its "
            "to_dict() or to_arrow()."
        )

    # The rest is particular to Spark.

    def adopt(
        self, name: str, frame: DataFrame, values: Sequence[exp.Expr]
    ) -> tuple[tuple[Column, ...], int]:
        """Hold values of the user's frame as the table `name`. Returns its columns and length."""
        with translated_errors():
            own = moved(frame, self._session).selectExpr(*(value.sql(DIALECT) for value in values))
            cached = self._cache(name, own)
            fingerprint = _fingerprint(cached)
        self._recipes[name] = _Recipe(frame=own, fingerprint=fingerprint)
        self._rows += fingerprint[0]
        self._partitions = max(self._partitions, self._cached[name].getNumPartitions())
        self._tune()
        return self._columns[name], fingerprint[0]

    def _tune(self) -> None:
        # Spark's default of 200 suits no size in particular, unlike the sources' own partitions.
        chosen = self._theirs.conf.get(_SHUFFLE, None)
        self._session.conf.set(_SHUFFLE, chosen or str(self._partitions))
        compiles = self._rows >= _ROWS_WORTH_COMPILING
        self._session.conf.set("spark.sql.codegen.wholeStage", compiles)
        self._session.conf.set(
            "spark.sql.codegen.factoryMode", "FALLBACK" if compiles else "NO_CODEGEN"
        )

    @contextmanager
    def _broadcasting(self) -> Iterator[None]:
        """A join to a small lookup table is worth the job that sends it to every executor."""
        self._session.conf.set(_BROADCAST, str(self._theirs.conf.get(_BROADCAST)))
        try:
            yield
        finally:
            self._session.conf.set(_BROADCAST, _SETTINGS[_BROADCAST])

    def _cache(self, name: str, frame: DataFrame) -> DataFrame:
        # Noted before it is filled, so that a job that fails halfway leaves nothing behind.
        cached = with_distinct_names(frame).localCheckpoint(eager=False)
        self._cached[name] = cached._jdf.queryExecution().analyzed().rdd()
        self._cached[name].count()
        self._show(name, cached)
        return cached

    def _show(self, name: str, frame: DataFrame) -> None:
        frame.createOrReplaceTempView(syntax.identifier(name).sql(DIALECT))
        self._columns[name] = columns_of(frame)
        self._shown.add(name)

    def _restore(self, name: str, *, caching: bool) -> None:
        if name in self._shown:
            return
        recipe = self._recipes[name]
        if recipe.frame is None:
            for needed in recipe.inputs:
                self._restore(needed, caching=caching)
            self._show(name, with_distinct_names(self._session.sql(recipe.sql)))
            return
        # A new frame, as one that has run would answer from the shuffle files that it left.
        frame = recipe.frame.select("*")
        if caching:
            frame = self._cache(name, frame)
        else:
            self._show(name, with_distinct_names(frame))
        if _fingerprint(frame) != recipe.fingerprint:
            self.release()
            raise SourceError(
                f"The rows of {name!r} are no longer those that were measured. Run the job again, "
                "on a frame that does not change: a table's snapshot, or frame.checkpoint()."
            )

    @contextmanager
    def _running(
        self, query: exp.Query, *, lazy: bool = False
    ) -> Iterator[tuple[DataFrame, _Recipe]]:
        check_usable(self._theirs)
        read = dict.fromkeys(table.name for table in query.find_all(exp.Table))
        inputs = tuple(name for name in read if name in self._recipes)
        sql = self.dialect.sql(query, self._columns)
        with translated_errors(sql):
            for name in inputs:
                self._restore(name, caching=self._open_scopes > 0 and not lazy)
            yield self._session.sql(sql), _Recipe(sql, inputs)


def _fingerprint(frame: DataFrame) -> Row:
    """The number of rows, and a sum of their hashes that no order or partitioning changes."""
    plain = [syntax.column(c.name).sql(DIALECT) for c in columns_of(frame) if c.kind != "other"]
    digest = f"sum(CAST(hash({', '.join(['0', *plain])}) AS DECIMAL(18, 0)))"
    return tuple(frame.selectExpr("count(*)", digest).collect()[0])


def _uncache(session: SparkSession, cached: dict[str, Any]) -> None:
    while cached:
        _, rows = cached.popitem()
        if not is_stopped(session):
            # The RDD's own method would warn that a checkpoint cannot be computed again.
            session.sparkContext._jsc.sc().unpersistRDD(rows.id(), False)
