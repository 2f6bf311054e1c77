"""The features that alone all but give away the label, as one recorded afterwards does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from fairsql.core.arrays import Flags, Floats
from fairsql.metrics.coding import codes
from fairsql.metrics.intervals import SMALL_GROUP
from fairsql.metrics.models.learners import auc

# A feature with this AUC by itself is more likely a copy of the label than a cause of it.
_GIVEAWAY = 0.98
_LEVELS = 100


def label_giveaways(
    features: Mapping[str, "pa.ChunkedArray[Any]"], positive: Flags, learns: Flags, judged: Floats
) -> dict[str, float]:
    """Each with its AUC. Rates by value come from the rows that `learns` marks, and are tried on
    the others, to which `judged` gives a weight.
    """
    rows, found = judged > 0, {}
    if not learns.any() or min((rows & positive).sum(), (rows & ~positive).sum()) < SMALL_GROUP / 2:
        return {}
    for name, column in features.items():
        code = codes(column, _LEVELS)
        positives = np.bincount(code, learns & positive) + positive[learns].mean()
        rates = positives / (np.bincount(code, learns) + 1)
        area, _ = auc(rates[code][rows], positive[rows], judged[rows])
        if area >= _GIVEAWAY:
            found[name] = round(area, 4)
    return found
