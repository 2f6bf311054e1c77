"""Spark DataFrames, and the tables of a Spark session, which stay on the cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.engines.engine import Engine
from fairsql.engines.spark_columns import columns_of
from fairsql.engines.spark_engine import SparkEngine
from fairsql.engines.spark_sessions import check_usable, is_spark_session, translated_errors
from fairsql.errors import EngineError, OptionError, SourceError
from fairsql.options.resources import Resources
from fairsql.options.source import Source
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.engine_choice import is_spark
from fairsql.sources.limits import check_columns, check_tables
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED
from fairsql.sql.dialects.spark_expressions import DIALECT

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def load_spark(given: Sequence[tuple[Any, Any]], resources: Resources | None) -> Catalog:
    """`given` has each source's name, or None, and its frame or session."""
    if resources not in (None, Resources()):
        raise OptionError(
            "memory_limit, threads and temp_dir are for DuckDB. Leave them out, and set "
            "spark.executor.memory, spark.executor.cores and spark.local.dir on the session."
        )
    sources = [(name, _bare(source)) for name, source in given]
    sessions = [each if is_spark_session(each) else each.sparkSession for _, each in sources]
    for session in sessions:
        check_usable(session)
    found = [(n, *frame) for n, entry in enumerate(sources) for frame in _frames(*entry)]
    check_tables(len(found))
    engine, names, tables = SparkEngine(sessions[0]), syntax.Names(), {}
    for listed, wanted, frame in found:
        if given[listed][0] is not None and wanted in names:
            raise OptionError(f"Two sources are named {wanted!r}. SQL names ignore case.")
        name = names.new(wanted)
        tables[name] = replace(_read(engine, name, frame), listed=listed)
    if not any(table.rows for table in tables.values()):
        raise SourceError(f"The sources are empty: there are no rows in {listing(tables)}.")
    return Catalog(engine, tables)


def load_spark_example(engine: Engine, example: object, load: Callable[[object], Catalog]) -> Table:
    """An example is small, so it may also be a file or a frame, which `load` reads."""
    assert isinstance(engine, SparkEngine)
    if is_spark(example):
        frames = [frame for _, frame in _frames(None, _bare(example))]
        _check_one(len(frames))
        return _read(engine, engine.scratch_name("example"), frames[0])
    local = load(example)
    _check_one(len(local.tables))
    (table,) = local.tables.values()
    rows = local.engine.fetch_arrow(syntax.select([exp.Star()], table.name))
    name = engine.upload(rows, "example")
    return Table(name, engine.describe(syntax.select([exp.Star()], name)), table.rows)


def _check_one(tables: int) -> None:
    if tables > 1:
        raise OptionError(f"An example of the target is one table, not {tables}. Pass one frame.")


def _bare(source: object) -> Any:
    if isinstance(source, Source) and source.options:
        raise OptionError(
            f"A Spark source takes no reading options, and has {listing(source.options)}. Prepare "
            "the frame with Spark, as in frame.toDF(...) or frame.replace('?', None)."
        )
    return source.path if isinstance(source, Source) else source


def _frames(name: object, source: Any) -> Iterator[tuple[str, DataFrame]]:
    if name is not None and (not isinstance(name, str) or not name or "\0" in name):
        raise OptionError(f"The keys of sources are tables' names, not {name!r}.")
    if not is_spark_session(source):
        yield name or "data", source
        return
    with translated_errors():
        names = sorted({row.tableName for row in source.sql("SHOW TABLES").collect()})
        check_tables(len(names))
        if not names:
            raise SourceError(
                f"The Spark database {source.catalog.currentDatabase()!r} has no tables. Choose "
                "another with spark.catalog.setCurrentDatabase, or pass a dict of DataFrames."
            )
        yield from ((each, source.table(syntax.identifier(each).sql(DIALECT))) for each in names)


def _read(engine: SparkEngine, name: str, frame: DataFrame) -> Table:
    origin = f"the Spark table {name!r}"
    if frame.isStreaming:
        raise SourceError(f"{name!r} is a stream. Read it with spark.read, not spark.readStream.")
    found = columns_of(frame)
    check_columns(len(found), origin)
    if not found or len({column.name.lower() for column in found}) < len(found):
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
