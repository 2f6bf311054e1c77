"""A long file is checked in other ways than a short one, and must read alike."""

import pytest

from fairsql import SourceError
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.options.resources import Resources
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.formats import delimited
from fairsql.sources.loading import load
from fairsql.sql import syntax

ROWS = 900
HEAD = "site,role,age,day\n" + "".join(
    f"north,{('cook', 'clerk')[n % 2]},{20 + n % 9},2020-01-0{1 + n % 9}\n" for n in range(ROWS)
)


@pytest.fixture(autouse=True)
def every_file_is_long(monkeypatch):
    monkeypatch.setattr(delimited, "_LONG_FILE_BYTES", 0)


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        (["nurse"], ["nurse"]),
        (["NA"], ["NA"]),
        (["?"], [None]),
        (["cook "], ["cook"]),
        (["\xa0cook", "é"], ["cook", "é"]),
        (["?", " #N/A ", "  ", r"\N", " nurse"], [None, None, None, None, "nurse"]),
    ],
)
def test_a_late_category_is_cleaned_like_an_early_one(read, late, expected):
    table = read(HEAD + "".join(f"north,{role},30,2020-01-01\n" for role in late))
    assert table["role"] == ["cook", "clerk"] * (ROWS // 2) + expected


@pytest.mark.parametrize(
    ("age", "day", "types"),
    [
        ("NA", "", ("BIGINT", "DATE")),
        ("1.6", "2020-01-01", ("DOUBLE", "DATE")),
        ("007", "2020-01-01", ("VARCHAR", "DATE")),
        ("0x1F", "2020-01-01", ("VARCHAR", "DATE")),
        ("30", "2021-02-30", ("BIGINT", "VARCHAR")),
        ("30", "2021-02-03 10:30", ("BIGINT", "TIMESTAMP")),
    ],
)
def test_a_late_value_that_a_cast_would_change_changes_the_type(read, age, day, types):
    table = read(f"{HEAD}north,cook,{age},{day}\n")
    assert (table.types["age"], table.types["day"]) == types


@pytest.mark.parametrize("stray", [",,,", "\xa0,\xa0,,", "site,role,age,day"])
def test_a_late_stray_row_is_skipped(read, stray):
    assert len(read(f"{HEAD}{stray}\nnorth,cook,30,2020-01-01\n").rows) == ROWS + 1


@pytest.mark.parametrize(("late", "nulls", "distinct"), [("baker", 0, 3), ("?", 1, 2)])
def test_the_check_gives_the_statistics_of_the_cleaned_column(tmp_path, late, nulls, distinct):
    (tmp_path / "t.csv").write_text(f"{HEAD}north,{late},30,2020-01-01\n")
    catalog = load(tmp_path / "t.csv")
    assert list(catalog.engine.counted["t"]) == ["role"]
    role = catalog_statistics(catalog)["t"]["role"]
    assert (role.nulls, role.distinct, role.maximum) == (nulls, distinct, "cook")
    catalog.engine.drop("t")
    assert not catalog.engine.counted


def test_threads_get_equal_tasks_that_fill_a_row_group():
    engine = DuckDBEngine(Resources(threads=2))
    assert engine.bytes_per_task(120_000_000, 120) == 20_000_001
    assert engine.bytes_per_task(120_000_000, 40) is None
    assert engine.bytes_per_task(20_000_000, 120) is None
    assert DuckDBEngine(Resources(memory_limit="1GB")).bytes_per_task(120_000_000, 120) is None


@pytest.mark.slow
def test_tasks_of_any_size_keep_the_rows_their_order_and_the_limit_on_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(DuckDBEngine, "bytes_per_task", lambda *_: 2_000_003)
    monkeypatch.setattr(delimited.TextLoader, "_load_from_cells", None)
    path, lines = tmp_path / "t.csv", [f'{n},"a,\n{"x" * 99}"\n' for n in range(90_000)]
    path.write_text("".join(["n,note\n", *lines]))
    engine = load(path).engine
    assert engine.fetch(syntax.select([syntax.column("n")], "t")) == [(n,) for n in range(90_000)]
    path.write_text("".join(["n,note\n", *lines[:900], f"1,{'x' * 2_100_000}\n"]))
    with pytest.raises(SourceError, match="over 2,000,000 bytes"):
        load(path)
