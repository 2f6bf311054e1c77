"""Each harmful step is named, and one query undoes their harm in plain DuckDB."""

from collections import Counter

import duckdb
import pyarrow as pa
import pytest

import fairsql
from fairsql.ledger.query.mending import query_repair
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


LEFT = "FROM people LEFT JOIN labs l USING (id)"
NO_LOW_LEVEL = "id NOT IN (SELECT id FROM labs WHERE level < 3 OR level IS NULL)"
ONE_VISIT = "(SELECT {} FROM visits v WHERE v.id = people.id)"
HIGH = "CASE WHEN level > 5 THEN 1 ELSE 0 END"
BY_VISIT = "FROM people JOIN labs USING (id) JOIN visits v USING (id)"
IN_TOWN = "FILTER (cost IN (SELECT town FROM towns))"
PICKED = f"SELECT id, {ONE_VISIT.format(f'count(*) {IN_TOWN}')}, "
PICKED += f"{ONE_VISIT.format(f'sum(cost) {IN_TOWN}')} FROM people"

# The user's query, and one written by hand that has the rows which its repair should give.
REPAIRS = [
    ("SELECT b FROM (SELECT * FROM labs JOIN people USING (id)) AS t(a, b)",
     f"SELECT level {LEFT}"),
    ("SELECT * FROM labs JOIN people USING (id) JOIN towns USING (town)",
     f"SELECT id, level, people.* EXCLUDE (id), region {LEFT} LEFT JOIN towns USING (town)"),
    ("SELECT l.*, cost FROM visits v JOIN labs l ON v.id = l.id JOIN people p ON p.id = l.id",
     f"SELECT id, level, cost {LEFT} LEFT JOIN visits USING (id)"),
    ("SELECT l.id FROM people p RIGHT JOIN labs l ON l.id = p.id",
     "SELECT id FROM people UNION SELECT id FROM labs"),
    ("SELECT l.id FROM labs l LEFT JOIN towns ON towns.town = level "
     "JOIN people p ON p.id = l.id AND age > 9", "SELECT id FROM people WHERE age > 9"),
    ("SELECT id FROM people JOIN labs USING (id) WHERE level >= 3",
     f"SELECT id FROM people WHERE {NO_LOW_LEVEL}"),
    (f"SELECT id {LEFT} WHERE level >= 3", f"SELECT id FROM people WHERE {NO_LOW_LEVEL}"),
    ("SELECT p.id FROM people p JOIN labs l ON l.id = p.id AND level >= 3 AND age >= 18",
     f"SELECT id FROM people WHERE age >= 18 AND {NO_LOW_LEVEL}"),
    ("WITH a AS (FROM labs WHERE level >= 3), b AS (FROM a) "
     "SELECT id FROM people JOIN b USING (id)",
     f"SELECT id FROM people WHERE {NO_LOW_LEVEL}"),
    (f"SELECT id {LEFT} WHERE level > 8 OR age BETWEEN 0 AND 20 AND level > 5",
     f"SELECT id {LEFT} WHERE (age <= 20 AND level > 5) OR l.id IS NULL"),
    ("SELECT id, cost FROM people LEFT JOIN visits USING (id) WHERE cost = 3",
     "SELECT id, cost FROM people LEFT JOIN (FROM visits WHERE cost = 3) USING (id)"),
    ("WITH s AS (SELECT id, sum(cost) AS c FROM visits WHERE cost > 4 GROUP BY id) "
     "SELECT id, c FROM s JOIN people USING (id) JOIN labs USING (id)",
     f"SELECT id, {ONE_VISIT.format('sum(cost) FILTER (cost > 4)')} FROM people"),
    ("SELECT v.id, count(*), sum(1) FROM people p JOIN labs l ON l.id = p.id "
     "JOIN visits v ON v.id = l.id GROUP BY v.id",
     f"SELECT id, {ONE_VISIT.format('count(*)')}, {ONE_VISIT.format('sum(1)')} FROM people"),
    ("SELECT v.id, visit FROM people p JOIN labs l USING (id) JOIN visits v ON v.id = l.id "
     "QUALIFY row_number() OVER (PARTITION BY v.id ORDER BY visit) = 1",
     f"SELECT id, {ONE_VISIT.format('min(visit)')} FROM people"),
    (f"SELECT id, {HIGH} FROM people JOIN labs USING (id)",
     f"SELECT id, (SELECT {HIGH} FROM labs WHERE labs.id = people.id) FROM people"),
    (f"WITH t AS (SELECT id, level {LEFT} WHERE level IS NOT NULL) SELECT id, {HIGH} FROM t",
     f"SELECT id, (level > 5)::INT {LEFT}"),
    ("SELECT id FROM people p WHERE id IN (SELECT id FROM labs) AND age >= 18 "
     "AND EXISTS (SELECT 1 FROM visits v WHERE v.id = p.id)",
     "SELECT id FROM people WHERE age >= 18"),
    ("SELECT id FROM people SEMI JOIN labs USING (id) ANTI JOIN visits USING (id)",
     "SELECT id FROM people EXCEPT SELECT id FROM visits"),
    ("SELECT who, count(level) FROM (SELECT * FROM people JOIN "
     "(SELECT id AS who, level FROM labs) ON who = id) WHERE sex IS NOT NULL GROUP BY who",
     f"SELECT id, (level IS NOT NULL)::INT {LEFT} WHERE sex > ''"),
    ("SELECT p.id, l.id IS NULL FROM people p JOIN labs l ON l.id = p.id",
     f"SELECT id, l.id IS NULL {LEFT}"),
    ("SELECT id, avg(cost) AS c FROM people JOIN labs USING (id) JOIN visits USING (id) "
     "GROUP BY id HAVING c > 2",
     f"FROM (SELECT id, {ONE_VISIT.format('avg(cost)')} AS c FROM people) "
     "WHERE coalesce(c, 9) > 2"),
    ("SELECT id FROM people JOIN labs USING (id) JOIN visits USING (id) GROUP BY id "
     "HAVING count(*) < 9 AND count(*) > 0", "SELECT DISTINCT id FROM visits"),
    ("SELECT id, visit FROM people JOIN labs USING (id) JOIN visits USING (id) "
     "QUALIFY visit = max(visit) OVER (PARTITION BY id)",
     f"SELECT id, {ONE_VISIT.format('max(visit)')} FROM people"),
    ("SELECT id, sum(cost) FROM people JOIN labs USING (id) JOIN visits USING (id) "
     "WHERE cost > 4 GROUP BY id",
     f"SELECT id, {ONE_VISIT.format('sum(cost) FILTER (cost > 4)')} FROM people"),
    ("SELECT id, ntile(4) OVER (ORDER BY level DESC NULLS FIRST, id), rank() OVER w "
     "FROM people JOIN labs USING (id) WINDOW w AS (ORDER BY level)",
     "SELECT id, q, r FROM people LEFT JOIN (SELECT id, rank() OVER (ORDER BY level) AS r, "
     "ntile(4) OVER (ORDER BY level DESC NULLS FIRST, id) AS q FROM labs SEMI JOIN people "
     "USING (id)) USING (id)"),
    ("SELECT id, greatest(level, 4), concat('L', level) FROM people JOIN labs USING (id)",
     "SELECT id, g, c FROM people LEFT JOIN "
     "(SELECT id, greatest(level, 4) AS g, concat('L', level) AS c FROM labs) USING (id)"),
    ("SELECT id, len(list(cost)) AS n FROM people JOIN labs USING (id) JOIN visits USING (id) "
     "GROUP BY id", f"SELECT id, {ONE_VISIT.format('len(list(cost))')} FROM people"),
    ("SELECT id, (level > 5) IS TRUE, level IS DISTINCT FROM 3 FROM people JOIN labs USING (id)",
     "SELECT id, a, b FROM people LEFT JOIN (SELECT id, coalesce(level > 5, false) AS a, "
     "coalesce(level <> 3, true) AS b FROM labs) USING (id)"),
    ("SELECT id, rank() OVER (PARTITION BY sick ORDER BY level) FROM people JOIN labs USING (id)",
     "SELECT id, r FROM people LEFT JOIN (SELECT id, rank() OVER (PARTITION BY sick ORDER BY "
     "level) AS r FROM labs JOIN people USING (id)) USING (id)"),
    (f"WITH t AS (SELECT id, level {LEFT} WHERE level IS NOT NULL) "
     "SELECT id, ntile(4) OVER (ORDER BY level, id) FROM t",
     "SELECT id, q FROM people LEFT JOIN (SELECT id, ntile(4) OVER (ORDER BY level, id) AS q "
     "FROM labs SEMI JOIN people USING (id) WHERE level IS NOT NULL) USING (id)"),
    (f"SELECT id, count(*), sum(cost) {BY_VISIT} JOIN towns t ON t.town = cost GROUP BY id",
     PICKED),
    (f"SELECT id, count(*), sum(cost) {BY_VISIT}, towns t WHERE t.town = cost GROUP BY id", PICKED),
    (f"SELECT id, count(*), sum(cost) {BY_VISIT} WHERE cost IN (SELECT town FROM towns) "
     "GROUP BY id", PICKED),
    (f"SELECT id, count(*), sum(cost) {BY_VISIT} "
     "WHERE EXISTS (SELECT 1 FROM towns t WHERE t.town = v.cost) GROUP BY id", PICKED),
    (f"SELECT id, count(cost), sum(cost) FROM (SELECT id, cost {BY_VISIT} "
     "JOIN towns t ON t.town = cost) GROUP BY id", PICKED),
    (f"SELECT id, visit {BY_VISIT} JOIN towns t ON t.town = cost",
     "SELECT id, visit FROM people LEFT JOIN visits USING (id)"),
    (f"SELECT id, visit {BY_VISIT} JOIN towns t ON t.town = cost AND t.town = people.town",
     "SELECT id, visit FROM people LEFT JOIN (SELECT id, visit FROM visits JOIN people USING (id) "
     "WHERE cost = town AND town IN (SELECT town FROM towns)) USING (id)"),
    ("SELECT id FROM people WHERE NOT (income IS NULL OR town IS NULL)", "SELECT id FROM people"),
    ("SELECT p.id FROM people p ASOF JOIN labs l ON p.id = l.id AND age >= level",
     "SELECT id FROM people"),
    ("SELECT id, level FROM people JOIN labs USING (id) WHERE age < 40 UNION ALL "
     "SELECT id, level FROM people JOIN labs USING (id) WHERE age >= 40",
     f"SELECT id, level {LEFT}"),
    ("SELECT id, level FROM people JOIN labs USING (id) UNION ALL "
     "SELECT id, cost FROM visits JOIN people USING (id)",
     "SELECT id, x FROM people LEFT JOIN (SELECT id, level AS x FROM labs UNION ALL "
     "SELECT id, cost FROM visits) USING (id)"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("query", "expected"),
    [pytest.param(*pair, marks=[pytest.mark.slow] * (n % 4 > 0)) for n, pair in enumerate(REPAIRS)],
)
def test_the_repair_keeps_the_columns_and_choices_and_invents_nothing(
    trace, plain, query, expected
):
    repair = trace(query).repair
    rows = plain.sql(repair["query"])
    assert rows.columns == plain.sql(query).columns
    assert Counter(rows.fetchall()) == Counter(plain.sql(expected).fetchall())
    assert repair["rows"] == len(plain.sql(expected))


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT id FROM people WHERE id IN (SELECT id FROM labs WHERE level > 3)", "your choice"),
        ("SELECT id FROM people JOIN (SELECT id FROM labs WHERE level > 3) USING (id)", "choice"),
        (f"SELECT id {LEFT} WHERE l.id IS NULL", "your choice"),
        ("WITH a AS (SELECT id FROM people JOIN labs USING (id)) FROM a UNION ALL "
         "SELECT id FROM people JOIN visits USING (id)", "would come twice"),
    ],
)  # fmt: skip
def test_a_step_that_is_not_to_be_mended_has_its_warning_and_the_reason(trace, query, reason):
    found = trace(query)
    step = found.steps[found.most_harmful["step"]]
    assert (found.repair, step.rewrite) == (None, None)
    assert "loses" in step.warning
    assert reason in step.advice


