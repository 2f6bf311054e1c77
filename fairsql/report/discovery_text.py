"""The summaries of `profile` and `match`, for a person."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, listing, printable
from fairsql.report.charts import grouped
from fairsql.report.terminal import indented, paragraphs, passed_over_lines, topic_lines

_PROFILE_LINES = 60
_MATCH_LINES = 40
_TABLES_PER_LINE = 3
_PLAIN_NAME = re.compile(r"\w+")


class DoubtfulMatch(NamedTuple):
    """`flag` is empty where a name would need quoting, which is easier in Python or a job file."""

    attribute: str
    why: str
    option: str
    flag: str


def profile_text(summary: Summary) -> str:
    tables, joins = summary["tables"], summary["joins"]
    topics = {
        "Tables": [printable(_table(table)) for table in tables],
        "Joins": ["\n  ".join(map(printable, _join(join))) for join in joins],
        "Undecided": [printable(doubt["message"]) for doubt in summary["doubts"]],
    }
    rows = sum(table["rows"] for table in tables)
    sizes = counted(len(tables), "table"), counted(rows, "row"), counted(len(joins), "join")
    lines = [f"{', '.join(sizes)}.", *topic_lines(topics, _PROFILE_LINES)]
    return "\n".join([*lines, *passed_over_lines(summary)])


def mere_overlaps(summary: Summary) -> list[Summary]:
    """The inclusions that are no join, in either direction."""

    def ends(each: Summary) -> frozenset[tuple[str, ...]]:
        return frozenset(
            [(each["table"], *each["columns"]), (each["ref_table"], *each["ref_columns"])]
        )

    joined = set(map(ends, summary["joins"]))
    return [each for each in summary["inclusions"] if ends(each) not in joined]


def _table(table: Summary) -> str:
    size = f"{counted(table['rows'], 'row')}, {counted(len(table['columns']), 'column')}"
    identifier = ", ".join(table["identifier"])
    key = f"identified by {identifier}" if identifier else "no identifier"
    return f"{table['name']}: {size}, {key}"


def _join(join: Summary) -> tuple[str, str]:
    key, ref = _key(join["table"], join["columns"]), _key(join["ref_table"], join["ref_columns"])
    kind = "same entities" if join["kind"] == "same" else "lookup"
    return f"{key} -> {ref} ({kind}, {join['overlap']:.0%} overlap)", f"  {join['evidence']}"


def _key(table: str, columns: Sequence[str]) -> str:
    return f"{table}.{columns[0]}" if len(columns) == 1 else f"{table}.({', '.join(columns)})"


def match_text(summary: Summary) -> str:
    wanted, unmatched = len(summary["attributes"]), summary["unmatched"]
    accepted = _match_lines(summary["matches"])
    others = {
        "Runners-up": _match_lines(summary["runners_up"]),
        "Too doubtful to use": doubtful_lines(summary),
    }
    lines = [
        f"Matched {wanted - len(unmatched):,} of {wanted:,} attributes{':' if accepted else '.'}",
        *indented(accepted, _MATCH_LINES),
        *topic_lines(others, _MATCH_LINES),
    ]
    if unmatched:
        lines.append(f"No column for {listing(unmatched)}.")
    return paragraphs([[*lines, *passed_over_lines(summary)]])


def _match_lines(matches: Iterable[Summary]) -> list[str]:
    """A line for each attribute and column, with the tables that agree, the least sure first."""
    tables = defaultdict(list)
    for match in sorted(matches, key=lambda match: match["score"]):
        key = match["attribute"], match["column"], match["score"], match["evidence"]
        tables[key].append(match["table"])
    width = max((len(attribute) for attribute, *_ in list(tables)[:_MATCH_LINES]), default=0)
    return [
        f"{attribute:<{width}}  {score:.2f}  {column} in {in_words(own, _TABLES_PER_LINE)}: {why}"
        for (attribute, column, score, why), own in tables.items()
    ]


def doubtful_matches(summary: Summary) -> Iterator[DoubtfulMatch]:
    """The likeliest first. Partitions repeat one doubt many times, and it is told once."""
    likeliest = sorted(summary["doubtful"], key=lambda match: -match["score"])
    for alike in grouped(likeliest, "attribute", "column", "evidence"):
        first = alike[0]
        tables = in_words((match["table"] for match in alike), _TABLES_PER_LINE)
        reasons, _, objection = first["evidence"].partition(", but ")
        why = f"{first['column']} in {tables} may hold it (score {first['score']:.2f}). "
        why += f"For: {reasons}. Against: {objection or 'that is too little'}."
        # A given match replaces inference for its attribute, so those in use must be given too.
        accepted = [
            match for match in summary["matches"] if match["attribute"] == first["attribute"]
        ]
        given = list(
            dict.fromkeys((m["table"], m["column"], m["attribute"]) for m in (*accepted, *alike))
        )
        is_plain = all(_PLAIN_NAME.fullmatch(name) for match in given for name in match)
        typed = shlex.quote(",".join("{}.{}={}".format(*match) for match in given))
        yield DoubtfulMatch(
            first["attribute"], why, f"matches={given!r}", f"--matches {typed}" * is_plain
        )


def doubtful_lines(summary: Summary) -> list[str]:
    return [
        f"{each.attribute}: {each.why} To accept it, pass {each.option}"
        + (f" or {each.flag}" if each.flag else "")
        for each in doubtful_matches(summary)
    ]
