"""When the rows in hand are enough, and which of them to keep."""

import itertools
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from fairsql.core.arrays import Floats, Ints
from fairsql.tailoring.solver import Solver, Variables


class Goal(Protocol):
    """`counts` lists every margin's counts, one margin after another."""

    cells: int
    counts: Ints

    def missing(self, have: Ints, prices: Callable[[], Floats]) -> Ints:
        """Rows of each cell that would complete `have`, the cheapest where there is a choice."""

    def keep(self, have: Ints) -> Ints:
        """Rows of each cell that meet as much of the counts as `have` can."""

    def served(self, rows: Ints) -> Ints:
        """What these rows of each cell give to each count."""


class GroupQuotas:
    """A count for each group, so that cells and groups are the same."""

    def __init__(self, counts: Sequence[int]) -> None:
        self.counts: Ints = np.array(counts, np.int64)
        self.cells = len(counts)

    def missing(self, have: Ints, prices: Callable[[], Floats]) -> Ints:
        return np.asarray(np.maximum(self.counts - have, 0))

    def keep(self, have: Ints) -> Ints:
        return np.minimum(self.counts, have)

    def served(self, rows: Ints) -> Ints:
        return rows


class MarginQuotas:
    """Counts on several attributes, where a row serves one count of each.

    The margins with the largest total are met exactly. A smaller one cannot always be, since the
    other rows have some value too, so its counts are minimums. A cell has a place in each margin,
    where the place after the last count is for all other values.
    """

    def __init__(self, margins: Sequence[Sequence[int]]) -> None:
        sizes = [len(margin) for margin in margins]
        self.counts: Ints = np.concatenate(margins).astype(np.int64)
        places = np.array(list(itertools.product(*(range(size + 1) for size in sizes)))[:-1])
        self.cells = len(places)
        self._serves = (places < sizes).astype(float)
        self._count_of = np.where(places < sizes, places + np.cumsum([0, *sizes[:-1]]), 0)
        totals = np.repeat([sum(margin) for margin in margins], sizes)
        self.lower = self.counts.astype(float)
        self.upper = np.where((totals == totals.max()) | (self.counts == 0), self.lower, np.inf)
        self._solver = Solver()

    def kept_rows(self, first_count: int) -> Variables:
        """Rows to keep of each cell. Each takes one from its cell's constraint, which come first,
        and gives one to its counts' constraints, which start at `first_count`."""
        constraints = np.column_stack([np.arange(self.cells), self._count_of + first_count])
        weights = np.column_stack([-np.ones(self.cells), self._serves])
        return Variables(np.zeros(self.cells), np.inf, constraints, weights)

    def missing(self, have: Ints, prices: Callable[[], Floats]) -> Ints:
        each = prices()
        offered = np.isfinite(each)
        # A cell that nobody offers is chosen only when nothing else completes the counts.
        each = np.where(offered, each / each[offered].max(initial=1e-300), 10.0 * len(self.counts))
        held = Variables(np.zeros(self.cells), have.astype(float), self._count_of, self._serves)
        bought = Variables(np.maximum(each, 1e-6), np.inf, self._count_of, self._serves)
        # Whole rows are slow to solve for, and matter only once fractions of rows would do.
        for whole in (False, True):
            solution = self._solver.minimise([held, bought], self.lower, self.upper, whole=whole)
            if (rows := np.ceil(solution.values[1] - 1e-6).astype(np.int64)).any():
                break
        return rows

    def keep(self, have: Ints) -> Ints:
        # First the least shortfall, then the fewest rows, then the least excess over minimums.
        counts, margins = len(self.counts), self._serves.shape[1]
        row = 1 + self._serves.sum(axis=1) / (2 * margins * counts)
        held = Variables(row, have.astype(float), self._count_of, self._serves)
        short = Variables(np.full(counts, 4.0 * counts), np.inf, np.arange(counts)[:, None], 1.0)
        solution = Solver().minimise([held, short], self.lower, self.upper, whole=True)
        return solution.values[0].astype(np.int64)

    def served(self, rows: Ints) -> Ints:
        given = (self._serves * rows[:, None]).ravel()
        return np.bincount(self._count_of.ravel(), given, len(self.counts)).astype(np.int64)


def goal_for(margins: Sequence[Sequence[int]]) -> Goal:
    return GroupQuotas(margins[0]) if len(margins) == 1 else MarginQuotas(margins)
