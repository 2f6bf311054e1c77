"""The repair of a generated query has the rows that scalar lookups from the people's table give."""

import random
from collections import Counter

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsql.ledger.query.traced_query import traced_query
from fairsql.options.auditing import AuditRequest
from fairsql.sources.loading import load

# Each table's key, the table that it is joined to, its column, and that column for one person.
TABLES = {
    "labs": ("id", "people", "level", "SELECT level FROM labs WHERE id = p.id"),
    "scans": ("id", "labs", "size", "SELECT size FROM scans WHERE id = p.id"),
    "towns": ("town", "people", "area", "SELECT area FROM towns WHERE town = p.town"),
    "areas": ("area", "towns", "rent",
              "SELECT rent FROM towns NATURAL JOIN areas WHERE town = p.town"),
    "visits": ("id", "labs", "cost", "SELECT count(*) FROM visits WHERE id = p.id"),
}  # fmt: skip
WRAPPERS = [
    "{q}",
    "WITH t AS ({q}) SELECT * FROM t",
    "SELECT t.* FROM ({q}) AS t JOIN scans USING (id)",
    "SELECT * FROM ({q}) AS t WHERE id IN (SELECT id FROM labs)",
    "WITH t AS ({q}) FROM t WHERE id % 2 = 0 UNION ALL FROM t WHERE id % 2 = 1",
]


@pytest.fixture(scope="module")
def survey():
    draw = random.Random(2)

    def some(women, men):
        return [n for n in range(200) if draw.random() < (women, men)[n % 2]]

    labs, scans, visits = some(0.3, 0.9), some(0.8, 0.6), some(0.7, 0.7) + some(0.4, 0.5)
    people = {"id": range(200), "sex": ["F", "M"] * 100, "age": draw.choices(range(90), k=200)}
    tables = {
        "people": pa.table({**people, "town": draw.choices([*range(8), None], k=200)}),
        "labs": pa.table({"id": [*labs, 900], "level": draw.choices(range(9), k=len(labs) + 1)}),
        "scans": pa.table({"id": scans, "size": draw.choices([None, 1, 2], k=len(scans))}),
        "towns": pa.table({"town": range(1, 10), "area": [1, 2, 3] * 3}),
        "areas": pa.table({"area": [1, 2, 4], "rent": [5, 6, 7]}),
        "visits": pa.table({"id": visits, "cost": draw.choices(range(5), k=len(visits))}),
    }
    connection = duckdb.connect()
    for name, rows in tables.items():
        connection.from_arrow(rows).create(name)
    return load(tables), connection


@st.composite
def cases(draw):
    """A query that loses people for lack of data, and the independent SQL for its repair."""
    used = {"labs", *draw(st.sets(st.sampled_from(list(TABLES))))}
    used = sorted(used | {"towns"} if "areas" in used else used)
    order = draw(st.permutations(["people", *used]))
    links = {frozenset([t, TABLES[t][1]]): TABLES[t][0] for t in used}
    age, level = draw(st.integers(0, 30)), draw(st.integers(0, 4))
    choices = {"people": f"age >= {age}", "labs": f"level >= {level}"}
    where = ["size IS NOT NULL"] * ("scans" in used and draw(st.booleans()))
    style, tables = draw(st.sampled_from(["ON", "USING", ","])), order[0]
    for place, table in enumerate(order[1:], 1):
        pairs = [
            (o, links[pair]) for o in order[:place] if (pair := frozenset([o, table])) in links
        ]
        tests = [f"{other}.{key} = {table}.{key}" for other, key in pairs]
        if style == "ON" and table in choices and draw(st.booleans()):
            tests.append(choices.pop(table))
        # After a cross join of two tables with one key, USING would be ambiguous.
        style = "ON" if style == "USING" and not pairs else style
        if style == ",":
            tables, where = f"{tables}, {table}", where + tests
        elif style == "USING":
            tables += f" JOIN {table} USING ({', '.join(sorted({key for _, key in pairs}))})"
        else:
            tables += f" JOIN {table} ON {' AND '.join(tests) or 'true'}"
    where = draw(st.permutations([*where, *choices.values()])) or ["true"]
    key = draw(st.sampled_from(["people", *(t for t in used if TABLES[t][0] == "id")]))
    values = ", ".join("count(*)" if t == "visits" else f"{t}.{TABLES[t][2]}" for t in used)
    query = f"SELECT {key}.id, {values} FROM {tables} WHERE {' AND '.join(where)}"
    query += " GROUP BY ALL" * ("visits" in used)
    lookups = ", ".join(f"({TABLES[table][3]})" for table in used)
    chosen = f"age >= {age} AND id NOT IN (SELECT id FROM labs WHERE level < {level})"
    wrapped = draw(st.sampled_from(WRAPPERS)).format(q=query)
    return wrapped, f"SELECT id, {lookups} FROM people p WHERE {chosen}"


def check(survey, query, expected):
    catalog, plain = survey
    repair = traced_query(catalog, AuditRequest(("sex",), query)).repair
    rows, wanted = plain.sql(repair["query"]), plain.sql(expected).fetchall()
    assert rows.columns == plain.sql(query).columns
    assert Counter(rows.fetchall()) == Counter(wanted)
    groups = Counter("FM"[row[0] % 2] for row in wanted)
    assert (repair["rows"], repair["groups"]) == (len(wanted), groups)
    assert repair["missing"] == Counter(F=100, M=100) - groups


@settings(max_examples=2)
@given(cases())
def test_the_repair_has_each_chosen_person_once_with_their_own_values(survey, case):
    check(survey, *case)


@pytest.mark.slow
@settings(max_examples=40)
@given(cases())
def test_the_repair_has_each_chosen_person_once_in_many_more_queries(survey, case):
    check(survey, *case)
