"""The tables behind one entry of `sources`."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairsql.core.names import find_name
from fairsql.core.text import counted, suggestion
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError, SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import PassedOver, Table
from fairsql.sources.data_sets.grouping import DataSet, data_sets
from fairsql.sources.data_sets.stacking import read_parts
from fairsql.sources.folders import FolderListing
from fairsql.sources.limits import check_tables, empty_source
from fairsql.sources.source_format import Format, FoundTable, OneTableFormat, Reading, name_parts
from fairsql.sql import syntax

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|(?:https?|s3|gs|az|ftp):/|md:")
# Not to be tried as text.
_NOT_TEXT = {".7z", ".rar", ".tar", ".pdf", ".rds", ".rda", ".rdata", ".pkl", ".avro", ".sas7bcat"}


def find_tables(source: Source, reading: Reading) -> list[FoundTable]:
    """What else the source holds is added to `reading.passed_over`."""
    formats = reading.formats
    for each in formats:
        if not isinstance(source.path, Path) and each.accepts(source.path):
            return each.tables(source.path, source, "")
    path = _local_path(source.path)
    if not path.is_dir() or any(each.accepts(path) for each in formats):
        tables = _in_file(path, path.name, _format_of(path, formats), source)
    else:
        tables = tables_in_folder(path, source, reading)
    if not tables:
        suffixes = dict.fromkeys(suffix for each in formats for suffix in each.suffixes)
        raise SourceError(
            f"{path} holds no data files. It is searched for {', '.join(suffixes)}. List any other "
            "file by its own path."
        )
    return tables


def tables_in_folder(
    folder: Path, source: Source, reading: Reading, packed_in: tuple[Path, str] | None = None
) -> list[FoundTable]:
    """`packed_in` is the archive that was unpacked into the folder, and its name in messages."""
    formats = [each for each in reading.formats if not (packed_in and each.is_archive)]
    listing = FolderListing(folder, formats)
    prefix = f"{packed_in[1]}/" if packed_in else ""
    for path, reason in listing.passed_over.items():
        name = path.relative_to(folder).as_posix() + "/" * path.is_dir()
        reading.passed_over.append(PassedOver(prefix + name, reason))
    members = _members(folder, listing.data, source, prefix)
    check_tables(len(members))
    tables = []
    for key, own in _chosen(members, source, packed_in).items():
        member = members[key]
        found = member.find(own)
        if packed_in or member.is_data_set:
            place = packed_in[0] if packed_in else folder
            chosen_by = key if len(members) > 1 or len(found) > 1 else None
            found = [_as_member(table, place, chosen_by, bool(packed_in)) for table in found]
        tables += found
    return tables


class _Member(NamedTuple):
    """A file or a data set in a folder."""

    find: Callable[[Source], list[FoundTable]]
    is_data_set: bool


def _members(
    folder: Path, files: Mapping[Path, Format], source: Source, prefix: str
) -> dict[str, _Member]:
    """By what `table` calls each, in the order of the files."""
    set_of = {part.path: each for each in data_sets(folder, files, source) for part in each.parts}
    members, keys = {}, syntax.Names()
    for path, form in files.items():
        if (data_set := set_of.get(path)) is None:
            key = keys.new(path.relative_to(folder).as_posix())
            members[key] = _Member(partial(_in_file, path, prefix + key, form), False)
        elif path == data_set.parts[0].path:
            way, name = data_set.folder, data_set.names[0]
            key = keys.new((way if way.stem == name else way / name).as_posix())
            origin = f"{counted(len(data_set.parts), 'file')} of {prefix}{key}"
            members[key] = _Member(partial(_in_data_set, data_set, origin), True)
    return members


def _chosen(
    members: Mapping[str, _Member], source: Source, packed_in: tuple[Path, str] | None
) -> dict[str, Source]:
    """`table` may name one member, or as in `shop.db/people` a table of one."""
    if source.table is None:
        return dict.fromkeys(members, source)
    known = {key: key for key, member in members.items() if packed_in or member.is_data_set}
    known = {name_parts(Path(key))[0]: key for key in known if packed_in} | known
    if name := find_name(source.table, known):
        return {known[name]: replace(source, table=None)}
    file, _, table = source.table.rpartition("/")
    if file in known:
        return {known[file]: replace(source, table=table)}
    if packed_in:
        hint = suggestion(source.table, members)
        raise SourceError(f"No table {source.table!r} in {packed_in[1]}. {hint}")
    return dict.fromkeys(members, source)


def _as_member(found: FoundTable, place: Path, key: str | None, is_packed: bool) -> FoundTable:
    """The table as a job finds it again, in the folder or archive `place`."""

    def load(engine: Engine, name: str) -> Table:
        table = found.load(engine, name)
        own = table.source if isinstance(table.source, Source) else Source(place)
        inner = own.table if key else None
        table = replace(
            table, source=replace(own, path=str(place), table=f"{key}/{inner}" if inner else key)
        )
        return replace(table, reader=None, setup=(), needs_duckdb_2=False) if is_packed else table

    identity = (place.resolve(), key, found.names) if is_packed else found.place
    return replace(found, load=load, place=identity)


def _in_data_set(data_set: DataSet, origin: str, source: Source) -> list[FoundTable]:
    paths = [part.path for part in data_set.parts]
    load = partial(read_parts, data_set.parts, source, origin)
    found = FoundTable(data_set.names, origin, load, paths[0].resolve(), is_independent=True)
    return _watched([found], paths, origin)


def _local_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise OptionError(
            "A source is a path, a URL, a frame, a DuckDB connection or a Source, not "
            f"{type(given).__name__}. Pass one of these, a list of them, or a dict of them by name."
        )
    text = os.fsdecode(given)
    if _URL.match(text):
        # Not echoed, as an address can hold a password.
        raise SourceError("A source is a URL, but not PostgreSQL's. Pass a local file's path.")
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


def _format_of(path: Path, formats: Sequence[Format]) -> Format | None:
    suffix = name_parts(path)[1]
    claiming = [each for each in formats if suffix in each.suffixes and path.is_file()]
    chosen = next((each for each in claiming or formats if each.accepts(path)), None)
    return chosen or (None if claiming or suffix in _NOT_TEXT else formats[0])


def _in_file(path: Path, origin: str, form: Format | None, source: Source) -> list[FoundTable]:
    if not path.is_file() and not path.is_dir():
        raise SourceError(f"{path} is not a regular file. Save its data to one, and pass that.")
    if path.is_file() and not path.stat().st_size:
        raise empty_source(path.name)
    if form is None or not (isinstance(form, OneTableFormat) or form.accepts(path)):
        raise SourceError(
            f"{path.name} is not a database, nor another format that fairsql reads. Unpack "
            "it, export it as CSV or Parquet, or read it into a frame and pass that."
        )
    is_watched = not form.takes_snapshot(path)
    tables = form.tables(path, replace(source, path=str(path)), origin)
    return _watched(tables, [path], path.name) if is_watched else tables


def _watched(tables: list[FoundTable], paths: Sequence[Path], origin: str) -> list[FoundTable]:
    """Make reading fail if a file is no longer as it was when it was found."""

    def stamp() -> list[tuple[int, ...]]:
        return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in map(Path.stat, paths)]

    def load(table: FoundTable, engine: Engine, name: str) -> Table:
        try:
            return table.load(engine, name)
        finally:
            # A change is the true cause of whatever else went wrong.
            if stamp() != before:
                raise SourceError(
                    f"{origin} changed while it was being read. Run again once nothing is "
                    "writing to it."
                )

    before = stamp()
    return [replace(table, load=partial(load, table)) for table in tables]
