"""Time `FairClassifier.predict` on one row of Adult against its bare estimator.

python -m benchmarks.predict
"""

import pickle
import statistics
import sys
import time
from collections.abc import Callable

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairsql
from tests.support.data import adult

CALLS = 100
MOST_TIMES, MOST_MILLISECONDS = 10, 50


def logistic() -> object:
    text = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")
    encoder = make_column_transformer(text, remainder=StandardScaler())
    return make_pipeline(encoder, LogisticRegression(max_iter=300))


def milliseconds(predict: Callable[[object], object], row: object) -> float:
    start = time.perf_counter()
    predict(row)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    people = adult().to_pandas()
    y, unseen = people.pop("income")[:-CALLS], people[-CALLS:].drop(columns="sex")
    print("| Estimator | Bare, ms | `FairClassifier`, ms | 95th percentile | Pickle adds, kB |")
    print("|---|--:|--:|--:|--:|")
    met = True
    for name, estimator in (
        ("Boosted trees", HistGradientBoostingClassifier(random_state=0)),
        ("Logistic", logistic()),
    ):
        model = fairsql.FairClassifier(estimator, sensitive="sex").fit(people[:-CALLS], y)
        added = len(pickle.dumps(model)) - len(pickle.dumps(model.estimator_))
        # The bare estimator gets rows that are ready, and the two take turns.
        prepared = model.prepare(unseen)
        bare, whole = [], []
        for place in range(CALLS):
            bare.append(milliseconds(model.estimator_.predict, prepared.iloc[[place]]))
            whole.append(milliseconds(model.predict, unseen.iloc[[place]]))
        alone, median = statistics.median(bare), statistics.median(whole)
        slow = statistics.quantiles(whole, n=20)[-1]
        print(f"| {name} | {alone:.1f} | {median:.1f} | {slow:.1f} | {added / 1000:.0f} |")
        met &= median <= max(MOST_TIMES * alone, MOST_MILLISECONDS)
    sys.exit(None if met else f"Over {MOST_TIMES} times the bare one, and {MOST_MILLISECONDS} ms.")


if __name__ == "__main__":
    main()
