"""`plan.json`: what survives in it, and what is refused."""

import dataclasses
import datetime
import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import fairsql
from fairsql.fitted import saved_plan
from fairsql.fitted.fitting import fit_plan
from fairsql.fitted.plan_file import checksum
from fairsql.plan.interventions import Bin, Merge
from fairsql.sources.text.expected import ExpectedColumn
from tests.support.people import shoppers
from tests.support.replay import rows

SAMPLE = Path(__file__).parent / "samples" / "format_1"
NEW = {
    "staff": pa.table(
        {
            "staff_id": [2, 1],
            "role": ["Wife", "Lodger"],
            "height": [250.0, None],
            "joined": ["03/04/2021", "?"],
            "site_id": [12, 99],
        }
    ),
    "sites": pa.table({"site_id": [12], "city": ["Rye"]}),
}


def test_a_plan_of_format_1_opens_and_prepares_rows():
    result = fairsql.load_plan(SAMPLE).transform(NEW)
    assert rows(result) == [
        (1, "Lodger", None, None, None),
        (2, "Husband | Wife", 179.0, datetime.date(2021, 4, 3), "Rye"),
    ]
    assert [each["attribute"] for each in result.to_dict()["unseen"]] == ["role"]


def test_every_field_is_saved_and_documented():
    page = (Path(__file__).parents[2] / "docs" / "reference" / "new-rows.md").read_text()
    parts = [each for each in vars(saved_plan).values() if dataclasses.is_dataclass(each)]
    assert ExpectedColumn in parts
    for field in (field for part in parts for field in dataclasses.fields(part)):
        assert f"`{field.name}`" in page
    plan = fairsql.load_plan(SAMPLE / "plan.json")
    assert json.loads(plan.to_json()) == json.loads((SAMPLE / "plan.json").read_text())


def test_each_part_of_a_plan_is_known_to_be_saved_or_left_out():
    """A new part is saved if it is compiled. Try it in test_training_rows.py, then list it here."""
    compiled = {"outputs", "fields", "branches", "conflicts", "interventions", "where"}
    may_be_absent = {"sensitive", "ids", "weight", "bands", "person"}
    choose_rows = {"require", "subsume", "subsume_by", "holdout"}
    plan = fairsql.integrate(pa.table({"a": [1]}), ["a"]).plan
    assert {field.name for field in dataclasses.fields(plan)} == {
        *compiled,
        *may_be_absent,
        *choose_rows,
    }


def test_dates_decimals_nan_and_big_integers_survive(tmp_path):
    day, big, exact = datetime.date(2020, 2, 29), 2**63 - 1, Decimal("12345678901234567890.123")
    table = pa.table(
        {
            "day": [day, day.replace(day=28)],
            "big": [big, big - 1],
            "exact": [exact, exact - Decimal("0.001")],
            "real": [0.1 + 0.2, 0.3],
            "odd": ['it\'s \\ "x"\n--', "\0é"],
        }
    )
    result = fairsql.integrate(table, table.column_names)
    changes = [
        Bin("day", (day,), (datetime.date(1, 1, 1), day)),
        Bin("big", (big,), (-big, big)),
        Bin("exact", (exact,), (Decimal("0.001"), exact)),
        Bin("real", (0.1 + 0.2,), (math.nan, math.inf)),
        Merge("odd", (('it\'s \\ "x"\n--', "\0é"),)),
    ]
    fitted = fairsql.FittedPlan(fit_plan(result.catalog, result.plan.intervened(changes)))
    (tmp_path / "plan.json").write_text(fitted.to_json())
    reopened = fairsql.load_plan(tmp_path)
    assert reopened == fitted
    first, second = rows(reopened.transform(table))
    assert first == (day, big, exact, math.inf, 'it\'s \\ "x"\n-- | \0é')
    assert second[:3] == (datetime.date(1, 1, 1), -big, Decimal("0.001"))
    assert math.isnan(second[3])


def test_a_plan_pickles_small_without_its_training_rows_and_serves_many_threads():
    tables = shoppers(3_000, 20_000)
    result = fairsql.integrate(tables, ["street", "amount"])
    pickled = pickle.dumps(result.fitted_plan)
    assert len(pickled) < 5_000
    plan, expected = pickle.loads(pickled), rows(result)

    def one(number):
        return rows(plan.prepare({**tables, "orders": tables["orders"].slice(number, 1)}))[0]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(one, range(6))) == expected[:6]
    new = plan.transform(tables)
    assert pickle.loads(pickle.dumps(new)).to_dict() == new.to_dict()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:500], "not whole JSON"),
        (lambda text: "[1]", "not a plan"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade fairsql"),
        (lambda text: text.replace("Husband", "Man"), "edited or damaged"),
    ],
)
def test_a_damaged_newer_or_edited_file_is_refused(tmp_path, change, cause):
    (tmp_path / "plan.json").write_text(change((SAMPLE / "plan.json").read_text()))
    with pytest.raises(fairsql.OptionError, match=cause):
        fairsql.load_plan(tmp_path)


def test_a_folder_without_a_plan_is_explained(tmp_path):
    with pytest.raises(fairsql.OptionError, match=r"run its job\.toml again"):
        fairsql.load_plan(tmp_path)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("steps", "sql", "SELECT * FROM read_csv('{file}')"),
        ("steps", "sql", 'SELECT * FROM "{file}"'),
        ("steps", "sql", "SELECT * FROM information_schema.tables"),
        ("steps", "sql", "SELECT 1; COPY (SELECT 1) TO '{file}'"),
        ("steps", "sql", "COPY (SELECT 1) TO '{file}'"),
        ("steps", "sql", 'SELECT * FROM "staff" LIMIT 1'),
        ("steps", "sql", 7),
        ("steps", "run", "x"),
        ("attributes", "sql", "(SELECT content FROM read_text('{file}'))"),
        ("attributes", "sql", "current_setting('temp_directory')"),
        ("attributes", "sql", "1 FROM staff"),
        ("assumptions", "sql", "SELECT nextval('s') AS value"),
        ("joins", "sql", "SELECT * FROM glob('{file}')"),
    ],
)
def test_a_file_with_a_fitting_checksum_can_still_only_compute_values(tmp_path, part, key, value):
    entries = json.loads((SAMPLE / "plan.json").read_text())
    del entries["checksum"]
    file = tmp_path / "other.csv"
    entries[part][0][key] = value.format(file=file) if isinstance(value, str) else value
    (tmp_path / "plan.json").write_text(json.dumps({**entries, "checksum": checksum(entries)}))
    with pytest.raises(fairsql.OptionError, match="Cannot open the plan"):
        fairsql.load_plan(tmp_path)
    assert not file.exists()


def test_the_script_gives_the_same_times_in_any_zone():
    times = pa.array([datetime.datetime(2020, 1, 1, 12)], pa.timestamp("us", "UTC"))
    result = fairsql.integrate({"t": pa.table({"at": times})}, ["at"])
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'").fetchall()
        connection.register("t", pa.table({"at": times}))
        assert connection.sql(result.fitted_plan.to_sql()).fetchall() == rows(result)
