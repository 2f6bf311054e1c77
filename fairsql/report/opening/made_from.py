"""Which data a result was made from, when, and by which version."""

import re
from datetime import date

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words

_SOURCES_NAMED = 4
_SUFFIX = re.compile(r"\.\w+$")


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
    """Each file once, as in `pets in zoo.sqlite`. A table that has no file goes by its name."""
    files = ((each.get("origin") or "").rpartition(" in ")[2] for each in sources)
    named = zip(files, sources, strict=True)
    return list(dict.fromkeys(f if _SUFFIX.search(f) else each["name"] for f, each in named))


def _size(sources: list[Summary]) -> str:
    rows = [source.get("rows") for source in sources]
    if None in rows:
        return ""
    return f" ({counted(sum(filter(None, rows)), 'row')}{' in all' * (len(rows) > 1)})"
