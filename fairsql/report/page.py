"""`report.html`: one file with no script and no outside part, built from a result's summary."""

from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from typing import Any

from jinja2 import ChainableUndefined, Environment, PackageLoader

from fairsql.core.text import counted, in_words
from fairsql.report import charts
from fairsql.report.diagram import plan_diagram
from fairsql.report.published_text import LIMITS_OF_PUBLISHED, equation_rows
from fairsql.report.wrangle_text import LIMITS_OF_FAIR

_NO_FIGURE = "\N{EN DASH}"


def report_html(
    summary: Mapping[str, Any], *, sql: str | None = None, unmet: Sequence[str] = ()
) -> str:
    if summary.get("method") == "published":
        own = {"limits": LIMITS_OF_PUBLISHED, "equation_rows": equation_rows}
        template = _environment().get_template("published.html")
        return template.render(own, s=summary, sql=sql, unmet=unmet)
    template = _environment().get_template(f"{summary['verb']}.html")
    return template.render(s=summary, sql=sql, unmet=unmet)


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
        money=_money,
        counted=counted,
        position=_position,
        in_words=in_words,
    )
    environment.globals.update(charts=charts, plan_diagram=plan_diagram, limits=LIMITS_OF_FAIR)
    return environment


def _figure(value: object, form: str) -> str:
    return format(value, form) if isinstance(value, int | float) else _NO_FIGURE


def _money(amount: float) -> str:
    return _figure(amount, ".3g" if 0 < amount < 0.1 else ",.2f")


def _position(value: float | None, top: float = 1.0) -> str:
    """How far along a bar that ends at `top` the value lies."""
    return f"{min(max((value or 0) / (top or 1), 0), 1):.2%}"
