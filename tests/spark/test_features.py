"""`where`, `as_of` and aggregates through a shared parent on Spark."""

import pyarrow as pa
import pytest

import fairsql
from tests.support.jobs.payments import SUMS, payments
from tests.support.jobs.shop import OPTIONS, TARGET, shop
from tests.support.jobs.survey import PUBLISHED, patchy_survey
from tests.support.replay import bag, rows


@pytest.mark.spark
def test_spark_gives_the_same_rows_and_ledger(spark):
    tables = shop(0)
    where = {"sales": "units > 0", "checks": "check_id % 7 > 0", "stores": "store_id != 2"}
    target = TARGET | {"store": "stores.store_id"}
    options = OPTIONS | {"where": where, "sensitive": "store", "grain": "checks"}
    options |= {"as_of": "DATE '2026-01-01' + INTERVAL (due * 20) HOUR"}
    options |= {"event_time": {"sales": "DATE '2026-01-01' + CAST(day AS INTEGER)"}}
    frames = {name: spark.createDataFrame(table) for name, table in tables.items()}
    expected, found = (fairsql.integrate(each, target, **options) for each in (tables, frames))
    assert rows(found) == rows(expected)
    assert found.to_dict()["steps"] == expected.to_dict()["steps"]
    assert rows(expected.transform(frames)) == rows(expected)
    assert "OVER" in found.sql
    assert all(step["traced"] for step in found.to_dict()["steps"])


@pytest.mark.spark
def test_aggregates_through_a_shared_parent_agree(spark):
    sources = {
        "homes": pa.table({"home_id": [1, 2, 3], "rooms": [4, 2, 3]}),
        "people": pa.table({"home_id": [1, 1, 2, 3, 3], "age": [40, 9, 70, 33, None]}),
        "bills": pa.table({"home_id": [1, 1, 3, 3], "due": [5, 20, 20, 50]}),
    }
    target = {
        "age": None,
        "oldest": "max(age)",
        "n": "count(due) FILTER (WHERE due < coalesce(age, 99))",
    }
    given = {name: spark.createDataFrame(table) for name, table in sources.items()}
    expected = [(40, 40, 2), (9, 40, 1), (70, 70, 0), (33, 33, 1), (None, 33, 2)]
    assert bag(fairsql.integrate(given, target)) == dict.fromkeys(expected, 1)


@pytest.mark.spark
def test_sums_of_fractions_of_every_size_agree_to_the_last_digit(spark):
    frames = {name: spark.createDataFrame(table) for name, table in payments().items()}
    assert rows(fairsql.integrate(frames, SUMS)) == rows(fairsql.integrate(payments(), SUMS))


@pytest.mark.spark
def test_subsumption_among_scattered_nulls_agrees(spark):
    table = patchy_survey()
    expected = fairsql.wrangle({"survey": table}, table.column_names, **PUBLISHED)
    own = spark.newSession()
    own.createDataFrame(table).createTempView("survey")
    assert bag(own.sql(expected.to_sql(dialect="spark").rstrip(";\n")).toArrow()) == bag(expected)
