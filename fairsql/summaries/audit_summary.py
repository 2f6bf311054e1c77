"""Everything that an audit measures in the table that it was given, as its summary."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlglot import exp

from fairsql.core.groups import UNKNOWN, group_values, in_order, ordered
from fairsql.core.names import name_key, resolve_name
from fairsql.core.progress import stage
from fairsql.core.summary import Summary
from fairsql.discovery.names.key_names import column_name
from fairsql.ledger.query.traced_query import TracedQuery
from fairsql.ledger.steps import LedgerStep, rows_of
from fairsql.metrics.bands import edges_for_json
from fairsql.metrics.group_sizes import check_weights, group_sizes
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.metrics.measurement import Measurement, measure
from fairsql.metrics.model_check import check_adversary, check_models
from fairsql.metrics.outcomes import reweighed
from fairsql.metrics.proxies.giveaways import giveaways
from fairsql.metrics.proxies.label_giveaways import label_giveaways
from fairsql.metrics.proxies.pairs import SAMPLE_ROWS, PairSearch, pair_proxies
from fairsql.metrics.proxies.text_starts import to_rank
from fairsql.options.auditing import AuditRequest
from fairsql.options.goals import NAME_LISTS, Goals, ModelGoals
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.group_keys import text_of
from fairsql.summaries.audit_outcomes import audited_outcomes
from fairsql.summaries.audit_verdict import AuditVerdict

_PROXIES_EXPLAINED = 20
_PAIRS_LISTED = 100
_WEIGHT_COLUMN = "fair_weight"


@stage("Measuring")
def audit_summary(
    traced: TracedQuery, request: AuditRequest, goals: Goals, model: ModelGoals
) -> tuple[Summary, exp.Query]:
    """The summary, and a query for the audited rows, with their weights after `reweigh`."""
    data = traced.data
    if request.weight is not None and data.weight is not None:
        check_weights(data.engine, data.table, data.weight, request.weight)
    _check_names(data, goals)
    erased = _erased(traced.steps, request)
    read = audited_outcomes(traced, request, model, erased)
    is_positive, outcomes = read.is_positive, read.outcomes
    measured = measure(
        data.engine, data.table, _without(data.attributes, (*request.sensitive, *goals.ids)),
        data.sensitive, person=data.person, weight=data.weight,
    )  # fmt: skip
    features = _without(data.attributes, (*request.names, *goals.ids))
    ids = [column.name for column in _without(features, goals.keep) if _is_id(column, measured)]
    features = _without(features, ids)
    judged = _without(features, goals.keep)
    summary = {
        "query": request.query,
        "sensitive": list(request.sensitive),
        "bands": {n: edges_for_json(edges) for n, edges in traced.tracked.edges.items() if edges},
        "weight": request.weight,
        "ids": [*goals.ids, *ids],
        "codes": traced.tracked.codes,
        "respelled": {n: len(each) for n, each in traced.tracked.spellings.items() if each},
        "steps": [step.to_dict() for step in traced.steps],
        "most_harmful": traced.most_harmful,
        "repair": traced.repair,
        "erased": erased,
        **_groups_and_proxies(traced, request, goals, measured, judged, erased),
        **_sampled(data, features, judged, is_positive, measured, goals.proxy_threshold),
        "label": read.label,
        "prediction": read.prediction,
        **dict.fromkeys(["reweighing", "model_check", "adversary"]),
    }
    names = [column.name for column in data.attributes]
    rows = syntax.select(map(syntax.column, names), data.table)
    if request.reweigh and is_positive is not None and outcomes is not None:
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
    if model.max_adversary_auc is not None:
        summary["adversary"] = check_adversary(replace(data, attributes=features), request.seed)
    verdict = AuditVerdict(
        summary, request, goals, model, traced.steps, measured.strata, outcomes, bool(judged)
    )
    return {**verdict.to_dict(), **summary}, rows


def _check_names(data: MeasuredTable, goals: Goals) -> None:
    columns = [column.name for column in data.attributes]
    for role in NAME_LISTS:
        known = columns if role in ("keep", "ids") else [*goals.sensitive, *columns]
        for name in getattr(goals, role):
            resolve_name(name, known, "column", f"the result, for {role}")


def _is_id(column: Column, measured: Measurement) -> bool:
    """As with the grain's key in `wrangle`, it is named like an identifier and never repeats."""
    figures = measured.attributes[column.name]
    filled = measured.rows - figures.nulls
    is_unique = filled > 1 and figures.information > filled * np.log2(filled) - 1
    return bool(is_unique) and column_name(column.name).sure


