"""The mean of a numeric label or prediction, and the prediction's errors, by group."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlglot import exp

from fairsql.core.groups import UNKNOWN, in_order
from fairsql.core.masking import MIN_PEOPLE
from fairsql.errors import OptionError
from fairsql.metrics.intervals import steady
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.metrics.models.gaps import TAIL, widest
from fairsql.sql import syntax

_UNPAIRED = "CASE WHEN ($y IS NULL) <> ($p IS NULL) THEN CAST(1 AS DOUBLE) END"
_ROOT = "root_mean_squared_error"
_SIZES = ("mean_absolute_error", _ROOT)
# The last digits of a sum of floats depend on the order of adding.
_DIGITS = 12
# The square of a larger value, times a weight, could overflow.
_LARGEST = 1e100
# Sums are taken around a value near the mean, as their squares would otherwise drown the spread.
_SUMS = ("sum($w)", "sum($w * $w)", "sum($w * $d)", "sum($w * $d * $d)")


@dataclass(frozen=True)
class _Mean:
    """`size` is Kish's effective size, and `error` the standard error, which one row lacks."""

    value: float
    size: float
    error: float | None
    is_size: bool = False
    is_squared: bool = False

    @property
    def figure(self) -> float:
        return self._shown(self.value)

    def ends(self, tail: float) -> tuple[float, float] | None:
        """Student's interval."""
        from scipy.special import stdtrit  # Slow to import, and most audits have no means.

        if self.error is None:
            return None
        reach = float(stdtrit(max(1.0, self.size - 1), 1 - tail)) * self.error
        return self._shown(self.value - reach), self._shown(self.value + reach)

    def _shown(self, value: float) -> float:
        value = max(0.0, value) if self.is_size else value
        return math.sqrt(value) if self.is_squared else value


def error_figures(
    data: MeasuredTable, label: exp.Expr, prediction: exp.Expr, erased: Iterable[str]
) -> tuple[dict[str, Any], dict[str, int]]:
    """Over the rows that have both. A positive mean error says that the prediction is too high.

    With them come the groups in which a few people have only one of the two, and how many.
    """
    patterns = {"mean_error": "$e", _SIZES[0]: "abs($e)", _ROOT: "$e * $e"}
    error = syntax.fill("$p - $y", p=prediction, y=label)
    values = {name: syntax.fill(pattern, e=error) for name, pattern in patterns.items()}
    values["unpaired"] = syntax.fill(_UNPAIRED, y=label, p=prediction)
    figures = mean_figures(data, values, erased)
    unpaired = figures.pop("unpaired")
    return figures, unpaired["few_people"]


def mean_figures(
    data: MeasuredTable, values: Mapping[str, exp.Expr], erased: Iterable[str]
) -> dict[str, Any]:
    """For each DOUBLE, its weighted mean: overall, by group, and how far apart the groups are."""
    scales, totals = _scales(data, values), []
    for value, (centre, _) in zip(values.values(), scales, strict=True):
        weight = syntax.cast(data.row_weight(), "DOUBLE")
        weight = syntax.fill("CASE WHEN $v IS NOT NULL THEN $w END", v=value, w=weight)
        offset = syntax.fill("$v - $centre", v=value, centre=syntax.literal(centre))
        totals += [syntax.fill(f"coalesce({each}, 0)", w=weight, d=offset) for each in _SUMS]
        person = syntax.column(data.person) if data.person else syntax.literal(1)
        counted = f"count({'DISTINCT' * bool(data.person)} CASE WHEN $w > 0 THEN $id END)"
        totals.append(syntax.fill(counted, w=weight, id=person))
    found = {
        row[0]: np.array(row[1:], float).reshape(len(values), -1) for row in data.by_group(totals)
    }
    nobody = np.zeros((len(values), len(_SUMS) + 1))
    groups = {group: found.get(group, nobody) for group in in_order({*found, *erased})}
    return {
        name: _figures(name, {g: sums[place] for g, sums in groups.items()}, *scales[place])
        for place, name in enumerate(values)
    }


