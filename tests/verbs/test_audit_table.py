"""Auditing one table: groups, proxies, outcomes, gates and mistakes."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy.stats import binomtest

import fairsql
from fairsql import OptionError

ROWS = 1200


@pytest.fixture(scope="module")
def staff():
    draw = np.random.default_rng(0)
    female = draw.random(ROWS) < 0.4
    noise = draw.integers(2, size=ROWS)
    hired = draw.random(ROWS) < np.where(female, 0.2, 0.45)
    return pd.DataFrame(
        {
            "sex": np.where(np.arange(ROWS) < 10, None, np.where(female, "F", "M")),
            "age": draw.integers(18, 70, ROWS),
            "title": np.where(draw.random(ROWS) < 0.3, "Dr", np.where(female, "Ms", "Mr")),
            "left": noise,
            "right": noise ^ female,
            "pay": np.where(draw.random(ROWS) < 0.3 * female, np.nan, draw.random(ROWS)),
            "hired": np.where(hired, "yes", "no"),
            "guess": hired ^ (draw.random(ROWS) < np.where(female, 0.1, 0.3)),
            "w": draw.uniform(0.1, 4, ROWS),
        }
    )


def summary_of(rows, sensitive="sex", **options):
    result = fairsql.audit(rows, sensitive=sensitive, **options)
    assert str(result).startswith("Audited")
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


def test_groups_have_shares_intervals_and_missing_values(staff):
    summary = summary_of(staff)
    sizes = staff.sex.value_counts()
    assert summary["groups"] == {**sizes, "(unknown)": 10}
    women = summary["by_group"]["F"]
    wilson = binomtest(sizes["F"], ROWS - 10).proportion_ci(method="wilson")
    assert women["interval"] == pytest.approx(list(wilson))
    assert women["missing"]["pay"] == pytest.approx(staff.pay[staff.sex == "F"].isna().mean())
    assert [group["small"] for group in summary["by_group"].values()] == [False, False, True]
    assert summary["null_ratio"] == pytest.approx(staff.isna().to_numpy().mean())


def test_survey_weights_move_shares_and_widen_intervals(staff):
    plain, weighted = summary_of(staff), summary_of(staff, weight="w")
    totals = staff.groupby("sex").w.sum()
    assert weighted["shares"] == pytest.approx(dict(totals / totals.sum()))
    widths = [np.ptp(each["by_group"]["F"]["interval"]) for each in (plain, weighted)]
    kish = len(staff) * (staff.w**2).sum() / staff.w.sum() ** 2
    assert widths[1] / widths[0] == pytest.approx(kish**0.5, rel=0.02)


def test_bands_intersect_with_another_attribute(staff):
    groups = summary_of(staff, ["sex", "age"], bands={"age": [30, 50]})["groups"]
    assert list(groups)[:3] == ["F & under 30", "F & 30 to under 50", "F & 50 and over"]
    middle = staff[(staff.sex == "F") & staff.age.between(30, 49)]
    assert groups["F & 30 to under 50"] == len(middle)


def test_a_measurement_is_cut_at_its_quartiles_unless_told_otherwise():
    rows = pa.table({"age": [*map(float, range(100)), float("nan"), None]})
    summary = summary_of(rows, "age")
    assert summary["bands"] == {"age": [25, 50, 75]}
    assert list(summary["groups"].values()) == [25, 25, 25, 25, 2]
    assert len(summary_of(rows.slice(0, 100), "age", bands=[])["groups"]) == 100


def test_dates_are_banded_too():
    rows = pa.table({"born": [datetime.date(1950 + i, 1, 1) for i in range(40)]})
    assert list(summary_of(rows, "born")["groups"].values()) == [10] * 4
    cut = summary_of(rows, "born", bands=[datetime.date(1955, 1, 1)])
    assert cut["groups"] == {"under 1955-01-01": 5, "1955-01-01 and over": 35}


def test_files_of_one_shape_are_one_table_and_agree_on_their_groups():
    sites = {"a": pa.table({"sex": [0, 1, 1]}), "b": pa.table({"sex": [1.0, 0.0]})}
    assert summary_of(sites)["groups"] == {"0.0": 2, "1.0": 3}


def test_a_proxy_shows_the_values_that_give_the_group_away(staff):
    summary = summary_of(staff)
    assert summary["over_threshold"] == ["title"]
    giveaways = {
        each["value"]: (each["group"], each["at_least"]) for each in summary["giveaways"]["title"]
    }
    assert giveaways == {"Ms": ("F", 0.95), "Mr": ("M", 0.95)}


def test_no_identifier_or_rare_value_reaches_the_summary():
    patient = np.arange(2000) // 40
    rows = pa.table(
        {
            "sex": np.array(["F", "M"])[patient % 2],
            "email": [f"secret{p}@example.org" for p in patient],
            "job": [
                "secret agent" if i < 9 else ("nurse", "miner")[p % 2]
                for i, p in enumerate(patient)
            ],
        }
    )
    result = fairsql.audit(rows, sensitive="sex")
    assert sorted(result.to_dict()["over_threshold"]) == ["email", "job"]
    assert "nurse" in result.to_json()
    assert "secret" not in result.to_json() + str(result)


def test_two_columns_that_say_nothing_alone_are_a_pair(staff):
    (pair,) = summary_of(staff)["pairs"]
    assert sorted(pair["attributes"]) == ["left", "right"]
    assert (pair["strength"], pair["alone"]) == (1, [0, 0])


def test_a_sampled_pair_does_not_depend_on_the_order_of_the_rows():
    draw = np.random.default_rng(0)
    a, b = draw.normal(size=(2, 45_000))
    rows = pa.table({"a": a, "b": b, "sex": a * b + draw.normal(0, 0.2, len(a)) > 0})
    forward, backward = summary_of(rows), summary_of(rows[::-1])
    assert forward["pair_search"]["rows"] == 20_000
    assert len(forward["pairs"]) == 1
    assert forward["pairs"] == backward["pairs"]


def test_a_person_with_many_rows_counts_once_toward_a_proxy():
    people = pa.table({"id": range(80), "sex": ["F", "M"] * 40})
    visits = pa.table({"id": list(range(80)) * 30})
    query = "SELECT id FROM people JOIN visits USING (id)"
    assert summary_of({"people": people, "visits": visits}, query=query)["proxies"] == {"id": 0}


def test_rates_leave_the_unknown_group_out_of_their_gaps(staff):
    summary = summary_of(staff, label="hired", prediction="guess")
    base = (staff.hired == "yes").groupby(staff.sex).mean()
    recall = staff[staff.hired == "yes"].groupby("sex").guess.mean()
    assert summary["label"]["statistical_parity_difference"] == pytest.approx(base.M - base.F)
    assert summary["label"]["disparate_impact_ratio"] == pytest.approx(base.F / base.M)
    assert summary["prediction"]["true_positive_rate"]["by_group"]["F"] == pytest.approx(recall.F)
    assert "(unknown)" in summary["label"]["base_rate"]["by_group"]


@pytest.mark.parametrize(
    ("values", "given", "positive"),
    [
        ([0.0, 1.0, 1.0], None, ["1.0"]),
        ([True, True, False], None, ["true"]),
        (["low", "low", "high"], None, ["high"]),
        ([1, 1, 2], "1", ["1"]),
        (["a", "b", "c"], ["a", "c"], ["a", "c"]),
        (["a", "b", "c"], None, None),
    ],
)
def test_which_value_is_positive(values, given, positive):
    rows = pa.table({"sex": ["F", "M", "M"], "y": values})
    found = summary_of(rows, label="y", positive=given)["label"]["positive"]
    assert (found and sorted(found)) == positive


def test_saved_weights_level_the_base_rates(staff, tmp_path):
    fairsql.audit(staff, sensitive="sex", label="hired", weight="w", reweigh=True).save(tmp_path)
    rows = parquet.read_table(tmp_path / "data.parquet")
    assert rows.column_names == [*staff.columns, "fair_weight"]
    again = summary_of(rows, label="hired", weight="fair_weight")
    assert again["label"]["statistical_parity_difference"] == pytest.approx(0, abs=1e-9)


def test_a_saved_job_gives_the_same_audit(staff, tmp_path):
    staff.to_parquet(tmp_path / "staff.parquet")
    query = "SELECT title, hired FROM staff WHERE pay > 0.2"
    result = fairsql.audit(tmp_path / "staff.parquet", sensitive="age", label="hired", query=query)
    folder = result.save(tmp_path / "out")
    assert not (folder / "data.parquet").exists()
    assert fairsql.run(folder / "job.toml").to_dict() == result.to_dict()


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"keep": None}, "'title' is a proxy"),
        ({"check_pairs": True}, "'left' with 'right'"),
        ({"shares": {"F": 0.5}}, "The share of 'F'"),
        (
            {"label": "hired", "min_impact_ratio": 0.8, "positive": "yes"},
            "disparate impact ratio of 'hired'",
        ),
        ({"label": "hired", "prediction": "guess", "max_odds_gap": 0.1}, "equalised odds"),
        ({"query": "SELECT age FROM data WHERE false"}, "no rows"),
        ({"query": "SELECT avg(age) FROM data"}, "nothing about it can be checked"),
    ],
)
def test_each_goal_is_a_gate(staff, options, sentence):
    keep = {} if "query" in options else {"keep": "title"}
    assert fairsql.audit(staff, sensitive="sex", keep="title").unmet == ()
    (unmet,) = fairsql.audit(staff, sensitive="sex", **(keep | options)).unmet
    assert sentence in unmet


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitive": "sexx"}, "Did you mean 'sex'"),
        ({"label": "hird"}, "Did you mean 'hired'"),
        ({"keep": "titel"}, "Did you mean 'title'"),
        ({"positive": True}, "needs the outcome's column"),
        ({"label": "hired", "prediction": "pay"}, "score >= 0.5"),
        ({"label": "hired", "positive": "maybe"}, "has no value 'maybe'"),
        ({"label": "title", "reweigh": True}, "not yes or no"),
        ({"weight": "title"}, "column of numbers"),
        ({"weight": "v", "query": "SELECT w - 1 AS v FROM data"}, "negative"),
        ({"bands": [30]}, "do not suit its type"),
        ({"sensitive": "age", "bands": [50, 30]}, "must rise"),
        ({"bands": {"age": [30]}}, "not sensitive"),
        ({"query": 5}, "takes text"),
    ],
)
def test_a_mistake_says_what_to_type(staff, options, message):
    with pytest.raises(OptionError, match=message):
        fairsql.audit(staff, **{"sensitive": "sex", **options})


def test_hostile_names_and_values_stay_text():
    name, value = 'a"b\n-- c', "'); DROP TABLE t; --\x1b[2J"
    rows = pa.table(
        {
            name: [value, "x"] * 40,
            "fairsql hidden": range(80),
            "place": ["n", "s"] * 40,
            "0": [1, 0] * 40,
        }
    )
    query = 'SELECT * FROM "my ""table" WHERE "fairsql hidden" < 70'
    result = fairsql.audit(
        {'my "table': rows}, sensitive=name, label="0", query=query, reweigh=True
    )
    assert result.to_dict()["groups"] == {value: 35, "x": 35}
    assert result.to_arrow().column_names == [*rows.column_names, "fair_weight"]
    assert "\x1b" not in str(result)


def test_a_limit_takes_the_same_rows_of_a_large_table_as_it_would_unaudited():
    ids = np.arange(400_000)
    query = "SELECT id FROM data LIMIT 2 OFFSET 300000"
    result = fairsql.audit(pa.table({"id": ids, "sex": ids % 2}), sensitive="sex", query=query)
    assert result.to_arrow()["id"].to_pylist() == [300_000, 300_001]


SPELLED = ["Female", "female", "F", "Female ", "Male", "Male", "M", "MALE"] * 50


def test_spellings_of_a_group_are_one_group_as_in_wrangle():
    table = pa.table({"sex": SPELLED, "picked": [True, False, False, False] * 100})
    result = fairsql.audit(table, sensitive="sex", prediction="picked", max_selection_gap=0.2)
    groups = fairsql.integrate(table, ["sex", "picked"], sensitive="sex").to_dict()["groups"]
    assert result.to_dict()["groups"] == groups == {"Female": 200, "Male": 200}
    assert result.unmet == ()
    assert "take in 5 other spellings" in str(result)
    assert result.to_arrow()["sex"].to_pylist() == SPELLED


def test_a_spelling_in_shares_names_its_group():
    result = fairsql.audit(pa.table({"sex": SPELLED}), sensitive="sex", shares={"F": 0.5})
    assert (result.to_dict()["groups"], result.unmet) == ({"F": 200, "Male": 200}, ())


def test_tables_that_spell_the_groups_differently_share_them_and_a_filter_sees_its_own():
    tables = {
        "north": pa.table({"sex": ["Female", "Male"] * 40}),
        "south": pa.table({"sex": ["F", "M"] * 30}),
    }
    query = "SELECT sex FROM north UNION ALL SELECT sex FROM south WHERE sex = 'M'"
    groups = fairsql.audit(tables, query=query, sensitive="sex").to_dict()["groups"]
    assert groups == {"Female": 40, "Male": 70}


def test_values_that_only_look_alike_stay_apart():
    values = ["A+", "A-", "A", "Aa", "AA"]
    found = fairsql.audit(pa.table({"kind": values * 40}), sensitive="kind").to_dict()
    assert (found["groups"], found["respelled"]) == (dict.fromkeys(values, 40), {})
