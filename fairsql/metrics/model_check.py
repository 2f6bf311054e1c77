"""What models make of a table: whether one can tell the groups apart, and how fair another is.

Every figure comes from held-out rows: each fold is predicted by a model fitted to the others.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlglot import exp

from fairsql.core.arrays import Floats, Ints
from fairsql.core.groups import UNKNOWN
from fairsql.metrics.coding import codes
from fairsql.metrics.intervals import SMALL_GROUP, Mass
from fairsql.metrics.measured_table import MeasuredTable, comparable
from fairsql.metrics.models.gaps import GAP_KINDS
from fairsql.metrics.models.learners import Features, Learner, auc, is_number, one_thread, scaled
from fairsql.metrics.outcomes import Outcomes
from fairsql.metrics.rate_figures import prediction_figures
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key

if TYPE_CHECKING:
    import pyarrow as pa

# At this size an AUC is good to about 0.005, and a parity gap to about 0.01.
SAMPLE_ROWS = 30_000
FOLDS = 3
# The commonest values of a text are categories, and the rest are one more.
_CATEGORIES = 50
# The adversary is fitted for each of the largest groups against all the others: for more of them
# where it is a goal.
_GROUPS_REPORTED, _GROUPS_GUARDED = 6, 40
_Z = 1.96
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


def check_adversary(data: MeasuredTable, seed: int) -> dict[str, Any]:
    """The highest AUC with which the `attributes` together predict a group, and its interval."""
    groups, _, weights, features = _sample(data, None)
    aucs = _adversary(features, groups, weights, seed, _GROUPS_GUARDED)
    ends = [(value - _Z * error, value + _Z * error) for value, error in aucs.values()]
    return {
        "auc": max((value for value, _ in aucs.values()), default=None),
        "interval": np.max(ends, axis=0).clip(0, 1).round(4).tolist() if ends else None,
        "by_group": {group: value for group, (value, _) in aucs.items()},
    }


def _sample(data: MeasuredTable, label: exp.Expr | None) -> tuple[Any, Ints, Floats, Features]:
    """Each row's group, label or -1, and weight, and the features."""
    target = syntax.cast(exp.Null() if label is None else label.copy(), "INTEGER")
    weight = syntax.cast(data.row_weight(), "DOUBLE")
    # The rows are sorted by these, so two tables that differ in a feature get much the same folds.
    values = [group_key(data.sensitive), target, weight, *map(comparable, data.attributes)]
    sample = data.sample(values, SAMPLE_ROWS)
    groups = np.array([UNKNOWN if g is None else g for g in sample.column(0).to_pylist()], object)
    labels = np.nan_to_num(sample.column(1).to_numpy(), nan=-1).astype(np.int64)
    features = Features({name: sample[name] for name in sample.column_names[3:]})
    return groups, labels, sample.column(2).to_numpy(), features


def _scores(data: MeasuredTable, label: exp.Expr | None, seed: int) -> dict[str, Any]:
    groups, labels, weights, features = _sample(data, label)
    aucs = _adversary(features, groups, weights, seed, _GROUPS_REPORTED)
    scores: dict[str, Any] = {
        "rows": len(groups),
        "adversary_auc": max((value for value, _ in aucs.values()), default=None),
        "adversary_auc_by_group": {group: value for group, (value, _) in aucs.items()},
        **dict.fromkeys(["accuracy", "disparate_impact_ratio", *_GAPS]),
    }
    if min((labels == 0).sum(), (labels == 1).sum()) >= SMALL_GROUP:
        scores |= _standard_model(features.varying, labels, groups, weights, seed)
    return scores


def _adversary(
    features: Features, groups: Any, weights: Floats, seed: int, most: int
) -> dict[str, tuple[float, float]]:
    """By group, the AUC and standard error of boosted trees, which find leaks across columns."""
    known = (groups != UNKNOWN) & (weights > 0)
    sizes = Counter(groups[known])
    attacked = [g for g, n in sizes.most_common(most) if min(n, known.sum() - n) >= SMALL_GROUP]
    if not features.varying:
        return dict.fromkeys(attacked, (0.5, 0.0))
    folds = np.random.default_rng(seed).permutation(len(groups)) % FOLDS
    aucs: dict[str, tuple[float, float]] = {}
    for group in attacked:
        if aucs and len(sizes) == 2:
            aucs[group] = aucs[attacked[0]]
            continue
        inside, scores = groups == group, np.zeros(len(groups))
        for scored in (folds == fold for fold in range(FOLDS)):
            scores[scored] = Learner().scores(features, inside, (known & ~scored) * 1.0, scored)
        area, error = auc(scores[known], inside[known], weights[known])
        aucs[group] = round(area, 4), error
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
        if is_number(column):
            parts.append(sparse.csr_array(scaled(column.to_numpy())))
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
    found = prediction_figures(Outcomes(cells))
    gaps = {kind.key: found[kind.key] for kind in GAP_KINDS.values()}
    rates = {
        name: {g: rate for g, rate in found[name]["by_group"].items() if g != UNKNOWN}
        for name in ("selection_rate", "true_positive_rate", "false_positive_rate")
    }
    return {"accuracy": found["accuracy"]["overall"], **gaps, "rates": rates}


def _held_out(model: Any, rows: Any, target: Any, seed: int) -> Floats:
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed % 2**32)
    with one_thread():
        chances = cross_val_predict(model, rows, target, cv=folds, method="predict_proba")
    return np.asarray(chances[:, 1], dtype=np.float64)
