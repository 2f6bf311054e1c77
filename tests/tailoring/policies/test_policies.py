import itertools

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.tailoring import expected_cost
from tests.support import tailoring_costs

POLICIES = ["auto", "lp", "dp", "binary", "coupon", "ratio", "ucb", "epsilon", "random"]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    "options",
    [{}, {"replace": True, "batch": 7}, {"known": False}, {"known": False, "replace": True}],
)
def test_every_policy_meets_counts_that_take_every_row_of_a_group(people, policy, options):
    sources = {"a": people(F=5, M=40), "b": people(F=25, M=10, X=5), "c": people(X=9)}
    job = {"by": "sex", "counts": {"F": 30, "M": 20}, "policy": policy, **options}
    if policy == "dp" and "known" in options:
        with pytest.raises(fairsql.OptionError, match="distribution"):
            fairsql.tailor(sources, **job)
        return
    result = fairsql.tailor(sources, **job)
    rows = result.to_arrow().to_pydict()
    assert sorted(rows["sex"]) == ["F"] * 30 + ["M"] * 20
    assert len(set(rows["id"])) == 50
    assert result.cost == sum(result.draws.values()) >= 50 + len(result.surplus())
    assert not result.unmet


@pytest.mark.parametrize(("policy", "first"), [("coupon", "a"), ("binary", "a"), ("ratio", "b")])
def test_a_rule_starts_with_the_group_that_it_finds_hardest(people, policy, first):
    # One F costs 2 and one M 1.1, while all the Fs cost 10 and all the Ms 55.
    sources = {"a": people(F=50, M=50), "b": people(F=10, M=90)}
    result = fairsql.tailor(sources, by="sex", counts={"F": 5, "M": 50}, policy=policy, budget=1)
    assert result.draws[first] == 1


def test_auto_is_exact_only_while_the_distributions_hold_still(people):
    sources = {"a": people(F=400, M=1600), "b": people(F=800, M=1200)}

    def chosen(count, **options):
        result = fairsql.tailor(sources, by="sex", counts={"F": count, "M": count}, **options)
        return result.to_dict()["policy"]

    assert [chosen(3), chosen(500), chosen(3, known=False)] == ["dp", "lp", "lp"]


@pytest.mark.parametrize("policy", ["lp", "ucb", "epsilon", "ratio", "random"])
def test_an_unknown_source_shows_only_the_rows_paid_for(people, policy):
    """Had the policy seen one unpaid row, changing all of them would change what it does."""
    sources = {"a": people(F=30, M=470), "b": people(F=300, M=200), "c": people(F=400, M=100)}
    job = {"by": "sex", "counts": {"F": 60, "M": 60}, "costs": {"c": 3}, "policy": policy}
    first = fairsql.tailor(sources, known=False, **job)
    paid = {*first.to_arrow()["id"].to_pylist(), *first.surplus()["id"].to_pylist()}
    assert len(paid) == sum(first.draws.values())

    def with_unpaid(table, sex):
        rows = [row if row["id"] in paid else {**row, "sex": sex} for row in table.to_pylist()]
        return pa.Table.from_pylist(rows)

    changed = {
        name: with_unpaid(sources[name], sex) for name, sex in zip("abc", "FXM", strict=True)
    }
    second = fairsql.tailor(changed, known=False, **job)
    assert (second.draws, second.to_arrow()) == (first.draws, first.to_arrow())
    if policy == "lp":
        assert fairsql.tailor(changed, known=True, **job).draws != first.draws


def test_one_good_source_among_many_poor_ones_is_found():
    shares = np.tile([0.002, 0.998], (50, 1))
    shares[37] = 0.5
    case = tailoring_costs.Instance("equal", np.ones(50), np.array([1000, 1000]), shares, None)
    runs = [
        tailoring_costs.simulated_cost(case, "lp", finite=False, known=False, seed=s)
        for s in range(5)
    ]
    assert np.mean(runs) < 1.2 * 2000


def test_the_coupon_collector_stays_within_its_cost_bound():
    case = tailoring_costs.instance(
        (5, 4, 30), "Dirichlet(0.5)", "uniform", np.random.default_rng(1)
    )
    one_group_at_a_time = case.counts @ (case.costs[:, None] / case.shares).min(axis=0)
    runs = [
        tailoring_costs.simulated_cost(case, "coupon", finite=False, known=True, seed=s)
        for s in range(30)
    ]
    assert expected_cost(case.shares, case.costs, case.counts) < np.mean(runs) < one_group_at_a_time


def finite_optimum(rows, costs, counts):
    """The best policy for two sources and two groups, over every state of rows seen."""
    values = {}
    for state in itertools.product(*(range(held, -1, -1) for held in rows.ravel())):
        seen, options = np.reshape(state, (2, 2)), []
        for source in range(2):
            fresh = (rows[source] - seen[source]) / rows[source].sum()
            after = seen.ravel() + np.eye(4, dtype=int)[2 * source : 2 * source + 2]
            onward = sum(p * values[tuple(s)] for p, s in zip(fresh, after, strict=True) if p)
            options += [(costs[source] + onward) / fresh.sum()] if fresh.any() else []
        values[state] = 0 if (seen.sum(axis=0) >= counts).all() else min(options)
    return values[0, 0, 0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_the_benchmarks_bounds_are_below_the_exact_optimum(seed):
    random = np.random.default_rng(seed)
    rows, costs = random.integers(1, 6, (2, 2)), random.uniform(0.5, 2, 2)
    counts, shares = random.integers(1, rows.sum(axis=0) + 1), rows / rows.sum(axis=1)[:, None]
    endless = tailoring_costs.endless_bound(shares, costs, counts)
    finite = tailoring_costs.finite_bound(rows, costs, counts)
    assert endless <= expected_cost(shares, costs, counts) + 1e-9
    assert endless - 1e-6 <= finite <= finite_optimum(rows, costs, counts) + 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("finite", "known", "most"),
    [(False, True, 1.01), (True, True, 1.025), (False, False, 1.05), (True, False, 1.10)],
)
def test_the_cost_over_the_bound_on_the_whole_grid(finite, known, most):
    def ratio(n, case):
        seeds = ([0, n, run] for run in range(tailoring_costs.REPEATS["lp"]))
        runs = [
            tailoring_costs.simulated_cost(case, "lp", finite=finite, known=known, seed=s)
            for s in seeds
        ]
        return np.mean(runs) / tailoring_costs.bound(case, finite)

    assert (
        tailoring_costs.geometric_mean(
            [ratio(*each) for each in enumerate(tailoring_costs.grid(0))]
        )
        <= most
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "known"), [("coupon", True), ("ratio", True), ("ucb", False), ("epsilon", False)]
)
def test_keeping_a_choice_for_a_few_draws_costs_a_published_policy_little(policy, known):
    def cost(batch):
        options = {"finite": False, "known": known, "batch": batch}
        cases = enumerate(tailoring_costs.grid(0, [(5, 2, 100), (10, 4, 100)]))
        runs = [
            tailoring_costs.simulated_cost(case, policy, seed=n, **options) for n, case in cases
        ]
        return tailoring_costs.geometric_mean(runs)

    assert cost(None) < 1.03 * cost(1)
