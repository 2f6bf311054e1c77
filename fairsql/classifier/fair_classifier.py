"""`FairClassifier`: `wrangle` in `fit`, and its fitted plan in `predict`."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fairsql.classifier.given_columns import GivenColumns, InputError, as_frame
from fairsql.classifier.model_frame import ModelFrame
from fairsql.core.arrays import Floats, Ints
from fairsql.core.names import resolve_name
from fairsql.core.progress import stage
from fairsql.core.text import listing, suggestion
from fairsql.core.values import as_text
from fairsql.errors import OptionError
from fairsql.metrics.models.learners import weight_argument
from fairsql.metrics.positives import label_outcome
from fairsql.options.declaration import declared
from fairsql.options.hints import Hints
from fairsql.options.kinds import is_list
from fairsql.results.transformed import FittedPlan
from fairsql.sql import syntax
from fairsql.verbs.wrangle import wrangle

if TYPE_CHECKING:
    import pandas as pd

# `fit` supplies the first four, and one frame leaves nothing to integrate.
_LEFT_OUT = {"sources", "target", "label", "estimator", *declared(Hints)} - {"require"}
_OPTIONS = {
    name: each.replace(annotation=each.empty)
    for name, each in inspect.signature(wrangle).parameters.items()
    if name not in _LEFT_OUT
}
_NAMING_COLUMNS = ("sensitive", "keep", "ids", "weight", "require")


def _with_options(signature: inspect.Signature) -> inspect.Signature:
    leading = [signature.parameters[name] for name in ("self", "estimator")]
    return signature.replace(parameters=[*leading, *_OPTIONS.values()])


def _estimator_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class FairClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Trains a clone of `estimator` on what `wrangle` makes of a frame.

    Args:
        estimator: A scikit-learn classifier. Goals about a model are aimed at it.
        sensitive: The column or columns that define the groups. `predict` does not need them.
        options: Those of `wrangle` that apply to one table. Each is a parameter to scikit-learn.

    Attributes:
        estimator_: The trained clone.
        plan_: The fitted plan, which prepares the rows to predict.
        summary_: The wrangle's `to_dict()`. The label there is a class's place in `classes_`.
        threshold_: With `select`, the least score that is selected. Otherwise None.
    """

    def __init__(self, estimator: Any, *, sensitive: object, **options: Any) -> None:
        if wrong := next((name for name in options if name not in _OPTIONS), None):
            raise TypeError(
                f"FairClassifier has no option {wrong!r}. {suggestion(wrong, _OPTIONS)}"
            )
        self.estimator = estimator
        for name, each in _OPTIONS.items():
            setattr(self, name, options.get(name, each.default))
        self.sensitive = sensitive

    # scikit-learn finds the parameters in the signature.
    __init__.__signature__ = _with_options(inspect.signature(__init__))  # type: ignore[attr-defined]

    def fit(self, X: Any, y: Any) -> Self:
        """Warns of each goal that is unmet."""
        frame = as_frame(X)
        classes, codes = _classes(y, frame)
        columns = GivenColumns.of(frame)
        table = columns.table(frame, columns.labels)
        categorical = [name for name, kind in table.dtypes.items() if kind.name == "category"]
        options = self._options(columns)
        positive = _positive(classes, codes, options["positive"])
        is_aimed = options["model_check"] is not False and options["method"] == "default"
        if positive and is_aimed:
            options["estimator"] = self.estimator
        # A ratio must have its favourable class stated, and `wrangle` says so.
        may_default = is_aimed and options["min_impact_ratio"] is None
        if positive and (may_default or options["positive"] is not None):
            options["positive"] = positive
        label = syntax.Names(columns.labels).new("label")
        table[label] = codes

        result = wrangle(table, list(table), label=label, infer_joins=False, **options)
        with closing(result.engine):
            rows, plan, summary = result.to_arrow(), result.fitted_plan, result.to_dict()
        features = {n: columns.labels[n] for n in result.plan.features(label) if n in table}
        if not features:
            raise InputError("X has no column besides the sensitive, identifier and weight ones.")
        model_frame = ModelFrame.of(rows, features, categorical)
        plan = _taking_fractions(plan, [n for n, c in model_frame.features.items() if c.is_whole])
        added = next((name for name in rows.column_names if name not in table), None)
        weights = self._weights(rows, added, result.plan.weight)
        estimator = clone(self.estimator)
        with stage("Fitting the estimator"):
            estimator.fit(model_frame.frame(rows), classes[rows[label].to_numpy()], **weights)

        self._columns, self._model_frame = columns, model_frame
        self.estimator_, self.plan_, self.summary_ = estimator, plan, summary
        self.classes_, self.n_features_in_ = estimator.classes_, frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(each, str) for each in frame.columns):
            self.feature_names_in_ = np.asarray(frame.columns, dtype=object)
        self.threshold_: float | None = None
        if options["select"] is not None:
            self._set_threshold(frame, classes[positive], options["select"], result.plan.weight)
        for sentence in result.unmet:
            warnings.warn(sentence, stacklevel=2)
        return self

    def predict(self, X: Any) -> Any:
        """A class for each row, in the order of the rows."""
        features = self.prepare(X)
        if self.threshold_ is None:
            return self.estimator_.predict(features)
        is_selected = self._scores(features) >= self.threshold_
        return self.classes_[np.where(is_selected, self._selected, 1 - self._selected)]

    @_estimator_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        features = self.prepare(X)
        return self.estimator_.predict_proba(features)

    @_estimator_has("predict_log_proba")  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        features = self.prepare(X)
        return self.estimator_.predict_log_proba(features)

    @_estimator_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        features = self.prepare(X)
        return self.estimator_.decision_function(features)

    def prepare(self, X: Any) -> pd.DataFrame:
        """The frame that `estimator_` gets for these rows."""
        check_is_fitted(self)
        table = self._columns.table(X, self._model_frame.features)
        return self._model_frame.frame(self.plan_.prepare(table))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.string = True
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.non_deterministic = inner.non_deterministic
        if inner.classifier_tags is not None:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
        return tags

    def _options(self, columns: GivenColumns) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _OPTIONS}
        options |= {name: columns.name(options[name]) for name in _NAMING_COLUMNS}
        if isinstance(options["bands"], dict):
            options["bands"] = columns.name(options["bands"])
        # `wrangle` would look for a column with a like name.
        for role in _NAMING_COLUMNS:
            for name in options[role] if is_list(options[role]) else [options[role]]:
                if isinstance(name, str):
                    resolve_name(name, list(columns.labels), "column", f"X, for {role}")
        return options

    def _weights(self, rows: Any, fair: str | None, survey: str | None) -> dict[str, Floats]:
        """The arguments that give the estimator `fair_weight`, or else the survey's weights."""
        column, argument = fair or survey, weight_argument(self.estimator)
        if fair and argument is None:
            raise OptionError(
                "The estimator takes no sample_weight, so it cannot learn from fair_weight. Use "
                "balance='rows'."
            )
        if column is None or argument is None:
            return {}
        weights = np.nan_to_num(rows[column].cast("double").to_numpy())
        return {argument: weights / weights.mean()}

    def _set_threshold(
        self, frame: pd.DataFrame, positive: Any, share: float, weight: str | None
    ) -> None:
        """The score that this share of all the given people reach, those who were dropped too."""
        scoring = ("predict_proba", "decision_function")
        if len(self.classes_) != 2 or not any(hasattr(self.estimator_, m) for m in scoring):
            raise OptionError(
                "select needs two classes, and an estimator with predict_proba or "
                "decision_function. Leave it out."
            )
        self._selected = int(self.classes_[1] == positive[0])
        weights = None
        if weight is not None:
            weights = self._columns.table(frame, [weight])[weight].to_numpy(float, na_value=0)
        scores = self._scores(self.prepare(frame))
        cut = np.quantile(-scores, share, method="inverted_cdf", weights=weights)
        self.threshold_ = -float(cut)

    def _scores(self, features: pd.DataFrame) -> Floats:
        """The higher, the likelier the positive class."""
        if hasattr(self.estimator_, "predict_proba"):
            return np.asarray(self.estimator_.predict_proba(features)[:, self._selected])
        return np.asarray(self.estimator_.decision_function(features) * (2 * self._selected - 1))


