"""A whole `wrangle` against its own final script, and against the same work in pandas."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import pyarrow as pa
from pyarrow import csv

import fairsql
from benchmarks.evaluator import KEY, in_pandas
from fairsql.methods.default.default_search import search
from fairsql.methods.default.evaluator import Evaluator
from fairsql.options.goals import Budget, Goals
from fairsql.results.deferred import value_of
from tests.support import scenarios
from tests.support.data import ADULT_COLUMNS, adult
from tests.support.plans import mapped

_RUNS = 3
_PLANS_TIMED = 6
_GOALS = {"sensitive": "sex", "label": "income", "shares": "equal"}


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _twenty_five_files(rows: int, folder: Path) -> Path:
    """Adult, resampled and cut so that with the Spouse copies there are 25 files."""
    table = scenarios.resample(adult(), rows)
    for seed in range(100):
        if len(parts := scenarios.partition(table, 20, seed, copies=scenarios.SPOUSE)) == 25:
            return scenarios.write(parts, folder)
    raise AssertionError("No seed gives 25 files.")


def _pandas_seconds(folder: Path) -> float:
    """Read, find the keys and their overlaps, and score the plans that the search scored.

    pandas is handed the mapping and the plans. The first few plans are timed, and scaled up.
    """
    goals = Goals.parse(**_GOALS)
    planned = mapped(folder, ADULT_COLUMNS, goals)
    evaluator = Evaluator.of(planned.catalog.engine, planned.baseline, goals)
    evaluated = search(evaluator, Budget()).evaluated
    plans = [planned.baseline.intervened(each.interventions) for each in evaluated]

    start = time.perf_counter()
    options = csv.ConvertOptions(strings_can_be_null=True)
    tables = {f.stem: csv.read_csv(f, convert_options=options) for f in sorted(folder.iterdir())}
    frames = [table.to_pandas() for table in tables.values()]
    keys = [frame[KEY] for frame in frames if (frame.nunique() == len(frame))[KEY]]
    overlaps = [one.isin(other).mean() for n, one in enumerate(keys) for other in keys[:n]]
    assert max(overlaps) > 0
    score = in_pandas(planned, tables)
    set_up = time.perf_counter() - start
    sample = plans[:: max(1, len(plans) // _PLANS_TIMED)]
    return set_up + _timed(lambda: [score(plan) for plan in sample]) * len(plans) / len(sample)


def compare(folder: Path, rows: int) -> None:
    files = _twenty_five_files(rows, folder)

    def job():
        result = fairsql.wrangle(files, ADULT_COLUMNS, model_check=False, **_GOALS)
        return result.to_arrow(), result.sql, result.to_dict()

    table, sql, summary = job()

    def script() -> pa.Table:
        with duckdb.connect() as connection:
            return connection.sql(sql).to_arrow_table()

    assert script().equals(table)
    pairs = [(_timed(job), _timed(script)) for _ in range(_RUNS)]
    whole, alone = map(statistics.median, zip(*pairs, strict=True))
    pandas = _pandas_seconds(files)
    print("| Rows | Plans | `wrangle`, s | Its script, s | Ratio | pandas, s | Speed-up |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    print(
        f"| {rows:,} | {summary['plans_evaluated']} | {whole:.2f} | {alone:.2f} "
        f"| {whole / alone:.2f} | {pandas:.1f} | {pandas / whole:.1f} |"
    )
    _price_checks(files)


def _price_checks(files: object) -> None:
    """Both sides of the ratio above include the checks on the sources. Here neither does."""

    def job():
        result = fairsql.wrangle(files, ADULT_COLUMNS, model_check=False, **_GOALS)
        return result, result.to_arrow(), result.to_dict()

    result = job()[0]
    checksums = _timed(lambda: result.sql)
    sql = result.engine.dialect.write(value_of(result.script))

    def script() -> pa.Table:
        with duckdb.connect() as connection:
            return connection.sql(sql).to_arrow_table()

    pairs = [(_timed(job), _timed(script)) for _ in range(_RUNS)]
    whole, alone = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"\nWithout the checks: `wrangle` {whole:.2f} s, its script {alone:.2f} s, ratio "
        f"{whole / alone:.2f}. Asking for the script adds {checksums:.2f} s."
    )
