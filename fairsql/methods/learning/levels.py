"""A feature of the sample, and its few levels: what a scorecard scores and a coarsening joins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairsql.core.arrays import Ints
from fairsql.core.clusters import Clusters
from fairsql.metrics.intervals import SMALL_GROUP
from fairsql.plan.interventions import Bin, Coarsening, Empty, Merge, Ranges
from fairsql.plan.scorecard import Term
from fairsql.sql.columns import Column

_MOST_BINS = 12
_ROWS_PER_BIN = 100
_MOST_SETS = 40


@dataclass(frozen=True, eq=False)
class Feature:
    """An attribute under one plan. Its levels follow what the table shows, but are written in the
    values from before the `coarsening`, as the script chooses rows first.

    Level 0 has a number's missing values, or a category's rare ones. It is never joined to another.

    Attributes:
        shown: What a learner gets, as DOUBLE or text.
    """

    column: Column
    coarsening: Coarsening | None
    values: "pa.ChunkedArray[Any]"
    shown: "pa.ChunkedArray[Any]"

    @cached_property
    def levels(self) -> Ints:
        """Each row's level."""
        levels = np.zeros(len(self.shown), dtype=np.int64)
        if self.column.is_ordered:
            present = self.shown.is_valid().to_numpy()
            levels[present] = _bins(self.shown.to_numpy()[present]) + 1
        elif self.column.kind != "other" and not isinstance(self.coarsening, Empty | Ranges):
            ranks = pc.rank(self.shown, tiebreaker="dense").to_numpy().astype(np.int64)
            sizes = np.bincount(ranks)
            common = np.argsort(-sizes, kind="stable")[:_MOST_SETS]
            # A script that names a value tells of those who have it.
            common = np.sort(common[sizes[common] >= SMALL_GROUP])
            level_of = np.zeros(len(sizes), dtype=np.int64)
            level_of[common] = np.arange(1, len(common) + 1)
            levels = level_of[ranks]
        return levels

    @cached_property
    def size(self) -> int:
        return int(self.levels.max()) + 1

    def term(self, points: Sequence[int]) -> Term:
        each = [[level] for level in range(1, self.size)]
        if self.column.is_ordered:
            return Term(self.column, tuple(points), edges=self._at(each[1:], 0))
        return Term(self.column, tuple(points), sets=tuple(map(self._values_in, each)))

    def coarsened(self, sets: Sequence[Sequence[int]]) -> Coarsening | None:
        """What shows each set of levels as one value. Every level from 1 is in one set."""
        name = self.column.name
        if len(sets) == self.size - 1:
            return self.coarsening
        if self.column.is_ordered:
            return Bin(name, self._at(sets[1:], 0), self._at(sets, 0.5))
        earlier = self.coarsening.sets if isinstance(self.coarsening, Merge) else ()
        merged = [*earlier, *(self._values_in(each) for each in sets if len(each) > 1)]
        pairs = [(values[0], value) for values in merged for value in values]
        values = sorted({value for _, value in pairs}, key=lambda v: (v is None, str(v)))
        return Merge(name, tuple(map(tuple, Clusters(values, pairs).groups())))

    def _at(self, sets: Sequence[Sequence[int]], quantile: float) -> tuple[object, ...]:
        """A quantile of the values in each set of levels, as a value that occurs."""
        inside = (self._order[np.isin(self.levels[self._order], each)] for each in sets)
        return tuple(self.values[rows[int((len(rows) - 1) * quantile)]].as_py() for rows in inside)

    @cached_property
    def _order(self) -> Ints:
        return np.asarray(pc.sort_indices(self.values).to_numpy(), dtype=np.int64)

    def _values_in(self, levels: Sequence[int]) -> tuple[object, ...]:
        found = self.values.filter(pa.array(np.isin(self.levels, levels))).unique().to_pylist()
        return tuple(sorted(found, key=lambda value: (value is None, str(value))))


def _bins(numbers: Any) -> Ints:
    """Quantile bins, where a very common value takes one bin and leaves the rest to the others."""
    _, ranks, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    if not len(sizes):
        return ranks
    wanted = int(np.clip(len(numbers) // _ROWS_PER_BIN, 2, _MOST_BINS))
    full = len(numbers) / wanted
    for _ in range(wanted):
        full = max(SMALL_GROUP, np.minimum(sizes, full).sum() / wanted)
    capped = np.minimum(sizes, full)
    bins = np.unique((np.cumsum(capped) - capped / 2) // full, return_inverse=True)[1]
    return np.asarray(bins[ranks])
