"""The result of `wrangle` under the published method."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from fairsql.methods.published.equations import Assessment
from fairsql.methods.published.published_method import side_effects, unmet_thresholds
from fairsql.methods.published.published_search import AssessedPlan, AssessedPlans
from fairsql.methods.published.remapping import remap
from fairsql.plan.interventions import in_order
from fairsql.report.wrangle_text import LIMITS, wrangle_text
from fairsql.results.integrated import Planned
from fairsql.results.searched import Searched


class Published(Searched):
    def __init__(
        self,
        planned: Planned,
        findings: AssessedPlans,
        evaluation: AssessedPlan,
        arguments: Mapping[str, Any],
        baseline: "Published | None" = None,
    ) -> None:
        plan = remap(planned.catalog, planned.schema, planned.baseline, evaluation.interventions)
        super().__init__(planned, plan, arguments)
        self._findings = findings
        self._evaluation = evaluation
        if baseline is None and evaluation.interventions:
            baseline = Published(planned, findings, findings.evaluated[0], arguments)
        # None where this is the baseline, since a cycle would keep the engine alive.
        self._baseline = baseline

    @cached_property
    def alternatives(self) -> tuple["Published", ...]:
        """The Pareto front of bias against the null ratio, least biased first, with this result."""
        return tuple(
            self
            if trial is self._evaluation
            else Published(self._planned, self._findings, trial, self._arguments, self._baseline)
            for trial in self._findings.front
        )

    @property
    def fair(self) -> bool:
        return not self._evaluation.assessment.unmet

    @property
    def unmet(self) -> tuple[str, ...]:
        return tuple(unmet_thresholds(self._findings.equations, self._evaluation.assessment))

    def __str__(self) -> str:
        return wrangle_text(self.to_dict())

    @property
    def _side_effects(self) -> list[str]:
        before, after = self._findings.evaluated[0], self._evaluation
        return list(side_effects(before.assessment.totals, after.assessment.totals))

    def _heading(self) -> tuple[str, ...]:
        changes = [f"- {each.describe()}" for each in self.plan.interventions]
        return (
            *super()._heading(),
            "",
            *(["The published method chose:", *changes] if changes else ["Nothing was excluded."]),
            *(self.unmet or ["Its biases are within their thresholds."]),
            *self._side_effects,
            LIMITS["published"],
        )

    def _summary(self) -> dict[str, Any]:
        findings, equations = self._findings, self._findings.equations
        goals, settings = equations.goals, equations.settings
        return {
            "fair": self.fair,
            "unmet": list(self.unmet),
            "side_effects": self._side_effects,
            "method": "published",
            "goals": {
                "label": goals.label,
                "keep": list(goals.keep),
                "shares": dict(equations.desired),
                "tolerance": goals.tolerance,
                "max_proxy_bias": goals.proxy_threshold,
            },
            "settings": {**vars(settings), "weights": dict(settings.weights)},
            "plans_evaluated": len(findings.evaluated),
            "interventions": [each.to_dict() for each in self.plan.interventions],
            "baseline": (self._baseline or self)._figures(),
            "best": self._figures(),
            "alternatives": list(map(self._alternative, findings.front)),
            **super()._summary(),
        }

    def _figures(self) -> dict[str, Any]:
        return {**self.measurement.to_dict(), **_scores(self._evaluation.assessment)}

    def _alternative(self, trial: AssessedPlan) -> dict[str, Any]:
        totals = trial.assessment.totals
        return {
            "chosen": trial is self._evaluation,
            "interventions": [each.to_dict() for each in in_order(trial.interventions)],
            "rows": totals.rows,
            "null_ratio": totals.null_ratio,
            **_scores(trial.assessment),
        }

    def _options(self) -> dict[str, Any]:
        # Spelling out the matches and joins would change what the search can exclude.
        return dict(self._arguments)


def _scores(assessment: Assessment) -> dict[str, Any]:
    return {
        "fair": not assessment.unmet,
        "ratio": assessment.ratio,
        "bias": dict(assessment.bias),
        "weighted_bias": assessment.weighted_bias,
        "cost": assessment.cost,
    }
