"""Which cell a row is in, from its values as text."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from fairsql.core.arrays import Reals
from fairsql.core.groups import SEPARATOR
from fairsql.errors import OptionError
from fairsql.options.tailoring import Demand
from fairsql.tailoring.quotas import goal_for

# A row's value, as text, for each attribute of the demand.
Group: TypeAlias = tuple[str | None, ...]

_ZEROS_AFTER_POINT = re.compile(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$")


def as_text(value: object) -> str:
    """A Python value as the engine spells it."""
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def plain_number(text: str) -> str:
    """The same text for 1, 1.0 and 1.00, since a column's type should not decide a row's group."""
    return _ZEROS_AFTER_POINT.sub(r"\1\2", text)


def group_name(group: object) -> str:
    return SEPARATOR.join(map(as_text, group if isinstance(group, tuple) else (group,)))


def named_values(demand: Demand) -> dict[str, list[str]]:
    """For each attribute, the values that the demand names."""
    named: dict[str, dict[str, None]] = {name: {} for name in demand.attributes}
    for margin in demand.margins:
        for group in margin.counts:
            values = _split(group_name(group), len(margin.attributes))
            if len(values) == len(margin.attributes):
                for name, value in zip(margin.attributes, values, strict=True):
                    named[name][value] = None
    return {name: list(values) for name, values in named.items()}


class Cells:
    """Numbers the cells as the goal does.

    Attributes:
        names: A name for each of the goal's counts.
        useless: The number for a row that can serve no count.
    """

    def __init__(self, demand: Demand) -> None:
        self.attributes = demand.attributes
        self._groups = [list(map(group_name, margin.counts)) for margin in demand.margins]
        self._places = [self._numbered(groups) for groups in self._groups]
        self.goal = goal_for([list(margin.counts.values()) for margin in demand.margins])
        self.useless = self.goal.cells
        self.has_margins = len(demand.margins) > 1
        prefixes = [f"{name}=" for name in self.attributes] if self.has_margins else [""]
        self.names = [
            prefix + group
            for prefix, groups in zip(prefixes, self._groups, strict=True)
            for group in groups
        ]

    def of(self, values: Group) -> int:
        known = [value for value in values if value is not None]
        if len(known) < len(values):
            return self.useless
        groups = known if self.has_margins else [SEPARATOR.join(known)]
        cell = 0
        for group, places, listed in zip(groups, self._places, self._groups, strict=True):
            place = places.get(group, places.get(_plain_group(group), len(listed)))
            cell = cell * (len(listed) + 1) + place
        return cell

    def shares(self, source: str, distribution: Mapping[object, float]) -> Reals:
        """A declared distribution, by cell."""
        shares = np.zeros(self.useless + 1)
        for group, share in distribution.items():
            values = _split(group_name(group), len(self.attributes))
            if self.has_margins and len(values) != len(self._places):
                raise OptionError(
                    f"With margins, the distribution of {source!r} goes by combinations of "
                    f"{SEPARATOR.join(self.attributes)}, and {group!r} is not one."
                )
            shares[self.of(tuple(values))] += share
        return shares[:-1]

    @staticmethod
    def _numbered(groups: Sequence[str]) -> dict[str, int]:
        exact = {group: place for place, group in enumerate(groups)}
        if len(exact) < len(groups):
            repeated = next(group for group in groups if groups.count(group) > 1)
            raise OptionError(f"The group {repeated!r} has two counts. Give it one.")
        return {_plain_group(group): place for group, place in exact.items()} | exact


def _plain_group(group: str) -> str:
    return SEPARATOR.join(map(_plain_value, group.split(SEPARATOR)))


def _plain_value(text: str) -> str:
    """A file's True and 2020-01-01 are true and 2020-01-01 00:00:00 once they have a type."""
    truth = {"true": "1", "false": "0"}.get(text.lower())
    return truth or plain_number(text.removesuffix(" 00:00:00"))


def _split(group: str, attributes: int) -> list[str]:
    return group.split(SEPARATOR) if attributes > 1 else [group]
