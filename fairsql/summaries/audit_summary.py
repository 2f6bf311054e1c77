"""Everything that an audit measures in the table that it was given, as its summary."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

from fairsql.core.groups import UNKNOWN, group_values, in_order
from fairsql.core.names import name_key, resolve_name
from fairsql.core.summary import Summary
from fairsql.core.text import listing
from fairsql.errors import OptionError
from fairsql.ledger.query.traced_query import TracedQuery
from fairsql.metrics.bands import edges_for_json
from fairsql.metrics.group_sizes import check_weights, group_sizes
from fairsql.metrics.measurement import measure
from fairsql.metrics.model_check import check_models
from fairsql.metrics.outcomes import Outcomes, reweighed
from fairsql.metrics.positives import Outcome, label_outcome, outcome_values, prediction_outcome
from fairsql.metrics.proxies.giveaways import giveaways
from fairsql.metrics.proxies.pairs import PairSearch, pair_proxies
from fairsql.options.auditing import AuditRequest
from fairsql.options.goals import Goals
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.summaries.audit_verdict import unmet_goals

_PROXIES_EXPLAINED = 20
_PAIRS_LISTED = 100
_WEIGHT_COLUMN = "fair_weight"


def audit_summary(
    traced: TracedQuery, request: AuditRequest, goals: Goals
) -> tuple[Summary, exp.Query]:
    """The summary, and a query for the audited rows, with their weights after `reweigh`."""
    data = traced.data
    if request.weight is not None and data.weight is not None:
        check_weights(data.engine, data.table, data.weight, request.weight)
    label = _label(traced, request)
    features = _without(data.attributes, (*request.names, *goals.ids))
    summary = {
        "query": request.query,
        "sensitive": list(request.sensitive),
        "bands": {n: edges_for_json(edges) for n, edges in traced.tracked.edges.items() if edges},
        "weight": request.weight,
        "ids": list(goals.ids),
        "steps": [step.to_dict() for step in traced.steps],
        "most_harmful": traced.most_harmful,
        **_groups_and_proxies(traced, request, goals, features),
        **dict.fromkeys(["label", "prediction", "reweighing", "model_check"]),
    }
    names = [column.name for column in data.attributes]
    rows, is_positive = syntax.select(map(syntax.column, names), data.table), None
    if request.label is not None:
        summary["label"] = {"name": request.label, "positive": label and list(label.positive)}
    if request.label is not None and label is not None:
        is_positive = label.test(syntax.column(traced.held_in[request.label]))
        outcomes = Outcomes.count(data, is_positive, _prediction(traced, request, label))
        summary["label"] |= outcomes.of_label()
        if request.prediction is not None:
            summary["prediction"] = {"name": request.prediction, **outcomes.of_prediction()}
        if request.reweigh:
            factors, column = outcomes.reweighing(), syntax.Names(names).new(_WEIGHT_COLUMN)
            rows = rows.select(syntax.named(reweighed(data, is_positive, factors), column))
            summary["reweighing"] = {
                "factors": {
                    group: {"positive": by_label.get(1), "negative": by_label.get(0)}
                    for group, by_label in factors.items()
                },
                "column": column,
            }
    if request.model_check:
        removed = summary["over_threshold"]
        before = replace(data, attributes=features)
        after = replace(data, attributes=_without(features, removed)) if removed else None
        checked = check_models(before, after, is_positive, request.seed)
        summary["model_check"] = {"removed": removed, **checked}
    return {"unmet": unmet_goals(summary, request), **summary}, rows


def _groups_and_proxies(
    traced: TracedQuery, request: AuditRequest, goals: Goals, features: tuple[Column, ...]
) -> dict[str, Any]:
    data, threshold = traced.data, goals.proxy_threshold
    columns = [column.name for column in data.attributes]
    for role, names in (("keep", goals.keep), ("ids", goals.ids)):
        for name in names:
            resolve_name(name, columns, "column", f"the result, for {role}")
    others = _without(data.attributes, (*request.sensitive, *goals.ids))
    measured = measure(
        data.engine, data.table, others, data.sensitive,
        person=data.person, weight=data.weight,
    ).to_dict()  # fmt: skip
    groups, strengths = group_sizes(data), measured["proxies"]
    judged = _without(features, goals.keep)
    over = [x for x in judged if threshold is not None and strengths[x.name] > threshold]
    over.sort(key=lambda column: -strengths[column.name])
    pairs = PairSearch() if threshold is None else pair_proxies(data, judged, strengths, threshold)
    sensitive = {name: traced.held_in[name] for name in request.sensitive}
    # A group that the query erased still has a desired share.
    seen = {g for step in traced.steps for g in step.groups if _is_whole(g, request)}
    known = in_order({*seen, *groups} - {UNKNOWN})
    gaps = sum(g["rows"] * share for g in groups.values() for share in g["missing"].values())
    return {
        **measured,
        "null_ratio": round(gaps) / (measured["rows"] * len(data.attributes) or 1),
        "by_group": groups,
        "desired_shares": goals.desired_shares(known) if known else {},
        "tolerance": goals.tolerance,
        "proxy_threshold": threshold,
        "over_threshold": [column.name for column in over],
        "giveaways": {
            column.name: giveaways(data, column, strengths[column.name], sensitive)
            for column in over[:_PROXIES_EXPLAINED]
        },
        "pairs": [pair.to_dict() for pair in pairs.found[:_PAIRS_LISTED]],
        "pair_search": {
            "found": len(pairs.found),
            "tried": pairs.tried,
            "possible": pairs.possible,
            "rows": pairs.rows,
        },
    }


def _is_whole(group: str, request: AuditRequest) -> bool:
    """Early steps may know only some of the sensitive attributes."""
    return len(group_values(group)) >= len(request.sensitive)


def _without(columns: Sequence[Column], names: Sequence[str]) -> tuple[Column, ...]:
    """The columns that none of the names refers to, with or without its table's name."""
    keys = {name_key(part) for name in names for part in (name, name.rpartition(".")[2])}
    return tuple(column for column in columns if name_key(column.name) not in keys)


def _values(traced: TracedQuery, name: str) -> tuple[str, ...]:
    data = traced.data
    return outcome_values(data.engine, syntax.column(traced.held_in[name]), data.table)


def _label(traced: TracedQuery, request: AuditRequest) -> Outcome | None:
    if request.label is None:
        return None
    values, first_seen = _values(traced, request.label), traced.tracked.outcome
    # The source settles which value is positive, since a filter may leave only one of them.
    if first_seen and set(values) <= set(first_seen.values):
        return first_seen
    label = label_outcome(values, request.positive)
    if label is None and request.options_on_label:
        problem = (
            f"has no value {listing(request.positive)}" if request.positive else "is not yes or no"
        )
        raise OptionError(
            f"The label {request.label!r} {problem}. Set positive to one or more of its values, "
            f"such as {listing(values[::-1][:5])}, or make a yes-or-no label in the query."
        )
    return label


def _prediction(traced: TracedQuery, request: AuditRequest, label: Outcome) -> exp.Expr | None:
    if (name := request.prediction) is None:
        return None
    outcome = prediction_outcome(name, _values(traced, name), label)
    return outcome.test(syntax.column(traced.held_in[name]))
