"""Profiling against Desbordante, loading included; and how its cost grows with size."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from itertools import permutations
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tests.support import scenarios

# Spider's error is the share of a column's distinct values that the other column lacks.
OVERLAP = 0.9


def shop(rows: int, seed: int = 0) -> dict[str, pa.Table]:
    """An order database with no nulls, of about `rows` rows in all."""
    random = np.random.default_rng(seed)
    customers, products, orders = rows // 20, rows // 25, rows // 5
    lines = rows - customers - products - orders

    def words(prefix: str, values: int, size: int) -> pa.Array:
        vocabulary = pa.array([f"{prefix} {number * 7919 % 100_003:x}" for number in range(values)])
        return vocabulary.take(random.integers(values, size=size))

    def dates(size: int) -> np.ndarray:
        return np.datetime64("2015-01-01") + random.integers(2500, size=size)

    columns = {
        "customers": {
            "customer_id": random.permutation(customers) + 1,
            "email": [f"c{number}@example.org" for number in range(customers)],
            "city": words("city", 900, customers),
            "segment": words("segment", 5, customers),
            "joined": dates(customers),
        },
        "products": {
            "product_id": np.arange(1, products + 1),
            "brand": words("brand", 25, products),
            "size": random.integers(1, 51, products),
            "title": words("title", max(products // 2, 1), products),
        },
        "orders": {
            "order_id": np.arange(orders) * 4 + 1,
            "customer_id": random.integers(1, customers + 1, orders),
            "placed": dates(orders),
            "priority": words("priority", 5, orders),
            "city": words("city", 850, orders),
        },
        "lines": {
            "order_id": random.integers(orders, size=lines) * 4 + 1,
            "product_id": random.integers(1, products + 1, lines),
            "quantity": random.integers(1, 51, lines),
            "cents": random.integers(100, 2_000_000, lines),
            "shipped": dates(lines),
            "mode": words("mode", 7, lines),
            "flag": words("flag", 3, lines),
        },
    }
    return {name: pa.table(table) for name, table in columns.items()}


def census(rows: int) -> dict[str, pa.Table]:
    """Adult's rows without nulls, resampled."""
    from tests.support.data import adult

    return {"census": scenarios.resample(adult().drop_null(), rows)}


def _header(file: Path) -> list[str]:
    with file.open() as lines:
        return next(lines).strip().replace('"', "").split(",")


def our_inclusions(folder: Path) -> list[str]:
    import fairsql

    found = fairsql.profile(folder, min_overlap=OVERLAP).inclusions
    return [f"{each.key} {each.ref}" for each in found if len(each.columns) == 1]


def their_inclusions(folder: Path) -> list[str]:
    import desbordante

    files = sorted(folder.iterdir())
    spider = desbordante.ind.algorithms.Spider()
    spider.load_data(tables=[(str(file), ",", True) for file in files], threads=0)
    spider.execute(error=round(1 - OVERLAP, 6))

    def named(side) -> str:
        file = files[side.table_index]
        return f"{file.stem}.{_header(file)[side.column_indices[0]]}"

    return [f"{named(each.get_lhs())} {named(each.get_rhs())}" for each in spider.get_inds()]


def our_coefficients(source, dependent: str | None = None) -> list[str]:
    import fairsql

    found = fairsql.profile(source, dependents=dependent).dependencies
    return [f"{each.column} {each.dependent} {each.coefficient:.6f}" for each in found]


def their_coefficients(source, dependent: str | None = None) -> list[str]:
    import desbordante

    calculator = desbordante.afd_metric_calculation.algorithms.Default()
    if isinstance(source, Path):
        (file,) = source.iterdir()
        calculator.load_data(table=(str(file), ",", True))
        names = _header(file)
    else:
        calculator.load_data(table=source)
        names = list(source.columns)
    found = []
    for (left, column), (right, other) in permutations(enumerate(names), 2):
        if dependent in (None, other):
            calculator.execute(lhs_indices=[left], rhs_indices=[right], metric="g3")
            found.append(f"{column} {other} {calculator.get_result():.6f}")
    return found


