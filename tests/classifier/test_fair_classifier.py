import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import fairsql
from fairsql import FairClassifier
from tests.support.people import numbered, people

X = numbered(people(900)).to_pandas().drop(columns="income")
X["height"] += np.random.default_rng(1).integers(-15, 15, len(X))
Y = pd.Series(np.where(X["job"].isin(["Cook", "Smith"]), "high", "low"))
QUICK = {"sensitive": "sex", "model_check": False}


def trees():
    return HistGradientBoostingClassifier(max_iter=5, learning_rate=0.5, max_leaf_nodes=4)


def encoded(last):
    text = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")
    return make_pipeline(make_column_transformer(text, remainder=StandardScaler()), last)


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.X_, self.y_, self.weights_, self.classes_ = X, y, sample_weight, np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


@pytest.fixture(scope="module")
def model():
    return FairClassifier(trees(), shares="equal", **QUICK).fit(X, Y)


def test_the_estimator_gets_what_wrangle_gives_less_the_columns_with_roles():
    frame = X.assign(badge=X["person_id"] * 2, w=np.where(X["sex"] == "Male", 1.0, 1.5))
    options = {"shares": "equal", "ids": "badge", "weight": "w", **QUICK}
    seen = FairClassifier(Recorder(), **options).fit(frame, Y).estimator_
    table = frame.assign(low=(Y == "low").astype(int))
    expected = fairsql.wrangle(table, list(table), label="low", **options).to_pandas()
    assert len(expected) < len(X)
    assert seen.X_.to_dict("list") == expected[["relationship", "height", "job"]].to_dict("list")
    assert list(seen.X_["relationship"].cat.categories) == ["Child", "Husband | Wife", "Single"]
    assert list(seen.y_ == "low") == list(expected["low"] == 1)
    assert seen.weights_ == pytest.approx(expected["w"] / expected["w"].mean())


def test_predictions_follow_the_rows_whatever_their_index(model):
    places = np.random.default_rng(0).integers(20, size=200)
    repeated = X.iloc[places]
    by_pairs = pd.MultiIndex.from_arrays([places, places], names=["job", "other"])
    for frame in (repeated, repeated.rename_axis("height"), repeated.set_axis(by_pairs)):
        assert list(model.predict(frame)) == list(Y.iloc[places])


def test_predict_needs_only_the_features_in_any_order_and_any_frame(model):
    features = X[["job", "height", "relationship"]]
    for given in (features, features.assign(extra=1), pl.from_pandas(features), X.to_numpy()):
        assert (model.predict_proba(given) == model.predict_proba(X)).all()


def test_one_row_is_prepared_as_it_is_among_others(model):
    for place in range(3):
        alone = model.prepare(X.iloc[[place]])
        pd.testing.assert_frame_equal(alone, model.prepare(X).iloc[[place]].reset_index(drop=True))


def test_an_unseen_category_is_missing_to_the_estimator(model):
    rows = pd.DataFrame({"job": ["Cook", "Pilot"], "height": None, "relationship": "Cousin"})
    assert model.prepare(rows).isna().to_numpy().tolist() == [[True, True, False], [True] * 3]
    assert model.predict(rows)[0] == "high"


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 2, 3],
        ["label", "a.b", 'it\'s "x"; --', ""],
        ["s", "Job", "JOB", "job"],
        ["s", 1, "1", ("a", 2)],
    ],
)
@pytest.mark.slow
def test_columns_may_have_any_labels(labels):
    frame = X.drop(columns="person_id").set_axis(labels, axis=1)
    model = FairClassifier(trees(), sensitive=labels[0], model_check=False).fit(frame, Y)
    assert list(model.predict(frame.iloc[:, :0:-1])) == list(Y)
    assert "Husband | Wife" in set(model.prepare(frame).iloc[:, 0])


def test_every_kind_of_column_reaches_the_estimator_alike_in_fit_and_predict():
    frame = X[["sex"]].assign(
        flag=[True, False, None] * 300,
        count=pd.array([1, None, 3] * 300, "Int64"),
        code=pd.Categorical([10, 20, 30] * 300),
        day=pd.to_datetime(["2020-01-01", "2021-01-01", None] * 300),
        span=pd.to_timedelta(["2 days", None, "3 h"] * 300),
        nothing=None,
        twin=(X["sex"] == "Male").astype(float),
    )
    model = FairClassifier(Recorder(), **QUICK).fit(frame, Y)
    seen = model.estimator_.X_
    pd.testing.assert_frame_equal(model.prepare(frame), seen)
    assert [kind.kind for kind in seen.dtypes] == list("ffOMmOf")
    assert list(map(int, seen["code"].cat.categories)) == [10, 20, 30]
    assert seen["span"].equals(frame["span"].astype(seen["span"].dtype))
    assert set(seen["twin"]) == {0}
    assert trees().fit(seen.drop(columns=["day", "span"]), Y).n_features_in_ == 5


