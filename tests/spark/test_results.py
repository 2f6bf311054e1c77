"""What a result offers on Spark, and what it leaves behind."""

import datetime
import gc
import pickle
from collections import Counter

import pyarrow as pa
import pytest
from pyarrow import parquet

import fairsql
from fairsql.methods.default.evaluator import Evaluator
from tests.support.replay import bag

pytestmark = pytest.mark.spark

PEOPLE = pa.table(
    {
        "person_id": range(1, 301),
        "sex": ["F", "M", "M"] * 100,
        "role": ["Wife", "Husband", "Husband", "Single", "Single", "Single"] * 50,
    }
)
PAY = pa.table({"person_id": range(1, 291), "pay": [1.5, 2.5] * 145})
SOURCES = {"people": PEOPLE, "pay": PAY}
JOB = {"target": ["sex", "role", "pay"], "sensitive": "sex", "shares": "equal"}


def cached(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


def frames(spark, tables):
    return {name: spark.createDataFrame(table) for name, table in tables.items()}


@pytest.fixture
def views(spark):
    for name, frame in frames(spark, SOURCES).items():
        frame.createTempView(name)
    yield
    for name in SOURCES:
        spark.catalog.dropTempView(name)


@pytest.fixture(scope="module")
def wrangled(spark):
    return fairsql.wrangle(frames(spark, SOURCES), **JOB)


def test_a_frame_outlives_its_result_and_belongs_to_the_users_session(spark):
    frame = fairsql.integrate(frames(spark, SOURCES), ["sex", "pay"]).to_spark()
    gc.collect()
    assert frame.sparkSession is spark
    assert (frame.count(), frame.where("pay IS NULL").count()) == (300, 10)


def test_the_script_is_spark_sql_over_the_sources_names(spark, views, wrangled):
    assert bag(spark.sql(wrangled.sql).toArrow()) == bag(fairsql.wrangle(SOURCES, **JOB))
    with pytest.raises(fairsql.OptionError, match="dialect='spark'"):
        wrangled.to_sql("duckdb")


def test_rows_on_spark_are_not_pickled(wrangled):
    with pytest.raises(fairsql.OptionError, match="on Spark, so it cannot be pickled"):
        pickle.dumps(wrangled)


def test_a_session_stands_for_its_tables_and_is_left_as_it_was(spark, views):
    spark.table("people").cache().count()
    before = cached(spark), spark.conf.getAll, spark.catalog.listTables()
    result = fairsql.integrate(spark, ["sex", "pay"])
    assert result.to_dict()["rows"] == 300
    assert (cached(spark), spark.conf.getAll, spark.catalog.listTables()) == before
    assert spark.catalog.isCached("people")
    assert spark.sql("SHOW TABLES IN global_temp").where("namespace <> ''").isEmpty()


def test_a_failed_job_leaves_nothing_cached(spark):
    before = cached(spark)
    with pytest.raises(fairsql.OptionError, match="failed on the data"):
        fairsql.integrate(frames(spark, SOURCES), {"number": "CAST(role AS INTEGER)"})
    assert cached(spark) == before


def test_an_alternative_leaves_nothing_cached(spark, wrangled):
    before = cached(spark)
    assert wrangled.alternatives[-1].to_arrow().num_rows == 300
    assert cached(spark) == before


def test_executors_save_the_rows_and_no_source_is_copied(wrangled, tmp_path):
    folder = tmp_path / "a b%20[1]"
    wrangled.save(folder)
    wrangled.save(folder)
    names = {path.name for path in folder.iterdir()} - {".fairsql"}
    texts = {"job.toml", "plan.sql", "plan.json", "transform.sql", "report.html", "summary.json"}
    assert names == {"data.parquet", *texts}
    assert (folder / "data.parquet").is_dir()
    assert bag(parquet.read_table(folder / "data.parquet")) == bag(wrangled)
    assert (folder / "plan.sql").read_text() == wrangled.sql


def test_a_source_that_changed_since_the_job_is_refused(spark, tmp_path):
    file = tmp_path / "people.csv"
    file.write_text("F\nM\nM\n")
    result = fairsql.integrate(spark.read.csv(str(file), "sex string"), ["sex"])
    file.write_text("F\nF\nM\n")
    with pytest.raises(fairsql.SourceError, match="no longer those that were measured"):
        result.to_spark()


def test_the_cap_keeps_its_rows_when_a_source_comes_back_in_another_order(spark, tmp_path):
    file, lines = tmp_path / "people.csv", [f"{'FMM'[n % 3]},{n // 6}\n" for n in range(90)]
    file.write_text("".join(lines))
    frame = spark.read.csv(str(file), "sex string, age int")
    result = fairsql.wrangle(frame, ["sex", "age"], sensitive="sex", shares="equal")
    before = bag(result)
    for order in (lines[::-1], sorted(lines)):
        file.write_text("".join(order))
        assert bag(result) == before
    assert before.total() == result.to_dict()["rows"] < 90


def test_rows_that_duckdb_holds_are_copied_to_spark(spark):
    assert fairsql.integrate(PEOPLE, ["sex"]).to_spark().where("sex = 'F'").count() == 100


@pytest.mark.parametrize("name", ["a.b `c`", 'select "x" -- \'\n\\', "${env:HOME} {0}", "Été"])
def test_any_name_or_value_passes_through(spark, name):
    # With no key, the cap ranks by these numbers as text, which Java would write as 1.0E9.
    table = pa.table(
        {name: [name, "other", "other", "other"] * 10, "Ñ": [n // 2 * 1e9 for n in range(40)]}
    )
    job = {"target": [name, "Ñ"], "sensitive": name, "shares": {name: 0.4}}
    result = fairsql.wrangle({name: spark.createDataFrame(table)}, **job)
    expected = bag(fairsql.wrangle({name: table}, **job))
    assert bag(result) == expected
    assert expected.total() < 40


def test_nan_is_missing_and_times_are_utc_in_any_zone(spark):
    moment = datetime.datetime(2021, 11, 7, 6, 30, tzinfo=datetime.UTC)
    frame = spark.createDataFrame(pa.table({"x": [1.0, float("nan")], "seen": [moment] * 2}))
    result = fairsql.integrate({"events": frame}, ["x", "seen"])
    expected = Counter((x, moment.replace(tzinfo=None)) for x in (1.0, None))
    assert bag(result) == expected
    elsewhere = spark.newSession()
    elsewhere.conf.set("spark.sql.session.timeZone", "America/New_York")
    elsewhere.sql(
        "SELECT x, timestamp_seconds(1636266600) AS seen FROM VALUES (1d), (double('nan')) AS t(x)"
    ).createTempView("events")
    assert bag(elsewhere.sql(result.sql).toArrow()) == expected


@pytest.mark.parametrize(
    "options", [{"conflicts": "keep"}, {"keep_unmatched": True, "require": "sex"}], ids=str
)
def test_versions_and_unmatched_rows_agree(spark, options):
    tables = {
        "people": PEOPLE.append_column("town_id", pa.array([1, 2, None] * 100)),
        "register": PEOPLE[:200].set_column(2, "role", pa.array(["Wife", None] * 100)),
        "towns": pa.table({"town_id": [1, 2, 3], "town": ["Ayr", "Ely", "Rye"]}),
    }
    job = {"target": ["sex", "role", "town"], **options}
    assert bag(fairsql.integrate(frames(spark, tables), **job)) == bag(
        fairsql.integrate(tables, **job)
    )


def test_a_neighbourhood_takes_one_job_at_most(spark, monkeypatch):
    from tests.support.local_spark import traffic

    evaluate, seen = Evaluator.evaluate, []

    def counted(self, plans):
        with traffic(spark) as sent:
            evaluations = evaluate(self, plans)
        seen.append((len(plans), sent.jobs))
        return evaluations

    monkeypatch.setattr(Evaluator, "evaluate", counted)
    fairsql.wrangle(frames(spark, SOURCES), **JOB)
    assert max(plans for plans, _ in seen) > 1
    assert max(jobs for _, jobs in seen) <= 1


def test_intersections_that_read_alike_stay_apart(spark):
    units = {"unit": ["R & D", "R", "R", '"R'] * 20, "site": ["Oslo", *["D & Oslo"] * 3] * 20}
    job = {"sensitive": list(units), "shares": "equal", "tolerance": 0}
    result = fairsql.wrangle(frames(spark, {"units": pa.table(units)}), list(units), **job)
    labels = ['"""R" & "D & Oslo"', 'R & "D & Oslo"', '"R & D" & Oslo']
    assert result.to_dict()["groups"] == dict.fromkeys(labels, 20)
    assert bag(result) == bag(fairsql.wrangle({"units": pa.table(units)}, list(units), **job))
