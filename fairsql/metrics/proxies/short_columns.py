"""`wide_domains` in numpy, for the numbers of a table that has many columns and few rows.

Such a column is no longer than the cells of one attribute may be. Sorting it here takes a tenth of
the time of the engine's three statements.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from fairsql.core.arrays import Ints
from fairsql.metrics.coding import NULL
from fairsql.metrics.proxies.counts import Counts, bins_for
from fairsql.metrics.strata import Strata

NUMBER_TYPES = ("DOUBLE", "FLOAT", "BIGINT", "INTEGER")


def distinct_values(column: "pa.ChunkedArray[Any]") -> int:
    """Of those that are not missing. NaN may go uncounted."""
    values = np.sort(column.drop_null().to_numpy())
    return int(np.count_nonzero(values[1:] > values[:-1])) + bool(len(values))


def wide_counts(column: "pa.ChunkedArray[Any]", stratum: Ints, strata: Strata) -> Counts | None:
    """The counts of rows with these values and strata. None where a value is NaN, or none is."""
    values, width = column.drop_null().to_numpy(), len(strata.values)
    if not len(values) or np.isnan(values).any():
        return None
    is_missing = column.is_null().to_numpy()
    missing = np.bincount(stratum[is_missing], minlength=width)
    order = np.argsort(values)
    values, stratum = values[order], stratum[~is_missing][order]
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    sizes = np.diff(starts, append=len(values))

    known = np.concatenate([[0], np.cumsum(strata.any_known[stratum])])
    total = max(1, int(known[-1]))
    bins = bins_for(total)
    # Each bin's first value is the first that has so many people below it.
    firsts = np.searchsorted(known[starts] * bins, np.arange(bins) * total)
    edges = starts[np.unique(firsts[firsts < len(starts)])]
    code = np.repeat(np.arange(len(edges)), np.diff(edges, append=len(values)))
    by_bin = np.bincount(code * width + stratum, minlength=len(edges) * width)
    cells = _cells(missing, by_bin.reshape(-1, width))
    lowest = pa.array(values[edges] + 0)  # Never -0.0, as in `ranked`.
    binned = Counts(strata, *cells, np.ones(len(edges) + 1), True, lowest)

    profiles, repeats = _profiles(stratum, starts, sizes, width)
    return Counts(strata, *_cells(missing, profiles), np.append(1.0, repeats), wide_bins=binned)


def _profiles(stratum: Ints, starts: Ints, sizes: Ints, width: int) -> tuple[Ints, Ints]:
    """Each way in which a value's rows fall into the strata, and how many values have it."""
    singles = np.bincount(stratum[starts[sizes == 1]], minlength=width)
    several = np.flatnonzero(sizes > 1)
    # A sum of random numbers, one for each stratum, stands for a profile.
    marks = np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64)
    sums = np.add.reduceat(marks[stratum], starts)[several] if len(several) else several
    _, first, repeats = np.unique(sums, return_index=True, return_counts=True)
    examples = zip(starts[several[first]], sizes[several[first]], strict=True)
    found = [np.bincount(stratum[at : at + size], minlength=width) for at, size in examples]
    alone = np.eye(width, dtype=np.int64)[singles > 0]
    return np.vstack([alone, *found]), np.concatenate([singles[singles > 0], repeats])


def _cells(missing: Ints, by_code: Ints) -> tuple[Any, Any, Any, Any]:
    """A table of rows by code and stratum, as the sparse cells of `Counts`."""
    table = np.insert(by_code, NULL, missing, axis=0)
    value, stratum = np.nonzero(table)
    rows = table[value, stratum].astype(np.float64)
    return value, stratum, rows, rows
