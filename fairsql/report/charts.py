"""What the report's charts show, and in what order. The templates draw it."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

from fairsql.core import clusters
from fairsql.core.groups import UNKNOWN
from fairsql.core.groups import in_order as in_order
from fairsql.core.summary import Summary

_Item = TypeVar("_Item")

# More colours than this cannot be told apart in a thin bar.
_COLOURS = 6
# A ledger of up to this many steps is shown whole. In a longer one, uneventful steps are folded.
_SHORT_LEDGER = 12
_LOSSES_NAMED = 4
# A smaller difference between groups in missing values is not worth a line.
_MISSING_GAP = 0.05
# Rounding may put a share that is at the edge of its tolerance this far beyond it.
_SLACK = 1e-12
_AXIS_ENDS = (0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Segment:
    """A group's part of a stacked bar. `colour` is a class of the style sheet.

    The groups that have no colour of their own share one part, which has no `group`.
    """

    group: str
    colour: str
    start: int
    rows: int


@dataclass(frozen=True)
class Ledger:
    """`runs` are stretches of steps, each with whether it is folded away."""

    colours: Mapping[str, str]
    has_others: bool
    most_rows: int
    runs: Sequence[tuple[bool, list[Summary]]]

    def segments(self, step: Summary) -> list[Segment]:
        groups = step["groups"]
        parts = [(group, colour, groups.get(group, 0)) for group, colour in self.colours.items()]
        others = sum(groups.values()) - sum(rows for *_, rows in parts)
        segments, start = [], 0
        for group, colour, rows in [*parts, ("", "other", others)]:
            if rows:
                segments.append(Segment(group, colour, start, rows))
                start += rows
        return segments

    def losses(self, step: Summary) -> list[tuple[str, float]]:
        """What the step keeps of the groups that fare worst, among those that lose any row."""
        losing = [(group, kept) for group, kept in step["retention"].items() if kept < 1]
        return sorted(losing, key=lambda entry: entry[1])[:_LOSSES_NAMED]


def ledger(steps: Sequence[Summary]) -> Ledger:
    sizes: Counter[str] = Counter()
    for step in steps:
        sizes |= Counter(step["groups"])
    harmed = {step["worst_group"] for step in steps}
    known = sorted(sizes.keys() - {UNKNOWN}, key=lambda g: (g not in harmed, -sizes[g], g))
    colours = {group: f"g{place}" for place, group in enumerate(in_order(known[:_COLOURS]))}
    if UNKNOWN in sizes:
        colours[UNKNOWN] = "unknown"

    def is_folded(step: Summary) -> bool:
        is_end = step is steps[0] or step is steps[-1]
        return len(steps) > _SHORT_LEDGER and not is_end and not _is_eventful(step)

    runs = [(folded, list(run)) for folded, run in groupby(steps, is_folded)]
    return Ledger(
        colours,
        len(known) > _COLOURS,
        max(step["rows"] or 0 for step in steps),
        [(folded and len(run) > 1, run) for folded, run in runs],
    )


def _is_eventful(step: Summary) -> bool:
    loses = any(kept < 1 for kept in step["retention"].values())
    return loses or bool(step["warning"] or step.get("left_without")) or not step["traced"]


def unfolded(
    items: Sequence[_Item], first: int, keep: Container[_Item] = ()
) -> tuple[Sequence[_Item], Sequence[_Item]]:
    """The items to show and those to fold. A lone item takes no more room than its fold."""
    shown: list[_Item] = []
    rest: list[_Item] = []
    for place, item in enumerate(items):
        (shown if place < first or item in keep else rest).append(item)
    return (shown, rest) if len(rest) > 1 else (items, ())


def ranked(*figures: Mapping[str, float | None]) -> list[str]:
    """The names in these maps, by the largest figure that any of them has."""
    names = dict.fromkeys(name for each in figures for name in each)
    return sorted(names, key=lambda name: -max(each.get(name) or 0 for each in figures))


def group_rows(summary: Summary) -> dict[str, int]:
    """The result's rows by group, in the groups' order. One that a step erased has none."""
    seen = {group for step in summary.get("steps", ()) for group in step["groups"]} - {UNKNOWN}
    return {
        group: summary["groups"].get(group, 0) for group in in_order({*seen, *summary["groups"]})
    }


def known_groups(summary: Summary) -> list[str]:
    """Every group that a wrangle had at any step, or was asked for, in their order."""
    wanted = summary["goals"]["shares"] or ()
    return in_order({*group_rows(summary), *summary["baseline"]["groups"], *wanted} - {UNKNOWN})


def off_their_share(
    shares: Mapping[str, float], desired: Mapping[str, float], tolerance: float
) -> list[str]:
    return [g for g, share in desired.items() if abs(shares.get(g, 0) - share) - tolerance > _SLACK]


def peak(figures: Mapping[str, float], names: Sequence[str]) -> float:
    return max(figures.get(name, 0) for name in names)


def axis_end(*figures: float | None) -> float:
    """A round share at which an axis can end."""
    largest = max((figure or 0 for figure in figures), default=0)
    return next((end for end in _AXIS_ENDS if end >= largest), largest)


def missing_gaps(
    by_group: Summary, least: float = _MISSING_GAP
) -> list[tuple[str, tuple[float, str], tuple[float, str]]]:
    """Attributes that some groups lack more than others: the highest share and the lowest."""
    large = {name: group["missing"] for name, group in by_group.items() if not group["small"]}
    gaps = []
    for attribute in next(iter(large.values()), {}):
        shares = [(missing[attribute], name) for name, missing in large.items()]
        if max(shares)[0] - min(shares)[0] >= least:
            gaps.append((attribute, max(shares), min(shares)))
    return sorted(gaps, key=lambda gap: gap[2][0] - gap[1][0])


def grouped(entries: Sequence[Summary], *keys: str) -> list[list[Summary]]:
    """The entries that agree on these keys, together, in order of first appearance."""
    found = clusters.grouped(entries, lambda entry: tuple(map(entry.get, keys)))
    return list(found.values())
