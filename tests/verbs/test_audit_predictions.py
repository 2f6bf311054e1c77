"""Predictions with no label, scores, and numbers, against Fairlearn, scikit-learn and SciPy."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fairlearn import metrics
from scipy import stats
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import fairsql
from fairsql import OptionError

GOALS = {"max_selection_gap": 0.9, "max_opportunity_gap": 0.9, "max_odds_gap": 0.9}


@pytest.fixture(scope="module")
def people():
    random, size = np.random.default_rng(0), 1000
    race = random.choice([*"abc"], size)
    pay = random.lognormal(10, 0.4, size) + 3000 * (race == "a")
    score = random.beta(2, 3 - (race == "a"), size)
    return pd.DataFrame(
        {
            "race": race,
            "y": (random.random(size) < score) * 1,
            "score": score,
            "guess": (score > 0.6) * 1,
            "pay": pay,
            "offer": pay + random.normal(0, 2000, size) - 1500 * (race == "c"),
            "w": random.lognormal(0, 0.5, size),
        }
    )


def audited(frame, **options):
    """Of the columns, only those with a role are audited."""
    roles = [options.get(role) for role in ("label", "prediction", "weight")]
    return fairsql.audit(frame[["race", *filter(None, roles)]], sensitive="race", **options)


def check(found, metric, people, truth, guess, weight=None):
    frame = metrics.MetricFrame(
        metrics=metric, y_true=truth, y_pred=guess, sensitive_features=people.race,
        sample_params={"sample_weight": weight and people[weight]},
    )  # fmt: skip
    assert found["by_group"] == pytest.approx(frame.by_group.to_dict(), rel=1e-9)
    assert found["overall"] == pytest.approx(frame.overall, rel=1e-9)
    assert found["difference"] == pytest.approx(frame.difference(), rel=1e-9)
    assert found["ratio"] is None or found["ratio"] == pytest.approx(frame.ratio(), rel=1e-9)
    for group, (low, high) in found["intervals"].items():
        assert low < frame.by_group[group] < high


@pytest.mark.parametrize("weight", [None, "w"])
def test_decisions_need_no_label_but_the_goals_that_do_are_unmet(people, weight):
    result = audited(people, prediction="guess", weight=weight, **GOALS)
    summary = result.to_dict()
    found = summary["prediction"]
    check(found["selection_rate"], metrics.selection_rate, people, people.y, people.guess, weight)
    assert (summary["label"], found["equalised_odds_difference"]) == (None, None)
    assert summary["met"] == ["max_selection_gap=0.9"]
    assert [sentence.endswith("there is no label.") for sentence in result.unmet] == [True, True]
    assert "true positive" not in (str(result) + result.to_html()).lower()


def test_with_no_label_positive_names_the_favourable_prediction(people):
    frame = people.assign(verdict=np.where(people.guess, "refused", "approved"))
    ratio = metrics.demographic_parity_ratio(
        people.y, 1 - people.guess, sensitive_features=people.race
    )
    for name, positive in (("verdict", "approved"), ("guess", False)):
        result = audited(frame, prediction=name, positive=positive, min_impact_ratio=0.99)
        assert f"is {ratio:.3f}" in result.unmet[0]
    nobody = audited(people.assign(guess=0), prediction="guess", positive=1, min_impact_ratio=0.8)
    assert "positive for nobody" in nobody.unmet[0]


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_score_is_cut_at_the_threshold(people, weight):
    options = {"label": "y", "prediction": "score", "threshold": 0.45, "weight": weight}
    found = audited(people, **options).to_dict()["prediction"]
    for name in ("selection_rate", "true_positive_rate", "false_positive_rate"):
        check(found[name], getattr(metrics, name), people, people.y, people.score >= 0.45, weight)
    check(found["mean"], metrics.mean_prediction, people, people.y, people.score, weight)


def test_a_score_at_the_threshold_is_selected_and_one_that_is_no_number_is_missing():
    scores = pa.array([0.7, 0.1, float("nan"), None, float("inf"), 0.1], pa.float32())
    table = pa.table({"race": [*"aaaabb"], "score": scores})
    found = fairsql.audit(table, sensitive="race", prediction="score", threshold=0.7).to_dict()
    assert found["prediction"]["selection_rate"]["by_group"] == {"a": 0.5, "b": 0.5}


@pytest.mark.parametrize("weight", [None, "w"])
def test_select_takes_the_highest_scores(people, weight):
    ranked = people.sort_values("score", ascending=False)
    weights = ranked.w if weight else pd.Series(1, ranked.index)
    last = (weights.cumsum() / weights.sum() - 0.2).abs().idxmin()
    selected = people.score >= people.score[last]
    found = audited(people, prediction="score", select=0.2, weight=weight).to_dict()["prediction"]
    check(found["selection_rate"], metrics.selection_rate, people, people.y, selected, weight)
    assert (people.score >= found["threshold"]).equals(selected)
    assert found["threshold"] not in set(people.score)


def test_equal_scores_fall_on_one_side_in_any_order_and_on_any_threads(people):
    frame = people.assign(score=(10 * people.score).round())
    shares = {cut: (frame.score >= cut).mean() for cut in set(frame.score)}
    cut = min(shares, key=lambda each: abs(shares[each] - 0.3))
    options = {"prediction": "score", "select": 0.3}
    first, second = (
        audited(frame.sample(frac=1, random_state=n), threads=n, **options).to_dict()["prediction"]
        for n in (1, 2)
    )
    assert first == second
    check(first["selection_rate"], metrics.selection_rate, people, people.y, frame.score >= cut)


def test_a_score_that_cannot_select_the_share_meets_no_goal(people):
    options = {"prediction": "score", "select": 0.2, "max_selection_gap": 0.1}
    (unmet,) = audited(people.assign(score=0.5), **options).unmet
    assert "so many scores are equal that 100.0% are selected" in unmet


@pytest.mark.parametrize("label", ["y", None])
def test_where_no_is_favourable_the_low_scores_are_selected(people, label):
    options = {"label": label, "prediction": "score", "positive": 0}
    for cut in ({"threshold": people.score.quantile(0.3)}, {"select": 0.3}):
        found = audited(people, **options, **cut).to_dict()["prediction"]["selection_rate"]
        check(found, metrics.selection_rate, people, people.y, people.score.rank() <= 300)


def mean_error(truth, guess, sample_weight=None):
    return np.average(guess - truth, weights=sample_weight)


@pytest.mark.parametrize("weight", [None, "w"])
def test_numbers_have_means_and_errors(people, weight):
    result = audited(people, label="pay", prediction="offer", weight=weight, **GOALS)
    summary = result.to_dict()
    check(summary["label"]["mean"], metrics.mean_prediction, people, people.pay, people.pay, weight)
    peers = [metrics.mean_prediction, mean_error, mean_absolute_error, root_mean_squared_error]
    for peer in peers:
        found = summary["prediction"][peer.__name__.removesuffix("_prediction")]
        check(found, peer, people, people.pay, people.offer, weight)
    assert summary["met"] == []
    assert ["needs a threshold or select" in each for each in result.unmet] == [True] * 3
    assert f"{summary['prediction']['mean_error']['by_group']['c']:,.0f}" in str(result)
    assert "Mean absolute error" in result.to_html()


def test_the_interval_of_a_mean_is_students_even_far_from_zero(people):
    frame = people[people.race != "b"].assign(pay=lambda f: f.pay / 1e4 + 1e8)
    found = audited(frame, label="pay").to_dict()["label"]["mean"]
    a, c = (frame.pay[frame.race == group] for group in "ac")
    expected = stats.ttest_1samp(a, 0).confidence_interval()
    assert found["intervals"]["a"] == pytest.approx(expected, abs=2e-4, rel=0)
    welch = stats.ttest_ind(a, c, equal_var=False).confidence_interval()
    assert found["difference_interval"] == pytest.approx(welch, abs=5e-4, rel=0)


def test_what_is_shared_has_no_mean_of_a_few_people(people):
    frame = people.assign(race=["d", *people.race[1:]], pay=[987654.0, *people.pay[1:]])
    result = audited(frame, label="pay")
    assert result.to_dict()["label"]["mean"]["by_group"]["d"] == 987654
    shared = json.loads(result.to_json())["label"]["mean"]
    others = frame[frame.race != "d"].groupby("race").pay.mean()
    assert (shared["overall"], shared["difference"]) == (None, pytest.approx(np.ptp(others)))
    assert (shared["by_group"]["d"], shared["by_group"]["a"] > 0) == (None, True)
    assert "987" not in str(result).replace(",", "")
    assert "987654" not in result.to_html().replace(",", "")


@pytest.mark.parametrize("lacking", ["pay", "offer"])
def test_the_shared_means_do_not_give_away_one_who_lacks_a_label_or_prediction(people, lacking):
    frame = people.assign(**{lacking: [np.nan, *people[lacking][1:]]})
    result, own = audited(frame, label="pay", prediction="offer"), frame.race[0]
    assert result.to_dict()["prediction"]["mean"]["by_group"][own] > 0
    shared = json.loads(result.to_json())["prediction"]["mean"]
    assert [group for group, mean in shared["by_group"].items() if mean is None] == [own]
    assert (shared["overall"], shared["intervals"][own]) == (None, None)
    assert f"The mean prediction of race = {own} is withheld" in str(result)


@pytest.mark.parametrize("roles", [("y", "guess"), ("pay", "offer")])
def test_an_erased_group_stays_at_zero_with_no_figure(people, roles):
    label, prediction = roles
    result = fairsql.audit(
        {"t": people[["race", *roles]]}, query="SELECT * FROM t WHERE race <> 'b'",
        sensitive="race", label=label, prediction=prediction, max_selection_gap=0.9,
    )  # fmt: skip
    summary = result.to_dict()
    assert (summary["erased"], summary["met"]) == (["b"], [])
    assert (
        list(summary["groups"]) == list(summary["shares"]) == list(summary["by_group"]) == [*"abc"]
    )
    assert summary["groups"]["b"] == summary["shares"]["b"] == summary["by_group"]["b"]["rows"] == 0
    figures = [*summary["label"].values(), *summary["prediction"].values()]
    rates = [each["by_group"] for each in figures if isinstance(each, dict) and "by_group" in each]
    assert [rate["b"] for rate in rates] == [None] * 5
    assert "could not be measured" in str(result)
    assert result.to_html().count("could not be measured") >= 4


def test_a_group_that_is_erased_before_its_intersections_are_known_stays_too(people):
    tables = {"t": people[["race", "y"]], "sides": pd.DataFrame({"y": [0, 1], "side": [*"LR"]})}
    query = "SELECT side FROM (FROM t WHERE race <> 'b') JOIN sides USING (y)"
    summary = fairsql.audit(tables, query=query, sensitive=["race", "side"]).to_dict()
    assert (summary["erased"], summary["groups"]["b"], len(summary["groups"])) == (["b"], 0, 5)


def test_the_cut_is_a_key_of_the_saved_job(people, tmp_path):
    frame = people[["race", "score"]]
    result = audited(frame, prediction="score", select=0.25, positive=True, min_impact_ratio=0.8)
    again = fairsql.run(result.save(tmp_path) / "job.toml", sources=frame)
    assert again.to_dict()["prediction"] == result.to_dict()["prediction"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.5}, "needs a column of scores"),
        ({"prediction": "score", "threshold": 0.5, "select": 0.2}, "Keep one"),
        ({"prediction": "score", "threshold": "high"}, "must be a number"),
        ({"prediction": "score", "select": 20}, "above 0 and below 1"),
        ({"prediction": "word", "threshold": 0.5}, "Name a column of numbers"),
        ({"prediction": "word"}, "not clear whom"),
        ({"prediction": "score", "threshold": 0.5, "positive": "hired"}, "True where a high"),
        ({"label": "y", "prediction": "score"}, "threshold=0.5"),
        ({"label": "huge"}, "too large"),
    ],
)
def test_a_prediction_that_cannot_be_read_says_what_to_write(people, options, message):
    frame = people.assign(word=people.race + "x", huge=people.pay * 1e200)
    with pytest.raises(OptionError, match=message):
        audited(frame, **options)
