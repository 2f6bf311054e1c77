"""All that a policy is told, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

from fairsql.core.arrays import Flags, Floats, Ints
from fairsql.tailoring.draw_counts import DrawCounts
from fairsql.tailoring.policies.outlook import Outlook
from fairsql.tailoring.quotas import Goal

# Sources, each with the rows to draw from it now. The loop rounds rows to whole batches.
Order: TypeAlias = list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Situation:
    """It holds no source, so a policy cannot look at a row that has not been paid for.

    Attributes:
        costs: Relative to the dearest source, and never quite zero.
        remaining: R_j: the rows of each cell that are still needed.
        available: The sources that are affordable and not dry.
        usable: Those of them that may give a row of `remaining`. There is at least one.
        repeating: The sources that are drawn from with replacement.
        barren: Each source's draws since it last gave a row that was needed.
        batch: The rows in one request, or 1 where the size is free.
    """

    goal: Goal
    drawn: DrawCounts
    costs: Floats
    remaining: Ints
    available: Flags
    usable: Flags
    repeating: Flags
    barren: Ints
    batch: int
    look: Callable[[], Outlook]

    @cached_property
    def outlook(self) -> Outlook:
        return self.look()

    @cached_property
    def chances(self) -> Floats:
        """P_ij, and zero for a source that cannot be used or a cell that is not needed."""
        return self.outlook.chances * self.usable[:, None] * (self.remaining > 0)


class Policy(Protocol):
    def order(self, now: Situation) -> Order:
        """At least one row, from available sources only."""
