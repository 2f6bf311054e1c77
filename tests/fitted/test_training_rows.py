"""Transforming the training sources gives the training rows, whatever the plan."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fairsql
from tests.fitted.preparing import prepared
from tests.plan.events.test_as_of import LOANS, TO_LOANS, VISITS, day
from tests.plan.events.test_where import BANK
from tests.support import scenarios
from tests.support.people import numbered, people, shoppers
from tests.support.replay import assert_replays, bag, rows

pytestmark = pytest.mark.slow

TARGET = ["sex", "relationship", "height", "job", "income"]
JOB = {"sensitive": "sex", "label": "income", "model_check": False}


def seeds(quick, total):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.slow) for n in range(quick, total))]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(row in rest for row in part)


@pytest.mark.parametrize("seed", seeds(1, 12))
def test_random_partitions_give_every_training_row_and_those_that_balancing_dropped(seed):
    table = people(600, seed, gaps=0.05 * (seed % 2))
    parts = scenarios.partition(table, 3 + seed, seed, copies=scenarios.SPOUSE if seed % 3 else {})
    result = fairsql.wrangle(parts, TARGET, shares="equal", max_plans=40, **JOB)
    assert len(rows(result)) < 600
    for each in dict.fromkeys([result, *result.alternatives[:2]]):
        everyone = prepared(each, parts)
        assert len(everyone) == 600
        assert is_subsequence(rows(each), everyone)


@pytest.mark.parametrize("seed", seeds(1, 8))
def test_the_published_method_keeps_the_rows_that_others_subsume(seed):
    parts = scenarios.partition(people(300, seed, gaps=0.1), 3 + seed, seed)
    job = {"method": "published", "shares": {"Female": 0.5}, "max_plans": 12}
    result = fairsql.wrangle(parts, TARGET, **job, **JOB)
    for each in dict.fromkeys([result, *result.alternatives[:2]]):
        everyone = prepared(each, parts)
        assert len(everyone) > len(rows(each))
        assert is_subsequence(rows(each), everyone)


@pytest.mark.parametrize("seed", seeds(1, 6))
def test_no_row_depends_on_the_rest_of_its_batch(seed):
    job = {"people": numbered(people(900, seed))}, ["person_id", *TARGET]
    strengths = fairsql.wrangle(*job, proxy_threshold=None, **JOB).to_dict()["baseline"]["proxies"]
    # Just under its strength, so that bins are enough for height.
    result = fairsql.wrangle(*job, proxy_threshold=strengths["height"] - 0.01, **JOB)
    assert {each["kind"] for each in result.to_dict()["interventions"]} >= {"merge", "bin"}
    new = numbered(people(200, seed + 100, gaps=0.1))
    whole = prepared(result, {"people": new})
    for picked in np.split(np.random.default_rng(seed).permutation(200), [0, 1, 2, 9]):
        part = new.take(pa.array(picked, pa.int64()))
        assert rows(result.fitted_plan.prepare(part)) == [whole[n] for n in picked]


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (["aisle", "amount", "sex"], {}),
        (["aisle", "street"], {"keep_unmatched": True}),
        ({"sex": None, "n": "count(order_id)", "big": "max(amount) > 25", "a": "avg(amount)"}, {}),
        ({"street": "upper(street) || chr(33)", "mid": "quantile_cont(amount, 0.5) / 3"}, {}),
    ],
)
def test_lookups_aggregates_and_expressions_come_out_as_in_training(target, options):
    tables = shoppers(120, 300)
    result = fairsql.integrate(tables, target, **options)
    assert prepared(result, tables) == rows(result)


def test_every_version_of_an_entity_is_kept_as_in_training():
    a = pa.table({"person_id": range(40), "city": ["Ely", "Hove"] * 20})
    b = pa.table({"person_id": range(40), "city": ["Ely"] * 40, "age": range(20, 60)})
    result = fairsql.integrate({"a": a, "b": b}, ["city", "age"], conflicts="keep")
    assert len(rows(result)) == 60
    assert prepared(result, {"a": a, "b": b}) == rows(result)


def test_require_drops_no_new_row():
    table = people(200, gaps=0.2)
    result = fairsql.integrate({"people": table}, TARGET, require="job")
    assert len(rows(result)) == pc.count(table["job"]).as_py() < 200
    assert prepared(result, {"people": table}) == rows(table)


def test_held_out_people_come_out_too_and_new_rows_need_no_weight_or_id():
    table = numbered(people(600)).append_column("wt", pa.array([1.0, 2.5] * 300))
    roles = {"holdout": 0.25, "weight": "wt", "ids": "person_id", "shares": None}
    result = fairsql.wrangle({"people": table}, ["person_id", *TARGET, "wt"], **roles, **JOB)
    everyone = prepared(result, {"people": table})
    assert sorted(everyone) == sorted([*rows(result), *rows(result.holdout)])
    bare = table.select(["relationship", "height", "job"])
    assert prepared(result, {"people": bare}) == [row[2:5] for row in everyone]


def test_a_banded_sensitive_attribute_may_be_absent():
    table = people(600)
    result = fairsql.wrangle(table, TARGET, sensitive="height", bands=[170], label="income")
    expected = result.to_arrow().drop_columns("height")
    assert bag(result.transform(table.drop_columns("height"))) == bag(expected)


def test_the_result_saves_a_script_and_a_job_that_give_its_rows_again(tmp_path):
    tables = shoppers(60, 200)
    result = fairsql.integrate(tables, ["aisle", "sex"]).transform(
        scenarios.write(tables, tmp_path / "new")
    )
    assert_replays(result, tmp_path / "out")
    again = fairsql.run(tmp_path / "out" / "job.toml")
    assert rows(again) == rows(result)
    again.save(tmp_path / "out")
    assert fairsql.open_summary(tmp_path / "out") == result.to_dict()


@pytest.mark.parametrize("balance", ["rows", "weights"])
def test_what_a_goal_about_a_model_does_to_rows_is_left_out(balance):
    table = people(4_000)
    job = {**JOB, "model_check": True, "max_selection_gap": 0.03, "balance": balance}
    result = fairsql.wrangle({"people": table}, TARGET, proxy_threshold=None, max_plans=10, **job)
    assert any(each.changes == "rows" for each in result.plan.interventions)
    everyone = prepared(result, {"people": table})
    assert (len(everyone), result.fitted_plan.attributes) == (4_000, TARGET)
    assert is_subsequence(rows(result.to_arrow().select(TARGET)), everyone)


def test_where_holds_for_new_rows_and_only_the_rows_that_it_keeps_must_be_unique():
    options = {"grain": "accounts", "where": {"member": "role = 'owner'"}}
    result = fairsql.integrate(BANK, ["account_id", "balance", "sex"], **options)
    assert prepared(result, BANK) == rows(result)
    two_owners = BANK["member"].set_column(2, "role", pa.array(["owner"] * 60))
    with pytest.raises(fairsql.JoinError, match=r"member\.account_id"):
        result.transform({**BANK, "member": two_owners})
    with pytest.raises(fairsql.SourceError, match="column 'role'"):
        result.transform({**BANK, "member": two_owners.drop_columns("role")})


@pytest.mark.parametrize("sql", ["sum(cost)", "count(*)", "count(DISTINCT cost)"])
def test_aggregates_see_only_what_came_before_each_new_cutoff(sql):
    tables = {"loans": LOANS, "visits": VISITS}
    options = {"as_of": "decided_on", "event_time": {"visits": "day"}, "joins": [TO_LOANS]}
    result = fairsql.integrate(
        tables, {"sex": None, "x": sql}, keys={"loans": "loan_id"}, **options
    )
    assert prepared(result, tables) == rows(result)
    later = LOANS.slice(0, 1).set_column(2, "decided_on", pa.array([day(6)]))
    assert prepared(result, {**tables, "loans": later}) == [("F", 7 if "sum" in sql else 3)]


def test_aggregates_reach_the_new_rows_of_a_shared_parent():
    tables = {
        "homes": pa.table({"home_id": range(30)}),
        "adults": pa.table({"home_id": [*range(30)] * 2, "age": range(20, 80)}),
        "pets": pa.table({"home_id": [*range(20)] * 3, "kilos": range(60)}),
    }
    joins = [(name, "home_id", "homes", "home_id", "lookup") for name in ("adults", "pets")]
    options = {"joins": joins, "infer_joins": False, "grain": "adults"}
    result = fairsql.integrate(tables, {"age": None, "kilos": "sum(kilos)"}, **options)
    assert prepared(result, tables) == rows(result)
    new = {**tables, "adults": pa.table({"home_id": [1, None], "age": [30, 40]})}
    assert prepared(result, new) == [(30, 1 + 21 + 41), (40, None)]


def test_a_long_lone_table_keeps_its_order_on_many_threads_and_through_a_pickle():
    table = pa.table({"n": np.random.default_rng(0).permutation(400_000)})
    new = fairsql.integrate(table.slice(0, 9), ["n"]).transform(table, threads=4)
    assert new.to_arrow().equals(table)
    assert pickle.loads(pickle.dumps(new)).to_arrow().equals(table)
