"""What a run would cost, from rehearsals that draw nothing from the sources."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from fairsql.core.arrays import Flags, Reals
from fairsql.errors import OptionError
from fairsql.tailoring.collection import Collection, Market
from fairsql.tailoring.policies.outlook import Outlook, look_ahead
from fairsql.tailoring.policies.policy_choice import start_policy
from fairsql.tailoring.providers.known_distributions import Census
from fairsql.tailoring.providers.samplers import EndlessStock, Lineup, Stock, TableStock

# The mean of 40 rehearsals is within a sixth of the spread. Large jobs vary little, and get fewer.
_MOST_REHEARSALS, _FEWEST_REHEARSALS = 40, 8
_ROWS_FOR_ALL_REHEARSALS = 20_000_000


@dataclass(frozen=True, eq=False)
class Forecast:
    """For each rehearsal: its draws by source, and whether it met the counts."""

    draws: Reals
    met: Flags
    prices: Reals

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
    stocks: Sequence[Stock],
    census: Census,
    policy_name: str,
    random: np.random.Generator,
) -> Forecast:
    """A known table is rehearsed in other orders, and any other source from its distribution."""
    so_far = Collection(market, stocks, census).tally
    if not census.known.all() and not so_far.taken[~census.known].any():
        raise OptionError(
            "A dry run needs to know what the sources hold. Use known=True for tables and "
            "distributions={'api': {'Female': 0.3, 'Male': 0.7}} for callables, or buy a pilot "
            "with a small budget and pass it as resume."
        )
    outlook = look_ahead(census, so_far, market.repeating)
    size = census.sizes[np.isfinite(census.sizes)].sum() + market.goal.counts.sum() + 1
    count = int(np.clip(_ROWS_FOR_ALL_REHEARSALS / size, _FEWEST_REHEARSALS, _MOST_REHEARSALS))
    market = replace(market, repeating=market.repeating & census.known)
    policy = start_policy(policy_name, market, random)
    draws, met = [], []
    for _ in range(count):
        stand_ins = [_stand_in(n, stock, census, outlook, random) for n, stock in enumerate(stocks)]
        rehearsal = Collection(market, stand_ins, census)
        met.append(rehearsal.run(policy) == "met")
        draws.append(rehearsal.tally.draws - so_far.draws)
    return Forecast(np.array(draws, float), np.array(met), market.costs)


def _stand_in(
    source: int, stock: Stock, census: Census, outlook: Outlook, random: np.random.Generator
) -> Stock:
    if isinstance(stock, TableStock) and census.known[source]:
        repeats, shuffled = stock.repeats and random, cache(partial(_shuffled, stock, random))
        return TableStock(stock.size, shuffled, repeats, stock.draws, stock.taken)
    shares = outlook.shares[source]
    if not census.known[source]:
        weights = np.append(shares, max(1 - shares.sum(), 1e-9)) * outlook.evidence[source]
        shares = random.dirichlet(weights)[:-1]
    stand_in = EndlessStock(shares, random, stock.delivered() if stock.taken else None)
    stand_in.is_dry = stock.is_dry
    return stand_in


def _shuffled(stock: TableStock, random: np.random.Generator) -> Lineup:
    cells, entities, _ = stock.lineup()
    rest = stock.taken + random.permutation(stock.size - stock.taken)
    order = np.concatenate([np.arange(stock.taken), rest])
    return Lineup(cells[order], None if entities is None else entities[order])
