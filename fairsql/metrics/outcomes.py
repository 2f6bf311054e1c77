"""Rates of a label and a prediction by group. One query gives them all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias

from sqlglot import exp

from fairsql.core.groups import UNKNOWN, ordered
from fairsql.metrics.group_sizes import mass_figures
from fairsql.metrics.intervals import Mass, interval, steady
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key

# (label, prediction), each 1, 0 or None.
_Cell: TypeAlias = tuple[int | None, int | None]
_Cells: TypeAlias = Mapping[_Cell, Mass]

_ANY = (0, 1, None)
# Each rate's cells, and the cells that it is a share of.
_RATES: dict[str, tuple[list[_Cell], list[_Cell]]] = {
    "base_rate": ([(1, p) for p in _ANY], [(y, p) for y in (0, 1) for p in _ANY]),
    "selection_rate": ([(y, 1) for y in _ANY], [(y, p) for y in _ANY for p in (0, 1)]),
    "true_positive_rate": ([(1, 1)], [(1, 0), (1, 1)]),
    "false_positive_rate": ([(0, 1)], [(0, 0), (0, 1)]),
    "accuracy": ([(0, 0), (1, 1)], [(0, 0), (0, 1), (1, 0), (1, 1)]),
}


@dataclass(frozen=True)
class Outcomes:
    """The confusion matrix of each group. The unknown group is shown, and enters no gap."""

    groups: Mapping[str, _Cells]

    @classmethod
    def count(
        cls, data: MeasuredTable, label: exp.Expr, prediction: exp.Expr | None = None
    ) -> Self:
        """`label` and `prediction` give 1, 0 or NULL."""
        keys = [label] if prediction is None else [label, prediction]
        groups: dict[str, dict[_Cell, Mass]] = defaultdict(dict)
        for group, *row in data.by_group(mass_figures(data), *keys):
            cell = row[0], None if prediction is None else row[1]
            groups[group][cell] = Mass(*row[-3:])
        return cls(dict(groups))

    def with_groups(self, groups: Iterable[str]) -> Self:
        """With these groups too, which have no rows and so no rates."""
        return type(self)(ordered({**{group: {} for group in groups}, **self.groups}))

    def masses(self, name: str) -> dict[str, tuple[Mass, Mass]]:
        """For each group, those who count toward a rate, and those of whom it is taken."""
        part, whole = _RATES[name]
        return {g: (_total([c], part), _total([c], whole)) for g, c in self.groups.items()}

    def overall(self, name: str) -> tuple[float, float, float]:
        """A rate over all the groups, which must have someone, and its interval."""
        part, whole = (_total(self.groups.values(), chosen) for chosen in _RATES[name])
        ends = interval(part, whole)
        assert ends is not None
        return part.weight / whole.weight, ends[0], ends[1]

    def reweighing(self) -> dict[str, dict[int, float]]:
        """Kamiran and Calders' factors, P(group) P(label) / P(group, label), by group and label."""
        sizes = {
            group: [_total([cells], [(y, p) for p in _ANY]).weight for y in (0, 1)]
            for group, cells in self.groups.items()
            if group != UNKNOWN
        }
        labels = [sum(size[y] for size in sizes.values()) for y in (0, 1)]
        return {
            group: {
                y: steady(sum(size) * labels[y] / (sum(labels) * size[y]))
                for y in (0, 1)
                if size[y]
            }
            for group, size in sizes.items()
        }


def reweighed(
    data: MeasuredTable, label: exp.Expr, factors: Mapping[str, Mapping[int, float]]
) -> exp.Expr:
    """Each row's new weight. A row with no group or no label keeps the weight that it had."""
    test = "$group = $name AND $label = $y"
    parts = {"group": group_key(data.sensitive, among=factors), "label": label}
    branches = [
        (
            syntax.fill(test, name=syntax.literal(group), y=syntax.literal(y), **parts),
            syntax.cast(syntax.literal(factor), "DOUBLE"),
        )
        for group, by_label in factors.items()
        for y, factor in by_label.items()
    ]
    factor = syntax.case(branches, syntax.cast(syntax.literal(1), "DOUBLE"))
    return syntax.fill("$factor * $weight", factor=factor, weight=data.row_weight())


def _total(groups: Iterable[_Cells], chosen: list[_Cell]) -> Mass:
    return sum((cells.get(cell, Mass()) for cells in groups for cell in chosen), Mass())
