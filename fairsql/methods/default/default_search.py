"""The default method: Tabu search over priced repairs, and the front of what it saw."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np

from fairsql.methods.default.balance import Balance
from fairsql.methods.default.evaluator import (
    Evaluation,
    Evaluator,
    Interventions,
    split,
    tie_breakers,
)
from fairsql.methods.default.guards import Guards
from fairsql.methods.default.moves import Moves
from fairsql.methods.default.objective import Objective
from fairsql.methods.default.pricing import Repairs
from fairsql.methods.front import pareto
from fairsql.methods.method import Progress
from fairsql.methods.tabu import Limits, TabuSearch
from fairsql.options.goals import Budget

# The first plan is nearly always the best, so the search gives up early on finding a better one.
_MAX_IDLE_JUMPS = 3
# With many proxies the front is vast. So many evenly spaced plans stand for each part of it.
_MAX_PLANS = 12


@dataclass(frozen=True, eq=False)
class EvaluatedPlans:
    """`evaluated` is in the order of evaluation, from the baseline. `front` starts least biased."""

    objective: Objective
    balance: Balance
    evaluated: tuple[Evaluation, ...]
    best: Evaluation
    front: tuple[Evaluation, ...]
    repairs_priced: int


def search(
    evaluator: Evaluator, budget: Budget, progress: Progress = lambda plans: None
) -> EvaluatedPlans:
    moves = Moves(evaluator, Guards(evaluator.aligned.plan, evaluator.objective.goals))
    # A long search must leave some of the budget for the front.
    for_the_front = min(2 * _MAX_PLANS, budget.max_plans // 4)
    limits = Limits(budget.max_plans - for_the_front, max_idle_jumps=_MAX_IDLE_JUMPS)
    tabu = TabuSearch(moves, evaluator, limits, budget.seed, progress)
    shared, _ = split(tabu.run())
    shared_sets = dict.fromkeys([shared, moves.capped, frozenset()])
    others = (
        p for each in shared_sets for p in _trade_offs(moves.repairs, each) if p not in tabu.tabu
    )
    plans = list(itertools.islice(others, budget.max_plans - len(tabu.tabu)))
    evaluated = (*tabu.tabu.values(), *evaluator.evaluate(plans))

    honest = [each for each in evaluated if not each.diluted]
    front = pareto(honest, _point)
    best = min(front, key=lambda each: each.rank)
    objective, balance, priced = evaluator.objective, evaluator.balance, moves.repairs.priced
    return EvaluatedPlans(objective, balance, evaluated, best, tuple(front), priced)


def _point(evaluation: Evaluation) -> tuple[float, ...]:
    score = evaluation.score
    return (score.bias, score.loss, *tie_breakers(evaluation.interventions))


class _Sum(NamedTuple):
    """Repairs of several attributes. All that ranks them adds up, and is not worked out again."""

    point: tuple[float, ...]
    parts: tuple[Interventions, ...]


def _trade_offs(repairs: Repairs, shared: Interventions) -> Iterator[Interventions]:
    """The front of the plans with these `shared` interventions, built up an attribute at a time."""
    front = [_Sum((0.0, 0.0, *tie_breakers(shared)), (shared,))]
    for attribute in repairs.proxies(shared):
        own = (
            _Sum((r.bias, r.loss, *tie_breakers(r.interventions)), (r.interventions,))
            for r in repairs.of(attribute, shared)
        )
        sums = (
            _Sum(tuple(map(add, one.point, other.point)), one.parts + other.parts)
            for other in pareto(own, attrgetter("point"))
            for one in front
        )
        front = pareto(sums, attrgetter("point"))
        if len(front) > _MAX_PLANS:
            front = [
                front[i] for i in np.linspace(0, len(front) - 1, _MAX_PLANS).round().astype(int)
            ]
    return (frozenset(itertools.chain(*each.parts)) for each in front)
