"""scikit-learn's own checks. They pass arrays with no groups, so an adapter trains on a frame."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import estimator_checks_generator

from fairsql import FairClassifier
from fairsql.classifier.given_columns import GivenColumns, as_frame

pytestmark = pytest.mark.slow

NOT_APPLICABLE = {
    "check_array_api_input": "Rows are prepared in DuckDB, and so cannot stay on another device.",
    # scikit-learn keeps this one out of its generator, but runs it on its own estimators.
    "check_dataframe_column_names_consistency": "Columns are found by name, in any order.",
}


class OnFrames(FairClassifier):
    """Adds a sensitive column for `fit`, and then knows only the columns that it was given."""

    def fit(self, X, y):
        frame = as_frame(X)
        super().fit(frame.assign(sex=np.arange(len(frame)) % 2), y)
        self._columns, self.n_features_in_ = GivenColumns.of(frame), frame.shape[1]
        return self


CHECKS = [
    pytest.param(estimator, check, id=name)
    for estimator, check in estimator_checks_generator(
        OnFrames(LogisticRegression(), sensitive="sex")
    )
    if (name := getattr(check, "func", check).__name__) not in NOT_APPLICABLE
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_it_passes(estimator, check):
    check(estimator)
