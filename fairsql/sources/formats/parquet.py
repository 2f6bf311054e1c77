"""Parquet files."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlglot import exp

from fairsql.core.names import repeated_names
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.pandas_types import as_pandas_meant
from fairsql.sources.long_text import LongText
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

        long_text = LongText()
        # The engine says what is wrong with a file that Arrow cannot open, or else reads it.
        with suppress(pa.ArrowException, OSError), parquet.ParquetFile(path) as file:
            size = file.metadata.num_rows if is_whole else None
            rows = as_pandas_meant(engine, rows, file.schema_arrow, size, origin)
            most = math.inf if size is None else size
            long_text = LongText.of(_lengths(file), most, self.reading.may_skip)
        if long_text.held or long_text.skipped:
            # Reading ahead would hold a row group's text a second time.
            engine.configure("disable_parquet_prefetching", True)
        # A column that is not read is not even decompressed.
        long_text = replace(long_text, is_blank=name not in self.reading.compared)
        return read_typed(engine, name, rows, source, origin, long_text=long_text)


def _lengths(file: Any) -> dict[str, float]:
    """Each text column's mean bytes in the first row group, from the file's footer alone."""
    if not file.metadata.num_row_groups:
        return {}
    group, lengths = file.metadata.row_group(0), {}
    names = file.schema_arrow.names
    plain = set() if repeated_names(names) else set(names)
    for number in range(group.num_columns):
        chunk, is_text = (
            group.column(number),
            file.schema.column(number).logical_type.type == "STRING",
        )
        if is_text and chunk.path_in_schema in plain:
            mean, ends = chunk.total_uncompressed_size / max(1, group.num_rows), chunk.statistics
            # A dictionary stores a text that repeats just once.
            known = (ends.min_raw, ends.max_raw) if ends and ends.has_min_max else (b"",)
            lengths[chunk.path_in_schema] = max(mean, min(map(len, known)))
    return lengths
