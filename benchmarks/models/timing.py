"""A whole job against ExponentiatedGradient with the same learner, on Adult and at a million rows.

python -m benchmarks.models.timing [--rows N]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

import fairsql
from benchmarks.models.peers import exponentiated_gradient
from benchmarks.models.tasks import LABEL, boosted_trees, task

# At a million rows, ExponentiatedGradient is stopped once it has taken so many times as long.
ENOUGH = 31
_LONGEST = 230


class OutOfTimeError(Exception):
    pass


class Stoppable(HistGradientBoostingClassifier):
    deadline = np.inf

    def fit(self, rows, labels, sample_weight=None):
        if time.perf_counter() > Stoppable.deadline:
            raise OutOfTimeError
        return super().fit(rows, labels, sample_weight)


def whole_job(people, folder, **options):
    """From a Parquet file to the saved result."""
    people.to_parquet(file := folder / "people.parquet")
    start = time.perf_counter()
    goals = {"sensitive": "sex", "label": LABEL, "max_selection_gap": 0.05, "proxy_threshold": None}
    fairsql.wrangle(file, list(people), **goals, **options).save(folder / "out")
    return time.perf_counter() - start


def peer(people, most):
    """Its seconds, and whether it finished. The frame is in memory and ready."""
    chosen = task("Adult")
    seen, _ = chosen.features(people, people[:1])
    learner, groups = Stoppable(**boosted_trees().get_params()), chosen.groups(people)
    start = time.perf_counter()
    Stoppable.deadline = start + most
    try:
        exponentiated_gradient(learner, seen, people[LABEL].to_numpy(), groups)
    except OutOfTimeError:
        return time.perf_counter() - start, False
    return time.perf_counter() - start, True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000, help="0 for Adult alone")
    rows, adult = parser.parse_args().rows, task("Adult").people
    tables = [adult, *[adult.sample(rows, replace=True, random_state=0)] * bool(rows)]
    print("| Rows | fairsql, same learner | fairsql, default | ExponentiatedGradient | Ratio |")
    print("|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        # Neither side pays for its imports.
        whole_job(adult[:2000], Path(name))
        for people in (each.reset_index(drop=True) for each in tables):
            same = whole_job(people, Path(name), estimator=boosted_trees())
            default = whole_job(people, Path(name))
            most = np.inf if len(people) == len(adult) else min(_LONGEST, ENOUGH * same)
            seconds, finished = peer(people, most)
            over = "" if finished else "over "
            print(
                f"| {len(people):,} | {same:.1f} s | {default:.1f} s | {over}{seconds:.0f} s "
                f"| {over}{seconds / same:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
