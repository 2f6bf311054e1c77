"""The files that a result is saved as."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsql.errors import SaveError
from fairsql.result.saving import COPY_SUFFIX, JOB, REPORT, SUMMARY, Destination
from fairsql.spec.job import Absent, Job, path_of
from fairsql.spec.job_writing import job_text
from fairsql.spec.source import Source

if TYPE_CHECKING:
    from fairsql.result.base import Result

_EXAMPLE_COPY = f"target.example{COPY_SUFFIX}"


def _output_folder(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike) or not str(folder) or "\0" in str(folder):
        raise SaveError(f"Name a folder to save in, such as 'out', not {folder!r}.")
    return Path(os.path.realpath(os.path.expanduser(folder)))  # noqa: PTH111


def check_folder(job: Job, where: str | os.PathLike[str]) -> None:
    """Refuse, before the work is done or paid for, a folder in which the job could not be saved."""
    has_rows = job.verb in ("integrate", "wrangle", "tailor") and not job.options.get("dry_run")
    names = ("data.parquet", "plan.sql") if has_rows else ()
    Destination(_output_folder(where), job.reads, job.file).check(names)


def hand_over(result: Result, where: str | os.PathLike[str]) -> Path:
    folder = _output_folder(where)
    job = Job(result.verb, result._options())
    files = dict(result._files(folder))
    copies = result._copies()

    def on_disk(name: str | None, table: object) -> object:
        if path_of(table):
            return table
        if name is None and table is job.options.get("target") and "data.parquet" in files:
            files[_EXAMPLE_COPY] = partial(_write_frame, table)
            return folder / _EXAMPLE_COPY
        return folder / copies[name] if name in copies else Absent(_described(table))

    texts = {
        JOB: job_text(job.with_tables(on_disk), folder),
        REPORT: result.to_html(),
        SUMMARY: result.to_json(),
    }
    files.update({name: partial(_write_text, text) for name, text in texts.items()})
    Destination(folder, job.reads, result._job_file).write(files)
    return folder


def _described(table: object) -> str:
    return "a function" if callable(table) else "a frame or a connection"


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def _write_frame(frame: Any, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(pa.table(frame.path if isinstance(frame, Source) else frame), path)
