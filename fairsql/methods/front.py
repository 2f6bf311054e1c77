"""The Pareto front of bias against loss."""

from collections.abc import Callable, Iterable
from typing import TypeVar

# Two ways to the same counts must tie, whatever the order of adding.
DIGITS = 10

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
