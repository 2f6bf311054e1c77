"""Each goal, judged by a learner that is trained outside fairsql, on people whom it never saw."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import fairsql
from tests.support.people import FEATURES, JOB, applicants, decisions, spread
from tests.support.replay import bag, replay, rows

SEEN, UNSEEN = applicants(), applicants(40_000, seed=1)
HIRED = UNSEEN["hired"] == "yes"
slow = pytest.mark.slow


def wrangle(people=SEEN, **options):
    return fairsql.wrangle({"people": people}, list(people), **JOB | options)


def selected_under(result, people=UNSEEN):
    return decisions(result.to_pandas(), result.transform(people).to_pandas())


@pytest.fixture(scope="module")
def result():
    return wrangle(max_selection_gap=0.05)


def test_another_learner_meets_the_selection_goal_and_selects_as_many(result):
    before, after = decisions(SEEN, UNSEEN), selected_under(result)
    assert spread(before, UNSEEN["sex"]) > 0.15
    assert spread(after, UNSEEN["sex"]) < 0.05
    assert after.mean() == pytest.approx(before.mean(), abs=0.03)
    assert (after == HIRED).mean() > (before == HIRED).mean() - 0.05
    assert result.fair


def test_the_verdict_leads_with_the_model_and_its_intervals_hold_the_truth(result):
    check = result.to_dict()["model_check"]
    for side, table in (("before", SEEN), ("after", result.to_pandas())):
        low, high = check[side]["intervals"]["statistical_parity_difference"]
        assert low <= spread(decisions(table, UNSEEN), UNSEEN["sex"]) <= high
    assert check["people"]["check"] + check["people"]["tuning"] == len(SEEN)
    first_lines = "\n".join(str(result).splitlines()[:12])
    for part in ("Met: max_selection_gap=0.05", "Accuracy", "Selection gap", "Adversary's AUC"):
        assert part in first_lines
        assert part.replace("'", "&#39;") in result.to_html()


def test_the_script_the_ledger_and_the_job_give_the_same_real_rows(result, tmp_path):
    assert bag(result) < bag(fairsql.integrate(SEEN, list(SEEN)))
    assert rows(replay(result, tmp_path)) == rows(result)
    assert rows(fairsql.run(tmp_path / "job.toml", threads=1)) == rows(result)
    last = result.to_dict()["steps"][-1]
    assert last["name"].startswith("Tilt the rows")
    assert last["groups"] == result.to_pandas()["sex"].value_counts().to_dict()
    assert result.transform(SEEN).to_arrow().num_rows == len(SEEN)


def test_the_front_trades_gap_for_accuracy_and_has_a_plan_of_columns_alone(result):
    front = result.to_dict()["alternatives"]
    gaps = [each["model"]["statistical_parity_difference"] for each in front]
    assert gaps == sorted(gaps)
    assert not front[-1]["interventions"]
    whole = next(each for each in result.alternatives if each.plan.tilt is None)
    assert whole.to_arrow().num_rows == len(SEEN)
    assert spread(selected_under(whole), UNSEEN["sex"]) < 0.07


def test_weights_keep_every_row_and_meet_the_shares_too(tmp_path):
    result = wrangle(max_selection_gap=0.05, shares="equal", balance="weights")
    table = result.to_pandas()
    assert list(table) == [*SEEN, "fair_weight"]
    assert len(table) == len(SEEN)
    assert np.ptp(table.groupby("sex")["fair_weight"].sum()) < 0.1
    assert spread(selected_under(result), UNSEEN["sex"]) < 0.05
    assert result.fair
    assert rows(replay(result, tmp_path)) == rows(result)
    # The untouched table stays on the front, and is not given the others' weights for the shares.
    plans = (each["interventions"] for each in result.to_dict()["alternatives"])
    assert [{}] in [[change.get("factors") for change in plan] for plan in plans]
    assert ">Before</text>" in result.to_html()


def test_with_no_goal_nothing_is_dropped_and_the_text_says_what_to_type():
    result = wrangle()
    assert result.to_arrow().num_rows == len(SEEN)
    assert "max_selection_gap=0.05 should close it for about 0.0" in str(result)


def test_a_goal_that_cannot_be_measured_is_unmet():
    result = wrangle(SEEN[:80], max_selection_gap=0.5)
    assert "cannot be measured" in result.unmet[0]
    assert result.to_arrow().num_rows == 80


def test_a_label_of_many_values_is_no_error_and_is_said():
    result = wrangle(label="hours")
    assert result.fair
    assert "No model of the label was judged: hours does not have two values" in str(result)
    assert not wrangle(SEEN[:500], label="hours", max_odds_gap=0.1).fair


def test_no_row_is_dropped_for_a_model_that_only_guesses():
    people = SEEN[:1500].assign(hired=np.random.default_rng(7).random(1500) < 0.4)
    result = wrangle(people, max_selection_gap=0.01)
    assert not result.plan.interventions
    assert "no better than guessing" in str(result)


def test_a_copy_of_the_label_is_flagged():
    people = SEEN[:1000].assign(desk=lambda people: np.where(people["hired"] == "yes", 4, None))
    assert wrangle(people).to_dict()["model_check"]["label_giveaways"] == {"desk": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_impact_ratio": 0.8}, "needs the label's favourable value"),
        ({"max_odds_gap": 0.1, "label": None}, "needs the outcome"),
        ({"max_odds_gap": 0.1, "model_check": False}, "fits none"),
        ({"max_adversary_auc": 0.3}, "from 0.5 to 1"),
        ({"select": 1}, "below 1"),
        ({"estimator": LogisticRegression}, "takes a scikit-learn classifier"),
        ({"positive": "maybe"}, "Name one of its values"),
        ({"estimator": KNeighborsClassifier(), "balance": "weights"}, "takes no sample_weight"),
        ({"estimator": LogisticRegression(C=-1)}, "could not be fitted"),
    ],
)
def test_a_goal_that_makes_no_sense_says_why(options, message):
    with pytest.raises(fairsql.OptionError, match=message):
        wrangle(SEEN[:600], **options)


@slow
def test_the_opportunity_and_odds_goals():
    selected = selected_under(wrangle(max_opportunity_gap=0.05))
    assert spread(decisions(SEEN, UNSEEN)[HIRED], UNSEEN["sex"]) > 0.1
    assert spread(selected[HIRED], UNSEEN["sex"]) < 0.05
    selected = selected_under(wrangle(max_odds_gap=0.06))
    assert max(spread(selected[side], UNSEEN["sex"]) for side in (HIRED, ~HIRED)) < 0.06


@slow
@pytest.mark.parametrize("positive", ["yes", "no"])
def test_the_impact_ratio_is_that_of_the_favourable_value(positive):
    selected = selected_under(wrangle(min_impact_ratio=0.85, positive=positive))
    rates = (selected == (positive == "yes")).groupby(UNSEEN["sex"]).mean()
    assert rates.min() / rates.max() > 0.85


@slow
def test_select_sets_the_share_at_the_models_own_threshold():
    selected = selected_under(wrangle(max_selection_gap=0.05, select=0.25))
    assert selected.mean() == pytest.approx(0.25, abs=0.03)
    assert spread(selected, UNSEEN["sex"]) < 0.05


@slow
def test_intersections():
    def with_region(people):
        noise = np.random.default_rng(len(people)).normal(size=len(people))
        return people.assign(region=np.where(people["hours"] / 5 + noise > 8, "North", "South"))

    seen, unseen = with_region(applicants(20_000)), with_region(UNSEEN)
    result = wrangle(seen, sensitive=["sex", "region"], max_selection_gap=0.08)
    groups = [unseen["sex"], unseen["region"]]
    assert spread(decisions(seen, unseen), groups) > 0.3
    assert spread(selected_under(result, unseen), groups) < 0.08


@slow
def test_the_cap_follows_the_tilt_and_no_proxy_is_left(tmp_path):
    goals = {"shares": "equal", "proxy_threshold": 0.12, "min_retained": 0.3, "keep": "hours"}
    result = wrangle(max_selection_gap=0.08, **goals)
    summary, table = result.to_dict(), result.to_pandas()
    assert result.fair
    assert 0.48 <= (table["sex"] == "F").mean() <= 0.52
    tilted, capped = (s for s in summary["steps"] if s["name"].startswith(("Tilt", "Keep")))
    assert len(SEEN) > tilted["rows"] > capped["rows"] == len(table)
    assert spread(selected_under(result), UNSEEN["sex"]) < 0.08
    assert rows(replay(result, tmp_path)) == rows(result)


@slow
def test_min_retained_holds_and_the_miss_is_said():
    result = wrangle(max_selection_gap=0.02, min_retained=0.95, keep=FEATURES)
    assert 0.95 * len(SEEN) <= result.to_arrow().num_rows < len(SEEN)
    assert "A lower min_retained" in result.unmet[0]


@slow
def test_survey_weights_say_whose_gap_counts():
    """Women with long hours are sampled five times as often, which hides much of the gap."""
    people = applicants(40_000, seed=2)
    weight = np.where((people["sex"] == "F") & (people["hours"] > 38), 1, 5)
    drawn = people.assign(weight=weight)[np.random.default_rng(0).random(40_000) < 1 / weight]
    result = wrangle(drawn, weight="weight", max_selection_gap=0.05)
    assert spread(decisions(result.to_pandas(), UNSEEN), UNSEEN["sex"]) < 0.05


@slow
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LinearSVC(),
        RandomForestClassifier(30, min_samples_leaf=20),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["field"]), remainder="passthrough"),
            LogisticRegression(max_iter=500),
        ),
    ],
)
def test_the_users_own_estimator_is_aimed_at(estimator, tmp_path):
    result = wrangle(max_selection_gap=0.05, estimator=estimator)
    assert result.fair
    assert spread(selected_under(result), UNSEEN["sex"]) < 0.07
    job = result.save(tmp_path) / "job.toml"
    assert rows(fairsql.run(job, estimator=estimator)) == rows(result)
    with pytest.raises(fairsql.OptionError, match="from Python"):
        fairsql.run(job)


@slow
def test_a_blind_source_is_taken_before_any_row_is_dropped():
    def graded(people):
        return people.assign(id=people.index, hours=0.0, field="Care")

    seen = graded(SEEN)
    blind = seen[["id", "score"]]
    seen = seen.assign(score=seen["score"] + 1.2 * (seen["sex"] == "M"))
    seen["hired"] = np.where(np.random.default_rng(0).logistic(2 * blind["score"]) > 0, "yes", "no")
    matches = [(table, "score", "score") for table in ("a", "b")]
    sources = {"a": seen, "b": blind}
    result = fairsql.wrangle(sources, list(SEEN), matches=matches, max_selection_gap=0.08, **JOB)
    assert [each["kind"] for each in result.to_dict()["interventions"]] == ["exclude_match"]
    assert sorted(result.to_pandas()["score"]) == sorted(blind["score"])


@slow
def test_columns_that_leak_only_together_are_repaired():
    def with_pair(people):
        random = np.random.default_rng(len(people))
        size = random.normal(0, 3, len(people))
        return people.assign(size=size, span=random.normal(size + 2 * (people["sex"] == "M"), 0.6))

    def leak(table, people):
        features = [n for n in (*FEATURES, "size", "span") if table[n].notna().any()]
        both = pd.get_dummies(pd.concat([table[features], people[features]]))
        model = HistGradientBoostingClassifier().fit(both[: len(table)], table["sex"])
        return roc_auc_score(people["sex"], model.decision_function(both[len(table) :]))

    seen, unseen = with_pair(SEEN), with_pair(UNSEEN)
    result = wrangle(seen, max_adversary_auc=0.7, max_harm=None)
    assert leak(seen, unseen) > 0.95
    assert leak(result.to_pandas(), result.transform(unseen).to_pandas()) < 0.7
    assert result.fair
    assert result.to_pandas()["score"].equals(seen["score"])
    assert not wrangle(seen, max_adversary_auc=0.7, keep=["size", "span"]).fair
    assert wrangle(seen.drop(columns="hired"), label=None, max_adversary_auc=0.7).fair


@slow
def test_shuffled_groups_cost_no_row():
    for seed in range(10):
        people = applicants(2_000, seed)
        people["sex"] = np.random.default_rng(seed + 100).permutation(people["sex"])
        assert not wrangle(people, max_selection_gap=0.01).plan.interventions
