"""As many like files as a job may have, against a tenth as many."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.cliffs.apart import apart, row
from fairsql.sources.limits import MAX_TABLES

_ROWS = 20
COLUMNS = ["sex", "age", "role", "hired"]


def write_files(folder: Path, files: int, *, keyed: bool) -> Path:
    folder.mkdir()
    draw = np.random.default_rng(0)
    for number in range(files):
        columns = {"person_id": np.arange(_ROWS) + number * _ROWS} if keyed else {}
        columns |= {
            "sex": draw.choice(["F", "M", "M"], _ROWS),
            "age": draw.integers(30, 40, _ROWS),
            "role": draw.choice(["cook", "clerk", "nurse"], _ROWS),
            "hired": draw.integers(2, size=_ROWS),
        }
        csv.write_csv(pa.table(columns), folder / f"site_{number:04}.csv")
    return folder


def wrangled(folder: str) -> int:
    import fairsql

    goals = {"sensitive": "sex", "label": "hired", "model_check": False}
    return len(fairsql.wrangle(folder, COLUMNS, **goals).to_arrow())


def measure(folder: Path, quick: bool) -> Iterator[str]:
    most = MAX_TABLES // (10 if quick else 1)
    for keyed in (True, False):
        spent = []
        for files in (most, most // 10):
            written = write_files(folder / f"{files} {keyed}", files, keyed=keyed)
            spent.append(apart(wrangled, written, imports=["fairsql.verbs.wrangle"]))
            assert spent[-1].answer == files * _ROWS
        job = f"`wrangle` on {most:,} like CSV files, {'with' if keyed else 'without'} keys"
        yield row(job, spent[0], "A tenth of the files", spent[1])
