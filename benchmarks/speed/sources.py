"""Time loading each kind of source, against its own library's plain read to Arrow.

python -m benchmarks.speed.sources [--rows N N] [--rounds N] [KIND ...]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import duckdb
import numpy as np
import pyarrow as pa
import pyreadstat
from adbc_driver_postgresql import dbapi as postgresql
from adbc_driver_sqlite import dbapi as sqlite
from deltalake import DeltaTable
from pyarrow import csv, feather, parquet

from fairsql.sources.loading import load
from tests.support.sources import saved_as
from tests.support.sources.local_postgres import local_server

# A source, and how its own library reads it.
Saved = tuple[object, Callable[[], pa.Table]]
_STARTED = ExitStack()


def people(rows: int) -> pa.Table:
    random = np.random.default_rng(0)

    def words(count: int) -> pa.Array:
        return pa.array([f"value {n}" for n in range(count)]).take(random.integers(0, count, rows))

    return pa.table(
        {
            "id": np.arange(rows),
            **{f"count{n}": random.integers(0, 10**n, rows) for n in (2, 3, 6)},
            **{f"real{n}": random.normal(50, 10, rows).round(n) for n in (1, 4)},
            **{f"word{count}": words(count) for count in (2, 12, 500)},
            "year": random.integers(2016, 2024, rows),
        }
    )


def _by_adbc(driver, place: str) -> pa.Table:
    with driver.connect(place) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM people")
        return cursor.fetch_arrow_table()


def in_sqlite(rows: pa.Table, folder: Path) -> Saved:
    path = saved_as.sqlite({"people": rows}, folder)
    return path, partial(_by_adbc, sqlite, str(path))


@cache
def _server():
    return _STARTED.enter_context(local_server())


def in_postgresql(rows: pa.Table, _: Path) -> Saved:
    url = _server().database("VACUUM FREEZE", people=rows)
    return url, partial(_by_adbc, postgresql, url)


def _by_readstat(read: Callable, path: Path) -> pa.Table:
    """Its quickest way, which makes no frame and applies no labels."""
    return pa.table(read(str(path), output_format="dict")[0])


def in_stata(rows: pa.Table, folder: Path) -> Saved:
    path = saved_as.stata({"people": rows}, folder) / "people.dta"
    return path, partial(_by_readstat, pyreadstat.read_dta, path)


def in_spss(rows: pa.Table, folder: Path) -> Saved:
    pyreadstat.write_sav(rows.to_pandas(), str(path := folder / "people.sav"))
    return path, partial(_by_readstat, pyreadstat.read_sav, path)


def in_sas(rows: pa.Table, folder: Path) -> Saved:
    pyreadstat.write_xport(rows.to_pandas(), str(path := folder / "people.xpt"))
    return path, partial(_by_readstat, pyreadstat.read_xport, path)


def in_feather(rows: pa.Table, folder: Path) -> Saved:
    feather.write_feather(rows, path := folder / "people.feather")
    return path, partial(feather.read_table, path)


def in_partitions(rows: pa.Table, folder: Path) -> Saved:
    path = saved_as.partitioned({"people": rows}, folder, ["year"]) / "people"
    return path, partial(parquet.read_table, path)


def in_delta(rows: pa.Table, folder: Path) -> Saved:
    path = saved_as.delta({"people": rows}, folder) / "people"
    return path, lambda: pa.table(DeltaTable(path).scan())


def in_zip(rows: pa.Table, folder: Path) -> Saved:
    csv.write_csv(rows, text := folder / "people.csv")
    with ZipFile(path := folder / "people.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(text, text.name)

    def read() -> pa.Table:
        with ZipFile(path) as archive, archive.open(text.name) as file:
            return csv.read_csv(file)

    return path, read


KINDS = {
    save.__name__.removeprefix("in_"): save
    for save in (
        *(in_sqlite, in_postgresql, in_stata, in_spss, in_sas),
        *(in_feather, in_partitions, in_delta, in_zip),
    )
}


def _loaded(source: object) -> int:
    catalog = load(source)
    catalog.engine.close()
    return catalog.tables["people"].rows


def _copied(read: Callable[[], pa.Table]) -> int:
    with duckdb.connect() as connection:
        connection.register("frame", read())
        return connection.execute("CREATE TABLE people AS FROM frame").fetchall()[0][0]


def _seconds(ways: list[Callable[[], int]], rows: int, rounds: int) -> list[float]:
    """The least of each, with the ways taking turns."""
    times = [[] for _ in ways]
    for _ in range(rounds):
        for way, own in zip(ways, times, strict=True):
            start = time.perf_counter()
            assert way() == rows
            own.append(time.perf_counter() - start)
    return list(map(min, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 500_000])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Source | Rows | To Arrow, s | fairsql, s | Ratio | Ratio to Arrow, then DuckDB |")
    print("|---|--:|--:|--:|--:|--:|")
    with _STARTED:
        for kind in arguments.kinds or KINDS:
            for rows in arguments.rows:
                with tempfile.TemporaryDirectory() as folder:
                    source, read = KINDS[kind](people(rows), Path(folder))
                    ways = [
                        lambda r=read: len(r()),
                        partial(_copied, read),
                        partial(_loaded, source),
                    ]
                    plain, copied, ours = _seconds(ways, rows, arguments.rounds)
                figures = f"{plain:.3f} | {ours:.3f} | {ours / plain:.2f} | {ours / copied:.2f}"
                print(f"| {kind} | {rows:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
