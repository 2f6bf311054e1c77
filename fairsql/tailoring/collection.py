"""The collection loop: ask the policy, pay, count, and stop when there is a reason to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from fairsql.core.arrays import Flags, Ints
from fairsql.core.progress import stage
from fairsql.tailoring.draw_counts import DrawCounts
from fairsql.tailoring.market import Market, exact_amount
from fairsql.tailoring.policies.optimum import cheapest
from fairsql.tailoring.policies.outlook import Outlook, look_ahead
from fairsql.tailoring.policies.situation import Policy, Situation
from fairsql.tailoring.providers.known_distributions import KnownDistributions
from fairsql.tailoring.providers.samplers import Delivery, Sampler, TableSampler

Ending: TypeAlias = Literal["met", "budget", "dry", "barren", "failed", "interrupted", "dry run"]

# A callable may never end and never give the group. It is given up once this many of its rows
# running were of no use, and they are more than half of what it gave in this run.
PATIENCE = 10_000
# A free source still must not be drawn from for nothing, so policies see it at this relative cost.
_LEAST_COST = 1e-6
# Bounds the memory of one delivery, and what one request to a callable can put at stake.
_LARGEST_REQUEST = 100_000


class Collection:
    """One run. It goes on from what the samplers have delivered. `on_delivery` hears of each."""

    def __init__(
        self,
        market: Market,
        samplers: Sequence[Sampler],
        prior: KnownDistributions,
        on_delivery: Callable[[int, Delivery], None] | None = None,
    ) -> None:
        self._market, self._samplers, self._on_delivery = market, samplers, on_delivery
        self._prior = replace(prior, fresh=prior.fresh.copy())
        self.drawn = DrawCounts(len(samplers), market.goal.cells)
        for source, sampler in enumerate(samplers):
            if sampler.taken:
                self._record(source, sampler.delivered())
        self._costs = np.maximum(market.costs / (market.costs.max() or 1), _LEAST_COST)
        self._prices = [exact_amount(cost) for cost in market.costs]
        self._left = market.budget
        self._batch = market.batch or 1
        self._has_rows = np.array([not sampler.is_dry for sampler in samplers])
        self._affordable = np.ones(len(samplers), bool)
        self._given_up = np.zeros(len(samplers), bool)
        self._barren = np.zeros(len(samplers), np.int64)
        self._earlier_draws = self.drawn.draws.copy()
        self._check_purse()

    def run(self, policy: Policy, prepare: Callable[[Iterable[int]], object] = list) -> Ending:
        """`prepare` hears which sources are about to be drawn from, to make them ready at once."""
        with stage("Drawing: {done} rows so far") as shown:
            while isinstance(now := self.situation(), Situation):
                shown.done = int(self.drawn.draws.sum())
                needed = now.remaining > 0
                order = policy.order(now)
                prepare(source for source, _ in order)
                for source, rows in order:
                    if self._market.batch is None:
                        self._buy(source, min(rows, _LARGEST_REQUEST), needed)
                        continue
                    for _ in range(max(1, rows // self._batch)):
                        self._buy(source, self._batch, needed)
                self._check_purse()
        return now

    def situation(self) -> Situation | Ending:
        """What the policy is to decide on, or why there is nothing left to decide."""
        market, prior = self._market, self._prior
        outlook: list[Outlook] = []

        def look() -> Outlook:
            if not outlook:
                outlook.append(look_ahead(prior, self.drawn, market.repeating))
            return outlook[0]

        is_open = self._has_rows & self._affordable & ~self._given_up
        remaining = market.goal.missing(
            self.drawn.have, lambda: cheapest(look().chances * is_open[:, None], self._costs)
        )
        if not remaining.any():
            return "met"
        useful = self._has_rows & (~prior.known | (prior.fresh[:, :-1] @ remaining > 0))
        if not (usable := useful & is_open).any():
            if (useful & ~self._affordable).any():
                return "budget"
            return "barren" if useful.any() else "dry"
        facts = remaining, is_open, usable, market.repeating, self._barren, self._batch
        return Situation(market.goal, self.drawn, self._costs, *facts, look)

    def _buy(self, source: int, rows: int, needed: Flags) -> None:
        sampler, price = self._samplers[source], self._prices[source]
        if self._left is not None and price:
            rows = min(rows, self._left // price)
        if rows < self._batch or sampler.is_dry:
            return
        delivery = sampler.draw(rows)
        if self._on_delivery:
            self._on_delivery(source, delivery)
        if self._left is not None:
            self._left -= delivery.paid * price
        if self._record(source, delivery) @ needed:
            self._barren[source] = 0
        else:
            self._barren[source] += delivery.paid
            self._given_up[source] = self._is_hopeless(source)
        self._has_rows[source] = not sampler.is_dry

    def _record(self, source: int, delivery: Delivery) -> Ints:
        fresh, entities = self.drawn.record(source, delivery)
        self._prior.strike(source, fresh, entities)
        return fresh

    def _is_hopeless(self, source: int) -> bool:
        barren = self._barren[source]
        if barren < PATIENCE or isinstance(self._samplers[source], TableSampler):
            return False
        return bool(2 * barren > self.drawn.draws[source] - self._earlier_draws[source])

    def _check_purse(self) -> None:
        if self._left is not None:
            most = self._left / self._batch
            self._affordable = np.array([price <= most for price in self._prices])
