"""One line of the ledger, and which line does most harm."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fairsql.core.groups import UNKNOWN, group_values, in_order

# A group of this many rows counts half in `harm`, so that losing one stray row of a rare group
# does not outrank losing half of a large one.
_HALF_WEIGHT_ROWS = 30
# Below this, a step treats the groups alike for every practical purpose.
MIN_HARM = 0.01


@dataclass(frozen=True)
class LedgerStep:
    """Rows by group after one step.

    Attributes:
        kind: source, join, filter, union, aggregate, distinct, limit, intervention, ...
        rows: None only where the step cannot be counted at all.
        groups: Rows by group, with `UNKNOWN` for those that have no sensitive value.
        before: The groups of the step's input. Empty for a source.
        retention: The share of each group's input rows that the output still stands for.
        fan_out: Output rows for each input row that was kept. 1 where none is repeated.
        positives: Rows with the positive label by group, out of the `labelled` rows.
        warning: Why the step looks like a mistake, or whom it keeps out of the result.
        advice: What to do instead, in words.
        rewrite: The whole query with that advice taken, and that of the other steps.
        multiplies: Whether it repeats rows of both sides, as a join on part of a key does.
        place: Which join or condition of the user's query it is.
        alone: The same step in a query where no other join or condition loses anyone.
        people: For a union whose branches lose rows: by group, the people whom any of them has.
        people_lost: By group, the rows of the sensitive table of which it leaves no copy. Only a
            repair counts them.
        left_without: For `where`: by group, the input rows that lose all their rows in its table.
    """

    name: str
    kind: str
    rows: int | None
    groups: Mapping[str, int]
    before: Mapping[str, int] = field(default_factory=dict)
    retention: Mapping[str, float] = field(default_factory=dict)
    fan_out: float = 1.0
    traced: bool = True
    note: str = ""
    positives: Mapping[str, int] | None = None
    labelled: Mapping[str, int] | None = None
    warning: str = ""
    advice: str = ""
    rewrite: str | None = None
    left_without: Mapping[str, int] | None = None
    multiplies: bool = False
    place: int | None = None
    alone: "LedgerStep | None" = None
    people: Mapping[str, int] = field(default_factory=dict)
    people_lost: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def source(cls, name: str, groups: Mapping[str, int], note: str = "") -> Self:
        return cls.after({}, name, "source", groups, note=note)

    @classmethod
    def after(
        cls,
        before: "LedgerStep | Mapping[str, int]",
        name: str,
        kind: str,
        groups: Mapping[str, int],
        *,
        kept: Mapping[str, int] | None = None,
        note: str = "",
    ) -> Self:
        """The step that turns the groups `before` into `groups`.

        `kept` counts the input rows that the output stands for. Give it where a step repeats or
        merges rows; otherwise each output row is taken to be one input row.
        """
        earlier = before.groups if isinstance(before, LedgerStep) else before
        counts = {group: groups.get(group, 0) for group in in_order({*earlier, *groups})}
        survivors = counts if kept is None else kept
        retention = {
            group: min(1.0, survivors.get(group, 0) / earlier[group])
            for group in counts
            if earlier.get(group)
        }
        step = cls(name, kind, sum(counts.values()), counts, dict(earlier), retention, note=note)
        # An outer join or a union may add unknown rows that repeat nobody.
        known = [group for group in retention if group != UNKNOWN] or list(retention)
        if kept_rows := sum(survivors.get(group, 0) for group in known):
            repeats = sum(counts[group] for group in known) / kept_rows
            return replace(step, fan_out=max(1.0, repeats))
        return step

    @property
    def erased(self) -> tuple[str, ...]:
        """The groups of which this step leaves no row."""
        return tuple(g for g, kept in self.retention.items() if kept == 0 and g != UNKNOWN)

    @property
    def lost(self) -> dict[str, int]:
        """The input rows of each known group that the output no longer stands for."""
        rows = {g: round(self.before[g] * (1 - kept)) for g, kept in self.retention.items()}
        return {group: lost for group, lost in rows.items() if lost and group != UNKNOWN}

    @property
    def loses_anyone(self) -> bool:
        return any(kept < 1 for kept in self.retention.values())

    @property
    def harm(self) -> float:
        """From 0 to 1: how much worse the worst-treated group fares than all the other rows."""
        return max(self._shortfalls().values(), default=0.0)

    @property
    def worst_group(self) -> str | None:
        shortfalls = self._shortfalls()
        return max(shortfalls, key=shortfalls.__getitem__) if self.harm else None

    def _shortfalls(self) -> dict[str, float]:
        sizes = {group: self.before[group] for group in self.retention if group != UNKNOWN}
        outcomes = [{group: self.retention[group] * size for group, size in sizes.items()}]
        if self.fan_out > 1:
            # Repeating the others' rows thins a group out as surely as dropping its own.
            outcomes.append({group: self.groups[group] for group in sizes})
        shortfalls = dict.fromkeys(sizes, 0.0)
        everyone = sum(sizes.values())
        for left in outcomes:
            total = sum(left.values())
            for group, size in sizes.items():
                if others := total - left[group]:
                    ratio = left[group] / size / (others / (everyone - size))
                    shortfall = round((1 - ratio) * size / (size + _HALF_WEIGHT_ROWS), 12)
                    shortfalls[group] = max(shortfalls[group], shortfall)
                elif not total:
                    shortfalls[group] = size / (size + _HALF_WEIGHT_ROWS)
        return shortfalls

    def to_dict(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "name": self.name,
            "kind": self.kind,
            "rows": self.rows,
            "groups": dict(self.groups),
            "retention": dict(self.retention),
            "fan_out": self.fan_out,
            "traced": self.traced,
            "note": self.note,
            "harm": self.harm,
            "worst_group": self.worst_group,
            "erased": list(self.erased),
            "warning": self.warning,
            "advice": self.advice,
            "rewrite": self.rewrite,
        }
        if self.alone is not None:
            alone = self.alone
            summary["alone"] = {"lost": alone.lost, "harm": alone.harm, "erased": [*alone.erased]}
        if self.left_without is not None:
            summary["left_without"] = dict(self.left_without)
        if self.positives is not None and self.labelled is not None:
            total, labelled = sum(self.positives.values()), sum(self.labelled.values())
            summary["positives"] = total
            summary["label_rate"] = total / labelled if labelled else None
            summary["label_rates"] = {
                group: self.positives.get(group, 0) / rows
                for group, rows in self.labelled.items()
                if rows
            }
        return summary


def rows_of(group: str, groups: Mapping[str, int]) -> int:
    """The rows of a group, which at an early step may be one part of the later intersections."""
    if group in groups:
        return groups[group]
    values = {*group_values(group)}
    return sum(rows for other, rows in groups.items() if values < {*group_values(other)})


def rows_at_start(group: str, steps: Iterable[LedgerStep]) -> int:
    return sum(step.groups.get(group, 0) for step in steps if step.kind == "source")


def is_made_up_for(group: str, steps: Sequence[LedgerStep]) -> bool:
    """Whether what one branch of a union leaves out of a group comes through the others."""
    start = rows_at_start(group, steps)
    return any(step.people and rows_of(group, step.people) >= start for step in steps)


def most_harmful(steps: Iterable[LedgerStep]) -> LedgerStep | None:
    """The step that treats some group worst. None where every step treats all groups alike."""
    return max((step for step in steps if step.harm > 0), key=lambda step: step.harm, default=None)
