"""One type for each column of a SQLite table, which changes none of its values.

The first rows give a guess, and the driver stops at a cell that does not fit it. Only then is the
whole table surveyed. Left to itself, the driver would round the numbers in a mixed column.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
from adbc_driver_manager import Error
from pyarrow import compute as pc
from sqlglot import exp

from fairsql.core.text import listing
from fairsql.sources.catalog import Table
from fairsql.sources.formats.adbc.adbc_database import DatabaseTable, TableCopy
from fairsql.sources.text.column_parsers import infer_parser, parser_notes
from fairsql.sources.text.column_rules import ColumnRules, column_rules, stated_kinds
from fairsql.sources.text.column_types import parsers_of
from fairsql.sources.text.expected import ExpectingSource
from fairsql.sources.text.value_formats import ISO_DATES, VALUE_FORMATS
from fairsql.sql import syntax

_HEAD_ROWS, _BATCH_ROWS = 200, 65_536
_EXACT_IN_DOUBLE = 2**53
_CLASSES = """
group_concat(DISTINCT CASE WHEN typeof(:x) = 'integer' AND NOT :x BETWEEN -:exact AND :exact
    THEN 'huge' ELSE typeof(:x) END)
"""
_TYPES = {"integer": pa.int64(), "real": pa.float64(), "text": pa.string(), "blob": pa.binary()}
# The driver takes its types from the first rows, so such a row is put before them.
_EXAMPLES = {"integer": "0", "real": "0.5", "text": "''", "blob": "x'00'"}
_PLAIN_NUMBERS = tuple(f for f in VALUE_FORMATS if f.kind in ("integer", "real") and f.is_native)


def read_table(cursor: Any, table: DatabaseTable, columns: Sequence[str], copy: TableCopy) -> Table:
    declared = [table.columns[name].upper() for name in columns]
    rows, held = _rows(cursor, table, columns, declared)
    rows, undecoded = _decoded(rows.rename_columns(list(copy.columns)), copy.source.encoding)
    for position, name in enumerate(copy.columns):
        if "BOOL" in declared[position] and _is_zero_or_one(rows[name]):
            rows = rows.set_column(position, name, rows[name].cast(pa.bool_()))
    may_be_numbers = [
        _affinity(type_name) in ("integer", "real") or bool(classes & {"integer", "real"})
        for type_name, classes in zip(declared, held, strict=True)
    ]
    with copy.engine.registered(rows) as view:
        rules = list(_text_rules(rows, may_be_numbers, copy))
        parsers = parsers_of(copy.engine, syntax.table(view), rules, ",", copy.origin)
        typed = {name: parser for name, parser in parsers.items() if parser.format}
        values = [
            typed[name].value(syntax.column(name)) if name in typed else syntax.column(name)
            for name in copy.columns
        ]
        loaded = copy.of(values, view)
    notes = list(parser_notes(replace(parser, padded=False) for parser in typed.values()))
    if undecoded:
        done = f"read as {copy.source.encoding}" if copy.source.encoding else r"written as \xe9"
        notes.append(f"Bytes that are not UTF-8 are {done} in {listing(undecoded)}.")
    return replace(loaded, notes=(*notes, *loaded.notes))


def _rows(
    cursor: Any, table: DatabaseTable, columns: Sequence[str], declared: Sequence[str]
) -> tuple[pa.Table, list[set[str]]]:
    """The rows, and the storage classes that were seen in each column."""
    stored = syntax.table(table.name)
    if not table.is_view:
        # An index that covers the columns would give the rows in its own order.
        stored.set("indexed", False)

    def survey(rows: exp.Expr) -> list[set[str]]:
        exact = syntax.literal(_EXACT_IN_DOUBLE)
        found = (syntax.fill(_CLASSES, "sqlite", x=syntax.column(c), exact=exact) for c in columns)
        cursor.execute(syntax.select(found, rows).sql("sqlite"))
        return [set((classes or "null").split(",")) - {"null"} for classes in cursor.fetchall()[0]]

    def fetch(kinds: Sequence[str]) -> pa.Table:
        example = exp.Select(expressions=[syntax.fill(_EXAMPLES[kind], "sqlite") for kind in kinds])
        values = (
            syntax.cast(syntax.column(name), "TEXT") if kind == "text" else syntax.column(name)
            for name, kind in zip(columns, kinds, strict=True)
        )
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_BATCH_ROWS)})
        cursor.execute(syntax.union_all([example, syntax.select(values, stored)]).sql("sqlite"))
        rows: pa.Table = cursor.fetch_arrow_table()
        return rows.slice(1)

    head = syntax.select(map(syntax.column, columns), stored.copy()).limit(_HEAD_ROWS)
    held = survey(syntax.subquery(head, "head"))
    if all(classes or _affinity(each) for classes, each in zip(held, declared, strict=True)):
        with suppress(Error, OSError):
            rows = fetch(kinds := list(map(_kind, held, declared)))
            if all(map(_is_as_guessed, rows.columns, kinds)):
                return rows, held
    held = survey(stored.copy())
    return fetch(list(map(_kind, held, declared))), held


def _kind(classes: Collection[str], declared: str) -> str:
    if not classes:
        return _affinity(declared) or "text"
    if set(classes) <= {"integer", "huge"}:
        return "integer"
    if set(classes) <= {"integer", "real"}:
        return "real"
    return "blob" if set(classes) == {"blob"} else "text"


def _affinity(declared: str) -> str | None:
    """By SQLite's own rules, for the names of types that say what is meant."""
    words = {
        "integer": ("INT", "BOOL"),
        "text": ("CHAR", "CLOB", "TEXT"),
        "blob": ("BLOB",),
        "real": ("REAL", "FLOA", "DOUB", "NUM", "DEC"),
    }
    return next((kind for kind, own in words.items() if any(w in declared for w in own)), None)


