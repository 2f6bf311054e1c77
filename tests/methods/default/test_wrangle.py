"""The main job, from sources to rows, script and summary."""

import datetime
import decimal
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.metrics.proxies import value_counter
from tests.support import reference
from tests.support.data import adult
from tests.support.people import numbered, people, shoppers
from tests.support.replay import assert_replays, bag, rows
from tests.support.scenarios import SPOUSE, partition, write

PEOPLE = people()
SOURCES = {"people": PEOPLE}
TARGET = PEOPLE.column_names
WOMEN = PEOPLE["sex"].to_pylist().count("Female")
MEN = PEOPLE.num_rows - WOMEN


def wrangle(sources=SOURCES, target=TARGET, **options):
    return fairsql.wrangle(sources, target, **{"sensitive": "sex", **options})


@pytest.fixture(scope="module")
def result():
    return wrangle(label="income", shares="equal")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sources", "copies", "married"),
    [
        (5, None, "Husband | Wife"),
        (8, SPOUSE, "Spouse"),
        *(pytest.param(n, SPOUSE, "Spouse", marks=pytest.mark.slow) for n in (12, 18, 25)),
    ],
)
def test_adult_becomes_fair_and_keeps_every_woman(data, tmp_path, sources, copies, married):
    table = adult()
    folder = write(partition(table, sources, sources, copies=copies), tmp_path / "parts", "parquet")
    result = wrangle(folder, table.column_names, label="income", shares="equal", model_check=False)
    output = result.to_arrow()
    assert result.fair
    assert result.to_dict()["best"]["groups"] == {"Female": 16_192, "Male": 17_541}
    assert all(column.null_count < len(column) / 10 for column in output.columns)
    relationships = set(output["relationship"].to_pylist())
    assert {each for each in relationships if "Husband" in each or "Spouse" in each} == {married}
    untouched = ["relationship", "fnlwgt", "marital_status"]
    assert bag(output.drop_columns(untouched)) <= bag(table.drop_columns(untouched))
    assert_replays(result, tmp_path / "out")


def test_the_merge_on_adult_costs_what_is_known(data):
    summary = wrangle(
        {"adult": adult(("adult.data",))}, adult().column_names, keep="fnlwgt"
    ).to_dict()
    assert [each["sets"] for each in summary["interventions"]] == [[["Husband", "Wife"]]]
    assert summary["best"]["proxies"]["relationship"] == pytest.approx(0.227204, abs=1e-6)
    assert summary["loss"] == pytest.approx(0.007, abs=5e-4)


def test_the_summary_describes_the_real_rows(result):
    summary = json.loads(result.to_json())
    before, after = (reference.figures(t.to_pandas(), ["sex"]) for t in (PEOPLE, result.to_arrow()))
    for side, expected in (("baseline", before), ("best", after)):
        for name in ("rows", "shares", "proxies", "afd", "null_ratio"):
            assert summary[side][name] == pytest.approx(expected[name], abs=1e-9)
    gone = [1 - after["information"][name] / before["information"][name] for name in TARGET]
    assert summary["loss"] == pytest.approx(np.mean(np.maximum(gone, 0)))
    assert summary["baseline"]["cost"] == pytest.approx(0.7)
    assert summary["best"]["cost"] == pytest.approx(0.3 * summary["loss"])


