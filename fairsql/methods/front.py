"""The Pareto front of bias against loss."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from fairsql.methods.default.evaluator import Interventions, tie_breakers
from fairsql.methods.default.objective import DIGITS
from fairsql.methods.default.repairs.pricing import Repair, Repairs

# With many proxies the front is vast. So many evenly spaced plans stand for each part of it.
MAX_PLANS = 12

_Item = TypeVar("_Item")


def pareto(items: Iterable[_Item], key: Callable[[_Item], tuple[float, ...]]) -> list[_Item]:
    """The items that no other beats, least biased first. `key` starts with bias and loss."""

    def point(item: _Item) -> list[float]:
        return [round(part, DIGITS) for part in key(item)]

    front: list[_Item] = []
    for item in sorted(items, key=point):
        if not front or point(item)[1] < point(front[-1])[1]:
            front.append(item)
    return front


def trade_offs(repairs: Repairs, shared: Interventions) -> Iterator[Interventions]:
    """The front of the plans with these `shared` interventions, built up an attribute at a time."""
    front = [Repair(shared, 0.0, 0.0)]
    for attribute in repairs.proxies(shared):
        sums = (
            Repair(
                one.interventions | other.interventions,
                one.bias + other.bias,
                one.loss + other.loss,
            )
            for other in pareto(repairs.of(attribute, shared), _point)
            for one in front
        )
        front = pareto(sums, _point)
        if len(front) > MAX_PLANS:
            front = [
                front[i] for i in np.linspace(0, len(front) - 1, MAX_PLANS).round().astype(int)
            ]
    return (repair.interventions for repair in front)


def _point(repair: Repair) -> tuple[float, ...]:
    return (repair.bias, repair.loss, *tie_breakers(repair.interventions))
