"""CSV and its relatives.

The head of the file gives a guess at each column's type, which is checked as the file loads. If it
fails, the cells are loaded as text and all of them decide. Python parses a file that DuckDB cannot.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import EngineError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.checked_load import LoadedText, categories, checked_rows
from fairsql.sources.long_text import LONG_BYTES, LongText, none_skipped
from fairsql.sources.read_calls import TextScan
from fairsql.sources.scan_order import in_scan_order
from fairsql.sources.source_format import OneTableFormat, name_parts
from fairsql.sources.text import stray_rows
from fairsql.sources.text.column_parsers import (
    ColumnParser,
    check_settled,
    infer_parser,
    parser_notes,
    settled,
)
from fairsql.sources.text.column_rules import column_rules
from fairsql.sources.text.column_types import infer_parsers
from fairsql.sources.text.irregular import rewrite
from fairsql.sources.text.layout import infer_layout, renamed_for_case
from fairsql.sources.text.separators import is_uniform
from fairsql.sources.text.stray_rows import StrayRows
from fairsql.sources.text.text_file import TextFile, is_blank
from fairsql.sql import syntax

_DOCUMENT = re.compile(r"read.?me|licen[cs]e|copying|changelog|requirements", re.IGNORECASE)
# From this size, the time to run a check outweighs the time to plan it, for up to so many columns.
_LONG_FILE_BYTES, _USUAL_COLUMNS = 2_000_000, 20
_NO_LONG_TEXT = LongText()
_EXTRA_ROW = "SELECT 1 FROM (SELECT * FROM $a EXCEPT ALL SELECT * FROM $b) LIMIT 1"


class DelimitedText(OneTableFormat):
    suffixes = (".csv", ".tsv", ".tab", ".psv", ".data", ".dat", ".test", ".txt")

    def is_data(self, path: Path) -> bool:
        stem, suffix = name_parts(path)
        if suffix != ".txt":
            return True
        return not _DOCUMENT.match(stem) and is_uniform(TextFile(path, path.name).head().lines)

    def is_blank(self, path: Path) -> bool:
        return is_blank(path)

    def column_names(self, path: Path, source: Source) -> Sequence[str]:
        file = TextFile(path, path.name, source.encoding)
        return infer_layout(file.head(), source, file.origin).names

    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table:
        loader = TextLoader(engine, name, TextFile(path, origin, source.encoding), source)
        return loader.load(self.reading.may_skip)


class TextLoader:
    """A caller that knows more of the columns may change `rules` before `load`."""

    def __init__(self, engine: DuckDBEngine, name: str, file: TextFile, source: Source) -> None:
        self._engine, self._name, self._file, self._source = engine, name, file, source
        self._head = file.head()
        self.layout = infer_layout(self._head, source, file.origin)
        self.rules = column_rules(self.layout.names, source, name)
        self._bytes = file.path.stat().st_size
        self._cells = engine.scratch_name("cells")

    def load(self, may_skip: Callable[[str], bool] = none_skipped) -> Table:
        if scan := self._scan():
            long_text = self._long_text(may_skip)
            table = self._load_as_guessed(scan, long_text)
            if table is None and (size := self._parse(scan)) is not None:
                table = self._load_from_cells(scan, size, long_text=long_text)
            if table is not None:
                return long_text.noted(self._engine, table)
        return self._load_irregular(scan)

    def _long_text(self, may_skip: Callable[[str], bool]) -> LongText:
        """Judged by the head. Only text is so long."""
        rows = [row for row in self.layout.rows if len(row) == len(self.rules)]
        head = sum(map(len, self._head.lines))
        if head < LONG_BYTES * len(rows) or not rows:
            return LongText()
        lengths = {
            rules.name: sum(len(cell.strip()) for cell in cells) / len(rows)
            for rules, cells in zip(self.rules, zip(*rows, strict=True), strict=True)
        }
        return LongText.of(lengths, len(rows) * self._bytes / head, may_skip)

    def _scan(self) -> TextScan | None:
        """None for text that DuckDB cannot decode, and columns lined up with runs of spaces."""
        layout, decoding = self.layout, self._file.engine_options()
        is_lined_up = layout.delimiter == " " and any("  " in line for line in self._head.lines)
        if decoding is None or is_lined_up:
            return None
        header = layout.header is not None
        options = {
            "header": header,
            **({"skip": layout.start - header} if layout.start > header else {}),
            "delim": layout.delimiter.replace("\t", r"\t"),
            # Otherwise DuckDB goes by a line break in a quoted name, and silently finds no rows.
            "new_line": layout.new_line.encode("unicode_escape").decode(),
            **decoding,
        }
        return TextScan(self._file.path, len(layout.names), options)

    def _load_as_guessed(self, scan: TextScan, long_text: LongText) -> Table | None:
        """Read the file once. None where the head, or a later row, does not bear out the guess."""
        layout, is_whole = self.layout, self._head.is_whole_file
        rows = [row for row in layout.rows if row or scan.width == 1]
        if not rows or any(
            len(r) != scan.width or stray_rows.may_be_stray(r, layout) for r in rows
        ):
            return None
        samples = [set(column) - {""} for column in zip(*rows, strict=True)]

        def guess() -> list[ColumnParser]:
            return self._settled(list(map(infer_parser, self.rules, samples)))

        parsers = guess()
        if any(p.doubt or (p.needs_all_values and not is_whole) for p in parsers):
            return None
        later: list[int] = []
        if is_whole and not layout.spaced and not any(p.needs_engine for p in parsers):
            typed = self._reader(scan, parsers, StrayRows())
        else:
            kept, width = self._kept(parsers), max(1, len(parsers) / _USUAL_COLUMNS)
            is_long = self._bytes >= _LONG_FILE_BYTES * width
            if is_long:
                long = long_text.held | long_text.skipped
                short = {i: p for i, p in kept.items() if p.rules.name not in long}
                later = categories(short, samples, len(rows))
            now = {i: parser for i, parser in enumerate(parsers) if i not in later}
            stray = stray_rows.may_be_stray_sql(layout, parsers[0].type)
            typed = checked_rows(self._paced(scan).cells(), kept, now, stray, is_long=is_long)
        size = self._rows(self._name, long_text.loaded(typed))
        is_complete = size is not None and (size == len(rows) if is_whole else size >= len(rows))
        loaded = LoadedText(self._engine, self._name, samples, guess)
        if size and is_complete and (sure := loaded.confirmed(parsers, later)):
            return self._table(scan, sure, size, self._reader(scan, sure, StrayRows()), StrayRows())
        self._engine.drop(self._name)
        return None

    def _paced(self, scan: TextScan) -> TextScan:
        """The scan to load with. A script keeps the plain one."""
        if self._bytes < _LONG_FILE_BYTES or self._file.compression or "encoding" in scan.options:
            return scan
        line = sum(map(len, self._head.lines)) / len(self._head.lines)
        share = self._engine.bytes_per_task(self._bytes, line)
        return scan.in_tasks_of(share) if share else scan

    def _parse(self, scan: TextScan) -> int | None:
        """Load the cells as text, and count the rows. None where DuckDB cannot find them."""
        size = self._rows(self._cells, syntax.select([exp.Star()], scan.cells()))
        if size == 0 and any(map(any, self.layout.rows)):
            self._engine.drop(self._cells)
            return None
        return size

    def _decide(self, size: int, footnotes: int) -> tuple[list[ColumnParser], StrayRows]:
        """Which rows are data and what each column holds, by all the cells, which are dropped."""
        stray = stray_rows.find_stray_rows(self._engine, self._cells, size, self.layout, footnotes)
        data = syntax.subquery(stray.removed_from(syntax.select([exp.Star()], self._cells)), "data")
        parsers = self._settled(infer_parsers(self._engine, data, self.rules))
        self._engine.drop(self._cells)
        return parsers, stray

    def _load_from_cells(
        self, scan: TextScan, size: int, footnotes: int = 0, long_text: LongText = _NO_LONG_TEXT
    ) -> Table:
        parsers, stray = self._decide(size, footnotes)
        check_settled(parsers)
        reader = self._reader(scan, parsers, stray)
        size = self._engine.create(self._name, in_scan_order(long_text.loaded(reader.copy())))
        return self._table(scan, parsers, size, reader, stray)

    def _load_irregular(self, scan: TextScan | None) -> Table:
        """Python's parser names the faulty line, or else writes a copy that DuckDB can read."""
        path = self._engine.folder / self._engine.scratch_name("rows")
        copy = TextScan(path, len(self.rules), {"header": False, "delim": ",", "new_line": r"\n"})
        try:
            footnotes = rewrite(self._file, self.layout, path)
            size = self._engine.create(self._cells, syntax.select([exp.Star()], copy.cells()))
            table = self._load_from_cells(copy, size, footnotes)
        finally:
            path.unlink(missing_ok=True)
        replayed = scan and self._read_alike(table, scan.lenient(), footnotes)
        return replayed or replace(table, reader=None)

    def _read_alike(self, table: Table, scan: TextScan, footnotes: int) -> Table | None:
        """The table with a reader over `scan`, if that gives the very same rows."""
        if (size := self._parse(scan)) is None:
            return None
        parsers, stray = self._decide(size, footnotes)
        reader = self._reader(scan, parsers, stray)
        alike = self._table(scan, parsers, table.rows, reader, stray)
        if alike.columns != table.columns or any(parser.doubt for parser in parsers):
            return None
        trial = self._engine.scratch_name("trial")
        extra = syntax.fill_query(_EXTRA_ROW, a=syntax.table(trial), b=syntax.table(table.name))
        is_same = self._rows(trial, reader.copy()) == table.rows and not self._engine.fetch(extra)
        self._engine.drop(trial)
        return alike if is_same else None

    def _rows(self, name: str, query: exp.Query) -> int | None:
        """Make a table and count its rows. An error is DuckDB's only way to stop at a bad row."""
        try:
            return self._engine.create(name, in_scan_order(query))
        except EngineError:
            return None

    def _settled(self, parsers: Sequence[ColumnParser]) -> list[ColumnParser]:
        return settled(parsers, self.layout.delimiter, self._file.origin)

    def _kept(self, parsers: Sequence[ColumnParser]) -> dict[int, ColumnParser]:
        """By position, less the blank columns that a margin or a line's last delimiter leaves."""
        return {i: p for i, p in enumerate(parsers) if self.layout.wanted[i] or p.only != ()}

    def _reader(
        self, scan: TextScan, parsers: Sequence[ColumnParser], stray: StrayRows
    ) -> exp.Select:
        reader = scan.typed(parsers, self._kept(parsers), has_stray_rows=bool(stray.notes))
        return stray.removed_from(reader)

    def _table(
        self,
        scan: TextScan,
        parsers: Sequence[ColumnParser],
        size: int,
        reader: exp.Query,
        stray: StrayRows,
    ) -> Table:
        kept, source = self._kept(parsers).values(), self._source
        if self.layout.delimiter != ",":
            source = replace(source, delimiter=self.layout.delimiter)
        header, top, delimiter = self.layout.header, self.layout.top, self.layout.delimiter
        labels = zip(self.layout.names, self.layout.labels, strict=False)
        return Table(
            self._name,
            tuple(parser.column for parser in kept),
            size,
            reader=reader,
            other_columns=scan.other_header(header, top, delimiter) if header else None,
            notes=(*self.layout.notes, *stray.notes, *parser_notes(kept)),
            source=source,
            labels={n: label for n, label in labels if label and label != n},
            parsers={parser.rules.name: parser for parser in kept},
            renamed=renamed_for_case(self.layout.wanted),
            reformatted=tuple(p.rules.name for p in kept if p.is_reformatted),
            nearly_numbers=tuple(p.rules.name for p in kept if not p.format and p.example),
        )
