"""`report.html`: one file with no script and no outside part, built from a result's summary."""

from collections.abc import Sequence
from datetime import date
from functools import cache
from html import escape

from jinja2 import ChainableUndefined, Environment, PackageLoader, pass_context
from jinja2.runtime import Context

from fairsql.core.groups import group_name
from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, money
from fairsql.report import charts
from fairsql.report.diagram import plan_diagram
from fairsql.report.made_from import made_from
from fairsql.report.model_text import (
    gap_rows,
    giveaway_lines,
    judged_notes,
    judged_rows,
    judged_title,
)
from fairsql.report.role_text import role_lines
from fairsql.report.transform_text import difference_topics, filtered_text
from fairsql.report.wrangle_text import LIMITS, equation_rows

_NO_FIGURE = "\N{EN DASH}"


def report_html(
    summary: Summary, *, sql: str | None = None, unmet: Sequence[str] = (), day: date | None = None
) -> str:
    method = summary.get("method", "default")
    template = _environment().get_template(
        f"{summary['verb'] if method == 'default' else method}.html"
    )
    return template.render(
        s=summary, sql=sql, unmet=unmet, limits=LIMITS[method], made=made_from(summary, day)
    )


def framed(page: str) -> str:
    """The page for a notebook. A frame keeps its styles in and the notebook's styles out."""
    return (
        f'<iframe title="fairsql report" sandbox srcdoc="{escape(page)}" '
        'style="width: 100%; height: 640px; border: 0; resize: vertical"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairsql.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=ChainableUndefined,
    )
    environment.filters.update(
        number=lambda value: _figure(value, ",.0f"),
        percent=lambda value: _figure(value, ".1%"),
        decimal=lambda value: _figure(value, ".3f"),
        money=money,
        group=_group,
        role_lines=role_lines,
        gap_rows=gap_rows,
        giveaway_lines=giveaway_lines,
        counted=counted,
        position=_position,
        in_words=in_words,
    )
    environment.globals.update(
        charts=charts,
        difference_topics=difference_topics,
        filtered_text=filtered_text,
        plan_diagram=plan_diagram,
        equation_rows=equation_rows,
        judged_title=judged_title,
        judged_rows=judged_rows,
        judged_notes=judged_notes,
    )
    return environment


@pass_context
def _group(context: Context, label: str) -> str:
    return group_name(label, context["s"].get("sensitive", ()))


def _figure(value: object, form: str) -> str:
    return format(value, form) if isinstance(value, int | float) else _NO_FIGURE


def _position(value: float | None, top: float = 1.0) -> str:
    """How far along a bar that ends at `top` the value lies."""
    return f"{min(max((value or 0) / (top or 1), 0), 1):.2%}"
