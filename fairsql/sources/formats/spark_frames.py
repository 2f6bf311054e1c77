"""Spark DataFrames, and the tables of a Spark session, which stay on the cluster."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from fairsql.core.names import repeated_names
from fairsql.core.text import listing
from fairsql.engines.spark_columns import columns_of
from fairsql.engines.spark_engine import SparkEngine
from fairsql.engines.spark_sessions import (
    check_usable,
    is_spark_frame,
    is_spark_session,
    translated_errors,
)
from fairsql.errors import EngineError, OptionError, SourceError
from fairsql.options.resources import Resources
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.limits import check_columns, check_tables
from fairsql.sources.source_format import Format, FoundTable
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED
from fairsql.sql.dialects.spark_expressions import DIALECT

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class SparkTables(Format):
    def accepts(self, place: object) -> bool:
        return is_spark(place)

    def tables(self, place: Any, source: Source, origin: str) -> list[FoundTable]:
        if source.options:
            raise OptionError(
                f"A Spark source takes no reading options, and has {listing(source.options)}. "
                "Prepare the frame with Spark, as in frame.toDF(...) or frame.replace('?', None)."
            )
        check_usable(_session(place))
        frames = _frames(place) if is_spark_session(place) else {"data": place}
        return [FoundTable((name,), "", partial(_load, frame)) for name, frame in frames.items()]


def is_spark(source: object) -> bool:
    place = source.path if isinstance(source, Source) else source
    return is_spark_frame(place) or is_spark_session(place)


def spark_engine(sources: Sequence[Source], resources: Resources | None) -> SparkEngine:
    if not all(map(is_spark, sources)):
        raise OptionError(
            "The sources mix Spark tables with files, frames or databases, and a job runs on one "
            "engine. Read the others with spark.read or spark.createDataFrame, or pass "
            "frame.toArrow() for Spark tables that fit on this machine."
        )
    if resources not in (None, Resources()):
        raise OptionError(
            "memory_limit, threads and temp_dir are for DuckDB. Leave them out, and set "
            "spark.executor.memory, spark.executor.cores and spark.local.dir on the session."
        )
    return SparkEngine(_session(sources[0].path))


def _session(place: Any) -> Any:
    return place if is_spark_session(place) else place.sparkSession


def _frames(session: Any) -> dict[str, DataFrame]:
    with translated_errors():
        names = sorted({row.tableName for row in session.sql("SHOW TABLES").collect()})
        check_tables(len(names))
        if not names:
            raise SourceError(
                f"The Spark database {session.catalog.currentDatabase()!r} has no tables. Choose "
                "another with spark.catalog.setCurrentDatabase, or pass a dict of DataFrames."
            )
        return {name: session.table(syntax.identifier(name).sql(DIALECT)) for name in names}


def _load(frame: DataFrame, engine: SparkEngine, name: str) -> Table:
    origin = f"the Spark table {name!r}"
    if frame.isStreaming:
        raise SourceError(f"{name!r} is a stream. Read it with spark.read, not spark.readStream.")
    found = columns_of(frame)
    check_columns(len(found), origin)
    if not found or repeated_names(frame.columns):
        raise SourceError(
            f"The columns of {origin} need names that differ, whatever their case, and are "
            f"[{listing(frame.columns)}]. Name them with frame.toDF(...)."
        )
    reader = engine.dialect.reader(name, found)
    try:
        columns, rows = engine.adopt(name, frame, reader.expressions)
    except EngineError as error:
        raise SourceError(f"Cannot read {origin}. {error}") from error
    zoned = [column.name for column in found if column.type == ZONED]
    notes = (f"Times are converted to UTC in {listing(zoned)}.",) if zoned else ()
    return Table(name, columns, rows, origin=origin, reader=reader, notes=notes, on_cluster=True)