def _taking_fractions(plan: FittedPlan, names: Collection[str]) -> FittedPlan:
    """To scikit-learn a number is a number, even where training's all happened to be whole."""
    (table,) = plan.saved.tables
    columns = tuple(replace(c, type="DOUBLE") if c.name in names else c for c in table.columns)
    return FittedPlan(replace(plan.saved, tables=(replace(table, columns=columns),)))


def _classes(y: Any, frame: pd.DataFrame) -> tuple[Any, Ints]:
    """The classes, and each row's place among them. As text, two classes could be taken for one."""
    if y is None:
        raise InputError("FairClassifier requires y to be passed, but the target y is None.")
    y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
    check_consistent_length(frame, y)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"y has only one class, {listing(classes.tolist())}. It needs two or more."
        )
    return classes, codes


def _positive(classes: Any, codes: Ints, stated: Any) -> list[int]:
    """The places of the positive classes, by the rule that `wrangle` has for a label's values."""
    texts = list(map(as_text, classes.tolist()))
    rarest_first = tuple(texts[place] for place in np.argsort(np.bincount(codes), kind="stable"))
    wanted = () if stated is None else tuple(stated) if is_list(stated) else (stated,)
    outcome = label_outcome(rarest_first, wanted)
    if wanted and outcome is None:
        raise OptionError(f"positive={stated!r} is not among the classes: {listing(texts)}.")
    return [texts.index(text) for text in outcome.positive] if outcome else []
