import errno
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest
from filelock import FileLock

from fairsql import EngineError, SaveError
from fairsql.options.job_file import Job
from fairsql.results import saving
from fairsql.results.result import Result


class Stamped(Result):
    """A result whose every file holds its stamp, so that a mixture shows."""

    def __init__(
        self, stamp, names=("data.parquet", "plan.sql"), sources=(), fault=None, file=None
    ):
        job = Job("stamp", {"sources": list(sources), "label": stamp}, file)
        super().__init__(job, {"stamp": stamp})
        self.stamp, self.names, self.fault = stamp, names, fault

    def _text(self):
        return self.stamp

    def to_html(self):
        return self.stamp

    def _files(self, folder):
        return dict.fromkeys(self.names, self._write)

    def _write(self, path):
        path.write_text(self.stamp)
        if self.fault:
            self.fault(path)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def raising(error):
    def fault(_):
        raise error

    return fault


@pytest.fixture
def out(tmp_path):
    return Stamped("EARLIER").save(tmp_path / "out")


def test_a_save_writes_every_file_and_a_second_replaces_them(out):
    Stamped("LATER").save(out)
    files = contents(out)
    assert set(files) == {"data.parquet", "plan.sql", "summary.json", "job.toml", "report.html"}
    assert all("LATER" in text for text in files.values())
    summary = {"format": 1, "verb": "stamp", "version": version("fairsql"), "stamp": "LATER"}
    assert json.loads(files["summary.json"]) == summary


def test_its_own_stale_files_go_and_the_users_stay(tmp_path):
    Stamped("a", ["old.source.parquet", "edited.sql"]).save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "edited.sql").write_text("mine")
    Stamped("b", []).save(tmp_path)
    assert set(contents(tmp_path)) == {
        *("notes.txt", "edited.sql", "summary.json", "job.toml", "report.html")
    }


