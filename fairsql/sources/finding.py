"""The tables behind one entry of `sources`."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from fairsql.core.text import suggestion
from fairsql.engines.borrowed import is_connection
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import OptionError, SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.folders import FORMATS, data_files, name_parts
from fairsql.sources.formats.databases import Databases, is_database
from fairsql.sources.formats.delimited import read_delimited
from fairsql.sources.formats.frames import is_frame, read_frame
from fairsql.sources.formats.json_lines import read_json
from fairsql.sources.formats.typed import read_parquet
from fairsql.sources.formats.workbooks import sheets
from fairsql.sources.found import Found
from fairsql.sources.partitions import with_partition_columns
from fairsql.sources.text.text_file import TextFile

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|(?:https?|s3|gs|az|ftp):/|md:")
_OTHER_FORMATS = {".zip", ".7z", ".tar", ".pdf", ".sav", ".dta", ".xpt", ".sas7bdat", ".rds"}
_OTHER_FORMATS |= {".rda", ".pkl", ".feather", ".arrow", ".orc", ".sqlite", ".sqlite3"}


def discover(source: Source, databases: Databases) -> list[Found]:
    if is_connection(source.path):
        return databases.in_connection(source)
    if is_frame(source.path):
        read = partial(read_frame, source=source)
        is_plain = type(source.path).__name__ in ("Table", "DataFrame")
        return [Found(("data",), "a frame in memory", read, is_independent=is_plain)]
    path = local_path(source.path)
    if not path.is_dir():
        return _in_file(path, path.parent, source, databases)
    return [table for file in data_files(path) for table in _in_file(file, path, source, databases)]


def local_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise OptionError(
            "A source is a path, a frame, a DuckDB connection or a Source, not "
            f"{type(given).__name__}. Pass one of these, a list of them, or a dict of them by name."
        )
    text = os.fsdecode(given)
    if _URL.match(text):
        # Not echoed, as an address can hold a password.
        raise SourceError("A source is a URL, and only local files are read. Download it first.")
    if not text or "\0" in text:
        raise SourceError(f"{text!r} is no path. For the current folder, write '.'.")
    given_path = Path(text).expanduser()
    # A link keeps its own name, which is the table's.
    path = (
        given_path.resolve()
        if given_path.is_dir()
        else given_path.parent.resolve() / given_path.name
    )
    if not path.exists():
        beside = sorted(file.name for file in path.parent.iterdir()) if path.parent.is_dir() else []
        hint = suggestion(path.name, beside) if beside else "Check the path."
        if "*" in text:
            hint = "Patterns are not expanded: pass the folder, or a list of files."
        raise SourceError(f"There is no file or folder {text!r}. {hint}")
    return path


def _in_file(path: Path, root: Path, source: Source, databases: Databases) -> list[Found]:
    if not path.is_file():
        raise SourceError(f"{path} is not a regular file. Save its data to one, and pass that.")
    if not path.stat().st_size:
        raise SourceError(f"{path.name} is empty. Export it again, or leave it out of the sources.")
    source = replace(source, path=str(path))
    stem, suffix = name_parts(path)
    kind = FORMATS.get(suffix)
    if kind in (None, "database") and is_database(path):
        return _watched(databases.in_file(path, source), path)
    if kind == "database" or suffix in _OTHER_FORMATS:
        raise SourceError(
            f"{path.name} is not a DuckDB database, nor another format that fairsql reads. Unpack "
            "it, export it as CSV or Parquet, or read it into a frame and pass that."
        )
    if kind == "workbook":
        return _watched(sheets(path, stem, source), path)
    origin = path.relative_to(root).as_posix()
    read: Callable[[DuckDBEngine, str], Table]
    if kind == "parquet":
        read = partial(read_parquet, path=path, source=source)
    else:
        file = TextFile(path, origin, source.encoding)
        read = partial(read_json if kind == "json" else read_delimited, file=file, source=source)
    folders = [parent.name for parent in path.parents[:3]]
    longer = ["_".join([*reversed(folders[:n]), stem]) for n in (1, 2, 3)]
    names = (stem, longer[0], f"{stem}_{suffix[1:]}", *longer[1:])

    def read_whole(engine: DuckDBEngine, name: str) -> Table:
        return with_partition_columns(engine, read(engine, name), path)

    return _watched([Found(names, origin, read_whole, path.resolve(), is_independent=True)], path)


def _watched(tables: list[Found], path: Path) -> list[Found]:
    """Make reading fail if the file is no longer as it was when it was found."""

    def stamp() -> tuple[int, ...]:
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def read(table: Found, engine: DuckDBEngine, name: str) -> Table:
        try:
            return table.read(engine, name)
        finally:
            # A change is the true cause of whatever else went wrong.
            if stamp() != before:
                raise SourceError(
                    f"{path.name} changed while it was being read. Run again once nothing is "
                    "writing to it."
                )

    before = stamp()
    return [replace(table, read=partial(read, table)) for table in tables]
