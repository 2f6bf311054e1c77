"""Every option of the verbs, under its Python name, and which verb takes which."""

import json
from dataclasses import dataclass
from pathlib import Path

import click

from fairsql.cli import parsers as spelt
from fairsql.errors import OptionError


@dataclass(frozen=True)
class Option:
    """`example` shows the spelling, in `--help` and in errors. A switch has no spelling."""

    name: str
    help: str
    spelling: spelt.Spelling | None = None
    example: str = ""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parameter(self) -> click.Option:
        if self.spelling is None:
            switch = f"{self.flag}/--no-{self.flag[2:]}"
            return click.Option([switch, self.name], default=None, help=self.help)
        return click.Option(
            [self.flag, self.name], multiple=True, metavar=self.example, help=self.help
        )

    def value(self, given: bool | spelt.Texts) -> object:
        """What the Python call gets. JSON spells any list or map as a job file would."""
        if isinstance(given, bool) or self.spelling is None:
            return given
        try:
            if self.spelling is not spelt.text and (structure := _json(given)) is not None:
                from fairsql.options.job_file import option_value

                return option_value(self.name, structure, Path.cwd())
            return self.spelling(given)
        except (OSError, UnicodeError) as error:
            raise OptionError(f"Cannot read the file given to {self.flag}: {error}") from error
        except ValueError as error:
            raise OptionError(
                f"Cannot understand {self.flag} {' '.join(given)!r}. "
                f"Spell it like this: {self.flag} {self.example}"
            ) from error


def _json(texts: spelt.Texts) -> object:
    if len(texts) != 1 or not texts[0].lstrip().startswith(("{", '["', "[[", "[{", "[]")):
        return None
    return json.loads(texts[0])


_ALL = (
    Option(
        "target",
        "The columns that you want, each a name or name=SQL. Or the path of an example table.",
        spelt.target,
        "age,mean=avg(score)",
    ),
    Option("sensitive", "The attributes that define the groups.", spelt.names, "sex,race"),
    Option("label", "The outcome. No intervention touches it.", spelt.text, "NAME"),
    Option(
        "keep", "Attributes that count toward no goal and stay as they are.", spelt.names, "A,B"
    ),
    Option("shares", "The desired group shares, or 'equal'.", spelt.shares, "Female=0.5"),
    Option("tolerance", "The allowed distance from a desired share.", spelt.number, "0.02"),
    Option(
        "proxy_threshold", "The allowed proxy strength, or 'none'.", spelt.number_or_none, "0.25"
    ),
    Option("min_retained", "The least share of the rows to keep.", spelt.number, "0.5"),
    Option("max_plans", "How many plans the search may try.", spelt.whole_number, "500"),
    Option("method", "'default', or 'published' for the paper's.", spelt.text, "NAME"),
    Option("strategy", "Published: the biases to lower.", spelt.text, "representation|proxy|both"),
    Option("weights", "Published: the cost's weights.", spelt.numbers, "proxy=0.7,nulls=0.3"),
    Option("min_coefficient", "Published: a proxy's coefficient exceeds it.", spelt.number, "0.5"),
    Option("max_unchanged", "Published: jump after so many idle steps.", spelt.whole_number, "3"),
    Option("max_attempts", "Published: the most tries at a jump.", spelt.whole_number, "10"),
    Option("seed", "The same seed gives the same rows.", spelt.whole_number, "0"),
    Option("matches", "Matches that you know.", spelt.matches, "table.column=attribute"),
    Option(
        "joins",
        "Joins that you know. Put + between columns. One may end in :same or :lookup.",
        spelt.joins,
        "orders.user_id=users.id",
    ),
    Option("keys", "Keys that you know.", spelt.keys, "visits=id+day"),
    Option("infer_joins", "Infer joins besides the given ones (the default)."),
    Option("grain", "The table whose rows the output's rows stand for.", spelt.names, "TABLE"),
    Option("require", "Drop rows in which these attributes are missing.", spelt.names, "A,B"),
    Option("conflicts", "Where sources disagree.", spelt.text, "prefer|keep"),
    Option("keep_unmatched", "Also keep lookup rows that nothing refers to."),
    Option("min_overlap", "The least overlap of a listed inclusion.", spelt.number, "0.5"),
    Option("dependents", "Measure dependencies of these columns alone.", spelt.names, "A,B"),
    Option("query", "The SELECT to audit, or a .sql file that holds it.", spelt.query, "SQL"),
    Option("prediction", "The column of a model's predictions.", spelt.text, "NAME"),
    Option("positive", "The label's positive values.", spelt.names, "A,B"),
    Option("weight", "The column of survey weights.", spelt.text, "NAME"),
    Option("bands", "Where to cut a sensitive number into groups.", spelt.bands, "age=18,65"),
    Option("check_pairs", "Count a pair of columns above the proxy threshold as unmet."),
    Option("min_impact_ratio", "The least allowed disparate impact ratio.", spelt.number, "0.8"),
    Option("max_odds_gap", "The largest allowed equalised odds gap.", spelt.number, "0.1"),
    Option("reweigh", "Give weights that make the label independent of the group."),
    Option("model_check", "Train an adversary and a standard model. Needs scikit-learn."),
    Option("by", "The attributes that define the groups.", spelt.names, "sex,race"),
    Option("counts", "The rows wanted of each group.", spelt.numbers, "Female=500,Male=500"),
    Option("size", "The rows wanted in all, with --shares.", spelt.whole_number, "1000"),
    Option("margins", "Counts for one attribute. Repeat it.", spelt.margins, "sex:F=50,M=50"),
    Option("costs", "The price of a row, by table.", spelt.numbers, "clinic=1,vendor=2.5"),
    Option("known", "The sources' group counts may be seen before paying (the default)."),
    Option("replace", "A draw may repeat a row."),
    Option("key", "What identifies a row across overlapping sources.", spelt.names, "A,B"),
    Option("batch", "A fixed number of rows for each request.", spelt.whole_number, "100"),
    Option("policy", "How to choose the next source.", spelt.text, "NAME"),
    Option("budget", "The most to pay.", spelt.number, "1000"),
    Option(
        "distributions", "A source's group shares. Repeat it.", spelt.margins, "vendor:F=0.3,M=0.7"
    ),
    Option("resume", "The folder of an earlier run to go on from.", spelt.text, "FOLDER"),
    Option("dry_run", "Give the expected cost and pay nothing."),
    Option("memory_limit", "Spill to disk beyond this much memory.", spelt.text, "2GB"),
    Option("threads", "How many threads to use.", spelt.whole_number, "4"),
    Option("temp_dir", "Where to spill.", spelt.text, "FOLDER"),
)
OPTIONS = {option.name: option for option in _ALL}

