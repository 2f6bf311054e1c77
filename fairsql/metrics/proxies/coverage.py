"""What a table without a strong proxy has shown, given how small its groups are."""

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.core.text import in_words, unmeasured
from fairsql.metrics.proxies.strength import MIN_ROWS, Crosstab
from fairsql.metrics.strata import Strata


def proxy_goal(threshold: float, strata: Strata) -> tuple[bool, str]:
    """Where no strength is above the threshold: whether that meets the goal, and in what words."""
    goal, small = f"proxy_threshold={threshold:g}", []
    for name, margin in zip(strata.sensitive, strata.margins, strict=True):
        sizes = margin.totals(strata.rows)
        if not _copy_would_score(sizes):
            reason = f"no group of {name} has {MIN_ROWS} rows inside it and {MIN_ROWS} outside"
            return False, f"{unmeasured(goal, reason)} Add rows, or set proxy_threshold=None."
        small += [margin.names[g] for g in np.flatnonzero((sizes > 0) & (sizes < MIN_ROWS))]
    return True, f"{goal} (too few rows to test: {in_words(small, 5)})" if small else goal


def _copy_would_score(sizes: Floats) -> bool:
    groups = np.flatnonzero(sizes)
    copy = Crosstab(groups, groups, sizes[groups], np.ones(len(sizes)), len(sizes))
    return any(table.scores().any() for table in filter(None, [copy, copy.in_runs()]))
