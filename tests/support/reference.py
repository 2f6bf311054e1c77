"""The default method's figures, from plain rows in pandas, sharing no code with fairsql."""

import math

import numpy as np
import pandas as pd


def figures(frame: pd.DataFrame, sensitive: list[str], person: str | None = None) -> dict:
    """What `measure` reports, and each attribute's information."""
    names = [name for name in frame if name != person]
    known = frame[sensitive].notna().all(axis=1).to_numpy()
    group = np.where(known, frame.groupby(sensitive, dropna=False).ngroup(), -1)
    margins = [pd.factorize(frame[name])[0] for name in sensitive]
    people = None if person is None else pd.factorize(frame[person])[0]
    sizes = frame[sensitive].value_counts()
    result = {
        "rows": len(frame),
        "shares": {" & ".join(map(str, key)): n / sizes.sum() for key, n in sizes.items()},
        "null_ratio": float(frame[names].isna().to_numpy().mean()),
        "proxies": {},
        "afd": {},
        "information": {},
    }
    for name in names:
        value = pd.factorize(frame[name], sort=True)[0] + 1
        counts = np.bincount(value)[1:]
        result["information"][name] = float((counts * np.log2(counts.sum() / counts)).sum())
        if name not in sensitive:
            ordered = frame[name].dtype.kind in "iufM"
            result["proxies"][name] = _strength(value, margins, ordered, people)
            result["afd"][name] = _crosstab(value, group).max(axis=1).sum() / len(frame)
    return result


def _crosstab(value: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Rows by value and known group. Value 0 is NULL, and group -1 is unknown."""
    shape = value.max() + 1, group.max() + 2
    cells = np.bincount(value * shape[1] + group + 1, minlength=shape[0] * shape[1])
    return cells.reshape(shape)[:, 1:]


def _strength(value, margins, ordered, people) -> float:
    if people is not None:
        first = ~pd.DataFrame({"person": people, "value": value}).duplicated().to_numpy()
        value, margins = value[first], [margin[first] for margin in margins]
    views = [value]
    if ordered:
        sizes = np.bincount(value, np.max(margins, axis=0) >= 0).astype(int)
        sizes[0] = 0
        n = max(1, sizes.sum())
        bins = (sizes.cumsum() - sizes) * min(100, math.isqrt(n)) // n + 1
        views.append(np.where(value > 0, bins[value], 0))
    tables = [_crosstab(view, margin) for view in views for margin in margins]
    return max(_mu_plus(rows) for table in tables for rows in (table, table[1:]))


def _mu_plus(table: np.ndarray) -> float:
    sizes = table.sum(axis=1)
    table = np.vstack([table[sizes > 1], table[sizes == 1].sum(axis=0)])
    table = table[table.sum(axis=1) > 0]
    sizes = table.sum(axis=1)
    n, k = int(sizes.sum()), len(table)
    best = 0.0
    for inside in table.T:
        if 1 < k < n and min(inside.sum(), n - inside.sum()) >= 30:
            mean, means = inside.sum() / n, inside / sizes
            unexplained = (sizes * means * (1 - means)).sum() / (n * mean * (1 - mean))
            score = 1 - unexplained * (n - 1) / (n - k)
            if score >= 5 * math.sqrt(2 * (k - 1) / ((n - 1) * (n - k))):
                best = max(best, float(score))
    return best
