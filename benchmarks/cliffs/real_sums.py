"""Forty filtered sums and means of a real column, against the same query in plain DuckDB."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.cliffs.apart import apart, row

_FILTERS = [
    *(f"kind = {kind}" for kind in range(12)),
    *(f"day >= {day}" for day in (0, 90, 180, 270, 300, 330, 350, 360)),
]
AGGREGATES = {
    f"{function}_{number}": f"{function}(amount) FILTER (WHERE {condition})"
    for number, condition in enumerate(_FILTERS)
    for function in ("sum", "avg")
}


def write_tables(folder: Path, events: int) -> None:
    draw, people = np.random.default_rng(0), events // 50
    customers = {"customer_id": np.arange(people), "sex": draw.choice(["F", "M"], people)}
    sales = {
        "customer_id": draw.integers(people, size=events),
        "kind": draw.integers(12, size=events),
        "day": draw.integers(365, size=events),
        "amount": draw.lognormal(3, 1.5, events).round(2),
    }
    for name, columns in {"customers": customers, "sales": sales}.items():
        parquet.write_table(pa.table(columns), folder / f"{name}.parquet", row_group_size=122_880)


def _totals(rows: pa.Table) -> list[float]:
    return [float(np.nansum(rows[name].to_numpy())) for name in AGGREGATES]


def ours(folder: str) -> list[float]:
    import fairsql

    target = {"customer_id": None, "sex": None, **AGGREGATES}
    return _totals(fairsql.integrate(folder, target).to_arrow())


def plain(folder: str) -> list[float]:
    calls = ", ".join(f"{call} AS {name}" for name, call in AGGREGATES.items())
    query = f"""
    SELECT * FROM '{folder}/customers.parquet' LEFT JOIN (
        SELECT customer_id, {calls} FROM '{folder}/sales.parquet' GROUP BY customer_id
    ) USING (customer_id) ORDER BY customer_id
    """
    return _totals(duckdb.sql(query).to_arrow_table())


def measure(folder: Path, quick: bool) -> Iterator[str]:
    events = 500_000 if quick else 5_000_000
    write_tables(folder, events)
    own, theirs = apart(ours, folder, imports=["fairsql.verbs.integrate"]), apart(plain, folder)
    np.testing.assert_allclose(own.answer, theirs.answer, rtol=1e-12)
    job = f"{len(AGGREGATES)} filtered `sum` and `avg` of {events:,} reals"
    yield row(job, own, "Plain DuckDB", theirs)
