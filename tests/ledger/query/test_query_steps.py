"""Each step of a query's ledger is checked against SQL that selects the sensitive column."""

from collections import Counter

import pytest

from fairsql.sql import syntax

PEOPLE = "FROM people"
LABS = "FROM people JOIN labs USING (id)"
TOWNS = f"{LABS} JOIN towns USING (town)"
VISITS = "FROM people JOIN visits USING (id)"
SEEN = "FROM people WHERE id IN (SELECT id FROM visits)"

# The query, then for each step the FROM clause of a query that has the same people.
CASES = [
    (f"SELECT level {LABS}", [PEOPLE, LABS]),
    ("SELECT * FROM labs l, towns t, people p WHERE p.id = l.id AND t.town = p.town AND age > 30",
     [PEOPLE, LABS, TOWNS, f"{TOWNS} WHERE age > 30"]),
    ("SELECT * FROM labs NATURAL JOIN people NATURAL JOIN towns", [PEOPLE, LABS, TOWNS]),
    ("SELECT * FROM (labs JOIN people USING (id)) JOIN towns USING (town)", [PEOPLE, LABS, TOWNS]),
    ("SELECT main.labs.level FROM memory.main.people JOIN main.labs ON main.labs.id = people.id",
     [PEOPLE, LABS]),
    ("SELECT cost FROM visits JOIN labs USING (id) JOIN people USING (id) WHERE id > 9",
     [PEOPLE, VISITS, f"{VISITS} JOIN labs USING (id)",
      f"{VISITS} JOIN labs USING (id) WHERE id > 9"]),
    ("SELECT level FROM labs LEFT JOIN people USING (id)",
     [PEOPLE, "FROM labs LEFT JOIN people USING (id)"]),
    ("SELECT level FROM people FULL JOIN labs USING (id) JOIN visits USING (id)",
     [PEOPLE, "FROM people FULL JOIN labs USING (id)",
      "FROM people FULL JOIN labs USING (id) JOIN visits USING (id)"]),
    ("SELECT age FROM people ANTI JOIN labs USING (id)",
     [PEOPLE, "FROM people WHERE id NOT IN (SELECT id FROM labs)"]),
    ("SELECT age FROM people p WHERE EXISTS (SELECT * FROM visits v WHERE v.id = p.id)",
     [PEOPLE, SEEN]),
    ("SELECT age + 1 AS next FROM people WHERE next > 50 AND income IS NOT NULL",
     [PEOPLE, "FROM people WHERE age > 49", "FROM people WHERE age > 49 AND income >= 0"]),
    ("SELECT * FROM people WHERE COLUMNS(*) IS NOT NULL",
     [PEOPLE, "FROM people WHERE sex > '' AND town > 0 AND income >= 0"]),
    ("WITH people AS (SELECT id FROM main.people WHERE age < 40), b(who) AS (FROM people) "
     "SELECT level FROM (SELECT * FROM b) JOIN labs ON who = id",
     [PEOPLE, "FROM people WHERE age < 40", f"{LABS} WHERE age < 40"]),
    (f"SELECT id, sum(cost) AS s {VISITS} GROUP BY 1 HAVING s > 5 ORDER BY s DESC, id LIMIT 20",
     [PEOPLE, VISITS, SEEN, f"FROM (SELECT sex {VISITS} GROUP BY id, sex HAVING sum(cost) > 5)",
      f"FROM (SELECT sex {VISITS} GROUP BY id, sex ORDER BY sum(cost) DESC, id LIMIT 20)"]),
    (f"SELECT cost {VISITS} QUALIFY row_number() OVER (PARTITION BY id ORDER BY visit) = 1",
     [PEOPLE, VISITS, SEEN]),
    (f"SELECT DISTINCT ON (id) cost {VISITS} ORDER BY id, visit", [PEOPLE, VISITS, SEEN]),
    (f"SELECT DISTINCT id, age {VISITS} ORDER BY age, id LIMIT 9 OFFSET 2",
     [PEOPLE, VISITS, SEEN, f"FROM (SELECT sex {SEEN} ORDER BY age, id LIMIT 9 OFFSET 2)"]),
    ("SELECT id FROM people WHERE age < 20 UNION ALL SELECT id FROM labs ORDER BY id LIMIT 1000",
     [PEOPLE, "FROM people WHERE age < 20",
      *["FROM (SELECT sex FROM people WHERE age < 20 UNION ALL SELECT NULL FROM labs)"] * 2]),
    ("SELECT id FROM people WHERE age < 50 UNION SELECT id FROM people WHERE age > 30",
     [PEOPLE, "FROM people WHERE age < 50", "FROM people WHERE age > 30",
      "FROM (FROM people UNION ALL FROM people WHERE age BETWEEN 31 AND 49)", PEOPLE]),
    ("SELECT id FROM people INTERSECT SELECT id FROM labs", [PEOPLE, LABS]),
    ("SELECT id FROM labs INTERSECT SELECT id FROM people", [PEOPLE, LABS]),
    ("SELECT id FROM people EXCEPT SELECT id FROM labs",
     [PEOPLE, "FROM people ANTI JOIN labs USING (id)"]),
    ("(SELECT age FROM people ORDER BY id) LIMIT 7", [PEOPLE, "FROM people WHERE id <= 7"]),
    ("SELECT unnest([age, id]) FROM people", [PEOPLE, "FROM people, range(2)"]),
    ("SELECT n FROM people, LATERAL (SELECT age AS n) WHERE n > 9",
     [PEOPLE, PEOPLE, "FROM people WHERE age > 9"]),
    ("SELECT b.sex FROM people a JOIN people b ON b.id = a.age",
     [PEOPLE, "FROM (SELECT b.sex FROM people a JOIN people b ON b.id = a.age)"]),
    ("SELECT age - mean FROM (SELECT town, avg(age) AS mean FROM people GROUP BY town) "
     "JOIN people USING (town)", [PEOPLE, "FROM people WHERE town > 0"]),
    ("SELECT x FROM people AS p(x) WHERE x < 9", [PEOPLE, "FROM people WHERE id < 9"]),
    ("SELECT COLUMNS('^age|^id') FROM people WHERE id < 9", [PEOPLE, "FROM people WHERE id < 9"]),
    ("SELECT product(id) FROM people GROUP BY id", [PEOPLE, PEOPLE]),
]  # fmt: skip


