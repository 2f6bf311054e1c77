"""Five prediction tasks on public data, and the learners that are trained outside fairsql."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.support.data import adult, data_folder

HELD_OUT = 0.35
LABEL = "outcome"
_PERSON = "person"


@dataclass(frozen=True)
class Task:
    """`people` has the features, the sensitive columns, a 0 or 1 `LABEL`, and perhaps `_PERSON`."""

    people: pd.DataFrame
    sensitive: tuple[str, ...]

    def split(self, seed):
        """The training rows and the held-out ones. One person's rows stay together."""
        people = self.people
        ids, person = np.unique(people.get(_PERSON, people.index), return_inverse=True)
        held_out = (np.random.default_rng(seed).random(len(ids)) < HELD_OUT)[person]
        people = people.drop(columns=_PERSON, errors="ignore")
        return people[~held_out].reset_index(drop=True), people[held_out].reset_index(drop=True)

    def groups(self, rows):
        first, *others = (rows[name].astype(str) for name in self.sensitive)
        return (first.str.cat(others, sep=" & ") if others else first).to_numpy()

    def features(self, training, held_out):
        """Both sides' features, with text as categoricals of the training's values."""
        names = [n for n in held_out if n not in (LABEL, *self.sensitive)]
        names = [n for n in names if training[n].notna().any()]
        both = pd.concat([training[names], held_out[names]], ignore_index=True)
        for name in both.select_dtypes(exclude="number"):
            seen = sorted(training[name].dropna().unique())
            both[name] = pd.Categorical(both[name].where(both[name].isin(seen)), seen)
        return both[: len(training)], both[len(training) :]


def _adult(*sensitive):
    people = adult().to_pandas()
    people[LABEL] = (people.pop("income") == ">50K").astype(int)
    return Task(people, sensitive)


def _adult_by_sex_and_race():
    people = _adult().people
    people["race"] = people["race"].where(people["race"] == "White", "Other")
    return Task(people, ("sex", "race"))


def _law_school():
    people = pd.read_csv(data_folder() / "outcomes" / "law_school.csv")
    people[LABEL] = people.pop("pass_bar").astype(int)
    return Task(people, ("race",))


def _bank():
    people = pd.read_csv(data_folder() / "outcomes" / "bank_marketing.csv")
    people["age"] = np.where(people["age"].between(25, 60), "25 to 60", "other")
    people[LABEL] = (people.pop("y") == "yes").astype(int)
    return Task(people, ("age",))


def _oulad(sensitive):
    people = pd.read_csv(data_folder() / "oulad" / "studentInfo.csv")
    people[LABEL] = people.pop("final_result").isin(["Pass", "Distinction"]).astype(int)
    return Task(people.rename(columns={"id_student": _PERSON}), (sensitive,))


def _nhanes():
    tables = (pd.read_csv(f, index_col="SEQN") for f in (data_folder() / "nhanes").glob("*.csv"))
    everyone = pd.concat(tables, axis=1).sort_index().dropna(subset="LBXGH")
    measured = [
        "RIDAGEYR", "RIDRETH3", "DMDEDUC2", "DMDMARTL", "INDFMPIR", "DMQMILIZ", "RIDEXPRG",
        "DMDHRGND", "BMXHT", "BMXWT", "BMXBMI", "BMXWAIST", "BMXLEG", "BMXARML", "BPXSY1",
        "BPXDI1", "LBXTC",
    ]  # fmt: skip
    people = everyone[measured].reset_index(drop=True)
    people["sex"] = np.where(everyone["RIAGENDR"] == 2, "Female", "Male")
    # Prediabetes or diabetes. Diabetes alone is so rare that a model selects next to nobody.
    people[LABEL] = (everyone["LBXGH"] >= 5.7).astype(int).to_numpy()
    return Task(people, ("sex",))


_TASKS = {
    "Adult": lambda: _adult("sex"),
    "Law school": _law_school,
    "Bank": _bank,
    "OULAD": lambda: _oulad("disability"),
    "NHANES": _nhanes,
    "OULAD by gender": lambda: _oulad("gender"),
    "Adult, 4 groups": _adult_by_sex_and_race,
    "Adult, 10 groups": lambda: _adult("sex", "race"),
}


@cache
def task(name):
    return _TASKS[name]()


def boosted_trees():
    return HistGradientBoostingClassifier(
        learning_rate=0.07, min_samples_leaf=40, early_stopping=False, random_state=0
    )


def one_hot():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=texts
    )


LEARNERS = {
    "boosted": boosted_trees,
    "logistic": lambda: make_pipeline(one_hot(), LogisticRegression(max_iter=1000)),
    "forest": lambda: make_pipeline(
        one_hot(), RandomForestClassifier(min_samples_leaf=5, random_state=0)
    ),
}


def figures(selected, labels, groups):
    """`selected` is each person's chance of being selected: 0 or 1, but for a random mix."""

    def rates(among):
        return [selected[among & (groups == g)].mean() for g in np.unique(groups[among])]

    selection, true, false = map(rates, (labels >= 0, labels == 1, labels == 0))
    return {
        "accuracy": float(np.where(labels == 1, selected, 1 - selected).mean()),
        "selected": float(selected.mean()),
        "selection_gap": float(np.ptp(selection)),
        "impact_ratio": float(min(selection) / (max(selection) or np.nan)),
        "opportunity_gap": float(np.ptp(true)),
        "odds_gap": float(max(np.ptp(true), np.ptp(false))),
    }
