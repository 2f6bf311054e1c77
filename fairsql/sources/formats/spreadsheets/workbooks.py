"""Spreadsheets. Each sheet is written out as text, and then read like any CSV file."""

from __future__ import annotations

import csv
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

from fairsql.core.text import counted, suggestion
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.delimited import TextLoader
from fairsql.sources.formats.spreadsheets import sheet_checks
from fairsql.sources.formats.spreadsheets.sheet_cells import (
    Grid,
    by_cell_kinds,
    fill_merged,
    written,
)
from fairsql.sources.formats.spreadsheets.sheet_checks import Cell, SheetOutline
from fairsql.sources.limits import check_archive, check_columns, empty_source
from fairsql.sources.source_format import Format, FoundTable, name_parts
from fairsql.sources.text.text_file import TextFile

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


@dataclass(frozen=True)
class _Sheet:
    cells: CalamineSheet
    outline: SheetOutline
    merged: Sequence[tuple[Cell, Cell]]
    origin: str


class Workbook(Format):
    suffixes = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

    def tables(self, place: Path, source: Source, origin: str) -> list[FoundTable]:
        with _translated_errors(place):
            sheets = list(_sheets(place, source.sheet))
        if source.sheet is None:
            # One column of text beside the tables is a page of notes.
            filled = [sheet for sheet in sheets if sheet.cells.height]
            sheets = [s for s in filled if min(s.cells.height, s.cells.width) > 1] or filled
        if not sheets:
            raise empty_source(place.name)
        found, stem = [], name_parts(place)[0]
        for sheet in sheets:
            own = sheet.cells.name
            name = own if sheets[1:] else stem
            names = (name, f"{stem}_{own}", f"{place.parent.name}_{name}")
            load = partial(_read_sheet, sheet, replace(source, sheet=own))
            found.append(FoundTable(names, sheet.origin, load, (place, own)))
        return found


def _sheets(path: Path, wanted: str | None) -> Iterator[_Sheet]:
    """The wanted sheet, or else the visible ones."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    parts, outlines = _checked_parts(path)
    with CalamineWorkbook.from_path(path) as book:
        if wanted is not None and wanted not in book.sheet_names:
            hint = suggestion(wanted, book.sheet_names)
            raise SourceError(f"No sheet {wanted!r} in {path.name}. {hint}")
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
        for name in names if wanted is None else [wanted]:
            origin, outline = f"sheet {name!r} of {path.name}", outlines.get(name, SheetOutline())
            if "xl/workbook.xml" in parts:
                with zipfile.ZipFile(path) as archive:
                    outline = sheet_checks.excel_outline(archive, name)
                outline.check_size(origin)
            tells_merged = outline.may_merge and "content.xml" not in parts
            cells = book.get_sheet_by_name(name, load_merged_cells=tells_merged)
            merged = cells.merged_cell_ranges if tells_merged else outline.merged
            yield _Sheet(cells, outline, merged, origin)


def _checked_parts(path: Path) -> tuple[list[str], dict[str, SheetOutline]]:
    """The files in a zipped workbook, and the sheets that the library reads as it opens it."""
    if not zipfile.is_zipfile(path) or path.suffix.lower() == ".xls":
        return [], {}
    with zipfile.ZipFile(path) as archive:
        parts, size = archive.namelist(), sum(part.file_size for part in archive.infolist())
        check_archive(len(parts), size, path.stat().st_size, path.name)
        outlines = sheet_checks.open_document_outlines(archive) if "content.xml" in parts else {}
        for outline in (*outlines.values(), *sheet_checks.binary_outlines(archive)):
            outline.check_size(f"A sheet of {path.name}")
    return parts, outlines


def _read_sheet(sheet: _Sheet, source: Source, engine: DuckDBEngine, name: str) -> Table:
    from python_calamine import CellError

    cells, origin = sheet.cells, sheet.origin
    sheet.outline.check_formulas(origin)
    check_columns(cells.width, origin)
    if cells.start is None or not cells.width:
        raise SourceError(f"{origin} is empty. Choose another sheet.")
    top, left = cells.start
    grid: Grid = [[None] * cells.width for _ in range(top if source.skip else 0)]
    top -= len(grid)
    grid += cells.to_python(preserve_errors=True, empty_as_none=True)
    merged = [((a - top, b - left), (c - top, d - left)) for (a, b), (c, d) in sheet.merged]
    copy = engine.folder / engine.scratch_name("sheet")

    def as_text() -> tuple[TextLoader, list[Sequence[Any]]]:
        columns: list[Sequence[Any]] = list(zip(*grid, strict=True))
        with copy.open("w", encoding="utf-8", newline="") as out:
            csv.writer(out).writerows(zip(*(written(c, CellError) for c in columns), strict=True))
        file = TextFile(copy, origin)
        return TextLoader(engine, name, file, replace(source, delimiter=",")), columns

    try:
        was_merged = fill_merged(grid, merged, len(grid))
        loader, columns = as_text()
        # Only now is it known where the data starts.
        if fill_merged(grid, merged, loader.layout.start):
            was_merged, (loader, columns) = True, as_text()
        data = [column[loader.layout.start :] for column in columns]
        loader.rules = by_cell_kinds(loader.rules, data)
        table = loader.load()
    finally:
        copy.unlink(missing_ok=True)
    notes = table.notes
    if was_merged:
        notes += ("A merged cell's value is given to each of its rows and columns.",)
    if broken := sum(list(map(type, column)).count(CellError) for column in data):
        notes += (f"{counted(broken, 'cell')} with an error such as #DIV/0! read as missing.",)
    return replace(table, reader=None, source=source, notes=notes)


@contextmanager
def _translated_errors(path: Path) -> Iterator[None]:
    from python_calamine import CalamineError

    damaged = (zipfile.BadZipFile, zlib.error, ParseError, LookupError, NotImplementedError)
    try:
        yield
    except (CalamineError, *damaged) as error:
        raise SourceError(
            f"Cannot read the workbook {path.name}: {str(error).splitlines()[0]}. Save it again, "
            "with no password."
        ) from error
