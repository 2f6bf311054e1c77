"""Paid rows outlive the process that bought them."""

import datetime
import errno
import itertools
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

import fairsql

JOB = {"by": "sex", "counts": {"F": 40, "M": 40}}
# It says which row it sells, and waits to be killed when asked for its 24th.
BUYER = """
import itertools, sys, time
import pyarrow as pa
import fairsql

ids = itertools.count()

def rows(n):
    for i in itertools.islice(ids, n):
        if i == 23 + ({kind} is list):
            print("waiting", flush=True)
            time.sleep(120)
        print(i, flush=True)
        yield {{"id": i, "sex": "F"}}

men = pa.table({{"id": range(1000, 1100), "sex": ["M"] * 100}})
sources = {{"men": men, "api": lambda n: {kind}(rows(n))}}
fairsql.tailor(sources, by="sex", counts={{"F": 40, "M": 8}}, batch=4, costs={{"api": 2.5}})
"""


@pytest.fixture(autouse=True)
def paid_dir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "fairsql" / "paid"


def seller(first=0, sexes="FM"):
    ids, sold = itertools.count(first), []

    def api(n):
        sold.extend(new := list(itertools.islice(ids, n)))
        return [{"id": i, "sex": sexes[i % len(sexes)]} for i in new]

    return api, sold


def paid_ids(result):
    return sorted(result.to_arrow()["id"].to_pylist() + result.surplus()["id"].to_pylist())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["list", pytest.param("iter", marks=pytest.mark.slow)])
def test_after_a_kill_no_row_is_paid_for_again(kind, paid_dir):
    api, sold_now = seller(500, "F")
    men = pa.table({"id": range(1000, 1100), "sex": ["M"] * 100})
    sources = {"men": men, "api": api}
    job = {"by": "sex", "counts": {"F": 40, "M": 8}, "batch": 1, "costs": {"api": 2.5}}
    root = {"PYTHONPATH": str(Path(fairsql.__file__).parents[1])}
    command = [sys.executable, "-c", BUYER.format(kind=kind)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | root) as run:
        try:
            sold = list(map(int, itertools.takewhile("waiting\n".__ne__, run.stdout)))
            (journal,) = paid_dir.glob("*.journal")
            for resume, why in ((True, "no unsaved run"), (journal, "still buying")):
                with pytest.raises(fairsql.OptionError, match=why):
                    fairsql.tailor(sources, **job, resume=resume)
        finally:
            run.kill()
    assert run.returncode == -signal.SIGKILL
    assert len(sold) == {"list": 24, "iter": 23}[kind]
    assert [stat.S_IMODE(each.stat().st_mode) for each in (paid_dir, journal)] == [0o700, 0o600]
    with pytest.warns(UserWarning, match="resume=True"):
        fairsql.tailor(sources, **job, budget=0)

    result = fairsql.tailor(sources, **job, resume=True)
    assert len(sold_now) == 40 - len(sold)
    assert [i for i in paid_ids(result) if i < 1000] == sold + sold_now
    assert (result.draws, result.cost) == ({"men": 8, "api": 40}, 108)
    result.save("out")
    assert not list(paid_dir.iterdir())


def test_a_journal_has_the_bill_and_rows_of_its_run():
    def odd(n):
        day = datetime.date(2020, 1, 2)
        return ({"id": -i, "sex": "F", "day": day if i % 2 else None} for i in range(1, n + 1))

    sources = {"men": pa.table({"id": range(99), "sex": ["M"] * 99}), "odd": odd}
    job = {**JOB, "costs": {"men": 0.1}, "replace": True, "target": ["id", "sex", "day"]}
    first = fairsql.tailor(sources, **job)
    again = fairsql.tailor(sources, **job, resume=True, budget=first.cost + 0.01)
    assert (again.draws, again.cost) == (first.draws, first.cost)
    assert again.to_arrow().equals(first.to_arrow())
    assert again.journal.exists()
    assert not first.journal.exists()


@pytest.mark.parametrize(
    "tear", [lambda b: b[:-1], lambda b: b[:-40] + bytes(40), lambda b: b[:-90] + b"\xff" * 200]
)
def test_a_torn_write_loses_only_its_own_reply(tear):
    journal = fairsql.tailor({"api": seller()[0]}, **JOB, batch=10, budget=30).journal
    journal.write_bytes(tear(journal.read_bytes()))
    api, sold = seller(100)
    result = fairsql.tailor({"api": api}, **JOB, batch=10, resume=journal)
    assert paid_ids(result) == [*range(20), *sold]
    assert len(sold) == 60


def test_runs_keep_their_own_rows_until_each_is_saved():
    one, other = (fairsql.tailor({"api": seller(n)[0]}, **JOB, budget=6) for n in (0, 100))
    other.save("out")
    Path("taken").touch()
    with pytest.raises(fairsql.SaveError):
        one.save("taken")
    resumed = fairsql.tailor({"api": seller(200)[0]}, **JOB, budget=6, resume=True)
    assert paid_ids(resumed) == list(range(6))


def test_an_unwritable_folder_stops_the_run_before_it_pays(paid_dir):
    api, sold = seller()
    Path("file").touch()
    with pytest.raises(fairsql.SaveError, match="paid_dir"):
        fairsql.tailor({"api": api}, **JOB, paid_dir="file/below")
    assert not sold
    result = fairsql.tailor({"api": api}, **JOB, paid_dir=False)
    assert (result.journal, paid_dir.exists()) == (None, False)
    result.save("out")
    assert not fairsql.run("out/job.toml", sources={"api": api}).journal


def test_a_full_disk_ends_the_run_with_its_rows(monkeypatch):
    api, sold = seller()

    def full(_):
        if sold:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    result = fairsql.tailor({"api": api}, **JOB, batch=2)
    assert paid_ids(result) == sold
    assert "No space left" in result.unmet[0]
