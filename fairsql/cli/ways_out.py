"""An error's advice, as flags to paste into the command."""

import json
import shlex
from collections.abc import Sequence

from fairsql.cli.flags import flag_of
from fairsql.errors import Advice
from fairsql.options.advice import followed
from fairsql.options.job_file import Job
from fairsql.options.job_writing import written_value
from fairsql.options.target import lists_attributes


def ways_out(job: Job, advice: Sequence[Advice]) -> list[str]:
    """A line of flags for each way. A flag replaces its option, so it repeats what that had."""
    # An example table has no list of attributes to change.
    is_listed = lists_attributes(job.options.get("target"))
    lines = [
        "  " + " ".join(_flag(name, followed(job.options, way)[name]) for name in way)
        for way in advice
        if is_listed or "target" not in way
    ]
    heading = "In a shell, use one of these lines in place of any flag of the same name:"
    return [heading, *lines] if lines else []


def _flag(name: str, value: object) -> str:
    plain = written_value(name, value)
    if isinstance(plain, bool):
        return flag_of(name if plain else f"no_{name}")
    if isinstance(plain, str):
        if plain.isidentifier():
            return f"{flag_of(name)} {plain}"
        plain = [plain]  # As JSON, a comma in a table's name divides nothing.
    return f"{flag_of(name)} {shlex.quote(json.dumps(plain, ensure_ascii=False))}"
