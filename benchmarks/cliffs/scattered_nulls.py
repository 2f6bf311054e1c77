"""One plan of the published method on 20 columns with 30% missing, at two sizes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.cliffs.apart import apart, row

COLUMNS = ["sex", *(f"item_{number}" for number in range(19))]


def write_table(file: Path, rows: int, values: int) -> Path:
    draw = np.random.default_rng(0)
    columns = {
        name: pa.array(draw.integers(values, size=rows), mask=draw.random(rows) < 0.3)
        for name in COLUMNS
    }
    columns["sex"] = pa.array(draw.choice(["F", "M", "M"], rows))
    parquet.write_table(pa.table(columns), file)
    return file


def one_plan(file: str) -> int:
    import fairsql

    goals = {"sensitive": "sex", "shares": {"F": 0.5}, "method": "published", "max_plans": 1}
    return len(fairsql.wrangle(file, COLUMNS, **goals).to_arrow())


def measure(folder: Path, quick: bool) -> Iterator[str]:
    sizes = (2_000, 20_000) if quick else (20_000, 200_000)
    for values in (5, 2):
        files = (write_table(folder / f"{rows}.parquet", rows, values) for rows in sizes)
        small, large = (apart(one_plan, f, imports=["fairsql.verbs.wrangle"]) for f in files)
        job = f"The published method: {sizes[1]:,} rows, 20 columns of {values} values, 30% missing"
        yield row(job, large, "A tenth of the rows", small)
