"""Coarsen what has an order: the quantile bins that keep the most and give no group away."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fairsql.core.arrays import Ints
from fairsql.metrics.coding import NULL
from fairsql.metrics.proxies.counts import Counts, bins_for
from fairsql.metrics.proxies.strength import passes
from fairsql.metrics.proxies.text_bins import text_bins
from fairsql.plan.interventions import Bin, Ranges
from fairsql.sql.text_orders import BY_LETTERS

# The script works out a text's key again for each range.
_MOST_RANGES = 10


def quantile_bins(
    attribute: str,
    counts: Counts,
    threshold: float,
    wide_medians: Callable[[Sequence[object]], Sequence[object]],
) -> Bin | None:
    """The best bins within the threshold, if two or more pass.

    A wide domain's bins are made of its measured ones, and `wide_medians` finds their medians.
    """
    fine = counts.wide_bins or counts
    if (labels := fine.labels) is None:
        return None
    ways = [fine.bin_codes(bins) for bins in range(bins_for(fine.measured), 1, -1)]
    if fine is not counts:
        ways.insert(0, np.arange(len(labels)))
    if labels[-1] != labels[-1]:
        # NaN sorts last in SQL, and can be no edge.
        for codes in ways:
            codes[-1] = codes[-2] or 1
    if not (members := _best(fine, ways, threshold)):
        return None
    edges = tuple(labels[codes[0]] for codes in members[1:])
    if fine is not counts:
        return Bin(attribute, edges, tuple(wide_medians(edges)))
    return Bin(attribute, edges, tuple(labels[_median(counts, codes)] for codes in members))


def text_ranges(attribute: str, counts: Counts, threshold: float) -> Iterator[Ranges]:
    """The best ranges in each order that the text has. Letters come last, as they mean least."""
    for order, fine in reversed(list(text_bins(counts).items())):
        keys: Any = fine.labels
        ways = [fine.bin_codes(bins) for bins in range(_MOST_RANGES, 1, -1)]
        if starts := [codes[0] for codes in _best(fine, ways, threshold)[1:]]:
            edges = (
                _beginning(keys[code], keys[code - 1]) if order is BY_LETTERS else keys[code]
                for code in starts
            )
            yield Ranges(attribute, order, tuple(edges))


def _beginning(text: str, earlier: str) -> str:
    """As little of a text as sorts after an earlier one, since it may be somebody's name."""
    return next(text[:end] for end in range(1, len(text) + 1) if text[:end] > earlier)


def _best(fine: Counts, ways: Sequence[Ints], threshold: float) -> list[Ints]:
    """The codes in each bin, by the way that passes and keeps the most. Empty if none does."""
    best: Ints | None = None
    kept = 0.0
    # Values that no way parts are added up once, and not again for each way.
    is_first = np.arange(len(fine.repeats)) == NULL
    for codes in ways:
        is_first[1:] |= codes[1:] != codes[:-1]
    runs, firsts = fine.recoded(np.cumsum(is_first) - 1), np.flatnonzero(is_first)
    for codes in ways:
        coarse = runs.recoded(codes[firsts])
        if coarse.information > kept + 1e-6 and passes(coarse, threshold):
            best, kept = codes, coarse.information
    if best is None:
        return []
    present = np.flatnonzero(fine.rows_by_value[1:]) + 1
    return np.split(present, np.flatnonzero(np.diff(best[present])) + 1)


def binned(counts: Counts, bins: Bin) -> Counts:
    values: Any = counts.values
    edges: Sequence[Any] = bins.edges
    starts = [bisect_left(values, edge, key=lambda value: value.as_py()) for edge in edges]
    places = np.searchsorted(starts, np.arange(len(values)), side="right")
    return counts.recoded(np.concatenate([[NULL], places + 1]))


def _median(counts: Counts, codes: Ints) -> int:
    """The lower median, which is a value that occurs and so has the attribute's type."""
    reached = np.cumsum(counts.rows_by_value[codes])
    return int(codes[np.searchsorted(reached, reached[-1] / 2)])
