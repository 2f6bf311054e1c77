"""Generated queries give plain DuckDB's rows and each person's true group, or a clear error."""

from collections import Counter

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsql import FairSQLError
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key

# Each takes a query with the columns (id, x), and gives another. `id` is always a person's own.
WRAPPERS = [
    "SELECT * FROM ({q}) t WHERE x > {n}",
    "SELECT t.* FROM ({q}) t WHERE x IS NOT NULL AND id % 7 <> {n}",
    "SELECT t.id, level AS x FROM ({q}) t {side} JOIN labs USING (id)",
    "SELECT t.id, cost AS x FROM visits v {side} JOIN ({q}) t ON t.id = v.id AND cost > {n}",
    "SELECT t.id, x + cost AS x FROM labs l, visits v, ({q}) t WHERE l.id = v.id AND v.id = t.id",
    "SELECT * FROM ({q}) t SEMI JOIN labs USING (id)",
    "WITH c AS ({q}) SELECT a.id, b.x FROM c a JOIN c b ON a.id = b.id + {n}",
    "WITH c AS ({q}) SELECT * FROM c WHERE x >= (SELECT min(x) + {n} FROM c)",
    "SELECT id, count(x) AS x FROM ({q}) GROUP BY ALL HAVING count(*) >= {n} / 3",
    "SELECT DISTINCT id, x // 3 AS x FROM ({q})",
    "SELECT * FROM ({q}) QUALIFY rank() OVER (PARTITION BY id % 5 ORDER BY x) <= 9 * {n}",
    "SELECT * FROM ({q}) ORDER BY x, id LIMIT 40 * {n}",
    "WITH c AS ({q}) SELECT * FROM c {operation} SELECT id, age % 9 FROM people WHERE id > 9 * {n}",
]


@st.composite
def queries(draw):
    query = "SELECT id, age % 9 AS x FROM people"
    for wrapper in draw(st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=4)):
        query = wrapper.format(
            q=query,
            n=draw(st.integers(0, 5)),
            side=draw(st.sampled_from(["", "LEFT", "RIGHT", "FULL"])),
            operation=draw(
                st.sampled_from(["UNION", "UNION ALL", "INTERSECT", "EXCEPT", "EXCEPT ALL"])
            ),
        )
    return query


def rows_with_groups(statement):
    data = statement.data
    columns = [syntax.column(column.name) for column in data.attributes]
    return data.engine.fetch(syntax.select([*columns, group_key(data.sensitive)], data.table))


def check(trace, plain, query):
    found = trace(query)
    sex = dict(plain.sql("SELECT id, sex FROM people").fetchall())
    expected = Counter((id_, x, sex.get(id_)) for id_, x in plain.sql(query).fetchall())
    assert Counter(rows_with_groups(found)) == expected
    groups = Counter(group or "(unknown)" for _, _, group in expected.elements())
    assert +Counter(found.steps[-1].groups) == groups
    assert all(step.traced for step in found.steps)
    for step in found.steps:
        assert step.rows == sum(step.groups.values())
    if found.repair:
        repaired = plain.sql(found.repair["query"])
        assert (repaired.columns, len(repaired)) == (["id", "x"], found.repair["rows"])


@given(queries())
def test_every_row_keeps_its_own_group(ledger, plain, query):
    check(ledger, plain, query)


@pytest.mark.slow
@settings(max_examples=100)
@given(queries())
def test_every_row_keeps_its_own_group_in_many_more_queries(trace, plain, query):
    check(trace, plain, query)


SOUND = "SELECT p . id , level FROM people p JOIN labs USING ( id ) WHERE age > 9"
WORDS = (
    "SELECT FROM WHERE JOIN ON USING ( ) , * . ; ' people labs id sex AS GROUP BY ALL NULL 1 = NOT "
    "DISTINCT UNION LIMIT WITH VALUES LATERAL count(*) OVER -- [ ] :: p"
)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from(["", *WORDS.split()])), max_size=2))
def test_a_garbled_query_gives_the_right_rows_or_a_fairsql_error(ledger, plain, edits):
    words = SOUND.split()
    for place, word in edits:
        words[place % len(words) : place % len(words) + place % 2] = [word]
    query = " ".join(words)
    try:
        rows = [row[:-1] for row in rows_with_groups(ledger(query))]
    except FairSQLError:
        return
    try:
        expected = plain.sql(query).fetchall()
    except duckdb.ParserException:
        # sqlglot forgives some slips, such as a stray comma, that DuckDB does not.
        return
    assert Counter(map(repr, rows)) == Counter(map(repr, expected))
