"""The files that a result is saved as."""

import os
from functools import partial
from pathlib import Path

from fairsql.errors import SaveError
from fairsql.options.job_file import Job, expanded
from fairsql.options.job_writing import job_text
from fairsql.results.rerun import Rerun
from fairsql.results.result import Result, Writer
from fairsql.results.saving import JOB, REPORT, SUMMARY, Destination

_ROW_FILES = {
    "integrate": ("data.parquet", "plan.sql"),
    "wrangle": ("data.parquet", "plan.sql"),
    "tailor": ("data.parquet", "plan.sql", "surplus.parquet"),
}


def check_folder(job: Job, where: str | os.PathLike[str]) -> None:
    """Refuse, before the work is done or paid for, a folder in which the job could not be saved."""
    weighed = ("data.parquet",) if job.options.get("reweigh") else ()
    Destination(_folder(where), job.reads, job.file).check(_ROW_FILES.get(str(job.verb), weighed))


def hand_over(result: Result, where: str | os.PathLike[str]) -> Path:
    folder = _folder(where)
    rerun = Rerun(result, folder)
    texts = {JOB: job_text(rerun.job, folder), REPORT: result.to_html(), SUMMARY: result.to_json()}
    writers = {name: partial(_write_text, text) for name, text in texts.items()}
    files: dict[str, Writer] = {**result._files(folder), **rerun.files, **writers}
    Destination(folder, rerun.reads, result._job_file).write(files)
    return folder


def _folder(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or not str(given) or "\0" in str(given):
        raise SaveError(f"Name a folder to save in, such as 'out', not {given!r}.")
    return Path(os.path.realpath(expanded(given)))


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