# The fields of `Source`. Each applies to every file, or to one when it starts with `TABLE:`.
READING = (
    Option("columns", "The column names of a file with no header.", spelt.names, "A,B,C"),
    Option("nulls", "Marks of a missing value, for all columns or one.", spelt.marks, "NA|age=-1"),
    Option("types", "A type, for all columns or by column.", spelt.by_column, "text|zip=text"),
    Option("header", "Whether the first row holds the names.", spelt.yes_or_no, "yes|no"),
    Option("skip", "The number of lines above the table.", spelt.whole_number, "N"),
    Option("delimiter", "The character between fields.", spelt.character, ";|tab"),
    Option("decimal", "The decimal mark.", spelt.text, ".|,"),
    Option("date_format", "A format, for all columns or by column.", spelt.by_column, "%d/%m/%Y"),
    Option("encoding", "The text's encoding, where it is not UTF-8.", spelt.text, "cp1252"),
    Option("sheet", "The one sheet to read from a workbook.", spelt.text, "NAME"),
    Option("table", "The one table to read from a database.", spelt.text, "NAME"),
)

_HINTS = "matches joins keys infer_joins grain require conflicts keep_unmatched"
_GOALS = "keep shares tolerance proxy_threshold"
_RESOURCES = "memory_limit threads temp_dir"
_TAKEN = {
    "profile": "keys joins infer_joins min_overlap dependents",
    "match": "target matches",
    "integrate": f"target sensitive {_HINTS}",
    "wrangle": f"target sensitive label {_GOALS} min_retained max_plans method seed {_HINTS} "
    "model_check "
    "strategy weights min_coefficient max_unchanged max_attempts",
    "audit": f"sensitive query label prediction positive weight bands {_GOALS} "
    "check_pairs min_impact_ratio max_odds_gap reweigh model_check seed",
    "tailor": "by counts size shares margins costs known distributions replace key batch target "
    "matches policy budget dry_run resume seed",
}


def options_of(verb: str) -> list[Option]:
    return [OPTIONS[name] for name in f"{_TAKEN[verb]} {_RESOURCES}".split()]
