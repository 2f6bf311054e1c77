import duckdb
import pytest

import fairsql
from fairsql.errors import OptionError, SourceError

PEOPLE = """
CREATE TYPE rung AS ENUM ('low', 'medium', 'high');
CREATE TABLE p (id INT, sex TEXT, code TEXT COLLATE NOCASE.NOACCENT, r rung, ts TIMESTAMPTZ);
INSERT INTO p SELECT range, ['F', 'M'][range % 2 + 1], ['a', 'Á', 'b'][range % 3 + 1],
    ['low', 'low', 'low', 'medium', 'high', 'high'][range % 6 + 1],
    TIMESTAMPTZ '2024-01-01 00:00:00Z' + to_hours(range) FROM range(60);
CREATE VIEW days AS SELECT id, sex, code, ts::DATE AS day FROM p;
"""
LOS_ANGELES = "SET TimeZone = 'America/Los_Angeles'"
OLD = "CREATE SCHEMA old; CREATE TABLE old.p AS FROM p LIMIT 10"


def connect(setup, path=":memory:"):
    connection = duckdb.connect(path)
    connection.execute(PEOPLE + setup).fetchall()
    return connection


@pytest.mark.parametrize(
    ("setup", "query"),
    [
        ("", "FROM days WHERE code = 'a'"),
        ("SET default_collation = 'nocase'", "FROM p WHERE sex = 'f' OR id < 9"),
        ("", "FROM p QUALIFY rank() OVER (ORDER BY r DESC) = 1"),
        (LOS_ANGELES, "FROM p WHERE ts < '2024-01-02'"),
        (LOS_ANGELES, "FROM p WHERE hour(ts) < 8 OR hour(ts AT TIME ZONE 'Asia/Tokyo') = 20"),
        (OLD, "FROM old.p"),
        (f"{OLD}; USE old", "FROM p"),
        (f"{OLD}; USE old", "FROM main.p"),
        ("CREATE TEMP TABLE p AS FROM p LIMIT 8", "FROM p"),
        ("CREATE TEMP TABLE p AS FROM p LIMIT 8", "FROM memory.p"),
        ("ATTACH ':memory:' AS o; CREATE TABLE o.p AS FROM p LIMIT 6; USE o", "FROM p"),
        ("BEGIN; DELETE FROM p WHERE id < 20", "FROM days"),
    ],
)
@pytest.mark.slow
def test_an_audited_query_means_what_it_does_on_its_connection(setup, query):
    connection = connect(setup)
    rows = fairsql.audit(connection, query=f"SELECT * {query}", sensitive="sex").to_arrow()
    assert sorted(rows["id"].to_pylist()) == sorted(
        row[0] for row in connection.sql(query).fetchall()
    )


@pytest.mark.parametrize(("sensitive", "values"), [("r", 3), ("code", 3), ("ts", 4)])
def test_such_a_column_can_be_the_sensitive_one(sensitive, values):
    query = "SELECT * FROM p WHERE ts > '2024-01-01' ORDER BY r"
    result = fairsql.audit(connect(LOS_ANGELES), query=query, sensitive=sensitive)
    assert len(result.to_dict()["steps"][-1]["groups"]) == values
    assert str(result.to_arrow()["r"].type) == "string"


@pytest.mark.parametrize(
    ("setup", "query", "reason"),
    [
        ("SET integer_division = true", "FROM p WHERE id / 2 = 3", "integer_division"),
        ("SET default_null_order = 'nulls_first'", "FROM p ORDER BY id LIMIT 9", "null_order"),
        ("ATTACH ':memory:' AS o; CREATE TABLE o.p AS FROM p LIMIT 6", "FROM o.p", "not a table"),
        ("SET VARIABLE n = 9", "FROM p WHERE id < getvariable('n')", "(?i)getvariable"),
    ],
)
def test_a_query_that_would_mean_something_else_is_refused(setup, query, reason):
    with pytest.raises(OptionError, match=reason):
        fairsql.audit(connect(setup), query=f"SELECT * {query}", sensitive="sex")


@pytest.mark.parametrize(
    "view",
    [
        "CREATE VIEW v AS SELECT sex::INT AS z FROM p",
        "CREATE VIEW w AS SELECT id::TINYINT AS z FROM p; CREATE VIEW v AS FROM w",
        "CREATE TABLE gone (z INT); CREATE VIEW v AS FROM gone; DROP TABLE gone",
    ],
    ids=["always", "by an uncommitted row", "no table"],
)
def test_a_broken_view_does_not_end_the_transaction(view):
    connection = connect(view)
    connection.execute("BEGIN; INSERT INTO p (id) VALUES (1000)").fetchall()
    with pytest.raises(SourceError):
        fairsql.integrate(connection, ["id", "sex"])
    connection.commit()
    assert connection.sql("SELECT count(*) FROM p").fetchall() == [(61,)]


@pytest.mark.parametrize("source", ["memory", "connection", "file"])
@pytest.mark.slow
def test_a_script_gives_the_jobs_rows_in_any_zone(tmp_path, source):
    path = tmp_path / "p.duckdb"
    connection = connect(
        "" if source == "file" else LOS_ANGELES, path if source != "memory" else ":memory:"
    )
    if source == "file":
        connection.execute("SET TimeZone = 'UTC'").fetchall()
    expected = connection.sql("SELECT id, day FROM days WHERE code = 'a'").fetchall()
    if source == "file":
        connection.close()
    days = fairsql.Source(path if source == "file" else connection, table="days")
    result = fairsql.integrate(days, ["id", "day"], where={"days": "code = 'a'"})
    connection.close()
    assert [tuple(row.values()) for row in result.to_arrow().to_pylist()] == expected
    folder, auditor = result.save(tmp_path / "out"), duckdb.connect()
    auditor.execute(f"SET TimeZone = 'Asia/Tokyo'; SET VARIABLE fairsql_folder = '{folder}'")
    assert auditor.execute((folder / "plan.sql").read_text()).fetchall() == expected
