"""The step that does most harm is named, and its rewrite undoes the harm in plain DuckDB."""

import duckdb
import pyarrow as pa
import pytest

import fairsql
from fairsql.ledger.steps import LedgerStep, most_harmful


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sex, level FROM people JOIN labs USING (id)",
        "SELECT sex, level FROM labs INNER JOIN people USING (id)",
        "SELECT sex, level FROM labs l JOIN people p ON p.id = l.id",
        "SELECT sex, level FROM people p, labs l WHERE p.id = l.id AND age >= 0",
        "SELECT sex, level FROM people NATURAL JOIN labs",
        "SELECT sex FROM people p LEFT JOIN towns USING (town), labs l WHERE l.id = p.id",
        "SELECT sex FROM people p JOIN labs a USING (id) JOIN labs b ON b.id = a.id",
        "WITH t AS (SELECT sex FROM main.people JOIN labs USING (id)) SELECT * FROM t",
        "SELECT sex FROM people WHERE age >= 0 AND income IS NOT NULL",
        "SELECT sex FROM people WHERE income >= 0",
    ],
)
def test_the_rewrite_brings_back_everyone(trace, plain, query):
    worst = trace(query).most_harmful
    assert worst["group"] == "F"
    assert worst["name"] == "join labs" or "income" in worst["name"]
    sexes = [row[0] for row in plain.sql(worst["rewrite"]).fetchall()]
    assert (len(sexes), sexes.count("F")) == (300, 144)
    assert worst["rewritten"]["groups"]["F"] == 144


def test_a_left_join_from_the_other_table_loses_people_too(trace, plain):
    worst = trace("SELECT sex FROM labs LEFT JOIN people USING (id)").most_harmful
    assert plain.sql(worst["rewrite"]).fetchall().count(("F",)) == 144


def test_a_join_to_a_cte_names_the_tables_behind_it(trace):
    ctes = "a AS (SELECT id FROM labs), b AS (SELECT id FROM a SEMI JOIN visits USING (id))"
    worst = trace(f"WITH {ctes} SELECT age FROM people JOIN b USING (id)").most_harmful
    assert worst["name"] == "join b (from labs and visits)"


def test_no_rewrite_moves_columns_that_are_used_by_position(trace):
    query = "SELECT b FROM (SELECT * FROM labs JOIN people USING (id)) AS t(a, b)"
    assert trace(query).most_harmful["rewrite"] is None


def test_a_rewrite_that_a_later_filter_would_undo_is_not_offered(trace):
    worst = trace("SELECT sex FROM people JOIN labs USING (id) WHERE level >= 0").most_harmful
    assert (worst["name"], worst["rewrite"]) == ("join labs", None)


def test_a_query_that_treats_all_alike_has_no_harmful_step(trace):
    assert trace("SELECT age FROM people LEFT JOIN labs USING (id)").most_harmful is None


def test_one_lost_row_of_a_rare_group_does_not_outrank_half_of_a_large_one():
    start = LedgerStep.source("people", {"a": 1000, "b": 1000, "rare": 1})
    stray = LedgerStep.after(start, "stray", "filter", {"a": 1000, "b": 1000})
    half = LedgerStep.after(stray, "half", "filter", {"a": 1000, "b": 500})
    assert stray.erased == ("rare",)
    assert most_harmful([start, stray, half]) is half


@pytest.fixture(scope="module")
def school():
    keys = [(pupil, year) for pupil in range(60) for year in range(1 + pupil % 3)]
    pupil, year = zip(*keys, strict=True)
    return {
        "enrolled": pa.table({"pupil": pupil, "year": year, "sex": ["FM"[p % 2] for p in pupil]}),
        "marks": pa.table({"pupil": pupil, "year": year, "mark": range(len(keys))}),
        "terms": pa.table({"pupil": pupil, "term": year}),
    }


@pytest.mark.parametrize(
    "joined",
    ["JOIN marks m USING (pupil)", "LEFT JOIN marks m ON m.pupil = e.pupil",
     ", marks m WHERE m.pupil = e.pupil"],
)  # fmt: skip
def test_a_join_on_part_of_a_key_is_flagged_and_completed(school, joined):
    result = fairsql.audit(school, sensitive="sex", query=f"SELECT mark FROM enrolled e {joined}")
    step = result.to_dict()["steps"][-1]
    assert (step["rows"], step["fan_out"]) == (20 * (1 + 4 + 9), 280 / 120)
    assert "'year'" in result.unmet[0]
    connection = duckdb.connect()
    for name, rows in school.items():
        connection.register(name, rows)
    assert sorted(connection.sql(step["rewrite"]).fetchall()) == [(n,) for n in range(120)]


def test_a_many_to_many_join_is_flagged_unless_the_query_completes_the_key(school):
    query = "SELECT term FROM enrolled JOIN terms USING (pupil)"
    assert "both sides" in fairsql.audit(school, sensitive="sex", query=query).unmet[0]
    assert not fairsql.audit(school, sensitive="sex", query=f"{query} WHERE term = year").unmet


def test_a_group_that_one_branch_of_a_union_leaves_to_another_is_not_lost(clinic):
    query = (
        "SELECT age FROM people WHERE sex = 'F' UNION ALL SELECT age FROM people WHERE sex = 'M'"
    )
    assert not fairsql.audit(clinic, sensitive="sex", query=query).unmet
    erasing = fairsql.audit(clinic, sensitive="sex", query=query.partition(" UNION")[0])
    assert "removes every row of 'M'" in erasing.unmet[0]


def test_a_join_on_a_whole_key_is_not_flagged_for_a_column_that_shares_a_name():
    people = pa.table({"id": range(60), "sex": ["F", "M"] * 30, "city": ["a", "b", "c"] * 20})
    trips = pa.table({"id": [n // 3 for n in range(180)], "city": ["a", "b", "c"] * 60})
    query = "SELECT t.city FROM people JOIN trips t USING (id)"
    result = fairsql.audit({"people": people, "trips": trips}, sensitive="sex", query=query)
    assert (result.to_dict()["steps"][-1]["fan_out"], result.unmet) == (3, ())