def sexes(plain, clause):
    rows = plain.sql(f"SELECT coalesce(sex, '(unknown)'), count(*) {clause} GROUP BY 1")
    return dict(rows.fetchall())


def test_those_still_missing_are_counted_as_people_at_the_step_that_loses_them(clinic, plain):
    query = "SELECT cost FROM people JOIN visits USING (id) JOIN labs USING (id) WHERE age >= 18"
    result = fairsql.audit(clinic, sensitive="sex", query=query)
    repair, minors = result.to_dict()["repair"], sexes(plain, "FROM people WHERE age < 18")
    assert [each["name"] for each in repair["mended"]] == ["join visits", "join labs"]
    assert repair["missing"] == minors
    assert [(x["name"], x["groups"]) for x in repair["lost_at"]] == [("filter age >= 18", minors)]
    for shown in (str(result), result.to_html()):
        assert f"{sum(minors.values())} people are still missing" in shown
        assert "Nobody is missing" not in shown


def test_a_join_whose_rows_a_later_query_counts_stays_and_is_named(trace, plain):
    inner = "SELECT id FROM people JOIN labs USING (id) JOIN visits USING (id)"
    repair = trace(f"SELECT id, count(*) FROM ({inner}) GROUP BY id").repair
    expected = plain.sql("SELECT id, count(*) FROM visits GROUP BY id").fetchall()
    assert sorted(plain.sql(repair["query"]).fetchall()) == sorted(expected)
    (step,) = repair["lost_at"]
    assert step["groups"] == sexes(plain, "FROM people WHERE id NOT IN (SELECT id FROM visits)")
    assert "a later count" in step["reason"]


