"""`wrangle`: the pipeline inside the search for a fairer table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, Literal

from sqlglot import exp

from fairsql.core import progress
from fairsql.core.masking import Mask
from fairsql.core.summary import Summary
from fairsql.discovery.discover import Schema, discover
from fairsql.discovery.target.needed_columns import needed_columns
from fairsql.discovery.target.wanted import read_target
from fairsql.methods.default_method import DefaultMethod
from fairsql.methods.measuring import measure_output
from fairsql.methods.method import CandidatePlan, Problem, SearchMethod, SearchResult
from fairsql.methods.published.published_method import PublishedMethod
from fairsql.options.goals import BalanceBy, Shares
from fairsql.options.hints import (
    Conflicts,
    EventTimeOption,
    JoinsOption,
    KeysOption,
    MatchesOption,
    WhereOption,
)
from fairsql.options.job_file import Job
from fairsql.options.kinds import OneOrMore
from fairsql.options.published_settings import Strategy
from fairsql.options.verb_options import DrawBy, WrangleOptions
from fairsql.plan.build.planner import build_plan
from fairsql.plan.compile import compiler
from fairsql.plan.decisions import columns_to_save, decided_options
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import execute, output_rows
from fairsql.plan.used_columns import identified_by_use
from fairsql.profiling.statistics import catalog_statistics
from fairsql.report.wrangle_text import wrangle_heading
from fairsql.results.deferred import run_or_defer
from fairsql.results.integrated import Integrated, Wrangled
from fairsql.results.rerun import Needed
from fairsql.roles.assigning import assign_roles
from fairsql.roles.conditions import with_role_attributes
from fairsql.sharing.wrangle_mask import wrangle_mask
from fairsql.sources.catalog import Catalog
from fairsql.sources.loading import load
from fairsql.sources.long_text import none_skipped
from fairsql.summaries.plan_summary import (
    holdout_heading,
    holdout_summary,
    integrate_summary,
    script_heading,
    wrangle_summary,
    wrangle_verdict,
)
from fairsql.verbs.unused_text import planned, seems_unused


def wrangle(
    sources: object,
    target: object,
    *,
    sensitive: OneOrMore,
    label: str | None = None,
    keep: OneOrMore | None = None,
    ids: OneOrMore | None = None,
    codes: OneOrMore | None = None,
    quantities: OneOrMore | None = None,
    weight: str | None = None,
    bands: Mapping[str, Sequence[object]] | Sequence[object] | None = None,
    holdout: float | str | None = None,
    shares: Shares = None,
    tolerance: float = 0.02,
    proxy_threshold: float | None = 0.25,
    min_retained: float = 0.5,
    max_plans: int = 500,
    seed: int = 0,
    draw_by: DrawBy = "used",
    max_selection_gap: float | None = None,
    min_impact_ratio: float | None = None,
    max_opportunity_gap: float | None = None,
    max_odds_gap: float | None = None,
    max_adversary_auc: float | None = None,
    max_harm: float | None = 0.02,
    positive: object = None,
    select: float | None = None,
    balance: BalanceBy = "rows",
    model_check: bool | None = None,
    estimator: Any = None,
    method: Literal["default", "published"] = "default",
    strategy: Strategy | None = None,
    weights: Mapping[str, float] | None = None,
    min_coefficient: float | None = None,
    max_unchanged: int | None = None,
    max_attempts: int | None = None,
    matches: MatchesOption = None,
    joins: JoinsOption = None,
    keys: KeysOption = None,
    infer_joins: bool = True,
    grain: OneOrMore | None = None,
    require: OneOrMore | None = None,
    conflicts: Conflicts = "prefer",
    keep_unmatched: bool = False,
    where: WhereOption = None,
    as_of: str | None = None,
    event_time: EventTimeOption = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Wrangled:
    """Integrate the sources into the fairest training table that loses the least data.

    The arguments that are not listed here are those of `integrate`.

    Args:
        sensitive: An attribute, or several for their intersections. One that is not in the target
            is measured but not output.
        label: The outcome. Like those in `keep`, it is never changed and counts toward no goal.
        keep: Further attributes to leave as they are.
        ids: Attributes that identify rows. They are never changed, are no proxies, and no model
            sees them. The grain's key is one without being named.
        codes: Numbers that stand for categories. They are merged like text, and never binned or
            banded. By default a column's name and values decide.
        quantities: Numbers that are not to be taken for codes.
        weight: The attribute with survey weights, for shares and balancing. It is never changed,
            and no model's feature.
        bands: Where to cut a sensitive number into groups, as in `audit`. It is output uncut.
        holdout: A share of the people, or a condition such as "year >= 2026", to set aside before
            any measuring. A person's rows stay together. They are the result's `holdout`.
        shares: "equal", or a dict from some or all groups to their shares. By default the shares
            stay as they are.
        tolerance: The allowed distance from a desired share.
        proxy_threshold: The allowed proxy strength. None turns that goal off.
        min_retained: The least share of the rows to keep. No row is dropped if meeting `shares`
            would keep fewer.
        max_plans: The most plans to evaluate.
        seed: Picks the rows to drop. The same inputs and seed give the same rows, order and SQL.
        draw_by: With "all", a table's unused columns also decide which rows the seed picks, as in
            release 0.1. They are then in its saved copy.
        max_selection_gap: For a model that is trained on the table, the largest difference between
            groups in the share selected.
        min_impact_ratio: The same as a ratio. It needs `positive`.
        max_opportunity_gap: The largest difference in true positive rate.
        max_odds_gap: The largest difference in true or in false positive rate.
        max_adversary_auc: How well all the features together may predict a group.
        max_harm: With none of the first four, how far the repairs may widen a model's selection or
            opportunity gap. None turns that off.
        positive: The label's favourable value or values. By default yes, true or 1, or else the
            rarer of two.
        select: The share of people whom the model will select. By default, what it selects on the
            untouched table.
        balance: "weights" keeps every row, and meets shares and goals by a column `fair_weight`.
        model_check: False fits no model. By default they are fitted if the label has two values.
        estimator: A scikit-learn classifier to aim at, in place of boosted trees.
        method: "published" is the method of "Fairness in Data Wrangling". It needs one group's
            share, reads `proxy_threshold` as the allowed proxy bias, has no `min_retained`, and
            alone takes the arguments below.
        strategy: The biases to lower: "representation", "proxy" or, by default, "both".
        weights: The weights of those biases and of "nulls". By default 0.7 in all, and 0.3.
        min_coefficient: Only coefficients above this enter the proxy bias. By default 0.5.
        max_unchanged: Jump after so many neighbourhoods with no better plan. By default 3.
        max_attempts: The most tries at finding a plan to jump to. By default 10.
    """
    options = WrangleOptions.parse(locals())
    goals, hints, settings = options.goals, options.hints, options.published
    searcher: SearchMethod = DefaultMethod() if settings is None else PublishedMethod(settings)

    with progress.stage("Preparing"):
        roles = [*goals.sensitive, *([goals.weight] if goals.weight else [])]
        conditions = [holdout] if isinstance(holdout, str) else []
        needed = needed_columns(target, hints, roles, conditions, with_ids=True)
        loading = partial(load, sources, options.resources, needed)
        reads_all = options.draw_by == "all" or settings is not None
        may_skip = none_skipped if reads_all else seems_unused(target, hints, [*roles, *conditions])

        def baseline_over(catalog: Catalog) -> tuple[Schema, Plan, exp.Expr | None]:
            wanted = read_target(
                catalog, target, sensitive=goals.sensitive, require=hints.require, as_of=hints.as_of
            )
            wanted, held = with_role_attributes(
                catalog.engine, wanted, goals.weight, options.holdout
            )
            schema = discover(catalog, wanted, hints)
            baseline = build_plan(catalog, schema, wanted, hints)
            if options.draw_by == "used":
                baseline = identified_by_use(baseline, catalog_statistics(catalog), hints.keys)
            return schema, baseline, held

        with planned(loading, may_skip, baseline_over, hints) as (catalog, schema, baseline, held):
            baseline, goals = assign_roles(catalog, baseline, options, held)
            problem = Problem(catalog, schema, baseline, goals, options.budget, options.model)
            with progress.stage(f"Searching: {{done}} of at most {max_plans} plans") as shown:
                found = searcher.search(problem, shown.advance)
            if found.execution is None:
                found = replace(found, execution=execute(catalog.engine, found.best.plan))
            plans = [each.plan for each in found.front]
            mask = wrangle_mask(catalog, baseline, plans, found.details, found.untouched)
            if found.untouched:
                catalog.engine.drop(found.untouched.table)
            front = tuple(_result(options, problem, found, each, mask) for each in found.front)
    return replace(front[found.front.index(found.best)], front=front)


def _result(
    options: WrangleOptions,
    problem: Problem,
    found: SearchResult,
    candidate: CandidatePlan,
    mask: Mask,
) -> Wrangled:
    """The best plan is run now. Any other is judged by the search's figures, and run on demand."""
    catalog, schema, plan = problem.catalog, problem.schema, candidate.plan
    engine, place, is_best = catalog.engine, found.front.index(candidate), candidate is found.best
    stage = partial(run_or_defer, is_best, engine)

    execution = found.execution if is_best and found.execution else stage(execute, engine, plan)
    measured = stage(measure_output, engine, plan, execution)
    models = stage(candidate.model_check, problem, execution)
    # The search's own figures are those of the real rows, unless it has only a sample of them.
    is_known = not is_best and not plan.tilt and not plan.weigh
    verdict = stage(wrangle_verdict, found, candidate, None if is_known else measured)
    rows = candidate.outline()["rows"] if is_known else stage(attrgetter("rows"), execution)
    script = stage(compiler.script, plan, catalog, stage(_heading, rows, verdict))
    integration = stage(integrate_summary, catalog, schema, plan, execution, script)

    job = Job.of(options)
    if not is_best:
        # Only the same search gives the same front, so no decision is filled in.
        job = replace(job, alternative=place)
    elif not found.needs_inference:
        job = Job.of(options, **decided_options(schema, problem.baseline, options.hints))
    is_decided = is_best and not found.needs_inference
    plans = [problem.baseline, plan]
    needed = columns_to_save(catalog, schema, plans, options.hints, is_decided=is_decided)
    return Wrangled(
        job=job,
        summary=stage(wrangle_summary, found, candidate, measured, verdict, models, integration),
        catalog=catalog,
        needed=needed,
        rows=stage(output_rows, plan, execution),
        script=script,
        plan=plan,
        verdict=verdict,
        place=place,
        mask=mask,
        holdout=_holdout(problem, plan.held_out(), job, needed, mask) if plan.holdout else None,
    )


def _heading(rows: int, verdict: Summary) -> tuple[str, ...]:
    return *script_heading("wrangle", rows), "", *wrangle_heading(verdict)


def _holdout(problem: Problem, plan: Plan, job: Job, needed: Needed, mask: Mask) -> Integrated:
    """The people who were set aside. Their plan is run when they are first asked for."""
    catalog, later = problem.catalog, partial(run_or_defer, False, problem.catalog.engine)
    execution = later(execute, catalog.engine, plan)
    script = later(compiler.script, plan, catalog, later(holdout_heading, execution))
    integration = later(integrate_summary, catalog, problem.schema, plan, execution, script)
    return Integrated(
        job=replace(job, part="holdout"),
        summary=later(holdout_summary, integration),
        catalog=catalog,
        needed=needed,
        rows=later(output_rows, plan, execution),
        script=script,
        plan=plan,
        mask=mask,
    )
