"""Cut any table into random partitions, as in section VI of "Fairness in Data Wrangling"."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

SPOUSE = {"relationship": {"Husband": "Spouse", "Wife": "Spouse"}}


@dataclass(frozen=True)
class _Block:
    rows: np.ndarray
    columns: tuple[str, ...]


def partition(
    table: pa.Table,
    pieces: int,
    seed: int,
    *,
    copies: Mapping[str, Mapping[object, object]] | None = None,
    key: str = "row_id",
) -> dict[str, pa.Table]:
    """Anonymously named, shuffled partitions that share only a row number.

    A block is cut across its rows or its columns, again and again, so that the cuts of neighbouring
    blocks differ. `copies` adds, for each partition that has one of its columns, a copy with those
    values replaced, such as `SPOUSE`. A table too small for `pieces` gives fewer.
    """
    random = np.random.default_rng(seed)
    blocks = [_Block(random.permutation(table.num_rows), tuple(table.column_names))]
    while len(blocks) < pieces:
        cells = np.array([len(block.rows) * len(block.columns) - 1 for block in blocks])
        if cells.max() < 1:
            break
        blocks += _cut(blocks.pop(random.choice(len(blocks), p=cells / cells.sum())), random)

    numbered = table.append_column(key, pa.array(np.arange(1, table.num_rows + 1)))
    parts = [numbered.select([key, *b.columns]).take(random.permutation(b.rows)) for b in blocks]
    for name, replacements in (copies or {}).items():
        parts += [
            _replaced(part, name, replacements) for part in parts if name in part.schema.names
        ]
    order = random.permutation(len(parts))
    return {f"t{number:03}": parts[index] for number, index in enumerate(order, start=1)}


def _cut(block: _Block, random: np.random.Generator) -> list[_Block]:
    def point(length: int) -> int:
        return int(np.clip(round(length * random.uniform(0.2, 0.8)), 1, length - 1))

    if len(block.columns) == 1 or (len(block.rows) > 1 and random.random() < 0.5):
        halves = np.split(random.permutation(block.rows), [point(len(block.rows))])
        return [_Block(rows, block.columns) for rows in halves]
    columns = [block.columns[index] for index in random.permutation(len(block.columns))]
    at = point(len(columns))
    return [_Block(block.rows, tuple(columns[:at])), _Block(block.rows, tuple(columns[at:]))]


def _replaced(part: pa.Table, name: str, replacements: Mapping[object, object]) -> pa.Table:
    values = [replacements.get(value, value) for value in part[name].to_pylist()]
    column = pa.array(values, part.schema.field(name).type)
    return part.set_column(part.column_names.index(name), name, column)


def resample(table: pa.Table, rows: int, seed: int = 0) -> pa.Table:
    """A table of any length with the same joint distribution."""
    return table.take(np.random.default_rng(seed).integers(table.num_rows, size=rows))


def write(tables: Mapping[str, pa.Table], folder: Path, kind: str = "csv") -> Path:
    """Write the tables as CSV or Parquet files in a folder, and return it."""
    folder.mkdir(parents=True, exist_ok=True)
    writer = {"csv": csv.write_csv, "parquet": parquet.write_table}[kind]
    for name, table in tables.items():
        writer(table, folder / f"{name}.{kind}")
    return folder
