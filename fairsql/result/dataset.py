"""A result that has rows, and a script that gives them."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlglot import exp

from fairsql import syntax
from fairsql.engine import Engine
from fairsql.mapping.script import Script
from fairsql.result.base import Result, Writer

if TYPE_CHECKING:
    import pyarrow as pa


class Dataset(Result):
    """The rows stay in the engine until they are asked for."""

    _engine: Engine

    @abstractmethod
    def _build_script(self) -> Script: ...

    def _rows(self) -> exp.Query:
        """A query for the rows, in order."""
        return self._script.query()

    @cached_property
    def _script(self) -> Script:
        return self._build_script()

    @property
    def sql(self) -> str:
        """The audit script."""
        return self.to_sql()

    def to_sql(self, *, relative_to: str | os.PathLike[str] | None = None) -> str:
        """The audit script, with files' paths absolute or relative to a folder."""
        base = None if relative_to is None else Path(relative_to).resolve()
        return self._script.text(relative_to=base)

    def to_arrow(self) -> pa.Table:
        return self._engine.fetch_arrow(self._rows())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets a result stand wherever a frame can, such as among another job's sources."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)  # type: ignore[no-untyped-call]

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        write = self._engine.write_parquet
        script = self._script.text(folder=folder)
        return {
            "data.parquet": partial(write, self._rows()),
            "plan.sql": lambda path: path.write_text(script, encoding="utf-8", newline=""),
            **{
                file: partial(write, syntax.select([exp.Star()], table.name))
                for file, table in self._script.copied_tables.items()
            },
        }
