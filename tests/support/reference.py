"""The default method's figures, from plain rows in pandas, sharing no code with fairsql."""

import math
from itertools import combinations

import numpy as np
import pandas as pd


def figures(frame: pd.DataFrame, sensitive: list[str], person: str | None = None) -> dict:
    """What `measure` reports, and each attribute's information."""
    names = [name for name in frame if name != person]
    known = frame[sensitive].notna().all(axis=1).to_numpy()
    group = np.where(known, frame.groupby(sensitive, dropna=False).ngroup(), -1)
    margins = [pd.factorize(frame[name], sort=True)[0] for name in sensitive]
    crossed = [
        frame.groupby(list(some)).ngroup().fillna(-1).to_numpy(int)
        for some in {*combinations(sensitive, 2), tuple(sensitive)}
        if len(some) > 1
    ]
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
            result["proxies"][name] = _strength(frame[name], margins, crossed, people)
            result["afd"][name] = _crosstab(value, group).max(axis=1).sum() / len(frame)
    return result


def _crosstab(value: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Rows by value and known group. Value 0 is NULL, and group -1 is unknown."""
    shape = value.max() + 1, group.max() + 2
    cells = np.bincount(value * shape[1] + group + 1, minlength=shape[0] * shape[1])
    return cells.reshape(shape)[:, 1:]


def _strength(column, margins, crossed, people) -> float:
    """Of the amounts that text can hold, this reads only bare numbers."""
    value = pd.factorize(column, sort=True)[0] + 1
    if people is not None:
        first = ~pd.DataFrame({"person": people, "value": value}).duplicated().to_numpy()
        column, value = column[first], value[first]
        margins, crossed = ([each[first] for each in part] for part in (margins, crossed))
    known = np.max(margins, axis=0) >= 0
    views = [value]
    if column.dtype.kind in "iufMm":
        views.append(_bins(value, known))
    elif (np.bincount(value, known)[1:] == 1).sum() > min(100, math.isqrt(known[value > 0].sum())):
        views.append(_bins(value, known))
        numbers = pd.to_numeric(column, errors="coerce")
        if numbers.notna().sum() * 2 >= column.notna().sum():
            views.append(_bins(pd.factorize(numbers, sort=True)[0] + 1, known))
    own, joint = (
        [_crosstab(view, each)[start:] for view in views for each in part for start in (0, 1)]
        for part in (margins, crossed)
    )
    return max(map(_mu_plus, [*own, *joint, *map(_runs, own)]))


def _quantiles(sizes: np.ndarray, bins: int) -> np.ndarray:
    return (sizes.cumsum() - sizes) * bins // max(1, sizes.sum())


def _bins(value: np.ndarray, known: np.ndarray) -> np.ndarray:
    sizes = np.bincount(value, known).astype(int)
    sizes[0] = 0
    bins = _quantiles(sizes, min(100, math.isqrt(max(1, sizes.sum())))) + 1
    return np.where(value > 0, bins[value], 0)


def _runs(table: np.ndarray) -> np.ndarray:
    sizes = table.sum(axis=0)
    if (sizes > 0).sum() <= 20 and sizes[sizes < 30].sum() < 30:
        return table
    run = _quantiles(sizes, 4)
    return np.column_stack([table[:, run == each].sum(axis=1) for each in range(4)])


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
