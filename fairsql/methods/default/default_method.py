"""The default method as `wrangle` sees it: its search, and what it says about each plan."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fairsql.core.summary import Summary
from fairsql.core.text import more_rows
from fairsql.methods.default.balance import Balance
from fairsql.methods.default.default_search import search
from fairsql.methods.default.evaluator import Evaluation
from fairsql.methods.default.objective import Objective, Score
from fairsql.methods.method import Problem, Progress, SearchResult
from fairsql.metrics.measurement import Measurement
from fairsql.metrics.representation import distances
from fairsql.plan.interventions import in_order
from fairsql.plan.model import Plan


class DefaultMethod:
    def search(self, problem: Problem, progress: Progress) -> SearchResult:
        baseline, goals = problem.baseline, problem.goals
        found = search(problem.catalog.engine, baseline, goals, problem.budget, progress)
        objective, balance = found.objective, found.balance
        front = {
            each: _Scored(
                baseline.intervened(in_order(each.interventions)), each, objective, balance
            )
            for each in found.front
        }
        details = {
            "method": "default",
            "goals": {
                "label": goals.label,
                "keep": list(goals.keep),
                "shares": dict(objective.desired),
                "tolerance": goals.tolerance,
                "proxy_threshold": goals.proxy_threshold,
                "min_retained": goals.min_retained,
            },
            "plans_evaluated": len(found.evaluated),
            "repairs_priced": found.repairs_priced,
            "baseline": {**objective.baseline.to_dict(), **_scores(found.evaluated[0].score)},
            "needed": None if balance.needed is None else dict(balance.needed),
        }
        best = front[found.best]
        # Spelling out the matches and joins in use would leave no fallback to turn to.
        falls_back = any(source.fallback_for for source in best.plan.used_column_sources)
        return SearchResult(tuple(front.values()), best, details, found.best_execution, falls_back)


@dataclass(frozen=True, eq=False)
class _Scored:
    plan: Plan
    evaluation: Evaluation
    objective: Objective
    balance: Balance

    def outline(self) -> Summary:
        return {"rows": self.evaluation.measurement.rows, **_scores(self.evaluation.score)}

    def verdict(self, measured: Measurement | None) -> Summary:
        measured = measured or self.evaluation.measurement
        unmet = _unmet_goals(self.objective, self.balance, measured, self.plan.require)
        return {"fair": self.objective.score(measured).fair, "unmet": list(unmet)}

    def figures(self, measured: Measurement) -> Summary:
        score, gone = self.objective.score(measured), self.objective.gone
        return {
            "best": {**measured.to_dict(), **_scores(score)},
            "loss": score.loss,
            "losses": {name: gone(name, each) for name, each in measured.attributes.items()},
        }


def _scores(score: Score) -> Summary:
    return {
        "fair": score.fair,
        "excess": {"representation": score.representation_excess, "proxy": score.proxy_excess},
        "scaled_bias": score.bias,
        "loss": score.loss,
        "cost": score.cost,
    }


def _unmet_goals(
    objective: Objective, balance: Balance, measured: Measurement, required: Collection[str]
) -> Iterator[str]:
    """The goals that a table misses, and what would meet each of them."""
    goals, shares = objective.goals, measured.shares
    if beyond := distances(shares, objective.desired, goals.tolerance):
        worst = max(beyond, key=beyond.__getitem__)
        fixes = [*_share_fixes(balance), f"tolerance={_up(goals.tolerance + beyond[worst])}"]
        yield (
            f"Shares are unmet: group {worst} has {shares.get(worst, 0):.1%}, not "
            f"{objective.desired[worst]:.1%}. Any of these would meet them: {'; '.join(fixes)}."
        )
    for name, strength in measured.proxies.items():
        if objective.excess(name, strength):
            fix = "Take it out of require" if name in required else "Take it out of the target"
            yield (
                f"{name} is still a proxy: its strength is {strength:.3f}, above "
                f"{goals.proxy_threshold:g}. {fix}, name it in keep, or set "
                f"proxy_threshold={_up(strength)}."
            )


def _share_fixes(balance: Balance) -> Iterator[str]:
    if balance.retained is not None:
        leave = "" if balance.cap else f" with min_retained={_down(balance.retained)}"
        yield f"dropping {1 - balance.retained:.1%} of the rows{leave}"
    if balance.needed:
        yield more_rows(balance.needed)


def _up(value: float) -> float:
    return math.ceil(value * 1000) / 1000


def _down(value: float) -> float:
    return math.floor(value * 1000) / 1000
