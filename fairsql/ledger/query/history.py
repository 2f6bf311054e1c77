"""Count a query's rows by group, and keep the steps that led to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sqlglot import exp

from fairsql.core.groups import SEPARATOR, UNKNOWN, Group, group_label
from fairsql.core.text import listing
from fairsql.errors import LimitError
from fairsql.ledger.query.tracked_columns import PERSON, TrackedColumns, Values
from fairsql.ledger.steps import LedgerStep
from fairsql.sql import syntax

MAX_GROUPS = 1000
# Rows that lack one of the attributes are in no group, but come back as cells of their own.
_MAX_CELLS = 10 * MAX_GROUPS
_ROWS, _KEPT, _PEOPLE, _POSITIVES, _LABELLED = range(5)
# A row that merges several people is a person of its own.
_PEOPLE_IN = "count(DISTINCT $id) + count(*) - count($id)"


@dataclass(frozen=True)
class GroupCounts:
    """By the attributes' values: rows, inputs kept, people, positives and labelled rows."""

    attributes: tuple[str, ...]
    cells: tuple[tuple[Group, tuple[int, ...]], ...]
    has_label: bool = False

    @property
    def rows(self) -> int:
        return sum(figures[_ROWS] for _, figures in self.cells)

    @property
    def kept(self) -> int:
        return sum(figures[_KEPT] for _, figures in self.cells)

    def people(self, among: Sequence[str] | None = None) -> dict[str, int]:
        return self.by_group(_PEOPLE, among)

    def by_group(self, figure: int = _ROWS, among: Sequence[str] | None = None) -> dict[str, int]:
        places = [i for i, name in enumerate(self.attributes) if among is None or name in among]
        totals: Counter[str] = Counter()
        for values, figures in self.cells:
            totals[group_label([values[i] for i in places])] += figures[figure]
        return dict(totals)


def count(
    tracked: TrackedColumns,
    rows: exp.Query,
    values: Values,
    kept: exp.Expr | None = None,
    *,
    people: bool = False,
) -> GroupCounts:
    """Count `rows`, a SELECT with no list yet. `kept` counts the inputs that they stand for."""
    attributes = tuple(name for name in tracked.sensitive if name in values)
    figures = [syntax.count_rows(), kept.copy() if kept else syntax.count_rows()]
    person = values.get(PERSON) if people or tracked.counts_people else None
    if person is None or person.find(exp.Window):
        figures.append(syntax.count_rows())
    else:
        figures.append(syntax.fill(_PEOPLE_IN, id=person))
    if tracked.label and tracked.label in values and tracked.outcome:
        test = tracked.outcome.test(values[tracked.label])
        figures += [syntax.fill(f, y=test) for f in ("coalesce(sum($y), 0)", "count($y)")]
    query = rows.copy()
    query.set("expressions", [*(values[name].copy() for name in attributes), *figures])
    if attributes:
        query.set("group", exp.Group(expressions=[values[name].copy() for name in attributes]))
    width = len(attributes)
    found = tracked.engine.fetch(query.limit(_MAX_CELLS + 1, copy=False))
    if len(found) > _MAX_CELLS or sum(None not in row[:width] for row in found) > MAX_GROUPS:
        raise LimitError(
            f"{listing(attributes)} gives more than {MAX_GROUPS:,} groups, which is the limit. "
            "Use bands for a number, or merge the values in the query."
        )
    cells = tuple((row[:width], tuple(map(int, row[width:]))) for row in found)
    return GroupCounts(attributes, cells, has_label=len(figures) > _POSITIVES)


@dataclass(frozen=True)
class StepHistory:
    """The steps behind a relation, and its rows by group.

    `blurred` says that some step could not be traced, and `lost` that no row's group is known.
    """

    steps: tuple[LedgerStep, ...]
    counts: GroupCounts
    blurred: bool = False

    @classmethod
    def start(cls, name: str, counts: GroupCounts, note: str = "") -> Self:
        step = LedgerStep.source(name, counts.by_group(), note)
        return cls((_with_labels(step, counts, counts.attributes),), counts)

    @property
    def lost(self) -> bool:
        return self.blurred and not set(self.counts.by_group()) - {UNKNOWN}

    def then(self, name: str, kind: str, counts: GroupCounts, *, merges: bool = False) -> Self:
        """Add a step. One that `merges` rows still stands for every one of its inputs."""
        if self.lost:
            return self.untraced(name, kind, counts, "The groups were lost at an earlier step.")
        shared = [name for name in self.counts.attributes if name in counts.attributes]
        before = self.counts.by_group(among=shared)
        kept = before if merges else counts.by_group(_KEPT, shared)
        step = LedgerStep.after(before, name, kind, counts.by_group(among=shared), kept=kept)
        if not merges:
            had, has = (each.people(shared) for each in (self.counts, counts))
            lost = {group: people - has.get(group, 0) for group, people in had.items()}
            step = replace(step, people_lost={g: n for g, n in lost.items() if n > 0})
        steps = (*self.steps, _with_labels(step, counts, shared))
        if len(shared) < len(counts.attributes):
            note = "The other sensitive attributes are known from here on."
            steps += StepHistory.start(
                f"groups by {SEPARATOR.join(counts.attributes)}", counts, note
            ).steps
        return replace(self, steps=steps, counts=counts)

    def untraced(self, name: str, kind: str, counts: GroupCounts, note: str) -> Self:
        step = replace(LedgerStep.source(name, counts.by_group(), note), kind=kind, traced=False)
        step = _with_labels(step, counts, counts.attributes)
        return replace(self, steps=(*self.steps, step), counts=counts, blurred=True)

    def amended(self, number: int, **changes: Any) -> Self:
        steps = list(self.steps)
        steps[number] = replace(steps[number], **changes)
        return replace(self, steps=tuple(steps))


def together(histories: Sequence[StepHistory], attributes: tuple[str, ...]) -> StepHistory:
    """The histories of a union's branches, one after another, with the sum of their counts."""
    cells = []
    for history in histories:
        for values, figures in history.counts.cells:
            known = dict(zip(history.counts.attributes, values, strict=True))
            cells.append((tuple(map(known.get, attributes)), figures))
    # Branches that read one CTE share its steps.
    steps = {id(step): step for history in histories for step in history.steps}
    blurred = any(history.blurred for history in histories)
    return StepHistory(tuple(steps.values()), GroupCounts(attributes, tuple(cells)), blurred)


def _with_labels(step: LedgerStep, counts: GroupCounts, among: Sequence[str]) -> LedgerStep:
    if not counts.has_label:
        return step
    positives, labelled = (counts.by_group(figure, among) for figure in (_POSITIVES, _LABELLED))
    return replace(step, positives=positives, labelled=labelled)