def test_classes_that_read_alike_stay_apart():
    y = X["job"].map({"Clerk": "a", "Cook": "A", "Nurse": "a ", "Smith": "?"})
    assert list(FairClassifier(trees(), sensitive="sex").fit(X, y).predict(X)) == list(y)


def test_the_published_method_can_prepare_the_rows():
    model = FairClassifier(trees(), sensitive="sex", method="published", strategy="proxy")
    assert len(model.fit(X, Y).predict(X.iloc[[0, 0, 1]])) == 3
    assert model.summary_["method"] == "published"


def test_the_options_of_wrangle_are_parameters():
    model = FairClassifier(trees(), sensitive="sex", tolerance=0.1)
    parameters = clone(model).set_params(seed=3, estimator__max_iter=7).get_params()
    defaults = inspect.signature(fairsql.wrangle).parameters
    assert [parameters[n] for n in ("tolerance", "seed", "estimator__max_iter")] == [0.1, 3, 7]
    assert parameters["min_retained"] == defaults["min_retained"].default
    assert "joins" not in parameters
    with pytest.raises(TypeError, match="Did you mean 'tolerance'"):
        FairClassifier(trees(), sensitive="sex", tolerence=0.1)


def test_it_has_the_methods_that_its_estimator_has():
    model = FairClassifier(encoded(LinearSVC()), **QUICK).fit(X, Y)
    assert not hasattr(model, "predict_proba")
    assert list(model.decision_function(X) > 0) == list(Y == "low")


@pytest.mark.slow
def test_a_pickle_holds_no_rows(model):
    assert (pickle.loads(pickle.dumps(model)).predict_proba(X) == model.predict_proba(X)).all()
    longer = clone(model).fit(pd.concat([X] * 20).assign(person_id=range(18_000)), [*Y] * 20)
    # The rows take over 40 bytes each.
    assert len(pickle.dumps(longer)) < 2 * 18_000


def test_an_unmet_goal_is_a_warning():
    with pytest.warns(UserWarning, match="Shares are unmet"):
        FairClassifier(Recorder(), shares="equal", min_retained=0.99, **QUICK).fit(X, Y)


def test_bad_input_is_named(model):
    with pytest.raises(ValueError, match="X lacks 'job'"):
        model.predict(X.drop(columns="job"))
    with pytest.raises(ValueError, match="several columns named 'job'"):
        model.predict(X[["job", "job", "height", "relationship"]])
    with pytest.raises(fairsql.SourceError, match=r"'height'.*'tall'"):
        model.predict(X.assign(height="tall"))
    with pytest.raises(fairsql.OptionError, match="No column 'gender' in X"):
        FairClassifier(trees(), sensitive="gender").fit(X, Y)
    with pytest.raises(ValueError, match="no column besides"):
        FairClassifier(trees(), **QUICK).fit(X[["sex", "person_id"]], Y)


@pytest.mark.slow
def test_it_works_in_a_pipeline_and_in_searches_on_two_processes():
    fair = FairClassifier(encoded(LogisticRegression()), sensitive="sex")
    pipeline = Pipeline([("copy", FunctionTransformer(pd.DataFrame.copy)), ("fair", fair)])
    scores = cross_val_score(pipeline, X, Y, cv=2, n_jobs=2, scoring="roc_auc", error_score="raise")
    assert scores.tolist() == [1, 1]
    # Only a model that may keep the proxy can tell the wives.
    grid = {"fair__proxy_threshold": [0.25, None], "fair__estimator__logisticregression__C": [1, 9]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    search.fit(X, X["relationship"] == "Wife")
    assert (search.best_params_["fair__proxy_threshold"], search.best_score_) == (None, 1)
    assert search.cv_results_["mean_test_score"].min() < 0.9


@pytest.mark.slow
def test_importing_fairsql_does_not_import_the_classifier():
    code = "import sys, fairsql; assert not {'sklearn', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_column_that_happened_to_be_whole_takes_fractions_and_larger_numbers():
    frame = X[["sex"]].assign(rooms=np.arange(len(X), dtype=np.int16) % 7)
    frame["height"] = people(900)["height"].to_numpy().round().astype(int)
    model = FairClassifier(Recorder(), proxy_threshold=0.35, **QUICK).fit(frame, Y)
    pd.testing.assert_frame_equal(model.prepare(frame), model.estimator_.X_)
    bins = sorted(set(model.estimator_.X_["height"]))
    new = pd.DataFrame({"rooms": [2.5, 1e6], "height": [100.5, 250.5]})
    found = pickle.loads(pickle.dumps(model)).prepare(new).to_dict("list")
    assert found == {"rooms": [2.5, 1e6], "height": [bins[0], bins[-1]]}
    assert 1 < len(bins) < 10
