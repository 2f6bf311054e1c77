"""Least squares with one number for each level of each feature. A fit takes milliseconds."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from fairsql.core.arrays import Floats, add_up
from fairsql.methods.learning.levels import Feature
from fairsql.methods.learning.sample import CHECK, People
from fairsql.plan.scorecard import POINTS, Scorecard

# Each level's number is drawn toward 0 as if by so many more rows.
_PRIOR_ROWS = 20
# The work grows with the square of the features.
_MOST_FEATURES = 40
# A scorecard leaves out a term whose spread is below this part of the whole score's.
_FAINT = 0.04


class Additive:
    """Fits to the tuning's people, each with this emphasis. A target is a row of a matrix."""

    def __init__(self, people: People, emphasis: Floats | float = 1.0) -> None:
        weights = people.weight * people.tuning * emphasis
        self.weights = weights * (weights.sum() / (weights @ weights))
        self._fold = people.fold
        self._counts: dict[tuple[Feature, Feature], Floats] = {}

    def telling(self, features: Sequence[Feature], targets: Floats) -> list[Feature]:
        """The features that have levels, or those of them that say most about some target."""
        usable = [feature for feature in features if feature.size > 1]
        if len(usable) <= _MOST_FEATURES:
            return usable
        explained = [
            np.einsum("tl,tl->t", sums := self.sums([each], targets), sums @ self.inverse([each]))
            for each in usable
        ]
        places = np.argsort(np.argsort(-np.array(explained), axis=0), axis=0).min(axis=1)
        return [usable[n] for n in np.sort(np.argsort(places, kind="stable")[:_MOST_FEATURES])]

    def fit(self, features: Sequence[Feature], targets: Floats, without: int = CHECK) -> Floats:
        """Each target's mean, and then its number for every level. One fold is left out."""
        weights = self.weights * (self._fold != without)
        numbers = self.sums(features, targets, without) @ self.inverse(features, without)
        return np.column_stack([targets @ weights / weights.sum(), numbers])

    def sums(self, features: Sequence[Feature], targets: Floats, without: int = CHECK) -> Floats:
        """Each level's total of each target, less the target's mean."""
        weights = self.weights * (self._fold != without)
        centred = (targets - (targets @ weights / weights.sum())[:, None]) * weights
        totals = [[add_up(f.levels, row, f.size) for f in features] for row in centred]
        return np.array([np.concatenate([[], *row]) for row in totals])

    def inverse(self, features: Sequence[Feature], without: int = CHECK) -> Floats:
        """Of the matrix of the normal equations."""
        at = dict(zip(features, spans(features), strict=True))
        matrix = np.zeros([sum(feature.size for feature in features)] * 2)
        for one, other in combinations_with_replacement(features, 2):
            counts = self._together(one, other)
            matrix[at[one], at[other]] = both = counts.sum(axis=0) - counts[without]
            matrix[at[other], at[one]] = both.T
        return np.asarray(np.linalg.inv(matrix + _PRIOR_ROWS * np.eye(len(matrix))), np.float64)

    def predict(self, features: Sequence[Feature], fitted: Floats) -> Floats:
        total = np.repeat(fitted[:, :1], len(self.weights), axis=1)
        for feature, span in zip(features, spans(features), strict=True):
            total += fitted[:, 1:][:, span][:, feature.levels]
        return total

    def scorecard(self, features: Sequence[Feature], fitted: Floats) -> tuple[Scorecard, Floats]:
        """One target's fit in whole points, and the score that it gives each row."""
        least = _FAINT * self.spread(self.predict(features, fitted[None])[0])
        start, terms, scores = fitted[0], [], np.zeros(len(self.weights))
        for feature, span in zip(features, spans(features), strict=True):
            points = np.rint(POINTS * fitted[1:][span]).astype(np.int64)
            if self.spread(own := points[feature.levels] / POINTS) > least:
                terms.append(feature.term(points.tolist()))
                scores += own
            else:
                start += np.average(own, weights=self.weights)
        card = Scorecard(round(POINTS * float(start)), tuple(terms))
        return card, scores + card.start / POINTS

    def spread(self, values: Floats) -> float:
        deviations = values - np.average(values, weights=self.weights)
        return float(np.sqrt(np.average(deviations**2, weights=self.weights)))

    def _together(self, one: Feature, other: Feature) -> Floats:
        """The weight in each fold of each pair of levels."""
        if (one, other) not in self._counts:
            shape = CHECK + 1, one.size, other.size
            cell = (self._fold * one.size + one.levels) * other.size + other.levels
            totals = add_up(cell, self.weights, int(np.prod(shape)))
            self._counts[one, other] = totals.reshape(shape)
        return self._counts[one, other]


def spans(features: Sequence[Feature]) -> list[slice]:
    """Where each feature's levels stand among all of them."""
    ends = np.cumsum([feature.size for feature in features], dtype=np.int64).tolist()
    return [slice(end - each.size, end) for each, end in zip(features, ends, strict=True)]
