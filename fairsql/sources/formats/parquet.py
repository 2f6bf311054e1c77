"""Parquet files."""

from pathlib import Path

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.read_calls import file_table
from fairsql.sources.source_format import OneTableFormat
from fairsql.sources.typed import read_typed


class Parquet(OneTableFormat):
    suffixes = (".parquet", ".pq")

    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table:
        return read_typed(engine, name, file_table("read_parquet", path, {}), source, path.name)
