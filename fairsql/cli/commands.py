"""The commands and their help."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import click

from fairsql.cli.flags import OPTIONS, READING, Option, options_of
from fairsql.cli.status import ending

_VERBS = {
    "wrangle": "Build a fair training table and the SQL that gives it.",
    "integrate": "Build a table from the sources, with no fairness search.",
    "audit": "Measure the bias of a table, or of each step of your SQL.",
    "tailor": "Collect rows of each group at the least cost.",
    "profile": "Find keys, inclusion dependencies and joins.",
    "match": "Match source columns to the target's attributes.",
}
_SOURCES = """A SOURCE is a data file, a folder or a DuckDB file. NAME=PATH names a file's table.
Repeat a list option or put commas in it. JSON spells any list or map."""
_STATUS = "Exit status: 0 done, 1 a goal is unmet under --check, 2 bad input."

_ALTERNATIVE = click.Option(
    ["--alternative"], type=int, metavar="N", help="Give this plan of the front, counted from 0."
)


class _Command(click.Command):
    """Lists its options under headings, as there are many, and lets a switch take a value."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        switches = {each.opts[0]: each for each in self.params if each.secondary_opts}
        words = list(args)
        for place in reversed(range(len(words))):
            flag, is_joined, value = words[place].partition("=")
            answer = (value if is_joined else "".join(words[place + 1 : place + 2])).lower()
            if answer in ("true", "false") and (switch := switches.get(flag.replace("_", "-"))):
                spelling = switch.opts if answer == "true" else switch.secondary_opts
                words[place : place + (1 if is_joined else 2)] = spelling[:1]
        return super().parse_args(ctx, words)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(_heading(parameter.name), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=34)


def _heading(name: str | None) -> str:
    if name in OPTIONS:
        return "The job"
    if any(name == option.name for option in READING):
        return "Reading files (start a value with TABLE: for one file alone)"
    return "Input and output"


@click.group(
    epilog=_STATUS,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        # Python's spelling, such as --min_retained, works too.
        "token_normalize_func": lambda token: token.replace("_", "-"),
    },
)
@click.version_option(package_name="fairsql")
def main() -> None:
    """Turn messy tables into a fair training table, with a SQL script that an auditor can run.

    \b
    fairsql wrangle data/ --target age,job,sex,income --sensitive sex --label income --out out
    """


def _perform(verb: str | None, **given: Any) -> None:
    with ending():
        from fairsql.cli.running import perform

        perform(verb, **given)


def _parameters(options: Iterable[Option], *, hidden: bool = False) -> list[click.Parameter]:
    parameters = [option.parameter() for option in (*options, *READING)]
    for parameter in parameters:
        parameter.hidden = hidden
    return [
        click.Argument(["sources"], nargs=-1, metavar="SOURCE..."),
        *parameters,
        click.Option(["-o", "--out"], metavar="FOLDER", help="Save the result in this folder."),
        click.Option(["--json", "as_json"], is_flag=True, help="Print the summary as JSON."),
        click.Option(["--check"], is_flag=True, help="Exit with 1 if a goal is unmet."),
    ]


def _verb_command(verb: str) -> click.Command:
    config = click.Option(
        ["--config"], metavar="job.toml", help="Read a job file. Other options override it."
    )
    choice = [_ALTERNATIVE] if verb == "wrangle" else []
    return _Command(
        verb,
        params=[*_parameters(options_of(verb)), *choice, config],
        callback=partial(_perform, verb),
        help=f"{_VERBS[verb]}\n\n{_SOURCES}",
        epilog=_STATUS,
    )


for _verb in _VERBS:
    main.add_command(_verb_command(_verb))

main.add_command(
    _Command(
        "run",
        params=[
            click.Argument(["config"], metavar="JOB"),
            *_parameters(OPTIONS.values(), hidden=True),
            _ALTERNATIVE,
        ],
        callback=partial(_perform, None),
        help="Run a job file.\n\nSources and options of the job's verb override the file's.",
        epilog=_STATUS,
    )
)
