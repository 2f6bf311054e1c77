"""Long text is skipped, or read where it lies, and no result shows it."""

import math
import pickle

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet
from sqlglot import exp

import fairsql
from fairsql.results.deferred import value_of
from fairsql.sources import long_text
from fairsql.sql import syntax
from tests.support.replay import assert_replays, rows

slow = pytest.mark.slow
JOB = {"sensitive": "sex", "label": "hired", "model_check": False}
VIEWS = "SELECT view_name FROM duckdb_views()"
SHORT = ["sex", "age", "hired"]


def prose(count, seed=0, start=""):
    draw = np.random.default_rng(seed)
    return [start + draw.bytes(200).hex() for _ in range(count)]


def staff(count=400, first=0, **columns):
    draw = np.random.default_rng(first)
    plain = {
        "id": np.arange(first, first + count),
        "sex": np.where(np.arange(count) % 3, "M", "F"),
        "age": draw.integers(18, 70, count),
        "hired": draw.integers(2, size=count),
        "essay": prose(count, first),
    }
    return pa.table(plain | columns)


def written(folder, kind, **tables):
    if kind == "frame":
        return tables
    for name, table in tables.items():
        (csv.write_csv if kind == "csv" else parquet.write_table)(table, folder / f"{name}.{kind}")
    return {name: folder / f"{name}.{kind}" for name in tables}


@pytest.fixture
def unchanged(monkeypatch):
    """Runs a job as if its text were short, and as if it were long, and gives the second."""

    def run(job, least_bytes=0):
        found = []
        for least in (math.inf, least_bytes):
            monkeypatch.setattr(long_text, "_LEAST_TOTAL_BYTES", least)
            result = job()
            found.append((rows(result), result.sql, result.to_dict(), result.fitted_plan))
        assert found[0] == found[1]
        return result

    return run


def skipped(result):
    return {name for table in result.catalog.tables.values() for name in table.skipped}


@pytest.mark.parametrize(
    "kind", ["parquet", *(pytest.param(k, marks=slow) for k in ("csv", "frame"))]
)
def test_an_unused_column_is_skipped_and_the_script_still_runs(unchanged, tmp_path, kind):
    sources = written(tmp_path, kind, staff=staff())
    result = unchanged(lambda: fairsql.wrangle(sources, SHORT, shares="equal", **JOB))
    assert skipped(result) == {"essay"}
    assert_replays(result, tmp_path / "out")


@slow
def test_a_skipped_column_is_in_no_checksum_though_the_script_has_its_name(monkeypatch, tmp_path):
    monkeypatch.setattr(long_text, "_LEAST_TOTAL_BYTES", 0)
    sources = written(tmp_path, "parquet", staff=staff(rank=prose(400, 1)))
    result = fairsql.wrangle(sources, SHORT, shares="equal", **JOB)
    assert "rank" in skipped(result)
    assert '"rank"' in result.sql
    assert_replays(result, tmp_path / "out")


@slow
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_rows_that_differ_only_in_skipped_text_stay_apart(unchanged, tmp_path, kind):
    twice = pa.concat_tables([staff(200)] * 2).set_column(4, "essay", pa.array(prose(400)))
    teams = pa.table({"id": range(200), "team": ["a", "b"] * 100})
    sources = written(tmp_path, kind, staff=twice, teams=teams)
    result = unchanged(lambda: fairsql.integrate(sources, [*SHORT, "team"]))
    assert (len(rows(result)), skipped(result)) == (400, {"essay"})


@slow
@pytest.mark.parametrize("other", ["essay", "prompt"])
def test_text_that_joins_two_tables_is_loaded_after_all(unchanged, tmp_path, other):
    people = staff().drop_columns("id")
    marks = pa.table({other: people["essay"], "mark": np.arange(400) % 7})[::-1]
    sources = written(tmp_path, "parquet", staff=people, marks=marks)
    joins = None if other == "essay" else [("marks", other, "staff", "essay")]
    result = unchanged(lambda: fairsql.integrate(sources, [*SHORT, "mark"], joins=joins))
    assert not skipped(result)
    assert_replays(result, tmp_path / "out")


@slow
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_text_that_a_small_table_shares_still_merges_their_rows(unchanged, tmp_path, kind):
    people = staff(pay=np.arange(400) / 7).drop_columns("id")
    again = people.select([*SHORT, "essay"]).rename_columns([*SHORT, "essays"])[:20]
    sources = written(tmp_path, kind, staff=people, again=again)
    assert len(rows(unchanged(lambda: fairsql.integrate(sources, SHORT), 50_000))) == 400


@slow
def test_text_that_two_tables_spell_in_different_cases_still_merges_them(unchanged, tmp_path):
    people = staff(pay=np.arange(400) / 7).drop_columns("id")
    again = staff(essay=[text.upper() for text in prose(400)]).drop_columns("id")
    sources = written(tmp_path, "parquet", staff=people, again=again)
    assert len(rows(unchanged(lambda: fairsql.integrate(sources, SHORT)))) == 400


@slow
def test_other_text_in_a_small_table_does_not_bring_it_back(unchanged, tmp_path):
    teams = pa.table({"team_id": range(10), "floor": [1, 2] * 5, "charter": prose(10, 1)})
    sources = written(tmp_path, "parquet", staff=staff(team_id=np.arange(400) % 10), teams=teams)
    result = unchanged(lambda: fairsql.integrate(sources, [*SHORT, "floor"]), 50_000)
    assert skipped(result) == {"essay"}


