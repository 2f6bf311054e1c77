"""Spreadsheets. Each sheet is written out as text, and then read like any CSV file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairsql.core.text import counted, suggestion
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.delimited import TextLoader
from fairsql.sources.limits import check_columns, empty_source
from fairsql.sources.source_format import Format, FoundTable, name_parts
from fairsql.sources.text.text_file import TextFile
from fairsql.sql import syntax

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# As text, the library rounds a number to nine places, and gives every date a time and the reverse.
_CELL = r"""
CASE
    WHEN TRY_CAST($text AS DOUBLE) <> $number THEN CAST($number AS VARCHAR)
    ELSE regexp_replace($text, '^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-31 ([\d:.]+)$', '\1\2')
END
"""


class Workbook(Format):
    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

    def tables(self, place: Path, source: Source, origin: str) -> list[FoundTable]:
        import fastexcel

        with _translated_errors(place):
            book = fastexcel.read_excel(place)
            sheets = [source.sheet] if source.sheet is not None else _data_sheets(book)
        if source.sheet is not None and source.sheet not in book.sheet_names:
            hint = suggestion(source.sheet, book.sheet_names)
            raise SourceError(f"No sheet {source.sheet!r} in {place.name}. {hint}")
        if not sheets:
            raise empty_source(place.name)
        found, stem = [], name_parts(place)[0]
        for sheet in sheets:
            name = sheet if sheets[1:] else stem
            names = (name, f"{stem}_{sheet}", f"{place.parent.name}_{name}")
            origin = f"sheet {sheet!r} of {place.name}"
            load = partial(_read_sheet, book, place, origin, replace(source, sheet=sheet))
            found.append(FoundTable(names, origin, load, (place, sheet)))
        return found


def _data_sheets(book: ExcelReader) -> list[str]:
    """The visible sheets with a table. One column of text beside them is a page of notes."""
    loaded = (book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names)
    sizes = {s.name: (s.height, s.width) for s in loaded if s.visible == "visible" and s.height}
    tables = [name for name, size in sizes.items() if min(size) > 1]
    return tables or list(sizes)


def _read_sheet(
    book: ExcelReader, path: Path, origin: str, source: Source, engine: DuckDBEngine, name: str
) -> Table:
    import pyarrow as pa
    from pyarrow import csv

    assert source.sheet is not None
    with _translated_errors(path):
        load = partial(book.load_sheet, source.sheet, header_row=None, skip_rows=0)
        texts, errors = load(dtypes="string").to_arrow_with_errors()
        numbers = load(dtypes="float").to_arrow()
    width = texts.num_columns
    check_columns(width, origin)
    if not width:
        raise SourceError(f"{origin} is empty. Choose another sheet.")
    both = pa.table([*texts.columns, *numbers.columns], names=list(map(str, range(2 * width))))
    cells = (
        syntax.fill(_CELL, text=syntax.column(str(i)), number=syntax.column(str(width + i)))
        for i in range(width)
    )
    copy = engine.folder / "sheet.csv"
    with engine.registered(both) as view:
        named = (syntax.named(value, str(i)) for i, value in enumerate(cells))
        rows = engine.fetch_arrow(syntax.select(named, view))
    csv.write_csv(rows, copy, csv.WriteOptions(include_header=False))
    try:
        file = TextFile(copy, origin)
        table = TextLoader(engine, name, file, replace(source, delimiter=",")).load()
    finally:
        copy.unlink()
    notes = table.notes
    if broken := len(errors.errors) if errors else 0:
        notes += (f"{counted(broken, 'cell')} with an error such as #DIV/0! read as missing.",)
    return replace(table, reader=None, source=source, notes=notes)


@contextmanager
def _translated_errors(path: Path) -> Iterator[None]:
    import fastexcel

    try:
        yield
    except fastexcel.FastExcelError as error:
        raise SourceError(
            f"Cannot read the workbook {path.name}: {str(error).splitlines()[0]}. Save it again, "
            "with no password."
        ) from error
