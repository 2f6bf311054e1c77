"""`report.html`: one file with no script and no outside part, built from a result's summary."""

import re
from datetime import date
from functools import cache
from html import escape

from jinja2 import ChainableUndefined, Environment, PackageLoader, pass_context
from jinja2.runtime import Context

from fairsql.core.groups import group_name
from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words, money
from fairsql.report import audit_words, charts
from fairsql.report.discovery_text import doubtful_matches, mere_overlaps
from fairsql.report.drawing.front_plot import front_plot, is_by_model
from fairsql.report.drawing.layers import layers
from fairsql.report.drawing.plan_diagram import plan_diagram
from fairsql.report.drawing.schema_diagram import schema_diagram
from fairsql.report.integrate_text import cutoff_lines
from fairsql.report.model_text import (
    gap_rows,
    giveaway_lines,
    judged_notes,
    judged_rows,
    judged_title,
)
from fairsql.report.opening.first_screen import answers
from fairsql.report.opening.made_from import made_from
from fairsql.report.opening.model_effect import caveat, has_model, is_undecided, rate_charts, share
from fairsql.report.role_text import role_lines
from fairsql.report.tailor_text import count_name, unmet_sentences
from fairsql.report.transform_text import difference_topics, filtered_text
from fairsql.report.wrangle_text import LIMITS, equation_rows

_NO_FIGURE = "\N{EN DASH}"
# What stands for a key that the summaries of an earlier release lack.
_LATER_KEYS: Summary = {"ids": []}
# Where a long name is best broken: after a dot or an underscore, and before a capital.
_WORD_BREAK = re.compile(r"(?<=[._])(?=[^\W_])|(?<=[a-z])(?=[A-Z])")


def report_html(summary: Summary, *, sql: str | None = None, day: date | None = None) -> str:
    summary = {**_LATER_KEYS, **summary}
    unmet = unmet_sentences(summary) if summary["verb"] == "tailor" else summary.get("unmet", ())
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
        share=lambda value: _NO_FIGURE if value is None else share(value),
        money=money,
        group=_group,
        split_at_groups=_split_at_groups,
        word_parts=_WORD_BREAK.split,
        role_lines=role_lines,
        gap_rows=gap_rows,
        giveaway_lines=giveaway_lines,
        counted=counted,
        position=_position,
        in_words=in_words,
    )
    environment.globals.update(
        audit_words=audit_words,
        charts=charts,
        difference_topics=difference_topics,
        filtered_text=filtered_text,
        layers=layers,
        plan_diagram=plan_diagram,
        schema_diagram=schema_diagram,
        front_plot=front_plot,
        is_by_model=is_by_model,
        answers=answers,
        caveat=caveat,
        has_model=has_model,
        is_undecided=is_undecided,
        cutoff_lines=cutoff_lines,
        rate_charts=rate_charts,
        doubtful_matches=doubtful_matches,
        mere_overlaps=mere_overlaps,
        equation_rows=equation_rows,
        judged_title=judged_title,
        judged_rows=judged_rows,
        judged_notes=judged_notes,
    )
    return environment


@pass_context
def _group(context: Context, label: str) -> str:
    summary = context["s"]
    if summary["verb"] == "tailor":
        return count_name(summary, label)
    return group_name(label, summary.get("sensitive", ()))


def _split_at_groups(text: str, summary: Summary) -> list[str]:
    """Words, a group's name and the mark that must stay on its line, in turn."""
    labels = charts.group_rows(summary) if summary else ()
    named = (group_name(label, summary["sensitive"]) for label in labels)
    names = sorted((name for name in named if name in text), key=len, reverse=True)
    return re.split(f"({'|'.join(map(re.escape, names))})([.,:]?)", text) if names else [text]


def _figure(value: object, form: str) -> str:
    return format(value, form) if isinstance(value, int | float) else _NO_FIGURE


def _position(value: float | None, top: float = 1.0) -> str:
    """How far along a bar that ends at `top` the value lies."""
    return f"{min(max((value or 0) / (top or 1), 0), 1):.2%}"
