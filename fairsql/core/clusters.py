"""Things that have been merged into groups."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)
Value = TypeVar("Value")


def grouped(values: Iterable[Value], key: Callable[[Value], Item]) -> dict[Item, list[Value]]:
    """The values under each key, in their order. Any other key has an empty list."""
    groups: dict[Item, list[Value]] = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups


class Clusters(Generic[Item]):
    def __init__(self, items: Iterable[Item], pairs: Iterable[tuple[Item, Item]] = ()) -> None:
        self._members = {item: [item] for item in items}
        for item, other in pairs:
            self.merge(item, other)

    def members(self, item: Item) -> list[Item]:
        return self._members[item]

    def together(self, item: Item, other: Item) -> bool:
        return self._members[item] is self._members[other]

    def merge(self, item: Item, other: Item) -> None:
        if not self.together(item, other):
            small, large = sorted((self._members[item], self._members[other]), key=len)
            large += small
            self._members.update(dict.fromkeys(small, large))

    def groups(self) -> list[list[Item]]:
        """The groups, and the items in each, in the order in which the items were given."""
        groups: dict[int, list[Item]] = {}
        for item, members in self._members.items():
            groups.setdefault(id(members), []).append(item)
        return list(groups.values())