def groups_of(plain, clause):
    return dict(
        plain.sql(f"SELECT coalesce(sex, '(unknown)'), count(*) {clause} GROUP BY 1").fetchall()
    )


def rows_of(statement):
    data = statement.data
    columns = [syntax.column(column.name) for column in data.attributes]
    return data.engine.fetch(syntax.select(columns, data.table))


@pytest.mark.parametrize(("query", "expected"), CASES)
def test_each_step_has_the_groups_that_plain_sql_counts(ledger, plain, query, expected):
    found = ledger(query)
    counted = [{group: n for group, n in step.groups.items() if n} for step in found.steps]
    assert counted == [groups_of(plain, clause) for clause in expected]
    assert found.steps[0].name == "people"
    assert all(step.traced for step in found.steps)
    assert Counter(rows_of(found)) == Counter(plain.sql(query).fetchall())


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM people ORDER BY age DESC, id",
        f"SELECT DISTINCT id, age {VISITS} ORDER BY age, id",
        "SELECT id FROM people UNION SELECT id FROM labs ORDER BY 1 DESC",
    ],
)
def test_the_order_of_the_rows_is_kept(ledger, plain, query):
    assert rows_of(ledger(query)) == plain.sql(query).fetchall()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT town, avg(age) FROM people GROUP BY town",
        "SELECT count(*) FROM people",
        "SELECT DISTINCT sick FROM people",
        "SELECT #1 FROM people",
        "SELECT p::VARCHAR FROM people p",
        "SELECT COLUMNS(lambda c: c <> 'sex') FROM people",
        "SELECT level FROM labs WHERE id IN (SELECT id FROM people)",
        "SELECT * FROM (PIVOT (SELECT town, sick FROM people) ON sick IN (true) USING count(*))",
        "WITH RECURSIVE up AS (SELECT id FROM people WHERE id = 1 UNION ALL "
        "SELECT id + 1 FROM up WHERE id < 5) SELECT * FROM up WHERE id > 1",
    ],
)
def test_a_step_that_cannot_be_traced_says_so_and_keeps_its_meaning(ledger, plain, query):
    found = ledger(query)
    last = found.steps[-1]
    assert not last.traced
    assert last.note
    assert not last.retention
    assert last.groups == {"(unknown)": last.rows}
    assert Counter(rows_of(found)) == Counter(plain.sql(query).fetchall())


