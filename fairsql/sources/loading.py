"""Load what the user passed as `sources` into a new engine."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from fairsql.core.text import listing, suggestion
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.engines.workers import side_by_side
from fairsql.errors import EngineError, OptionError, SourceError
from fairsql.options.resources import Resources
from fairsql.options.source import Source
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.engine_choice import is_spark, on_spark
from fairsql.sources.finding import discover
from fairsql.sources.formats.databases import Databases
from fairsql.sources.formats.frames import is_frame
from fairsql.sources.found import Found, table_names
from fairsql.sources.limits import MAX_TABLES, check_tables
from fairsql.sources.siblings import columns_to_keep_as_text
from fairsql.sql import syntax

_BY_COLUMN = ("nulls", "types", "date_format")


@dataclass(frozen=True)
class _Entry:
    source: Source
    tables: Sequence[Found]

    @property
    def is_one_file(self) -> bool:
        path = self.source.path
        local = isinstance(path, str | os.PathLike) and Path(path).expanduser().is_file()
        return local and len(self.tables) == 1


def load(sources: object, resources: Resources | None = None) -> Catalog:
    """Copy every table into a new engine. No source stays open, and none is changed."""
    given = _given(sources)
    if on_spark(source for _, source in given):
        from fairsql.sources.formats.spark_frames import load_spark

        return load_spark(given, resources)
    engine = DuckDBEngine(resources)
    try:
        with ExitStack() as opened:
            databases = Databases(engine, opened, syntax.Names())
            entries = _entries(given, databases, named=isinstance(sources, Mapping))
            tables = {table.name: table for table in _loaded(engine, entries)}
            for table, source, names in columns_to_keep_as_text(list(tables.values())):
                tables[table.name] = _read_again(table, source, names, databases)
        if not any(table.rows for table in tables.values()):
            raise SourceError(f"The sources are empty: there are no rows in {listing(tables)}.")
    except BaseException:
        engine.close()
        raise
    return Catalog(engine, tables)


def load_example(catalog: Catalog, example: object) -> Table:
    """Load an example of the target under a scratch name, without adding it to the catalog."""
    engine = catalog.engine
    if not isinstance(engine, DuckDBEngine):
        from fairsql.sources.formats.spark_frames import load_spark_example

        return load_spark_example(engine, example, load)
    if is_spark(example):
        raise OptionError(
            "The target's example is on Spark and the sources are not. Pass example.toArrow()."
        )
    with ExitStack() as opened:
        entry = _entry(None, example, Databases(engine, opened, syntax.Names()))
        if len(entry.tables) > 1:
            raise OptionError(
                f"An example of the target is one table, not {len(entry.tables)}. Pass one file, "
                "or choose with Source(..., sheet=...) or Source(..., table=...)."
            )
        return _read(entry.tables[0], engine.scratch_name("example"), engine)


def _given(sources: object) -> list[tuple[object, object]]:
    """Each source with its name, or None. One past the limit is enough to refuse them."""
    given: Iterable[tuple[object, object]]
    if isinstance(sources, Mapping):
        given = sources.items()
    elif isinstance(sources, set | frozenset):
        given = ((None, source) for source in sorted(sources, key=str))
    elif isinstance(sources, Iterable) and not (isinstance(sources, str) or is_frame(sources)):
        given = ((None, source) for source in sources)
    else:
        given = [(None, sources)]
    return list(islice(given, MAX_TABLES + 1))


def _entries(
    given: Iterable[tuple[object, object]], databases: Databases, *, named: bool
) -> list[_Entry]:
    entries, count = [], 0
    for name, source in given:
        entries.append(_entry(name, source, databases))
        count += len(entries[-1].tables)
        check_tables(count)
    if not entries:
        raise OptionError("sources is empty. Pass a file, a folder, a database or a frame.")
    if not named:
        _check_listed_once([table for entry in entries for table in entry.tables])
    return entries


def _entry(name: object, given: object, databases: Databases) -> _Entry:
    source = given if isinstance(given, Source) else Source(given)
    with _explained(source.path if isinstance(source.path, str | os.PathLike) else "a source"):
        tables = discover(source, databases)
    if name is None:
        return _Entry(source, tables)
    if not isinstance(name, str) or not name or "\0" in name:
        raise OptionError(f"The keys of sources are tables' names, not {name!r}.")
    if len(tables) == 1:
        return _Entry(source, [replace(tables[0], names=(name,))])
    return _Entry(
        source,
        [replace(t, names=(t.names[0], f"{name}_{t.names[0]}", *t.names[1:])) for t in tables],
    )


def _check_listed_once(tables: Sequence[Found]) -> None:
    seen = set()
    for table in tables:
        if table.place is not None and table.place in seen:
            raise SourceError(
                f"{table.origin} is in the sources twice, so its rows would count twice. List it "
                "once, or give it two names in a dict."
            )
        seen.add(table.place)


def _loaded(engine: DuckDBEngine, entries: Sequence[_Entry]) -> Iterator[Table]:
    found = [table for entry in entries for table in entry.tables]
    named = list(zip(found, table_names(found), strict=True))
    tasks = [partial(_read, table, name) for table, name in named if table.is_independent]
    with side_by_side(engine, tasks) as files:
        read = [
            next(files) if table.is_independent else _read(table, name, engine)
            for table, name in named
        ]
    tables = map(_with_clash_noted, read, found)
    for listed, entry in enumerate(entries):
        own = [replace(table, listed=listed) for table in islice(tables, len(entry.tables))]
        if not own[0].rows and entry.is_one_file:
            raise SourceError(
                f"{own[0].origin} is empty: it has columns but no rows. Export it again, or leave "
                "it out of the sources."
            )
        _check_named_columns(entry.source, own)
        yield from own


def _with_clash_noted(table: Table, found: Found) -> Table:
    if table.name == found.names[0]:
        return table
    return replace(table, notes=(f"Another source is also named {found.names[0]!r}.", *table.notes))


def _read(found: Found, name: str, engine: DuckDBEngine) -> Table:
    with _explained(found.origin):
        table = found.read(engine, name)
    return replace(table, origin=found.origin, source=_own_source(table))


def _read_again(table: Table, source: Source, names: Sequence[str], databases: Databases) -> Table:
    databases.engine.drop(table.name)
    (found,) = _entry(None, source, databases).tables
    again = _read(found, table.name, databases.engine)
    note = f"Kept as written, since another source has text there: {listing(names)}."
    return replace(again, listed=table.listed, origin=table.origin, notes=(*again.notes, note))


def _own_source(table: Table) -> object:
    """The table's share of options that may have been given for a whole folder."""
    source = table.source
    if not isinstance(source, Source):
        return source
    own = {
        option: {name: value[name] for name in table.column_names if name in value} or None
        for option in _BY_COLUMN
        if isinstance(value := getattr(source, option), Mapping)
    }
    source = replace(source, **own)  # type: ignore[arg-type]
    return source if source.options else source.path


def _check_named_columns(source: Source, tables: Sequence[Table]) -> None:
    known = dict.fromkeys(name for table in tables for name in table.column_names)
    for option in _BY_COLUMN:
        value = getattr(source, option)
        for name in value if isinstance(value, Mapping) else ():
            if name not in known:
                raise OptionError(
                    f"{option} names {name!r}, which is no column of "
                    f"{listing(table.name for table in tables)}. {suggestion(name, known)}"
                )


@contextmanager
def _explained(origin: object) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(". ")
        raise SourceError(
            f"Cannot read {origin}: {cause}. Check that it is whole, or export it again."
        ) from error
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise SourceError(
            f"Cannot read {origin}: {error.strerror or error}{place}. Check that you may read it, "
            "and that temp_dir has room."
        ) from error
