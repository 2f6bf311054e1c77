"""Which data a result was made from, when, and by which version."""

from collections import Counter
from datetime import date

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words

_SOURCES_NAMED = 4


def made_from(summary: Summary, day: date | None) -> str:
    """A saved summary has no day, and one of an early release has no version."""
    sources = summary.get("sources") or summary.get("tables") or ()
    parts = [
        f"from {in_words(_names(sources), _SOURCES_NAMED)}{_size(sources)}" if sources else "",
        f"on {day.isoformat()}" if day else "",
        f"by fairsql {summary.get('version', '')}".rstrip(),
    ]
    return f"Made {' '.join(filter(None, parts))}."


def _names(sources: list[Summary]) -> list[str]:
    """An origin that names its table says it best. A frame's or a database's does not."""
    shared = Counter(source.get("origin") for source in sources)
    return [
        origin
        if (origin := source.get("origin")) and shared[origin] == 1 and source["name"] in origin
        else source["name"]
        for source in sources
    ]


def _size(sources: list[Summary]) -> str:
    rows = [source.get("rows") for source in sources]
    if None in rows:
        return ""
    return f" ({counted(sum(filter(None, rows)), 'row')}{' in all' * (len(rows) > 1)})"
