"""SQLite files, whose cells may be of any type."""

import sqlite3
from contextlib import closing
from datetime import date, datetime
from zipfile import ZipFile

import pytest

import fairsql
from fairsql import Source, SourceError
from fairsql.sources.catalog import ForeignKey
from fairsql.sources.formats.adbc import sqlite_values
from tests.support.replay import assert_replays, rows

SHOP = """
CREATE TABLE folk (n INTEGER PRIMARY KEY, sex TEXT, diary TEXT);
CREATE TABLE sale (k INTEGER PRIMARY KEY, z REFERENCES FOLK, paid REAL, memo TEXT);
INSERT INTO folk VALUES (1, 'F', 'a'), (2, 'M', 'b'), (3, 'F', 'c');
INSERT INTO sale VALUES (1, 2, 5.5, 'x'), (2, 1, 7, 'y'), (3, 2, 1, 'z'), (4, 3, 2, 'w');
"""
GIVEN = {
    "matches": [("folk", "sex", "sex")],
    "joins": [("sale", "z", "folk", "n")],
    "infer_joins": False,
}


@pytest.fixture
def saved(tmp_path):
    def save(script, values=(), name="shop.db"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(script)
            for value in values:
                connection.execute("INSERT INTO t VALUES (?)", [value])
            connection.commit()
        return tmp_path / name

    return save


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize(
    ("declared", "stored", "values"),
    [
        ("INTEGER", [1, 1.5], [1.0, 1.5]),
        ("INTEGER", [1, "", "NA"], [1, None, None]),
        ("", [1, 0.1 + 0.2, "x"], ["1", "0.30000000000000004", "x"]),
        ("", [0.5, 2**53 + 1], ["0.5", "9007199254740993"]),
        ("", [None, 7], [None, 7]),
        ("TEXT", ["007", "7", "", "?"], ["007", "7", "", "?"]),
        ("TEXT", ["1", "2"], ["1", "2"]),
        ("DATE", ["2020-01-31", ""], [date(2020, 1, 31), None]),
        ("TEXT", [None, "2020-01-31 10:00:00"], [None, datetime(2020, 1, 31, 10)]),
        ("DATE", ["2020-01-31", "2020-02-30"], ["2020-01-31", "2020-02-30"]),
        ("BOOLEAN", [1, 0], [True, False]),
        ("BOOLEAN", [1, 2], [1, 2]),
        ("BLOB", [b"\xff", None], [b"\xff", None]),
    ],
)
def test_a_column_gets_a_type_that_changes_no_value(
    loaded, saved, monkeypatch, declared, stored, values, is_late
):
    if is_late:
        monkeypatch.setattr(sqlite_values, "_HEAD_ROWS", 1)
        monkeypatch.setattr(sqlite_values, "_BATCH_ROWS", 2)
    table = loaded(saved(f"CREATE TABLE t (x {declared})", stored))["t"]
    assert list(map(repr, table["x"])) == list(map(repr, values))


def test_text_that_is_not_utf8_stays_apart(loaded, saved):
    path = saved(
        "CREATE TABLE t (x TEXT);"
        "INSERT INTO t VALUES (CAST(x'52e9' AS TEXT)), (CAST(x'52e8' AS TEXT)), ('Rø'), (NULL)"
    )
    assert loaded(path)["t"]["x"] == [r"R\xe9", r"R\xe8", "Rø", None]
    assert loaded(Source(path, encoding="cp1252"))["t"]["x"] == ["Ré", "Rè", "Rø", None]


def test_a_long_table_keeps_its_order(loaded, saved):
    count = "WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c WHERE n < 199999)"
    path = saved(f"CREATE TABLE t AS {count} SELECT -n AS x FROM c")
    assert loaded(path)["t"]["x"] == list(range(0, -200_000, -1))


def test_options_give_text_a_type(loaded, saved):
    path = saved("CREATE TABLE t (x TEXT)", ["30", "-9"])
    assert loaded(Source(path, types="integer", nulls=["-9"], columns=["age"]))["t"]["age"] == [
        30,
        None,
    ]


def test_views_are_read_and_sqlites_own_tables_are_not(loaded, saved):
    path = saved(
        """CREATE TABLE "a ""b" (n INTEGER PRIMARY KEY AUTOINCREMENT, "x--y", d AS ("x--y" * 2));
        INSERT INTO "a ""b" VALUES (1, 4); CREATE TABLE unfilled (n INT);
        CREATE VIEW v AS SELECT d + 1 AS e FROM "a ""b"; CREATE VIEW broken AS SELECT * FROM gone"""
    )
    tables = loaded(path)
    assert {n: t.rows for n, t in tables.items()} == {
        'a "b': [(1, 4, 8)],
        "unfilled": [],
        "v": [(9,)],
    }
    assert [each.name for each in tables["v"].table.passed_over] == ["broken in shop.db"]
    with pytest.raises(SourceError, match="no such table"):
        loaded(Source(path, table="broken"))


def test_declared_keys_join_tables_whose_names_say_nothing(loaded, saved, tmp_path):
    path = saved(SHOP)
    assert loaded(path)["sale"].table.foreign_keys == (ForeignKey(("z",), "folk", ("n",)),)
    result = fairsql.integrate(path, {"sex": None, "total": "sum(paid)"})
    assert rows(result) == [("F", 7), ("M", 6.5), ("F", 2)]
    assert_replays(result, tmp_path / "out")
    assert rows(fairsql.run(tmp_path / "out" / "job.toml")) == rows(result)
    assert rows(result.transform(path)) == rows(result)


def columns_read(result):
    return {name: table.column_names for name, table in result.catalog.tables.items()}


def test_only_needed_columns_are_read_once_they_are_known(saved):
    path, target = saved(SHOP), {"sex": None, "total": "sum(paid) + 0"}
    needed = {"folk": ("n", "sex"), "sale": ("k", "z", "paid")}
    result = fairsql.integrate(path, target, **GIVEN)
    assert (columns_read(result), rows(result)) == (needed, rows(fairsql.integrate(path, target)))
    assert "diary" not in columns_read(result.transform(path))["folk"]
    narrowed = fairsql.integrate(path, target, **GIVEN, where={"sale": "memo <> 'z'"})
    assert rows(narrowed)[1] == ("M", 5.5)
    assert rows(fairsql.integrate(path, ["sex", "diary"], **GIVEN))[0] == ("F", "a")


def test_an_expression_still_finds_its_column_under_another_name(saved):
    path = saved(
        """CREATE TABLE north (person_id TEXT PRIMARY KEY, age INT, pay INT, town TEXT, sex TEXT);
        CREATE TABLE south (person_id TEXT PRIMARY KEY, age INT, pay INT, town TEXT, gender TEXT);
        INSERT INTO north VALUES ('a', 30, 5, 'Ayr', 'F'), ('b', 31, 6, 'Ely', 'M');
        INSERT INTO south VALUES ('c', 40, 7, 'Rye', 'M'), ('d', 41, 8, 'Ely', 'F')"""
    )
    matches = [(table, "age", "age") for table in ("north", "south")]
    result = fairsql.integrate(
        path, {"age": None, "f": "sex = 'F'"}, matches=matches, infer_joins=False
    )
    assert rows(result) == [(30, True), (31, False), (40, False), (41, True)]


def test_an_index_does_not_reorder_the_rows(saved):
    path = saved(
        "CREATE TABLE t (x INT, y TEXT); CREATE INDEX i ON t (x);"
        "INSERT INTO t VALUES (2, 'a'), (1, 'b'), (2, 'c')"
    )
    result = fairsql.integrate(path, ["x"], matches=[("t", "x", "x")], infer_joins=False)
    assert (columns_read(result), rows(result)) == ({"t": ("x",)}, [(2,), (1,), (2,)])


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_database_in_use_gives_its_committed_rows_and_is_left_alone(
    loaded, saved, tmp_path, journal
):
    path = saved(f"PRAGMA journal_mode = {journal}; CREATE TABLE t (x)", [1], name="a #1?.sqlite")
    before = path.read_bytes()
    assert loaded(path)["t"]["x"] == [1]
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("INSERT INTO t VALUES (2); BEGIN; INSERT INTO t VALUES (3)")
        assert loaded(tmp_path)["t"]["x"] == [1, 2]
        writer.commit()
        assert loaded(path)["t"]["x"] == [1, 2, 3]


def test_a_database_in_an_archive_keeps_its_keys(loaded, saved, tmp_path):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(saved(SHOP), "shop.db")
    sale = loaded(tmp_path / "a.zip")["sale"]
    assert sale.table.foreign_keys == (ForeignKey(("z",), "folk", ("n",)),)
    assert {n: t.rows for n, t in loaded(sale.table.source).items()} == {"sale": sale.rows}