def _sampled(
    data: MeasuredTable,
    features: Sequence[Column],
    judged: Sequence[Column],
    is_positive: exp.Expr | None,
    measured: Measurement,
    threshold: float | None,
) -> Summary:
    """The pairs that give a group away, and the features that give the label away."""
    pairs, leaks = PairSearch(), {}
    if (features and is_positive is not None) or (len(judged) > 1 and threshold is not None):
        width, label = len(data.sensitive), syntax.cast((is_positive or exp.Null()).copy(), "INT")
        values = [*map(text_of, data.sensitive), label, *(to_rank(data, c) for c in features)]
        sample = data.sample(values, SAMPLE_ROWS).columns
        columns = {c.name: each for c, each in zip(features, sample[width + 1 :], strict=True)}
        if threshold is not None:
            paired = {column.name: columns[column.name] for column in judged}
            pairs = pair_proxies(sample[:width], paired, measured.proxies, threshold)
        labels = sample[width].to_numpy().astype(np.float64)
        known, learns = ~np.isnan(labels), np.random.default_rng(0).random(len(labels)) < 0.5
        judges = (known & ~learns).astype(np.float64)
        leaks = label_giveaways(columns, labels == 1, known & learns, judges)
    return {
        "pairs": [pair.to_dict() for pair in pairs.found[:_PAIRS_LISTED]],
        "pair_search": {
            "found": len(pairs.found),
            "tried": pairs.tried,
            "possible": pairs.possible,
            "rows": pairs.rows,
        },
        "label_giveaways": leaks,
    }


def _groups_and_proxies(
    traced: TracedQuery,
    request: AuditRequest,
    goals: Goals,
    measurement: Measurement,
    judged: Sequence[Column],
    erased: Sequence[str],
) -> dict[str, Any]:
    data, threshold, measured = traced.data, goals.proxy_threshold, measurement.to_dict()
    groups, strengths = group_sizes(data), measured["proxies"]
    over = [x for x in judged if threshold is not None and strengths[x.name] > threshold]
    over.sort(key=lambda column: -strengths[column.name])
    sensitive = {name: traced.held_in[name] for name in request.sensitive}
    # A group that the query erased still has a desired share.
    seen = {g for step in traced.steps for g in step.groups if _is_whole(g, request)}
    known = in_order({*seen, *groups} - {UNKNOWN})
    gaps = sum(g["rows"] * share for g in groups.values() for share in g["missing"].values())
    return {
        **measured,
        "null_ratio": round(gaps) / (measured["rows"] * len(data.attributes) or 1),
        "groups": ordered(measured["groups"] | dict.fromkeys(erased, 0)),
        "shares": ordered(measured["shares"] | dict.fromkeys(erased, 0.0)),
        "by_group": ordered(groups | {group: _nobody(groups) for group in erased}),
        "desired_shares": goals.desired_shares(known) if known else {},
        "tolerance": goals.tolerance,
        "proxy_threshold": threshold,
        "over_threshold": [column.name for column in over],
        "giveaways": {
            column.name: giveaways(data, column, strengths[column.name], sensitive)
            for column in over[:_PROXIES_EXPLAINED]
        },
    }


def _erased(steps: Sequence[LedgerStep], request: AuditRequest) -> list[str]:
    """The groups that the query had at some step, and of which its result has no row.

    One that was erased before all the sensitive attributes were known has only some of them.
    """
    left = {group: rows for group, rows in steps[-1].groups.items() if group != UNKNOWN}
    seen = {group for step in steps for group in step.erased}
    if any(left.values()):
        seen |= {g for step in steps for g in step.groups if _is_whole(g, request)} - {UNKNOWN}
    gone = {group: 1 for group in seen if not rows_of(group, left)}
    others = ((group, {g: 1 for g in gone if g != group}) for group in gone)
    return in_order(g for g, rest in others if _is_whole(g, request) or not rows_of(g, rest))


def _nobody(groups: Summary) -> Summary:
    """The entry of `by_group` for a group with no rows."""
    missing = {name: None for group in groups.values() for name in group["missing"]}
    sizes = {"rows": 0, "weight": 0.0, "share": 0.0}
    return {**sizes, "interval": None, "small": True, "missing": missing}


def _is_whole(group: str, request: AuditRequest) -> bool:
    """Early steps may know only some of the sensitive attributes."""
    return len(group_values(group)) >= len(request.sensitive)


def _without(columns: Sequence[Column], names: Sequence[str]) -> tuple[Column, ...]:
    """The columns that none of the names refers to, with or without its table's name."""
    keys = {name_key(part) for name in names for part in (name, name.rpartition(".")[2])}
    return tuple(column for column in columns if name_key(column.name) not in keys)
