"""Bring groups' shares within tolerance: by dropping the fewest rows, or adding the fewest."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.options.goals import SLACK

# Rounding to whole rows can rule out totals near the best one. So many are tried at a time.
_TOTALS_AT_ONCE = 256
# Past this many times the present rows, collecting more is no answer.
_MAX_GROWTH = 10**6
_MAX_TOTALS_TRIED = 10**6
_HALVINGS = 80


def distances(
    shares: Mapping[str, float], desired: Mapping[str, float], tolerance: float
) -> dict[str, float]:
    """How far beyond the tolerance each group is, for those that are."""
    beyond = {group: abs(shares.get(group, 0) - s) - tolerance for group, s in desired.items()}
    return {group: distance for group, distance in beyond.items() if distance > SLACK}


def fewest_dropped(
    sizes: Mapping[str, int], desired: Mapping[str, float], tolerance: float
) -> dict[str, int] | None:
    """Each group's rows after the least dropping, or None. A wanted group is never wiped out."""
    rows = np.array(list(sizes.values()), dtype=float)
    at_least = np.array([float(desired.get(group) != 0) for group in sizes])
    return _Balance(sizes, desired, tolerance, at_least, rows).nearest(limit=1)


def fewest_added(
    sizes: Mapping[str, int], desired: Mapping[str, float], tolerance: float
) -> dict[str, int] | None:
    """Each group's rows after the least adding, or None where no number of rows would do."""
    rows = np.array(list(sizes.values()), dtype=float)
    balance = _Balance(sizes, desired, tolerance, rows, np.full(len(rows), np.inf))
    return balance.nearest(limit=int(rows.sum()) * _MAX_GROWTH)


@dataclass(frozen=True, eq=False)
class _Balance:
    """Whole numbers of rows, between `least` and `most`, whose shares are within tolerance."""

    sizes: Mapping[str, int]
    desired: Mapping[str, float]
    tolerance: float
    least: Floats
    most: Floats

    def nearest(self, limit: int) -> dict[str, int] | None:
        """The solution whose total is nearest the present one, on the way to `limit`."""
        present = sum(self.sizes.values())
        step = 1 if limit > present else -1
        start = (
            _last_where(self._rules_out, present, limit) if self._rules_out(present) else present
        )
        start = math.floor(start) if step > 0 else math.ceil(start)
        totals = range(start, limit + step, step)[:_MAX_TOTALS_TRIED]
        for first in range(0, len(totals), _TOTALS_AT_ONCE):
            tried = np.array(totals[first : first + _TOTALS_AT_ONCE], dtype=float)
            low, high = self._bounds(tried[:, None])
            low, high = np.ceil(low), np.floor(high)
            fits = (low <= high).all(1) & (low.sum(1) <= tried) & (tried <= high.sum(1))
            if fits.any():
                at = fits.argmax()
                rows = self._shared_out(tried[at], low[at], high[at])
                return dict(zip(self.sizes, map(int, rows), strict=True))
        return None

    @cached_property
    def _wanted(self) -> Floats:
        return np.array([self.desired.get(group, np.nan) for group in self.sizes])

    def _bounds(self, total: Floats | float) -> tuple[Floats, Floats]:
        reach = self.tolerance + SLACK / 2
        low = np.nan_to_num(self._wanted - reach, nan=0) * total
        high = np.nan_to_num(self._wanted + reach, nan=1) * total
        return np.maximum(low, self.least), np.minimum(high, self.most)

    def _rules_out(self, total: float) -> bool:
        """Whether even fractions of rows could not make up this total from the rows at hand."""
        low, high = self._bounds(total)
        if np.isinf(self.most).all():
            return bool((self.least > high).any() or low.sum() > total)
        return bool((low > self.most).any() or high.sum() < total)

    def _shared_out(self, total: float, low: Floats, high: Floats) -> Floats:
        """Stay near the desired shares. Groups with none keep their proportions."""
        free = np.isnan(self._wanted) * np.array(list(self.sizes.values()))
        rest = (1 - np.nansum(self._wanted)) * free / max(1, free.sum())
        weights = np.maximum(np.nan_to_num(self._wanted) + rest, 1e-9)

        def rows_at(level: float) -> Floats:
            rows: Floats = np.clip(np.floor(level * weights), low, high)
            return rows

        level = _last_where(lambda at: rows_at(at).sum() <= total, 0, 2 * total / weights.min())
        rows = rows_at(level)
        for group in np.argsort((rows + 1) / weights, kind="stable"):
            rows[group] += min(total - rows.sum(), high[group] - rows[group], 1)
        return rows


def _last_where(holds: Callable[[float], bool], start: float, end: float) -> float:
    """By bisection, the last point from `start` toward `end` at which a condition holds."""
    for _ in range(_HALVINGS):
        middle = (start + end) / 2
        start, end = (middle, end) if holds(middle) else (start, middle)
    return start
