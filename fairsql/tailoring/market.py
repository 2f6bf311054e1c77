"""What one run of `tailor` wants, what rows cost, and what it may spend."""

from dataclasses import dataclass
from fractions import Fraction

from fairsql.core.arrays import Flags, Floats
from fairsql.tailoring.quotas import Goal


def exact_amount(amount: float) -> Fraction:
    """The amount as it was written, so that three rows at 0.1 fit a budget of 0.3."""
    return Fraction(repr(float(amount)))


@dataclass(frozen=True, eq=False)
class Market:
    """The terms of one run.

    Attributes:
        repeating: The sources that are drawn from with replacement.
        budget: What this run may still spend.
        batch: The fixed size of a request. None lets the policy choose.
    """

    goal: Goal
    costs: Floats
    repeating: Flags
    budget: Fraction | None = None
    batch: int | None = None