def _is_as_guessed(column: "pa.ChunkedArray[Any]", kind: str) -> bool:
    if column.type != _TYPES[kind]:
        return False
    # The driver takes a whole number among fractions without a word, however large.
    return kind != "real" or (pc.max(pc.abs(column)).as_py() or 0) < _EXACT_IN_DOUBLE


def _is_zero_or_one(column: "pa.ChunkedArray[Any]") -> bool:
    return column.type == pa.int64() and set(column.unique().to_pylist()) <= {0, 1, None}


def _decoded(rows: pa.Table, encoding: str | None) -> tuple[pa.Table, list[str]]:
    """SQLite stores whatever bytes it is given as text. Escapes keep different ones apart."""

    def text(cell: bytes) -> str:
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return cell.decode(encoding or "utf-8", "backslashreplace")

    names = []
    for position, (name, column) in enumerate(zip(rows.column_names, rows.columns, strict=True)):
        try:
            column.validate(full=True)
        except pa.ArrowInvalid:
            cells = (
                cell for chunk in column.chunks for cell in chunk.view(pa.binary()).to_pylist()
            )
            texts = pa.array([None if cell is None else text(cell) for cell in cells], pa.string())
            rows = rows.set_column(position, name, texts)
            names.append(name)
    return rows, names


def _text_rules(
    rows: pa.Table, may_be_numbers: Sequence[bool], copy: TableCopy
) -> Iterator[ColumnRules]:
    """For the text that may be dates, or numbers with a mark such as NA among them."""
    source, kinds = copy.source, stated_kinds(copy.source, copy.name, copy.columns)
    plain = source.plain if isinstance(source, ExpectingSource) else source
    for rules, numeric in zip(column_rules(copy.columns, plain, ""), may_be_numbers, strict=True):
        column = rows[rules.name]
        if column.type != pa.string() or kinds.get(rules.name) == "text":
            continue
        if not rules.declared:
            stated = [form for form in rules.candidates if form not in VALUE_FORMATS]
            rules = replace(rules, candidates=(*stated, *_PLAIN_NUMBERS * numeric, *ISO_DATES))
        guess = infer_parser(rules, set(filter(None, column.slice(0, _HEAD_ROWS).to_pylist())))
        if rules.declared or guess.format or guess.only is not None:
            yield rules
