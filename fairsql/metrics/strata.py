"""Who is in a table: each combination of sensitive values, and the group that it belongs to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from sqlglot import exp

from fairsql.core.arrays import Flags, Floats, Ints, add_up
from fairsql.core.groups import UNKNOWN, Group, group_label, group_order
from fairsql.core.text import listing
from fairsql.engines.engine import Engine
from fairsql.errors import LimitError
from fairsql.sql import syntax
from fairsql.sql.group_keys import totals_by

# Far above any real set of intersections, and low enough to refuse an identifier at once.
MAX_GROUPS = 10_000
# A stratum that lacks a value is no group, and needs room besides.
_MOST_STRATA = 2 * MAX_GROUPS


@dataclass(frozen=True, eq=False)
class Grouping:
    """Strata sorted into named groups. `of_stratum` is -1 where the group is unknown."""

    names: tuple[str, ...]
    of_stratum: Ints

    @classmethod
    def by(cls, keys: Sequence[str | None]) -> "Grouping":
        names = tuple(dict.fromkeys(key for key in keys if key is not None))
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
        return cls(names, np.array([numbers.get(key, -1) for key in keys], dtype=np.int64))

    def totals(self, by_stratum: Ints | Floats) -> Floats:
        return add_up(self.of_stratum + 1, by_stratum, len(self.names) + 1)[1:]


@dataclass(frozen=True, eq=False)
class Strata:
    """A stratum is one combination of the sensitive values as text, missing ones included."""

    sensitive: tuple[str, ...]
    values: tuple[Group, ...]
    rows: Ints
    weights: Floats | None = None

    @cached_property
    def groups(self) -> Grouping:
        """The intersections. A row that lacks any sensitive value is in none."""
        labels = map(group_label, self.values)
        return Grouping.by([None if label == UNKNOWN else label for label in labels])

    @cached_property
    def margins(self) -> tuple[Grouping, ...]:
        """The groups of each sensitive attribute by itself."""
        return tuple(self._by([place]) for place in range(len(self.sensitive)))

    @cached_property
    def groupings(self) -> tuple[Grouping, ...]:
        """The margins, the intersections of each two attributes, and those of all of them."""
        places = range(len(self.sensitive))
        pairs = map(self._by, combinations(places, 2))
        return *self.margins, *pairs, *[self.groups] * (len(places) > 2)

    def _by(self, places: Sequence[int]) -> Grouping:
        parts = [tuple(each[place] for place in places) for each in self.values]
        known = sorted({part for part in parts if None not in part}, key=group_order)
        numbers = {part: number for number, part in enumerate(known)}
        of_stratum = np.array([numbers.get(part, -1) for part in parts], dtype=np.int64)
        return Grouping(tuple(map(group_label, known)), of_stratum)

    @cached_property
    def any_known(self) -> Flags:
        return np.array([any(v is not None for v in each) for each in self.values], dtype=bool)

    @property
    def sizes(self) -> dict[str, int]:
        """The rows of each known group."""
        totals = map(int, self.groups.totals(self.rows))
        return dict(zip(self.groups.names, totals, strict=True))

    @property
    def sizes_with_unknown(self) -> dict[str, int]:
        sizes = self.sizes
        if unknown := int(self.rows.sum()) - sum(sizes.values()):
            sizes[UNKNOWN] = unknown
        return sizes

    @property
    def shares(self) -> dict[str, float]:
        totals = self.groups.totals(self.rows if self.weights is None else self.weights)
        shares = totals / (totals.sum() or 1)
        if self.weights is not None:
            # The last digits of a sum of floats depend on the order of adding.
            shares = shares.round(10)
        return dict(zip(self.groups.names, shares.tolist(), strict=True))

    def capped(self, limits: Mapping[str, int]) -> "Strata":
        """The same strata, with at most so many rows in each listed group."""
        most = np.array([*(limits.get(name, np.inf) for name in self.groups.names), np.inf])
        rows = np.minimum(self.rows, most[self.groups.of_stratum]).astype(np.int64)
        return Strata(self.sensitive, self.values, rows)


def find_strata(
    engine: Engine, table: str, sensitive: Mapping[str, exp.Expr], weight: exp.Expr | None = None
) -> Strata:
    """Count a table's strata. `sensitive` gives each attribute's value in the table."""
    texts = [syntax.cast(value.copy(), "VARCHAR") for value in sensitive.values()]
    sums = [syntax.count_rows()]
    if weight is not None:
        sums.append(syntax.fill("coalesce(sum(CAST($w AS DOUBLE)), 0)", w=weight))
    found = engine.fetch(totals_by(texts, sums, table).limit(_MOST_STRATA + 1, copy=False))
    width = len(texts)
    if len(found) > _MOST_STRATA or sum(None not in row[:width] for row in found) > MAX_GROUPS:
        raise too_many_groups(sensitive)
    found.sort(key=lambda row: group_order(row[:width]))
    return Strata(
        tuple(sensitive),
        tuple(row[:width] for row in found),
        np.array([row[width] for row in found], dtype=np.int64),
        None if weight is None else np.array([row[-1] for row in found], dtype=np.float64),
    )


def too_many_groups(sensitive: Iterable[str]) -> LimitError:
    return LimitError(
        f"The sensitive {listing(sensitive)} would make more than {MAX_GROUPS:,} groups, which "
        "is the limit. Use fewer attributes, or bands such as {'over_40': 'age >= 40'}."
    )
