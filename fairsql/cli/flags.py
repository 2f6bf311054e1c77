"""The flags that follow from the declared options, and the values that Python gets for them."""

import json
from pathlib import Path

import click

from fairsql.cli import parsers
from fairsql.errors import OptionError
from fairsql.options.declaration import Option, declared
from fairsql.options.source import Source
from fairsql.options.verb_options import EVERY_OPTION, VERBS

# Each applies to every file, or to one when it starts with `TABLE:`.
READING = declared(Source)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def parameters(command: str) -> dict[str, list[click.Parameter]]:
    """A command's arguments and flags, under the headings of its help. `run` takes any verb's."""
    is_run = command == "run"
    options = EVERY_OPTION if is_run else VERBS[command]
    sources = click.Argument(["sources"], nargs=-1, metavar="SOURCE...")
    plan = click.Argument(["plan"], required=False, metavar="PLAN", callback=_as_texts)
    placed = ("sources", "plan") if command == "transform" else ("sources",)
    alternative = click.Option(
        ["--alternative"],
        type=int,
        metavar="N",
        help="Give this plan of the front, counted from 0.",
    )
    config = click.Option(
        ["--config"], metavar="job.toml", help="Read a job file. Other options override it."
    )
    return {
        "The job": [
            _flag(name, option, is_run) for name, option in options.items() if name not in placed
        ],
        "Reading files (start a value with TABLE: for one file alone)": [
            _flag(name, option, is_run) for name, option in READING.items()
        ],
        "Input and output": [
            *([click.Argument(["config"], metavar="JOB")] if is_run else []),
            *([plan] if command == "transform" else []),
            sources,
            click.Option(["-o", "--out"], metavar="FOLDER", help="Save the result in this folder."),
            click.Option(["--json", "as_json"], is_flag=True, help="Print the summary as JSON."),
            click.Option(["--check"], is_flag=True, help="Exit with 1 if a goal is unmet."),
            *([alternative] if command in ("wrangle", "run") else []),
            *([] if is_run else [config]),
        ],
    }


def _as_texts(_: click.Context, __: click.Parameter, given: str | None) -> parsers.Texts:
    """An argument in the form that a flag's values have."""
    return () if given is None else (given,)


def _flag(name: str, option: Option, hidden: bool) -> click.Option:
    flag = flag_of(name)
    if option.kind.syntax == "switch":
        switch = f"{flag}/--no-{flag[2:]}"
        return click.Option([switch, name], default=None, help=option.help, hidden=hidden)
    return click.Option(
        [flag, name], multiple=True, metavar=option.example, help=option.help, hidden=hidden
    )


def flag_value(name: str, option: Option, given: bool | parsers.Texts) -> object:
    """What the Python call gets. JSON gives any list or map as a job file would."""
    if isinstance(given, bool):
        return given
    if option.can_be_off and given[-1].lower() == "none":
        return None
    flag = flag_of(name)
    try:
        if option.kind.syntax != "text" and (structure := _json(given)) is not None:
            from fairsql.options.job_file import option_value

            return option_value(name, structure, Path.cwd())
        return getattr(parsers, option.kind.syntax)(given)
    except (OSError, UnicodeError) as error:
        raise OptionError(f"Cannot read the file given to {flag}: {error}") from error
    except (ValueError, click.BadParameter) as error:
        raise OptionError(
            f"Cannot understand {flag} {' '.join(given)!r}. "
            f"Spell it like this: {flag} {option.example}"
        ) from error


def _json(texts: parsers.Texts) -> object:
    if len(texts) != 1 or not texts[0].lstrip().startswith(("{", '["', "[[", "[{", "[]")):
        return None
    return json.loads(texts[0])
