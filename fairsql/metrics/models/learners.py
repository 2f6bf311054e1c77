"""Fit a classifier to some rows of a sample, and score others."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa

from fairsql.core.arrays import Flags, Floats
from fairsql.core.progress import stage
from fairsql.errors import OptionError
from fairsql.metrics.coding import codes

# The commonest values of a text are categories, and the rest are one more.
_CATEGORIES = 100
_BINS = 250
# Half the usual number of trees at a higher rate: the same decisions in half the time.
_TREES, _RATE = 50, 0.15
_ROWS_PER_LEAF, _MOST_LEAVES = 400, 31
_SUREST = 1e-4


class Features:
    """A sample's columns, each DOUBLE or text, in the forms that learners take."""

    def __init__(self, columns: Mapping[str, "pa.ChunkedArray[Any]"]) -> None:
        self._columns = columns
        self.varying = [each for each in columns.values() if len(each.unique()) > 1]

    @cached_property
    def coded(self) -> Floats:
        """For trees, which would otherwise sort each column again in every fit."""
        coded = [codes(x, _BINS if is_number(x) else _CATEGORIES) for x in self.varying]
        return np.column_stack(coded).astype(np.float64)

    @cached_property
    def one_hot(self) -> Floats:
        """Text as one column for each value, and numbers scaled."""
        parts = [
            scaled(x.to_numpy()) if is_number(x) else _indicators(x) for x in self.varying
        ]  # fmt: skip
        return np.hstack(parts)

    @cached_property
    def frame(self) -> Any:
        """For pandas, with text as categoricals. Few learners take a column with no value."""
        frame = pa.table(dict(self._columns)).to_pandas()
        for name, column in self._columns.items():
            if not is_number(column):
                frame[name] = frame[name].astype("category")
            elif column.null_count == len(column):
                frame[name] = 0.0
        return frame


class Learner:
    """Boosted trees, or a clone of the user's own scikit-learn classifier."""

    def __init__(self, estimator: Any = None, *, must_weigh: bool = False) -> None:
        self._estimator = estimator
        self._takes_frames = find_spec("pandas") is not None
        self._weight_argument = "sample_weight" if estimator is None else weight_argument(estimator)
        self.name = "boosted trees" if estimator is None else type(_last(estimator)).__name__
        if must_weigh and self._weight_argument is None:
            raise OptionError(
                f"{self.name} takes no sample_weight, so it cannot learn from fair_weight. Use "
                "balance='rows'."
            )

    @stage("Fitting model {turn}")
    def scores(self, features: Features, target: Flags, weights: Floats, scored: Flags) -> Floats:
        """The log-odds of the `scored` rows, from a fit to the rows that have a weight."""
        rows = weights > 0
        target, weights = target[rows], weights[rows]
        if not features.varying or len(np.unique(target)) < 2:
            return np.full(scored.sum(), _log_odds((weights @ target + 1) / (weights.sum() + 2)))
        options = {}
        if self._weight_argument and np.ptp(weights):
            options[self._weight_argument] = weights / weights.mean()

        def scores_from(model: Any, table: Any) -> Floats:
            with one_thread():
                model.fit(table[rows], target.astype(np.int64), **options)
                return _scores(model, table[scored])

        if self._estimator is None:
            return scores_from(_boosted_trees(features, len(target)), features.coded)
        refusal = ""
        if self._takes_frames:
            try:
                return scores_from(_seeded(self._estimator), features.frame)
            except (ValueError, TypeError) as error:
                # Most plain classifiers take neither text nor missing values.
                self._takes_frames, refusal = False, f" On a frame: {error}"
        try:
            return scores_from(_seeded(self._estimator), features.one_hot)
        except (ValueError, TypeError) as error:
            raise OptionError(
                f"The estimator {self.name} could not be fitted.{refusal} On numbers alone: {error}"
            ) from error


def auc(scores: Floats, inside: Flags, weights: Floats) -> tuple[float, float]:
    """The area under the ROC curve, and its standard error (DeLong)."""
    _, ranks = np.unique(scores, return_inverse=True)
    sides = [weights * side / (weights @ side) for side in (inside, ~inside)]
    ours, theirs = (np.bincount(ranks, side) for side in sides)
    beats = (np.cumsum(theirs) - theirs / 2)[ranks]
    beaten_by = (1 - np.cumsum(ours) + ours / 2)[ranks]
    area = float(sides[0] @ beats)
    variance = sides[0] ** 2 @ (beats - area) ** 2 + sides[1] ** 2 @ (beaten_by - area) ** 2
    return area, float(np.sqrt(variance))


def is_number(column: "pa.ChunkedArray[Any]") -> bool:
    return pa.types.is_floating(column.type)


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread gives the same figures everywhere, and on so few rows is no slower."""
    from sklearn.exceptions import ConvergenceWarning

    quietly = warnings.catch_warnings(category=ConvergenceWarning, action="ignore")
    with quietly, _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> Any:
    """Finding them takes longer than a small fit."""
    import sklearn.ensemble  # noqa: F401  So that its own pool is among them.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _boosted_trees(features: Features, rows: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=_TREES,
        learning_rate=_RATE,
        max_leaf_nodes=min(_MOST_LEAVES, 4 + rows // _ROWS_PER_LEAF),
        categorical_features=[not is_number(column) for column in features.varying],
        early_stopping=False,
        random_state=0,
    )


def _seeded(estimator: Any) -> Any:
    """A clone that gives the same model on every run."""
    from sklearn.base import clone

    model = clone(estimator)
    unset = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]  # fmt: skip
    return model.set_params(**dict.fromkeys(unset, 0))


def _scores(model: Any, rows: Any) -> Floats:
    """On the scale of log-odds where the model has one. It selects those above 0."""
    if hasattr(model, "predict_proba"):
        return _log_odds(model.predict_proba(rows)[:, 1])
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(rows), dtype=np.float64)
    return np.asarray(model.predict(rows), dtype=np.float64) * 2 - 1


def _log_odds(chances: Any) -> Floats:
    chances = np.clip(np.asarray(chances, dtype=np.float64), _SUREST, 1 - _SUREST)
    return np.asarray(np.log(chances / (1 - chances)))


def _last(estimator: Any) -> Any:
    return _last(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def weight_argument(estimator: Any) -> str | None:
    """The argument of `fit` that takes the rows' weights, through any pipeline."""
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _indicators(column: "pa.ChunkedArray[Any]") -> Floats:
    code = codes(column, _CATEGORIES)
    return np.asarray(np.eye(code.max() + 1)[code])


def scaled(numbers: Floats) -> Floats:
    """Two columns: the standard score, which is 0 where missing, and whether it is missing."""
    missing = np.isnan(numbers)
    numbers = numbers / (np.nanmax(np.abs(numbers)) or 1)
    scores = (numbers - np.nanmean(numbers)) / (np.nanstd(numbers) or 1)
    return np.column_stack([np.where(missing, 0, scores), missing])
