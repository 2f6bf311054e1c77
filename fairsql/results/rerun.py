"""The job that gives a result again, with a file in place of each table that was in memory."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from sqlglot import exp

from fairsql.options.job_file import Absent, Job, path_of
from fairsql.plan.decisions import needed_tables
from fairsql.results.dataset import Dataset
from fairsql.results.integrated import Integrated
from fairsql.results.published_result import Published
from fairsql.results.result import Result, Writer
from fairsql.results.saving import COPY_SUFFIX
from fairsql.results.wrangled import Wrangled
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.loading import load_example
from fairsql.sql import syntax

_EXAMPLE_COPY = f"target.example{COPY_SUFFIX}"
# A table of such a name keeps it when it is read back from a folder.
_FILE_STEM = re.compile(r"[^\W_][\w -]{0,59}")


class Rerun:
    """How a result that is saved in `folder` can be run again.

    Attributes:
        job: What to write in the job file.
        files: The copies that it reads, besides those that the result itself saves.
        reads: The files and folders that the result was made from.
    """

    def __init__(self, result: Result, folder: Path) -> None:
        self._result, self._folder = result, folder
        self._copies = dict(result._copies())
        self.files: dict[str, Writer] = {}
        job = _job_of(result)
        self.reads = job.reads
        # Tables on a cluster are too large to copy.
        if isinstance(result, Integrated) and not result._planned.catalog.on_cluster:
            sources = dict(self._named_sources(result, job))
            job = replace(job, options={**job.options, "sources": sources})
        self.job = job.with_tables(partial(self._on_disk, example=job.options.get("target")))

    def _named_sources(self, result: Integrated, job: Job) -> Iterator[tuple[str, object]]:
        """Each source under its table's name. A folder or a database stays one source, because
        its tables are preferred by their contents and not by their order."""
        tables = result._planned.catalog.tables
        self.reads += [path for table in tables.values() if (path := path_of(table.source))]
        needed = _needed_tables(result)
        given, entries = job.options["sources"], job.tables
        names = syntax.Names(tables)
        for place, grouped in groupby(tables.values(), key=lambda table: table.listed):
            group = list(grouped)
            whole = _whole(entries[place] if place < len(entries) else None, group)
            if len(group) > 1 and (path := path_of(whole)):
                name = list(given)[place] if isinstance(given, Mapping) else path.resolve().stem
                yield names.new(name or "data"), whole
                continue
            group = [t for t in group if t.source is not None or t.name in needed]
            if len(group) > 1 and all(_FILE_STEM.fullmatch(table.name) for table in group):
                # A folder that is read as a source passes over names that start like this one.
                copies = f"__connection_{place + 1}{COPY_SUFFIX}"
                self.files[copies] = partial(_write_folder, result, group)
                yield names.new("connection"), self._folder / copies
            else:
                for table in sorted(group, key=lambda table: (-table.rows, table.name)):
                    yield table.name, table.source or self._copy(result, table)

    def _copy(self, result: Integrated, table: Table) -> Path:
        if table.name not in self._copies:
            file = self._copies[table.name] = f"other.{len(self.files) + 1}{COPY_SUFFIX}"
            self.files[file] = _writer(result, table)
        return self._folder / self._copies[table.name]

    def _on_disk(self, name: str | None, table: object, example: object) -> object:
        if path_of(table):
            return table
        if callable(table):
            return Absent("a function")
        if name in self._copies:
            return self._folder / self._copies[name]
        # A result that has no rows of its own is saved without any of its sources' rows.
        if table is example and table is not None and isinstance(self._result, Dataset):
            loaded = load_example(Catalog(self._result._engine, {}), table)
            self.files[_EXAMPLE_COPY] = _writer(self._result, loaded)
            return self._folder / _EXAMPLE_COPY
        return Absent("a frame or a connection")


def _writer(result: Dataset, table: Table) -> Writer:
    return partial(result._engine.write_parquet, syntax.select([exp.Star()], table.name))


def _write_folder(result: Dataset, tables: list[Table], folder: Path) -> None:
    folder.mkdir()
    for table in tables:
        _writer(result, table)(folder / f"{table.name}.parquet")


def _job_of(result: Result) -> Job:
    if isinstance(result, Wrangled | Published) and result._evaluation is not result._findings.best:
        # Only the same search gives the same front, so no decision is filled in.
        number = [each is result._evaluation for each in result._findings.front].index(True)
        return Job(result.verb, result._arguments, alternative=number)
    return Job(result.verb, result._options())


def _needed_tables(result: Integrated) -> set[str]:
    """A table that the job does without is not copied: a connection may hold a great many."""
    planned = result._planned
    return {*result.plan.tables, *needed_tables(planned.schema, planned.baseline, planned.hints)}


def _whole(entry: object, tables: list[Table]) -> object:
    """The folder or file that holds all these tables. For a connection, its database's file."""
    if path_of(entry):
        return entry
    places = {path_of(table.source) for table in tables}
    return places.pop() if len(places) == 1 else None
