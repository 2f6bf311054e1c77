"""The array types of this package. Matrices have a row for each source and a column for each cell.

A cell is a kind of row that the demand tells apart: a group, or with margins a combination of
their values. The number after the last cell stands for every row that is of no use.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Reals: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
