"""Generated tailoring problems, what a policy pays on each, and lower bounds on that."""

import itertools
from dataclasses import dataclass

import highspy
import numpy as np

from fairsql.tailoring.collection import Collection
from fairsql.tailoring.market import Market
from fairsql.tailoring.policies.policy_choice import start_policy
from fairsql.tailoring.providers.known_distributions import KnownDistributions
from fairsql.tailoring.providers.samplers import DrawOrder, EndlessSampler, TableSampler
from fairsql.tailoring.quotas import GroupQuotas

# Sources, groups and rows a group. Each value of one meets each value of another once.
SHAPES = [
    (sources, groups, (100, 1000, 5000)[(row + column) % 3])
    for row, sources in enumerate((5, 20, 100))
    for column, groups in enumerate((2, 6, 20))
]
DISTRIBUTIONS = ("balanced", "one rare", "Dirichlet(0.5)")
COST_MODELS = ("equal", "uniform", "Lomax(2)")
# Finite sources together hold this many times the count of the scarcest group.
SUPPLY = 3
# Runs of each instance, for the policies whose gaps are as small as one run's luck.
REPEATS = {"coupon": 4, "ratio": 4, "lp": 4}


@dataclass(frozen=True)
class Instance:
    """`rows` has the finite sources' rows by group, and `shares` the endless ones' chances."""

    cost_model: str
    costs: np.ndarray
    counts: np.ndarray
    shares: np.ndarray
    rows: np.ndarray


def instance(shape, distribution, cost_model, random):
    sources, groups, count = shape
    shares = random.dirichlet([0.5 if distribution.startswith("Dir") else 4] * groups, sources)
    if distribution == "one rare":
        shares[:, 0] = random.uniform(0.01, 0.3, sources) / groups
        shares[:, 1:] *= (1 - shares[:, :1]) / shares[:, 1:].sum(axis=1, keepdims=True)
    costs = {
        "equal": np.ones(sources),
        "uniform": 1 - random.random(sources),
        "Lomax(2)": random.pareto(2, sources),
    }[cost_model]
    weights = shares * random.uniform(0.5, 1.5, (sources, 1))
    rows = np.ceil(weights * SUPPLY * count / weights.sum(axis=0).min()).astype(int)
    return Instance(cost_model, costs, np.full(groups, count), shares, rows)


def grid(seed, shapes=SHAPES):
    settings = itertools.product(shapes, DISTRIBUTIONS, COST_MODELS)
    return [instance(*each, np.random.default_rng([seed, n])) for n, each in enumerate(settings)]


def _programme(costs, upper):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.addVars(len(costs), np.zeros(len(costs)), upper)
    highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
    return highs


def _at_least(highs, lower, columns, weights):
    starts = np.arange(len(lower), dtype=np.int32) * columns.shape[1]
    matrix = starts, columns.ravel().astype(np.int32), weights.ravel().astype(float)
    highs.addRows(
        len(lower), lower.astype(float), np.full(len(lower), np.inf), columns.size, *matrix
    )


def _optimum(highs):
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getInfo().objective_function_value


def endless_bound(shares, costs, counts):
    """By Wald's identity, any policy's expected draws x satisfy P'x >= Q."""
    highs = _programme(costs, np.full(len(costs), np.inf))
    _at_least(highs, counts, np.tile(np.arange(len(costs)), (len(counts), 1)), shares.T)
    return _optimum(highs)


def finite_bound(rows, costs, counts):
    """With replacement, k fresh rows of group j take g(k) = N_i (H(N_ij) - H(N_ij - k)) draws.

    Draws minus g(fresh rows) is a submartingale and g is convex, so under any policy the expected
    draws x_i are at least g(the expected fresh rows k_ij). Each chord of g through two consecutive
    whole numbers lies below g at all others, so the programme is a bound with any set of chords.
    """
    sources, groups = rows.shape
    fresh = sources + np.arange(rows.size).reshape(rows.shape)
    highs = _programme(
        np.append(costs, np.zeros(rows.size)), np.append(np.full(sources, np.inf), rows)
    )
    _at_least(highs, counts, fresh.T, np.ones((groups, sources)))
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, rows.max() + 1)))
    source, group = np.nonzero(rows)
    size, held = rows.sum(axis=1)[source], rows[source, group]
    values = np.append(np.full(sources, -1.0), np.zeros(rows.size))
    while True:
        found = values[fresh[source, group]]
        whole = np.clip(found.astype(int), 0, held - 1)
        slope = size / (held - whole)
        start = size * (harmonic[held] - harmonic[held - whole]) - slope * whole
        cut = start + slope * found > values[source] * (1 + 1e-4) + 1e-4
        if not cut.any():
            return _optimum(highs)
        columns = np.column_stack([source, fresh[source, group]])[cut]
        _at_least(highs, start[cut], columns, np.column_stack([np.ones(cut.sum()), -slope[cut]]))
        _optimum(highs)
        values = np.array(highs.getSolution().col_value)


def simulated_cost(case, policy, *, finite, known, seed, batch=None):
    """One run of the product's own loop. For one seed, every policy meets the same rows."""
    sources, groups = case.shares.shape
    own, *streams = np.random.default_rng(seed).spawn(1 + sources)
    prior, samplers = KnownDistributions.blank(sources, groups), []
    for source, random in enumerate(streams):
        if finite:
            cells = np.repeat(np.arange(groups), case.rows[source])
            samplers.append(TableSampler.of(DrawOrder(random.permutation(cells)), random))
        else:
            samplers.append(EndlessSampler(case.shares[source], random))
        if known and finite:
            prior.add_table(source, np.append(case.rows[source], 0))
        elif known:
            prior.add_endless(source, case.shares[source])
    market = Market(GroupQuotas(case.counts), case.costs, np.full(sources, finite), batch=batch)
    ending = Collection(market, samplers, prior).run(start_policy(policy, market, own))
    assert ending == "met", ending
    return np.array([sampler.draws for sampler in samplers]) @ case.costs


def bound(case, finite):
    if finite:
        return finite_bound(case.rows, case.costs, case.counts)
    return endless_bound(case.shares, case.costs, case.counts)


def geometric_mean(ratios):
    return float(np.exp(np.log(ratios).mean()))
