"""`transform` against its own script, each from the files to an Arrow table."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

import fairsql
from tests.support import scenarios
from tests.support.data import ADULT_COLUMNS, adult

_RUNS = 3
_JOB = {"sensitive": "sex", "label": "income", "shares": "equal", "model_check": False}


def compare(folder: Path, rows: int) -> None:
    """`result.sql` checks its sources' checksums, so it is also timed without them."""
    print("| Sources | `transform`, s | To its script | To that without checksums | Summary, s |")
    print("|---|--:|--:|--:|--:|")
    for pieces in (1, 4):
        new = scenarios.partition(scenarios.resample(adult(), rows), pieces, seed=0)
        for kind in ("csv", "parquet"):
            files = scenarios.write(new, folder / f"{pieces}-{kind}", kind)
            plan = fairsql.wrangle(files, ADULT_COLUMNS, **_JOB).fitted_plan
            result = plan.transform(files)
            script = result.engine.dialect.write(result.script.value)
            assert _run(script).equals(result.to_arrow())
            works = [partial(_run, result.sql), partial(_run, script)]
            works += [partial(_new, plan, files, with_summary) for with_summary in (False, True)]
            runs = [list(map(_seconds, works)) for _ in range(_RUNS)]
            checked, bare, own, whole = map(statistics.median, zip(*runs, strict=True))
            figures = (f"{each:.2f}" for each in (own, own / checked, own / bare, whole - own))
            print(f"| {pieces} {kind} | {' | '.join(figures)} |", flush=True)


def _run(script: str) -> object:
    with duckdb.connect() as connection:
        return connection.sql(script).to_arrow_table()


def _new(plan: fairsql.FittedPlan, files: Path, with_summary: bool) -> object:
    result = plan.transform(files)
    return result.to_arrow(), with_summary and result.to_dict()


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
