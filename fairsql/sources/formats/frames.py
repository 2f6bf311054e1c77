"""Tables in memory: pandas, Polars, Arrow, DuckDB relations and earlier results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.pandas_types import as_pandas_meant
from fairsql.sources.long_text import LongText, none_skipped
from fairsql.sources.source_format import Format, FoundTable
from fairsql.sources.text.layout import distinct_names, renamed_for_case
from fairsql.sources.typed import read_typed
from fairsql.sql import syntax

if TYPE_CHECKING:
    import pyarrow as pa


class Frame(Format):
    def accepts(self, place: object) -> bool:
        return is_frame(place)

    def tables(self, place: object, source: Source, origin: str) -> list[FoundTable]:
        load = partial(_load, source, self.reading.may_skip)
        return [
            FoundTable(("data",), "a frame in memory", load, is_independent=is_plain_frame(place))
        ]


def is_frame(value: object) -> bool:
    # A lazy Polars frame and a pyarrow dataset have yet to be read.
    return any(
        hasattr(type(value), way) for way in ("__arrow_c_stream__", "collect_schema", "scanner")
    )


def is_plain_frame(value: object) -> bool:
    """Whether it is whole in memory, and so can be read twice, or beside another."""
    return type(value).__name__ in ("Table", "DataFrame")


def _load(
    source: Source, may_skip: Callable[[str], bool], engine: DuckDBEngine, name: str
) -> Table:
    table = read_frame(engine, name, source.path, source, f"the frame {name!r}", may_skip)
    return replace(table, source=None)


def read_frame(
    engine: DuckDBEngine,
    name: str,
    frame: object,
    source: Source,
    origin: str,
    may_skip: Callable[[str], bool] = none_skipped,
) -> Table:
    """Also for what a library has read from a file. A script reads a copy of it."""
    import pyarrow as pa

    try:
        readable = _readable(frame)
        batches = pa.RecordBatchReader.from_stream(readable)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise SourceError(
            f"Cannot read {origin}: {error}. Pass a table of plain columns."
        ) from error
    if not batches.schema.names:
        raise SourceError(f"There are no columns in {origin}. Leave it out of the sources.")
    with engine.registered(_plain(batches)) as view:
        size = len(frame) if isinstance(frame, pa.Table | pa.RecordBatch) else None
        rows = as_pandas_meant(engine, syntax.table(view), batches.schema, size, origin)
        table = read_typed(
            engine, name, rows, source, origin, long_text=_long_text(readable, may_skip)
        )
    renamed = {} if source.columns else renamed_for_case(batches.schema.names)
    return replace(table, reader=None, renamed=renamed)


def _long_text(frame: object, may_skip: Callable[[str], bool]) -> LongText:
    import pyarrow as pa

    if not isinstance(frame, pa.Table) or not len(frame):
        return LongText()
    lengths = {
        name: values.nbytes / len(frame)
        for name, values in zip(distinct_names(frame.column_names), frame.columns, strict=True)
        if values.type in (pa.string(), pa.large_string())
    }
    return LongText.of(lengths, len(frame), may_skip)


def _readable(frame: Any) -> Any:
    if hasattr(type(frame), "iloc"):
        frame = _from_pandas(frame)
    elif hasattr(type(frame), "collect_schema") and hasattr(type(frame), "collect"):
        frame = frame.collect()
    elif hasattr(type(frame), "scanner"):
        frame = frame.scanner().to_reader()
    return frame


def _from_pandas(frame: Any) -> pa.Table:
    import pyarrow as pa

    frame = frame.to_frame() if frame.ndim == 1 else frame
    levels = [n for n, name in enumerate(frame.index.names) if name is not None]
    indexes = (frame.index.get_level_values(n) for n in levels)
    columns = [(index.name, index.to_series()) for index in indexes if index.name not in frame]
    columns += frame.items()
    names = [
        "_".join(map(str, n)).strip("_") if isinstance(n, tuple) else str(n) for n, _ in columns
    ]
    return pa.table([_array(values) for _, values in columns], names=names)


def _array(values: Any) -> Any:
    import pyarrow as pa

    try:
        array = pa.array(values, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.ExtensionType):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    # Mixed objects, huge integers, intervals and periods have only their text in common.
    return pa.array(
        list(map(str, values.astype(object))), pa.string(), mask=values.isna().to_numpy()
    )


def _plain(batches: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """With names that SQL can tell apart, and types that the engine has."""
    import pyarrow as pa

    names = distinct_names(batches.schema.names)
    stand_ins: dict[object, pa.DataType] = {pa.null(): pa.string(), pa.float16(): pa.float32()}
    # The engine scales even a missing duration, which overflows.
    stand_ins |= dict.fromkeys([pa.duration("s"), pa.duration("ms")], pa.duration("us"))
    fields = zip(names, batches.schema, strict=True)
    schema = pa.schema(f.with_name(n).with_type(stand_ins.get(f.type, f.type)) for n, f in fields)
    if schema.equals(batches.schema):
        return batches
    renamed = (batch.rename_columns(list(names)).cast(schema) for batch in batches)
    return pa.RecordBatchReader.from_batches(schema, renamed)
