import re
import struct
import zipfile
from datetime import date, time, timedelta

import openpyxl
import pytest

from fairsql import Source
from fairsql.errors import LimitError, SourceError


def workbook(path, *merged, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def test_a_sheet_keeps_its_values(loaded, tmp_path):
    rows = [
        ["Staff report"],
        [],
        [None, "zip", "dose", "born", "country", "note"],
        [None, "00123", 0.1234567890123, date(1990, 1, 2), "NA", 7],
        [],
        [None, 45, 1e-12, date(1991, 3, 4), "US", "1.10"],
        [None, 46, "#DIV/0!", None, "US", "late text"],
    ]
    path = workbook(tmp_path / "staff.xlsx", Notes=[["Read me"], ["Made today"]], Data=rows)
    staff = loaded(path)["staff"]
    assert staff.table.column_names == ("zip", "dose", "born", "country", "note")
    assert staff.rows == [
        ("00123", 0.1234567890123, date(1990, 1, 2), "NA", "7"),
        ("45", 1e-12, date(1991, 3, 4), "US", "1.10"),
        ("46", None, None, "US", "late text"),
    ]
    assert staff.table.reader is None
    assert loaded(staff.table.source)["staff"].rows == staff.rows


def test_each_sheet_is_a_table(loaded, tmp_path):
    path = workbook(tmp_path / "b.xlsx", x=[["a", "b"], [1, 2]], y=[["c", "d"], [3, 4]], z=[])
    assert {name: t.rows for name, t in loaded(path).items()} == {"x": [(1, 2)], "y": [(3, 4)]}
    assert loaded(Source(path, sheet="y"))["b"].rows == [(3, 4)]
    with pytest.raises(SourceError, match="No sheet 'w'"):
        loaded(Source(path, sheet="w"))


def rewritten(path, old, new):
    """The workbook as another program would have written its sheet."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet], count = re.subn(old, new, parts[sheet])
    assert count
    return zipped(path, parts)


def zipped(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_a_merged_cell_belongs_to_each_of_its_rows_and_columns(loaded, tmp_path):
    rows = [
        [],
        [None, "Pupils of 2024"],
        [None, "sex", "marks"],
        [None, None, "maths", "art"],
        [None, "F", 1, 2],
        [None, None, 3],
        [None, None, 5, 6],
        [None, "M", 7, 8],
        [],
        [None, None, 9, 9],
    ]
    merged = ["B2:D2", "B3:B4", "C3:D3", "B5:B7", "C6:D6", "B8:B9", "C8:C9", "D8:D9"]
    pupils = loaded(workbook(tmp_path / "p.xlsx", *merged, s=rows))["p"]
    assert pupils.table.column_names == ("sex", "maths", "art")
    assert pupils.rows == [("F", 1, 2), ("F", 3, 3), ("F", 5, 6), ("M", 7, 8), (None, 9, 9)]


def test_text_times_and_durations_keep_their_meaning(loaded, tmp_path):
    rows = [
        ("1.10", time(0), timedelta(hours=30), date(1900, 3, 1), "7"),
        ("2.50", time(8, 1, 2, 500_000), timedelta(minutes=-61), date(2020, 1, 2), "8"),
    ]
    path = workbook(tmp_path / "b.xlsx", s=[["item", "at", "took", "on", "n"], *rows])
    assert loaded(path)["b"].rows == [(*row[:4], int(row[4])) for row in rows]


def test_numbers_stored_as_text_are_numbers_where_nothing_is_lost(loaded, tmp_path):
    rows = [["n", "x", "price"], [1, "1,000.25", "7.50"], [2, "3.5", "8.00"]]
    assert loaded(workbook(tmp_path / "b.xlsx", s=rows))["b"].rows == [
        (1, 1000.25, 7.5),
        (2, 3.5, 8),
    ]


@pytest.mark.parametrize("stored", [b"", b"<v></v>", b"<v>0</v>"])
def test_a_formula_with_no_stored_value_is_refused(loaded, tmp_path, stored):
    path = workbook(tmp_path / "b.xlsx", s=[["age", "next"], [20, "=A2+1"], [40, "=A3+1"]])
    with pytest.raises(SourceError, match=r"B2 in sheet 's'.*no stored value"):
        loaded(rewritten(path, rb"</f><v ?/?>(</v>)?", b"</f>" + stored))


def test_a_formula_gives_its_stored_value(loaded, tmp_path):
    path = workbook(tmp_path / "b.xlsx", s=[["age", "next"], [20, "=A2+1"], [40, '=""']])
    rewritten(path, rb"A2\+1</f><v ?/?>(</v>)?", b"A2+1</f><v>21</v>")
    rewritten(path, rb'<c r="B3"', b'<c r="B3" t="str"')
    assert loaded(path)["b"].rows == [(20, 21), (40, None)]


def stray(path, address, value):
    book = openpyxl.load_workbook(workbook(path, s=[["sex", "age"], ["F", 30]]))
    book.active[address].value = value
    book.active[address].number_format = "0.0"
    book.save(path)
    return rewritten(path, rb'<dimension ref="[^"]*"', b'<dimension ref="A1"')


@pytest.mark.parametrize("address", ["ALL3000", "ZZ3000", "C1048576"])
def test_a_far_cell_is_refused_unless_it_is_empty(loaded, tmp_path, address):
    # Near enough that a failure of this test does not exhaust the machine.
    with pytest.raises(LimitError, match=address):
        loaded(stray(tmp_path / "b.xlsx", address, "x"))
    assert loaded(stray(tmp_path / "b.xlsx", address, None))["b"].rows == [("F", 30)]


def test_a_binary_workbooks_far_cell_is_refused(loaded, tmp_path):
    record = b"\x81\x01\x00\x94\x01\x10" + struct.pack("<4I", 0, 2**20 - 1, 0, 2**14 - 1)
    with pytest.raises(LimitError, match="XFD1048576"):
        loaded(zipped(tmp_path / "b.xlsb", {"xl/worksheets/sheet1.bin": record}))


def open_document(path, *rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row{row}</table:table-row>" for row in rows)
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="s">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(path, {"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def cell(text, more=""):
    value = f'office:value-type="string" {more}><text:p>{text}</text:p>'
    return f"<table:table-cell {value}</table:table-cell>"


def test_open_document_has_the_same_rules(loaded, tmp_path):
    path, header = tmp_path / "b.ods", f">{cell('sex')}{cell('age')}"
    first = ">" + cell("F", 'table:number-rows-spanned="2"') + cell(30)
    open_document(path, header, first, f"><table:covered-table-cell/>{cell(31)}")
    assert loaded(path)["b"].rows == [("F", 30), ("F", 31)]
    open_document(path, header, f'>{cell("F")}<table:table-cell table:formula="of:=1+1"/>')
    with pytest.raises(SourceError, match=r"B2.*no stored value"):
        loaded(path)
    far = f'><table:table-cell table:number-columns-repeated="999"/>{cell("x")}'
    open_document(path, header, ' table:number-rows-repeated="2998"><table:table-cell/>', far)
    with pytest.raises(LimitError, match="ALL3000"):
        loaded(path)
