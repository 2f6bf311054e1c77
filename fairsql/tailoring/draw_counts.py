"""What has been paid for. Of an unknown source, a policy learns nothing else."""

import numpy as np

from fairsql.core.arrays import Ints
from fairsql.tailoring.providers.samplers import Delivery


class DrawCounts:
    """Counts of the paid rows. A row is fresh if neither it nor its key was seen before.

    Attributes:
        draws: Draws from each source.
        taken: Those of them that did not repeat a row of that source.
        found: Fresh rows by source and cell, with a last column for all other rows taken.
        exposure: The sum over a source's draws of the rows taken before, which with the number of
            repeats estimates its size.
        have: Different rows in hand, by cell.
    """

    def __init__(self, sources: int, cells: int) -> None:
        self.draws: Ints = np.zeros(sources, np.int64)
        self.taken: Ints = np.zeros(sources, np.int64)
        self.found: Ints = np.zeros((sources, cells + 1), np.int64)
        self.exposure = np.zeros(sources)
        self._held = np.zeros(cells + 1, np.int64)
        self.have: Ints = self._held[:-1]
        self._useless = cells
        self._nobody = sources
        # For each entity: the first-listed source that has given it, and its cell there.
        self._holder = np.empty(0, np.int32)
        self._cell = np.empty(0, np.int32)

    def record(self, source: int, delivery: Delivery) -> tuple[Ints, Ints | None]:
        """Count a delivery, and return its fresh rows by cell and the entities that are new."""
        paid, cells, entities = delivery
        self.exposure[source] += paid * (self.taken[source] + (len(cells) - 1) / 2)
        self.draws[source] += paid
        self.taken[source] += len(cells)
        if entities is None:
            fresh = self._by_cell(cells)
            self._held += fresh
        else:
            fresh, entities = self._identify(source, cells, entities)
        self.found[source] += fresh
        return fresh[:-1], entities

    def _identify(self, source: int, cells: Ints, entities: Ints) -> tuple[Ints, Ints]:
        """Where sources disagree about an entity, the first listed wins, as in the script."""
        self._make_room(int(entities.max(initial=-1)) + 1)
        entities, first = np.unique(entities, return_index=True)
        holders, given = self._holder[entities], cells[first]
        is_new, is_better = holders == self._nobody, holders > source
        self._held -= self._by_cell(self._cell[entities[is_better & ~is_new]])
        self._held += self._by_cell(given[is_better])
        self._holder[entities[is_better]] = source
        self._cell[entities[is_better]] = given[is_better]
        fresh = self._by_cell(given[is_new])
        fresh[-1] += len(cells) - is_new.sum()
        return fresh, entities[is_new]

    def _make_room(self, entities: int) -> None:
        if entities > len(self._holder):
            more = (0, 2 * entities - len(self._holder))
            self._holder = np.pad(self._holder, more, constant_values=self._nobody)
            self._cell = np.pad(self._cell, more)

    def _by_cell(self, cells: Ints) -> Ints:
        return np.bincount(cells, minlength=self._useless + 1)
