"""The summary of a wrangle under the published method, for a person."""

from collections.abc import Iterator, Mapping
from typing import Any

from fairsql.core.text import in_words
from fairsql.methods.published.equations import Assessment, Equations, Totals
from fairsql.report.integrate_text import integration_lines
from fairsql.report.model_text import wrangle_model_lines
from fairsql.report.terminal import paragraphs
from fairsql.report.wrangle_text import aligned_lines, done_lines

LIMITS_OF_PUBLISHED = (
    "Fair here means only that the published method's biases are within their thresholds. Its cost "
    "ignores lost and split rows, and hiding the sensitive attribute lowers its proxy bias without "
    "changing what the other columns give away."
)


def published_text(summary: Mapping[str, Any]) -> str:
    verdict = f"{'Fair' if summary['fair'] else 'Not fair'} by {in_words(summary['sensitive'])}"
    size = f"{summary['rows']:,} rows and {len(summary['attributes'])} columns"
    others = len(summary["alternatives"]) - 1
    blocks = [
        [f"{verdict}, under the published method: {size}.", *summary["unmet"]],
        aligned_lines([("", "Before", "After"), *equation_rows(summary)]),
        [*done_lines(summary["interventions"]), *summary["side_effects"]],
        [f"Plans evaluated: {summary['plans_evaluated']}. Alternatives to this one: {others}."],
        wrangle_model_lines(summary),
        integration_lines(summary),
        [LIMITS_OF_PUBLISHED],
    ]
    return paragraphs(blocks)


def equation_rows(summary: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each of the paper's figures by name, before and after."""
    before, after = summary["baseline"], summary["best"]
    yield "Rows", f"{before['rows']:,}", f"{after['rows']:,}"
    for group in summary["goals"]["shares"]:
        yield f"Ratio of {group} (Eq. 1)", f"{before['ratio']:.3f}", f"{after['ratio']:.3f}"
    titles = {"representation": "Sample size disparity (Eq. 2)", "proxy": "Proxy bias (Eq. 3)"}
    for name, title in titles.items():
        if before["bias"][name] is not None:
            yield title, f"{before['bias'][name]:.3f}", f"{after['bias'][name]:.3f}"
    for name, title in (("null_ratio", "Null ratio"), ("cost", "Cost (Eq. 4)")):
        yield title, f"{before[name]:.3f}", f"{after[name]:.3f}"


def unmet_thresholds(equations: Equations, assessment: Assessment) -> Iterator[str]:
    goals = equations.goals
    if "representation" in assessment.unmet:
        for group, share in equations.desired.items():
            yield (
                f"{group} has {assessment.ratio:.1%} of the rows, which is not within "
                f"{goals.tolerance:.1%} of the desired {share:.1%}."
            )
    if "proxy" in assessment.unmet:
        yield (
            f"The proxy bias, from {in_words(assessment.proxies, 4)}, is "
            f"{assessment.bias['proxy']:.3f}, which is above {goals.proxy_threshold}."
        )


def side_effects(before: Totals, after: Totals) -> Iterator[str]:
    """What a plan did that the paper's cost does not see."""
    was, now = (each.rows - sum(each.groups.values()) for each in (before, after))
    if now > was:
        yield f"The group is now unknown in {now:,} of {after.rows:,} rows, against {was:,} before."
    if after.rows > before.rows:
        yield f"{after.rows - before.rows:,} more rows: entities are split, or fewer are subsumed."
    if after.rows < before.rows:
        yield f"{before.rows - after.rows:,} fewer rows: sources have left, or more are subsumed."
