"""How far apart a model's rates are between groups, with 95% intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.core.groups import UNKNOWN
from fairsql.metrics.intervals import SMALL_GROUP, Mass, interval
from fairsql.metrics.outcomes import Outcomes

TAIL = 0.025


class GapKind(NamedTuple):
    """`key` is its name in a summary, and `rates` are those of `Outcomes` that it compares."""

    key: str
    title: str
    rates: tuple[str, ...]
    is_ratio: bool = False

    def excess(self, figure: float, limit: float) -> float:
        """How far the figure is on the wrong side of the limit."""
        return max(0.0, limit - figure if self.is_ratio else figure - limit)


_SELECTION, _TRUE, _FALSE = "selection_rate", "true_positive_rate", "false_positive_rate"
# Each under the option that limits it.
GAP_KINDS = {
    "max_selection_gap": GapKind("statistical_parity_difference", "selection gap", (_SELECTION,)),
    "min_impact_ratio": GapKind("disparate_impact_ratio", "impact ratio", (_SELECTION,), True),
    "max_opportunity_gap": GapKind("equal_opportunity_difference", "opportunity gap", (_TRUE,)),
    "max_odds_gap": GapKind("equalised_odds_difference", "odds gap", (_TRUE, _FALSE)),
}
# The gaps that `max_harm` guards.
HARMS = GAP_KINDS["max_selection_gap"], GAP_KINDS["max_opportunity_gap"]


@dataclass(frozen=True)
class Gap:
    """A difference or a ratio between the two groups that are farthest apart.

    Attributes:
        too_small: The groups that were left out, as too few people stand behind their rate.
    """

    value: float
    low: float
    high: float
    too_small: tuple[str, ...]

    def nearest(self, kind: GapKind) -> float:
        """The end of the interval that is toward equality."""
        return self.high if kind.is_ratio else self.low


def gap(
    outcomes: Outcomes, kind: GapKind, tail: float = TAIL, least: int = SMALL_GROUP
) -> Gap | None:
    """None where fewer than two groups can be compared, or a ratio would be of nobody selected.

    The widest of many noisy differences is too wide, so the end of the interval that is toward
    equality allows for every pair compared (Bonferroni). The other end needs no such allowance.
    """
    usable = [_compared(outcomes, rate, least) for rate in kind.rates]
    if min(map(len, usable)) < 2:
        return None
    pairs = sum(len(each) * (len(each) - 1) // 2 for each in usable)
    reach = _ratio if kind.is_ratio else _difference
    z_near, z_far = (NormalDist().inv_cdf(1 - share) for share in (tail / pairs, tail))
    value, near, far = (
        max(reach(each, z) for each in usable) for z in (0.0, -z_near, z_far)
    )  # fmt: skip
    small = [g for g in outcomes.groups if g != UNKNOWN and any(g not in each for each in usable)]
    if not kind.is_ratio:
        return Gap(value, max(0.0, near), far, tuple(small))
    if not any(part.weight for each in usable for part, _ in each.values()):
        return None
    ratio, high, low = np.exp([-value, -max(0.0, near), -far]).tolist()
    return Gap(round(ratio, 15), round(low, 15), high, tuple(small))


def compared_rates(outcomes: Outcomes) -> dict[str, dict[str, float]]:
    """By rate and group, the figures that `gap` is taken between."""
    return {
        rate: {g: p.weight / w.weight for g, (p, w) in _compared(outcomes, rate).items()}
        for rate in (_SELECTION, _TRUE, _FALSE)
    }


def _compared(
    outcomes: Outcomes, rate: str, least: int = SMALL_GROUP
) -> dict[str, tuple[Mass, Mass]]:
    masses = outcomes.masses(rate).items()
    return {g: (p, w) for g, (p, w) in masses if g != UNKNOWN and w.rows >= least and w.weight}


def _ends(masses: Mapping[str, tuple[Mass, Mass]], z: float) -> tuple[Floats, Floats, Floats]:
    """Each group's rate, and the ends of its interval that widen a gap, or for z < 0 narrow it."""
    rates = np.array([part.weight / whole.weight for part, whole in masses.values()])
    low, high = np.array([interval(*pair, abs(z)) for pair in masses.values()]).T
    return (rates, high, low) if z >= 0 else (rates, low, high)


def widest(rates: Floats, as_higher: Floats, as_lower: Floats, z: float) -> float:
    """Newcombe's bound on the difference of two rates, for the pair where it is largest."""
    reach = np.hypot((as_higher - rates)[:, None], (as_lower - rates)[None, :])
    bounds = rates[:, None] - rates[None, :] + np.sign(z) * reach
    np.fill_diagonal(bounds, -np.inf)
    return float(bounds.max())


def _difference(masses: Mapping[str, tuple[Mass, Mass]], z: float) -> float:
    return widest(*_ends(masses, z), z)


def _ratio(masses: Mapping[str, tuple[Mass, Mass]], z: float) -> float:
    """The same on a scale of logarithms, where a rate of zero is just a very small one."""
    rates, as_higher, as_lower = (np.log(np.maximum(each, 1e-30)) for each in _ends(masses, z))
    return widest(rates, as_higher, as_lower, z)
