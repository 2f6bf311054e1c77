"""`wrangle`: the pipeline inside the search for a fairer table."""

import os
from collections.abc import Mapping
from typing import Literal

from tqdm import tqdm

from fairsql.discovery.discover import discover
from fairsql.discovery.target.wanted import read_target
from fairsql.engines.spark_scope import releasing
from fairsql.methods.default.default_search import search
from fairsql.methods.published import published_search
from fairsql.metrics.model_check import require_scikit_learn
from fairsql.options.declaration import stated
from fairsql.options.goals import Shares
from fairsql.options.hints import Conflicts, JoinsOption, KeysOption, MatchesOption
from fairsql.options.kinds import OneOrMore
from fairsql.options.published_settings import Strategy
from fairsql.options.verb_options import WrangleOptions
from fairsql.plan.build.planner import build_plan
from fairsql.results.integrated import Planned
from fairsql.results.published_result import Published
from fairsql.results.wrangled import Wrangled
from fairsql.sources.loading import load

_BAR = "{desc}: {n_fmt} of at most {total_fmt} plans |{bar:20}| {elapsed}"


@releasing()
def wrangle(
    sources: object,
    target: object,
    *,
    sensitive: OneOrMore,
    label: str | None = None,
    keep: OneOrMore | None = None,
    shares: Shares = None,
    tolerance: float = 0.02,
    proxy_threshold: float | None = 0.25,
    min_retained: float = 0.5,
    max_plans: int = 500,
    seed: int = 0,
    model_check: bool = False,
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
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Wrangled | Published:
    """Integrate the sources into the fairest training table that loses the least data.

    The arguments that are not listed here are those of `integrate`.

    Args:
        sensitive: An attribute, or several for their intersections. One that is not in the target
            is measured but not output.
        label: The outcome. Like those in `keep`, it is never changed and counts toward no goal.
        keep: Further attributes to leave as they are.
        shares: "equal", or a dict from some or all groups to their shares. By default the shares
            stay as they are.
        tolerance: The allowed distance from a desired share.
        proxy_threshold: The allowed proxy strength. None turns that goal off.
        min_retained: The least share of the rows to keep. No row is dropped if meeting `shares`
            would keep fewer.
        max_plans: The most plans to evaluate.
        seed: Picks the rows to drop. The same inputs and seed give the same rows, order and SQL.
        model_check: Fit an adversary and a standard model before and after. Needs scikit-learn.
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
    arguments, goals, settings = stated(options), options.goals, options.published
    budget, hints, resources = options.budget, options.hints, options.resources
    if model_check:
        require_scikit_learn()

    # With disable=None, the bar shows only on a terminal.
    with tqdm(desc="Reading", total=max_plans, bar_format=_BAR, leave=False, disable=None) as bar:
        catalog = load(sources, resources)
        bar.set_description_str("Mapping")
        wanted = read_target(catalog, target, sensitive=goals.sensitive, require=hints.require)
        schema = discover(catalog, wanted, hints)
        planned = Planned(catalog, hints, schema, build_plan(catalog, schema, wanted, hints))
        goals = goals.for_target(wanted.visible)
        bar.set_description_str("Searching")
        result: Wrangled | Published
        if settings is None:
            findings = search(catalog.engine, planned.baseline, goals, budget, bar.update)
            result = Wrangled(planned, findings, findings.best, arguments)
        else:
            pipeline = published_search.Mappings(catalog, schema, planned.baseline)
            trials = published_search.search(pipeline, goals, settings, budget, bar.update)
            result = Published(planned, trials, trials.best, arguments)
        bar.set_description_str("Running the best plan")
        _ = result.measurement  # So that the work, and any fault in it, happens here.
    return result
