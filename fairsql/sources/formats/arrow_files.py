"""Feather, which is Arrow's own file, and ORC."""

from pathlib import Path

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.frames import read_frame
from fairsql.sources.source_format import OneTableFormat

# Arrow's stream has no footer, and starts with this mark.
_STREAM = b"\xff\xff\xff\xff"


class ArrowFile(OneTableFormat):
    suffixes = (".feather", ".arrow", ".arrows", ".ipc", ".orc")

    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table:
        import pyarrow as pa
        from pyarrow import feather, orc

        try:
            with pa.OSFile(str(path), "rb") as file:
                start = file.read(len(_STREAM))
                file.seek(0)
                if path.suffix.lower() == ".orc":
                    rows = orc.read_table(file)
                elif start == _STREAM:
                    rows = pa.ipc.open_stream(file).read_all()
                else:
                    rows = feather.read_table(path)
        except pa.ArrowException as error:
            raise SourceError(
                f"Cannot read {origin}: {error}. Check that it is whole, or export it again."
            ) from error
        return read_frame(engine, name, rows, source, origin)
