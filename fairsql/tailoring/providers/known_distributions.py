"""What is known of the sources before anything is paid."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsql.core.arrays import Flags, Floats, Ints
from fairsql.tailoring.providers.samplers import DrawOrder


@dataclass(frozen=True, eq=False)
class Overlap:
    """Every known row by entity, since paying for one makes all its copies stale.

    Attributes:
        starts: Where each entity's rows start in `positions`.
        positions: For each row, its place in the flattened matrix of sources by cells and one more.
    """

    starts: Ints
    positions: Ints

    @classmethod
    def of(cls, tables: Mapping[int, DrawOrder], cells: int) -> Self:
        entities = np.concatenate([np.asarray(table.entities) for table in tables.values()])
        positions = np.concatenate(
            [table.cells.astype(int) + source * (cells + 1) for source, table in tables.items()]
        )
        starts = np.concatenate([[0], np.bincount(entities).cumsum()])
        return cls(starts, positions[entities.argsort(kind="stable")])

    def rows_of(self, entities: Ints) -> Ints:
        entities = entities[entities < len(self.starts) - 1]
        first = self.starts[entities]
        sizes = self.starts[entities + 1] - first
        places = np.repeat(first - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        return np.asarray(self.positions[places])


@dataclass(eq=False)
class KnownDistributions:
    """The distributions of the sources that are `known`. The others' entries say nothing.

    Attributes:
        sizes: The rows of each known table. Infinite for any other source.
        fresh: For a table, its rows of each cell that are still fresh, and in a last column the
            rest. For an endless source, the shares of these.
    """

    known: Flags
    sizes: Floats
    fresh: Floats
    overlap: Overlap | None = None

    @classmethod
    def blank(cls, sources: int, cells: int) -> Self:
        unknown = np.zeros(sources, bool)
        return cls(unknown, np.full(sources, np.inf), np.zeros((sources, cells + 1)))

    def add_table(self, source: int, rows: Ints) -> None:
        self.known[source], self.sizes[source], self.fresh[source] = True, rows.sum(), rows

    def add_endless(self, source: int, shares: Floats) -> None:
        self.known[source], self.fresh[source, :-1] = True, shares

    def strike(self, source: int, rows: Ints, entities: Ints | None) -> None:
        """These fresh rows by cell, or these new entities, have now been paid for."""
        if self.overlap is not None and entities is not None:
            np.subtract.at(self.fresh.reshape(-1), self.overlap.rows_of(entities), 1.0)
        elif self.sizes[source] < np.inf:
            self.fresh[source, :-1] -= rows

    def most(self) -> Floats:
        """The rows of each cell that all sources together could give."""
        possible = ~self.known[:, None] | (self.fresh > 0)
        is_endless = (np.isinf(self.sizes)[:, None] & possible).any(axis=0)
        rows = self.fresh[np.isfinite(self.sizes)].sum(axis=0)
        if self.overlap is not None:
            preferred = self.overlap.positions[self.overlap.starts[:-1]] % self.fresh.shape[1]
            rows = np.bincount(preferred, minlength=self.fresh.shape[1])
        return np.where(is_endless, np.inf, rows)[:-1]