@pytest.mark.parametrize("name", ["plan.sql", "job.toml", "data.parquet", "summary.json"])
@pytest.mark.parametrize("saved_before", [False, True])
def test_a_file_that_the_user_wrote_or_edited_is_never_overwritten(tmp_path, name, saved_before):
    if saved_before:
        Stamped("EARLIER").save(tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(SaveError, match=f"overwrite '{name}'"):
        Stamped("LATER").save(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_that_appears_during_the_save_is_not_overwritten(tmp_path):
    result = Stamped("a", fault=lambda _: (tmp_path / "plan.sql").write_text("mine"))
    with pytest.raises(SaveError, match=r"overwrite 'plan\.sql'"):
        result.save(tmp_path)
    assert contents(tmp_path) == {"plan.sql": "mine"}


def test_the_edited_job_that_is_being_run_stays_and_the_new_one_goes_beside_it(out):
    (out / "job.toml").write_text("# mine")
    Stamped("LATER", file=out / "job.toml").save(out)
    assert contents(out)["job.toml"] == "# mine"
    assert "LATER" in contents(out)["job.resolved.toml"]


@pytest.mark.parametrize("names", [["data.parquet"], []])
def test_a_source_of_the_job_is_neither_replaced_nor_removed(out, names):
    before = contents(out)
    with pytest.raises(SaveError, match=r"'data\.parquet', which this job reads"):
        Stamped("LATER", names, sources=[out / "data.parquet"]).save(out)
    assert contents(out) == before


def test_a_copy_of_a_frame_stays_for_as_long_as_the_job_reads_it(tmp_path):
    copy = tmp_path / "people.source.parquet"
    Stamped("a", [copy.name]).save(tmp_path)
    Stamped("b", sources=[copy]).save(tmp_path)
    assert copy.read_text() == "a"
    Stamped("c").save(tmp_path)
    assert not copy.exists()


def test_a_folder_of_sources_is_refused(tmp_path):
    with pytest.raises(SaveError, match="is a source of this job"):
        Stamped("a", sources=[tmp_path]).save(tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        EngineError("IO Error: Could not write file: No space left on device"),
    ],
)
def test_a_full_disk_is_named_and_changes_nothing(out, error):
    before = contents(out)
    for folder in (out, out / "new" / "deeper"):
        with pytest.raises(SaveError, match="No space left on device"):
            Stamped("LATER", fault=raising(error)).save(folder)
    assert contents(out) == before
    assert not (out / "new").exists()
    assert {path.name for path in (out / ".fairsql").iterdir()} <= {"files.json", "lock"}


def test_an_unwritable_folder_is_named(out, monkeypatch):
    before = contents(out)
    # Permissions do not bind root, so the refusal is staged.
    refusal = raising(PermissionError(errno.EACCES, "Permission denied"))
    monkeypatch.setattr(Path, "mkdir", lambda path, **_: refusal(path))
    with pytest.raises(SaveError, match="Permission denied"):
        Stamped("LATER").save(out)
    assert contents(out) == before


@pytest.mark.parametrize(
    ("place", "cause"), [("plan.sql", "it is a file"), ("plan.sql/below", "Not a directory")]
)
def test_a_file_in_place_of_the_folder_is_named(out, place, cause):
    with pytest.raises(SaveError, match=cause):
        Stamped("LATER").save(out / place)


def failing_rename(number, fault):
    """`Path.replace`, but for a fault in place of one call."""
    replace, calls = Path.replace, iter(range(1000))
    return lambda path, to: fault(path) if next(calls) == number else replace(path, to)


# Five files move out, five move in, and one rename commits.
@pytest.mark.parametrize("rename", range(11))
def test_ctrl_c_at_any_step_leaves_the_earlier_result(out, monkeypatch, rename):
    before = contents(out)
    monkeypatch.setattr(Path, "replace", failing_rename(rename, raising(KeyboardInterrupt())))
    with pytest.raises(KeyboardInterrupt):
        Stamped("LATER").save(out)
    assert contents(out) == before


def killed_saving(out, rename):
    code = (
        f"import runpy, sys; runpy.run_path({__file__!r})['save_until_killed']"
        f"({str(out)!r}, {rename})"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGKILL


def save_until_killed(out, rename):
    def kill(_):
        os.kill(os.getpid(), signal.SIGKILL)

    Path.replace = failing_rename(rename, kill)
    Stamped("LATER", fault=kill if rename is None else None).save(out)


def test_a_kill_while_writing_leaves_the_earlier_result_and_no_lock(out):
    before = contents(out)
    killed_saving(out, None)
    assert contents(out) == before
    Stamped("THIRD").save(out)
    assert all("THIRD" in text for text in contents(out).values())


@pytest.mark.slow
@pytest.mark.parametrize("rename", [2, 8])
def test_a_kill_among_the_renames_mixes_nothing_and_is_undone(out, rename):
    before = contents(out)
    killed_saving(out, rename)
    assert "summary.json" not in contents(out)
    assert len({"LATER" in text for text in contents(out).values()}) == 1
    saving.Destination(out).check()
    assert contents(out) == before


def test_checking_a_new_folder_does_not_make_it(tmp_path, monkeypatch):
    # A run that made it and removed it would trip another run that had begun to save there.
    monkeypatch.setattr(Path, "mkdir", lambda *_, **__: pytest.fail("A folder was made."))
    saving.Destination(tmp_path / "new" / "out").check()
    assert list(tmp_path.iterdir()) == []


def test_runs_that_save_at_once_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda stamp: Stamped(f"run-{stamp}").save(tmp_path / "out"), "abcd"))
    files = contents(tmp_path / "out")
    assert len(files) == 5
    assert all(files["plan.sql"] in text for text in files.values())


def test_a_run_that_holds_the_folder_too_long_is_named(out, monkeypatch):
    monkeypatch.setattr(saving, "LOCK_SECONDS", 0.01)
    with FileLock(out / ".fairsql" / "lock"), pytest.raises(SaveError, match="Another run"):
        Stamped("LATER").save(out)
    assert contents(out)["plan.sql"] == "EARLIER"
