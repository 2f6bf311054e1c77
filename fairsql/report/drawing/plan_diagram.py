"""A plan's steps as boxes, from the sources down to the result."""

from collections import defaultdict
from collections.abc import Sequence

from fairsql.core.summary import Summary
from fairsql.report.drawing.layers import Box, Diagram

# Past these, the rest of a row, and the middle rows, become one box each.
_MOST_COLUMNS, _MOST_ROWS = 5, 14


def plan_diagram(steps: Sequence[Summary]) -> Diagram:
    """`steps` have `name`, `kind` and `inputs`, and each comes after its inputs."""
    kinds = {step["name"]: step["kind"] for step in steps}
    box_of: dict[str, Box] = {}
    for names in (names for row in _shortened(_rows(steps)) for names in _cells(row)):
        if len(names) == 1:
            kind = kinds[names[0]]
            box = Box(names[0], (kind,), "last" if names[0] == steps[-1]["name"] else kind)
        else:
            what = "sources" if all(kinds[name] == "source" for name in names) else "steps"
            box = Box(f"{names[0]} to {names[-1]}", (f"{len(names):,} {what}",), "many")
        box_of |= dict.fromkeys(names, box)
    links = dict.fromkeys(
        (box_of[name], box_of[step["name"]])
        for step in steps
        for name in step["inputs"]
        if name in box_of and box_of[name] is not box_of[step["name"]]
    )
    return Diagram(list(dict.fromkeys(box_of.values())), list(links))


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
