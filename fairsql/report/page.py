"""`report.html`: one file that needs no network, built from a result's summary."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any


def report_html(
    summary: Mapping[str, Any], *, sql: str | None = None, unmet: Sequence[str] = ()
) -> str:
    text = "\n\n".join([*unmet, json.dumps(summary, indent=2), sql or ""])
    return f'<!doctype html><meta charset="utf-8"><title>fairsql</title><pre>{escape(text)}</pre>'


def framed(page: str) -> str:
    """The page for a notebook. A frame keeps its styles in and the notebook's styles out."""
    return (
        f'<iframe title="fairsql report" sandbox srcdoc="{escape(page)}" '
        'style="width: 100%; height: 640px; border: 0; resize: vertical"></iframe>'
    )
