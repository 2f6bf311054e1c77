"""Proxy strength: how well an attribute's value predicts being in a group (mu+)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fairsql.core.arrays import Floats, Ints, add_up, quantile_bins
from fairsql.metrics.bands import DEFAULT_BANDS, MAX_EXACT_VALUES
from fairsql.metrics.coding import NULL
from fairsql.metrics.proxies.counts import Counts, sum_by
from fairsql.metrics.proxies.text_bins import text_bins
from fairsql.metrics.strata import Grouping

# A score must stand this many standard deviations above that of an unrelated attribute.
NOISE_DEVIATIONS = 5
# With fewer rows inside or outside a group, the score's noise is far from normal.
MIN_ROWS = 30


@dataclass(frozen=True, eq=False)
class Crosstab:
    """People by value and by the groups of one grouping, as cells in order of value."""

    value: Ints
    group: Ints
    people: Floats
    repeats: Floats
    groups: int

    @classmethod
    def of(cls, counts: Counts, margin: Grouping) -> Self:
        group = margin.of_stratum[counts.stratum]
        value, people = counts.value, counts.people
        if not (known := group >= 0).all():
            value, group, people = value[known], group[known], people[known]
        width = len(margin.names)
        if width and len(counts.strata.sensitive) > 1:
            keys, (people,) = sum_by(value * width + group, people)
            value, group = keys // width, keys % width
        return cls(value, group, people, counts.repeats, width)

    def without_nulls(self) -> "Crosstab":
        kept = slice(np.searchsorted(self.value, NULL, side="right"), None)
        cells = self.value[kept], self.group[kept], self.people[kept]
        return Crosstab(*cells, self.repeats, self.groups)

    def in_runs(self) -> "Crosstab | None":
        """With the groups, in their order, joined into a few runs of like size.

        Among many groups or small ones, such as years of age, a column can tell old from young and
        still single out no group. None where the groups are few and large.
        """
        sizes = add_up(self.group, self.people * self.repeats[self.value], self.groups)
        groups, in_small = (sizes > 0).sum(), sizes[sizes < MIN_ROWS].sum()
        if groups <= MAX_EXACT_VALUES and in_small < MIN_ROWS:
            return None
        run = quantile_bins(sizes.astype(np.int64), DEFAULT_BANDS, int(sizes.sum()))
        keys, (people,) = sum_by(self.value * DEFAULT_BANDS + run[self.group], self.people)
        value, group = np.divmod(keys, DEFAULT_BANDS)
        return Crosstab(value, group, people, self.repeats, DEFAULT_BANDS)

    @cached_property
    def by_value(self) -> Floats:
        return add_up(self.value, self.people, len(self.repeats))

    def lopsidedness(self) -> Floats:
        """Each value's term of the chi-squared statistic."""
        by_value, by_group = self.by_value, add_up(self.group, self.people, self.groups)
        expected = by_value[self.value] * by_group[self.group] / max(1, by_group.sum())
        return add_up(self.value, self.people**2 / expected, len(by_value)) - by_value

    def scores(self) -> Floats:
        """Each group's mu+, or 0 where it cannot be told from noise."""
        by_value = self.by_value
        size = by_value[self.value]
        people = self.people * self.repeats[self.value]
        inside = add_up(self.group, people, self.groups)
        pooled = add_up(self.group, people * (size == 1), self.groups)
        n, k = inside.sum(), self.repeats[by_value > 1].sum() + pooled.any()
        if not 1 < k < n:
            return np.zeros(self.groups)
        squares = add_up(self.group, (size > 1) * people * self.people / size, self.groups)
        squares += pooled**2 / max(1, pooled.sum())
        testable = np.minimum(inside, n - inside) >= MIN_ROWS
        variance = np.where(testable, inside * (n - inside) / n, 1)
        explained = (squares - inside**2 / n) / variance
        score = 1 - (1 - explained) * (n - 1) / (n - k)
        noise = NOISE_DEVIATIONS * math.sqrt(2 * (k - 1) / ((n - 1) * (n - k)))
        return np.where(testable & (score >= noise), np.minimum(score, 1), 0.0)


def crosstabs(counts: Counts) -> Iterator[Crosstab]:
    """Every view of an attribute in which it could give a group away."""
    strata = counts.strata
    for view in filter(None, _views(counts)):
        for grouping in strata.groupings:
            whole = Crosstab.of(view, grouping)
            for table in [whole, whole.without_nulls()] if view.nulls else [whole]:
                yield table
                if grouping in strata.margins and (runs := table.in_runs()):
                    yield runs


def _views(counts: Counts) -> Iterator[Counts | None]:
    yield counts
    yield counts.bins
    yield from text_bins(counts).values()


def passes(counts: Counts, threshold: float) -> bool:
    """Whether the `strength` is within the threshold. It stops at the first view that is not."""
    return all(rounded(table.scores().max(initial=0)) <= threshold for table in crosstabs(counts))


def strength(counts: Counts) -> float:
    """The largest score over groups and views."""
    return float(rounded(max(table.scores().max(initial=0) for table in crosstabs(counts))))


def rounded(scores: Floats | float) -> Floats:
    """Scores without their last digits, so that the order of adding never decides anything."""
    return np.round(np.asarray(scores), 12)
