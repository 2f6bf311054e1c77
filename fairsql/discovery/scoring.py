"""Turn evidence into probabilities. What is measured is code, and how much it counts is data.

A model adds up one weight for each feature of a candidate. Candidates that exclude each other
share one probability between them, along with "none of these", whose sum is zero. The scripts in
`fitting/` write the weights.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

# A feature's name -> how far it holds, mostly from 0 to 1. A feature that is absent is 0.
Evidence: TypeAlias = Mapping[str, float]

WEIGHTS = Path(__file__).with_name("weights")
# The feature that every candidate has.
PRIOR = "prior"


@dataclass(frozen=True, eq=False)
class Model:
    """
    >>> model = Model({"prior": -2.0, "same name": 2.0})
    >>> model.probability({"same name": 1})
    0.5
    >>> [round(p, 2) for p in model.probabilities([{"same name": 1}, {"same name": 1}])]
    [0.33, 0.33]
    """

    weights: Mapping[str, float]

    def log_odds(self, evidence: Evidence) -> float:
        """Against "none of these". A feature without a weight is an error: refit the model."""
        weights = self.weights
        return weights[PRIOR] + sum(weights[name] * value for name, value in evidence.items())

    def probability(self, evidence: Evidence) -> float:
        """Of a candidate that has no rival."""
        return self.probabilities([evidence])[0]

    def probabilities(self, rivals: Sequence[Evidence]) -> list[float]:
        """Of candidates of which at most one is right."""
        return shares([self.log_odds(evidence) for evidence in rivals])

    def reasons(self, evidence: Evidence, most: int = 3) -> list[str]:
        """The features that speak most for a candidate, the strongest first."""
        counts = {name: self.weights[name] * value for name, value in evidence.items()}
        return sorted((n for n in counts if counts[n] > 0), key=lambda n: -counts[n])[:most]


def shares(log_odds: Sequence[float]) -> list[float]:
    """The probability of each rival. What they leave of 1 is that of "none of these"."""
    sums = np.array([0.0, *log_odds])
    odds = np.exp(sums - sums.max())
    return [float(share) for share in odds[1:] / odds.sum()]


@cache
def load_models(name: str) -> Mapping[str, Model]:
    """The models in `weights/<name>.json`, by what they judge."""
    stored = json.loads((WEIGHTS / f"{name}.json").read_text(encoding="utf-8"))
    return {judged: Model(weights) for judged, weights in stored.items()}