def test_the_cap_keeps_the_small_group_and_says_what_would_spare_the_rest(result):
    summary = result.to_dict()
    assert summary["best"]["groups"] == {"Female": WOMEN, "Male": WOMEN * 52 // 48}
    assert summary["needed"] == {"Female": -(-MEN * 48 // 52) - WOMEN}


def test_the_text_says_what_was_done_and_what_was_not_checked(result):
    text = str(result)
    assert text.startswith("Goals met by sex")
    for part in (
        "Before",
        "Husband | Wife",
        "Leave height empty",
        "more rows of sex = Female",
        "Adversary",
        "Only the goals named here",
    ):
        assert part in text
    assert "Husband | Wife" in result.sql


def test_with_no_model_the_alternatives_trade_bias_for_loss(tmp_path):
    result = wrangle(shares="equal", model_check=False)
    front = result.to_dict()["alternatives"]
    biases, losses = ([each[name] for each in front] for name in ("scaled_bias", "loss"))
    assert len(front) > 3
    assert biases == sorted(set(biases))
    assert losses == sorted(set(losses), reverse=True)
    assert result.alternatives[0] is result
    assert bag(result.alternatives[-1]) == bag(PEOPLE)
    other = result.alternatives[1]
    assert other.to_dict()["best"]["loss"] == pytest.approx(losses[1])
    assert other.unmet
    assert_replays(other, tmp_path)


def test_no_row_is_dropped_where_too_many_would_have_to_go():
    result = wrangle(shares="equal", min_retained=0.9)
    assert not result.fair
    assert result.to_arrow().num_rows == PEOPLE.num_rows
    retained = (WOMEN + WOMEN * 52 // 48) * 1000 // PEOPLE.num_rows / 1000
    assert f"min_retained={retained}" in result.unmet[0]
    assert wrangle(shares="equal", min_retained=retained).fair


def test_rows_with_no_group_all_stay():
    table = people(gaps=0.1)
    groups = wrangle({"people": table}, shares="equal").to_dict()["best"]["groups"]
    assert groups["(unknown)"] == table["sex"].null_count


def test_a_sensitive_attribute_outside_the_target_is_measured_but_not_output():
    result = wrangle(target=["relationship", "job"], shares="equal")
    assert result.to_arrow().column_names == ["relationship", "job"]
    assert result.to_dict()["best"]["shares"]["Female"] >= 0.48


def test_intersections_are_balanced():
    result = wrangle(sensitive=["sex", "job"], shares={("Female", "Cook"): 0.12}, tolerance=0)
    assert result.to_dict()["best"]["shares"]["Female & Cook"] == pytest.approx(0.12)


def test_with_no_goals_nothing_is_done():
    assert rows(wrangle(proxy_threshold=None)) == rows(PEOPLE)


def test_the_budget_is_kept():
    summary = wrangle(shares="equal", max_plans=2).to_dict()
    assert (summary["plans_evaluated"], summary["fair"]) == (2, True)


def test_the_same_seed_gives_the_same_rows_and_script_on_any_number_of_threads():
    sources = partition(PEOPLE, 6, 0, copies=SPOUSE)
    one, four = (wrangle(sources, shares="equal", threads=threads) for threads in (1, 4))
    assert (rows(one), one.sql, one.to_dict()) == (rows(four), four.sql, four.to_dict())
    assert rows(wrangle(sources, shares="equal", seed=1)) != rows(one)


@pytest.mark.slow
def test_another_process_gives_the_same_script(tmp_path):
    folder = write(partition(PEOPLE, 12, 0, copies=SPOUSE), tmp_path)
    call = f"wrangle({str(folder)!r}, {TARGET}, sensitive='sex', shares='equal')"
    program = f"from fairsql import wrangle; r = {call}; print(r.sql, r.to_json())"
    outputs = [
        subprocess.run(
            [sys.executable, "-c", program],
            env={"PYTHONHASHSEED": n},
            capture_output=True,
            check=True,
        )
        for n in "12"
    ]
    assert outputs[0].stdout == outputs[1].stdout


@pytest.mark.parametrize("max_cells", [value_counter.MAX_CELLS, 150], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    "make",
    [
        int,
        lambda n: np.float32(n / 7),
        lambda n: decimal.Decimal(int(n)) / 100,
        lambda n: datetime.date(2000, 1, 1) + datetime.timedelta(int(n)),
    ],
    ids=["integer", "float", "decimal", "date"],
)
def test_a_number_or_date_goes_into_bins_shown_by_their_medians(
    monkeypatch, tmp_path, max_cells, make
):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    code = np.random.default_rng(0).integers(600, size=2_500)
    table = numbered(pa.table({"sex": code % 2, "reading": [make(n) for n in code]}))
    result = wrangle({"people": table}, table.column_names)
    output = result.to_arrow()
    assert result.fair
    assert output.schema == table.schema
    members = {}
    for (_, shown, _), (_, value, _) in zip(rows(output), rows(table), strict=True):
        members.setdefault(shown, []).append(value)
    assert len(members) == 50
    assert all(shown == sorted(own)[(len(own) - 1) // 2] for shown, own in members.items())
    assert_replays(result, tmp_path)


def test_missing_values_that_give_a_group_away_join_a_value(tmp_path):
    table = pa.table({"sex": [*"FM"] * 200, "visit": ["Yes", None, "No", "No"] * 100})
    result = wrangle({"people": table}, ["sex", "visit"])
    assert set(result.to_arrow()["visit"].to_pylist()) == {"Yes | (missing)", "No"}
    assert_replays(result, tmp_path)


@pytest.mark.parametrize(("values", "groups"), [(1_500, 2), (400, 100)])
def test_many_values_and_many_groups_are_merged(values, groups):
    town = np.random.default_rng(0).integers(values, size=20_000)
    table = pa.table({"sex": town % groups, "town": [f"Town {number}" for number in town]})
    summary = wrangle({"people": table}, ["sex", "town"]).to_dict()
    assert summary["fair"]
    assert summary["losses"]["town"] < 0.4


def test_a_category_is_repaired_by_person_where_people_have_many_rows(tmp_path):
    result = wrangle(shoppers(), ["sex", "street", "aisle"], grain="orders")
    assert [each["attribute"] for each in result.to_dict()["interventions"]] == ["aisle"]
    assert set(result.to_arrow()["aisle"].to_pylist()) == {"Dresses | Suits", "Books"}
    assert_replays(result, tmp_path)


def test_the_job_file_gives_the_result_again(tmp_path):
    folder = write(partition(PEOPLE, 4, 0, copies=SPOUSE), tmp_path / "parts")
    result = wrangle(folder, shares={"Female": 0.45}, seed=3)
    result.save(tmp_path / "out")
    assert rows(fairsql.run(tmp_path / "out" / "job.toml")) == rows(result)


@pytest.mark.parametrize("stored", [[1, 2, 2], [1.0, 2.0, 2.0], ["1", "2", "2"]])
@pytest.mark.parametrize("name", [1, "1.0"])
def test_a_group_is_found_under_any_spelling_of_its_number(stored, name):
    result = wrangle({"t": pa.table({"sex": stored * 10})}, ["sex"], shares={name: 0.5})
    assert list(result.to_dict()["best"]["groups"].values()) == [10, 10]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shares": {"Woman": 0.5}}, "'Woman', which is no group.*'Female', 'Male'"),
        ({"shares": {"Female": 0.6, "Male": 0.6}}, "add up to 1.2, which is more than 1"),
        ({"shares": {"Female": 0.3, "Male": 0.3}}, "names every group.*add up to 0.6"),
        ({"shares": {"Female": 0.3, "female": 0.3}}, "'Female' twice"),
        ({"shares": {"Female": 50}}, "from 0 to 1"),
        ({"shares": "even"}, "'equal' or a map"),
        ({"sensitive": []}, "Name the sensitive attribute"),
        ({"sensitive": "sexx"}, "'sex'"),
        ({"label": "incom"}, "Did you mean 'income'"),
        ({"label": "sex"}, "both the label and sensitive"),
        ({"keep": "jobs"}, "Did you mean 'job'"),
        ({"tolerance": float("nan")}, "from 0 to 1"),
        ({"max_plans": 0}, "whole number from 1"),
        ({"method": "best"}, "method must be"),
        (
            {"sources": {"t": PEOPLE.filter(PEOPLE["sex"].to_numpy() == "Male")}},
            "only one group, 'Male'",
        ),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(fairsql.FairSQLError, match=message):
        wrangle(**options)


def test_an_excluded_match_falls_back_on_its_runner_up(tmp_path):
    household = [SPOUSE["relationship"].get(v, v) for v in PEOPLE["relationship"].to_pylist()]
    folder = write({"people": PEOPLE.append_column("household", [household])}, tmp_path / "in")
    result = wrangle(folder, {"sex": None, "relationship": fairsql.Attribute(aliases="household")})
    assert result.to_arrow()["relationship"].to_pylist() == household
    assert_replays(result, tmp_path / "out")
    assert rows(fairsql.run(tmp_path / "out" / "job.toml")) == rows(result)


def test_an_excluded_join_falls_back_on_another_between_the_same_tables(tmp_path):
    random = np.random.default_rng(0)
    male = PEOPLE["sex"].to_numpy() == "Male"
    codes = np.array([f"K{number:03}" for number in range(20)])
    towns = np.repeat(["Lima", "Cusco"], 10)
    by_code = random.integers(20, size=len(male))
    customers = numbered(PEOPLE).append_column("store_code", [codes[by_code]])
    # Both keys name the same store, but most women have no store_id.
    by_id = pa.array(by_code + 1, mask=~male & (random.random(len(male)) < 0.9))
    customers = customers.append_column("store_id", by_id)
    stores = pa.table({"store_id": np.arange(1, 21), "store_code": codes, "town": towns})
    result = wrangle({"people": customers, "stores": stores}, ["sex", "town"])
    assert [each["kind"] for each in result.to_dict()["interventions"]] == ["exclude_join"]
    assert result.to_arrow()["town"].to_pylist() == list(towns[by_code])
    assert_replays(result, tmp_path)
