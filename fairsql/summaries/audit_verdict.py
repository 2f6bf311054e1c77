"""The goals that an audited table misses, a sentence each."""

import operator
from collections.abc import Iterator, Mapping

from fairsql.core.groups import group_values
from fairsql.core.summary import Summary
from fairsql.core.text import listing
from fairsql.metrics.representation import distances
from fairsql.options.auditing import AuditRequest


def unmet_goals(summary: Summary, request: AuditRequest) -> list[str]:
    return [*_of_steps(summary), *_of_columns(summary, request), *_of_outcomes(summary, request)]


def _of_steps(summary: Summary) -> Iterator[str]:
    for step in summary["steps"]:
        # A group that one branch of a union leaves out may come through another.
        gone = [g for g in step["erased"] if not _survives(g, summary["groups"])]
        if gone and summary["rows"]:
            yield f"The step {step['name']!r} removes every row of {listing(gone)}."
        if step["warning"]:
            yield f"The step {step['name']!r} fans out. {step['warning']}"
    if not summary["rows"]:
        yield "The result has no rows."
    elif not summary["shares"]:
        yield "No row of the result has a known group, so nothing about it can be checked."


def _survives(group: str, groups: Mapping[str, int]) -> bool:
    """An early step's group may be one part of the result's intersections."""
    return any(set(group_values(group)) <= set(group_values(other)) for other in groups)


def _of_columns(summary: Summary, request: AuditRequest) -> Iterator[str]:
    shares, desired = summary["shares"], summary["desired_shares"]
    for group in distances(shares, desired, summary["tolerance"]):
        yield (
            f"The share of {group!r} is {shares.get(group, 0):.1%}, and {desired[group]:.1%} is "
            "desired."
        )
    above = f"above the threshold of {summary['proxy_threshold']}"
    for name in summary["over_threshold"]:
        yield f"{name!r} is a proxy of strength {summary['proxies'][name]:.2f}, {above}."
    for pair in summary["pairs"] if request.check_pairs else ():
        first, second = pair["attributes"]
        yield f"{first!r} with {second!r} is a proxy of strength {pair['strength']:.2f}, {above}."


def _of_outcomes(summary: Summary, request: AuditRequest) -> Iterator[str]:
    judged = summary["prediction"] or summary["label"]
    gates = (
        ("disparate_impact_ratio", request.min_impact_ratio, operator.lt, "below"),
        ("equalised_odds_difference", request.max_odds_gap, operator.gt, "above"),
    )
    for metric, bound, misses, side in gates:
        if bound is None:
            continue
        figure, about = judged[metric], f"The {metric.replace('_', ' ')} of {judged['name']!r}"
        if figure is None:
            yield f"{about} cannot be computed from these rows."
        elif misses(figure, bound):
            yield f"{about} is {figure:.3f}, {side} {bound}."
