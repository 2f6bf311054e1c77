"""Both engines give the same rows, interventions and metrics, however the rows are partitioned."""

from collections.abc import Mapping
from functools import cache

import pyarrow as pa
import pytest
from sqlglot import exp

import fairsql
from fairsql.sources.loading import load
from fairsql.sql import syntax
from tests.support.data import HEART_COLUMNS, adult, data_folder, heart_sources
from tests.support.replay import bag
from tests.support.scenarios import SPOUSE, partition

pytestmark = pytest.mark.spark

ADULT = ["age", "fnlwgt", "occupation", "relationship", "sex", "income"]
JOBS = {
    "adult": {"target": ADULT, "sensitive": "sex", "label": "income", "shares": "equal"},
    "nhanes": {
        "target": ["RIAGENDR", "RIDAGEYR", "BMXBMI", "BMXHT", "BPXSY1", "LBXTC"],
        "sensitive": "RIAGENDR",
        "shares": {"1": 0.4},
    },
    "oulad": {
        "target": {"gender": None, "code_module": None, "marks": "sum(score * weight / 100)"},
        "sensitive": "gender",
        "shares": "equal",
        "proxy_threshold": 0.1,
    },
    "heart": {"target": HEART_COLUMNS, "sensitive": "sex", "label": "num", "shares": {"0": 0.3}},
}
SUBMISSIONS = """
SELECT i.gender, i.region, i.final_result = 'Pass' AS passed, s.*, a.*
FROM studentInfo i JOIN studentAssessment s ON i.id_student = s.id_student
LEFT JOIN assessments a ON a.id_assessment = s.id_assessment
WHERE s.score > 90 AND a.code_module = i.code_module
"""


@cache
def tables(name: str) -> dict[str, pa.Table]:
    if name == "adult":
        return partition(adult().select(ADULT), 6, seed=1, copies=SPOUSE)
    catalog = load(heart_sources() if name == "heart" else data_folder() / name)
    return {t: catalog.engine.fetch_arrow(syntax.select([exp.Star()], t)) for t in catalog.tables}


@cache
def on_duckdb(name: str):
    return fairsql.wrangle(tables(name), **JOBS[name])


def frames(spark, name, partitions):
    return {n: spark.createDataFrame(t).repartition(partitions) for n, t in tables(name).items()}


def figures(value):
    """A summary without the words for where each table came from, and to nine decimal places."""
    if isinstance(value, Mapping):
        return {key: figures(each) for key, each in value.items() if key != "origin"}
    if isinstance(value, list):
        return list(map(figures, value))
    return round(value, 9) if isinstance(value, float) else value


@pytest.mark.parametrize("partitions", [1, 3])
@pytest.mark.parametrize("name", JOBS)
def test_wrangle_agrees(spark, data, name, partitions):
    expected = on_duckdb(name)
    result = fairsql.wrangle(frames(spark, name, partitions), **JOBS[name])
    assert result.to_dict()["interventions"]
    assert figures(result.to_dict()) == figures(expected.to_dict())
    rows = result.to_arrow()
    assert rows.schema.types == expected.to_arrow().schema.types
    assert bag(rows) == bag(expected)


@pytest.mark.parametrize("name", JOBS)
def test_a_plan_from_duckdb_runs_as_spark_sql(spark, data, name):
    for view, frame in frames(spark, name, 2).items():
        frame.createOrReplaceTempView(view)
    try:
        rows = spark.sql(on_duckdb(name).to_sql(dialect="spark")).toArrow()
    finally:
        for view in tables(name):
            spark.catalog.dropTempView(view)
    assert bag(rows) == bag(on_duckdb(name))


def test_profile_agrees(spark, data):
    expected = fairsql.profile(tables("oulad")).to_dict()
    cached = spark.sparkContext._jsc.getPersistentRDDs
    before = set(cached())
    assert expected["joins"]
    assert figures(fairsql.profile(frames(spark, "oulad", 2)).to_dict()) == figures(expected)
    assert set(cached()) == before


def test_match_agrees_given_an_example(spark, data):
    example = adult().select(["relationship", "sex"]).rename_columns(["role", "gender"])[:200]
    expected = list(fairsql.match(tables("adult"), example))
    assert expected
    assert list(fairsql.match(frames(spark, "adult", 2), example)) == expected


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("heart", {"sensitive": ["sex", "age"], "label": "exang", "reweigh": True}),
        ("oulad", {"sensitive": "gender", "label": "passed", "query": SUBMISSIONS}),
    ],
    ids=["heart", "oulad"],
)
def test_audit_agrees(spark, data, name, options):
    expected = fairsql.audit(tables(name), **options)
    result = fairsql.audit(frames(spark, name, 3), **options)
    assert figures(result.to_dict()) == figures(expected.to_dict())
    assert bag(result) == bag(expected)
