"""Parquet files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.pandas_types import as_pandas_meant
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
        rows = file_table("read_parquet", path, {})
        return self.read(engine, name, rows, path, source, origin, is_whole=True)

    def read(
        self,
        engine: DuckDBEngine,
        name: str,
        rows: exp.Expr,
        path: Path,
        source: Source,
        origin: str,
        *,
        is_whole: bool = False,
    ) -> Table:
        """`rows` reads the file `path`, or a whole data set of which that is the first part."""
        import pyarrow as pa
        from pyarrow import parquet

        # The engine says what is wrong with a file that Arrow cannot open, or else reads it.
        with suppress(pa.ArrowException, OSError), parquet.ParquetFile(path) as file:
            size = file.metadata.num_rows if is_whole else None
            rows = as_pandas_meant(engine, rows, file.schema_arrow, size, origin)
        return read_typed(engine, name, rows, source, origin)
