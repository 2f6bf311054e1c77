"""The published policies.

They are stated for one row at a time, which `batch=1` gives. With a free batch size, all but the
dynamic programme keep each choice for a few draws: so few that it would hardly have changed.
"""

import math

import numpy as np

from fairsql.core.arrays import Floats, Ints
from fairsql.tailoring.policies.optimum import BestSources, row_costs
from fairsql.tailoring.policies.situation import Order, Situation

# A choice is kept for this share of the draws that its group still needs, or of its evidence.
STRIDE = 0.05
# The programme holds P constant. It is solved again when its choice has lost this much of its use.
_DRIFT = 0.2


class DynamicProgramme:
    def __init__(self) -> None:
        self._best: BestSources | None = None
        self._assumed: Floats = np.empty(0)
        self._counts: Ints = np.empty(0, int)

    def order(self, now: Situation) -> Order:
        counts = now.remaining * now.chances.any(axis=0)
        if self._best is not None and (counts <= self._counts).all():
            source = self._best.at(counts)
            if now.chances[source].sum() > (1 - _DRIFT) * (self._assumed[source] @ (counts > 0)):
                return [(source, 1)]
        self._assumed, self._counts = now.chances, counts
        self._best = BestSources(now.chances, now.costs, counts)
        return [(self._best.at(counts), 1)]


class Rule:
    """Picks a group and draws from its cheapest source, keeping other groups' rows too.

    The coupon collector picks the group whose next row is dearest, which for two groups at equal
    costs is the binary rule. The ratio rule picks the group whose remaining rows are dearest.
    """

    def __init__(self, *, weighs_counts: bool, stride: float) -> None:
        self._weighs_counts, self._stride = weighs_counts, stride

    def order(self, now: Situation) -> Order:
        source, draws = _hardest_group(now, now.chances, self._weighs_counts)
        outlook = now.outlook
        wear = outlook.unseen[source] / outlook.novelty[source]
        return [(source, _rows(self._stride * min(draws, wear, outlook.evidence[source].min())))]


class UpperConfidenceBound:
    def __init__(self, stride: float) -> None:
        self._stride = stride

    def order(self, now: Situation) -> Order:
        if untried := _untried(now):
            return untried
        draws, is_open = np.maximum(now.drawn.draws, 1), now.remaining > 0
        overall = now.drawn.found.sum(axis=0) + 1
        frequency = overall[:-1][is_open] / overall.sum()
        observed = now.drawn.found[:, :-1][:, is_open] / draws[:, None]
        doubt = frequency.max() * np.sqrt(2 * math.log(draws.sum()) / draws)
        bound = (observed @ (1 / frequency) + doubt) / now.costs
        source = int(np.where(now.usable, bound, -1).argmax())
        next_fill = (now.remaining[is_open] / np.maximum(observed[source], 1e-12)).min()
        steady = max(min(draws[source], next_fill), now.barren[source])
        return [(source, _rows(self._stride * steady))]


class EpsilonGreedy:
    def __init__(self, random: np.random.Generator, stride: float) -> None:
        self._random, self._stride = random, stride

    def order(self, now: Situation) -> Order:
        if untried := _untried(now):
            return untried
        total = int(now.drawn.draws.sum())
        observed = now.drawn.found[:, :-1] / np.maximum(now.drawn.draws, 1)[:, None]
        observed *= now.usable[:, None] * (now.remaining > 0)
        if not observed.any():
            return _spread(self._random, now, _requests(now, self._stride * total))
        source, draws = _hardest_group(now, observed, weighs_counts=True)
        requests = _requests(now, self._stride * max(min(draws, total), now.barren[source]))
        exploring = self._random.binomial(requests, (math.log(total) / total) ** (1 / 3))
        greedy = [(source, (requests - exploring) * now.batch)] if exploring < requests else []
        return greedy + _spread(self._random, now, exploring)


class RandomSource:
    def __init__(self, random: np.random.Generator, stride: float) -> None:
        self._random, self._stride = random, stride

    def order(self, now: Situation) -> Order:
        # It cannot finish in fewer draws than rows are needed, and hardly in fewer than expected.
        chances = now.chances.sum(axis=0) / now.usable.sum()
        expected = (now.remaining[chances > 0] / chances[chances > 0]).max()
        return _spread(self._random, now, _requests(now, self._stride * expected))


def _hardest_group(now: Situation, chances: Floats, weighs_counts: bool) -> tuple[int, float]:
    """Its cheapest source, and the draws from there that would fill it."""
    costs = row_costs(chances, now.costs)
    hardness = costs.min(axis=0)
    hardness[np.isinf(hardness)] = -1
    group = (hardness * now.remaining if weighs_counts else hardness).argmax()
    source = int(costs[:, group].argmin())
    return source, now.remaining[group] / chances[source, group]


def _untried(now: Situation) -> Order:
    sources = np.flatnonzero(now.usable & (now.drawn.draws == 0))
    return [(source, 1) for source in sources[: _requests(now, now.remaining.sum())].tolist()]


def _spread(random: np.random.Generator, now: Situation, requests: int) -> Order:
    each = random.multinomial(requests, now.usable[now.usable] / now.usable.sum())
    pairs = zip(np.flatnonzero(now.usable).tolist(), each.tolist(), strict=True)
    return [(source, count * now.batch) for source, count in pairs if count]


def _rows(draws: float) -> int:
    return max(1, int(draws))


def _requests(now: Situation, draws: float) -> int:
    return _rows(draws / now.batch)
