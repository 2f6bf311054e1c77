"""The package's array types, and the sums over them that several stages need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def add_up(places: Ints, amounts: Ints | Floats, size: int) -> Floats:
    return np.bincount(places, amounts, size).astype(np.float64, copy=False)


def quantile_bins(sizes: Ints, bins: int, total: int) -> Ints:
    """Each value's bin from 0, given its rows. Ties go together, where the first of them falls.

    >>> quantile_bins(np.array([1, 5, 1, 1]), bins=4, total=8).tolist()
    [0, 0, 3, 3]
    """
    return np.asarray(np.minimum((np.cumsum(sizes) - sizes) * bins // total, bins - 1))
