"""The tables that `profile` joins, each below those that it refers to."""

from collections import Counter, defaultdict

from fairsql.core.summary import Summary
from fairsql.core.text import counted
from fairsql.report.drawing.layers import Box, Diagram

# The lines of a larger drawing cannot be followed.
_MOST_TABLES = 40


def schema_diagram(summary: Summary) -> Diagram:
    """Of very many tables, it has those with the most joins."""
    joins = summary["joins"]
    degrees = Counter(join[end] for join in joins for end in ("table", "ref_table"))
    drawn = dict(degrees.most_common(_MOST_TABLES))
    references = defaultdict(list)
    for join in joins:
        sign = "=" if join["kind"] == "same" else "\N{RIGHTWARDS ARROW}"
        references[join["table"]].append(
            f"{' + '.join(join['columns'])} {sign} {join['ref_table']}"
            + " (in doubt)" * join.get("in_doubt", False)
        )
    boxes = {
        name: Box(name, (_about(table), *references[name]), "table")
        for table in summary["tables"]
        if (name := table["name"]) in drawn
    }
    links = [
        (boxes[join["ref_table"]], boxes[join["table"]])
        for join in joins
        if join["ref_table"] in boxes and join["table"] in boxes
    ]
    return Diagram(list(boxes.values()), links)


def _about(table: Summary) -> str:
    key = f", key {' + '.join(table['identifier'])}" if table["identifier"] else ""
    return counted(table["rows"], "row") + key
