"""A fitted plan gives the same new rows on Spark as on DuckDB, wherever it was trained."""

import pyarrow as pa
import pytest

import fairsql
from tests.support.people import numbered, people, postcodes
from tests.support.replay import rows

pytestmark = pytest.mark.spark

TARGET = ["person_id", "sex", "relationship", "height", "income"]
JOB = {"sensitive": "sex", "label": "income", "proxy_threshold": 0.35, "model_check": False}


def tables(table):
    return {"people": table.drop_columns("income"), "pay": table.select(["person_id", "income"])}


def frames(spark, given):
    return {name: spark.createDataFrame(table) for name, table in given.items()}


def test_a_plan_and_its_script_prepare_spark_tables_and_stop_at_bad_ones(spark):
    plan = fairsql.wrangle(tables(numbered(people(900))), TARGET, **JOB).fitted_plan
    new = numbered(people(50, seed=1, gaps=0.1)).select(["height", "relationship", "person_id"])
    new = new.set_column(2, "person_id", new["person_id"].cast(pa.float64()))
    local, remote = plan.transform(new), plan.transform(spark.createDataFrame(new))
    assert rows(remote) == rows(local)
    for part in ("unseen", "out_of_range", "missing", "absent"):
        assert remote.to_dict()[part] == local.to_dict()[part]
    spark.createDataFrame(new).createTempView("people")
    try:
        assert rows(spark.sql(local.to_sql("spark")).toArrow()) == rows(local)
    finally:
        spark.catalog.dropTempView("people")
    with pytest.raises(fairsql.JoinError, match=r"people\.person_id.*'1000'\.$"):
        plan.transform(spark.createDataFrame(pa.concat_tables([new, new])))
    halves = new.set_column(2, "person_id", pa.array([n + 0.5 for n in range(50)]))
    with pytest.raises(fairsql.SourceError, match="does not fit BIGINT"):
        plan.transform(spark.createDataFrame(halves))


def test_a_plan_trained_on_spark_opens_without_it(spark, tmp_path):
    given, target = tables(numbered(people(100))), ["relationship", "height", "income"]
    result = fairsql.integrate(frames(spark, given), target)
    plan = fairsql.load_plan(result.save(tmp_path))
    assert rows(plan.transform(given)) == rows(result)
    assert plan == fairsql.integrate(given, target).fitted_plan
    assert "Spark SQL" in (tmp_path / "transform.sql").read_text()


def test_a_large_merge_is_looked_up_alike_under_a_cap(spark):
    given = {"people": numbered(postcodes(8_000, 500))}
    target = ["postcode", "group"]
    job = {"sensitive": "group", "shares": {"a": 0.6}, "proxy_threshold": 0.1}
    local = fairsql.wrangle(given, target, **job)
    remote = fairsql.wrangle(frames(spark, given), target, **job)
    assert local.plan.coarsenings["postcode"].is_large
    assert local.plan.cap
    assert rows(remote) == rows(local)
    assert remote.fitted_plan == local.fitted_plan
    spark.createDataFrame(given["people"]).createTempView("people")
    try:
        assert rows(spark.sql(local.to_sql("spark")).toArrow()) == rows(local)
        new = spark.sql(local.fitted_plan.to_sql("spark")).toArrow()
        assert rows(new) == rows(local.transform(given))
    finally:
        spark.catalog.dropTempView("people")
