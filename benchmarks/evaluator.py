"""Score the same plans three ways: the evaluator, whole SQL each time, and pandas.

    python -m benchmarks.evaluator [--quick]

Each way starts from the loaded tables and the baseline mapping, and pays for its own set-up. The
two slow ways run the first few plans, and their time for those is scaled up to all of them. Their
figures must equal the evaluator's.
"""

import argparse
import hashlib
import math
import time
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fairsql.methods.default.evaluator import Evaluator
from fairsql.metrics.measurement import measure
from fairsql.options.goals import Goals
from fairsql.plan.compile import compiler
from fairsql.plan.interventions import Bin, Merge
from fairsql.plan.model import Plan
from tests.support import reference
from tests.support.data import adult
from tests.support.plans import Planned, mapped, random_plans
from tests.support.scenarios import SPOUSE, partition, resample

GOALS = Goals.parse(sensitive="sex", label="income", shares="equal")
KEY = "row_id"


def whole_sql(planned: Planned) -> Callable[[Plan], dict]:
    engine = planned.catalog.engine

    def score(plan: Plan) -> dict:
        query = compiler.query(plan)
        query.set("order", None)
        table = engine.materialise(query, "plan")
        measured = measure(engine, table, [each.column for each in plan.outputs], plan.sensitive)
        engine.drop(table)
        return measured.to_dict()

    return score


def in_pandas(planned: Planned, tables: dict) -> Callable[[Plan], dict]:
    """Indexed frames with text as shared categories, and the rows ranked once for the cap."""
    frames = {name: table.to_pandas().set_index(KEY).sort_index() for name, table in tables.items()}
    for output in planned.baseline.outputs:
        if output.column.kind == "text":
            holders = [frame for frame in frames.values() if output.name in frame]
            values = sorted({v for frame in holders for v in frame[output.name].dropna().unique()})
            for frame in holders:
                frame[output.name] = pd.Categorical(frame[output.name], values)
    keys = pd.Index(np.unique(np.concatenate([frame.index for frame in frames.values()])))

    def attribute(plan: Plan, name: str) -> pd.Series:
        used = sorted(
            (s for s in plan.used_column_sources if s.attribute == name), key=lambda s: s.rank
        )
        parts = [frames[source.match.table][name].dropna() for source in used]
        values = pd.concat(parts) if parts else pd.Series(dtype=float)
        return values[~values.index.duplicated()].reindex(keys)

    sex = attribute(planned.baseline, "sex")
    lots = pd.Series([hashlib.md5(f"0:{key}".encode()).hexdigest() for key in keys], keys)
    rank = sex.loc[lots.sort_values().index].to_frame().groupby("sex").cumcount().reindex(keys)

    def score(plan: Plan) -> dict:
        frame = pd.DataFrame({each.name: attribute(plan, each.name) for each in plan.outputs})
        if plan.cap is not None:
            frame = frame[~(rank >= sex.map(dict(plan.cap.limits)).astype(float))]
        for name, change in plan.coarsenings.items():
            if isinstance(change, Merge):
                merged = {value: values[0] for values in change.sets for value in values}
                frame[name] = frame[name].map(
                    lambda v, m=merged: m.get(None if v != v else v, v), na_action=None
                )
            elif isinstance(change, Bin):
                places = np.searchsorted(change.edges, frame[name], side="right")
                frame[name] = frame[name].where(
                    frame[name].isna(), np.array(change.medians)[places]
                )
        return reference.figures(frame, ["sex"])

    return score


def compare(rows: int, count: int, timed: int) -> str:
    table = adult() if rows == 48_842 else resample(adult(), rows)
    tables = partition(table, 25, seed=0, copies=SPOUSE)
    planned = mapped(tables, table.column_names, GOALS)
    engine = planned.catalog.engine
    plans = random_plans(Evaluator.of(engine, planned.baseline, GOALS), count, seed=0)
    assert len(set(plans)) == count

    start = time.perf_counter()
    evaluations = Evaluator.of(engine, planned.baseline, GOALS).evaluate(plans)
    fast = time.perf_counter() - start

    def seconds(set_up: Callable[[], Callable[[Plan], dict]]) -> float:
        start = time.perf_counter()
        score = set_up()
        ready = time.perf_counter()
        answers = [score(planned.baseline.intervened(plan)) for plan in plans[:timed]]
        scaled = (time.perf_counter() - ready) * count / timed
        _check(answers, [each.measurement.to_dict() for each in evaluations[:timed]])
        return ready - start + scaled

    slow = [seconds(lambda: whole_sql(planned)), seconds(lambda: in_pandas(planned, tables))]
    times = " | ".join(f"{each:.2f}" for each in (fast, *slow))
    return f"| {rows:,} | {count} | {timed} | {times} | {min(slow) / fast:.0f} |"


def _check(answers: Sequence[dict], expected: Sequence[dict]) -> None:
    for answer, figures in zip(answers, expected, strict=True):
        assert answer["rows"] == figures["rows"]
        for kind in ("shares", "proxies", "afd"):
            for name, value in figures[kind].items():
                assert math.isclose(answer[kind][name], value, abs_tol=1e-9), (kind, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    print("| Rows | Plans | Slow ways ran | Evaluator, s | Whole SQL, s | pandas, s | Speed-up |")
    print("|---:|---:|---:|---:|---:|---:|---:|")
    for sizes in [(5_000, 50, 4)] if quick else [(48_842, 500, 40), (1_000_000, 500, 6)]:
        print(compare(*sizes), flush=True)


if __name__ == "__main__":
    main()
