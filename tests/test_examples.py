"""The scripts in sql/ are what the examples write today, and they run from their data's folder."""

import duckdb
import pytest

from examples.scripts import REAL_JOBS, SQL, hiring_job
from tests.support.replay import rows


def check(name, job, folder, monkeypatch):
    result = job(folder)
    script = (SQL / f"{name}.sql").read_text(encoding="utf-8")
    assert script == result.to_sql(relative_to=folder), "Run: python -m examples.scripts DATA"
    monkeypatch.chdir(folder)
    with duckdb.connect() as connection:
        assert rows(connection.sql(script).to_arrow_table()) == rows(result)


def test_the_generated_example(tmp_path, monkeypatch):
    check("hiring", hiring_job, tmp_path, monkeypatch)


@pytest.mark.parametrize("name", REAL_JOBS)
def test_the_real_examples(name, data, monkeypatch):
    check(name, REAL_JOBS[name], data / name, monkeypatch)