@dataclass(frozen=True)
class Job:
    title: str
    make: Callable
    sides: tuple[Callable, Callable]
    arguments: tuple[str, ...] = ()
    from_frame: bool = False


_COEFFICIENTS = (our_coefficients, their_coefficients)
JOBS = [
    Job("Inclusion dependencies, 4 CSV files", shop, (our_inclusions, their_inclusions)),
    Job("g3 for one dependent, CSV", census, _COEFFICIENTS, ("sex",)),
    Job("g3 for all pairs, CSV", census, _COEFFICIENTS),
    Job("g3 for one dependent, pandas frame", census, _COEFFICIENTS, ("sex",), from_frame=True),
]


def _run_here(number: str, side: str, folder: str) -> None:
    """Time one side, after its imports, and print the seconds and the answers."""
    job, source = JOBS[int(number)], Path(folder)
    import_module(("fairsql.verbs.profile", "desbordante")[int(side)])
    if job.from_frame:
        source = csv.read_csv(next(source.iterdir())).to_pandas()
    wall, cpu = time.perf_counter(), time.process_time()
    answers = job.sides[int(side)](source, *job.arguments)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, sorted(answers)]))


def _run_apart(number: int, side: int, folder: Path) -> list:
    command = [sys.executable, "-m", __spec__.name, "--run", str(number), str(side), str(folder)]
    output = subprocess.run(command, capture_output=True, text=True, check=True)
    return json.loads(output.stdout.splitlines()[-1])


def race(rows: int) -> None:
    print(f"| Job, {rows:,} rows | Answers | Same | Desbordante | fairsql | Faster | In CPU time |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for number, job in enumerate(JOBS):
        with tempfile.TemporaryDirectory() as place:
            folder = scenarios.write(job.make(rows), Path(place))
            wall, cpu, answers = _run_apart(number, 0, folder)
            their_wall, their_cpu, their_answers = _run_apart(number, 1, folder)
        same = "yes" if answers == their_answers else "NO"
        times = f"{their_wall:.2f} s | {wall:.2f} s"
        ratios = f"{their_wall / wall:.1f}x | {their_cpu / cpu:.1f}x"
        print(f"| {job.title} | {len(answers)} | {same} | {times} | {ratios} |")


def wide(columns: int) -> dict[str, pa.Table]:
    random = np.random.default_rng(0)
    table = pa.table({f"c{n}": random.integers(2 + n % 97, size=2000) for n in range(columns)})
    return scenarios.partition(table, 6, 0)


def many(tables: int) -> dict[str, pa.Table]:
    """A tree of tables, each with its own `id` and a foreign key to an earlier one."""
    random = np.random.default_rng(0)
    names = ["".join("bcdfghjklm"[int(digit)] + "a" for digit in f"{n:03}") for n in range(tables)]
    return {
        name: pa.table(
            {
                "id": np.arange(1, 201 + number),
                f"{names[number // 3]}_id": random.integers(1, 201, 200 + number),
                f"{name}_size": random.integers(9, size=200 + number),
            }
        )
        for number, name in enumerate(names)
    }


def growth(scale: int) -> None:
    import fairsql

    shapes = {
        "Rows": (shop, 1_000_000 // scale),
        "Columns": (wide, 1000 // scale),
        "Tables": (many, 500 // scale),
    }
    print("\n| Ten times the | Up to | CPU time for joins | For the whole summary |")
    print("|---|--:|--:|--:|")
    for shape, (make, size) in shapes.items():
        seconds = []
        # The first of the three runs only warms up.
        for tables in (make(size // 10), make(size // 10), make(size)):
            start = time.process_time()
            result = fairsql.profile(tables)
            _ = result.joins
            joined = time.process_time()
            result.to_dict()
            seconds.append((joined - start, time.process_time() - start))
        pairs = zip(*seconds[1:], strict=True)
        figures = (f"{big / small:.1f}x ({big:.1f} s)" for small, big in pairs)
        print(f"| {shape} | {size:,} | {' | '.join(figures)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the size")
    parser.add_argument("--run", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        _run_here(*options.run)
        return
    scale = 10 if options.quick else 1
    race(1_000_000 // scale)
    growth(scale)


if __name__ == "__main__":
    main()
