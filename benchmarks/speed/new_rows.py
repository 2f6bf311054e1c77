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
    """The script is timed without its checksums, which `transform` does not compute."""
    print("| Sources | Script, s | `transform`, s | Ratio | With the summary |")
    print("|---|--:|--:|--:|--:|")
    for pieces in (1, 4):
        new = scenarios.partition(scenarios.resample(adult(), rows), pieces, seed=0)
        for kind in ("csv", "parquet"):
            files = scenarios.write(new, folder / f"{pieces}-{kind}", kind)
            plan = fairsql.wrangle(files, ADULT_COLUMNS, **_JOB).fitted_plan
            result = plan.transform(files)
            script = result.engine.dialect.write(result.script.value)
            assert _run(script).equals(result.to_arrow())
            works = partial(_run, script), *(partial(_new, plan, files, s) for s in (False, True))
            runs = [list(map(_seconds, works)) for _ in range(_RUNS)]
            bare, rows_alone, whole = map(statistics.median, zip(*runs, strict=True))
            ratios = f"{rows_alone / bare:.2f} | {whole / bare:.2f}"
            print(f"| {pieces} {kind} | {bare:.2f} | {rows_alone:.2f} | {ratios} |", flush=True)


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
