"""The summary of a profile, for a person."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairsql.core.text import counted
from fairsql.discovery.relations import Key

_LINES_PER_TOPIC = 60


def profile_text(summary: Mapping[str, Any]) -> str:
    tables, joins = summary["tables"], summary["joins"]
    topics = {
        "Tables": [_table(table) for table in tables],
        "Joins": [_join(join) for join in joins],
        "Undecided": [doubt["message"] for doubt in summary["doubts"]],
    }
    rows = sum(table["rows"] for table in tables)
    lines = [f"{counted(len(tables), 'table')}, {counted(rows, 'row')}, "]
    lines[0] += f"{counted(len(joins), 'join')}."
    for title, entries in topics.items():
        if entries:
            lines += [f"{title}:", *(f"  {entry}" for entry in entries[:_LINES_PER_TOPIC])]
        if len(entries) > _LINES_PER_TOPIC:
            lines.append(f"  and {len(entries) - _LINES_PER_TOPIC:,} more")
    return "\n".join(lines)


def _table(table: Mapping[str, Any]) -> str:
    size = f"{counted(table['rows'], 'row')}, {counted(len(table['columns']), 'column')}"
    identifier = ", ".join(table["identifier"])
    key = f"identified by {identifier}" if identifier else "no identifier"
    return f"{table['name']}: {size}, {key}"


def _join(join: Mapping[str, Any]) -> str:
    key, ref = _key(join["table"], join["columns"]), _key(join["ref_table"], join["ref_columns"])
    kind = "same entities" if join["kind"] == "same" else "lookup"
    return f"{key} -> {ref} ({kind}, {join['overlap']:.0%} overlap)\n    {join['evidence']}"


def _key(table: str, columns: Sequence[str]) -> Key:
    return Key(table, tuple(columns))
