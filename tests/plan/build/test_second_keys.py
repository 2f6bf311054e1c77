"""A table that has two keys of another: the second is a copy of the first, or another route."""

from collections import Counter

import numpy as np
import pytest

import fairsql
from fairsql.sources.loading import load
from tests.support.jobs.exports.drawing import table
from tests.support.plans import plan_for
from tests.support.replay import bag

USERS = [(500 + n, f"u{n}@example.org", 20 + n) for n in range(40)]
BUYERS, OTHERS = np.random.default_rng(0).integers(0, len(USERS), (2, 200)).tolist()
TARGET = ["total", "age"]


def shop(mailed):
    pairs = enumerate(zip(BUYERS, mailed, strict=True))
    orders = [(USERS[buyer][0], USERS[other][1], n % 90) for n, (buyer, other) in pairs]
    return {
        "users": table("user_id email age", USERS),
        "orders": table("user_id email total", orders),
    }


def ages(users):
    return Counter((n % 90, USERS[user][2]) for n, user in enumerate(users))


def test_a_second_key_that_finds_other_rows_needs_a_choice(ways_out):
    assert ways_out(shop(OTHERS), TARGET, "'age' could be") == [ages(BUYERS), ages(OTHERS)]
    assert {join.columns for join in fairsql.profile(shop(OTHERS)).joins} == {
        ("user_id",),
        ("email",),
    }


@pytest.mark.parametrize(("stale", "spares"), [(0, 1), (2, 0)])
def test_a_copy_needs_none_and_stands_in_only_if_it_never_differs(stale, spares):
    sources = shop([*OTHERS[:stale], *BUYERS[stale:]])
    assert bag(fairsql.integrate(sources, TARGET)) == ages(BUYERS)
    (branch,) = plan_for(load(sources), TARGET).baseline.branches
    assert sum(source.fallback_for is not None for source in branch.column_sources) == spares
