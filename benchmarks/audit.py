"""Group metrics of a prediction: a whole `fairsql.audit` against Fairlearn's `MetricFrame`.

Both start from the same pandas frame, and must agree on every rate.
"""

import argparse
import time

import numpy as np
import pandas as pd
from fairlearn import metrics
from sklearn.metrics import accuracy_score

import fairsql

METRICS = {
    "selection_rate": metrics.selection_rate,
    "true_positive_rate": metrics.true_positive_rate,
    "false_positive_rate": metrics.false_positive_rate,
    "accuracy": accuracy_score,
}
REPEATS = 2


def predictions(rows: int) -> pd.DataFrame:
    draw = np.random.default_rng(0)
    sex, race = draw.integers(2, size=rows), draw.integers(5, size=rows)
    merit = draw.normal(size=rows) + 0.3 * sex - 0.1 * race
    return pd.DataFrame(
        {
            "sex": np.array(["Female", "Male"])[sex],
            "race": np.array(list("ABCDE"))[race],
            "hired": (merit > 0.5).astype(int),
            "predicted": (merit + draw.normal(size=rows) > 0.7).astype(int),
            "weight": draw.uniform(0.5, 2, size=rows),
        }
    )


def with_fairlearn(frame: pd.DataFrame, sensitive: list[str], weight: str | None) -> pd.DataFrame:
    weights = weight and {name: {"sample_weight": frame[weight]} for name in METRICS}
    return metrics.MetricFrame(
        metrics=METRICS,
        y_true=frame["hired"],
        y_pred=frame["predicted"],
        sensitive_features=frame[sensitive],
        sample_params=weights,
    ).by_group


def with_fairsql(frame: pd.DataFrame, sensitive: list[str], weight: str | None) -> pd.DataFrame:
    result = fairsql.audit(
        frame, sensitive=sensitive, label="hired", prediction="predicted", weight=weight
    )
    found = result.to_dict()["prediction"]
    return pd.DataFrame({name: found[name]["by_group"] for name in METRICS})


def fastest(run, *arguments):
    """The least wall and CPU seconds of a few runs, and the answer."""
    times = []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        answer = run(*arguments)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return np.min(times, axis=0), answer.to_numpy(dtype=float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="50,000 rows, not a million")
    rows = 50_000 if parser.parse_args().quick else 1_000_000
    everything = predictions(rows)
    print("| Rows | Groups | Weights | Times faster | In CPU time | Largest difference |")
    print("|---|---|---|---|---|---|")
    for sensitive, weight in ((["sex"], None), (["sex"], "weight"), (["sex", "race"], None)):
        frame = everything[[*sensitive, "hired", "predicted", *filter(None, [weight])]]
        theirs, expected = fastest(with_fairlearn, frame, sensitive, weight)
        ours, found = fastest(with_fairsql, frame, sensitive, weight)
        wall, cpu = theirs / ours
        print(
            f"| {rows:,} | {' & '.join(sensitive)} | {'yes' if weight else 'no'} | {wall:.1f} | "
            f"{cpu:.1f} | {np.abs(found - expected).max():.0e} |"
        )


if __name__ == "__main__":
    main()
