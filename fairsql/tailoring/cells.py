"""Which cell a row is in, from its values as text.

A cell is a kind of row that the demand tells apart: a group, or with margins a combination of
their values. Matrices have a row for each source and a column for each cell.
"""

from collections.abc import Collection, Mapping

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.core.groups import (
    SEPARATOR,
    Group,
    KnownGroup,
    find_groups,
    group_label,
    in_order,
    typed_group,
)
from fairsql.core.values import untyped
from fairsql.errors import OptionError
from fairsql.options.tailoring import Demand, Margin
from fairsql.tailoring.quotas import goal_for


def named_values(demand: Demand) -> dict[str, list[str]]:
    """For each attribute, the values that the demand names."""
    named: dict[str, dict[str, None]] = {name: {} for name in demand.attributes}
    for margin in demand.margins:
        for values in _typed_groups(margin):
            if len(values) == len(margin.attributes):
                for name, value in zip(margin.attributes, values, strict=True):
                    named[name][value] = None
    return {name: list(values) for name, values in named.items()}


class Cells:
    """Numbers the cells as the goal does. `groups` are those that the tables hold.

    Attributes:
        names: A name for each of the goal's counts.
        held: A name of that kind for each group, or each margin's value, that the tables hold.
        useless: The number for a row that can serve no count.
    """

    def __init__(self, demand: Demand, groups: Collection[KnownGroup]) -> None:
        self.attributes = demand.attributes
        self.goal = goal_for([list(margin.counts.values()) for margin in demand.margins])
        self.useless = self.goal.cells
        self.has_margins = len(demand.margins) > 1
        self.names: list[str] = []
        self.held: list[str] = []
        self._places: list[tuple[dict[KnownGroup, int], int]] = []
        for n, margin in enumerate(demand.margins):
            own = {(group[n],) for group in groups} if self.has_margins else groups
            prefix = f"{self.attributes[n]}=" if self.has_margins else ""
            self._places.append((_numbered(margin, own), len(margin.counts)))
            self.names += [prefix + group_label(group) for group in _typed_groups(margin)]
            self.held += in_order(prefix + group_label(group) for group in own)

    def of(self, values: Group) -> int:
        known = tuple(value for value in values if value is not None)
        if len(known) < len(values):
            return self.useless
        groups = [(value,) for value in known] if self.has_margins else [known]
        cell = 0
        for group, (places, others) in zip(groups, self._places, strict=True):
            cell = cell * (others + 1) + places.get(group, places.get(_untyped(group), others))
        return cell

    def shares(self, source: str, distribution: Mapping[object, float]) -> Floats:
        """A declared distribution, by cell."""
        shares = np.zeros(self.useless + 1)
        for group, share in distribution.items():
            values = typed_group(group, len(self.attributes))
            if self.has_margins and len(values) != len(self._places):
                raise OptionError(
                    f"With margins, the distribution of {source!r} goes by combinations of "
                    f"{SEPARATOR.join(self.attributes)}, and {group!r} is not one."
                )
            shares[self.of(values)] += share
        return shares[:-1]


def _typed_groups(margin: Margin) -> list[KnownGroup]:
    return [typed_group(group, len(margin.attributes)) for group in margin.counts]


def _numbered(margin: Margin, held: Collection[KnownGroup]) -> dict[KnownGroup, int]:
    """Each count's place, under its group as typed, as the tables hold it, and with no type."""
    typed = _typed_groups(margin)
    found = find_groups(typed, held)
    exact = {group: place for place, group in enumerate(typed)}
    for place, group in enumerate(typed):
        if exact[group] != place:
            raise OptionError(f"The group {group_label(group)!r} has two counts. Give it one.")
        if len(found.get(group, group)) != len(margin.attributes):
            raise OptionError(
                f"The group {group_label(group)!r} does not say which values are meant for "
                f"{', '.join(margin.attributes)}. Pass a tuple, as ('F', 'R & D')."
            )
    # A function's rows have yet to show their types.
    places = {_untyped(group): place for group, place in exact.items()}
    return {found[group]: exact[group] for group in found} | places | exact


def _untyped(group: KnownGroup) -> KnownGroup:
    return tuple(map(untyped, group))
