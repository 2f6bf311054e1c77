"""Rows with 2 KB of text each, used or not, against the same job on a file without that column."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.cliffs.apart import apart, row

_BYTES = 2_000
_SHORT = ["sex", "age", "hired"]


class _Case(NamedTuple):
    files: list[str]
    is_used: bool = True
    fetches: bool = False
    model_check: bool = False


_CASES = {
    "CSV, unused": _Case(["{}.csv"], is_used=False, fetches=True),
    "CSV, used": _Case(["{}.csv"]),
    "CSV, used and fetched": _Case(["{}.csv"], fetches=True),
    "Parquet, unused": _Case(["{}.parquet"], is_used=False, fetches=True),
    "Parquet, used": _Case(["{}.parquet"]),
    "Parquet, used and fetched": _Case(["{}.parquet"], fetches=True),
    "Parquet, used by models": _Case(["{}.parquet"], model_check=True),
    "Parquet, used with no id": _Case(["{} keyless.parquet"]),
    "Parquet, used through a join": _Case(["short.parquet", "{} apart.parquet"]),
}


def write_files(folder: str, rows: int) -> None:
    draw = np.random.default_rng(0)
    columns = {
        "id": np.arange(rows),
        "sex": draw.choice(["F", "M", "M"], rows),
        "age": draw.integers(18, 80, rows),
        "hired": draw.integers(2, size=rows),
    }
    notes = [draw.bytes(_BYTES // 2).hex() for _ in range(rows)]
    for length, table in (
        ("short", pa.table(columns)),
        ("long", pa.table(columns | {"notes": notes})),
    ):
        csv.write_csv(table, f"{folder}/{length}.csv")
        parquet.write_table(table, f"{folder}/{length}.parquet")
        parquet.write_table(table.drop_columns("id"), f"{folder}/{length} keyless.parquet")
        parquet.write_table(table.drop_columns(_SHORT), f"{folder}/{length} apart.parquet")


def ours(paths: list[str], target: list[str], fetches: bool, model_check: bool) -> None:
    import fairsql

    job = {"sensitive": "sex", "label": "hired", "shares": "equal", "model_check": model_check}
    result = fairsql.wrangle(paths, target, **job)
    assert result.fair
    if fetches:
        assert result.to_arrow().column_names == target


def measure(folder: Path, quick: bool) -> Iterator[str]:
    rows, imports = 10_000 if quick else 200_000, ["fairsql.verbs.wrangle"]
    apart(write_files, folder, rows)
    for name, case in _CASES.items():
        spent = []
        for length, text in (("long", ["notes"] * case.is_used), ("short", [])):
            paths = [folder / each.format(length) for each in case.files]
            arguments = paths, _SHORT + text, case.fetches, case.model_check
            spent.append(apart(ours, *arguments, imports=imports))
        job = f"{rows * _BYTES / 1e6:,.0f} MB of text in {rows:,} rows of {name}"
        yield row(job, spent[0], "No such column", spent[1])
