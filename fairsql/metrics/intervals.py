"""Confidence intervals for shares and rates, with or without survey weights."""

import math
from dataclasses import dataclass
from statistics import NormalDist

# Below this, a rate's interval is wider than a third of its whole range.
SMALL_GROUP = 30
_Z = NormalDist().inv_cdf(0.975)
# The last digits of a sum of floats depend on the order of adding.
_DIGITS = 12


@dataclass(frozen=True)
class Mass:
    """Some rows: how many, the sum of their weights, and the sum of the weights' squares."""

    rows: int = 0
    weight: float = 0.0
    squares: float = 0.0

    def __add__(self, other: "Mass") -> "Mass":
        return Mass(
            self.rows + other.rows, self.weight + other.weight, self.squares + other.squares
        )

    @property
    def effective_rows(self) -> float:
        """Kish's size: how many unweighted rows would be as precise."""
        return self.weight**2 / self.squares if self.squares else 0.0


def rate(part: Mass, whole: Mass) -> float | None:
    return steady(part.weight / whole.weight) if whole.weight else None


def interval(part: Mass, whole: Mass, z: float = _Z) -> list[float] | None:
    """Wilson's interval for `rate`, by default the 95% one."""
    if not (n := whole.effective_rows):
        return None
    p = min(1.0, part.weight / whole.weight)
    centre = p + z**2 / (2 * n)
    reach = z * math.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
    return [abs(steady((centre + side * reach) / (1 + z**2 / n))) for side in (-1, 1)]


def steady(figure: float) -> float:
    return round(figure, _DIGITS) if abs(figure) < 1 else float(f"{figure:.{_DIGITS + 1}g}")
