"""What each source has been paid for: enough to give the rows again, or to go on from there."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from fairsql.core.values import as_text, plain_number
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.sources.catalog import Table
from fairsql.sql import syntax
from fairsql.tailoring.market import exact_amount

_FINGERPRINTED_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Receipt:
    """One source's part of the bill, over this run and those that it resumes.

    Attributes:
        price: The cost of a row in this run. Earlier runs may have paid another.
        taken: The different rows among the draws. For a table: the first so many by rank.
        rows: A table's size. None for a callable.
        seed: What ranks a table's rows.
        copy: The rows that a callable gave.
        fingerprint: Shows whether a table is still the one that was drawn from.
        copy_fingerprint: The same for its saved copy, which has only the columns in use.
    """

    source: str
    price: float = 1.0
    draws: int = 0
    spent: Fraction = Fraction(0)
    taken: int = 0
    rows: int | None = None
    seed: int = 0
    last_rank: int = -1
    copy: pa.Table | None = None
    fingerprint: str | None = None
    copy_fingerprint: str | None = None

    def is_continued_by(self, later: "Receipt | None") -> bool:
        """Whether `later` starts with the rows that this callable gave, going by their text."""
        if self.copy is None or later is None or later.copy is None:
            return False
        start = later.copy.slice(0, len(self.copy))
        return all(
            name in start.column_names and _texts(start[name]) == _texts(self.copy[name])
            for name in self.copy.column_names
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.source,
            "kind": "callable" if self.rows is None else "table",
            "rows": self.rows,
            "price": self.price,
            "draws": self.draws,
            "cost": float(self.spent),
            "taken": self.taken,
            "seed": self.seed,
            "fingerprint": self.fingerprint,
            "copy_fingerprint": self.copy_fingerprint,
        }

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any], folder: Path) -> Self:
        copy = None
        if entry["kind"] == "callable" and entry["taken"]:
            from pyarrow import parquet

            with (folder / Path(entry["copy"]).name).open("rb") as file:
                copy = parquet.read_table(file)
            if len(copy) != entry["taken"]:
                raise ValueError(f"{entry['copy']} has changed")
        size = None if entry["rows"] is None else int(entry["rows"])
        draws, taken, seed = (int(entry[name]) for name in ("draws", "taken", "seed"))
        price, spent = float(entry["price"]), exact_amount(entry["cost"])
        if not 0 <= taken <= (taken if size is None else min(size, draws)) or spent < 0:
            raise ValueError(f"the bill of {entry['name']!r} does not add up")
        figures = price, draws, spent, taken, size, seed
        prints: dict[str, Any] = {n: entry.get(n) for n in ("fingerprint", "copy_fingerprint")}
        return cls(str(entry["name"]), *figures, copy=copy, **prints)


def fingerprint(engine: Engine, table: Table) -> str:
    """A digest of rows at even intervals, which changes if the table is sorted or exported anew."""
    row = syntax.call("row", *map(syntax.column, table.column_names))
    query = syntax.fill_query(
        "SELECT md5(string_agg(CAST(own AS VARCHAR), '' ORDER BY place)) FROM "
        "(SELECT row_number() OVER () AS place, $row AS own FROM $table) WHERE place % $step = 0",
        row=row,
        table=syntax.table(table.name),
        step=syntax.literal(1 + table.rows // _FINGERPRINTED_ROWS),
    )
    return str(engine.fetch(query)[0][0])


def saved_receipts(folder: str | os.PathLike[str]) -> list[Receipt]:
    place = Path(folder).expanduser()
    try:
        summary = json.loads((place / "summary.json").read_bytes())
        if summary["verb"] != "tailor":
            raise ValueError(f"it holds a result of {summary['verb']}")
        return [Receipt.from_dict(entry, place) for entry in summary["sources"]]
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise OptionError(
            f"Cannot resume from {place}: {error}. Name a folder in which a result of tailor was "
            "saved."
        ) from error


def _texts(column: Any) -> list[str]:
    return [plain_number(as_text(value)) for value in column.to_pylist()]
