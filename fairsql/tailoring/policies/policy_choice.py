"""Which policy a name stands for, and when it applies."""

import numpy as np

from fairsql.core.arrays import Ints
from fairsql.errors import OptionError
from fairsql.tailoring.market import Market
from fairsql.tailoring.policies.lp_policy import LinearProgramme
from fairsql.tailoring.policies.optimum import count_states, refuse_large
from fairsql.tailoring.policies.published_policies import (
    STRIDE,
    DynamicProgramme,
    EpsilonGreedy,
    RandomSource,
    Rule,
    UpperConfidenceBound,
)
from fairsql.tailoring.policies.situation import Policy
from fairsql.tailoring.providers.known_distributions import KnownDistributions
from fairsql.tailoring.quotas import GroupQuotas

# `auto` takes the exact programme where it is quick, which with one row a request bounds the
# draws too, and where no source can lose more than this share of a group, so that P is constant.
_QUICK_WORK = 10**6
_QUICK_DRAWS = 2_000
_STEADY_SHARE = 0.05


def choose_policy(name: str, market: Market, prior: KnownDistributions) -> str:
    """The policy that `auto` stands for here, or `name` if it applies."""
    counts = market.goal.counts
    has_groups = isinstance(market.goal, GroupQuotas)
    if name == "auto":
        is_exact = has_groups and market.batch in (None, 1) and prior.overlap is None
        return "dp" if is_exact and _is_small_and_steady(counts, prior) else "lp"
    if name == "dp":
        if not prior.known.all() or not has_groups:
            raise OptionError(
                "policy='dp' needs counts by group, and every source's distribution: known=True "
                "for tables, distributions=... for callables. Otherwise use policy='lp'."
            )
        refuse_large(counts.tolist(), len(market.costs))
    if name == "binary" and not (has_groups and len(counts) == 2 and np.ptp(market.costs) == 0):
        raise OptionError(
            "policy='binary' is for two groups and equal costs. policy='coupon' is the same rule "
            "for any groups and costs."
        )
    return name


def start_policy(name: str, market: Market, random: np.random.Generator) -> Policy:
    # With a fixed batch, a published policy decides again after every request.
    stride = STRIDE if market.batch is None else 0.0
    match name:
        case "lp":
            return LinearProgramme()
        case "dp":
            return DynamicProgramme()
        case "binary" | "coupon" | "ratio":
            return Rule(weighs_counts=name == "ratio", stride=stride)
        case "ucb":
            return UpperConfidenceBound(stride)
        case "epsilon":
            return EpsilonGreedy(random, stride)
    return RandomSource(random, stride)


def _is_small_and_steady(counts: Ints, prior: KnownDistributions) -> bool:
    if not prior.known.all() or count_states(counts.tolist()) * len(prior.sizes) > _QUICK_WORK:
        return False
    is_table = np.isfinite(prior.sizes)
    shares = prior.fresh[:, :-1] / np.where(is_table, np.maximum(prior.sizes, 1), 1)[:, None]
    draws = (counts / np.maximum(shares.max(axis=0), 1e-12)).sum()
    return bool(draws <= min(_QUICK_DRAWS, _STEADY_SHARE * prior.sizes.min()))
