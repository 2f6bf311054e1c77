"""Load what the user passed as `sources` into a new engine."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from sqlglot import exp

from fairsql.core.names import find_name, repeated_names
from fairsql.core.progress import stage
from fairsql.core.text import listing, suggestion
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.engines.engine import Engine
from fairsql.errors import EngineError, OptionError, SourceError
from fairsql.options.resources import Resources
from fairsql.options.source import Source
from fairsql.sources.catalog import Catalog, ForeignKey, PassedOver, Table
from fairsql.sources.finding import find_tables, tables_in_folder
from fairsql.sources.formats.frames import is_frame, is_plain_frame
from fairsql.sources.formats.known_formats import FORMATS
from fairsql.sources.formats.spark_frames import is_spark, spark_engine
from fairsql.sources.limits import MAX_TABLES, check_tables
from fairsql.sources.long_text import needs_fingerprints, none_skipped
from fairsql.sources.siblings import columns_to_keep_as_text
from fairsql.sources.source_format import FoundTable, NeededColumns, Reading, every_column
from fairsql.sql import syntax

_BY_COLUMN = ("nulls", "types", "date_format")


@dataclass(frozen=True)
class _Entry:
    source: Source
    tables: Sequence[FoundTable]
    passed_over: tuple[PassedOver, ...]

    def own(self, table: Table, listed: int) -> Table:
        return replace(table, listed=listed, passed_over=self.passed_over)

    @property
    def is_one_file(self) -> bool:
        path = self.source.path
        local = isinstance(path, str | os.PathLike) and Path(path).expanduser().is_file()
        return local and len(self.tables) == 1


@stage("Reading the sources")
def load(
    sources: object,
    resources: Resources | None = None,
    needed: NeededColumns = every_column,
    may_skip: Callable[[str], bool] = none_skipped,
) -> Catalog:
    """Copy every table into a new engine. No source stays open, and none is changed.

    Columns of long text that `may_skip` allows are left out, if the sources can be loaded again.
    """
    given = _given(sources)
    listed = [source for _, source in given]
    on_spark = any(map(is_spark, listed))
    engine = _new_engine(listed, resources)
    streams = (is_frame(each.path) and not is_plain_frame(each.path) for each in listed)
    if isinstance(sources, Iterator) or any(streams):
        may_skip = none_skipped
    try:
        with _reading(engine, needed, may_skip) as reading:
            entries = _entries(given, reading)
            found = [table for entry in entries for table in entry.tables]
            if not isinstance(sources, Mapping):
                _check_listed_once(found)
            elif on_spark and (twice := repeated_names([table.names[0] for table in found])):
                # A script finds a Spark table by its name, so it cannot be given another.
                raise OptionError(f"Two sources are named {twice[-1]!r}. SQL names ignore case.")
            tables = {table.name: table for table in _loaded(engine, entries, found)}
            for table, unread in zip(list(tables.values()), found, strict=True):
                if needs_fingerprints(engine, table, tables.values()):
                    reading.compared.add(table.name)
                    engine.drop(table.name)
                    _read(unread, table.name, engine)
                    tables[table.name] = replace(table, is_skipped_blank=False)
            for table, source, names in columns_to_keep_as_text(engine, list(tables.values())):
                engine.drop(table.name)
                again = _read(find_tables(source, reading)[0], table.name, engine)
                note = f"Kept as written, since another source has text there: {listing(names)}."
                own = entries[table.listed].own(replace(again, origin=table.origin), table.listed)
                tables[table.name] = replace(own, notes=(*again.notes, note))
        if not any(table.rows for table in tables.values()):
            raise SourceError(f"The sources are empty: there are no rows in {listing(tables)}.")
    except BaseException:
        engine.close()
        raise
    return Catalog(engine, tables)


def load_some(
    sources: object,
    place: Engine | Resources,
    prepared: Callable[[Source], Source],
    chosen: Callable[[Sequence[str]], Mapping[str, str]],
    needed: NeededColumns,
) -> tuple[Catalog, list[str]]:
    """Load only some tables, which may be empty, and give the names of the others too.

    Args:
        place: An engine, or the limits of a new one.
        prepared: What to read in place of each source.
        chosen: From the names of all the tables, the name to load each wanted one under.
    """
    given = [(name, prepared(source)) for name, source in _given(sources)]
    listed = [source for _, source in given]
    engine = place if isinstance(place, Engine) else _new_engine(listed, place)
    try:
        with _reading(engine, needed) as reading:
            entries = _entries(given, reading)
            found = [(n, table) for n, entry in enumerate(entries) for table in entry.tables]
            names = _table_names([table for _, table in found])
            wanted = chosen(names)
            tables = [
                entries[number].own(_read(table, wanted[name], engine), number)
                for (number, table), name in zip(found, names, strict=True)
                if name in wanted
            ]
    except BaseException:
        if engine is not place:
            engine.close()
        raise
    return Catalog(engine, {t.name: t for t in tables}), [n for n in names if n not in wanted]


def _new_engine(sources: Sequence[Source], resources: Resources | None) -> Engine:
    if any(map(is_spark, sources)):
        return spark_engine(sources, resources)
    return DuckDBEngine(resources)


def load_example(catalog: Catalog, example: object) -> Table:
    """Load an example of the target under a scratch name, without adding it to the catalog."""
    if is_spark(example) and not catalog.on_cluster:
        raise OptionError(
            "The target's example is on Spark and the sources are not. Pass example.toArrow()."
        )
    if is_spark(example) or not catalog.on_cluster:
        return _example(catalog.engine, example)
    # An example is small, so one on this machine can be sent to the cluster.
    with closing(DuckDBEngine()) as local:
        rows = local.fetch_arrow(syntax.select([exp.Star()], _example(local, example).name))
    name = catalog.engine.upload(rows, "example")
    return Table(name, catalog.engine.describe(syntax.select([exp.Star()], name)), len(rows))


def _example(engine: Engine, example: object) -> Table:
    with _reading(engine) as reading:
        tables = _entry(None, _as_source(example), reading).tables
        if len(tables) > 1:
            fix = "file, or choose with Source(..., sheet=...) or Source(..., table=...)"
            raise OptionError(
                f"An example of the target is one table, not {len(tables)}. Pass one "
                f"{'frame' if is_spark(example) else fix}."
            )
        return _read(tables[0], engine.scratch_name("example"), engine)


@contextmanager
def _reading(
    engine: Engine,
    needed: NeededColumns = every_column,
    may_skip: Callable[[str], bool] = none_skipped,
) -> Iterator[Reading]:
    with ExitStack() as opened:
        reading = Reading(engine, opened, needed, tables_in_folder, may_skip=may_skip)
        reading.formats.extend(kind(reading) for kind in FORMATS)
        yield reading


def _as_source(given: object) -> Source:
    return given if isinstance(given, Source) else Source(given)


def _given(sources: object) -> list[tuple[object, Source]]:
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
    return [(name, _as_source(source)) for name, source in islice(given, MAX_TABLES + 1)]


def _entries(given: Iterable[tuple[object, Source]], reading: Reading) -> list[_Entry]:
    entries, count = [], 0
    for name, source in given:
        entries.append(_entry(name, source, reading))
        count += len(entries[-1].tables)
        check_tables(count)
    if not entries:
        raise OptionError("sources is empty. Pass a file, a folder, a database or a frame.")
    return entries


def _entry(name: object, source: Source, reading: Reading) -> _Entry:
    reading.passed_over.clear()
    with _explained(source.path if isinstance(source.path, str | os.PathLike) else "a source"):
        tables = find_tables(source, reading)
    reading.found.extend(tables)
    entry = partial(_Entry, source, passed_over=tuple(reading.passed_over))
    if name is None:
        return entry(tables)
    if not isinstance(name, str) or not name or "\0" in name:
        raise OptionError(f"The keys of sources are tables' names, not {name!r}.")
    if len(tables) == 1:
        return entry([replace(tables[0], names=(name,))])
    return entry(
        [replace(t, names=(t.names[0], f"{name}_{t.names[0]}", *t.names[1:])) for t in tables],
    )


def _check_listed_once(tables: Sequence[FoundTable]) -> None:
    seen = set()
    for table in tables:
        if table.place is not None and table.place in seen:
            raise SourceError(
                f"{table.origin} is in the sources twice, so its rows would count twice. List it "
                "once, or give it two names in a dict."
            )
        seen.add(table.place)


def _loaded(
    engine: Engine, entries: Sequence[_Entry], found: Sequence[FoundTable]
) -> Iterator[Table]:
    named = list(zip(found, _table_names(found), strict=True))
    tasks = [partial(_read, table, name) for table, name in named if table.is_independent]
    with engine.side_by_side(tasks) as files:
        read = [
            next(files) if table.is_independent else _read(table, name, engine)
            for table, name in named
        ]
    tables = map(_with_clash_noted, _with_declared_keys(read, found), found)
    for listed, entry in enumerate(entries):
        own = [entry.own(table, listed) for table in islice(tables, len(entry.tables))]
        if not own[0].rows and entry.is_one_file:
            raise SourceError(
                f"{own[0].origin} is empty: it has columns but no rows. Export it again, or leave "
                "it out of the sources."
            )
        _check_named_columns(entry.source, own)
        yield from own


def _table_names(tables: Sequence[FoundTable]) -> list[str]:
    """A name for each table. Those that clash all take the first longer name that parts them."""
    wanted = Counter(table.names[0].lower() for table in tables)
    names = [table.names[0] for table in tables]
    for clashing in (name for name, count in wanted.items() if count > 1):
        rivals = {i: t.names for i, t in enumerate(tables) if t.names[0].lower() == clashing}
        choices = (
            {i: options[min(length, len(options) - 1)] for i, options in rivals.items()}
            for length in range(max(map(len, rivals.values())))
        )
        best = max(choices, key=lambda choice: len({name.lower() for name in choice.values()}))
        for i, name in best.items():
            names[i] = name
    taken = syntax.Names()
    return [taken.new(name) for name in names]


def _with_declared_keys(tables: Sequence[Table], found: Sequence[FoundTable]) -> Iterator[Table]:
    """Of the foreign keys, those whose two ends were both loaded."""
    loaded = {source.address: table for table, source in zip(tables, found, strict=True)}
    for table, source in zip(tables, found, strict=True):
        foreign = (
            ForeignKey(own, ref.name, referred)
            for key in source.foreign_keys
            if (ref := loaded.get(key.ref_table))
            if (own := _spelled(key.columns, table))
            and (referred := _spelled(key.ref_columns, ref))
        )
        primary = _spelled(source.primary_key, table)
        yield replace(table, primary_key=primary, foreign_keys=tuple(foreign))


def _spelled(columns: Sequence[str], table: Table) -> tuple[str, ...]:
    """The columns as the table spells them, or none if it lacks one."""
    names = tuple(filter(None, (find_name(column, table.column_names) for column in columns)))
    return names if len(names) == len(columns) else ()


def _with_clash_noted(table: Table, found: FoundTable) -> Table:
    if table.name == found.names[0]:
        return table
    return replace(table, notes=(f"Another source is also named {found.names[0]!r}.", *table.notes))


def _read(found: FoundTable, name: str, engine: Engine) -> Table:
    with _explained(found.origin):
        table = found.load(engine, name)
    return replace(table, origin=table.origin or found.origin, source=_own_source(table))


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
