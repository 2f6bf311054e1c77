"""The exact optimum for sources whose distributions never change, by dynamic programming.

F(0) = 0, and F(Q) = min_i (C_i + sum_open P_ij F(Q - e_j)) / sum_open P_ij.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fairsql.core.arrays import Floats, Ints
from fairsql.errors import LimitError, OptionError
from fairsql.options.kinds import whole_number
from fairsql.options.tailoring import MAX_COUNT

MAX_BYTES = 2**30
# States times sources, and rows wanted: either is about a minute's work.
MAX_WORK = 5 * 10**9
MAX_LEVELS = 10**6
# States times sources in one step, so that its matrices stay in the processor's cache.
_CHUNK = 2**16


def expected_cost(probabilities: ArrayLike, costs: ArrayLike, counts: ArrayLike) -> float:
    """The least expected cost of `counts[j]` rows of each group `j`, from endless sources.

    Source `i` costs `costs[i]` a row, and gives group `j` with chance `probabilities[i][j]`.

    >>> round(expected_cost([[0.2, 0.8], [0.4, 0.6]], [2, 3], [1, 1]), 9)
    8.5
    """
    chances, prices, wanted = _checked(probabilities, costs, counts)
    groups = _sweep_order(wanted)
    if len(groups) < 2:
        return float(sum(wanted[j] * cheapest(chances, prices)[j] for j in groups))
    refuse_large(wanted[groups].tolist(), len(prices))
    cost = 0.0
    for _, _, by_source in _sweep(chances[:, groups], prices, wanted[groups]):
        cost = by_source[:, -1].min()
    return float(cost)


def row_costs(chances: Floats, costs: Floats) -> Floats:
    """The expected cost of one row of each cell from each source: C_i / P_ij."""
    each = np.full(chances.shape, np.inf)
    np.divide(costs[:, None], chances, out=each, where=chances > 0)
    return each


def cheapest(chances: Floats, costs: Floats) -> Floats:
    """The expected cost of one row of each cell from its best source."""
    return np.asarray(row_costs(chances, costs).min(axis=0))


def count_states(counts: Sequence[int]) -> int:
    return math.prod(count + 1 for count in counts)


def refuse_large(counts: Sequence[int], sources: int) -> None:
    states = count_states(counts)
    face = states // (max(counts) + 1)
    memory = 2 * states + face * (16 * len(counts) + 40)
    if memory > MAX_BYTES or states * sources > MAX_WORK or sum(counts) > MAX_LEVELS:
        raise LimitError(
            f"The dynamic programme for these counts has about 10^{math.log10(states):.0f} states, "
            f"which is past its limits ({MAX_BYTES >> 30} GiB of memory, {MAX_WORK:,} states times "
            f"sources, {MAX_LEVELS:,} rows). Use policy='lp', and dry_run=True for its cost."
        )


class BestSources:
    """The optimal source in every state up to `counts`."""

    def __init__(self, chances: Floats, costs: Floats, counts: Ints) -> None:
        self._groups = _sweep_order(counts)
        wanted = counts[self._groups]
        refuse_large(wanted.tolist(), len(costs))
        table = np.zeros((count_states(wanted[:-1].tolist()), wanted[-1] + 1), np.uint16)
        for places, last, by_source in _sweep(chances[:, self._groups], costs, wanted):
            table[places, last] = by_source.argmin(axis=0)
        self._table = table.reshape(wanted + 1)

    def at(self, remaining: Ints) -> int:
        return int(self._table[tuple(remaining[self._groups])])


def _sweep_order(counts: Ints) -> Ints:
    """The open groups, with the largest last: the sweep keeps no axis for that one."""
    order = np.argsort(counts, kind="stable")
    return order[counts[order] > 0]


def _sweep(chances: Floats, costs: Floats, counts: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Each source's expected cost, for the states in order of the rows that they still need.

    A state is a place on the face that all groups but the last span, and the last group's count.
    States that need equally many rows depend only on the level below, so one face is kept.
    """
    shape, deepest = counts[:-1] + 1, int(counts[-1])
    size = math.prod(shape.tolist())
    grid = np.indices(shape.tolist(), np.int32).reshape(len(shape), size)
    sums = grid.sum(axis=0)
    places = np.argsort(sums, kind="stable")
    sums = sums[places]
    strides = (size // np.cumprod(shape)).astype(np.int32)
    # For each group, the place whose state a row of that group leads to. `size` holds a zero.
    below = np.empty((len(counts), size), np.int32)
    below[:-1] = np.where(grid[:, places] > 0, places.astype(np.int32) - strides[:, None], size)
    below[-1] = places
    bounds = np.searchsorted(sums, np.arange(counts.sum() + 2)).tolist()
    previous, current = np.zeros(size + 1), np.zeros(size + 1)
    step = max(1, _CHUNK // len(costs))
    for level in range(1, int(counts.sum()) + 1):
        end = bounds[level + 1]
        for start in range(bounds[max(0, level - deepest)], end, step):
            span = slice(start, min(start + step, end))
            last = level - sums[span]
            is_open = below[:, span] < size
            is_open[-1] = last > 0
            useful = chances @ is_open
            spent = costs[:, None] + chances @ (previous[below[:, span]] * is_open)
            by_source = np.divide(spent, useful, out=np.full_like(spent, np.inf), where=useful > 0)
            current[places[span]] = by_source.min(axis=0)
            yield places[span], last, by_source
        previous, current = current, previous


def _checked(
    probabilities: ArrayLike, costs: ArrayLike, counts: ArrayLike
) -> tuple[Floats, Floats, Ints]:
    shapes = (
        "expected_cost takes a list of probabilities for each source, a cost for each source and "
        "a count for each group, as ([[0.2, 0.8], [0.4, 0.6]], [2, 3], [1, 1])."
    )
    try:
        chances, prices, sizes = (np.asarray(x, float) for x in (probabilities, costs, counts))
    except (TypeError, ValueError, OverflowError) as error:
        raise OptionError(shapes) from error
    if prices.ndim != 1 or sizes.ndim != 1 or chances.shape != (prices.size, sizes.size):
        raise OptionError(shapes)
    if not ((chances >= 0).all() and (chances.sum(axis=1) <= 1 + 1e-6).all()):
        raise OptionError("A source's probabilities must be from 0 and add up to at most 1.")
    if not (np.isfinite(prices) & (prices >= 0)).all():
        raise OptionError(f"Costs must be finite numbers from 0, not {prices.tolist()}.")
    wanted = np.array(
        [whole_number(size, "A count", most=MAX_COUNT) for size in sizes.tolist()], int
    )
    if (absent := np.flatnonzero((wanted > 0) & ~chances.any(axis=0))).size:
        raise OptionError(f"No source gives group {absent[0]}, so set counts[{absent[0]}] to 0.")
    return chances, prices, wanted
