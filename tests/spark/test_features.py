"""`where` and `as_of` on Spark."""

import pytest

import fairsql
from tests.support.jobs.shop import OPTIONS, TARGET, shop
from tests.support.replay import rows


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
