"""The audit's metrics equal Fairlearn's and AIF360's, with and without weights."""

import numpy as np
import pandas as pd
import pytest

import fairsql
from tests.support.data import adult

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module", params=["adult", "german"])
def people(request, data):
    """`male`, `good` and `guess` are 0 or 1, and `w` is a weight."""
    if request.param == "adult":
        rows = adult().to_pandas()
        columns = rows.sex == "Male", rows.income == ">50K", rows.education_num > 12, rows.fnlwgt
    else:
        rows = pd.read_csv(data / "german" / "german.data", sep=" ", header=None)
        columns = rows[8] != "A92", rows[20] == 1, rows[1] < 25, rows[4] / 1000
    frame = pd.DataFrame(dict(zip(["male", "good", "guess", "w"], columns, strict=True)))
    return frame.astype({"male": int, "good": int, "guess": int, "w": float})


def audited(people, weight):
    return fairsql.audit(
        people, sensitive="male", label="good", prediction="guess", weight=weight, reweigh=True
    )


def close(expected):
    return pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("weight", [None, "w"])
def test_metrics_equal_fairlearns(people, weight):
    metrics = pytest.importorskip("fairlearn.metrics")
    summary = audited(people, weight).to_dict()
    found, weights = summary["prediction"], people[weight] if weight else None
    given = {"sensitive_features": people.male, "sample_weight": weights}
    for name in ("selection_rate", "true_positive_rate", "false_positive_rate"):
        frame = metrics.MetricFrame(
            metrics=getattr(metrics, name), y_true=people.good, y_pred=people.guess,
            sensitive_features=people.male, sample_params={"sample_weight": weights},
        )  # fmt: skip
        assert found[name]["by_group"] == close(frame.by_group.rename(str).to_dict())
        assert found[name]["overall"] == close(frame.overall)
        assert found[name]["difference"] == close(frame.difference())
        assert found[name]["ratio"] == close(frame.ratio())
    theirs = {
        "statistical_parity_difference": metrics.demographic_parity_difference,
        "disparate_impact_ratio": metrics.demographic_parity_ratio,
        "equalised_odds_difference": metrics.equalized_odds_difference,
        "equalised_odds_ratio": metrics.equalized_odds_ratio,
    }
    for name, metric in theirs.items():
        assert found[name] == close(metric(people.good, people.guess, **given))
        if name in summary["label"]:
            assert summary["label"][name] == close(metric(people.good, people.good, **given))


@pytest.mark.parametrize("weight", [None, "w"])
def test_metrics_and_weights_equal_aif360s(people, weight):
    metrics = pytest.importorskip("aif360.metrics")
    from aif360.algorithms.preprocessing import Reweighing
    from aif360.datasets import BinaryLabelDataset

    truth = BinaryLabelDataset(
        df=people, label_names=["good"], protected_attribute_names=["male"],
        instance_weights_name=weight,
    )  # fmt: skip
    guessed = truth.copy(deepcopy=True)
    guessed.labels = people[["guess"]].to_numpy(dtype=float)
    sides = {"unprivileged_groups": [{"male": 0}], "privileged_groups": [{"male": 1}]}
    of_label = metrics.BinaryLabelDatasetMetric(truth, **sides)
    of_guess = metrics.ClassificationMetric(truth, guessed, **sides)
    result = audited(people, weight)
    label, guess = result.to_dict()["label"], result.to_dict()["prediction"]

    def by_group(rate):
        return close({"0": rate(privileged=False), "1": rate(privileged=True)})

    assert label["base_rate"]["by_group"] == by_group(of_label.base_rate)
    for name in ("selection_rate", "true_positive_rate", "false_positive_rate", "accuracy"):
        assert guess[name]["by_group"] == by_group(getattr(of_guess, name))
    for ours, theirs in ((label, of_label), (guess, of_guess)):
        ratio, difference = theirs.disparate_impact(), theirs.statistical_parity_difference()
        assert ours["statistical_parity_difference"] == close(abs(difference))
        assert ours["disparate_impact_ratio"] == close(min(ratio, 1 / ratio))
    assert guess["equalised_odds_difference"] == close(of_guess.equalized_odds_difference())
    expected = Reweighing(**sides).fit_transform(truth).instance_weights
    np.testing.assert_allclose(result.to_arrow()["fair_weight"], expected, rtol=1e-9)
