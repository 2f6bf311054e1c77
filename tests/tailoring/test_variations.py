"""A fixed batch, counts on several attributes, and overlapping sources."""

import itertools
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import fairsql

pytestmark = pytest.mark.slow

MARGINS = {"sex": {"F": 40, "M": 40}, "race": {"W": 40, "NW": 40}}


def crossed(rows, names=("sex", "race")):
    cells = [cell.split() for cell, count in rows.items() for _ in range(count)]
    return pa.table(dict(zip(names, zip(*cells, strict=True), strict=True)))


def margins_of(result):
    return {name: Counter(values) for name, values in result.to_arrow().to_pydict().items()}


def test_a_fixed_batch_is_asked_for_and_paid_in_full(people, api):
    vendor = api({"F": 0.5, "M": 0.5})
    sources = {"api": vendor, "table": people(F=30, M=970)}
    result = fairsql.tailor(
        sources, by="sex", counts={"F": 60, "M": 200}, batch=25, costs={"api": 3}
    )
    assert set(vendor.requests) == {25}
    assert result.draws["api"] == len(vendor.sold)
    assert result.draws["table"] % 25 == 0 < result.draws["table"]


def test_a_batch_is_not_bought_dearly_for_the_last_row(people):
    sources = {"pure": people(F=1000), "mixed": people(F=200, M=800)}
    result = fairsql.tailor(sources, by="sex", counts={"F": 1}, batch=100, costs={"pure": 2})
    assert result.draws == {"pure": 0, "mixed": 100}


def test_a_free_batch_makes_few_requests_and_buys_no_row_too_many(api):
    vendor = api({"F": 1.0})
    result = fairsql.tailor({"api": vendor}, by="sex", counts={"F": 20_000})
    assert result.cost == 20_000
    assert len(vendor.requests) < 100


@pytest.mark.parametrize("policy", ["lp", "coupon", "ratio", "ucb", "epsilon", "random"])
@pytest.mark.parametrize("known", [True, False])
def test_margins_are_met_exactly(policy, known):
    sources = {
        "a": crossed({"F W": 20, "M W": 150, "M NW": 10, "F NW": 2, "X W": 5}),
        "b": crossed({"F W": 60, "M W": 30, "M NW": 15, "F NW": 25}),
    }
    result = fairsql.tailor(sources, margins=MARGINS, policy=policy, known=known)
    assert margins_of(result) == MARGINS


def test_margins_are_met_by_the_cheapest_combinations(replayed):
    sources = {
        "a": crossed({"F W": 99}),
        "b": crossed({"M NW": 99}),
        "c": crossed({"F NW": 99, "M W": 99}),
    }
    result = fairsql.tailor(sources, margins=MARGINS, costs={"c": 1.5})
    assert result.draws == {"a": 40, "b": 40, "c": 0}
    assert replayed(result) == result.to_arrow()


def test_a_margin_with_a_smaller_total_is_a_minimum():
    source = crossed({"F W": 50, "M W": 50, "F NW": 6, "M NW": 6, "F O": 9})
    found = margins_of(fairsql.tailor(source, margins={"sex": MARGINS["sex"], "race": {"NW": 11}}))
    assert found["sex"] == MARGINS["sex"]
    assert found["race"]["NW"] >= 11


@pytest.mark.parametrize("seed", range(6))
def test_three_margins_are_met_or_refused_as_a_full_search_decides(seed):
    random = np.random.default_rng(seed)
    rows = [tuple(random.choice(["x", "y"], 3, p=[0.6, 0.4]).tolist()) for _ in range(6)]
    possible = any(
        all(column.count("x") == 2 for column in zip(*chosen, strict=True))
        for chosen in itertools.combinations(rows, 4)
    )
    source = crossed(Counter(map(" ".join, rows)), "abc")
    margins = {name: {"x": 2, "y": 2} for name in "abc"}
    if possible:
        assert margins_of(fairsql.tailor(source, margins=margins)) == margins
    else:
        with pytest.raises(fairsql.OptionError, match="short by"):
            fairsql.tailor(source, margins=margins)


def test_margins_that_only_halves_of_rows_would_meet():
    halves = crossed({"x x x": 1, "x y y": 1, "y x y": 1, "y y x": 1}, "abc")
    margins = {name: {"x": 1, "y": 1} for name in "abc"}
    with pytest.raises(fairsql.OptionError, match="short by"):
        fairsql.tailor(halves, margins=margins)
    sources = {"halves": halves, "dear": crossed({"y y y": 1}, "abc")}
    assert margins_of(fairsql.tailor(sources, margins=margins, costs={"dear": 99})) == margins


@pytest.mark.parametrize("options", [{}, {"known": False}, {"replace": True}, {"policy": "ratio"}])
def test_overlapping_sources_give_each_person_once(people, replayed, options):
    everyone = people(F=60, M=60)
    sources = {"a": everyone[:80], "b": everyone[30:], "c": pa.concat_tables([everyone[:9]] * 2)}
    result = fairsql.tailor(sources, by="sex", counts={"F": 60, "M": 60}, key="id", **options)
    assert sorted(result.to_arrow()["id"].to_pylist()) == list(range(120))
    assert replayed(result) == result.to_arrow()


def test_a_source_is_left_once_another_has_given_all_its_people(people):
    shared = people(F=100)
    sources = {"free": shared, "copy": shared, "other": people(F=100)}
    costs = {"free": 0, "copy": 1, "other": 2}
    result = fairsql.tailor(sources, by="sex", counts={"F": 150}, key="id", costs=costs)
    assert result.draws["other"] == 50
    assert result.draws["copy"] < 25


def test_overlap_counts_against_what_is_available(people):
    both = dict.fromkeys("ab", people(F=10))
    with pytest.raises(fairsql.OptionError, match="short by 5"):
        fairsql.tailor(both, by="sex", counts={"F": 15}, key="id")


def test_rows_with_no_key_all_differ_and_the_first_source_settles_a_conflict():
    sources = {
        "first": pa.table({"id": [1, None, None], "sex": ["F", "F", "F"]}),
        "second": pa.table({"id": [1, 2], "sex": ["M", "M"]}),
    }
    result = fairsql.tailor(sources, by="sex", counts={"F": 3, "M": 1}, key="id")
    rows = Counter(tuple(row.values()) for row in result.to_arrow().to_pylist())
    assert rows == {(1, "F"): 1, (None, "F"): 2, (2, "M"): 1}


def test_a_callable_that_repeats_a_table_is_recognised(people):
    table, numbers = people(F=30), itertools.count()

    def vendor(n):
        return [{"id": float(next(numbers) // 2), "sex": "F"} for _ in range(n)]

    result = fairsql.tailor({"table": table, "api": vendor}, by="sex", counts={"F": 50}, key="id")
    assert sorted(result.to_arrow()["id"].to_pylist()) == list(range(50))
