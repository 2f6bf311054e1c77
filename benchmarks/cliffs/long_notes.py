"""Rows with 2 KB of text each, used or not, against the same job on a file without that column."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.cliffs.apart import apart, row

_BYTES = 2_000
_SHORT = ["sex", "age", "hired"]
_WRITERS = {"csv": csv.write_csv, "parquet": parquet.write_table}


def write_files(folder: str, rows: int) -> None:
    draw = np.random.default_rng(0)
    columns = {
        "id": np.arange(rows),
        "sex": draw.choice(["F", "M", "M"], rows),
        "age": draw.integers(18, 80, rows),
        "hired": draw.integers(2, size=rows),
    }
    notes = [draw.bytes(_BYTES // 2).hex() for _ in range(rows)]
    for kind, write in _WRITERS.items():
        write(pa.table(columns), f"{folder}/short.{kind}")
        write(pa.table(columns | {"notes": notes}), f"{folder}/long.{kind}")


def ours(path: str, target: list[str], fetches: bool) -> None:
    import fairsql

    job = {"sensitive": "sex", "label": "hired", "shares": "equal", "model_check": False}
    result = fairsql.wrangle(path, target, **job)
    assert result.fair
    if fetches:
        assert result.to_arrow().column_names == target


def measure(folder: Path, quick: bool) -> Iterator[str]:
    rows, imports = 10_000 if quick else 200_000, ["fairsql.verbs.wrangle"]
    apart(write_files, folder, rows)
    cases = {
        "unused": (_SHORT, True),
        "used": ([*_SHORT, "notes"], False),
        "used and fetched": ([*_SHORT, "notes"], True),
    }
    for kind in _WRITERS:
        plain = apart(ours, folder / f"short.{kind}", _SHORT, True, imports=imports)
        for case, arguments in cases.items():
            spent = apart(ours, folder / f"long.{kind}", *arguments, imports=imports)
            job = f"{rows * _BYTES / 1e6:,.0f} MB of text in {rows:,} rows of .{kind}, {case}"
            yield row(job, spent, "No such column", plain)
