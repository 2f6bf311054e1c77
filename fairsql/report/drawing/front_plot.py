"""The plans worth choosing from, as points: what each gives up, and what bias it leaves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fairsql.core.summary import Summary
from fairsql.report.opening.model_effect import has_model, main_gap, points, share

# The plot on the narrowest page, and the marks on it, in pixels. What is clear of the others there
# is clear of them on any page, since every text is centred on its point.
_WIDTH, _HEIGHT = 240, 190
_MARK, _WORDS = (22, 22), (70, 18)
# The axes leave this much free at each end, in percent, for the words over a point.
_SIDE, _TOP, _BOTTOM = 15, 18, 7
_NAMES = {"chosen": "This table", "unchanged": "Before"}


@dataclass(frozen=True)
class Point:
    """`x` and `y` are percent from the top left. `words` stand `rise` pixels above it."""

    number: int
    figures: str
    look: str
    x: float
    y: float
    is_numbered: bool = False
    words: str = ""
    rise: int = 0


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Plot:
    """`line` goes through the points that no other beats on both axes. `limit` is a goal's `y`."""

    across: Axis
    up: Axis
    points: Sequence[Point]
    line: Sequence[Point]
    limit: float | None


def front_plot(summary: Summary) -> Plot:
    plans, limit = summary["alternatives"], None
    if is_by_model(summary):
        gap = main_gap(summary)
        titles, limit = ("Accuracy", f"{gap.title}, in points"), summary["goals"].get(gap.option)
        figures = list(_by_model(summary))
    elif summary["method"] == "published":
        titles = "Null ratio", "Weighted bias"
        figures = [_by_table(plan, "null_ratio", "weighted_bias", titles) for plan in plans]
    else:
        titles = "Information lost", "Bias left"
        figures = [_by_table(plan, "loss", "scaled_bias", titles) for plan in plans]
    xs = _ticks([x for x, _, _ in figures])
    ys = _ticks([0, limit or 0, *(y for _, y, _ in figures)])

    def across(x: float) -> float:
        return round(_SIDE + (100 - 2 * _SIDE) * (x - xs[0]) / (xs[-1] - xs[0]), 2)

    def up(y: float) -> float:
        return round(100 - _BOTTOM - (100 - _TOP - _BOTTOM) * y / ys[-1], 2)

    found = [
        Point(number, words, _look(plan), across(x), up(y))
        for number, (plan, (x, y, words)) in enumerate(zip(plans, figures, strict=True))
    ]
    unit, better = (100, 1) if is_by_model(summary) else (1, -1)
    line: list[Point] = []
    for point in sorted(found, key=lambda point: (-point.y, -better * point.x)):
        if not line or better * point.x > better * line[-1].x:
            line.append(point)
    return Plot(
        Axis(titles[0], [(across(x), f"{100 * x:.4g}%") for x in xs]),
        Axis(titles[1], [(up(y), f"{unit * y:.4g}") for y in ys]),
        _labelled(found),
        line,
        None if limit is None else up(limit),
    )


def is_by_model(summary: Summary) -> bool:
    """A gap that could not be measured has no place on an axis."""
    if not (summary.get("alternatives") and has_model(summary)):
        return False
    models = [plan.get("model", {}) for plan in summary["alternatives"]]
    models += [summary["model_check"][side] for side in ("before", "after")]
    return all(model.get(main_gap(summary).key) is not None for model in models)


def _by_model(summary: Summary) -> Iterator[tuple[float, float, str]]:
    """The two plans that were checked stand where the check puts them, as on the rest of the page.

    The others were tried on the tuning's people, so only their change in accuracy carries over.
    """
    check, plans, gap = summary["model_check"], summary["alternatives"], main_gap(summary)
    tuned = (plan["model"]["accuracy"] for plan in plans if _is_unchanged(plan))
    shift = check["before"]["accuracy"] - next(tuned, check["before"]["accuracy"])
    for plan in plans:
        side = {"chosen": check["after"], "unchanged": check["before"]}.get(_look(plan))
        accuracy = side["accuracy"] if side else min(1, plan["model"]["accuracy"] + shift)
        width, about = (side or plan["model"])[gap.key], "" if side else "about "
        words = f"{gap.title} {about}{points(width)} points, accuracy {about}{share(accuracy)}"
        yield accuracy, width, words


def _by_table(plan: Summary, x: str, y: str, titles: tuple[str, str]) -> tuple[float, float, str]:
    verdict = "meets" if plan["fair"] else "misses"
    figures = f"{titles[1]} {plan[y]:.3f}, {titles[0].lower()} {plan[x]:.1%}"
    return plan[x], plan[y], f"{figures}, {verdict} the table's goals"


def _is_unchanged(plan: Summary) -> bool:
    return all(each["kind"] == "weigh" and not each["factors"] for each in plan["interventions"])


def _look(plan: Summary) -> str:
    return "chosen" if plan["chosen"] else "unchanged" if _is_unchanged(plan) else "other"


def _ticks(values: Sequence[float]) -> list[float]:
    """From two to five round shares that enclose the values."""
    for step in (digit * 10.0**power for power in range(-3, 12) for digit in (1, 2, 5)):
        low, high = (
            math.floor(round(min(values) / step, 6)),
            math.ceil(round(max(values) / step, 6)),
        )
        if high - low <= 4:
            break
    if low == high:
        low, high = (low - 1, high) if low > 0 else (low, high + 1)
    return [step * n for n in range(low, high + 1)]


def _labelled(found: Sequence[Point]) -> list[Point]:
    """The chosen plan comes first. A point with no room for its number is a dot."""
    taken: list[tuple[float, float, int, int]] = []

    def take(point: Point, rise: int, width: int, height: int) -> bool:
        x, y = point.x * _WIDTH / 100, point.y * _HEIGHT / 100 - rise
        is_free = y + height / 2 <= _HEIGHT or not rise
        for other_x, other_y, other_width, other_height in taken:
            if 2 * abs(x - other_x) < width + other_width:
                is_free &= 2 * abs(y - other_y) >= height + other_height
        taken.extend([(x, y, width, height)] * is_free)
        return is_free

    first = sorted(found, key=lambda point: (point.look != "chosen", point.look != "unchanged"))
    numbered = {point.number for point in first if take(point, 0, *_MARK)}
    rises = {
        point.number: next((rise for rise in (21, -21) if take(point, rise, *_WORDS)), 0)
        for point in first
        if point.look in _NAMES
    }
    return [
        replace(
            point,
            is_numbered=point.number in numbered,
            words=_NAMES[point.look] if rises.get(point.number) else "",
            rise=rises.get(point.number, 0),
        )
        for point in found
    ]
