"""Pairs of attributes that give a group away together, though neither does alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

import numpy as np
import pyarrow as pa

from fairsql.core.arrays import Ints
from fairsql.metrics.coding import NULL, codes
from fairsql.metrics.proxies.counts import sum_by
from fairsql.metrics.proxies.strength import Crosstab
from fairsql.metrics.strata import MAX_GROUPS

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
    sensitive: Sequence["pa.ChunkedArray[Any]"],
    columns: Mapping[str, "pa.ChunkedArray[Any]"],
    strengths: Mapping[str, float],
    threshold: float,
) -> PairSearch:
    """A pair's strength is that of one attribute whose values are the cells of the pair's grid.

    The columns are those of one sample.
    """
    weak = [name for name in columns if strengths[name] <= threshold]
    if len(weak) < 2:
        return PairSearch()
    weak.sort(key=lambda name: (-strengths[name], name))
    margins, rows = [codes(column, MAX_GROUPS) for column in sensitive], len(sensitive[0])
    if len(margins) > 1:
        joint = np.unique(margins, axis=1, return_inverse=True)[1].ravel() + 1
        margins.append(np.where(np.all(margins, axis=0), joint, NULL))
    bins = max(2, math.isqrt(rows // _ROWS_PER_CELL))
    coded = ((name, codes(columns[name], bins)) for name in weak)
    varied = {name: code for name, code in coded if len(code) and np.ptp(code)}

    found = []
    for first, second in islice(combinations(varied, 2), MAX_PAIRS):
        alone = strengths[first], strengths[second]
        together = max(_strength(varied[first], varied[second], groups) for groups in margins)
        if together > threshold and together >= max(alone) + MIN_GAIN:
            found.append(ProxyPair((first, second), together, alone))
    found.sort(key=lambda pair: (-pair.strength, pair.attributes))
    possible = math.comb(len(varied), 2)
    return PairSearch(tuple(found), min(possible, MAX_PAIRS), possible, rows)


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
