"""Lay linked boxes out in layers of a given width, so that every link runs downward.

Only places across the page are fixed, in percent. A box is as tall as its text turns out to be, and
a link passes a layer in a lane of its own, so nothing is cut or crossed in any font or window.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean
from typing import TypeAlias

_GAP = 2.5
_LANE, _ALL_LANES = 3.0, 30.0


@dataclass(frozen=True, eq=False)
class Box:
    """`look` is a class of the style sheet."""

    name: str
    lines: tuple[str, ...] = ()
    look: str = ""


@dataclass(frozen=True)
class Cell:
    """A box, or with none a lane. `space` is what lies between it and the cell before."""

    box: Box | None
    space: float
    width: float


@dataclass(frozen=True)
class Layer:
    """`links` lead to the next layer: where each starts, and where it ends."""

    cells: Sequence[Cell]
    links: Sequence[tuple[float, float]]


# A lane is known by the boxes that it leads to, so links with the same ends share one.
_Item: TypeAlias = Box | frozenset[Box]
_Link: TypeAlias = tuple[Box, Box]


@dataclass(frozen=True)
class Diagram:
    """Each link's first box stands above its second, unless that would close a circle."""

    boxes: Sequence[Box]
    links: Sequence[_Link]


def layers(diagram: Diagram, across: int) -> list[Layer]:
    below = _without_circles(diagram.boxes, diagram.links)
    rows, joined = _with_lanes(_rows(diagram.boxes, below, across), below)
    widths = [_widths(row, across) for row in rows]
    middles = [
        _spread(dict.fromkeys(row, 50.0), own) for row, own in zip(rows, widths, strict=True)
    ]
    upward = [(n, n + 1, pairs) for n, pairs in enumerate(joined)][::-1]
    downward = [(n + 1, n, [pair[::-1] for pair in pairs]) for n, pairs in enumerate(joined)]
    for moved, fixed, pairs in (*upward, *downward, *upward, *downward):
        pulls = defaultdict(list)
        for item, other in pairs:
            pulls[item].append(middles[fixed][other])
        wanted = {item: fmean(pulls.get(item, [x])) for item, x in middles[moved].items()}
        middles[moved] = _spread(wanted, widths[moved])
    ends = [
        [(round(middles[n][a], 2), round(middles[n + 1][b], 2)) for a, b in pairs]
        for n, pairs in enumerate(joined)
    ]
    return list(map(Layer, map(_cells, middles, widths), [*ends, []]))


def _without_circles(boxes: Sequence[Box], links: Iterable[_Link]) -> dict[Box, list[Box]]:
    below: dict[Box, list[Box]] = {box: [] for box in boxes}
    reached = {box: {box} for box in boxes}
    for upper, lower in links:
        if upper in reached[lower]:
            upper, lower = lower, upper
        if upper is not lower and lower not in below[upper]:
            below[upper].append(lower)
            for own in reached.values():
                if upper in own:
                    own |= reached[lower]
    return below


def _rows(boxes: Sequence[Box], below: Mapping[Box, Sequence[Box]], across: int) -> list[list[Box]]:
    """From the bottom up. A box whose link is still open comes first, which keeps links short."""
    rows: list[list[Box]] = []
    height: dict[Box, int] = {}
    while len(height) < len(boxes):
        ready = [b for b in boxes if b not in height and all(each in height for each in below[b])]
        ready.sort(key=lambda box: -max((height[each] for each in below[box]), default=-1))
        height |= dict.fromkeys(ready[:across], len(rows))
        rows.append(ready[:across])
    return rows[::-1]


def _with_lanes(
    rows: Sequence[Sequence[Box]], below: Mapping[Box, Sequence[Box]]
) -> tuple[list[list[_Item]], list[list[tuple[_Item, _Item]]]]:
    """The rows with their lanes, and the pairs that are joined from each row to the next."""
    filled: list[list[_Item]] = [list(row) for row in rows]
    joined = []
    for upper, lower in pairwise(filled):
        pairs: list[tuple[_Item, _Item]] = []
        for item in upper:
            ends = frozenset(below[item]) if isinstance(item, Box) else item
            if onward := ends.difference(lower):
                lower += [] if onward in lower else [onward]
                pairs.append((item, onward))
            pairs += [(item, each) for each in lower if each in ends]
        joined.append(pairs)
    return filled, joined


def _widths(row: Sequence[_Item], across: int) -> dict[_Item, float]:
    """With the gap around each box."""
    boxes = sum(isinstance(item, Box) for item in row)
    lanes = min(_ALL_LANES, _LANE * (len(row) - boxes))
    box = min((100 - lanes) / boxes, 120 / across)
    return {item: box if isinstance(item, Box) else lanes / (len(row) - boxes) for item in row}


def _spread(wanted: Mapping[_Item, float], widths: Mapping[_Item, float]) -> dict[_Item, float]:
    """The middles nearest to those wanted at which nothing overlaps, from left to right."""
    order = sorted(wanted, key=lambda item: round(wanted[item], 6))
    rights = list(accumulate(widths[item] for item in order))
    packed = [right - widths[item] / 2 for item, right in zip(order, rights, strict=True)]
    # Neighbours that would collide move as one, by the mean of their shifts.
    pools: list[list[float]] = []
    for item, middle in zip(order, packed, strict=True):
        pools.append([wanted[item] - middle])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    shifts = (max(0, min(fmean(pool), 100 - rights[-1])) for pool in pools for _ in pool)
    return {item: x + shift for item, x, shift in zip(order, packed, shifts, strict=True)}


def _cells(middles: Mapping[_Item, float], widths: Mapping[_Item, float]) -> list[Cell]:
    cells, edge = [], 0.0
    for item, middle in middles.items():
        box = item if isinstance(item, Box) else None
        width = widths[item] - _GAP if box else 0.0
        cells.append(Cell(box, round(middle - width / 2 - edge, 2), round(width, 2)))
        edge = middle + width / 2
    return cells
