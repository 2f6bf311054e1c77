"""An attribute's counts by value and stratum: all that its metrics need to know."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fairsql.core.arrays import Flags, Floats, Ints, add_up, quantile_bins
from fairsql.metrics.coding import NULL, Ranked
from fairsql.metrics.strata import Strata
from fairsql.sql.text_orders import TextOrder

if TYPE_CHECKING:
    import pyarrow as pa

MAX_BINS = 100
# Up to this many slots for each cell, adding into a dense array beats sorting the cells.
_DENSE_SLOTS_PER_CELL = 16


@dataclass(frozen=True, eq=False)
class Counts:
    """Sparse cells: once `summed`, one for each (value, stratum) that occurs, in that order.

    Attributes:
        value: Each cell's value as a code: `NULL`, or from 1 in ascending order of value.
        people: Like `rows`, but with each (person, value) counted once.
        repeats: For each code, how many values it stands for. It is above 1 only for a wide domain,
            where values with the same counts share a code.
        values: The value of each code from 1. None for a wide domain.
        wide_bins: A wide domain's quantile bins, each under its lowest value.
        wide_text_bins: The same for text, in each order that it has.
        text_keys: The keys of `values` in the orders tried so far. None if no order is to be tried.
    """

    strata: Strata
    value: Ints
    stratum: Ints
    rows: Floats
    people: Floats
    repeats: Floats
    ordered: bool = False
    values: pa.Array[Any] | None = None
    wide_bins: Counts | None = None
    wide_text_bins: Mapping[TextOrder, Counts] | None = None
    text_keys: dict[TextOrder, Ranked] | None = None

    @classmethod
    def all_null(cls, strata: Strata) -> Counts:
        stratum, rows = np.arange(len(strata.rows)), strata.rows.astype(np.float64)
        return cls(strata, np.full_like(stratum, NULL), stratum, rows, rows, np.ones(1)).summed()

    def summed(self) -> Counts:
        """The same counts, with the cells that share a value and stratum added up."""
        width = max(1, len(self.strata.values))
        amounts = [self.rows] if self.people is self.rows else [self.rows, self.people]
        keys, sums = sum_by(self.value * width + self.stratum, *amounts)
        value = keys // width
        stratum = keys - value * width
        return replace(self, value=value, stratum=stratum, rows=sums[0], people=sums[-1])

    def only(self, cells: Flags) -> Counts:
        """The counts of some of the cells, by rows."""
        rows = self.rows * cells
        return replace(self, rows=rows, people=rows).summed()

    def recoded(self, codes: Ints, *, ordered: bool = True) -> Counts:
        """The counts after each value takes the code that `codes` has at its own."""
        cells = codes[self.value], self.stratum, self.rows, self.people
        repeats = np.ones(codes.max() + 1)
        return Counts(self.strata, *cells, repeats, self.ordered and ordered).summed()

    @cached_property
    def labels(self) -> list[Any] | None:
        """Each code's value. None for a wide domain, or dates that Python cannot hold."""
        try:
            return None if self.values is None else [None, *self.values.to_pylist()]
        except (OverflowError, ValueError):
            return None

    @cached_property
    def rows_by_value(self) -> Floats:
        """The rows of one value of each code."""
        return add_up(self.value, self.rows, len(self.repeats))

    @cached_property
    def measured_by_value(self) -> Floats:
        """The people of each non-null code who have a sensitive value."""
        measured = self.strata.any_known[self.stratum] & (self.value != NULL)
        return add_up(self.value, self.people * measured, len(self.repeats))

    @cached_property
    def measured(self) -> int:
        return int((self.measured_by_value * self.repeats).sum())

    @property
    def has_many_singles(self) -> bool:
        """Whether more values are seen once than there would be bins. Only bins can score those."""
        return bool(self.repeats @ (self.measured_by_value == 1) > bins_for(self.measured))

    @property
    def nulls(self) -> int:
        return int(self.rows_by_value[NULL])

    @property
    def bins(self) -> Counts | None:
        """The quantile bins of a number or date, unless they are just its values."""
        if self.wide_bins is not None or not self.ordered:
            return self.wide_bins
        codes = self.bin_codes()
        used = codes[self.measured_by_value > 0]
        return self.recoded(codes) if (used[1:] == used[:-1]).any() else None

    def bin_codes(self, bins: int | None = None) -> Ints:
        """Each code's quantile bin, from 1."""
        sizes = self.measured_by_value.astype(np.int64)
        total = max(1, self.measured)
        codes = quantile_bins(sizes, bins or bins_for(total), total) + 1
        codes[NULL] = NULL
        return codes

    @property
    def information(self) -> float:
        """The non-null cells times the entropy of their values, in bits."""
        sizes, repeats = self.rows_by_value[1:], self.repeats[1:]
        sizes, repeats = sizes[sizes > 0], repeats[sizes > 0]
        cells = sizes * repeats
        return float((cells * np.log2(cells.sum() / sizes)).sum())

    @property
    def afd(self) -> float:
        """The paper's coefficient (g3): the share of rows in their value's largest group."""
        groups = self.strata.groups.of_stratum[self.stratum]
        largest = np.zeros(len(self.repeats))
        np.maximum.at(largest, self.value, self.rows * (groups >= 0))
        rows = (self.rows_by_value * self.repeats).sum()
        return float((largest * self.repeats).sum() / rows) if rows else 0.0


def bins_for(people: int) -> int:
    return min(MAX_BINS, math.isqrt(people))


def sum_by(keys: Ints, *amounts: Floats) -> tuple[Ints, list[Floats]]:
    """The keys in order, and each amount's sum for them, where the first amount's is not 0."""
    distinct = None
    if keys.max(initial=0) > _DENSE_SLOTS_PER_CELL * len(keys):
        distinct, keys = np.unique(keys, return_inverse=True)
    sums = [add_up(keys, amount, 0) for amount in amounts]
    used = np.flatnonzero(sums[0] > 0)
    return used if distinct is None else distinct[used], [each[used] for each in sums]
