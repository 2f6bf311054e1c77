"""More like files than DuckDB allows steps in a WITH clause."""

import duckdb
import pytest
from sqlglot import exp

import fairsql
from fairsql.sql import inlining, syntax
from fairsql.sql.script import Step
from tests.support.replay import assert_replays, rows

TARGET = ["sex", "age", "region"]


def write_sites(folder, count, keyed):
    """Files that look up a region. Gives the rows that they stand for."""
    folder.mkdir()
    (folder / "towns.csv").write_text("town_id,region\nT1,north\nT2,south\n")
    expected = []
    for site in range(count):
        people = [("F", site % 50, "T1"), ("M", 7, "T2"), ("M", 7, "T2")]
        lines = ["sex,age,town_id", *(",".join(map(str, each)) for each in people)]
        if keyed:
            ids = ["person_id", *range(3 * site, 3 * site + 3)]
            lines = [f"{key},{line}" for key, line in zip(ids, lines, strict=True)]
        (folder / f"site_{site:04}.csv").write_text("\n".join(lines) + "\n")
        expected += [("F", site % 50, "north"), ("M", 7, "south"), ("M", 7, "south")]
    return expected


def check_every_way(folder, count, keyed):
    expected = write_sites(folder / "in", count, keyed)
    result = fairsql.integrate(folder / "in", TARGET)
    assert rows(result) == expected
    assert_replays(result, folder / "out")
    assert rows(fairsql.load_plan(folder / "out").transform(folder / "in")) == expected
    with duckdb.connect() as connection:
        for file in (folder / "in").iterdir():
            connection.read_csv(file, header=True).create(file.stem)
        assert connection.sql((folder / "out/transform.sql").read_text()).fetchall() == expected
    return result


@pytest.mark.parametrize("keyed", [pytest.param(True, marks=pytest.mark.slow), False])
def test_small_steps_become_subqueries_and_keep_their_comments(tmp_path, monkeypatch, keyed):
    monkeypatch.setattr(inlining, "_MOST_STEPS", 5)
    script = check_every_way(tmp_path, 6, keyed).sql
    assert '"site_0003" AS ' not in script
    assert script.count("-- Source site_0003") == script.count("towns.csv',") - 1 == 1


@pytest.mark.parametrize("uses", [1, 5])
def test_a_query_may_read_every_step_itself_and_often(monkeypatch, uses):
    monkeypatch.setattr(inlining, "_MOST_STEPS", 5)
    steps = [Step(f"s{n}", exp.select(syntax.literal(n)), ()) for n in range(20)]
    final = syntax.union_all(syntax.select([exp.Star()], step.name) for step in steps * uses)
    query = inlining.as_one_query(steps, final)
    assert len(query.ctes) <= 5
    assert duckdb.sql(query.sql("duckdb")).fetchall() == [(n,) for n in range(20)] * uses


@pytest.mark.slow
def test_more_files_than_the_engine_allows_steps(tmp_path):
    """In a script each has up to three: to read it, to type it and to pick its columns."""
    check_every_way(tmp_path, 340, keyed=False)
