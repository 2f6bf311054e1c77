"""A sample's columns as small whole numbers, with 0 for a missing value."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairsql.core.arrays import Ints, quantile_bins

NULL = 0


def codes(column: "pa.ChunkedArray[Any]", most: int) -> Ints:
    """At most so many codes: quantile bins of numbers, or the commonest texts and the rest."""
    present = column.is_valid().to_numpy()
    ranks = pc.rank(column.drop_null(), tiebreaker="dense").to_numpy().astype(np.int64) - 1
    sizes = np.bincount(ranks)
    code: Ints = np.arange(len(sizes))
    if len(sizes) > most and pa.types.is_floating(column.type):
        code = quantile_bins(sizes, most, len(ranks))
    elif len(sizes) > most:
        code = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), most - 1)
    found = np.full(len(column), NULL, dtype=np.int64)
    found[present] = np.unique(code, return_inverse=True)[1][ranks] + 1
    return found
