"""Goals about a prediction, and the rule of both verbs that what cannot be measured is unmet."""

import numpy as np
import pandas as pd
import pytest

import fairsql

GAPS = {
    "max_selection_gap": "statistical_parity_difference",
    "min_impact_ratio": "disparate_impact_ratio",
    "max_opportunity_gap": "equal_opportunity_difference",
    "max_odds_gap": "equalised_odds_difference",
}
LOOSE = {**dict.fromkeys(GAPS, 0.9), "min_impact_ratio": 0.1, "max_adversary_auc": 0.9}
ROLES = {"label": "y", "prediction": "guess", "positive": 1}


def decisions(size=3000, seed=0):
    random = np.random.default_rng(seed)
    sex, race = random.choice([*"FM"], size), random.choice([*"abc"], size)
    y = random.random(size) < 0.4
    guess = random.random(size) < 0.2 + 0.4 * y + 0.15 * (sex == "M") + 0.1 * (race == "a")
    columns = {"sex": sex, "race": race, "y": y * 1, "guess": guess * 1}
    return pd.DataFrame({**columns, "w": random.lognormal(0, 0.5, size), "x": random.random(size)})


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("sensitive", [["race"], ["sex", "race"]])
def test_each_goal_turns_at_fairlearns_figure(sensitive, weight):
    from fairlearn import metrics

    frame = decisions()
    peers = [
        metrics.demographic_parity_difference,
        metrics.demographic_parity_ratio,
        metrics.equal_opportunity_difference,
        metrics.equalized_odds_difference,
    ]
    by = {"sensitive_features": frame[sensitive], "sample_weight": weight and frame[weight]}
    figures = {o: peer(frame.y, frame.guess, **by) for o, peer in zip(GAPS, peers, strict=True)}
    for step, met in ((1e-6, 4), (-1e-6, 0)):
        limits = {o: f + (-step if o.startswith("min") else step) for o, f in figures.items()}
        options = {"sensitive": sensitive, "weight": weight, "proxy_threshold": None}
        summary = fairsql.audit(frame, **options, **ROLES, **limits).to_dict()
        assert (len(summary["met"]), len(summary["unmet"])) == (met, 4 - met)
    for option, key in GAPS.items():
        low, high = summary["prediction"]["intervals"][key]
        assert summary["prediction"][key] == pytest.approx(figures[option], abs=1e-9)
        assert low < figures[option] < high


def test_the_verdict_names_what_was_met(tmp_path):
    result = fairsql.audit(decisions(), sensitive="race", shares="equal", **ROLES, **LOOSE)
    met = ["shares", "proxy_threshold=0.25", *(f"{o}={limit}" for o, limit in LOOSE.items())]
    assert (result.to_dict()["met"], result.unmet) == (met, ())
    assert f"Met: {'; '.join(met)}." in str(result)
    result.save(tmp_path)
    assert "max_odds_gap=0.9" in (tmp_path / "report.html").read_text()
    assert fairsql.run(tmp_path / "job.toml", sources=decisions()).to_dict()["met"] == met


def test_the_adversary_finds_a_leak_that_takes_three_columns():
    bits = np.random.default_rng(0).random((3000, 3)) < 0.5
    frame = pd.DataFrame(bits, columns=[*"abc"]).assign(sex=bits.sum(axis=1) % 2)
    (unmet,) = fairsql.audit(frame, sensitive="sex", max_adversary_auc=0.7).unmet
    assert "AUC of 1.000" in unmet
    assert not fairsql.audit(frame.drop(columns="c"), sensitive="sex", max_adversary_auc=0.7).unmet


@pytest.mark.parametrize(
    ("where", "reason"),
    [("false", "there are no rows"), ("race <> 'c'", "no row is left of 'c'")],
)
def test_no_goal_is_met_without_every_group(where, reason):
    query = f"SELECT * FROM t WHERE {where}"
    summary = fairsql.audit({"t": decisions()}, query=query, sensitive="race", **ROLES, **LOOSE)
    assert summary.to_dict()["met"] == []
    assert sum(reason in sentence for sentence in summary.unmet) == len(LOOSE)


def test_no_goal_is_met_by_one_group():
    frame = decisions().assign(sex="F")
    result = fairsql.audit(frame, sensitive="sex", shares="equal", **ROLES, **LOOSE)
    assert result.to_dict()["met"] == []
    assert "nobody to compare" in fairsql.audit(frame, sensitive="sex").unmet[0]


