"""Whether the verdict's intervals hold the truth, and whether chance alone costs any row."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairsql
from benchmarks.models.tasks import figures
from tests.support.people import FEATURES, JOB, applicants

RUNS = 100
_ROWS, _POPULATION = 3_000, 200_000
_KEYS = {
    "accuracy": "accuracy",
    "selection_gap": "statistical_parity_difference",
    "impact_ratio": "disparate_impact_ratio",
    "opportunity_gap": "equal_opportunity_difference",
    "odds_gap": "equalised_odds_difference",
}


def _learner():
    columns = make_column_transformer((OneHotEncoder(), ["field"]), remainder=StandardScaler())
    return make_pipeline(columns, LogisticRegression())


def held(seed):
    """The truth is what the same learner, trained on the whole result, does to the population."""
    people, everyone = applicants(_ROWS, seed), applicants(_POPULATION, RUNS)
    goal = {"max_selection_gap": 0.05, "estimator": _learner(), "keep": FEATURES}
    result = fairsql.wrangle(people, list(people), seed=seed, threads=1, **goal, **JOB)
    table = result.to_pandas()
    selected = _learner().fit(table[FEATURES], table["hired"] == "yes").predict(everyone[FEATURES])
    hired, male = ((everyone[k] == v).to_numpy() for k, v in (("hired", "yes"), ("sex", "M")))
    truth = figures(selected * 1.0, hired * 1, male)
    reported = result.to_dict()["model_check"]["after"]["intervals"]
    return {
        name: reported[key][0] <= truth[name] <= reported[key][1] for name, key in _KEYS.items()
    }


def keeps_every_row(seed):
    """The limit is so tight that most samples miss it by chance."""
    people = applicants(_ROWS, seed)
    people["sex"] = np.random.default_rng(RUNS + seed).permutation(people["sex"])
    result = fairsql.wrangle(people, list(people), max_selection_gap=0.005, threads=1, **JOB)
    return not result.plan.interventions
