"""A callable's replies as Arrow tables. They are paid for, so an odd value must not lose them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from fairsql.core.values import as_text
from fairsql.errors import SourceError

_REFUSALS = (pa.ArrowException, TypeError, ValueError, OverflowError)


def is_lazy(reply: object) -> bool:
    """Whether the reply yields its rows one by one, and so could fail between two of them."""
    return hasattr(reply, "__next__") and not hasattr(reply, "__arrow_c_stream__")


def as_table(reply: Any) -> pa.Table:
    """A frame, a list of dicts, a dict of lists, one row as a dict, or None for no rows."""
    columns: Mapping[Any, Any]
    if reply is None:
        columns = {}
    elif hasattr(reply, "iloc") and hasattr(reply, "columns"):
        columns = dict(reply.items())  # Without the index, which Arrow would add as a column.
    elif hasattr(reply, "__arrow_c_stream__") or isinstance(reply, pa.RecordBatch):
        table = pa.table(reply)
        columns = dict(zip(table.column_names, table.columns, strict=True))
    elif isinstance(reply, Mapping):
        is_row = not all(map(_is_column, reply.values()))
        columns = {name: [value] if is_row else value for name, value in reply.items()}
    elif isinstance(reply, list | tuple) and all(isinstance(row, Mapping) for row in reply):
        names = dict.fromkeys(name for row in reply for name in row)
        columns = {name: [row.get(name) for row in reply] for name in names}
    else:
        raise SourceError(
            f"It returned {type(reply).__name__}, where a frame or a list of dicts was expected."
        )
    return pa.table({str(name): _array(column) for name, column in columns.items()})


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """One table of them all. A column whose types have nothing in common becomes text."""
    try:
        rows = pa.concat_tables(tables, promote_options="permissive")
    except _REFUSALS:
        names = dict.fromkeys(name for table in tables for name in table.column_names)
        rows = pa.table({name: _stacked_column(name, tables) for name in names})
    types = [pa.string() if pa.types.is_null(kind) else kind for kind in rows.schema.types]
    return rows.cast(pa.schema(zip(rows.column_names, types, strict=True))).combine_chunks()


def _stacked_column(name: str, tables: Sequence[pa.Table]) -> Any:
    parts = (t[name].to_pylist() if name in t.column_names else [None] * len(t) for t in tables)
    return _array([value for part in parts for value in part])


def _is_column(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _array(column: Any) -> Any:
    try:
        array = (
            column if isinstance(column, pa.ChunkedArray) else pa.array(column, from_pandas=True)
        )
    except _REFUSALS:
        texts = (None if v is None else as_text(v).encode(errors="replace") for v in column)
        return pa.array(texts, pa.string())
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if pa.types.is_string_view(kind) or pa.types.is_large_string(kind):
        return array.cast(pa.string()) if kind == array.type else pa.array(array.to_pylist(), "str")
    return array if kind == array.type else array.cast(kind)
