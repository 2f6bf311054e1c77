"""The published method as `wrangle` sees it: its search, and what it says about each plan."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairsql.core.groups import group_name
from fairsql.core.summary import Summary
from fairsql.core.text import in_words
from fairsql.methods.measuring import compare_models, measure_output
from fairsql.methods.method import Problem, Progress, SearchResult
from fairsql.methods.published.equations import Assessment, Equations, Totals
from fairsql.methods.published.published_search import Mappings, search
from fairsql.metrics.measurement import Measurement
from fairsql.options.published_settings import Settings
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import Execution, execute


@dataclass(frozen=True)
class PublishedMethod:
    settings: Settings

    def search(self, problem: Problem, progress: Progress) -> SearchResult:
        goals, settings, engine = problem.goals, self.settings, problem.catalog.engine
        mappings = Mappings(problem.catalog, problem.schema, problem.baseline)
        found = search(mappings, goals, settings, problem.budget, progress)
        equations, first = found.equations, found.evaluated[0].assessment
        front = {
            each: _Assessed(mappings.plan(each.interventions), each.assessment, first, equations)
            for each in found.front
        }
        # The equations read few counts, so the baseline is run again for the summary's figures.
        best, changed = front[found.best], bool(found.best.interventions)
        baseline = mappings.plan(frozenset()) if changed else best.plan
        execution = execute(engine, baseline)
        details = {
            "method": "published",
            "goals": {
                "label": goals.label,
                "keep": list(goals.keep),
                "shares": dict(equations.desired),
                "tolerance": goals.tolerance,
                "max_proxy_bias": goals.proxy_threshold,
            },
            "settings": {**vars(settings), "weights": dict(settings.weights)},
            "plans_evaluated": len(found.evaluated),
            "baseline": {**measure_output(engine, baseline, execution).to_dict(), **_scores(first)},
        }
        if changed:
            engine.drop(execution.table)
        # Spelling out the matches and joins would change what the search can exclude.
        return SearchResult(
            tuple(front.values()), best, details, None if changed else execution, True
        )


@dataclass(frozen=True, eq=False)
class _Assessed:
    plan: Plan
    assessment: Assessment
    baseline: Assessment
    equations: Equations

    def outline(self) -> Summary:
        totals = self.assessment.totals
        return {"rows": totals.rows, "null_ratio": totals.null_ratio, **_scores(self.assessment)}

    def verdict(self, measured: Measurement | None) -> Summary:
        """The search ran every plan in full, so its own figures are those of the real rows."""
        return {
            "fair": not self.assessment.unmet,
            "unmet": list(_unmet_thresholds(self.equations, self.assessment)),
            "side_effects": list(_side_effects(self.baseline.totals, self.assessment.totals)),
        }

    def figures(self, measured: Measurement) -> Summary:
        return {"best": {**measured.to_dict(), **_scores(self.assessment)}}

    def model_check(self, problem: Problem, execution: Execution) -> Summary | None:
        if not problem.model.model_check:
            return None
        # The method's own baseline has no subsumed rows, and is what the summary calls "before".
        before = replace(problem.baseline, subsume=True) if self.plan.interventions else self.plan
        return compare_models(replace(problem, baseline=before), execution)


def _scores(assessment: Assessment) -> Summary:
    return {
        "fair": not assessment.unmet,
        "ratio": assessment.ratio,
        "bias": dict(assessment.bias),
        "weighted_bias": assessment.weighted_bias,
        "cost": assessment.cost,
    }


def _unmet_thresholds(equations: Equations, assessment: Assessment) -> Iterator[str]:
    goals = equations.goals
    if "representation" in assessment.unmet:
        for group, share in equations.desired.items():
            yield (
                f"{group_name(group, goals.sensitive)} has {assessment.ratio:.1%} of the rows, "
                f"which is not within {goals.tolerance:.1%} of the desired {share:.1%}."
            )
    if "proxy" in assessment.unmet:
        yield (
            f"The proxy bias, from {in_words(assessment.proxies, 4)}, is "
            f"{assessment.bias['proxy']:.3f}, which is above {goals.proxy_threshold}."
        )


def _side_effects(before: Totals, after: Totals) -> Iterator[str]:
    """What a plan did that the paper's cost does not see."""
    was, now = (each.rows - sum(each.groups.values()) for each in (before, after))
    if now > was:
        yield f"The group is now unknown in {now:,} of {after.rows:,} rows, against {was:,} before."
    if after.rows > before.rows:
        yield f"{after.rows - before.rows:,} more rows: entities are split, or fewer are subsumed."
    if after.rows < before.rows:
        yield f"{before.rows - after.rows:,} fewer rows: sources have left, or more are subsumed."
