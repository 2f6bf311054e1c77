"""Tell a repair from a dilution, which removes revealing values from only some of their sources."""

import math
from dataclasses import replace

import numpy as np

from fairsql.core.arrays import Floats, Ints, add_up
from fairsql.metrics.coding import NULL
from fairsql.metrics.proxies.counts import Counts
from fairsql.metrics.proxies.strength import MIN_ROWS, Crosstab, rounded, strength
from fairsql.metrics.proxies.text_bins import text_bin_codes

# Rows count as harmless only if their strength is this many standard errors under the threshold.
_STANDARD_ERRORS = 3


def left_behind(before: Counts, after: Ints, source: Ints) -> float:
    """The strength that a switch of sources took away from values that other sources still show.

    `before` has unsummed cells, and `after` and `source` give each one's new value and source.
    The result is 0 where the values that gave a group away are gone, or mean nothing elsewhere.
    """
    views: list[Ints] = [np.arange(len(before.repeats))]
    if before.ordered:
        views.append(before.bin_codes())
    views += (each.codes for each in text_bin_codes(before).values())
    return max(_left_behind(before, after, source, codes) for codes in views)


def plainly_harmless(counts: Counts, threshold: float) -> bool:
    """Whether these rows pass by more than chance could explain. No rows at all are harmless."""
    if not counts.measured:
        return True
    # The standard error of an R-squared that is at the threshold.
    error = 2 * math.sqrt(threshold) * (1 - threshold) / math.sqrt(counts.measured)
    return strength(counts) + _STANDARD_ERRORS * error <= threshold


def _left_behind(before: Counts, after: Ints, source: Ints, codes: Ints) -> float:
    size = codes.max() + 1
    before = replace(before, value=codes[before.value], repeats=np.ones(size))
    after = codes[after]
    removed = (before.value != after) & (before.value != NULL) & (before.rows > 0)
    # A source that takes a value's place in some rows is its replacement, even if it has it too.
    replaced = source[removed] * size + before.value[removed]
    left = (after != NULL) & ~np.isin(source * size + after, replaced)
    parts = before.only(removed), replace(before, value=after).only(left)
    rows = add_up(before.stratum, before.rows, len(before.strata.values))
    agreements = (
        _agreement(margin.totals(rows), *(Crosstab.of(part, margin) for part in parts))
        for margin in before.strata.groupings
    )
    return float(rounded(max(each.max(initial=0) for each in agreements)))


def _agreement(inside: Floats, removed: Crosstab, left: Crosstab) -> Floats:
    """For each group, the variance explained in the removed rows by what the rows left still say.

    It multiplies the deviations of two separate sets of rows, so that their noise cancels out.
    """
    groups, n = len(inside), inside.sum()
    share = inside / max(1, n)
    sizes = left.by_value
    mix = left.people / sizes[left.value]
    gone = removed.by_value * (sizes > 0)
    _, in_removed, in_left = np.intersect1d(
        removed.value * groups + removed.group, left.value * groups + left.group, True, True
    )
    covariance = (
        add_up(left.group[in_left], removed.people[in_removed] * mix[in_left], groups)
        - share * add_up(removed.group, removed.people * (sizes[removed.value] > 0), groups)
        - share * add_up(left.group, gone[left.value] * mix, groups)
        + share**2 * gone.sum()
    )
    testable = np.minimum(inside, n - inside) >= MIN_ROWS
    return np.where(testable, covariance / np.maximum(1, inside * (1 - share)), 0.0)
