"""Measure a table: its groups' shares, and how much each attribute gives them away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from fairsql.engines.engine import Engine
from fairsql.metrics.proxies.counts import Counts
from fairsql.metrics.proxies.strength import strength
from fairsql.metrics.proxies.value_counter import CountRequest, ValueCounter
from fairsql.metrics.strata import Strata, find_strata
from fairsql.sql import syntax
from fairsql.sql.columns import Column


@dataclass(frozen=True)
class Figures:
    """What is measured of one attribute. `information` is in bits."""

    strength: float
    afd: float
    information: float
    nulls: int

    @classmethod
    def of(cls, counts: Counts) -> Self:
        return cls(strength(counts), counts.afd, counts.information, counts.nulls)


@dataclass(frozen=True, eq=False)
class Measurement:
    """A table's groups, and the figures of each of its attributes. Its `ids` are no proxies."""

    strata: Strata
    attributes: Mapping[str, Figures]
    ids: Sequence[str] = ()

    @property
    def rows(self) -> int:
        return int(self.strata.rows.sum())

    @property
    def groups(self) -> dict[str, int]:
        """The rows of each group, with the unknown group where there is one."""
        return self.strata.sizes_with_unknown

    @property
    def shares(self) -> dict[str, float]:
        return self.strata.shares

    @property
    def proxies(self) -> dict[str, float]:
        return {name: self.attributes[name].strength for name in self._others}

    @property
    def afd(self) -> dict[str, float]:
        return {name: self.attributes[name].afd for name in self._others}

    @property
    def null_ratio(self) -> float:
        cells = self.rows * len(self.attributes)
        return sum(each.nulls for each in self.attributes.values()) / cells if cells else 0.0

    @property
    def _others(self) -> list[str]:
        return [name for name in self.attributes if name not in (*self.strata.sensitive, *self.ids)]

    def to_dict(self) -> dict[str, Any]:
        names = ("rows", "groups", "shares", "proxies", "afd", "null_ratio")
        return {name: getattr(self, name) for name in names}


def measure(
    engine: Engine,
    table: str,
    attributes: Sequence[Column],
    sensitive: Sequence[str],
    *,
    person: str | None = None,
    weight: str | None = None,
    held_in: Sequence[str] | None = None,
    ids: Sequence[str] = (),
) -> Measurement:
    """Measure a table that the engine holds.

    Args:
        attributes: The columns to measure. A sensitive one among them counts toward the null ratio,
            but is no proxy.
        sensitive: The columns whose intersections are the groups. There must be at least one.
        person: The column that identifies a person, where a person can have many rows.
        weight: The column by which shares are weighted. Nothing else is.
        held_in: The column that holds each sensitive attribute's group, where that is another.
    """
    values = dict(zip(sensitive, map(syntax.column, held_in or sensitive), strict=True))
    strata = find_strata(engine, table, values, syntax.column(weight) if weight else None)
    counter = ValueCounter(engine, table, tuple(values.values()), strata, person, ids)
    counted = ((each, (syntax.column(each.name),)) for each in attributes)
    counts = counter.counts(
        [CountRequest(*each, length=counter.length_to_count(*each)) for each in counted]
    )
    figures = zip(attributes, map(Figures.of, counts), strict=True)
    return Measurement(strata, {column.name: each for column, each in figures}, ids)
