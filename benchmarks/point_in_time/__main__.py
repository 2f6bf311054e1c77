"""Aggregates with a cut-off for each row, against Featuretools.

    python -m benchmarks.point_in_time PEER_PYTHON

Featuretools makes one pass for each distinct cut-off time. So it is timed on all the rows of some
of those times, and scaled up to all of them. See docs/evidence/features.md for its set-up.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import fairsql

START, YEAR = np.datetime64("2026-01-01", "s"), 365 * 86400
# The seconds to which cut-offs are rounded. Whole days suit Featuretools best.
CASES = {"any second": 1, "whole days": 86400}
AGGREGATES = {
    "n": "count(sale_id)",
    "total": "sum(amount)",
    "mean": "avg(amount)",
    "largest": "max(amount)",
}


def write_tables(folder: Path, events: int, times: int) -> dict[str, tuple[np.ndarray, float]]:
    """For each case, the rows that the peer computes and its share of the distinct cut-offs."""
    draw, people, rows = np.random.default_rng(0), events // 100, events // 20

    def write(name: str, **columns: object) -> None:
        parquet.write_table(pa.table(columns), folder / f"{name}.parquet")

    write("customers", customer_id=np.arange(people), sex=draw.choice(["F", "M"], people))
    write(
        "sales",
        sale_id=np.arange(events),
        customer_id=draw.integers(people, size=events),
        sold_at=START + draw.integers(YEAR, size=events),
        amount=draw.integers(100, 50_000, size=events) / 100,
    )
    samples = {}
    for case, step in CASES.items():
        # Featuretools refuses two rows with one customer and one time.
        pairs = draw.choice(people * (YEAR // step), rows, replace=False)
        who, when = pairs % people, START + pairs // people * step
        write(case, application_id=np.arange(rows), customer_id=who, decided_at=when)
        distinct = np.unique(when)
        chosen = distinct[np.linspace(0, len(distinct) - 1, times).astype(int)]
        sample = np.flatnonzero(np.isin(when, chosen))
        write(f"{case}.cutoffs", instance_id=who[sample], time=when[sample].astype("M8[ns]"))
        samples[case] = sample, len(set(chosen)) / len(distinct)
    return samples


def ours(folder: Path, case: str) -> tuple[pa.Table, float]:
    """From the files to the rows, with the joins inferred."""
    sources = {name: folder / f"{name}.parquet" for name in ("customers", "sales")}
    start = time.perf_counter()
    rows = fairsql.integrate(
        {"applications": folder / f"{case}.parquet", **sources},
        {"application_id": None, **AGGREGATES},
        as_of="decided_at",
        event_time={"sales": "sold_at"},
    ).to_arrow()
    return rows.sort_by("application_id"), time.perf_counter() - start


def check_same(found: pa.Table, expected: pa.Table) -> None:
    for name in AGGREGATES:
        # Featuretools' sum of nothing is 0, and SQL's is NULL.
        own = found[name].fill_null(0) if name == "total" else found[name]
        np.testing.assert_allclose(own.to_numpy(), expected[name].to_numpy(), rtol=1e-12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="A Python that has Featuretools.")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--times", type=int, default=365, help="Distinct cut-offs for the peer.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        samples = write_tables(folder, given.events, given.times)
        command = [given.peer_python, Path(__file__).with_name("peer.py"), folder, *CASES]
        peer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        print("| Cut-offs | Rows compared | Featuretools, s | fairsql, s | Times faster |")
        print("|---|--:|--:|--:|--:|")
        for case, (sample, share) in samples.items():
            rows, seconds = ours(folder, case)
            check_same(rows.take(sample), parquet.read_table(folder / f"{case}.peer.parquet"))
            theirs = peer["setup"] + peer[case] / share
            print(
                f"| {case} | {len(sample):,} of {len(rows):,} | {theirs:,.1f} | {seconds:.2f} "
                f"| {theirs / seconds:,.0f} |"
            )


if __name__ == "__main__":
    main()
