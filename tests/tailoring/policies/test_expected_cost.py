from functools import cache

import numpy as np
import pytest

import fairsql
from fairsql.tailoring import expected_cost
from tests.support.tailoring_costs import Instance, simulated_cost

SLIDES = [[0.2, 0.8], [0.4, 0.6]], [2, 3]


def by_recursion(shares, costs, counts):
    @cache
    def least(state):
        open_groups = [j for j, count in enumerate(state) if count]
        after = {j: least((*state[:j], state[j] - 1, *state[j + 1 :])) for j in open_groups}
        options = [
            (cost + sum(row[j] * after[j] for j in after)) / useful
            for row, cost in zip(shares, costs, strict=True)
            if (useful := sum(row[j] for j in after))
        ]
        return min(options, default=0.0)

    return least(tuple(counts))


def small_instance(seed):
    random = np.random.default_rng(seed)
    sources, groups = random.integers(1, 5, 2)
    shares = random.dirichlet([1] * (groups + 1), sources)[:, :-1]
    shares[1:][random.random(shares[1:].shape) < 0.3] = 0
    return shares, random.uniform(0.5, 3, sources), random.integers(0, 5, groups)


@pytest.mark.parametrize(("counts", "cost"), [([1, 0], 7.5), ([0, 1], 2.5), ([1, 1], 8.5)])
def test_the_worked_example(counts, cost):
    assert expected_cost(*SLIDES, counts) == pytest.approx(cost)


def test_the_counterexample_to_the_binary_rule():
    shares, costs, counts = np.array([[0.7, 0.3], [0.25, 0.75]]), np.ones(2), np.array([20, 80])
    assert expected_cost(shares, costs, counts) == pytest.approx(107.04, abs=0.005)
    case = Instance("equal", costs, counts, shares, None)
    runs = [simulated_cost(case, "binary", finite=False, known=True, seed=s) for s in range(150)]
    assert np.mean(runs) == pytest.approx(123.81, abs=4 * np.std(runs) / np.sqrt(len(runs)))


@pytest.mark.parametrize("seed", range(40))
def test_it_equals_the_recurrence(seed):
    case = small_instance(seed)
    assert expected_cost(*case) == pytest.approx(by_recursion(*case))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 2, 3, 4, 5])
def test_simulation_agrees(seed):
    shares, costs, counts = small_instance(seed)
    case = Instance("uniform", costs, counts + 1, shares, None)
    runs = [simulated_cost(case, "dp", finite=False, known=True, seed=s) for s in range(200)]
    error = np.std(runs) / np.sqrt(len(runs))
    assert np.mean(runs) == pytest.approx(expected_cost(shares, costs, counts + 1), abs=4 * error)


@pytest.mark.parametrize("counts", [[5000] * 20, [1] * 40, [10**9, 1], [40_000, 40_000]])
def test_a_programme_too_large_is_refused(counts):
    shares = np.full((2, len(counts)), 1 / len(counts))
    with pytest.raises(fairsql.LimitError, match="policy='lp'"):
        expected_cost(shares, [1, 1], counts)


@pytest.mark.parametrize(
    "arguments",
    [
        ([[0.5, 0.5]], [1, 1], [1, 1]),
        ([[0.7, 0.7]], [1], [1, 1]),
        ([[float("nan"), 0.5]], [1], [1, 1]),
        ([[0.5, 0.5]], [-1], [1, 1]),
        ([[0.5, 0.5]], [1], [1.5, 1]),
        ([[1, 0]], [1], [1, 1]),
        ([[0.5], [0.5, 0.5]], [1, 1], [1]),
        ([], [], [1]),
    ],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(fairsql.OptionError):
        expected_cost(*arguments)
