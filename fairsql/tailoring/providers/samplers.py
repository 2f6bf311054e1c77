"""Sources as the collection loop sees them: something that gives labelled rows when asked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from fairsql.core.arrays import Floats, Ints


class Delivery(NamedTuple):
    """What some draws gave. A repeat of a row is paid for, and has no entry in the arrays.

    Attributes:
        entities: With a key: a number for each row, the same wherever its key is the same.
    """

    paid: int
    cells: Ints
    entities: Ints | None = None


class Sampler(Protocol):
    """`draws` have been paid for, and gave `taken` different rows."""

    @property
    def draws(self) -> int: ...

    @property
    def taken(self) -> int: ...

    @property
    def is_dry(self) -> bool: ...

    def draw(self, rows: int) -> Delivery: ...

    def delivered(self) -> Delivery:
        """Everything so far, as one delivery."""


class DrawOrder(NamedTuple):
    """A table's rows in the order of drawing. A simulated table needs no ranks."""

    cells: Ints
    entities: Ints | None = None
    ranks: Ints | None = None


@dataclass(eq=False)
class TableSampler:
    """A table's rows in their seeded order.

    Drawing with replacement meets new rows in a uniformly random order too. So it takes the same
    rows in the same order, and only pays for repeats in between.

    Attributes:
        repeats: Times the repeats. None draws without replacement.
    """

    size: int
    draw_order: Callable[[], DrawOrder]
    repeats: np.random.Generator | None = None
    draws: int = 0
    taken: int = 0
    _arrivals: Ints | None = None

    @classmethod
    def of(cls, draw_order: DrawOrder, repeats: np.random.Generator | None = None) -> Self:
        return cls(len(draw_order.cells), lambda: draw_order, repeats)

    @property
    def is_dry(self) -> bool:
        return self.taken == self.size

    def draw(self, rows: int) -> Delivery:
        start = self.taken
        if self.repeats is None:
            end = min(start + rows, self.size)
            rows = end - start
        else:
            end = int(self._arrival_draws(self.repeats).searchsorted(self.draws + rows, "right"))
        delivery = self._delivery(rows, slice(start, end))
        self.draws, self.taken = self.draws + rows, end
        return delivery

    def delivered(self) -> Delivery:
        return self._delivery(self.draws, slice(self.taken))

    def _delivery(self, paid: int, span: slice) -> Delivery:
        cells, entities, _ = self.draw_order()
        return Delivery(paid, cells[span], None if entities is None else entities[span])

    def _arrival_draws(self, random: np.random.Generator) -> Ints:
        """The number of the draw that first gives each row."""
        if self._arrivals is None:
            size = self.size
            waits = random.geometric(np.arange(size - self.taken, 0, -1) / size)
            self._arrivals = np.concatenate(
                [np.zeros(self.taken, int), self.draws + waits.cumsum()]
            )
        return self._arrivals


class EndlessSampler:
    """A simulated source that never repeats a row and never runs dry."""

    is_dry = False

    def __init__(
        self, shares: Floats, random: np.random.Generator, earlier: Delivery | None = None
    ):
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
