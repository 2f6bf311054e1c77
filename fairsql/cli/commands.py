"""The commands and their help."""

from functools import cached_property, partial
from typing import Any

import click

from fairsql.cli.status import ending

_VERBS = {
    "wrangle": "Build a fair training table and the SQL that gives it.",
    "integrate": "Build a table from the sources, with no fairness search.",
    "transform": "Prepare new rows as a saved training table was. PLAN is its folder.",
    "audit": "Measure the bias of a table, or of each step of your SQL.",
    "tailor": "Collect rows of each group at the least cost.",
    "profile": "Find keys, inclusion dependencies and joins.",
    "match": "Match source columns to the target's attributes.",
}
_SOURCES = """A SOURCE is a data file, a folder or a database. NAME=PATH names a file's table.
Repeat a list option or put commas in it. JSON spells any list or map."""
_STATUS = "Exit status: 0 done, 1 a goal is unmet under --check, 2 bad input."


class _Command(click.Command):
    """A verb, or `run`. It lists its options under headings, and lets a switch take a value."""

    def __init__(self, name: str, help: str) -> None:
        verb = None if name == "run" else name
        super().__init__(name, callback=partial(_perform, verb), help=help, epilog=_STATUS)

    @cached_property
    def sections(self) -> dict[str, list[click.Parameter]]:
        """Made on first use, so that the list of commands does not wait for their options."""
        from fairsql.cli.flags import parameters

        return parameters(str(self.name))

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        self.params = [each for section in self.sections.values() for each in section]
        return super().get_params(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        switches = {each.opts[0]: each for each in self.get_params(ctx) if each.secondary_opts}
        words = list(args)
        for place in reversed(range(len(words))):
            flag, is_joined, value = words[place].partition("=")
            answer = (value if is_joined else "".join(words[place + 1 : place + 2])).lower()
            if answer in ("true", "false") and (switch := switches.get(flag.replace("_", "-"))):
                form = switch.opts if answer == "true" else switch.secondary_opts
                words[place : place + (1 if is_joined else 2)] = form[:1]
        return super().parse_args(ctx, words)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        *_, help_flag = self.get_params(ctx)
        *others, (last_heading, last) = self.sections.items()
        for heading, section in (*others, (last_heading, [*last, help_flag])):
            shown = [
                each.get_help_record(ctx) for each in section if isinstance(each, click.Option)
            ]
            if records := list(filter(None, shown)):
                with formatter.section(heading):
                    formatter.write_dl(records, col_max=34)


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


for _verb, _help in _VERBS.items():
    main.add_command(_Command(_verb, f"{_help}\n\n{_SOURCES}"))
main.add_command(
    _Command("run", "Run a job file.\n\nSources and options of the job's verb override the file's.")
)
