"""What models make of a table: whether one can tell the groups apart, and how fair another is.

Every figure comes from held-out rows: each fold is predicted by a model fitted to the others.
"""

from __future__ import annotations

import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlglot import exp

from fairsql.core.arrays import Floats, Ints
from fairsql.core.groups import UNKNOWN
from fairsql.metrics.coding import codes
from fairsql.metrics.intervals import SMALL_GROUP, Mass
from fairsql.metrics.measured_table import MeasuredTable, comparable
from fairsql.metrics.outcomes import Outcomes
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key

if TYPE_CHECKING:
    import pyarrow as pa

# At this size an AUC is good to about 0.005, and a parity gap to about 0.01.
SAMPLE_ROWS = 30_000
FOLDS = 3
# The commonest values of a text are categories, and the rest are one more.
_CATEGORIES = 50
# The adversary is fitted for each of the largest groups against all the others.
_GROUPS_ATTACKED = 6
# A smaller rise in a gap may be the luck of the folds.
_NOTICEABLE = 0.01
_GAPS = ("statistical_parity_difference", "equalised_odds_difference")


def check_models(
    before: MeasuredTable, after: MeasuredTable | None, label: exp.Expr | None, seed: int = 0
) -> dict[str, Any]:
    """Fit the same models to two tables, whose `attributes` are the features.

    `label` gives 1, 0 or NULL in both. `less_fair` lists the gaps that are wider in `after`.
    """
    first = _scores(before, label, seed)
    second = after and _scores(after, label, seed)
    less_fair = [
        gap
        for gap in _GAPS
        if second
        and None not in (first[gap], second[gap])
        and second[gap] > first[gap] + _NOTICEABLE
    ]
    return {"before": first, "after": second, "less_fair": less_fair}


def _scores(data: MeasuredTable, label: exp.Expr | None, seed: int) -> dict[str, Any]:
    target = syntax.cast(exp.Null() if label is None else label.copy(), "INTEGER")
    weight = syntax.cast(data.row_weight(), "DOUBLE")
    # The rows are sorted by these, so two tables that differ in a feature get much the same folds.
    values = [group_key(data.sensitive), target, weight, *map(comparable, data.attributes)]
    sample = data.sample(values, SAMPLE_ROWS)
    groups = np.array([UNKNOWN if g is None else g for g in sample.column(0).to_pylist()], object)
    labels = np.nan_to_num(sample.column(1).to_numpy(), nan=-1).astype(np.int64)
    features = [column for column in sample.columns[3:] if len(column.unique()) > 1]
    aucs = _adversary(features, groups, seed)
    scores: dict[str, Any] = {
        "rows": sample.num_rows,
        "adversary_auc": max(aucs.values(), default=None),
        "adversary_auc_by_group": aucs,
        **dict.fromkeys(["accuracy", "disparate_impact_ratio", *_GAPS]),
    }
    if min((labels == 0).sum(), (labels == 1).sum()) >= SMALL_GROUP:
        scores |= _standard_model(features, labels, groups, sample.column(2).to_numpy(), seed)
    return scores


def _adversary(features: list[pa.ChunkedArray[Any]], groups: Any, seed: int) -> dict[str, float]:
    """Gradient-boosted trees, which find leaks that take several columns."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    known = groups != UNKNOWN
    sizes = Counter(groups[known]).most_common(_GROUPS_ATTACKED)
    attacked = [g for g, size in sizes if min(size, known.sum() - size) >= SMALL_GROUP]
    if not features:
        return dict.fromkeys(attacked, 0.5)
    is_text = [not _is_number(column) for column in features]
    columns = [x.to_numpy() if _is_number(x) else codes(x, _CATEGORIES) for x in features]
    # Trees cannot bin a column that is empty in a fold, so a missing number is the lowest one.
    rows = np.nan_to_num(np.column_stack(columns)[known].astype(float), nan=-1e300)
    model = HistGradientBoostingClassifier(
        max_iter=60, learning_rate=0.2, categorical_features=is_text, early_stopping=False,
        random_state=0,
    )  # fmt: skip
    aucs: dict[str, float] = {}
    for group in attacked:
        if aucs and len(set(groups[known])) == 2:
            aucs[group] = aucs[attacked[0]]
            continue
        inside = groups[known] == group
        aucs[group] = round(float(roc_auc_score(inside, _held_out(model, rows, inside, seed))), 4)
    return aucs


def _standard_model(
    features: list[pa.ChunkedArray[Any]], labels: Ints, groups: Any, weights: Floats, seed: int
) -> dict[str, Any]:
    """Logistic regression on one-hot text and scaled numbers."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    known = labels >= 0
    parts = [sparse.csr_array(np.ones((len(labels), 1)))]
    for column in features:
        if _is_number(column):
            parts.append(sparse.csr_array(_scaled(column.to_numpy())))
        else:
            code = codes(column, _CATEGORIES)
            parts.append(sparse.csr_array((np.ones(len(code)), (np.arange(len(code)), code))))
    rows = sparse.hstack(parts, format="csr")[known]
    predicted = _held_out(LogisticRegression(max_iter=500), rows, labels[known], seed) >= 0.5
    cells: dict[str, dict[Any, Mass]] = {}
    for group, y, guess, w in zip(
        groups[known], labels[known], predicted, weights[known], strict=True
    ):
        cell, matrix = (int(y), int(guess)), cells.setdefault(group, {})
        matrix[cell] = matrix.get(cell, Mass()) + Mass(1, float(w), float(w * w))
    found = Outcomes(cells).of_prediction()
    gaps = {name: found[name] for name in ("disparate_impact_ratio", *_GAPS)}
    return {"accuracy": found["accuracy"]["overall"], **gaps}


def _held_out(model: Any, rows: Any, target: Any, seed: int) -> Floats:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from threadpoolctl import threadpool_limits

    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed % 2**32)
    quietly = warnings.catch_warnings(category=ConvergenceWarning, action="ignore")
    # One thread gives the same figures everywhere, and on so few rows is no slower.
    with quietly, threadpool_limits(1):
        chances = cross_val_predict(model, rows, target, cv=folds, method="predict_proba")
    return np.asarray(chances[:, 1], dtype=np.float64)


def _scaled(numbers: Floats) -> Floats:
    """Two columns: the standard score, which is 0 where missing, and whether it is missing."""
    missing = np.isnan(numbers)
    numbers = numbers / (np.nanmax(np.abs(numbers)) or 1)
    scores = (numbers - np.nanmean(numbers)) / (np.nanstd(numbers) or 1)
    return np.column_stack([np.where(missing, 0, scores), missing])


def _is_number(column: pa.ChunkedArray[Any]) -> bool:
    return str(column.type) == "double"
