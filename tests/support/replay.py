"""Run a result's script as an auditor would."""

import glob
from collections import Counter

import duckdb

from fairsql.results.rows import with_durations


def rows(table):
    """An Arrow table's rows, or a result's, as tuples in order."""
    table = table.to_arrow() if hasattr(table, "to_arrow") else table
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def bag(table):
    return Counter(rows(table))


def replay(result, folder):
    """The rows that the saved script gives in a plain connection."""
    return run_saved(result.save(folder))


def run_saved(folder, *settings):
    with duckdb.connect() as connection:
        connection.execute("SET VARIABLE fairsql_folder = ?", [glob.escape(str(folder))]).fetchall()
        for setting in settings:
            connection.execute(setting).fetchall()
        script = (folder / "plan.sql").read_bytes().decode()
        return connection.sql(script).to_arrow_table()


def assert_replays(result, folder):
    replayed = with_durations(replay(result, folder))
    assert replayed.schema == result.to_arrow().schema
    assert rows(replayed) == rows(result)
