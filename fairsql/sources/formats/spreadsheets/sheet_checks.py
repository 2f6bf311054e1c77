"""Faults that must be found before the library reads a sheet.

It sets memory aside for the whole rectangle around the cells, and aborts Python if there is none.
It also gives a formula that was never calculated as an empty cell.
"""

import posixpath
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

from fairsql.errors import LimitError, SourceError

# A cell of the rectangle takes 40 bytes, filled or not.
_HARMLESS_CELLS, _MOST_CELLS_PER_VALUE = 2_000_000, 100
_FILLED = re.compile(rb"""c [^>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^>/]*>\s*<[^/]""")
_FORMULA = re.compile(
    rb"c ([^>]*)>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[^>]*>)"
    rb"\s*(<(?:\w+:)?v\b[^>]*>([^<]*)|<(?:\w+:)?is\b)?"
)
# The record that gives a binary sheet's first and last row and column.
_BINARY_RANGE = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)
_BINARY_CELL_BYTES = 10
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_WORTH_A_WALK = re.compile(rb'-spanned=|-repeated="\d{3}|:formula=')

Cell = tuple[int, int]


@dataclass
class SheetOutline:
    """What a look at a sheet's file shows.

    Attributes:
        rows: With `columns`, how far its values reach. Both may be 0 where that is harmless.
        uncalculated: The address of a formula with no value.
        merged: Only for OpenDocument, whose merged cells the library does not give.
    """

    rows: int = 0
    columns: int = 0
    filled: int = 0
    uncalculated: str | None = None
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)
    may_merge: bool = True

    @property
    def most_cells(self) -> int:
        return max(_HARMLESS_CELLS, _MOST_CELLS_PER_VALUE * self.filled)

    def check_size(self, origin: str) -> None:
        if self.rows * self.columns > self.most_cells:
            raise LimitError(
                f"{origin} reaches to {_address(self.rows - 1, self.columns - 1)} but is nearly "
                "empty, so a stray cell lies far from the table. Delete the rows and columns past "
                "the table, or copy it to a new workbook."
            )

    def check_formulas(self, origin: str) -> None:
        if self.uncalculated:
            raise SourceError(
                f"Cell {self.uncalculated} in {origin} has a formula with no stored value, since "
                "the program that wrote it does not calculate. Open the workbook in a spreadsheet "
                "program and save it again."
            )


def _address(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        column, letter = divmod(column, 26)
        letters, column = chr(ord("A") + letter) + letters, column - 1
    return f"{letters}{row + 1}"


def excel_outline(archive: ZipFile, sheet: str) -> SheetOutline:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    (entry,) = (each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    part = posixpath.normpath(posixpath.join("/xl", target))[1:].lower()
    xml = archive.read(next(name for name in archive.namelist() if name.lower() == part))
    # An XML parser would take several times as long as reading the sheet does.
    outline = SheetOutline(filled=xml.count(b"c>"), may_merge=b"mergeCell" in xml)
    if _may_sprawl(xml, outline.most_cells):
        columns, rows = set(), set()
        for cell in _FILLED.finditer(xml):
            columns.add(cell[1])
            rows.add(cell[2])
        outline.rows = max(map(int, rows), default=0)
        outline.columns = max(map(_column_number, columns), default=0)
    if b"f>" in xml:
        settings = book.iterfind("{*}calcPr")
        asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings)
        outline.uncalculated = _uncalculated(xml, asks_to_calculate=asks)
    return outline


def _may_sprawl(xml: bytes, most: int) -> bool:
    """False if the lengths of the addresses show that the rectangle has at most so many cells."""
    for letters, columns in enumerate((26, 26 + 26**2), 1):
        digits = len(str(most // columns))
        longer = rb"""r=["'][A-Z](?:[A-Z]{%d}|[A-Z]?\d{%d})""" % (letters, digits)
        if not re.search(longer, xml):
            return False
    return True


def _uncalculated(xml: bytes, *, asks_to_calculate: bool) -> str | None:
    first, are_zeros = None, asks_to_calculate
    for formula in _FORMULA.finditer(xml):
        cell, element, value = formula.groups()
        if not value and not (element and re.search(rb"""t=["'](?:str|inl)""", cell)):
            return _named(cell)
        first, are_zeros = first or cell, are_zeros and value == b"0"
    # XlsxWriter stores 0 for every formula, and asks whoever opens the file to calculate.
    return _named(first) if first and are_zeros else None


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**n for n, letter in enumerate(letters[::-1]))


def _named(attributes: bytes) -> str:
    found = re.search(rb"""\br=["'](\w+)""", attributes)
    return found[1].decode() if found else "?"


def binary_outlines(archive: ZipFile) -> Iterator[SheetOutline]:
    """Each sheet of an .xlsb file, by the range that it states."""
    for part in archive.infolist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.bin", part.filename):
            with archive.open(part) as stream:
                found = _BINARY_RANGE.search(stream.read(1024))
            if found:
                _, row, _, column = struct.unpack("<4I", found[1])
                yield SheetOutline(row + 1, column + 1, part.file_size // _BINARY_CELL_BYTES)


def open_document_outlines(archive: ZipFile) -> dict[str, SheetOutline]:
    content = archive.read("content.xml")
    if not _WORTH_A_WALK.search(content):
        return {}
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    return {table.get(f"{_TABLE}name", ""): _walked(table) for table in tables}


def _walked(table: ElementTree.Element) -> SheetOutline:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    outline, top = SheetOutline(), 0
    for row in table.iter(f"{_TABLE}table-row"):
        left, bottom = 0, top + count(row, "rows-repeated")
        for cell in row:
            right = left + count(cell, "columns-repeated")
            if cell.get(_VALUE_TYPE):
                outline.filled += 1
                outline.rows, outline.columns = bottom, max(outline.columns, right)
                height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if height * width > 1:
                    outline.merged.append(((top, left), (top + height - 1, left + width - 1)))
            elif cell.get(f"{_TABLE}formula") and not len(cell):
                outline.uncalculated = outline.uncalculated or _address(top, left)
            left = right
        top = bottom
    return outline
