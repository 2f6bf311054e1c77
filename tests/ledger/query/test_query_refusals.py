"""Only one read-only SELECT over the loaded tables is ever run."""

import pyarrow as pa
import pytest

import fairsql
from fairsql import LimitError, OptionError
from fairsql.ledger.query.parsing import MAX_CHARACTERS, MAX_NESTING, MAX_PARTS


@pytest.mark.parametrize(
    "query",
    [
        "",
        "DELETE FROM people",
        "SELECT * FROM people; DROP TABLE people",
        "CREATE TABLE t AS SELECT * FROM people",
        "SELECT * INTO t FROM people",
        "WITH gone AS (DELETE FROM people RETURNING *) SELECT * FROM gone",
        "COPY people TO '{folder}/copy.csv'",
        "ATTACH '{folder}/other.duckdb'",
        "EXPLAIN SELECT * FROM people",
        "PRAGMA version",
        "SET threads = 1",
        "SELECT * FROM people, '{folder}/outside.csv'",
        'SELECT * FROM people, "{folder}/outside.csv"',
        "SELECT * FROM people, outside.csv",
        "SELECT * FROM people, read_csv('{folder}/outside.csv')",
        "SELECT * FROM people, LATERAL read_text('{folder}/outside.csv')",
        "SELECT (SELECT max(secret) FROM '{folder}/outside.csv') FROM people",
        "SELECT * FROM people WHERE id IN (FROM query('SELECT 1'))",
        "SELECT * FROM people, (SUMMARIZE '{folder}/outside.csv')",
        "SELECT * FROM people, (DESCRIBE people)",
        "SELECT * FROM people, (PIVOT '{folder}/outside.csv' ON secret)",
        "SELECT * FROM people, duckdb_settings()",
        "SELECT * FROM people, information_schema.tables",
        'SELECT * FROM people, (WITH "outside.csv" AS (SELECT 1) SELECT 1), "outside.csv"',
        'WITH "outside.csv" AS (FROM "outside.csv") SELECT * FROM people, "outside.csv"',
        "SELECT current_setting('temp_directory') FROM people",
        "SELECT json_serialize_plan('SELECT 1') FROM people",
        "SELECT (1).sleep_ms() FROM people",
        "SELECT write_log('x') FROM people",
        "SELECT * FROM people WHERE id = ?",
        "SELECT sex COLLATE 'nocase FROM people, ''outside.csv'' --' FROM people",
        "SELECT (SELECT 'a' COLLATE 'nocase FROM duckdb_tables') FROM people",
        "SELECT id::\"mood) FROM people, 'outside.csv' --\" FROM people",
    ],
)
def test_anything_but_a_select_over_the_sources_is_refused(trace, query, tmp_path, monkeypatch):
    (tmp_path / "outside.csv").write_text("secret\n42\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OptionError, match=r"read-only SELECT|not a table in sources|parameter"):
        trace(query.format(folder=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["outside.csv"]


def test_a_cte_with_a_files_name_is_the_cte(trace, tmp_path, monkeypatch):
    (tmp_path / "outside.csv").write_text("id\n42\n43\n")
    monkeypatch.chdir(tmp_path)
    inner = 'WITH "outside.csv" AS (SELECT 1 AS id) FROM "outside.csv"'
    assert trace(f"SELECT age FROM people WHERE id IN ({inner}); -- done").steps[-1].rows == 1


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM peple", "Did you mean 'people'"),
        ("SELECT * FROM people WHERE", "line 1"),
        ("SELECT 'open FROM people", "Cannot read"),
        ("SELECT nothing FROM people", "does not run.*nothing"),
        ("SELECT sex::INT FROM people", "does not run"),
        ("SELECT * FROM labs", "in the table 'people', which the query does not read"),
    ],
)
def test_a_mistake_is_explained(trace, query, message):
    with pytest.raises(OptionError, match=message):
        trace(query)


def nested(depth):
    return "SELECT id FROM (" * depth + "SELECT id FROM people WHERE id < 9" + ")" * depth


def test_nesting_up_to_the_limit_is_traced(trace):
    assert [step.rows for step in trace(nested(MAX_NESTING)).steps] == [300, 8]


@pytest.mark.parametrize(
    "query",
    [
        nested(MAX_NESTING + 1),
        nested(5000),
        "SELECT " + "NOT " * 5000 + "sick FROM people",
        "SELECT " + "CASE WHEN sick THEN " * 3000 + "1" + " END" * 3000 + " FROM people",
        "SELECT * FROM people" + " " * MAX_CHARACTERS,
        " UNION ALL ".join(["FROM people"] * (MAX_PARTS + 1)),
    ],
    ids=["just past", "far past", "operators", "cases", "length", "parts"],
)
def test_a_query_past_a_limit_is_refused(trace, query):
    with pytest.raises(LimitError, match=r"WITH clause|characters|SELECTs and joins"):
        trace(query)


def test_a_long_chain_of_ctes_is_not_nesting(trace):
    ctes = ", ".join(f"c{i + 1} AS (SELECT id FROM c{i} WHERE id > {i})" for i in range(50))
    steps = trace(f"WITH c0 AS (FROM people), {ctes} FROM c50").steps
    assert [step.rows for step in steps] == [300, *range(300, 250, -1)]


@pytest.mark.parametrize(
    ("sensitive", "unknown"),
    [(["name"], []), (["name", "site"], [("n0", None), ("n1", None), (None, "x")])],
)
def test_the_limit_on_groups_is_exact_and_leaves_out_the_unknown(sensitive, unknown):
    def audited(groups):
        rows = [*((f"n{i}", "x") for i in range(groups)), *unknown]
        table = pa.table(list(zip(*rows, strict=True)), names=["name", "site"])
        return fairsql.audit(table.select(sensitive), sensitive=sensitive).to_dict()

    assert len(audited(1000)["shares"]) == 1000
    with pytest.raises(LimitError, match="1,000 groups"):
        audited(1001)


def test_the_limits_on_a_query_do_not_hold_for_tables_that_are_stacked_without_one():
    long_name = "x" * (MAX_CHARACTERS // 4)
    site = pa.table({"sex": ["F", "M", "M"], long_name: [1, 2, 3]})
    assert fairsql.audit([site] * 5, sensitive="sex").to_dict()["rows"] == 15
