"""An engine as it looks with other tables in the place of some."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sqlglot import exp

from fairsql.engines.engine import Engine, Row
from fairsql.sql.columns import Column
from fairsql.sql.syntax import read_instead

if TYPE_CHECKING:
    import pyarrow as pa


class WithStandIns(Engine):
    """A query that names a key of `stand_ins` reads its value. The engine's tables stay whole."""

    def __init__(self, engine: Engine, stand_ins: Mapping[str, str]) -> None:
        super().__init__()
        self._engine, self._stand_ins, self.dialect = engine, stand_ins, engine.dialect
        self.long_text = engine.long_text

    def fetch(self, query: exp.Query) -> list[Row]:
        return self._engine.fetch(read_instead(query, self._stand_ins))

    def fetch_arrow(self, query: exp.Query) -> pa.Table:
        return self._engine.fetch_arrow(read_instead(query, self._stand_ins))

    def describe(self, query: exp.Query) -> tuple[Column, ...]:
        return self._engine.describe(read_instead(query, self._stand_ins))

    def materialise(self, query: exp.Query, purpose: str, *, in_order: bool = True) -> str:
        query = read_instead(query, self._stand_ins)
        return self._engine.materialise(query, purpose, in_order=in_order)

    def write_parquet(self, query: exp.Query, path: Path) -> None:
        self._engine.write_parquet(read_instead(query, self._stand_ins), path)

    def store(self, name: str, rows: pa.Table) -> None:
        self._engine.store(name, rows)

    def drop(self, name: str) -> None:
        self._engine.drop(name)

    def pure_functions(self) -> Mapping[str, bool]:
        return self._engine.pure_functions()

    def release(self) -> None:
        """What is cached belongs to the real engine's scope."""

    def scratch_name(self, purpose: str) -> str:
        return self._engine.scratch_name(purpose)
