"""The summary of `transform`, for a person."""

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, percent
from fairsql.report.terminal import paragraphs, passed_over_lines, topic_lines

_LINES_PER_TOPIC = 8


def transform_text(summary: Summary) -> str:
    columns, topics = len(summary["attributes"]), difference_topics(summary)
    lines = [
        f"{counted(summary['rows'], 'row')} and {counted(columns, 'column')}, prepared as the "
        "training table was.",
        f"One row for each entity of {in_words(summary['grain'], 6)}. "
        + (filtered_text(summary) or "None was dropped."),
    ]
    if summary["absent"]:
        lines.append(f"Left out, as the sources lack it: {in_words(summary['absent'])}.")
    if summary["left_out"]:
        lines.append(f"Not used: {in_words(summary['left_out'], 6)}.")
    lines += passed_over_lines(summary)
    calm = "No unseen category, no number out of range, no large change in missing values or joins."
    return paragraphs([lines, list(topic_lines(topics, _LINES_PER_TOPIC)) or [calm]])


def filtered_text(summary: Summary) -> str:
    """Empty where `where` kept every row."""
    tables = [
        f"{each['kept']:,} of the {counted(each['rows'], 'row')} of {each['table']}"
        for each in summary["where"]
        if each["kept"] < each["rows"]
    ]
    return f"As in training, where keeps only {in_words(tables)}." if tables else ""


def difference_topics(summary: Summary) -> dict[str, list[str]]:
    """How the new rows differ from the training's: each title that has any lines, with them."""
    topics = {
        "Unseen categories, passed through": list(map(_unseen, summary["unseen"])),
        "Outside the training range, put in the outer bin": [
            f"{each['attribute']}: {counted(each['below'], 'row')} below, {each['above']:,} above"
            for each in summary["out_of_range"]
        ],
        "Missing values have changed": [
            f"{each['attribute']}: {_change(each)}"
            for each in summary["missing"]
            if each["changed"]
        ],
        "Join rates have changed": [
            f"{j['table']}({', '.join(j['columns'])}) to {j['ref_table']}: {_change(j)}"
            for j in summary["joins"]
            if j["changed"]
        ],
    }
    return {title: lines for title, lines in topics.items() if lines}


def _unseen(each: Summary) -> str:
    common = f", such as {in_words(map(repr, each['common']))}" if each["common"] else ""
    values, rows = counted(each["values"], "value"), counted(each["rows"], "row")
    return f"{each['attribute']}: {values} in {rows}{common}"


def _change(each: Summary) -> str:
    return f"{percent(each['training'])} in training, {percent(each['now'])} now"
