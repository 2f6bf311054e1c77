"""What a run would cost, from rehearsals that draw nothing from the sources."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from fairsql.core.arrays import Flags, Floats
from fairsql.errors import OptionError
from fairsql.tailoring.collection import Collection
from fairsql.tailoring.market import Market
from fairsql.tailoring.policies.outlook import Outlook, look_ahead
from fairsql.tailoring.policies.policy_choice import start_policy
from fairsql.tailoring.providers.known_distributions import KnownDistributions
from fairsql.tailoring.providers.samplers import DrawOrder, EndlessSampler, Sampler, TableSampler

# The mean of 40 rehearsals is within a sixth of the spread. Large jobs vary little, and get fewer.
_MOST_REHEARSALS, _FEWEST_REHEARSALS = 40, 8
_ROWS_FOR_ALL_REHEARSALS = 20_000_000


@dataclass(frozen=True, eq=False)
class Forecast:
    """For each rehearsal: its draws by source, and whether it met the counts."""

    draws: Floats
    met: Flags
    prices: Floats

    def to_dict(self, names: Sequence[str]) -> dict[str, Any]:
        costs, draws = self.draws @ self.prices, self.draws.mean(axis=0)
        low, high = np.quantile(costs, [0.05, 0.95]).tolist()
        return {
            "rehearsals": len(costs),
            "expected_cost": float(costs.mean()),
            "standard_deviation": float(costs.std(ddof=1)),
            "low": low,
            "high": high,
            "chance_met": float(self.met.mean()),
            "draws": dict(zip(names, draws.tolist(), strict=True)),
            "costs": dict(zip(names, (draws * self.prices).tolist(), strict=True)),
        }


def forecast(
    market: Market,
    samplers: Sequence[Sampler],
    prior: KnownDistributions,
    policy_name: str,
    random: np.random.Generator,
) -> Forecast:
    """A known table is rehearsed in other orders, and any other source from its distribution."""
    so_far = Collection(market, samplers, prior).drawn
    if not prior.known.all() and not so_far.taken[~prior.known].any():
        raise OptionError(
            "A dry run needs to know what the sources hold. Use known=True for tables and "
            "distributions={'api': {'Female': 0.3, 'Male': 0.7}} for callables, or buy a pilot "
            "with a small budget and pass it as resume."
        )
    outlook = look_ahead(prior, so_far, market.repeating)
    size = prior.sizes[np.isfinite(prior.sizes)].sum() + market.goal.counts.sum() + 1
    count = int(np.clip(_ROWS_FOR_ALL_REHEARSALS / size, _FEWEST_REHEARSALS, _MOST_REHEARSALS))
    market = replace(market, repeating=market.repeating & prior.known)
    policy = start_policy(policy_name, market, random)
    draws, met = [], []
    for _ in range(count):
        stand_ins = [
            _stand_in(n, sampler, prior, outlook, random) for n, sampler in enumerate(samplers)
        ]
        rehearsal = Collection(market, stand_ins, prior)
        met.append(rehearsal.run(policy) == "met")
        draws.append(rehearsal.drawn.draws - so_far.draws)
    return Forecast(np.array(draws, float), np.array(met), market.costs)


def _stand_in(
    source: int,
    sampler: Sampler,
    prior: KnownDistributions,
    outlook: Outlook,
    random: np.random.Generator,
) -> Sampler:
    if isinstance(sampler, TableSampler) and prior.known[source]:
        repeats, shuffled = sampler.repeats and random, cache(partial(_shuffled, sampler, random))
        return TableSampler(sampler.size, shuffled, repeats, sampler.draws, sampler.taken)
    shares = outlook.shares[source]
    if not prior.known[source]:
        weights = np.append(shares, max(1 - shares.sum(), 1e-9)) * outlook.evidence[source]
        shares = random.dirichlet(weights)[:-1]
    stand_in = EndlessSampler(shares, random, sampler.delivered() if sampler.taken else None)
    stand_in.is_dry = sampler.is_dry
    return stand_in


def _shuffled(sampler: TableSampler, random: np.random.Generator) -> DrawOrder:
    cells, entities, _ = sampler.draw_order()
    rest = sampler.taken + random.permutation(sampler.size - sampler.taken)
    order = np.concatenate([np.arange(sampler.taken), rest])
    return DrawOrder(cells[order], None if entities is None else entities[order])
