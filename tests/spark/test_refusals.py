"""What cannot run on Spark is refused with what to do instead."""

import subprocess
import sys

import pyarrow as pa
import pytest

import fairsql

TABLE = pa.table({"sex": ["F", "M"]})


@pytest.mark.spark
@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda f: fairsql.profile({"a": f, "b": TABLE}), "spark.createDataFrame"),
        (lambda f: fairsql.profile([f.sparkSession, "b.csv"]), "one engine"),
        (lambda f: fairsql.match(TABLE, f), r"example\.toArrow"),
        (lambda f: fairsql.tailor({"a": f}, by="sex", counts={"F": 1}), "does not run on Spark"),
        (lambda f: fairsql.profile(f, threads=2), "spark.executor.cores"),
        (lambda f: fairsql.profile(fairsql.Source(f, nulls=["?"])), "frame.replace"),
        (lambda f: fairsql.profile(f.select("sex", "SEX")), "toDF"),
        (lambda f: fairsql.profile({"a": f, "A": f}), "ignore case"),
        (lambda f: fairsql.profile(f.limit(0)), "no rows"),
        (lambda f: fairsql.profile(f.sparkSession.newSession()), "has no tables"),
    ],
)
def test_the_message_says_what_to_do(spark, call, advice):
    with pytest.raises(fairsql.FairSQLError, match=advice):
        call(spark.createDataFrame(TABLE))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    with pytest.raises(fairsql.OptionError, match=r"pip install 'fairsql\[spark\]'"):
        fairsql.integrate(TABLE, ["sex"]).to_spark()


def test_a_missing_java_is_named(monkeypatch, tmp_path):
    session = pytest.importorskip("pyspark.sql").SparkSession
    monkeypatch.setattr(session, "getActiveSession", lambda: None)
    monkeypatch.setattr(session, "_instantiatedSession", None)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(fairsql.OptionError, match=r"Java 17.*JAVA_HOME"):
        fairsql.integrate(TABLE, ["sex"]).to_spark()


def test_an_unknown_dialect_is_refused():
    with pytest.raises(fairsql.OptionError, match="'duckdb' or 'spark'"):
        fairsql.integrate(TABLE, ["sex"]).to_sql("oracle")


def test_duckdb_and_the_spark_script_need_no_pyspark(tmp_path):
    (tmp_path / "people.csv").write_text("sex,age\nF,1\nM,2\n")
    job = (
        "import sys, fairsql; fairsql.integrate('people.csv', ['sex']).to_sql('spark');"
        "sys.exit('pyspark' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", job], cwd=tmp_path).returncode == 0
