"""Goals about a model hold for the classifier's own predictions, on people whom it never saw."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fairsql
from fairsql import FairClassifier
from tests.support.data import adult


def applicants(rows, seed):
    """Men are hired more, partly for a network that mostly they have."""
    random = np.random.default_rng(seed)
    male = random.random(rows) < 0.5
    skill, network = random.normal(size=rows), random.normal(size=rows) + 0.8 * male
    hired = skill + 0.7 * network + random.normal(0, 0.7, rows) > 0.9
    frame = pd.DataFrame({"sex": np.where(male, "M", "F"), "skill": skill, "network": network})
    return frame, np.where(hired, "hired", "refused")


X, Y = applicants(6_000, 0)
NEW, NEW_Y = applicants(40_000, 1)


def rates(model, frame=NEW):
    return pd.Series(model.predict(frame) == "hired").groupby(frame["sex"].to_numpy()).mean()


def fitted(estimator=None, **options):
    return FairClassifier(estimator or LogisticRegression(), sensitive="sex", **options).fit(X, Y)


@pytest.mark.slow
@pytest.mark.parametrize("balance", ["rows", "weights"])
def test_a_selection_gap_is_closed(balance):
    estimator = make_pipeline(StandardScaler(), LogisticRegression())
    plain = fitted(estimator, model_check=False)
    fair = fitted(estimator, max_selection_gap=0.05, balance=balance)
    assert np.ptp(rates(plain)) > 0.15
    assert np.ptp(rates(fair)) < 0.07
    assert fair.score(NEW, NEW_Y) > plain.score(NEW, NEW_Y) - 0.07
    assert (fair.summary_["rows"] == len(X)) == (balance == "weights")
    assert list(fair.prepare(X)) == ["skill", "network"]


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
def test_the_stated_share_is_selected_at_the_stated_ratio(estimator):
    found = rates(fitted(estimator, min_impact_ratio=0.8, positive="hired", select=0.15))
    assert found.mean() == pytest.approx(0.15, abs=0.015)
    assert found.min() / found.max() > 0.75


@pytest.mark.slow
def test_a_goal_can_be_searched_over():
    def evenness(model, frame, _):
        return -np.ptp(rates(model, frame))

    model = FairClassifier(LogisticRegression(), sensitive="sex")
    grid = {"max_selection_gap": [None, 0.05]}
    search = GridSearchCV(model, grid, cv=2, n_jobs=2, scoring=evenness, error_score="raise")
    assert search.fit(X, Y).best_params_ == {"max_selection_gap": 0.05}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_impact_ratio": 0.8}, "favourable value"),
        ({"positive": "fired"}, "not among the classes: 'hired', 'refused'"),
        (
            {"estimator": KNeighborsClassifier(), "balance": "weights", "max_selection_gap": 0.05},
            "takes no sample_weight",
        ),
    ],
)
def test_what_cannot_be_met_is_refused(options, message):
    with pytest.raises(fairsql.OptionError, match=message):
        fitted(**options)


@pytest.mark.slow
def test_a_selection_gap_is_closed_on_adult_test(data):
    train, test = (adult((file,)).to_pandas() for file in ("adult.data", "adult.test"))
    income, true = train.pop("income"), test.pop("income")
    options = {"sensitive": "sex", "max_selection_gap": 0.05, "proxy_threshold": None}
    model = FairClassifier(HistGradientBoostingClassifier(random_state=0), **options)
    predicted = pd.Series(model.fit(train, income).predict(test.drop(columns="sex")))
    assert np.ptp((predicted == ">50K").groupby(test["sex"]).mean()) < 0.06
    assert (predicted == true).mean() > 0.84
