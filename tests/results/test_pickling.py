"""A result outlives its process and its sources, and serves several threads."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pytest
from pyarrow import csv

import fairsql
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.results.deferred import Deferred
from tests.support.replay import assert_replays, rows

pytestmark = pytest.mark.slow

PEOPLE = pa.table(
    {
        "sex": ["F", "M", "M"] * 100,
        "role": ["Wife", "Husband", "Husband", "Single", "Single", "Single"] * 50,
        "hired": [True, False] * 150,
    }
)
WRANGLE = {"target": PEOPLE.column_names, "sensitive": "sex", "label": "hired"}
JOBS = {
    "profile": ("profile", {}),
    "match": ("match", {"target": ["sex"]}),
    "integrate": ("integrate", {"target": PEOPLE.slice(0, 5)}),
    "wrangle": ("wrangle", {**WRANGLE, "shares": "equal"}),
    "published": ("wrangle", {**WRANGLE, "method": "published", "shares": {"F": 0.5}}),
    "audit": ("audit", {"sensitive": "sex", "label": "hired", "reweigh": True}),
    "tailor": ("tailor", {"by": "sex", "counts": {"F": 5, "M": 7}}),
}


def run(name, sources):
    verb, options = JOBS[name]
    return getattr(fairsql, verb)(sources, **options)


def everything(result, folder):
    """All that can be read of a result and of its alternatives."""
    seen = [str(result), result.to_json(), result.to_html(), getattr(result, "sql", None)]
    for each in (result, *getattr(result, "alternatives", ())):
        seen += [each.to_dict(), rows(each) if hasattr(each, "to_arrow") else None]
    saved = result.save(folder)
    return seen, {file.name: file.read_bytes() for file in saved.iterdir() if file.is_file()}


@pytest.mark.parametrize("name", JOBS)
def test_a_result_of_a_closed_connection_pickles_whole(name, tmp_path):
    with duckdb.connect() as connection:
        connection.from_arrow(PEOPLE).create("people")
        result = run(name, connection)
    again = pickle.loads(pickle.dumps(result))
    assert everything(again, tmp_path / "again") == everything(result, tmp_path / "first")


def test_a_new_process_reads_results_whose_sources_are_gone(tmp_path, request):
    file = tmp_path / "people.csv"
    csv.write_csv(PEOPLE, file)
    results = [run(name, file) for name in JOBS]
    pickled = pickle.dumps(results)
    expected = [everything(each, tmp_path / "first") for each in results]
    file.unlink()
    program = (
        "import pickle, sys; from tests.results.test_pickling import everything;"
        "results = pickle.load(sys.stdin.buffer);"
        "pickle.dump([everything(each, sys.argv[1]) for each in results], sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", program, str(tmp_path / "again")]
    root = request.config.rootpath
    done = subprocess.run(command, input=pickled, stdout=subprocess.PIPE, check=True, cwd=root)
    assert pickle.loads(done.stdout) == expected


def test_a_pickle_keeps_every_type_and_the_order_of_many_rows():
    with duckdb.connect() as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT range * 7919 % 300007 AS n, (2 ** 100)::HUGEINT + n AS huge, "
            "'b'::ENUM('b', 'a') AS grade FROM range(300000)"
        ).fetchall()
        result = fairsql.audit(connection, sensitive="grade", proxy_threshold=None)
    assert pickle.loads(pickle.dumps(result)).to_arrow().equals(result.to_arrow())


def test_an_example_that_cannot_be_pickled_is_marked_absent(tmp_path):
    result = fairsql.integrate(PEOPLE, duckdb.connect().sql("SELECT 'F' AS sex"))
    assert_replays(pickle.loads(pickle.dumps(result)), tmp_path)
    assert "example = {absent" in (tmp_path / "job.toml").read_text()


def test_paid_rows_pickle_without_their_callable_or_what_it_raised(tmp_path):
    replies = [[{"sex": "F"}] * 2]

    def feed(n):
        if not replies:
            raise ConnectionError("gone", threading.Lock())
        return replies.pop()

    options = {"by": "sex", "counts": {"F": 4}, "batch": 2}
    result = pickle.loads(pickle.dumps(fairsql.tailor({"feed": feed}, **options)))
    assert "ConnectionError" in str(result.error)
    assert_replays(result, tmp_path)
    assert 'absent = "a function"' in (tmp_path / "job.toml").read_text()
    more = fairsql.tailor({"feed": lambda n: [{"sex": "F"}] * n}, resume=result, **options)
    assert (more.cost, len(more.to_arrow())) == (4, 4)


@pytest.mark.parametrize("name", ["profile", "wrangle", "audit", "tailor"])
def test_threads_read_what_one_reader_does(name, tmp_path):
    expected = everything(run(name, {"people": PEOPLE}), tmp_path / "alone")
    shared = run(name, {"people": PEOPLE})

    def read(number):
        own = pickle.loads(pickle.dumps(shared)) if number == 0 else shared
        return everything(own, tmp_path / str(number))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(4))) == [expected] * 4


def test_a_deferred_part_runs_once_for_all_threads():
    calls = []

    def slow():
        calls.append(1)
        threading.Event().wait(0.05)
        return object()

    part = Deferred(DuckDBEngine(), slow)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: part.value, range(4)))) == len(calls) == 1
