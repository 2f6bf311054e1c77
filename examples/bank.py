"""The README's before and after: python examples/bank.py FILE

FILE is the Bank Marketing table (Moro, Cortez and Rita, UCI), in the version of 40,004 clients that
Le Quy et al. cleaned. It needs pandas.
"""

import sys
from pathlib import Path

from sklearn.ensemble import HistGradientBoostingClassifier

import fairsql

NUMBERS = ["balance", "day", "duration", "campaign", "pdays", "previous"]
WORDS = [
    "job",
    "marital",
    "education",
    "default",
    "housing",
    "loan",
    "contact",
    "month",
    "poutcome",
]
TARGET = dict.fromkeys([*NUMBERS, *WORDS]) | {
    "aged_25_to_60": "age BETWEEN 25 AND 60",
    "subscribed": "y = 'yes'",
}


def features(table):
    return table[NUMBERS + WORDS].astype(dict.fromkeys(WORDS, "category"))


def judged(file: Path, **goal) -> str:
    """What a model trained on the table does. Every goal gets the same holdout."""
    result = fairsql.wrangle(
        file, TARGET, sensitive="aged_25_to_60", label="subscribed", holdout=0.35, **goal
    )
    train, test = result.to_pandas(), result.holdout.to_pandas()
    model = HistGradientBoostingClassifier(random_state=0).fit(features(train), train["subscribed"])
    selected, middle = model.predict(features(test)), test["aged_25_to_60"].to_numpy(bool)
    shares = selected[middle].mean(), selected[~middle].mean()
    accuracy = (selected == test["subscribed"]).mean()
    return " | ".join([f"{len(train):,}", *(f"{each:.1%}" for each in (*shares, accuracy))])


def comparison(file: Path) -> str:
    return f"""\
| Trained on | Rows | Selects, of those aged 25 to 60 | Of the younger and older | Accuracy |
|---|--:|--:|--:|--:|
| The table as it is | {judged(file, proxy_threshold=None, model_check=False)} |
| fairsql's, with `max_selection_gap=0.05` | {judged(file, max_selection_gap=0.05)} |"""


if __name__ == "__main__":
    print(comparison(Path(sys.argv[1])))
