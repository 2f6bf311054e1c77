"""Pairs of attributes that give a group away together, though neither does alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

import numpy as np

from fairsql.core.arrays import Ints
from fairsql.metrics.coding import NULL, codes
from fairsql.metrics.measured_table import MeasuredTable, comparable
from fairsql.metrics.proxies.counts import sum_by
from fairsql.metrics.proxies.strength import Crosstab
from fairsql.metrics.strata import MAX_GROUPS
from fairsql.sql.columns import Column
from fairsql.sql.group_keys import text_of

# At this size a strength near the threshold is good to about 0.01.
SAMPLE_ROWS = 20_000
# Every pair of 100 attributes. Past that, the strongest attributes are paired with all the others.
MAX_PAIRS = 4_950
# The grid of a pair's bins has about so many rows in a cell, if the two are unrelated.
_ROWS_PER_CELL = 10
# A pair must add this much, or an attribute just under the threshold would pair with anything.
MIN_GAIN = 0.05


@dataclass(frozen=True)
class ProxyPair:
    attributes: tuple[str, str]
    strength: float
    alone: tuple[float, float]

    def to_dict(self) -> dict[str, Any]:
        names, alone = list(self.attributes), list(self.alone)
        return {"attributes": names, "strength": self.strength, "alone": alone}


@dataclass(frozen=True)
class PairSearch:
    """The pairs found, the strongest first, among those `tried` in a sample of `rows`."""

    found: tuple[ProxyPair, ...] = ()
    tried: int = 0
    possible: int = 0
    rows: int = 0


def pair_proxies(
    data: MeasuredTable,
    columns: Sequence[Column],
    strengths: Mapping[str, float],
    threshold: float,
) -> PairSearch:
    """A pair's strength is that of one attribute whose values are the cells of the pair's grid."""
    weak = [column for column in columns if strengths[column.name] <= threshold]
    if len(weak) < 2:
        return PairSearch()
    weak.sort(key=lambda column: (-strengths[column.name], column.name))
    groups = list(map(text_of, data.sensitive))
    sample = data.sample([*groups, *map(comparable, weak)], SAMPLE_ROWS)
    margins = [codes(column, MAX_GROUPS) for column in sample.columns[: len(groups)]]
    bins = max(2, math.isqrt(sample.num_rows // _ROWS_PER_CELL))
    coded = zip(
        weak, (codes(column, bins) for column in sample.columns[len(groups) :]), strict=True
    )
    varied = {column.name: code for column, code in coded if len(code) and np.ptp(code)}

    found = []
    for first, second in islice(combinations(varied, 2), MAX_PAIRS):
        alone = strengths[first], strengths[second]
        together = max(_strength(varied[first], varied[second], groups) for groups in margins)
        if together > threshold and together >= max(alone) + MIN_GAIN:
            found.append(ProxyPair((first, second), together, alone))
    found.sort(key=lambda pair: (-pair.strength, pair.attributes))
    possible = math.comb(len(varied), 2)
    return PairSearch(tuple(found), min(possible, MAX_PAIRS), possible, sample.num_rows)


def _strength(first: Ints, second: Ints, groups: Ints) -> float:
    across, width = int(second.max()) + 1, int(groups.max()) + 1
    keys, (people,) = sum_by((first * across + second) * width + groups, np.ones(len(groups)))
    cell, group = np.divmod(keys, width)
    known = group != NULL
    complete = known & (cell // across != NULL) & (cell % across != NULL)
    repeats = np.ones(cell.max() + 1)
    views = [known] if (known == complete).all() else [known, complete]
    tables = (Crosstab(cell[v], group[v], people[v], repeats, width) for v in views)
    return round(float(max(table.scores().max() for table in tables)), 12)
