"""Made-up inputs of any size: long, wide or many, in each format that fairsql reads."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from tests.support import scenarios


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    tables: int

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.columns:,} in {self.tables}"  # noqa: RUF001


def people(shape: Shape) -> pa.Table:
    """A third women, one strong proxy, one wide number, and then categories and small numbers."""
    random, rows = np.random.default_rng(0), shape.rows
    woman = random.random(rows) < 1 / 3

    def category(codes: np.ndarray, names: list[str]) -> pa.Array:
        return pa.array(names).take(pa.array(codes))

    role = np.where(random.random(rows) < 0.5, woman, random.integers(2, 6, rows))
    columns = {
        "sex": category(woman.astype(int), ["male", "female"]),
        "role": category(role, ["husband", "wife", "child", "lodger", "parent", "single"]),
        "outcome": category(random.integers(0, 2, rows), ["no", "yes"]),
        "wage": pa.array(random.lognormal(10, 0.5, rows).astype(np.int64)),
    }
    for number in range(len(columns), shape.columns):
        codes = random.integers(0, 3 + number * 7 % 40, rows)
        names = [f"kind {number}-{code}" for code in range(43)]
        columns[f"item_{number}"] = category(codes, names) if number % 2 else pa.array(codes)
    return pa.table(columns)


def layout(shape: Shape, verb: str) -> dict[str, pa.Table]:
    """The tables that a verb would be given: sites to buy rows from or audit, else partitions."""
    table = people(shape)
    if verb not in ("tailor", "audit"):
        return scenarios.partition(table, shape.tables, seed=1)
    length = -(-shape.rows // shape.tables)
    return {f"t{n + 1:03}": table.slice(n * length, length) for n in range(shape.tables)}


def arguments(shape: Shape, verb: str) -> dict[str, object]:
    target = people(Shape(1, shape.columns, 1)).column_names
    union = " UNION ALL ".join(f"SELECT * FROM t{n + 1:03}" for n in range(shape.tables))
    goals = {"sensitive": "sex", "label": "outcome"}
    return {
        "profile": {},
        "match": {"target": target},
        "integrate": {"target": target},
        # `benchmarks.models.timing` has the cost of the models.
        "wrangle": {"target": target, **goals, "shares": "equal", "model_check": False},
        "audit": {**goals, "query": union},
        "tailor": {"by": "sex", "size": shape.rows // 5, "shares": "equal"},
    }[verb]


def write(tables: dict[str, pa.Table], folder: Path, kind: str) -> Path:
    """`kind` is csv, parquet or duckdb. Returns what to pass as the sources."""
    if kind != "duckdb":
        return scenarios.write(tables, folder, kind)
    folder.mkdir(parents=True)
    with duckdb.connect(folder / "tables.duckdb") as connection:
        for name, table in tables.items():
            connection.from_arrow(table).create(name)
    return folder / "tables.duckdb"