@pytest.mark.parametrize(
    ("change", "unmet", "reason"),
    [
        ({"y": 0}, ["max_opportunity_gap", "max_odds_gap"], "no positive label"),
        ({"y": 1}, ["max_odds_gap"], "no negative label"),
        ({"guess": np.nan}, list(GAPS), "in 'c'"),
        ({"w": 0.0}, list(LOOSE), "c"),
    ],
)
def test_a_group_without_a_rate_leaves_its_goals_unmet(change, unmet, reason):
    frame = decisions()
    frame = frame.astype({"guess": float})
    frame.loc[frame.race == "c", list(change)] = list(change.values())
    found = fairsql.audit(frame, sensitive="race", weight="w", **ROLES, **LOOSE).unmet
    assert [sentence.partition("=")[0] for sentence in found] == unmet
    assert all(reason in sentence.partition("cannot be measured")[2] for sentence in found)


def test_a_few_people_cannot_show_that_a_gap_is_small():
    frame = pd.DataFrame({"sex": [*"FFMM"] * 5, "y": [0, 1] * 10, "guess": [0, 1] * 10})
    (unmet,) = fairsql.audit(frame, sensitive="sex", **ROLES, max_selection_gap=0.05).unmet
    assert "too few people" in unmet


def test_a_table_too_small_for_any_strength_has_not_met_the_proxy_goal():
    frame = pd.DataFrame({"sex": [*"FM"] * 20, "title": ["Ms", "Mr"] * 20})
    for result in (
        fairsql.audit(frame, sensitive="sex"),
        fairsql.wrangle(frame, ["title", "sex"], sensitive="sex"),
    ):
        (unmet,) = result.unmet
        assert unmet.startswith("proxy_threshold=0.25 is unmet, as it cannot be measured")


@pytest.mark.parametrize("erasing", [{"require": "x"}, {"holdout": "race = 'c'"}])
def test_wrangle_meets_no_goal_once_a_group_is_erased(erasing):
    frame = decisions()
    frame.loc[frame.race == "c", "x"] = None
    result = fairsql.wrangle(frame, ["x", "race"], sensitive="race", shares="equal", **erasing)
    assert (result.fair, result.to_dict()["met"]) == (False, [])
    assert ["no row of race = c" in sentence for sentence in result.unmet] == [True, True]


@pytest.mark.parametrize("words", [(0, 1), ("no", "yes")])
def test_the_four_fifths_rule_is_judged_on_the_favourable_outcome(words):
    """Of the women 20% are approved, and of the men 33%. The refusals' ratio is 0.84."""
    refused = [False] * 200 + [True] * 800 + [False] * 330 + [True] * 670
    frame = pd.DataFrame({"sex": [*"F" * 1000, *"M" * 1000], "y": words * 1000, "guess": refused})
    options = {"sensitive": "sex", "label": "y", "prediction": "guess", "min_impact_ratio": 0.8}
    with pytest.raises(fairsql.OptionError, match="favourable value"):
        fairsql.audit(frame, **options)
    (unmet,) = fairsql.audit(frame, **options, positive=words[0]).unmet
    assert "is 0.606" in unmet


@pytest.mark.parametrize(("one", "other"), [(1, 5.4e-79), (1, 2), ("Yes", "unknown")])
def test_one_is_positive_whatever_the_other_value(one, other):
    frame = pd.DataFrame({"sex": [*"FM"] * 60, "y": [other, one, one] * 40})
    label = fairsql.audit(frame, sensitive="sex", label="y").to_dict()["label"]
    assert label["base_rate"]["overall"] == pytest.approx(2 / 3)


def test_a_feature_that_gives_away_the_label_is_flagged():
    frame = decisions().assign(paid=lambda f: (f.y * (100 + f.x)).where(f.y == 1))
    result = fairsql.audit(frame, sensitive="sex", label="y")
    assert result.to_dict()["label_giveaways"] == {"paid": 1}
    assert "paid alone all but gives away the label" in str(result)


def test_an_identifier_in_the_groups_order_counts_toward_no_goal():
    numbers = [f"P{i:04}" for i in range(400)]
    frame = pd.DataFrame({"sex": [*"F" * 200, *"M" * 200], "person_id": numbers, "seat": numbers})
    summary = fairsql.audit(frame, sensitive="sex").to_dict()
    assert (summary["ids"], summary["over_threshold"]) == (["person_id"], ["seat"])