def test_groups_resume_from_the_columns_of_an_untraced_part(ledger, plain):
    steps = ledger("SELECT * FROM (SELECT #1, #2 FROM people) WHERE id < 20").steps
    assert [step.traced for step in steps] == [True, False, True]
    assert steps[-1].groups == {**groups_of(plain, "FROM people WHERE id < 20"), "(unknown)": 0}


def test_retention_and_fan_out_count_the_input_rows_that_survive(ledger, plain):
    everyone, seen = groups_of(plain, PEOPLE), groups_of(plain, SEEN)
    _, visits, labs = ledger(f"SELECT cost {VISITS} JOIN labs USING (id)").steps
    assert visits.retention == {group: seen[group] / everyone[group] for group in everyone}
    assert visits.fan_out == (visits.groups["F"] + visits.groups["M"]) / (seen["F"] + seen["M"])
    assert not visits.multiplies
    assert labs.fan_out == 1
    assert labs.retention["F"] == labs.groups["F"] / visits.groups["F"]


def test_a_group_that_the_query_computes_is_known_from_the_source(ledger, plain):
    query = f"SELECT CASE WHEN age < 18 THEN 'child' ELSE 'adult' END AS stage {LABS}"
    source, joined = ledger(query, ("stage",)).steps
    (children,) = plain.sql("SELECT count(*) FROM people WHERE age < 18").fetchall()[0]
    assert source.groups == {"adult": 300 - children, "child": children}
    assert joined.name == "join labs"


def test_a_group_that_each_branch_of_a_union_names(ledger):
    query = "SELECT town, 'a' AS site FROM towns UNION ALL SELECT visit, 'b' AS site FROM visits"
    assert ledger(query, ("site",)).steps[-1].groups == {"a": 4, "b": 500}


def test_attributes_of_two_tables_intersect_once_both_are_joined(ledger, plain):
    steps = ledger(f"SELECT age {TOWNS} WHERE age > 9", ("sex", "region")).steps
    assert steps[1].groups == groups_of(plain, LABS)
    both = f"FROM (SELECT sex || ' & ' || region AS sex {TOWNS} WHERE age > 9)"
    assert steps[-1].groups == groups_of(plain, both)


def test_a_random_step_is_counted_from_the_rows_that_it_kept(ledger):
    found = ledger("SELECT sex FROM people WHERE random() < 0.5")
    kept = Counter(sex or "(unknown)" for (sex,) in rows_of(found))
    assert {group: n for group, n in found.steps[-1].groups.items() if n} == kept


def test_a_label_that_is_never_selected_has_a_rate_at_each_step(ledger, plain):
    steps = ledger(f"SELECT level {LABS}", label="sick").steps
    rates = [plain.sql(f"SELECT avg(sick::INT) {x}").fetchall()[0][0] for x in (PEOPLE, LABS)]
    assert [step.to_dict()["label_rate"] for step in steps] == pytest.approx(rates)
