"""CSV and its relatives.

Three routes give the same table. A small regular file is judged whole in Python. A large one is
read once, under a check that stops at the first value its head did not foresee. Any other is
loaded as text and surveyed.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import EngineError, SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.read_calls import file_table, typed_reader
from fairsql.sources.text.column_parsers import Reading, infer_reading, settled
from fairsql.sources.text.column_rules import Rules, column_rules
from fairsql.sources.text.column_types import cell, misfits, survey
from fairsql.sources.text.irregular import rewrite
from fairsql.sources.text.layout import Layout, infer_layout
from fairsql.sources.text.reading_notes import reading_notes
from fairsql.sources.text.stray_rows import (
    StrayRows,
    find_stray_rows,
    may_be_stray,
    may_be_stray_sql,
)
from fairsql.sources.text.text_file import TextFile
from fairsql.sources.text.value_formats import function
from fairsql.sql import syntax
from fairsql.sql.columns import Column


@dataclass(frozen=True)
class _Scan:
    path: Path
    options: Mapping[str, object]

    def __call__(self, types: Mapping[str, str], marks: Sequence[str]) -> exp.Expr:
        nulls = {"nullstr": ["", *marks]} if marks else {}
        fixed = {"quote": '"', "escape": '"', "auto_detect": False}
        return file_table(
            "read_csv", self.path, {"columns": types, **nulls, **self.options, **fixed}
        )

    def cells(self, width: int) -> exp.Expr:
        return self({cell(i).name: "VARCHAR" for i in range(width)}, ())


def read_delimited(engine: DuckDBEngine, name: str, file: TextFile, source: Source) -> Table:
    head = file.head()
    layout = infer_layout(head, source, file.origin)
    job = _Job(engine, name, file, source, layout, column_rules(layout.names, source))
    scan = _direct_scan(file, layout)
    table = None
    if scan and layout.delimiter == " " and any("  " in line for line in head.lines):
        scan = None  # Columns that are lined up with runs of spaces.
    if scan:
        with suppress(EngineError):
            table = job.load_as_foreseen(scan, head.is_whole_file)
        with suppress(EngineError):
            table = table or job.load_surveyed(scan)
    return table or job.load_irregular(scan)


def _direct_scan(file: TextFile, layout: Layout) -> _Scan | None:
    if (decoding := file.engine_options()) is None:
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
    return _Scan(file.path, options)


@dataclass(frozen=True)
class _Job:
    engine: DuckDBEngine
    name: str
    file: TextFile
    source: Source
    layout: Layout
    rules: Sequence[Rules]

    def load_as_foreseen(self, scan: _Scan, is_whole_file: bool) -> Table | None:
        """Load by the head's readings, unless the head itself shows that they may not do."""
        layout, width = self.layout, len(self.rules)
        rows = [row for row in layout.rows if row or width == 1]
        if not rows or any(len(row) != width or may_be_stray(row, layout) for row in rows):
            return None
        samples = (set(column) - {""} for column in zip(*rows, strict=True))
        try:
            readings = self._settled(list(map(infer_reading, self.rules, samples)))
        except SourceError:
            return None  # Later rows may settle it.
        reader = self._reader(scan, readings, StrayRows())
        if is_whole_file and not layout.spaced and not any(r.needs_engine for r in readings):
            size = self.engine.create(self.name, reader.copy())
        else:
            size = self.engine.create(self.name, self._guarded(scan, readings))
        if size < len(rows) or (is_whole_file and size > len(rows)):
            self.engine.drop(self.name)
            return None
        return self._table(readings, size, reader, ())

    def _guarded(self, scan: _Scan, readings: Sequence[Reading]) -> exp.Select:
        signs = [test for _, test in misfits(dict(enumerate(readings)))]
        checks = (
            syntax.case([(sign, function("error", syntax.literal("unforeseen")))], exp.true())
            for sign in (*signs, may_be_stray_sql(self.layout, readings[0].type))
        )
        empty = set(self._empty_and_unnamed(readings))
        values = [
            syntax.named(reading.value(cell(i)), reading.rules.name)
            for i, reading in enumerate(readings)
            if reading.rules.name not in empty
        ]
        return syntax.select(values, scan.cells(len(readings))).where(*checks, copy=False)

    def load_surveyed(self, scan: _Scan, footnotes: int = 0) -> Table:
        engine = self.engine
        cells = engine.scratch_name("cells")
        size = engine.create(cells, syntax.select([exp.Star()], scan.cells(len(self.rules))))
        try:
            if not size and any(map(any, self.layout.rows)):
                raise EngineError("The rows were not found.")
            stray = find_stray_rows(engine, cells, size, self.layout, footnotes)
            data = syntax.subquery(stray.removed_from(syntax.select([exp.Star()], cells)), "data")
            readings = self._settled(survey(engine, data, self.rules))
        finally:
            engine.drop(cells)
        reader = self._reader(scan, readings, stray)
        return self._table(readings, engine.create(self.name, reader.copy()), reader, stray.notes)

    def load_irregular(self, scan: _Scan | None) -> Table:
        """Load what Python parses. The script reads the file itself where DuckDB agrees."""
        copy = self.engine.folder / self.engine.scratch_name("rows")
        try:
            footnotes = rewrite(self.file, self.layout, copy)
            regular = _Scan(copy, {"header": False, "delim": ",", "new_line": r"\n"})
            table = self.load_surveyed(regular, footnotes)
        finally:
            copy.unlink(missing_ok=True)
        if scan:
            options = {name: value for name, value in scan.options.items() if name != "new_line"}
            options |= {"strict_mode": False, "null_padding": True, "parallel": False}
            trial = replace(self, name=self.engine.scratch_name("trial"))
            try:
                with suppress(EngineError, SourceError):
                    lenient = trial.load_surveyed(_Scan(scan.path, options), footnotes)
                    if lenient.columns == table.columns and self._has_same_rows(lenient, table):
                        return replace(lenient, name=self.name)
            finally:
                self.engine.drop(trial.name)
        return replace(table, reader=None)

    def _has_same_rows(self, one: Table, other: Table) -> bool:
        different = syntax.fill_query(
            "SELECT 1 FROM (SELECT * FROM $a EXCEPT ALL SELECT * FROM $b) LIMIT 1",
            a=syntax.table(one.name),
            b=syntax.table(other.name),
        )
        return one.rows == other.rows and not self.engine.fetch(different)

    def _settled(self, readings: Sequence[Reading]) -> list[Reading]:
        return settled(readings, self.layout.delimiter, self.file.origin)

    def _empty_and_unnamed(self, readings: Sequence[Reading]) -> list[str]:
        """What a delimiter at the end of each line, or a margin in a sheet, leaves behind."""
        unnamed = (readings[i] for i in sorted(self.layout.unnamed))
        return [reading.rules.name for reading in unnamed if reading.only == ()]

    def _reader(self, scan: _Scan, readings: Sequence[Reading], stray: StrayRows) -> exp.Select:
        dropped = self._empty_and_unnamed(readings)
        reader = typed_reader(scan, readings, dropped=dropped, has_stray_rows=bool(stray.notes))
        return stray.removed_from(reader)

    def _table(
        self, readings: Sequence[Reading], size: int, reader: exp.Query, notes: Sequence[str]
    ) -> Table:
        empty = set(self._empty_and_unnamed(readings))
        kept = [reading for reading in readings if reading.rules.name not in empty]
        source = self.source
        if self.layout.delimiter != ",":
            source = replace(source, delimiter=self.layout.delimiter)
        return Table(
            self.name,
            tuple(Column(reading.rules.name, reading.type) for reading in kept),
            size,
            reader=reader,
            notes=(*self.layout.notes, *notes, *reading_notes(kept)),
            source=source,
            respelled=tuple(r.rules.name for r in kept if r.is_respelled),
            nearly_numbers=tuple(r.rules.name for r in kept if not r.spelling and r.example),
        )
