"""Plans for the evaluator to score: random ones, and every one that the guards allow."""

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

from fairsql.discovery.discover import Schema, discover
from fairsql.discovery.target.wanted import read_target
from fairsql.methods.default.evaluator import Evaluation, Evaluator, Interventions
from fairsql.methods.default.guards import Guards
from fairsql.methods.default.pricing import Repairs
from fairsql.options.goals import Goals
from fairsql.options.hints import Hints
from fairsql.plan.build.planner import build_plan
from fairsql.plan.interventions import Empty
from fairsql.plan.model import Plan
from fairsql.sources.catalog import Catalog
from fairsql.sources.loading import load


class Planned(NamedTuple):
    catalog: Catalog
    schema: Schema
    baseline: Plan


def plan_for(catalog, target, sensitive=(), **options) -> Planned:
    hints = Hints.parse(**options)
    wanted = read_target(
        catalog, target, sensitive=sensitive, require=hints.require, as_of=hints.as_of
    )
    schema = discover(catalog, wanted, hints)
    return Planned(catalog, schema, build_plan(catalog, schema, wanted, hints))


def mapped(sources, target, goals: Goals, **hints) -> Planned:
    return plan_for(load(sources), target, goals.sensitive, **hints)


def random_plans(evaluator: Evaluator, count: int, seed: int) -> list[Interventions]:
    """Up to `count` distinct plans, with every kind of intervention, on any free attribute."""
    draw = random.Random(seed)
    guards = Guards(evaluator.aligned.plan, evaluator.objective.goals)
    repairs = Repairs(evaluator, guards)
    names = [name for name in evaluator.aligned.columns if name not in guards.protected]
    shared_sets = [*filter(None, [evaluator.balance.cap]), *guards.joins(names)]
    plans: dict[Interventions, None] = {}
    for _ in range(20 * count):
        shared = frozenset(each for each in shared_sets if draw.random() < 0.5)
        plan = set(shared)
        for name in draw.sample(names, draw.randint(1, min(5, len(names)))):
            column_sources = evaluator.aligned.column_sources[name].values()
            own = frozenset(each.exclusion for each in column_sources if draw.random() < 0.3)
            way = draw.random()
            if way < 0.1:
                own = frozenset([Empty(name)])
            elif way < 0.6:
                own = repairs.finished(name, shared, own)
            plan |= own
        plans[frozenset(plan)] = None
        if len(plans) == count:
            break
    return list(plans)


def optimum(evaluator: Evaluator) -> tuple[Evaluation, int]:
    """The best of every plan, and their number. Only for scenarios with few sources per proxy."""
    plans = list(dict.fromkeys(_every_plan(evaluator)))
    return min(evaluator.evaluate(plans), key=lambda each: each.rank), len(plans)


def _every_plan(evaluator: Evaluator) -> Iterator[Interventions]:
    guards = Guards(evaluator.aligned.plan, evaluator.objective.goals)
    repairs = Repairs(evaluator, guards)
    for rows in _subsets(filter(None, [evaluator.balance.cap])):
        for joins in _subsets(guards.joins(repairs.proxies(rows))):
            shared = rows | joins
            ways = [
                list(_every_repair(evaluator, repairs, n, shared)) for n in repairs.proxies(shared)
            ]
            yield from (shared.union(*choice) for choice in itertools.product(*ways))


def _every_repair(
    evaluator: Evaluator, repairs: Repairs, name: str, shared: Interventions
) -> Iterator[Interventions]:
    yield frozenset([Empty(name)])
    for excluded in _subsets(s.exclusion for s in evaluator.aligned.column_sources[name].values()):
        yield excluded
        finished = repairs.finished(name, shared, excluded)
        if finished != excluded and not repairs.is_redundant(name, shared, finished):
            yield finished


def _subsets(items) -> Iterator[frozenset]:
    listed = list(dict.fromkeys(items))
    for size in range(len(listed) + 1):
        yield from map(frozenset, itertools.combinations(listed, size))
