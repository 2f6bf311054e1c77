"""Delta tables, whose log says which of their files and rows still count."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.frames import read_frame
from fairsql.sources.source_format import OneTableFormat, library

# With more, the rows come in another order each time.
_ONE_READER = {"datafusion.execution.target_partitions": 1}


class DeltaTable(OneTableFormat):
    def accepts(self, place: object) -> bool:
        return isinstance(place, Path) and (place / "_delta_log").is_dir()

    def takes_snapshot(self, path: Path) -> bool:
        return True

    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table:
        deltalake = library("deltalake", "delta", f"the Delta table {origin}")
        try:
            table = deltalake.DeltaTable(path)
            _check_self_contained(table.get_add_actions().column("path").to_pylist(), origin)
            rows = table.scan(session_config=_ONE_READER)
        except deltalake.exceptions.DeltaError as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise SourceError(
                f"Cannot read the Delta table {origin}: {cause}. Check that its folder is whole, "
                "or export it as Parquet."
            ) from error
        loaded = read_frame(engine, name, rows, source, origin)
        return replace(
            loaded, notes=(f"Version {table.version()} of a Delta table.", *loaded.notes)
        )


def _check_self_contained(files: list[str], origin: str) -> None:
    """A log can name any file or address."""
    ways = (Path(unquote(file)) for file in files)
    if any(way.is_absolute() or ".." in way.parts or way.parts[0].endswith(":") for way in ways):
        raise SourceError(
            f"The Delta table {origin} has files outside its folder, as a shallow clone does. Pass "
            "a deep clone, or read it into a frame and pass that."
        )
