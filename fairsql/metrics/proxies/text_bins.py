"""Quantile bins of text with many values, too few of which repeat to give a group away."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from fairsql.core.arrays import Ints
from fairsql.metrics.coding import NULL, Ranked, ranked
from fairsql.metrics.proxies.counts import Counts
from fairsql.sql import syntax
from fairsql.sql.text_orders import BY_LETTERS, TextOrder, order_of


def text_bins(counts: Counts) -> Mapping[TextOrder, Counts]:
    """In each order that the text has, its bins, each under its lowest key.

    Text that has no key in an order counts as missing there.
    """
    if counts.values is None:
        return counts.wide_text_bins or {}
    return {
        order: replace(counts.recoded(codes), ordered=True, values=lowest)
        for order, (codes, lowest) in text_bin_codes(counts).items()
    }


def text_bin_codes(counts: Counts) -> dict[TextOrder, Ranked]:
    """Each code's bin, and each bin's lowest key."""
    if counts.values is None or counts.text_keys is None or not counts.has_many_singles:
        return {}
    found = {BY_LETTERS: _binned(counts, np.arange(len(counts.repeats)), counts.values)}
    starts: list[Any] = found[BY_LETTERS].values.to_pylist()
    if order := order_of(starts):
        if order not in counts.text_keys:
            counts.text_keys[order] = ranked(_keys(order, counts.values))
        ranks, keys = counts.text_keys[order]
        found[order] = _binned(counts, np.concatenate([[NULL], ranks]), keys)
    return found


def _binned(counts: Counts, ranks: Ints, keys: pa.Array[Any]) -> Ranked:
    by_key = counts.recoded(ranks)
    bins, present = by_key.bin_codes(), np.flatnonzero(by_key.rows_by_value[1:]) + 1
    used, first = np.unique(bins[present], return_index=True)
    numbered = np.searchsorted(used, bins, side="right")
    return Ranked(numbered[ranks], keys.take(present[first] - 1))


def _keys(order: TextOrder, texts: pa.Array[Any]) -> pa.Array[Any]:
    """By the SQL that a script would run, so that the two cannot differ."""
    key = order.sql(syntax.column("v")).sql(syntax.DIALECT)
    with _calculator().cursor() as cursor:
        found = cursor.from_arrow(pa.table({"v": texts})).project(key).to_arrow_table()
    keys: pa.Array[Any] = found.column(0).combine_chunks()
    return keys


@cache
def _calculator() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})
