"""Measure one table, or the user's own SQL over many."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fairsql.core.groups import typed_group
from fairsql.ledger.query.traced_query import traced_query
from fairsql.options.goals import NAME_LISTS, Shares
from fairsql.options.job_file import Job
from fairsql.options.kinds import OneOrMore
from fairsql.options.verb_options import AuditOptions
from fairsql.results.audited import Audited
from fairsql.sharing.audit_mask import audit_mask
from fairsql.sources.catalog import loaded_name, passed_over
from fairsql.sources.loading import load
from fairsql.summaries.audit_summary import audit_summary


def audit(
    sources: object,
    *,
    sensitive: OneOrMore,
    query: str | None = None,
    label: str | None = None,
    prediction: str | None = None,
    threshold: float | None = None,
    select: float | None = None,
    positive: object = None,
    weight: str | None = None,
    bands: Mapping[str, Sequence[object]] | Sequence[object] | None = None,
    shares: Shares = None,
    tolerance: float = 0.02,
    proxy_threshold: float | None = 0.25,
    keep: OneOrMore | None = None,
    ids: OneOrMore | None = None,
    codes: OneOrMore | None = None,
    quantities: OneOrMore | None = None,
    check_pairs: bool = False,
    max_step_harm: float | None = None,
    max_selection_gap: float | None = None,
    min_impact_ratio: float | None = None,
    max_opportunity_gap: float | None = None,
    max_odds_gap: float | None = None,
    max_adversary_auc: float | None = None,
    reweigh: bool = False,
    model_check: bool = False,
    seed: int = 0,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Audited:
    """Show which step of a query lost whom, what gives the groups away, and how outcomes differ.

    Args:
        sensitive: A column, or several for their intersections. The query need not select it.
        query: One SELECT over the tables in `sources`. With none, the one table is audited.
        label: The outcome's column. A number with many values is compared by its means.
        prediction: The column of a model's predictions: in the label's values, as yes and no, or
            as numbers. It needs no label.
        threshold: The prediction is a score, which selects the rows from this value up.
        select: The prediction is a score, and this share of the rows is selected by it.
        positive: The label's positive value or values, or with no label the prediction's. By
            default yes, true or 1, or else the rarer of two.
        weight: The column of survey weights, for shares and rates.
        bands: Where to cut a sensitive number, such as `{"age": [18, 65]}`. By default a quantity
            with over 20 values is cut at its quartiles. An empty list keeps the exact values.
        keep: Columns whose strength is reported but counts toward no goal.
        ids: Columns that identify rows. They are no proxies, and no model sees them.
        codes: Sensitive numbers that stand for categories, and are not cut into bands. By default
            a column's name and values decide.
        quantities: Sensitive numbers that are not to be taken for codes.
        check_pairs: Count a pair of columns above `proxy_threshold` as an unmet goal.
        max_step_harm: How much worse than the other rows a step of the query may treat a group.
        max_selection_gap: The largest difference between groups in the share that the prediction
            selects.
        min_impact_ratio: The same as a ratio, which with no prediction is the label's. It needs
            `positive`, the favourable value.
        max_opportunity_gap: The largest difference in true positive rate.
        max_odds_gap: The largest difference in true or in false positive rate.
        max_adversary_auc: How well all the features together may predict a group.
        reweigh: Add a column of weights under which the label is independent of the group.
        model_check: Fit an adversary and a standard model, with the proxies and without them.
    """
    options = AuditOptions.parse(locals())
    catalog = load(sources, options.resources)
    own = partial(loaded_name, tables=catalog.tables.values())
    request = options.request.renamed(own)
    lists: dict[str, Any] = {n: tuple(map(own, getattr(options.goals, n))) for n in NAME_LISTS}
    goals = replace(options.goals, sensitive=request.sensitive, **lists)
    named = goals.shares if isinstance(goals.shares, Mapping) else ()
    typed = {value for group in named for value in typed_group(group, len(goals.sensitive))}
    with catalog.engine.scope():
        traced = traced_query(catalog, request, typed)
        summary, rows = audit_summary(traced, request, goals, options.model)
        mask = audit_mask(catalog, summary)
    edges = {
        n: list(cuts) for n, cuts in traced.tracked.edges.items() if cuts or n in request.bands
    }
    job = Job.of(
        options,
        sensitive=list(goals.sensitive),
        keep=list(goals.keep) or None,
        bands=edges or None,
        positive=(summary["label"] or {}).get("positive") or list(request.positive) or None,
    )
    read = [table for table in catalog.tables.values() if table.name in traced.tracked.tables]
    summary = {
        **summary,
        "sources": [{"name": t.name, "rows": t.rows, "origin": t.origin} for t in read],
        "passed_over": passed_over(catalog.tables.values()),
    }
    return Audited(job, summary, catalog.engine, rows, mask=mask)
