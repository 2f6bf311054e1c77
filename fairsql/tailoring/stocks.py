"""Sources as the collection loop sees them: something that gives labelled rows when asked."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fairsql.tailoring.arrays import Integers, Reals


class Delivery(NamedTuple):
    """What some draws gave. A repeat of a row is paid for, and has no entry in the arrays.

    Attributes:
        entities: With a key: a number for each row, the same wherever its key is the same.
    """

    paid: int
    cells: Integers
    entities: Integers | None = None


class Stock(Protocol):
    """`draws` have been paid for, and gave `taken` different rows."""

    draws: int
    taken: int

    @property
    def is_dry(self) -> bool: ...

    def draw(self, rows: int) -> Delivery: ...

    def delivered(self) -> Delivery:
        """Everything so far, as one delivery."""


@dataclass(eq=False)
class TableStock:
    """A table's rows in their seeded order.

    Drawing with replacement meets new rows in a uniformly random order too. So it takes the same
    rows in the same order, and only pays for repeats in between.

    Attributes:
        repeats: Times the repeats. None draws without replacement.
    """

    cells: Integers
    entities: Integers | None = None
    repeats: np.random.Generator | None = None
    draws: int = 0
    taken: int = 0
    _arrivals: Integers | None = None

    @property
    def is_dry(self) -> bool:
        return self.taken == len(self.cells)

    def draw(self, rows: int) -> Delivery:
        start = self.taken
        if self.repeats is None:
            end = min(start + rows, len(self.cells))
            rows = end - start
        else:
            end = int(self._arrival_draws(self.repeats).searchsorted(self.draws + rows, "right"))
        self.draws, self.taken = self.draws + rows, end
        return self._delivery(rows, slice(start, end))

    def delivered(self) -> Delivery:
        return self._delivery(self.draws, slice(self.taken))

    def _delivery(self, paid: int, span: slice) -> Delivery:
        entities = None if self.entities is None else self.entities[span]
        return Delivery(paid, self.cells[span], entities)

    def _arrival_draws(self, random: np.random.Generator) -> Integers:
        """The number of the draw that first gives each row."""
        if self._arrivals is None:
            size = len(self.cells)
            waits = random.geometric(np.arange(size - self.taken, 0, -1) / size)
            self._arrivals = np.concatenate(
                [np.zeros(self.taken, int), self.draws + waits.cumsum()]
            )
        return self._arrivals


class EndlessStock:
    """A simulated source that never repeats a row and never runs dry."""

    is_dry = False

    def __init__(self, shares: Reals, random: np.random.Generator, earlier: Delivery | None = None):
        self._bounds = shares.cumsum()
        self._random = random
        self._earlier = earlier or Delivery(0, np.empty(0, int))
        self.draws, self.taken = self._earlier.paid, len(self._earlier.cells)

    def draw(self, rows: int) -> Delivery:
        self.draws += rows
        self.taken += rows
        return Delivery(rows, self._bounds.searchsorted(self._random.random(rows), "right"))

    def delivered(self) -> Delivery:
        return self._earlier
