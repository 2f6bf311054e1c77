"""Columns as small whole numbers, with 0 for a missing value."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairsql.core.arrays import Ints, quantile_bins

NULL = 0

_INTERVAL = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])


class Ranked(NamedTuple):
    """Codes in ascending order of value, and the value of each code from 1."""

    codes: Ints
    values: "pa.Array[Any]"


def ranked(column: "pa.Array[Any]") -> Ranked:
    present = np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False))
    found = np.full(len(column), NULL, dtype=np.int64)
    if pa.types.is_floating(column.type):
        # numpy sorts these several times as fast, and also puts NaN last.
        values, places = np.unique(column.drop_null().to_numpy(), return_inverse=True)
        found[present] = places + 1
        # Adding makes 0.0 of -0.0, either of which may come first.
        return Ranked(found, pa.array(values + 0, column.type))
    found[present] = pc.rank(column.drop_null(), tiebreaker="dense").to_numpy()
    example = np.zeros(found.max(initial=NULL) + 1, dtype=np.int64)
    example[found] = np.arange(len(found))
    return Ranked(found, column.take(example[1:]))


def sortable(column: "pa.ChunkedArray[Any]") -> "pa.ChunkedArray[Any]":
    """Arrow cannot sort the engine's intervals. A month is 30 days, as it is to the engine."""
    if not pa.types.is_interval(column.type):
        return column
    parts = _interval_parts(column)
    days = parts["months"].astype(np.int64) * 30 + parts["days"]
    lengths = (days * 86_400_000_000 + parts["nanoseconds"] // 1000).astype("timedelta64[us]")
    return pa.chunked_array([pa.array(lengths, mask=column.is_null().to_numpy())])


def counts_months(intervals: "pa.ChunkedArray[Any]") -> bool:
    return bool(_interval_parts(intervals.drop_null())["months"].any())


def _interval_parts(intervals: "pa.ChunkedArray[Any]") -> Any:
    whole: Any = pa.concat_arrays([*intervals.chunks, pa.array([], intervals.type)])
    return np.frombuffer(whole.buffers()[1] or b"", _INTERVAL, len(whole))


def codes(column: "pa.ChunkedArray[Any]", most: int) -> Ints:
    """At most so many codes: quantile bins of numbers, or the commonest texts and the rest."""
    present = column.is_valid().to_numpy()
    ranks = pc.rank(column.drop_null(), tiebreaker="dense").to_numpy().astype(np.int64) - 1
    sizes = np.bincount(ranks)
    code: Ints = np.arange(len(sizes))
    if len(sizes) > most and pa.types.is_floating(column.type):
        code = quantile_bins(sizes, most, len(ranks))
    elif len(sizes) > most:
        code = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), most - 1)
    found = np.full(len(column), NULL, dtype=np.int64)
    found[present] = np.unique(code, return_inverse=True)[1][ranks] + 1
    return found
