"""Load the parts of a data set as one table, with their columns lined up by name."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.data_sets.grouping import Part
from fairsql.sources.data_sets.partitions import PartitionColumn, partition_columns
from fairsql.sources.formats.delimited import DelimitedText
from fairsql.sources.formats.parquet import Parquet
from fairsql.sources.read_calls import file_table, projection
from fairsql.sources.text.column_parsers import parser_notes
from fairsql.sources.text.column_rules import column_rules
from fairsql.sources.text.column_types import parsers_of
from fairsql.sources.text.expected import ExpectingSource
from fairsql.sql import syntax

_FILE = "fairsql file"


def read_parts(
    parts: Sequence[Part], source: Source, origin: str, engine: DuckDBEngine, name: str
) -> Table:
    added = partition_columns([part.partitions for part in parts], source)
    is_even = all(len(part.partitions) == len(added) for part in parts)
    if is_even and all(isinstance(part.format, Parquet) for part in parts):
        table = _in_one_scan(engine, name, parts, added, source, origin)
    else:
        table = _one_by_one(engine, name, parts, added, source, origin)
    notes = [f"The folders' names give {listing(c.name for c in added)}."] if added else []
    return replace(table, notes=(*table.notes, *notes), source=source)


def _in_one_scan(
    engine: DuckDBEngine,
    name: str,
    parts: Sequence[Part],
    added: Sequence[PartitionColumn],
    source: Source,
    origin: str,
) -> Table:
    # A writer must guess the types of a part with no rows, and may give it no columns at all.
    parts = [part for part in parts if _has_rows(part)] or parts[:1]
    options = {"union_by_name": True, **({"filename": _FILE} if added else {})}
    rows = file_table("read_parquet", [part.path for part in parts], options)
    if added:
        held = {
            c.name.lower(): c for c in engine.describe(syntax.select([exp.Star()], rows.copy()))
        }
        filled, new = {}, []
        for column in added:
            value = column.from_path(syntax.column(_FILE))
            if own := held.get(column.name.lower()):
                # Some writers keep the column in the files too, and then only some files may.
                fitted = exp.TryCast(this=value.this, to=syntax.data_type(own.type))
                filled[own.name] = syntax.coalesce([syntax.column(own.name), fitted])
            else:
                new.append(syntax.named(value, column.name))
        rows = syntax.subquery(projection(rows, filled, [_FILE]).select(*new, copy=False), "parts")
    form = parts[0].format
    assert isinstance(form, Parquet)
    return form.read(engine, name, rows, parts[0].path, source, origin)


def _has_rows(part: Part) -> bool:
    from pyarrow import ArrowException, parquet

    try:
        return parquet.read_metadata(part.path).num_rows > 0
    except (ArrowException, OSError):
        return True  # The engine names the file and its fault.


def _one_by_one(
    engine: DuckDBEngine,
    name: str,
    parts: Sequence[Part],
    added: Sequence[PartitionColumn],
    source: Source,
    origin: str,
) -> Table:
    """Delimited text gets its types once it is stacked, so that they fit every part."""
    is_text = all(isinstance(part.format, DelimitedText) for part in parts)
    own = source.plain if isinstance(source, ExpectingSource) else source
    own = replace(own, types="text", nulls=[], date_format=None) if is_text else own
    tables = [
        part.format.whole().load(
            engine, engine.scratch_name("part"), part.path, own, part.way.as_posix()
        )
        for part in parts
    ]
    in_files = _distinct(name for table in tables for name in table.column_names)
    names = _distinct([*in_files, *(column.name for column in added)])
    found = [_values(engine, t, p, added, is_text) for t, p in zip(tables, parts, strict=True)]
    given = {key for values in found for key in values}
    blank = {
        n: exp.Null() if n.lower() in given else syntax.cast(exp.Null(), "VARCHAR") for n in names
    }

    def stacked(relation: Callable[[Table], exp.Expr]) -> exp.Expr:
        selects = (
            syntax.select(
                (syntax.named(values.get(n.lower(), blank[n]).copy(), n) for n in names),
                relation(table),
            )
            for table, values in zip(tables, found, strict=True)
        )
        return syntax.subquery(syntax.union_all(selects), "parts")

    rows, parsers = stacked(lambda table: syntax.table(table.name)), {}
    if is_text:
        read_as = tables[0].source
        delimiter = (read_as.delimiter if isinstance(read_as, Source) else None) or ","
        parsers = parsers_of(engine, rows, column_rules(in_files, source, name), delimiter, origin)
    typed = {n: parser.value(syntax.column(n)) for n, parser in parsers.items()}
    changed = {n: value for n, value in typed.items() if not isinstance(value, exp.Column)}
    size = engine.create(name, projection(rows, changed).copy())
    for table in tables:
        engine.drop(table.name)
    reader = None
    if all(table.reader for table in tables):
        readers = stacked(lambda table: syntax.subquery(table.reader, "part"))  # type: ignore[arg-type]
        reader = projection(readers, changed)
    notes = [*(note for table in tables for note in table.notes), *parser_notes(parsers.values())]
    everywhere = set.intersection(*({n.lower() for n in table.column_names} for table in tables))
    if rare := [n for n in in_files if n.lower() not in everywhere]:
        notes.append(f"Only some of the files have {listing(rare)}.")
    return Table(
        name,
        engine.describe(syntax.select([exp.Star()], name)),
        size,
        reader=reader,
        notes=tuple(dict.fromkeys(notes)),
        # Older releases do not keep the rows of a union in order.
        needs_duckdb_2=len(tables) > 1 or tables[0].needs_duckdb_2,
        parsers=parsers,
        nulls={n: marks for table in tables for n, marks in table.nulls.items()},
        labels={n: label for table in tables for n, label in table.labels.items()},
    )


def _distinct(names: Iterable[str]) -> list[str]:
    """As SQL sees them, each in its first spelling."""
    spelled: dict[str, str] = {}
    for name in names:
        spelled.setdefault(name.lower(), name)
    return list(spelled.values())


def _values(
    engine: DuckDBEngine, table: Table, part: Part, added: Sequence[PartitionColumn], is_text: bool
) -> dict[str, exp.Expr]:
    """What a part gives the data set's columns, by their names in lower case."""
    own = table.column_names
    if not is_text:
        # A column with no values is of any type, and must not turn the other parts' into text.
        counts = (exp.Count(this=syntax.column(name)) for name in own)
        (filled,) = engine.fetch(syntax.select(counts, table.name))
        own = tuple(name for name, count in zip(own, filled, strict=True) if count)
    values = {c.name.lower(): c.constant(part.partitions.get(c.key)) for c in added}
    return values | {name.lower(): syntax.column(name) for name in own}
