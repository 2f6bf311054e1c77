"""The default method as `wrangle` sees it: its search, and what it says about each plan."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fairsql.core.groups import by_name, group_name
from fairsql.core.summary import Summary
from fairsql.core.text import listing, more_rows
from fairsql.errors import OptionError
from fairsql.methods.default.aligned_table import AlignedTable
from fairsql.methods.default.balance import Balance, group_factors
from fairsql.methods.default.default_search import search
from fairsql.methods.default.evaluator import Evaluator, balance_of
from fairsql.methods.default.objective import Objective, Score
from fairsql.methods.learning.choice import Choice, Chosen
from fairsql.methods.method import Problem, Progress, SearchResult
from fairsql.metrics.measurement import Measurement
from fairsql.metrics.positives import Outcome, label_outcome, outcome_values
from fairsql.metrics.proxies.coverage import proxy_goal
from fairsql.metrics.representation import distances
from fairsql.options.declaration import stated
from fairsql.plan.interventions import FAIR_WEIGHT, Intervention, Weigh, in_order
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import Execution
from fairsql.sql import syntax


class DefaultMethod:
    def search(self, problem: Problem, progress: Progress) -> SearchResult:
        engine, baseline = problem.catalog.engine, problem.baseline
        goals, model, seed = problem.goals, problem.model, problem.budget.seed
        by_weights = model.balance == "weights"
        if by_weights and FAIR_WEIGHT in syntax.Names(output.name for output in baseline.outputs):
            raise OptionError(
                f"balance='weights' adds {FAIR_WEIGHT}. Rename the one in the target."
            )
        asked = bool(model.model_check or model.needing_models)
        may_fit = model.may_fit(goals.label)
        aligned = AlignedTable.align(engine, baseline, seed if may_fit or goals.shares else None)
        # Weights meet the shares whatever the columns are, so the search has no part in that.
        evaluator = Evaluator(aligned, replace(goals, shares=None) if by_weights else goals, seed)
        desired = goals.desired_shares(aligned.strata(None).groups.names)
        outcome = _outcome(problem, aligned) if may_fit else None
        found = search(evaluator, problem.budget, progress)
        if asked or outcome:
            from fairsql.methods.learning.choosing import choose  # It takes a second to import.

            chosen = choose(problem, evaluator, found, outcome, desired)
        else:
            plain = {each: Choice(each) for each in found.front}
            obstacle = f"{goals.label} does not have two values. Name those that are positive"
            chosen = Chosen(tuple(plain.values()), plain[found.best], obstacle if may_fit else None)

        objective = Objective(goals, desired, found.objective.baseline)
        front, execution = {}, None
        for choice in chosen.front:
            plan, run = _drawn(problem, aligned, choice, desired, run=choice is chosen.best)
            front[choice] = _Scored(plan, choice, objective, found.balance)
            execution = execution or run
        details = {
            "method": "default",
            "goals": {
                "label": goals.label,
                "keep": list(goals.keep),
                "shares": dict(desired),
                "tolerance": goals.tolerance,
                "proxy_threshold": goals.proxy_threshold,
                "min_retained": goals.min_retained,
                **{k: v for k, v in stated(model).items() if k not in ("estimator", "model_check")},
                "positive": outcome and list(outcome.positive),
            },
            "plans_evaluated": len(found.evaluated),
            "repairs_priced": found.repairs_priced,
            "baseline": {
                **objective.baseline.to_dict(),
                **_scores(objective.score(objective.baseline)),
            },
            "needed": None if found.balance.needed is None else dict(found.balance.needed),
            "no_model": chosen.obstacle,
            "offers": list(chosen.offers),
        }
        best = front[chosen.best]
        merged = (name for name, each in best.plan.coarsenings.items() if each.kind != "bin")
        details["codes"] = sorted({*goals.codes, *filter(evaluator.counter.is_codes, merged)})
        # Spelling out the matches and joins in use would leave no fallback to turn to.
        falls_back = any(source.fallback_for for source in best.plan.used_column_sources)
        plans = tuple(front.values())
        return SearchResult(plans, best, details, execution, falls_back, aligned.untouched())


def _outcome(problem: Problem, aligned: AlignedTable) -> Outcome | None:
    """None where the label does not have two values, and none was named as positive."""
    label, positive = problem.goals.label, problem.model.positive
    if label is None:
        return None
    value = aligned.value(label, aligned.original[label])
    values = outcome_values(aligned.engine, value, aligned.table)
    outcome = label_outcome(values, positive)
    if positive and outcome is None:
        raise OptionError(
            f"positive names {listing(map(str, positive))}, and {label!r} has "
            f"{listing(values[-5:]) or 'no value'}. Name one of its values, of at most 1,000."
        )
    return outcome


def _drawn(
    problem: Problem,
    aligned: AlignedTable,
    choice: Choice,
    desired: Mapping[str, float],
    *,
    run: bool,
) -> tuple[Plan, Execution | None]:
    """The whole plan, with the shares met after its tilt. Its run, if that is wanted and quick."""
    baseline, tilt, columns = problem.baseline, choice.tilt, choice.columns
    changes: list[Intervention] = [*columns, *filter(None, [tilt])]
    if problem.model.balance == "weights":
        desired = desired if choice.balanced else {}
        totals = aligned.weights_by_group(tilt, columns) if desired else {}
        weigh = Weigh(tuple(group_factors(totals, desired).items()), baseline.sensitive)
        return baseline.intervened(in_order([*changes, weigh])), None
    was_capped, tilted = columns != choice.evaluation.interventions, None
    if tilt is None:
        changes = list(choice.evaluation.interventions)
    elif run or desired:
        tilted = aligned.tilted(tilt, columns)
        sizes = tilted.strata(None).sizes if desired else {}
        # The tuning has allowed for the cap that was there. A new one must fit in what is left.
        left = sum(sizes.values()) / sum(aligned.strata(None).sizes.values())
        least = 0 if was_capped or not left else min(1, problem.goals.min_retained / left)
        goals = replace(problem.goals, min_retained=least)
        if desired and (cap := balance_of(tilted, desired, goals, tilt.seed).cap):
            changes.append(replace(cap, out_of=tuple((g, sizes[g]) for g, _ in cap.limits)))
    plan = baseline.intervened(in_order(changes))
    execution = aligned.execute(plan, tilted) if run else None
    if tilted is not None:
        aligned.engine.drop(tilted.table)
    return plan, execution


@dataclass(frozen=True, eq=False)
class _Scored:
    plan: Plan
    choice: Choice
    objective: Objective
    balance: Balance

    def outline(self) -> Summary:
        evaluation, tuned = self.choice.evaluation, self.choice.tuned
        rows = self.choice.rows or evaluation.measurement.rows
        return {"rows": rows, **_scores(evaluation.score), **({"model": tuned} if tuned else {})}

    def verdict(self, measured: Measurement | None) -> Summary:
        measured = measured or self.choice.evaluation.measurement
        unmet = list(_unmet_goals(self.objective, self.balance, measured, self.plan.require))
        score, goals = self.objective.score(measured), self.objective.goals
        met = ["shares"] * (bool(self.objective.desired) and not score.representation_excess)
        is_judged = any(name not in goals.exempt for name in measured.proxies)
        if goals.proxy_threshold is not None and is_judged and not score.proxy_excess:
            is_met, words = proxy_goal(goals.proxy_threshold, measured.strata)
            (met if is_met else unmet).append(words)
        for is_met, words in self.choice.models.goals() if self.choice.models else ():
            (met if is_met else unmet).append(words)
        return {"fair": score.fair and not unmet, "met": met, "unmet": unmet}

    def figures(self, measured: Measurement) -> Summary:
        score, gone = self.objective.score(measured), self.objective.gone
        return {
            "best": {**measured.to_dict(), **_scores(score)},
            "loss": score.loss,
            "losses": {name: gone(name, each) for name, each in measured.attributes.items()},
        }

    def model_check(self, problem: Problem, execution: Execution) -> Summary | None:
        return self.choice.models.summary() if self.choice.models else None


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
        name = group_name(worst, goals.sensitive)
        fixes = [
            *_share_fixes(balance, goals.sensitive),
            f"tolerance={_up(goals.tolerance + beyond[worst])}",
        ]
        yield (
            f"Shares are unmet: {name} has {shares.get(worst, 0):.1%}, not "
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


def _share_fixes(balance: Balance, sensitive: Sequence[str]) -> Iterator[str]:
    if balance.retained is not None:
        leave = "" if balance.cap else f" with min_retained={_down(balance.retained)}"
        yield f"dropping {1 - balance.retained:.1%} of the rows{leave}"
    if balance.needed:
        yield more_rows(by_name(balance.needed, sensitive))


def _up(value: float) -> float:
    return math.ceil(value * 1000) / 1000


def _down(value: float) -> float:
    return math.floor(value * 1000) / 1000
