import bz2
import gzip

import pyarrow as pa
import pytest

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError

PLAIN = "name,age,pay\nAnn,31,2.5\nBjörn,40,3\nCy,28,4.25\n"
ROWS = [("Ann", 31, 2.5), ("Björn", 40, 3.0), ("Cy", 28, 4.25)]
BODY = PLAIN.partition("\n")[2]
SAVED = {
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", " "),
    "padded cells": PLAIN.replace(",", " , "),
    "space before a quote": PLAIN.replace(",31", ', "31"'),
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2),
    "no last line end": PLAIN.rstrip(),
    "byte-order mark": "\ufeff" + PLAIN,
    "utf-16": PLAIN.encode("utf-16"),
    "separator hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "title": "Staff report\n" + PLAIN,
    "padded title": "Staff report,,\n,,\n" + PLAIN,
    "title with a line break": '"Staff\nreport",,\n\n' + PLAIN,
    "export details": "Exported,2024-01-01\nBy,HR\n\n" + PLAIN,
    "comments": "# Exported: today, at noon\n# Source: HR\n" + PLAIN,
    "group names": "Details,Values,\n" + PLAIN,
    "units": PLAIN.replace("pay\n", "pay\n,years,EUR\n"),
    "dash for no unit": PLAIN.replace("pay\n", "pay\n,-,\n"),
    "blank lines": "\n" + PLAIN.replace("Cy", "\nCy") + "\n\n",
    "line of spaces": PLAIN.replace("Cy", "  \nCy"),
    "empty rows": PLAIN.replace("Cy", ",,\nCy") + ",,\n , ,\n",
    "separator at each end": PLAIN.replace("\n", ",\n"),
    "margin": ",,,\n" + "".join(f",{line}" for line in PLAIN.splitlines(True)),
    "repeated header": PLAIN.replace("Cy", "name,age,pay\nCy"),
    "joined files": "\ufeff" + PLAIN.replace("Cy", "\ufeffname,age,pay\nCy"),
    "footnote": PLAIN + "\nFigures are provisional\n",
    "padded footnote": PLAIN + ",,\nSource: HR,,\n",
    "code fence": f"```csv\n{PLAIN}```\n",
    "row count": PLAIN + "(3 rows)\n",
    "totals": PLAIN + "Total,99,9.75\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_is_the_same_however_it_was_saved(read, form):
    people = read(SAVED[form])
    assert people.types == {"name": "VARCHAR", "age": "BIGINT", "pay": "DOUBLE"}
    assert people.rows == ROWS
    assert people.table.reader is not None


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        (gzip.compress(PLAIN.encode()), "people.csv.gz", {}),
        (bz2.compress(PLAIN.encode()), "people.csv.bz2", {}),
        (pa.compress(PLAIN.encode(), "zstd", asbytes=True), "people.csv.zst", {}),
        (("\ufeff" + PLAIN).encode("utf-16-be"), "people.csv", {}),
        (PLAIN.encode("cp1252"), "people.csv", {"encoding": "cp1252"}),
        (PLAIN.encode("latin-1"), "people.csv", {"encoding": "latin-1"}),
        (PLAIN.replace(",", "    "), "people.txt", {}),
        (PLAIN.replace(",", "~"), "people.csv", {"delimiter": "~"}),
        ("a,b,c\n1,2,3\n" + PLAIN, "people.csv", {"skip": 2}),
        (BODY, "people.data", {"columns": ["name", "age", "pay"]}),
        ("|junk line\n" + BODY, "people.data", {"columns": ["name", "age", "pay"]}),
        (PLAIN, "people.csv", {"columns": ["name", "age", "pay"]}),
        ("a,b,c\n" + BODY, "people.csv", {"columns": ["name", "age", "pay"], "header": True}),
    ],
    ids=range(13),
)
def test_compression_encodings_and_options(read, content, name, options):
    people = read(content, name, **options)
    assert (people.table.name, people.table.column_names) == ("people", ("name", "age", "pay"))
    assert people.rows == ROWS


@pytest.mark.parametrize("stray", [",,", "name,age,pay", "   "])
def test_stray_rows_are_found_far_down_a_file(read, stray):
    people = read(PLAIN + BODY * 1500 + f"{stray}\n" + BODY + "Total,148698,14644.5\n")
    assert people.rows == ROWS * 1502


