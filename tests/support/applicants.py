"""Made-up applicants for whom a plain model has a wide gap, and a learner to train on them."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

FEATURES = ["score", "hours", "field"]
FIELDS = ["Care", "Sales", "Trades"]
JOB = {"sensitive": "sex", "label": "hired", "proxy_threshold": None}


def applicants(rows=6_000, seed=0):
    """Men have worked more hours, and more often in the trades. Both count toward being hired."""
    random = np.random.default_rng(seed)
    male = random.random(rows) < 0.6
    hours = random.normal(36 + 5 * male, 5).round()
    field = np.digitize(random.normal(male * 0.9, 1), [0, 1])
    score = random.normal(size=rows).round(2)
    odds = 1.6 * score + 0.16 * (hours - 39) + 0.4 * (field - 1) - 0.6
    return pd.DataFrame(
        {
            "sex": np.where(male, "M", "F"),
            "score": score,
            "hours": hours,
            "field": np.array(FIELDS)[field],
            "hired": np.where(random.logistic(size=rows) < odds, "yes", "no"),
        }
    )


def decisions(table, people):
    """Whom a logistic model selects among the people, once it is trained on the table."""
    both = pd.concat([table[FEATURES], people[FEATURES]]).dropna(axis=1, how="all")
    rows = pd.get_dummies(both).to_numpy(float)
    model = LogisticRegression(max_iter=1000)
    model.fit(rows[: len(table)], table["hired"] == "yes", sample_weight=table.get("fair_weight"))
    return pd.Series(model.predict(rows[len(table) :]), people.index)


def spread(selected, groups):
    rates = selected.groupby(groups).mean()
    return rates.max() - rates.min()
