"""Lay a plan's steps out in rows, from the sources down to the result."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fairsql.core.summary import Summary

_BOX_WIDTH, _BOX_HEIGHT = 150, 46
_COLUMN, _ROW = 166, 78
# Past these, the rest of a row, and the middle rows, become one box each.
_MOST_COLUMNS, _MOST_ROWS = 5, 10
_LABEL_LENGTH = 19


@dataclass(frozen=True)
class Box:
    name: str
    kind: str
    x: float
    y: float
    width: int = _BOX_WIDTH
    height: int = _BOX_HEIGHT

    @property
    def label(self) -> str:
        fits = len(self.name) <= _LABEL_LENGTH
        return self.name if fits else f"{self.name[: _LABEL_LENGTH - 1]}\N{HORIZONTAL ELLIPSIS}"


@dataclass(frozen=True)
class Diagram:
    """`links` are SVG paths."""

    boxes: Sequence[Box]
    links: Sequence[str]
    width: int
    height: int


def plan_diagram(steps: Sequence[Summary]) -> Diagram:
    """`steps` have `name`, `kind` and `inputs`, and each comes after its inputs."""
    rows = [_cells(row) for row in _shortened(_rows(steps))]
    kinds = {step["name"]: step["kind"] for step in steps}
    columns = max(map(len, rows))
    box_of: dict[str, Box] = {}
    for depth, row in enumerate(rows):
        for place, names in enumerate(row):
            x = (place + (columns - len(row)) / 2) * _COLUMN + (_COLUMN - _BOX_WIDTH) / 2
            if len(names) == 1:
                box = Box(names[0], kinds[names[0]], x, depth * _ROW + 1)
            else:
                what = "sources" if all(kinds[name] == "source" for name in names) else "steps"
                box = Box(f"{len(names):,} more {what}", "", x, depth * _ROW + 1)
            box_of |= dict.fromkeys(names, box)
    pairs = dict.fromkeys(
        (box_of[name], box_of[step["name"]])
        for step in steps
        for name in step["inputs"]
        if name in box_of and box_of[name].y < box_of[step["name"]].y
    )
    return Diagram(
        list(dict.fromkeys(box_of.values())),
        [_link(*pair) for pair in pairs],
        columns * _COLUMN,
        (len(rows) - 1) * _ROW + _BOX_HEIGHT + 2,
    )


def _rows(steps: Sequence[Summary]) -> list[list[str]]:
    """Each step stands just above the first that reads it, in the order of its readers."""
    height: dict[str, int] = defaultdict(int)
    for step in reversed(steps):
        for name in step["inputs"]:
            height[name] = max(height[name], height[step["name"]] + 1)
    inputs = {step["name"]: step["inputs"] for step in steps}
    levels = defaultdict(list)
    for name in inputs:
        levels[height[name]].append(name)
    rows: list[list[str]] = []
    for _, names in sorted(levels.items()):
        read = dict.fromkeys(
            name for reader in (rows[-1] if rows else ()) for name in inputs[reader]
        )
        order = {name: place for place, name in enumerate(read)}
        rows.append(sorted(names, key=lambda name: order.get(name, 0)))
    return rows[::-1]


def _shortened(rows: list[list[str]]) -> list[list[str] | tuple[str, ...]]:
    """A tuple stands for rows that share one box."""
    if len(rows) <= _MOST_ROWS:
        return list(rows)
    half = _MOST_ROWS // 2
    middle = tuple(name for row in rows[half - 1 : -half] for name in row)
    return [*rows[: half - 1], middle, *rows[-half:]]


def _cells(row: Sequence[str]) -> list[Sequence[str]]:
    if isinstance(row, tuple):
        return [row]
    alone = len(row) if len(row) <= _MOST_COLUMNS else _MOST_COLUMNS - 1
    cells: list[Sequence[str]] = [[name] for name in row[:alone]]
    return [*cells, row[alone:]] if row[alone:] else cells


def _link(upper: Box, lower: Box) -> str:
    x1, y1 = upper.x + _BOX_WIDTH / 2, upper.y + _BOX_HEIGHT
    x2, y2 = lower.x + _BOX_WIDTH / 2, lower.y
    bend = y2 - (_ROW - _BOX_HEIGHT) / 2
    return f"M{x1:g} {y1:g}C{x1:g} {bend:g} {x2:g} {bend:g} {x2:g} {y2:g}"
