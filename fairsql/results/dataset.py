"""A result that has rows, and a script that gives them."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.engines.spark_scope import releasing
from fairsql.results.result import Result, Writer
from fairsql.sql import syntax
from fairsql.sql.dialects.known import dialect_named
from fairsql.sql.script import Script

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame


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

    @releasing()
    def to_dict(self) -> dict[str, Any]:
        return super().to_dict()

    @releasing()
    def save(self, folder: str | os.PathLike[str]) -> Path:
        return super().save(folder)

    @property
    def sql(self) -> str:
        """The audit script, for the engine that made the result."""
        return self.to_sql()

    @releasing()
    def to_sql(
        self,
        dialect: Literal["duckdb", "spark"] | None = None,
        *,
        relative_to: str | os.PathLike[str] | None = None,
    ) -> str:
        """The audit script.

        Args:
            dialect: By default, the engine's that made the result. Spark SQL reads tables or
                views that have the sources' names.
            relative_to: Write files' paths relative to this folder.
        """
        writer = self._engine.dialect if dialect is None else dialect_named(dialect)
        base = None if relative_to is None else Path(relative_to).resolve()
        return writer.write(self._script, relative_to=base)

    @releasing()
    def to_arrow(self) -> pa.Table:
        return self._engine.fetch_arrow(self._rows())

    @releasing()
    def to_spark(self) -> DataFrame:
        """The rows as a DataFrame. Those that DuckDB holds are copied to the running session."""
        return self._engine.to_spark(self._rows())

    def release(self) -> None:
        """Free what Spark still caches, as after an alternative's `fair`. The rows stay usable."""
        self._engine.release()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets a result stand wherever a frame can, such as among another job's sources."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)  # type: ignore[no-untyped-call]

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        write = self._engine.write_parquet
        script = self._engine.dialect.write(self._script, folder=folder)
        return {
            "data.parquet": partial(write, self._rows()),
            "plan.sql": lambda path: path.write_text(script, encoding="utf-8", newline=""),
            **{
                file: partial(write, syntax.select([exp.Star()], table.name))
                for file, table in self._script.copied_tables.items()
            },
        }
