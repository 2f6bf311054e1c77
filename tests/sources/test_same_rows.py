"""Real data gives the same rows from every kind of source."""

from functools import partial

import pytest
from pyarrow import csv

import fairsql
from tests.support.databases import database, spider_names
from tests.support.replay import assert_replays, bag
from tests.support.sources import saved_as

TARGET = {
    **dict.fromkeys(["id_student", "code_module", "code_presentation", "gender", "imd_band"]),
    **dict.fromkeys(["date_registration", "module_presentation_length", "final_result"]),
    "best_score": "max(score)",
    "early_submissions": "count(score) FILTER (WHERE date_submitted < 60)",
}


@pytest.fixture(scope="module")
def oulad(data):
    nulls = csv.ConvertOptions(null_values=["", "?"], strings_can_be_null=True)
    files = sorted((data / "oulad").glob("*.csv"))
    return {file.stem: csv.read_csv(file, convert_options=nulls) for file in files}


@pytest.fixture(scope="module")
def from_csv(data):
    return fairsql.integrate(data / "oulad", TARGET, sensitive="gender").to_arrow()


def assert_same_rows(source, expected, folder):
    result = fairsql.integrate(source, TARGET, sensitive="gender")
    assert result.to_arrow().schema == expected.schema
    assert (len(expected), bag(result)) == (32_593, bag(expected))
    assert_replays(result, folder / "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    "save",
    [
        saved_as.sqlite,
        saved_as.stata,
        partial(saved_as.partitioned, by=["code_presentation", "is_banked"]),
        saved_as.delta,
    ],
    ids=["sqlite", "stata", "partitioned", "delta"],
)
def test_oulad_from_files(oulad, from_csv, tmp_path, save):
    assert_same_rows(save(oulad, tmp_path), from_csv, tmp_path)


@pytest.mark.postgres
def test_oulad_from_postgresql(oulad, from_csv, server, tmp_path):
    assert_same_rows(server.database(**oulad), from_csv, tmp_path)


def pairs(table, columns, ref_table, ref_columns):
    return frozenset({(table, frozenset(columns)), (ref_table, frozenset(ref_columns))})


@pytest.mark.slow
def test_every_spider_database_loads_and_joins_by_its_declared_keys(data):
    unused = []
    for name in spider_names():
        known = database(name)
        found = fairsql.profile(data / "spider" / f"{name}.sqlite")
        sizes = {table["name"]: table["rows"] for table in found.outline["tables"]}
        assert sizes == {table: len(rows) for table, rows in known.tables.items()}
        joins = {pairs(j.table, j.columns, j.ref_table, j.ref_columns) for j in found.joins}
        for link in known.links:
            referred = known.tables[link.ref_table].select(list(link.ref_columns)).drop_null()
            # SQLite lets a key refer to values that repeat, and following that would repeat rows.
            if pairs(*link) not in joins and len(bag(referred)) == len(referred):
                unused.append((name, link))
    assert unused == []
