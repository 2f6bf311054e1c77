"""From a command's arguments to a printed and saved result."""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import click

from fairsql.cli.flags import READING, flag_of, flag_value
from fairsql.cli.source_arguments import named_sources, with_reading
from fairsql.cli.status import BAD_INPUT, UNMET, leave
from fairsql.cli.ways_out import ways_out
from fairsql.core.text import printable
from fairsql.errors import FairSQLError, OptionError
from fairsql.options.job_file import Job
from fairsql.options.verb_options import EVERY_OPTION
from fairsql.results.saving import check_folder
from fairsql.verbs.jobs import checked_verb, run_job


def perform(verb: str | None, *, out: str | None, as_json: bool, check: bool, **given: Any) -> None:
    job = _job(verb, **given)
    checked_verb(job, as_typed=_as_typed)
    if out is not None:
        check_folder(job, out)
    with redirect_stdout(sys.stderr):  # Nothing that a library prints may get into the JSON.
        try:
            result = run_job(job)
        except FairSQLError as error:
            leave("\n".join([f"Error: {error}", *ways_out(job, error.advice)]), BAD_INPUT)
        folder = None if out is None else result.save(out)
    text = json.dumps(json.loads(result.to_json()), indent=2) if as_json else str(result)
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))
    if folder:
        click.echo(f"\nSaved in {out}. Open {folder / 'report.html'} for the report.", err=True)
    if check and result.unmet:
        leave("\n".join(f"Unmet: {printable(goal)}" for goal in result.unmet), UNMET)


def _job(verb: str | None, sources: Sequence[str], config: str | None, **given: Any) -> Job:
    job = Job(verb, {}) if config is None else Job.read(config)
    stated = {name: value for name, value in given.items() if value not in (None, ())}
    options = {
        name: flag_value(name, option, stated[name])
        for name, option in EVERY_OPTION.items()
        if name in stated
    }
    if sources:
        if config is None and sources[0].lower().endswith(".toml"):
            raise OptionError(f"A job file is no source. Write --config {sources[0]}.")
        options["sources"] = named_sources(sources)
    job = replace(job.overridden(options), verb=verb or job.verb)
    if "alternative" in stated:
        job = replace(job, alternative=stated["alternative"])
    for name in READING:
        if name in stated:
            job = with_reading(job, name, stated[name])
    return job


def _as_typed(name: str) -> str:
    if name == "sources":
        return "a SOURCE: a data file, a folder or a database"
    if name == "plan":
        return "a PLAN: the folder in which a result of integrate or wrangle was saved"
    return f"{flag_of(name)}, as in {flag_of(name)} '{EVERY_OPTION[name].example}'"