def _scales(data: MeasuredTable, values: Mapping[str, exp.Expr]) -> list[tuple[float, float]]:
    """For each value, a round number near its mean, and its typical size."""
    patterns = ("avg($v)", "avg(abs($v))", "max(abs($v))")
    figures = [syntax.fill(pattern, v=value) for value in values.values() for pattern in patterns]
    (row,) = data.engine.fetch(syntax.select(figures, data.table))
    found = np.array([figure or 0 for figure in row], float).reshape(len(values), -1)
    if not (found[:, 2] < _LARGEST).all():
        raise OptionError(
            "The label or the prediction has numbers too large to be averaged. Correct them, or "
            "leave those rows out."
        )
    return [(float(f"{mean:.9g}"), float(size)) for mean, size, _ in found]


def _figures(name: str, sums: Mapping[str, Any], centre: float, scale: float) -> dict[str, Any]:
    def mean_of(weight: float, squares: float, first: float, second: float) -> _Mean | None:
        if not weight:
            return None
        size, shift = weight**2 / squares, first / weight
        variance = max(0.0, second / weight - shift**2)
        error = math.sqrt(variance / (size - 1)) if round(size, 9) > 1 else None
        return _Mean(centre + shift, size, error, name in _SIZES, name == _ROOT)

    def rounded(figure: float) -> float:
        size = math.sqrt(scale) if name == _ROOT else scale
        return round(float(figure), _DIGITS - math.floor(math.log10(size or 1))) + 0.0

    def rounded_ends(ends: tuple[float, float] | None) -> list[float] | None:
        return list(map(rounded, ends)) if ends else None

    means = {group: mean_of(*each[:-1]) for group, each in sums.items()}
    by_group = {group: rounded(mean.figure) if mean else None for group, mean in means.items()}
    everyone = mean_of(*sum((each[:-1] for each in sums.values()), np.zeros(len(_SUMS))))
    figures: dict[str, Any] = {
        "overall": everyone and rounded(everyone.figure),
        "by_group": by_group,
        "intervals": {g: mean and rounded_ends(mean.ends(TAIL)) for g, mean in means.items()},
        **spread(name, by_group),
        "difference_interval": None,
        "few_people": {g: int(each[-1]) for g, each in sums.items() if 0 < each[-1] < MIN_PEOPLE},
    }
    if figures["difference"] is not None:
        ends = _gap_ends([mean for g, mean in means.items() if mean and g != UNKNOWN])
        figures["difference"] = rounded(figures["difference"])
        figures["difference_interval"] = rounded_ends(ends)
    return figures


def spread(name: str, by_group: Mapping[str, float | None]) -> dict[str, Any]:
    """The lowest and the highest group in one mean, and how far apart they are."""
    known = {g: value for g, value in by_group.items() if g != UNKNOWN and value is not None}
    if len(known) < 2:
        return dict.fromkeys(["lowest", "highest", "difference", "ratio"])
    low, high = (pick(known, key=known.__getitem__) for pick in (min, max))
    has_ratio = name != "mean_error" and known[low] >= 0 and known[high] > 0
    return {
        "lowest": low,
        "highest": high,
        "difference": known[high] - known[low],
        "ratio": steady(known[low] / known[high]) if has_ratio else None,
    }


def _gap_ends(means: list[_Mean]) -> tuple[float, float] | None:
    """As for rates, the end that is toward equality allows for every pair of groups."""
    if any(mean.error is None for mean in means):
        return None
    figures, pairs = np.array([mean.figure for mean in means]), math.comb(len(means), 2)
    low, high = np.array([mean.ends(TAIL / pairs) for mean in means]).T
    near = widest(figures, low, high, -1)
    low, high = np.array([mean.ends(TAIL) for mean in means]).T
    return max(0.0, near), widest(figures, high, low, 1)
