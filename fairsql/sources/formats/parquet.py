"""Parquet files."""

from collections.abc import Sequence
from pathlib import Path

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.read_calls import file_table
from fairsql.sources.source_format import OneTableFormat
from fairsql.sources.typed import read_typed
from fairsql.sql import syntax


class Parquet(OneTableFormat):
    suffixes = (".parquet", ".pq")

    def accepts(self, place: object) -> bool:
        if isinstance(place, Path) and not place.suffix and place.is_file():
            with place.open("rb") as file:
                return file.read(4) == b"PAR1"
        return super().accepts(place)

    def column_names(self, path: Path, source: Source) -> Sequence[str]:
        rows = syntax.select([exp.Star()], file_table("read_parquet", path, {}))
        return [column.name for column in self.engine.describe(rows)]

    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table:
        return self.read(engine, name, file_table("read_parquet", path, {}), path, source, origin)

    def read(
        self,
        engine: DuckDBEngine,
        name: str,
        rows: exp.Expr,
        path: Path,
        source: Source,
        origin: str,
    ) -> Table:
        """`rows` reads the file `path`, or a whole data set of which that is the first part."""
        return read_typed(engine, name, rows, source, origin)
