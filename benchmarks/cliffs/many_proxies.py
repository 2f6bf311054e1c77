"""A wide table in which every third column is a proxy, against the same table with none."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.cliffs.apart import apart, row

_ROWS = 50_000


def reals(columns: int, *, with_proxies: bool) -> pa.Table:
    """Reals are the dearest to count. The weaker proxies get bins, and the rest are emptied."""
    draw = np.random.default_rng(0)
    is_female = draw.integers(2, size=_ROWS)
    table = {"sex": np.where(is_female, "F", "M"), "hired": draw.integers(2, size=_ROWS)}
    for number in range(columns):
        shift = (2, 1.3)[number % 2] if with_proxies and number % 3 == 0 else 0
        table[f"c{number}"] = draw.normal(shift * is_female)
    return pa.table(table)


def few_values(columns: int, *, with_proxies: bool) -> pa.Table:
    """Half the columns are reals of two decimals, and half are categories of twelve values."""
    draw = np.random.default_rng(0)
    is_female, names = draw.integers(2, size=_ROWS), pa.array([f"v{n}" for n in range(12)])
    table = {"sex": np.where(is_female, "F", "M"), "hired": draw.integers(2, size=_ROWS)}
    for number in range(columns):
        leaks = with_proxies and number % 3 == 0
        if number % 2:
            table[f"c{number}"] = draw.normal(2 * leaks * is_female).round(2)
        else:
            own = draw.integers(6, size=_ROWS) + 6 * is_female
            codes = np.where(draw.random(_ROWS) < 0.7 * leaks, own, draw.integers(12, size=_ROWS))
            table[f"c{number}"] = names.take(codes)
    return pa.table(table)


def ours(path: str) -> int:
    import fairsql

    target = parquet.read_schema(path).names
    result = fairsql.wrangle(path, target, sensitive="sex", label="hired", model_check=False)
    assert result.fair
    assert len(result.to_arrow()) == _ROWS
    return len(result.to_dict()["interventions"])


def measure(folder: Path, quick: bool) -> Iterator[str]:
    columns, path = 30 if quick else 300, folder / "wide.parquet"
    for kind, table in {"reals": reals, "columns of few values": few_values}.items():
        spent = []
        for with_proxies in (True, False):
            parquet.write_table(table(columns, with_proxies=with_proxies), path)
            spent.append(apart(ours, path, imports=["fairsql.verbs.wrangle"]))
        assert [each.answer for each in spent] == [columns // 3, 0]
        job = f"{columns} {kind} with {columns // 3} proxies, {_ROWS:,} rows"
        yield row(f"{job}: {spent[0].cpu_seconds:.1f} s of CPU", spent[0], "No proxies", spent[1])
