"""Coarsen the columns step by step, each time where most bias goes for least of the label.

Bias and label are both judged by a fit over all the columns, so a step earns nothing while another
column makes up for it, and columns that leak together are repaired together.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from fairsql.core.arrays import Floats, add_up
from fairsql.methods.default.evaluator import Interventions
from fairsql.methods.learning.additive import Additive, spans
from fairsql.methods.learning.levels import Feature
from fairsql.metrics.coding import codes
from fairsql.plan.interventions import Coarsening, Empty

# The bias of several fits. Of each it is told the covariances of the label's fit with every
# target's fit, and those fits' variances, both on the last axis, the label first.
Bias: TypeAlias = Callable[[Floats, Floats], Floats]
# A feature's levels that are shown as one. None where it is emptied.
_Sets: TypeAlias = tuple[tuple[int, ...], ...] | None

# Losing a whole column's information counts as losing this share of what is known of the label.
_INFORMATION = 0.002
_FINE_BINS = 100


class _Step(NamedTuple):
    sets: dict[Feature, _Sets]
    label_numbers: Floats


class ColumnPath:
    """The plans from `start`, at place 0, to one in which no step lowers the bias any more.

    Args:
        features: All that a model gets under `start`. Only the `free` ones are changed.
        targets: What to keep of the label, and then what the bias is about.
    """

    def __init__(
        self,
        additive: Additive,
        start: Interventions,
        features: Sequence[Feature],
        free: Collection[str],
        targets: Floats,
        bias: Bias,
    ) -> None:
        self._additive, self._start, self._bias = additive, start, bias
        self._features = additive.telling(features, targets)
        self._spans = dict(zip(self._features, spans(self._features), strict=True))
        self._inverse = additive.inverse(self._features)
        sums = additive.sums(self._features, targets)
        self._numbers = sums @ self._inverse
        self._explained = self._numbers @ sums.T / additive.weights.sum()
        self._mean = np.average(targets[0], weights=additive.weights)
        self._known = self._explained[0, 0] or 1.0

        changeable = [each for each in self._features if each.column.name in free]
        self._sizes = {f: add_up(f.levels, additive.weights, f.size) + 1e-9 for f in changeable}
        sets: dict[Feature, _Sets] = {f: tuple((n,) for n in range(1, f.size)) for f in changeable}
        self._steps = [_Step(sets, self._numbers[0].copy())]
        residuals = targets[0] - self.label_fit(0)
        self._detail = {each: self._detail_of(each, residuals) for each in changeable}
        while sets := self._stepped(sets):
            self._steps.append(_Step(sets, self._numbers[0].copy()))
        # What has no levels can still leak, as a text with a value for every few people does.
        self._unseen = [f for f in features if f.column.name in free and f not in self._spans]

    def __len__(self) -> int:
        return len(self._steps)

    def plan(self, place: int) -> Interventions:
        """One place past the last, every free column is empty."""
        chosen = self._steps[place].sets if place < len(self) else {}
        rest = [] if chosen else [*self._steps[0].sets, *self._unseen] * (place == len(self))
        changes: dict[str, Coarsening | None] = {
            feature.column.name: feature.coarsened(sets) if sets else Empty(feature.column.name)
            for feature, sets in (chosen | dict.fromkeys(rest)).items()
        }
        stays = (
            c for c in self._start if not (isinstance(c, Coarsening) and c.attribute in changes)
        )
        return frozenset([*stays, *filter(None, changes.values())])

    def label_fit(self, place: int) -> Floats:
        fitted = np.concatenate([[self._mean], self._steps[place].label_numbers])
        return np.asarray(self._additive.predict(self._features, fitted[None])[0])

    def first_that(self, passes: Callable[[int], bool], end: int) -> int:
        """By bisection, as if every later place passed too. `end` if none before it does."""
        low, high = 0, end
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if passes(middle) else (middle + 1, high)
        return low

    def _stepped(self, sets: dict[Feature, _Sets]) -> dict[Feature, _Sets]:
        """Take the best step. Empty if there is none."""
        moves = [move for f, own in sets.items() if own for move in self._moves(f, own)]
        if not moves or (best := max(moves, key=lambda move: move[0]))[0] <= 0:
            return {}
        _, feature, after, joined = best
        first, *others = self._spans[feature].start + np.array(joined)
        # Least squares under the constraint that these levels have one number.
        across = self._inverse[:, others] - self._inverse[:, [first]]
        solved = np.linalg.solve(across[others] - across[first], across.T)
        apart = self._numbers[:, others] - self._numbers[:, [first]]
        self._explained = self._explained - self._lost(feature, joined)
        self._numbers = self._numbers - apart @ solved
        self._inverse = self._inverse - across @ solved
        self._detail[feature] = 0.0
        return {**sets, feature: after}

    def _moves(
        self, feature: Feature, sets: tuple[tuple[int, ...], ...]
    ) -> Iterator[tuple[float, Feature, _Sets, list[int]]]:
        """Emptying it and its best merge, each with its worth and the levels that it joins."""
        heads, sizes = [each[0] for each in sets], self._sizes[feature]
        whole = float(-sizes @ np.log(sizes / sizes.sum())) + 1e-9
        totals = np.array([sizes[0], *(sizes[list(each)].sum() for each in sets)])
        left = -totals @ np.log(totals / totals.sum())
        lost = self._lost(feature, [0, *heads])
        worth = self._worth(feature, lost[0], np.diag(lost), np.array(left / whole))
        yield float(worth), feature, None, [0, *heads]
        if len(sets) < 2 + (sizes[0] < 1):
            return
        places = range(len(sets))
        pairs = pairwise(places) if feature.column.is_ordered else combinations(places, 2)
        a, b = np.array(list(pairs)).T
        i, j = (self._spans[feature].start + np.array(heads)[each] for each in (a, b))
        spread = self._inverse[i, i] + self._inverse[j, j] - 2 * self._inverse[i, j]
        apart = (self._numbers[:, i] - self._numbers[:, j]).T
        apart /= np.sqrt(spread * self._additive.weights.sum())[:, None]
        x, y = totals[a + 1], totals[b + 1]
        bits = x * np.log1p(y / x) + y * np.log1p(x / y)
        worths = self._worth(feature, apart * apart[:, :1], apart**2, bits / whole)
        one, other = a[best := worths.argmax()], b[best]
        after = [*sets[:one], sets[one] + sets[other], *sets[one + 1 : other], *sets[other + 1 :]]
        yield float(worths[best]), feature, tuple(after), [heads[one], heads[other]]

    def _lost(self, feature: Feature, joined: Sequence[int]) -> Floats:
        first, *others = self._spans[feature].start + np.array(joined)
        across = self._inverse[np.ix_([first, *others], others)]
        across = across - self._inverse[[first, *others], first][:, None]
        apart = self._numbers[:, others] - self._numbers[:, [first]]
        lost = apart @ np.linalg.solve(across[1:] - across[0], apart.T)
        return np.asarray(lost / self._additive.weights.sum())

    def _worth(
        self, feature: Feature, covariances: Floats, variances: Floats, information: Floats
    ) -> Floats:
        """The bias that goes for each unit of loss, where so much less is explained."""
        now = self._explained[0], np.diag(self._explained)
        gone = self._bias(*now) - self._bias(now[0] - covariances, now[1] - variances)
        label = (variances[..., 0] + self._detail[feature]) / self._known
        return np.asarray(gone / (label + _INFORMATION * information + 1e-12))

    def _detail_of(self, feature: Feature, residuals: Floats) -> float:
        """What a number says of the label within its levels, which any binning loses."""
        if not feature.column.is_ordered:
            return 0.0
        weights, fine = self._additive.weights, codes(feature.shown, _FINE_BINS)
        sums, sizes = np.bincount(fine, weights * residuals), np.bincount(fine, weights)
        by_chance = (sizes > 0).sum() * self._additive.spread(residuals) ** 2
        return float(max(0, sums**2 @ (1 / (sizes + 1e-9)) - by_chance) / weights.sum())
