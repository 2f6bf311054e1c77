"""The job that gives a result again, with a file in place of each table that was in memory."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeAlias

from fairsql.engines.engine import Engine
from fairsql.options.job_file import Absent, Job, path_of, url_of
from fairsql.results.files import COPY_SUFFIX, Writer, table_writer
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.loading import load_example
from fairsql.sql import syntax

# The tables that a saved result reads, each with the columns that it reads.
Needed: TypeAlias = Mapping[str, Collection[str]]

_EXAMPLE_COPY = f"target.example{COPY_SUFFIX}"
# A table of such a name keeps it when it is read back from a folder.
_FILE_STEM = re.compile(r"[^\W_][\w -]{0,59}")


class _Connection(NamedTuple):
    """The tables to copy from the source at this place in the job."""

    place: int
    tables: list[Table]


class SavedJob(NamedTuple):
    """How a saved result can be run again.

    Attributes:
        job: What to write in the job file.
        files: Writes each copy that it reads, besides those that the result itself saves.
        reads: The files and folders that the result was made from.
    """

    job: Job
    files: Mapping[str, Writer]
    reads: list[Path]


def saved_job(
    job: Job,
    folder: Path,
    engine: Engine | None,
    tables: Mapping[str, Table],
    needed: Needed,
    copies: Mapping[str, str],
) -> SavedJob:
    """The job as it can be run from `folder`.

    Args:
        engine: None for a result that has no rows, which is saved without any of its sources' rows.
        tables: The loaded sources. With none, the job's sources stay as they were given.
        needed: The only tables of a connection to copy, and the only columns of any table.
        copies: The file of each table that the result itself saves.
    """
    files: dict[str, Writer] = {}
    reads = [*job.reads, *(path for table in tables.values() if (path := path_of(table.source)))]
    example = job.options.get("target")

    def on_disk(name: str | None, table: object) -> object:
        if path_of(table) or url_of(table):
            return table
        if name is not None and name in copies and not Absent.of(table).is_function:
            return folder / copies[name]
        if engine and isinstance(table, _Connection):
            # A folder that is read as a source passes over names that start like this one.
            file = f"__connection_{table.place + 1}{COPY_SUFFIX}"
            files[file] = partial(_write_folder, engine, table.tables)
        elif engine and isinstance(table, Table):
            file = f"other.{len(files) + 1}{COPY_SUFFIX}"
            files[file] = table_writer(engine, table)
        elif engine and table is example and not isinstance(table, Absent | None):
            file = _EXAMPLE_COPY
            files[file] = table_writer(engine, load_example(Catalog(engine, {}), table))
        else:
            return Absent.of(table)
        return folder / file

    if tables:
        tables = {name: table.with_only(needed.get(name, ())) for name, table in tables.items()}
        sources = dict(_named_sources(job, tables, needed))
        job = replace(job, options={**job.options, "sources": sources})
    return SavedJob(job.with_tables(on_disk), files, reads)


def _named_sources(
    job: Job, tables: Mapping[str, Table], needed: Collection[str]
) -> Iterator[tuple[str, object]]:
    """Each source under its table's name. A folder or a database stays one source, because its
    tables are preferred by their contents and not by their order."""
    given, entries = job.options["sources"], job.tables
    names = syntax.Names(tables)
    for place, grouped in groupby(tables.values(), key=lambda table: table.listed):
        group = list(grouped)
        whole = _whole(entries[place] if place < len(entries) else None, group)
        if len(group) > 1 and (stem := _stem(whole)) is not None:
            name = list(given)[place] if isinstance(given, Mapping) else stem
            yield names.new(name or "data"), whole
            continue
        group = [table for table in group if table.source is not None or table.name in needed]
        if len(group) > 1 and all(_FILE_STEM.fullmatch(table.name) for table in group):
            yield names.new("connection"), _Connection(place, group)
        else:
            for table in sorted(group, key=lambda table: (-table.rows, table.name)):
                yield table.name, table.source or table


def _stem(source: object) -> str | None:
    if path := path_of(source):
        return path.resolve().stem
    return url.database if (url := url_of(source)) else None


def _write_folder(engine: Engine, tables: list[Table], folder: Path) -> None:
    folder.mkdir()
    for table in tables:
        table_writer(engine, table)(folder / f"{table.name}.parquet")


def _whole(entry: object, tables: list[Table]) -> object:
    """The folder or file that holds all these tables. For a connection, its database's file."""
    if path_of(entry) or url_of(entry):
        return entry
    places = {path_of(table.source) for table in tables}
    return places.pop() if len(places) == 1 else None
