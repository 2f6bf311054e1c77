import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from pyarrow import parquet

import fairsql
from fairsql.cli import main

PEOPLE = [(n, "Female" if n % 4 == 0 else "Male", 20 + n % 7) for n in range(1, 121)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{n},{sex},{age}\n" for n, sex, age in PEOPLE)
    Path("people.csv").write_text("person_id,sex,age\n" + rows)
    Path("bare.data").write_text(rows)
    Path("men.csv").write_text("sex,age\nMale,1\nMale,2\n")
    Path("plants.csv").write_text("species,petals\nrose,5\niris,3\n")
    Path("empty.csv").touch()


def command(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.mark.parametrize(
    "line",
    [
        "profile people.csv",
        "match people.csv --target sex",
        "integrate people.csv --target sex,age",
        "wrangle people.csv --target sex,age --sensitive sex",
        "audit people.csv --sensitive sex",
        "tailor people.csv --by sex --counts Female=5,Male=5",
    ],
)
def test_each_verb_prints_only_json_saves_and_runs_again(line):
    done = command(f"{line} --json --out out")
    assert done.exit_code == 0
    summary = json.loads(done.stdout)
    assert summary["verb"] == line.split()[0]
    assert summary == json.loads(Path("out/summary.json").read_text())
    again = json.loads(command("run out/job.toml --json").stdout)
    for figure in ("verb", "rows", "groups", "tables", "attributes"):
        assert again.get(figure) == summary.get(figure)


def test_a_headerless_file_and_an_expression():
    command("integrate bare.data --columns id,sex,age --target 'sex,old=age IN (25, 26)' -o out")
    rows = parquet.read_table("out/data.parquet").to_pylist()
    assert rows == [{"sex": sex, "old": age >= 25} for _, sex, age in PEOPLE]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--min-retained 0.9 --check", 1),
        ("--min-retained 0.9", 0),
        ("--min_retained=.2 --check", 0),
    ],
)
def test_the_status_is_1_only_for_an_unmet_goal_under_check(options, status):
    done = command(f"wrangle people.csv --target sex,age --sensitive sex --shares equal {options}")
    assert done.exit_code == status
    assert ("Unmet:" in done.stderr) == (status == 1)


def test_options_override_the_job_file_and_its_paths_are_its_own():
    Path("jobs").mkdir()
    Path("jobs/a.toml").write_text('sources = "../people.csv"\nby = "sex"\ncounts = { Male = 9 }')
    assert json.loads(command("tailor --config jobs/a.toml --json").stdout)["rows"] == 9
    done = command("tailor --config jobs/a.toml --counts Male=4 --json")
    assert json.loads(done.stdout)["rows"] == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("peple.csv --target sex --sensitive sex", "people.csv"),
        ("empty.csv --target sex --sensitive sex", "empty"),
        ("people.csv --target sex,salary --sensitive sex", "salary"),
        ("people.csv --target sex,age --sensitive sexx", "Did you mean 'sex'"),
        ("men.csv --target sex,age --sensitive sex", "one group"),
        ("people.csv --target sex,age --sensitive sex --shares Woman=0.5", "Woman"),
        ("people.csv --target sex,age --sensitive sex --shares Female=0.7,Male=0.6", "1.3"),
        ("people.csv plants.csv --target sex,petals --sensitive sex", "plants"),
        ("people.csv --target sex", "--sensitive"),
        ("people.csv --target sex --sensitive sex --seed x", "--seed 0"),
        ("--target sex --sensitive sex", "SOURCE"),
        ("job.toml", "--config job.toml"),
        ("--config job.toml", "No such file"),
    ],
)
def test_bad_input_is_explained_with_status_2_and_leaves_nothing(arguments, cause):
    done = command(f"wrangle {arguments} --json --out new/out")
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not Path("new").exists()


@pytest.mark.parametrize(("out", "cause"), [("people.csv", "is a file"), (".", "'plan.sql'")])
def test_a_bad_folder_is_refused_before_anything_is_paid(monkeypatch, out, cause):
    Path("plan.sql").write_text("mine")
    monkeypatch.setattr("fairsql.cli.running.run_job", lambda _: pytest.fail("The work began."))
    done = command(f"tailor people.csv --by sex --counts Male=5 --out {out}")
    assert done.exit_code == 2
    assert cause in done.stderr


def test_a_crash_is_not_taken_for_an_unmet_goal(monkeypatch):
    monkeypatch.setattr("fairsql.cli.running.run_job", lambda _: 1 / 0)
    assert command("profile people.csv --check").exit_code == 3


@pytest.mark.parametrize("arguments", [["--help"], ["wrangle", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    call = [sys.executable, "-X", "importtime", "-m", "fairsql", *arguments]
    root = Path(fairsql.__file__).parents[1]
    done = subprocess.run(call, capture_output=True, text=True, check=True, cwd=root)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"duckdb", "sqlglot", "pyarrow", "numpy", "jinja2"}


@pytest.mark.slow
def test_a_write_that_the_system_refuses_is_named_and_the_earlier_result_stays():
    resource = pytest.importorskip("resource")
    command("integrate people.csv --target age --out out")
    before = Path("out/data.parquet").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    done = subprocess.run(
        [sys.executable, "-m", "fairsql", "integrate", "people.csv", "--target=person_id", "-oout"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1])),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert "out: File too large. Nothing there was changed." in done.stderr
    assert Path("out/data.parquet").read_bytes() == before


# Sends itself the signal a moment into a query that would not end.
SIGNALLED = """
import os, signal, sys, threading
from sqlglot import parse_one
from fairsql.cli import main
from fairsql.engines.duckdb_engine import DuckDBEngine

def stuck(engine, query, path):
    path.write_text("half")
    threading.Timer(0.2, os.kill, [os.getpid(), int(sys.argv[1])]).start()
    engine.fetch(parse_one("SELECT max(md5(i::TEXT)) FROM range(1000000000000) t(i)", "duckdb"))

signal.signal(signal.SIGINT, signal.default_int_handler)
DuckDBEngine.write_parquet = stuck
main("integrate people.csv --target sex --out out --temp-dir spill --threads 1".split())
"""


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_query_cleanly_and_the_earlier_result_stays(sent):
    command("integrate people.csv --target age --out out")
    Path("spill").mkdir()
    before = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    call = [sys.executable, "-c", SIGNALLED, str(sent.value)]
    done = subprocess.run(call, capture_output=True, text=True, check=False, timeout=120)
    assert (done.returncode, done.stderr) == (128 + sent, f"Stopped by {sent.name}.\n")
    assert {p: p.read_bytes() for p in Path("out").rglob("*") if p.is_file()} == before
    assert list(Path("spill").iterdir()) == []


@pytest.mark.parametrize(
    ("switch", "status"),
    [("--known", 2), ("--known True", 2), ("--known false", 0), ("--known=False", 0)],
)
def test_a_switch_may_be_given_its_value(switch, status):
    # Only counts that are known to be short are refused.
    assert command(f"tailor {switch} people.csv --by sex --counts Female=99").exit_code == status