def test_a_case_that_already_has_a_value_for_the_missing_is_pointed_out(clinic):
    query = f"SELECT {HIGH} AS high FROM (FROM people JOIN labs USING (id))"
    result = fairsql.audit(clinic, sensitive="sex", query=query)
    assert result.to_dict()["repair"]["defaulted"] == ["level"]
    assert "A CASE gives its ELSE to those who come back without level" in str(result)


def test_a_step_behind_one_that_loses_the_same_people_has_its_own_warning(trace, plain):
    tested = "SELECT id FROM people JOIN labs USING (id)"
    *_, step = trace(f"SELECT * FROM ({tested}) WHERE id IN (SELECT id FROM labs)").steps
    untested = sexes(plain, "FROM people WHERE sex > '' AND id NOT IN (SELECT id FROM labs)")
    assert (step.harm, step.alone.lost) == (0, untested)
    assert step.warning == f"By itself it would lose {untested['F']} of the 144 rows of sex = F."


def test_a_condition_that_needs_an_earlier_one_does_not_stop_the_repair():
    codes = ["x" if n % 10 == 0 else str(n) for n in range(200)]
    people = pa.table({"id": range(200), "sex": ["F", "M"] * 100, "code": codes})
    labs = pa.table({"id": range(1, 200, 2)})
    query = (
        "SELECT id FROM (FROM people WHERE code <> 'x') JOIN labs USING (id) WHERE code::INT > 0"
    )
    result = fairsql.audit({"people": people, "labs": labs}, sensitive="sex", query=query)
    assert result.to_dict()["repair"]["groups"] == {"F": 80, "M": 100}