def test_a_clean_file_is_one_plain_read(read):
    sql = read(PLAIN + BODY * 1500).table.reader.sql("duckdb")
    assert sql.startswith("SELECT * FROM READ_CSV(")
    assert "{'name': 'VARCHAR', 'age': 'BIGINT', 'pay': 'DOUBLE'}" in sql
    assert "auto_detect = FALSE" in sql


@pytest.mark.parametrize("repeats", [0, 1500])
def test_a_clean_file_is_read_once(read, monkeypatch, repeats):
    made, create = [], DuckDBEngine.create
    monkeypatch.setattr(DuckDBEngine, "create", lambda *call: made.append(call) or create(*call))
    assert read(PLAIN + BODY * repeats).rows == ROWS * (repeats + 1)
    assert len(made) == 1


def test_a_row_called_total_is_data_unless_it_adds_up(read):
    assert read(PLAIN + "Total,5,1.5\n").rows == [*ROWS, ("Total", 5, 1.5)]


def test_a_sparse_last_row_is_data(read):
    assert read(PLAIN + "Di Jones,,\n").rows == [*ROWS, ("Di Jones", None, None)]


def test_a_sparse_first_row_is_data(read):
    assert read("sex,age\n,unknown\nF,2\nM,3\n")["age"] == ["unknown", "2", "3"]
    with pytest.raises(SourceError, match="has 1 field"):
        read("Di\n" + BODY, columns=["a", "b", "c"])
    assert read("Di,,\n" + BODY, columns=["a", "b", "c"]).rows == [("Di", None, None), *ROWS]


@pytest.mark.parametrize(
    "text", [BODY, "1,2\n3,4\n", "F,red\nM,blue\nF,blue\n", "?,1\n3,4\n", "Ann,31,x\nBo,40,7\n"]
)
def test_a_file_with_no_header_keeps_its_first_row(read, text):
    with pytest.raises(SourceError, match=r"no header.*columns=\["):
        read(text)
    assert len(read(text, header=False).rows) == text.count("\n")


def test_a_header_is_not_taken_for_data(read):
    with pytest.raises(SourceError, match="header=True"):
        read(PLAIN, columns=["a", "b", "c"])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("country,2019,2020\nChad,1.5,2\nPeru,3,4\n", ("country", "2019", "2020")),
        ("id,1,2\n7,5,6\n8,1,1\n", ("id", "1", "2")),
        ("0,1\n5,6\n7,8\n", ("0", "1")),
        (",age\n0,31\n1,40\n", ("unnamed_1", "age")),
        (",name,town\n0,Ann,Oslo\n1,Bo,Rome\n", ("unnamed_1", "name", "town")),
        ("name,,town\nAnn,x,Oslo\nBo,y,Rome\n", ("name", "unnamed_2", "town")),
        ("a,A,a_2\n1,2,3\n", ("a", "A_3", "a_2")),
        ('"pay\nin EUR",age\r\n1,2\r\n', ("pay\nin EUR", "age")),
        ("full name\nAnn Lee\nBo Wu\n", ("full name",)),
        ("tags\na\nb;c\nd;e\n", ("tags",)),
        ("# of rooms,rent\n1,2\n", ("# of rooms", "rent")),
    ],
)
def test_unusual_headers(read, text, names):
    assert read(text).table.column_names == names


@pytest.mark.parametrize("repeats", [0, 1500])
@pytest.mark.parametrize("bad", ["Di,3\n" + BODY, "Di,3,4,5\n" + BODY, "Di,3", "Di", 'Di,3,"4\n'])
def test_a_ragged_or_cut_row_is_refused_by_its_line(read, bad, repeats):
    with pytest.raises(SourceError, match=f"Line {5 + 3 * repeats:,} of people.csv"):
        read(PLAIN + BODY * repeats + bad)


@pytest.mark.parametrize("repeats", [0, 3000])
def test_another_encoding_is_refused_with_the_option(read, repeats):
    with pytest.raises(SourceError, match="encoding='cp1252'"):
        read(("name,age\n" + "Annabella,31\n" * repeats + "Björn,40\n").encode("cp1252"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_decides_the_encoding_of_a_short_file(read, encoding):
    people = read("\ufeffprénom\nZoë\n".encode(encoding))
    assert people["prénom"] == ["Zoë"]


def test_names_that_differ_in_case_each_find_their_own_column(read, loaded):
    frame = loaded(pa.table({"age": [1], "AGE": [2]}))["data"]
    for people in (read("age,AGE\n1,2\n"), frame):
        assert [people[people.table.column(name).name] for name in ("age", "AGE")] == [[1], [2]]