@slow
def test_like_files_all_skip_it_and_a_mistake_gets_its_usual_error(unchanged, tmp_path):
    sources = written(tmp_path, "parquet", north=staff(), south=staff(first=1000))
    assert skipped(unchanged(lambda: fairsql.integrate(sources, SHORT))) == {"essay"}
    with pytest.raises(fairsql.MatchError, match="height"):
        fairsql.integrate(sources, [*SHORT, "height"])


@slow
def test_a_stream_is_read_only_once(monkeypatch, tmp_path):
    monkeypatch.setattr(long_text, "_LEAST_TOTAL_BYTES", 0)
    sources = written(tmp_path, "parquet", north=staff()) | {"south": staff(first=1000).to_reader()}
    assert not skipped(fairsql.integrate(sources, SHORT))


@pytest.mark.parametrize(
    "options",
    [
        {"shares": "equal"},
        *(
            pytest.param(each, marks=slow)
            for each in (
                {"holdout": 0.25, "require": "essay"},
                {"shares": "equal", "balance": "weights"},
                {"model_check": True},
            )
        ),
    ],
)
def test_used_text_gives_the_same_result_with_no_copy(unchanged, tmp_path, options):
    sources = written(tmp_path, "csv", staff=staff(essay=[None, *prose(399)]))
    result = unchanged(lambda: fairsql.wrangle(sources, [*SHORT, "essay"], **JOB | options))
    assert result.engine.long_text == {"staff": {"essay"}}
    assert rows(pickle.loads(pickle.dumps(result))) == rows(result)
    assert_replays(result, tmp_path / "out")


@slow
@pytest.mark.parametrize("shared", [0, 100, 1000])
@pytest.mark.parametrize("distinct", [8, 600])
def test_long_text_is_a_proxy_wherever_in_it_the_group_shows(unchanged, shared, distinct):
    texts = {sex: prose(distinct, start="x" * shared + sex) for sex in "FM"}
    table = staff(600)
    essays = [texts[sex][n % distinct] for n, sex in enumerate(table["sex"].to_pylist())]
    table = table.set_column(4, "essay", pa.array(essays))
    result = unchanged(lambda: fairsql.wrangle(table, [*SHORT, "essay"], **JOB))
    assert result.to_dict()["baseline"]["proxies"]["essay"] > 0.9
    assert "essay" in result.plan.coarsenings


def is_view(result):
    (table,) = value_of(result.rows).find_all(exp.Table)
    return (table.name,) in result.engine.fetch(syntax.fill_query(VIEWS))


@slow
@pytest.mark.parametrize("copies", [0, 50])
def test_rows_with_no_key_are_drawn_in_place_unless_they_repeat(unchanged, tmp_path, copies):
    table = staff(essay=[None, *prose(398), None]).drop_columns("id")
    table = pa.concat_tables([table, table[:copies]])
    job, where = {"shares": "equal", **JOB}, {"data": "age IN (20, 21, 22, 23, 24) OR age > 30"}
    result = unchanged(lambda: fairsql.wrangle(table, [*SHORT, "essay"], where=where, **job))
    assert is_view(result) is not bool(copies)
    assert_replays(result, tmp_path / "out")


@slow
def test_text_that_is_the_key_is_digested_once(unchanged):
    job = {"shares": "equal", "keys": {"data": "essay"}, **JOB}
    result = unchanged(lambda: fairsql.wrangle(staff(), [*SHORT, "essay"], **job))
    views = result.engine.fetch(syntax.fill_query("SELECT sql FROM duckdb_views()"))
    assert is_view(result)
    assert any("POSITIONAL JOIN" in sql for (sql,) in views)


@slow
def test_like_files_are_stacked_in_place(unchanged, tmp_path):
    sources = written(tmp_path, "parquet", south=staff(first=1000), north=staff())
    result = unchanged(lambda: fairsql.wrangle(sources, [*SHORT, "essay"], shares="equal", **JOB))
    assert is_view(result)
    assert_replays(result, tmp_path / "out")


def with_form_letters(count=6_000):
    """Most essays are one of two, and men more often have the one that helps."""
    draw, (good, bad) = np.random.default_rng(1), prose(2, 1)
    kind, table = draw.random(count) + 0.3 * (np.arange(count) % 3 > 0), staff(count)
    essays = np.where(kind > 0.8, good, np.where(kind < 0.6, bad, prose(count)))
    merit = (kind > 0.8) + table["age"].to_numpy() / 15 + draw.logistic(0, 0.7, count)
    return staff(count, essay=essays, hired=(merit > 3.3).astype(int))


@slow
def test_a_scorecard_names_a_common_text_in_full(unchanged):
    table, job = with_form_letters(), {"sensitive": "sex", "label": "hired", "keep": "essay"}
    result = unchanged(
        lambda: fairsql.wrangle(table, [*SHORT, "essay"], max_selection_gap=0.08, **job)
    )
    assert result.plan.tilt
    assert all(text in result.sql for text in prose(2, 1))


@slow
def test_an_audit_finds_the_same_by_the_start_of_a_text(monkeypatch):
    table, found = with_form_letters(), []
    for least in (math.inf, 0):
        monkeypatch.setattr(long_text, "_LEAST_TOTAL_BYTES", least)
        found.append(fairsql.audit(table, sensitive="sex", label="hired").to_dict())
    assert found[0] == found[1]