def test_a_query_that_treats_all_alike_is_not_run_again(trace, monkeypatch):
    monkeypatch.setattr(query_repair, "_Repairer", None)
    found = trace("SELECT age FROM people LEFT JOIN labs USING (id)")
    assert (found.most_harmful, found.repair) == (None, None)


def test_the_repair_is_saved_whole_and_shared_without_rare_values(clinic, plain, tmp_path):
    names = pa.table({"id": range(1, 301), "name": [f"person{n}" for n in range(1, 301)]})
    tables = {**clinic, "names": names}
    query = (
        "SELECT age FROM people JOIN labs USING (id) JOIN names USING (id) WHERE name <> 'person77'"
    )
    result = fairsql.audit(tables, sensitive="sex", query=query)
    result.save(tmp_path)
    connection = plain.cursor()
    connection.register("names", names)
    assert len(connection.sql((tmp_path / "repair.sql").read_text())) == 299
    for shared in ("summary.json", "report.html"):
        assert "LEFT JOIN" in (text := (tmp_path / shared).read_text())
        assert "person77" not in text
    fairsql.audit(tables, sensitive="sex", query=result.to_dict()["repair"]["query"]).save(tmp_path)
    assert not (tmp_path / "repair.sql").exists()


def test_a_limit_on_a_steps_harm_is_a_goal(clinic, plain):
    everyone, tested = (
        sexes(plain, f"FROM people {x} WHERE true") for x in ("", "NATURAL JOIN labs")
    )
    kept = {sex: tested[sex] / everyone[sex] for sex in "FM"}
    harm = (1 - kept["F"] / kept["M"]) * 144 / (144 + 30)
    options = {"sensitive": "sex", "query": "SELECT age FROM people JOIN labs USING (id)"}
    assert not fairsql.audit(clinic, **options, max_step_harm=harm + 1e-6).unmet
    (unmet,) = fairsql.audit(clinic, **options, max_step_harm=harm - 1e-6).unmet
    assert f"'join labs' does a harm of {harm:.3f} to 'F'" in unmet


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


def test_a_completed_key_keeps_the_columns_and_those_whom_it_leaves_without_a_match(school):
    marks = school["marks"].filter([n % 12 != 2 for n in range(120)])
    tables = {**school, "marks": marks}
    query = "SELECT * FROM enrolled JOIN marks USING (pupil)"
    repair = fairsql.audit(tables, sensitive="sex", query=query).to_dict()["repair"]
    connection = duckdb.connect()
    for name, rows in tables.items():
        connection.register(name, rows)
    rows = connection.sql(repair["query"])
    assert rows.columns == connection.sql(query).columns
    marked = [None if n % 12 == 2 else n for n in range(120)]
    assert Counter(row[-1] for row in rows.fetchall()) == Counter(marked)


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
