"""Equations 1 to 4, against exact fractions counted in Python."""

from fractions import Fraction

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairsql.methods.published.equations import Equations, count_totals
from fairsql.methods.published.remapping import remap
from fairsql.options.goals import Goals
from fairsql.options.published_settings import Settings
from tests.support.by_the_paper import equations, mapped, not_subsumed
from tests.support.data import ADULT_COLUMNS, adult

# Two of the names are those of the statements' own columns.
NAMES = ["sex", "g", "a0", "output"]
ROWS = st.tuples(
    st.sampled_from(["F", "M", "M", "X", None]),
    st.none() | st.integers(0, 3),
    st.sampled_from([None, "red", "blue"]),
    st.integers(0, 9),
)
GOALS = Goals.parse(sensitive="sex", shares={"F": 0.4})


def assessed(table, target=NAMES, **settings):
    columns = dict(zip(NAMES, zip(*table, strict=True), strict=True))
    planned = mapped({"people": pa.table(columns)}, target)
    totals = count_totals(planned.catalog.engine, remap(*planned, []))
    return Equations(GOALS, Settings.parse(GOALS, **settings), {"F": 0.4}).assess(totals)


@given(st.lists(ROWS, max_size=30), st.sampled_from([0, 0.5, 0.75]))
def test_biases_and_cost(table, least):
    table = [("F", 0, "red", 0), *table]
    weights = {"representation": 0.5, "proxy": 0.3, "nulls": 0.2}
    found = assessed(table, weights=weights, min_coefficient=least)
    disparity, proxy, nulls = equations(not_subsumed(table), 0, "F", Fraction(2, 5), least)
    assert found.bias == pytest.approx({"representation": disparity, "proxy": proxy})
    assert found.totals.null_ratio == pytest.approx(nulls)
    assert found.cost == pytest.approx(0.5 * disparity + 0.3 * proxy + 0.2 * nulls)


# A quarter are women. The coefficients are 3/4, 1/2 and 3/4, and 2 of the 16 cells are NULL.
FOUR = [("F", 1, "red", 1), ("M", 2, "red", 2), ("M", None, "blue", 3), (None, 2, "blue", 4)]


@pytest.mark.parametrize(
    ("strategy", "bias", "unmet"),
    [
        ("representation", 0.7 * 0.15, ("representation",)),
        ("proxy", 0.7 * 0.75, ("proxy",)),
        ("both", 0.35 * 0.15 + 0.35 * 0.75, ("representation", "proxy")),
    ],
)
def test_each_strategy_has_the_papers_weights(strategy, bias, unmet):
    found = assessed(FOUR, strategy=strategy)
    assert (found.ratio, found.proxies, found.unmet) == (0.25, ("g", "output"), unmet)
    assert found.cost == pytest.approx(bias + 0.3 * 2 / 16)


def test_a_sensitive_attribute_outside_the_target_adds_no_cells():
    found = assessed(FOUR, target=NAMES[1:])
    assert found.totals.null_ratio == pytest.approx(1 / 12)
    assert found.bias == pytest.approx({"representation": 0.15, "proxy": 0.75})


def test_all_of_adult_before_subsumption(data):
    planned = mapped({"adult": adult(("adult.data",))}, ADULT_COLUMNS)
    totals = count_totals(planned.catalog.engine, planned.baseline)
    found = Equations(GOALS, Settings.parse(GOALS), {"Female": 0.5}).assess(totals)
    assert totals.rows == 32_561
    assert found.bias == pytest.approx({"representation": 0.169205, "proxy": 0.718658}, abs=5e-7)
