"""The default method's objective: bias beyond the goals, against information lost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from fairsql.methods.front import DIGITS
from fairsql.metrics.measurement import Figures, Measurement
from fairsql.metrics.representation import distances
from fairsql.options.goals import Goals

# The weights of the paper's experiments.
BIAS_WEIGHT = 0.7
LOSS_WEIGHT = 0.3
# An excess is divided by its baseline value, or by this, so that a tiny one does not dominate.
MIN_SCALE = 0.05


@dataclass(frozen=True)
class Score:
    """`bias` is the scaled excesses' part of the cost, from 0, and 1 for a baseline far off."""

    proxy_excess: float
    representation_excess: float
    bias: float
    loss: float

    @property
    def fair(self) -> bool:
        return self.proxy_excess == 0 and self.representation_excess == 0

    @property
    def cost(self) -> float:
        return cost(self.bias, self.loss)


def cost(bias: float, loss: float) -> float:
    return round(BIAS_WEIGHT * bias + LOSS_WEIGHT * loss, DIGITS)


@dataclass(frozen=True, eq=False)
class Objective:
    """Given the rows, every term is a sum over attributes, which the search relies on."""

    goals: Goals
    desired: Mapping[str, float]
    baseline: Measurement

    def score(self, measured: Measurement, diluted: Mapping[str, float] | None = None) -> Score:
        """`diluted` has the strengths to charge for attributes that were only watered down."""
        strengths = {**measured.proxies, **(diluted or {})}
        proxy = math.fsum(self.excess(name, strength) for name, strength in strengths.items())
        representation = self.representation_excess(measured.shares)
        loss = math.fsum(self.loss(name, each) for name, each in measured.attributes.items())
        return Score(proxy, representation, self.bias(proxy, representation), loss)

    def excess(self, attribute: str, strength: float) -> float:
        threshold = self.goals.proxy_threshold
        if threshold is None or attribute in self._exempt:
            return 0.0
        return max(0.0, strength - threshold)

    def representation_excess(self, shares: Mapping[str, float]) -> float:
        return math.fsum(distances(shares, self.desired, self.goals.tolerance).values())

    def bias(self, proxy_excess: float, representation_excess: float = 0.0) -> float:
        proxy_scale, representation_scale = self._scales
        active = (self.goals.proxy_threshold is not None) + bool(self.desired)
        scaled = proxy_excess / proxy_scale + representation_excess / representation_scale
        return scaled / max(1, active)

    def gone(self, attribute: str, figures: Figures) -> float:
        """The share of an attribute's baseline information that is gone."""
        before = self.baseline.attributes[attribute].information
        return max(0.0, round(1 - figures.information / before, DIGITS + 2)) if before else 0.0

    def loss(self, attribute: str, figures: Figures) -> float:
        """An attribute's part of the loss."""
        return self.gone(attribute, figures) / len(self.baseline.attributes)

    @cached_property
    def _exempt(self) -> frozenset[str]:
        return frozenset(self.goals.exempt)

    @cached_property
    def _scales(self) -> tuple[float, float]:
        proxy = math.fsum(self.excess(*each) for each in self.baseline.proxies.items())
        representation = self.representation_excess(self.baseline.shares)
        return max(MIN_SCALE, proxy), max(MIN_SCALE, representation)
