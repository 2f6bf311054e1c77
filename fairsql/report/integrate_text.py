"""The summary of an integration, for a person."""

from collections.abc import Iterator

from fairsql.core.groups import group_name
from fairsql.core.summary import AS_EVENT_TIME, Summary
from fairsql.core.text import in_words
from fairsql.report.charts import group_rows
from fairsql.report.discovery_text import doubtful_lines
from fairsql.report.terminal import paragraphs, passed_over_lines, topic_lines

_LINES_PER_TOPIC = 6


def integrate_text(summary: Summary) -> str:
    columns = len(summary["attributes"])
    lines = [f"{summary['rows']:,} rows and {columns} columns.", *integration_lines(summary)]
    if summary["sensitive"]:
        counts = (
            f"{rows:,} of {group_name(group, summary['sensitive'])}"
            for group, rows in group_rows(summary).items()
        )
        lines.insert(1, f"Rows by group: {in_words(counts)}.")
    return paragraphs([lines])


def integration_lines(summary: Summary) -> Iterator[str]:
    """What a user should check: the grain, each inference, and whatever was lost or left."""
    yield f"One row for each entity of {in_words(summary['grain'], 6)}."
    yield from cutoff_lines(summary)
    topics = {
        "Joined": [
            f"{j['table']}({', '.join(j['columns'])}) to "
            f"{j['ref_table']}({', '.join(j['ref_columns'])}), {j['overlap']:.0%} overlap"
            for j in summary["joins"]
        ],
        "Matched": [_match(m) for m in summary["matches"] if m["score"] < 1],
        "No column for": [
            f"{each['attribute']} in {in_words(each['tables'], 6)}" for each in summary["lacking"]
        ],
        "Too doubtful to use": doubtful_lines(summary),
        "Aligned": [f"{a['table']}.{a['column']}: {a['note']}" for a in summary["alignments"]],
        "Sources disagree, and the preferred one was taken": [
            f"{name}, for {rows:,} entities" for name, rows in summary["conflicts"].items()
        ],
        "Filtered": [
            f"{step['name']} leaves {step['rows']:,} rows"
            for step in summary["steps"]
            if step["kind"] == "filter"
        ],
    }
    yield from topic_lines(topics, _LINES_PER_TOPIC)
    if summary["left_out"]:
        yield f"Not used: {in_words(summary['left_out'], 6)}."
    yield from passed_over_lines(summary)


def cutoff_lines(summary: Summary) -> list[str]:
    times = (match for match in summary["matches"] if match["evidence"] == AS_EVENT_TIME)
    names = in_words(dict.fromkeys(f"{each['table']}.{each['column']}" for each in times), 6)
    return [f"Aggregates see only the rows from before as_of, by {names}."] if names else []


def _match(match: Summary) -> str:
    return f"{match['table']}.{match['column']} as {match['attribute']} ({match['score']:.2f})"
