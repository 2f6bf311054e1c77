"""The tables behind one entry of `sources`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from fairsql.core.text import suggestion
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError, SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.folders import data_files
from fairsql.sources.limits import empty_source
from fairsql.sources.source_format import Format, FoundTable, name_parts

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|(?:https?|s3|gs|az|ftp):/|md:")
# Not to be tried as text, unless a format claims the suffix.
_NOT_TEXT = {".zip", ".7z", ".tar", ".pdf", ".sav", ".dta", ".xpt", ".sas7bdat", ".rds"}
_NOT_TEXT |= {".rda", ".pkl", ".feather", ".arrow", ".orc", ".sqlite", ".sqlite3"}


def find_tables(source: Source, formats: Sequence[Format]) -> list[FoundTable]:
    for each in formats:
        if not isinstance(source.path, Path) and each.accepts(source.path):
            return each.tables(source.path, source, "")
    path = _local_path(source.path)
    if not path.is_dir() or any(each.accepts(path) for each in formats):
        return _in_file(path, path.name, source, formats)
    files = {file.relative_to(path).as_posix(): file for file in data_files(path, formats)}
    return [t for origin, file in files.items() for t in _in_file(file, origin, source, formats)]


def _local_path(given: object) -> Path:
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


def _in_file(
    path: Path, origin: str, source: Source, formats: Sequence[Format]
) -> list[FoundTable]:
    if not path.is_file() and not path.is_dir():
        raise SourceError(f"{path} is not a regular file. Save its data to one, and pass that.")
    if path.is_file() and not path.stat().st_size:
        raise empty_source(path.name)
    suffix = name_parts(path)[1]
    claiming = [each for each in formats if suffix in each.suffixes and path.is_file()]
    chosen = next((each for each in claiming or formats if each.accepts(path)), None)
    if chosen is None and (claiming or suffix in _NOT_TEXT):
        raise SourceError(
            f"{path.name} is not a DuckDB database, nor another format that fairsql reads. Unpack "
            "it, export it as CSV or Parquet, or read it into a frame and pass that."
        )
    source = replace(source, path=str(path))
    return _watched((chosen or formats[0]).tables(path, source, origin), path)


def _watched(tables: list[FoundTable], path: Path) -> list[FoundTable]:
    """Make reading fail if the file is no longer as it was when it was found."""

    def stamp() -> tuple[int, ...]:
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def load(table: FoundTable, engine: Engine, name: str) -> Table:
        try:
            return table.load(engine, name)
        finally:
            # A change is the true cause of whatever else went wrong.
            if stamp() != before:
                raise SourceError(
                    f"{path.name} changed while it was being read. Run again once nothing is "
                    "writing to it."
                )

    before = stamp()
    return [replace(table, load=partial(load, table)) for table in tables]
