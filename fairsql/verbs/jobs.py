"""Run a job file, and open what an earlier run saved."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from fairsql.core.summary import SUMMARY_FORMAT
from fairsql.core.text import listing, suggestion
from fairsql.errors import OptionError
from fairsql.options.declaration import REQUIRED
from fairsql.options.job_file import Absent, Job, check_format
from fairsql.options.verb_options import VERBS
from fairsql.results.result import Result


def run(job: str | os.PathLike[str], /, **overrides: Any) -> Result:
    """Run a job file.

    Args:
        job: The path of a job file, such as the `job.toml` that `save` writes.
        overrides: Arguments to use in place of the file's, `verb` and `alternative` among them.
            Their paths are relative to the working folder, as in any call.
    """
    own = {
        name: overrides.pop(name) for name in ("verb", "alternative", "part") if name in overrides
    }
    return run_job(replace(Job.read(job).overridden(overrides), **own))


def run_job(job: Job) -> Result:
    result = checked_verb(job)(**job.options)
    if job.alternative is not None:
        result = _alternative(result, job.alternative)
    if job.part is not None:
        result = _holdout(result, job.part)
    return replace(result, job=replace(result.job, file=job.file))


def _alternative(result: Result, number: object) -> Result:
    front: Sequence[Result] = getattr(result, "alternatives", ())
    if type(number) is not int or not 0 <= number < len(front):
        raise OptionError(
            f"alternative is a whole number from 0 to {len(front) - 1}, not {number!r}."
            if front
            else f"{result.job.verb} has no alternatives. Remove alternative from the job."
        )
    return front[number]


def _holdout(result: Result, part: object) -> Result:
    holdout: Result | None = getattr(result, "holdout", None)
    if part != "holdout" or holdout is None:
        raise OptionError('part can only be "holdout", in a wrangle that has one. Remove it.')
    return holdout


def checked_verb(job: Job, as_typed: Callable[[str], str] = str) -> Callable[..., Result]:
    """The job's verb, once it is known to take its options. `as_typed` names a missing one."""
    if job.verb is None or job.verb not in list(VERBS):
        raise OptionError(f'The job needs a line such as verb = "wrangle": {listing(VERBS)}.')
    options = VERBS[job.verb]
    where = f" in {job.file}" if job.file else ""
    for name in job.options:
        if name not in options:
            raise OptionError(
                f"{job.verb} has no option {name!r}{where}. {suggestion(name, options)}"
            )
    for name, option in options.items():
        if option.default is REQUIRED and job.options.get(name) is None:
            raise OptionError(
                f"{job.verb} needs {name}. Add it{where}, above the first [section]."
                if job.file
                else f"{job.verb} needs {as_typed(name)}."
            )
    for table in job.tables:
        if isinstance(table, Absent):
            raise OptionError(
                f"A table{where} is marked absent, because it was {table.what}. Write a file's "
                "path in its place, or pass it again, as in fairsql.run(job, sources=...)."
            )
    # Only this verb is imported, as each needs libraries of its own.
    verb: Callable[..., Result] = getattr(import_module(f"fairsql.verbs.{job.verb}"), job.verb)
    return verb


def open_summary(path: str | os.PathLike[str]) -> dict[str, Any]:
    """What `to_dict()` gave for a saved result, from its folder or its `summary.json`."""
    file = Path(path) / "summary.json" if Path(path).is_dir() else Path(path)
    try:
        summary = json.loads(file.read_bytes())
        if not isinstance(summary, dict) or summary.get("verb") not in list(VERBS):
            raise OptionError("It is not a summary that fairsql saved.")
        check_format(summary.get("format"), SUMMARY_FORMAT)
    except OSError as error:
        raise OptionError(f"Cannot open {file}: {error.strerror}.") from error
    except (OptionError, RecursionError, ValueError) as error:
        raise OptionError(f"Cannot open {file}: {error}") from error
    return summary
