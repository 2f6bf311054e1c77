"""The scripts in sql/ are what the examples write today, and they run from their data's folder."""

import shlex
import shutil
import subprocess
import sys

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


@pytest.mark.slow
def test_the_first_command_ends_with_a_model_that_meets_its_goal(tmp_path):
    shutil.copytree(SQL.parent / "examples", tmp_path / "examples")
    (tmp_path / ".ci").mkdir()
    # In place of an environment of its own, it gets the one that runs the tests.
    python = f'python() {{ {shlex.quote(sys.executable)} "$@"; }}'
    (tmp_path / ".ci/setup").write_text(python + '; fairsql() { python -m fairsql "$@"; }')
    run = subprocess.run(["bash", tmp_path / "examples/run"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "max_selection_gap=0.05" in run.stdout.partition("No goal is unmet.\nMet: ")[2]


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_JOBS)
def test_the_real_examples(name, data, monkeypatch):
    check(name, REAL_JOBS[name], data / name, monkeypatch)
