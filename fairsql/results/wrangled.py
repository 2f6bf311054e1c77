"""The result of `wrangle`: the best plan that the search found, run in full and measured."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from fairsql.methods.default.default_search import EvaluatedPlans
from fairsql.methods.default.evaluator import Evaluation
from fairsql.methods.default.objective import Score
from fairsql.methods.default.unmet import unmet_goals
from fairsql.metrics.measurement import Measurement
from fairsql.plan.interventions import in_order
from fairsql.report.wrangle_text import LIMITS, wrangle_text
from fairsql.results.integrated import Planned
from fairsql.results.searched import Searched


class Wrangled(Searched):
    def __init__(
        self,
        planned: Planned,
        findings: EvaluatedPlans,
        evaluation: Evaluation,
        arguments: Mapping[str, Any],
    ) -> None:
        plan = planned.baseline.intervened(in_order(evaluation.interventions))
        super().__init__(planned, plan, arguments)
        self._findings = findings
        self._evaluation = evaluation
        if evaluation is findings.best and findings.best_execution is not None:
            self.execution = findings.best_execution

    @cached_property
    def alternatives(self) -> tuple["Wrangled", ...]:
        """The Pareto front of bias against loss, least biased first. This result is among them."""
        return tuple(
            self
            if evaluation is self._evaluation
            else Wrangled(self._planned, self._findings, evaluation, self._arguments)
            for evaluation in self._findings.front
        )

    @property
    def fair(self) -> bool:
        return self._score.fair

    @property
    def unmet(self) -> tuple[str, ...]:
        findings = self._findings
        goals = unmet_goals(
            findings.objective, findings.balance, self.measurement, self.plan.require
        )
        return tuple(goals)

    def __str__(self) -> str:
        return wrangle_text(self.to_dict())

    @cached_property
    def _score(self) -> Score:
        return self._findings.objective.score(self.measurement)

    def _heading(self) -> tuple[str, ...]:
        changes = [f"- {each.describe()}" for each in self.plan.interventions]
        return (
            *super()._heading(),
            "",
            *(["To make it fairer:", *changes] if changes else ["No intervention was made."]),
            *(self.unmet or ["It meets the goals that were set."]),
            LIMITS["default"],
        )

    def _summary(self) -> dict[str, Any]:
        findings, objective = self._findings, self._findings.objective
        goals, needed = objective.goals, findings.balance.needed
        attributes = self.measurement.attributes
        return {
            "fair": self.fair,
            "unmet": list(self.unmet),
            "method": "default",
            "goals": {
                "label": goals.label,
                "keep": list(goals.keep),
                "shares": dict(objective.desired),
                "tolerance": goals.tolerance,
                "proxy_threshold": goals.proxy_threshold,
                "min_retained": goals.min_retained,
            },
            "plans_evaluated": len(findings.evaluated),
            "repairs_priced": findings.repairs_priced,
            "interventions": [each.to_dict() for each in self.plan.interventions],
            "baseline": _figures(objective.baseline, findings.evaluated[0].score),
            "best": _figures(self.measurement, self._score),
            "loss": self._score.loss,
            "losses": {name: objective.gone(name, each) for name, each in attributes.items()},
            "needed": None if needed is None else dict(needed),
            "alternatives": list(map(self._alternative, findings.front)),
            **super()._summary(),
        }

    def _alternative(self, evaluation: Evaluation) -> dict[str, Any]:
        return {
            "chosen": evaluation is self._evaluation,
            "interventions": [each.to_dict() for each in in_order(evaluation.interventions)],
            "rows": evaluation.measurement.rows,
            **_scores(evaluation.score),
        }

    def _options(self) -> dict[str, Any]:
        # Spelling out the matches and joins in use would leave no runner-up or fallback to turn to.
        if any(source.fallback_for for source in self.plan.used_column_sources):
            return dict(self._arguments)
        return super()._options()


def _figures(measurement: Measurement, score: Score) -> dict[str, Any]:
    return {**measurement.to_dict(), **_scores(score)}


def _scores(score: Score) -> dict[str, Any]:
    return {
        "fair": score.fair,
        "excess": {"representation": score.representation_excess, "proxy": score.proxy_excess},
        "scaled_bias": score.bias,
        "loss": score.loss,
        "cost": score.cost,
    }
