"""Scripts give the same rows in the oldest DuckDB that they name. `.ci/run` installs it."""

import os
import pickle
import subprocess

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet

import fairsql
from examples.scripts import REAL_JOBS, SQL, hiring_job
from fairsql.sql.dialects.duckdb_dialect import OLDEST_DUCKDB
from tests.support.jobs.payments import SUMS, payments
from tests.support.jobs.survey import PUBLISHED, patchy_survey

pytestmark = pytest.mark.oldest_duckdb

# Its environment has nothing but DuckDB.
AUDITOR = """
import duckdb, pickle, sys
connection = duckdb.connect(config={"threads": 4})
connection.execute("SET TimeZone = 'Asia/Kathmandu'")
try:
    answer = connection.execute(sys.stdin.buffer.read().decode()).fetchall()
except duckdb.Error as error:
    answer = str(error)
pickle.dump((duckdb.__version__, answer), sys.stdout.buffer)
"""
PEOPLE = """
SELECT range * 7919 % 1000003 AS person_id, ['F', 'M', 'M'][1 + range % 3] AS sex,
    nullif(range % 60, 7) AS age, range / 7 * 10 ** (range % 30 - 9) AS income,
    (range % 999 / 8)::DECIMAL(9, 3) AS fee, (range / 3)::FLOAT AS score, range % 5 = 0 AS hired,
    DATE '2020-02-27' + (range % 900)::INT AS joined, to_timestamp(range * 3607.25) AS seen,
    ['Zoë', 'a, "b"', '性别', NULL][1 + range % 4] AS note
FROM range($rows)
"""
VISITS = "SELECT person_id, age * 2 AS cost FROM people, range(2) WHERE hired"
COLUMNS = ["sex", "age", "income", "fee", "score", "hired", "joined", "seen", "note"]


def in_oldest(script, folder):
    assert f"tested on is {OLDEST_DUCKDB}." in script
    command = [os.environ["FAIRSQL_OLDEST_PYTHON"], "-c", AUDITOR]
    done = subprocess.run(
        command, input=script.encode(), cwd=folder, stdout=subprocess.PIPE, check=True
    )
    version, answer = pickle.loads(done.stdout)
    assert version == OLDEST_DUCKDB
    return answer


def assert_same_rows(result, folder):
    script = (result.save(folder) / "plan.sql").read_text("utf-8")
    assert in_oldest(script, folder) == duckdb.connect().from_arrow(result.to_arrow()).fetchall()


def sources(folder, kind, rows=600):
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE people AS {PEOPLE}", {"rows": rows}).fetchall()
        connection.execute(f"CREATE TABLE visits AS {VISITS}").fetchall()
        names = ("people", "visits")
        if kind == "frame":
            return {name: connection.table(name).to_arrow_table() for name in names}
        for name in names:
            connection.execute(f"COPY {name} TO '{folder / name}.{kind}'").fetchall()
        return {name: folder / f"{name}.{kind}" for name in names}


def test_a_partitioned_folder(tmp_path):
    rows = pa.table({"id": range(6), "wave": [1, 2, 3] * 2, "site": ["a/b", None] * 3})
    parquet.write_to_dataset(rows, tmp_path / "d", partition_cols=["wave", "site"])
    assert_same_rows(fairsql.integrate(tmp_path / "d", rows.column_names), tmp_path / "out")


def check_golden(name, job, folder):
    result = job(folder)
    expected = duckdb.connect().from_arrow(result.to_arrow()).fetchall()
    assert in_oldest((SQL / f"{name}.sql").read_text("utf-8"), folder) == expected


def test_the_generated_example(tmp_path):
    check_golden("hiring", hiring_job, tmp_path)


@pytest.mark.parametrize("name", REAL_JOBS)
def test_the_real_examples(name, data):
    check_golden(name, REAL_JOBS[name], data / name)


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet", "jsonl", "frame"])
def test_every_verb_on_every_kind_of_source(kind, tmp_path):
    tables = sources(tmp_path, kind)
    target = {**dict.fromkeys(COLUMNS), "spent": "max(cost)"}
    results = [
        fairsql.integrate(tables, target, require="age"),
        fairsql.wrangle(tables, target, sensitive="sex", label="hired", shares="equal"),
        fairsql.tailor({"people": tables["people"]}, by="sex", counts={"F": 20, "M": 30}),
    ]
    for result in results:
        assert_same_rows(result, tmp_path / "out")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_file_that_several_threads_read(kind, tmp_path):
    people = sources(tmp_path, kind, rows=300_000)["people"]
    assert_same_rows(fairsql.integrate(people, ["person_id", "note"], threads=1), tmp_path / "out")


def test_sums_of_fractions_of_every_size(tmp_path):
    assert_same_rows(fairsql.integrate(payments(), SUMS), tmp_path)


def test_subsumption_among_scattered_nulls(tmp_path):
    table = patchy_survey()
    assert_same_rows(fairsql.wrangle(table, table.column_names, **PUBLISHED), tmp_path)


def test_the_scripts_for_new_rows(tmp_path):
    tables = sources(tmp_path, "parquet")
    target = {**dict.fromkeys(["sex", "age", "income", "note", "hired"]), "spent": "max(cost)"}
    result = fairsql.wrangle(tables, target, sensitive="sex", label="hired", shares="equal")
    prepared = result.transform(tables)
    assert_same_rows(prepared, tmp_path / "new")
    script = (result.save(tmp_path / "out") / "transform.sql").read_text("utf-8")
    assert "tested on is 2.0." in script


def test_a_changed_source_is_named(tmp_path):
    file = tmp_path / "people.csv"
    file.write_text("age,pay\n1,2\n3,4\n")
    script = fairsql.integrate(file, ["age", "pay"]).sql
    changes = {
        "pay,age\n2,1\n4,3\n": "columns",
        "age,pay\n3,2\n1,4\n": "values",
        "age,pay\n": "0 rows",
    }
    for text, cause in changes.items():
        file.write_text(text)
        message = in_oldest(script, tmp_path)
        assert "Source people" in message
        assert cause in message


def test_a_script_that_needs_a_later_release_says_so(tmp_path):
    with duckdb.connect(tmp_path / "people.duckdb") as connection:
        connection.execute("CREATE TABLE people AS SELECT 30 AS age").fetchall()
    for source in (tmp_path / "people.duckdb", pa.table({"age": [[30]]})):
        assert "tested on is 2.0." in fairsql.integrate(source, ["age"]).sql
