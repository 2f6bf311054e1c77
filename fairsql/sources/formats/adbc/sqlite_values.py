"""One type for each column of a SQLite table, which changes none of its values.

The first rows give a guess, and the driver stops at a cell that does not fit it. Only then is the
whole table surveyed. Left to itself, the driver would round the numbers in a mixed column.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pyarrow as pa
from adbc_driver_manager import Error
from pyarrow import compute as pc
from sqlglot import exp

from fairsql.core.text import listing
from fairsql.errors import EngineError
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
    stored = _StoredColumns(cursor, table, columns)
    held, declared = stored.classes(_HEAD_ROWS), stored.declared
    if all(classes or _affinity(each) for classes, each in zip(held, declared, strict=True)):
        with suppress(Error, OSError, EngineError, pa.ArrowInvalid):
            return _as_guessed(stored, held, copy)
    held = stored.classes()
    return _converted(stored.rows(held).read_all(), held, declared, copy)


@dataclass(frozen=True)
class _StoredColumns:
    cursor: Any
    table: DatabaseTable
    names: Sequence[str]

    @property
    def declared(self) -> list[str]:
        return [self.table.columns[name].upper() for name in self.names]

    def classes(self, limit: int | None = None) -> list[set[str]]:
        """The storage classes in each column, of all rows or of the first ones."""
        rows = self._select(map(syntax.column, self.names))
        exact = syntax.literal(_EXACT_IN_DOUBLE)
        found = (
            syntax.fill(_CLASSES, "sqlite", x=syntax.column(n), exact=exact) for n in self.names
        )
        query = syntax.select(found, syntax.subquery(rows.limit(limit) if limit else rows, "seen"))
        self.cursor.execute(query.sql("sqlite"))
        return [set((text or "null").split(",")) - {"null"} for text in self.cursor.fetchall()[0]]

    def rows(self, held: Sequence[set[str]]) -> pa.RecordBatchReader:
        kinds = list(map(_kind, held, self.declared))
        example = exp.Select(expressions=[syntax.fill(_EXAMPLES[kind], "sqlite") for kind in kinds])
        values = (
            syntax.cast(syntax.column(name), "TEXT") if kind == "text" else syntax.column(name)
            for name, kind in zip(self.names, kinds, strict=True)
        )
        self.cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_BATCH_ROWS)})
        self.cursor.execute(syntax.union_all([example, self._select(values)]).sql("sqlite"))
        reader = self.cursor.fetch_record_batch()
        batches = chain([reader.read_next_batch().slice(1)], reader)
        return pa.RecordBatchReader.from_batches(reader.schema, batches)

    def _select(self, values: Iterable[exp.Expr]) -> exp.Select:
        stored = syntax.table(self.table.name)
        if not self.table.is_view:
            # An index that covers the columns would give the rows in its own order.
            stored.set("indexed", False)
        return syntax.select(values, stored)


def _as_guessed(stored: _StoredColumns, held: Sequence[set[str]], copy: TableCopy) -> Table:
    """Raises if the guess is wrong. The rows are streamed, unless their text must be looked at."""
    declared, names = stored.declared, list(copy.columns)
    kinds = list(map(_kind, held, declared))

    def checked(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch.validate(full=True)
        if not all(map(_is_as_guessed, batch.columns, kinds)):
            raise pa.ArrowInvalid("A value does not fit the guess.")
        return batch.rename_columns(names)

    batches = map(checked, stored.rows(held))
    first = next(batches)
    rows = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
    has_truth_values = any("BOOL" in each for each in declared)
    if has_truth_values or any(_text_rules(pa.table(first), held, declared, copy)):
        return _converted(rows.read_all(), held, declared, copy)
    with copy.engine.registered(rows) as view:
        return copy.of(list(map(syntax.column, names)), view)


def _converted(
    rows: pa.Table, held: Sequence[set[str]], declared: Sequence[str], copy: TableCopy
) -> Table:
    """With dates, truth values and numbers where SQLite could store only a likeness of them."""
    rows, undecoded = _decoded(rows.rename_columns(list(copy.columns)), copy.source.encoding)
    for position, name in enumerate(copy.columns):
        if "BOOL" in declared[position] and _is_zero_or_one(rows[name]):
            rows = rows.set_column(position, name, rows[name].cast(pa.bool_()))
    with copy.engine.registered(rows) as view:
        rules = list(_text_rules(rows, held, declared, copy))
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


def _is_as_guessed(column: "pa.Array[Any]", kind: str) -> bool:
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
    rows: pa.Table, held: Sequence[set[str]], declared: Sequence[str], copy: TableCopy
) -> Iterator[ColumnRules]:
    """For the text that may be dates, or numbers with a mark such as NA among them."""
    source, kinds = copy.source, stated_kinds(copy.source, copy.name, copy.columns)
    plain = source.plain if isinstance(source, ExpectingSource) else source
    for position, rules in enumerate(column_rules(copy.columns, plain, "")):
        numeric = bool({"integer", "real"} & {*held[position], _affinity(declared[position])})
        column = rows[rules.name]
        if column.type != pa.string() or kinds.get(rules.name) == "text":
            continue
        if not rules.declared:
            stated = [form for form in rules.candidates if form not in VALUE_FORMATS]
            rules = replace(rules, candidates=(*stated, *_PLAIN_NUMBERS * numeric, *ISO_DATES))
        guess = infer_parser(rules, set(filter(None, column.slice(0, _HEAD_ROWS).to_pylist())))
        if rules.declared or guess.format or guess.only is not None:
            yield rules
