"""The summaries of `profile` and `match`, for a person."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, listing, printable
from fairsql.report.terminal import indented, paragraphs, passed_over_lines, topic_lines

_PROFILE_LINES = 60
_MATCH_LINES = 40
_TABLES_PER_LINE = 3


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
        "Too doubtful to use (accept one with matches=)": _match_lines(summary["doubtful"]),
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
