import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest

from fairsql import Source
from fairsql.errors import SourceError
from fairsql.sources.loading import load

CONTENTS = """
CREATE TABLE people AS SELECT 1 AS id, 'F'::ENUM('F', 'M') AS sex, 'NaN'::DOUBLE AS pay,
    170141183460469231731687303715884105727::HUGEINT AS big,
    '00000000-0000-0000-0000-000000000001'::UUID AS code;
CREATE VIEW women AS SELECT id FROM people WHERE sex = 'F';
CREATE SCHEMA old;
CREATE TABLE old.people AS SELECT 2 AS id;
"""
PERSON = (1, "F", None, 2**127 - 1, "00000000-0000-0000-0000-000000000001")
TABLES = {"people": [PERSON], "women": [(1,)], "old_people": [(2,)]}


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "it's a clinic.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(CONTENTS).fetchall()
    return path


def rows(tables):
    return {name: table.rows for name, table in tables.items()}


def test_a_file_gives_its_schemas_and_views_and_is_untouched(loaded, database):
    before = database.read_bytes()
    tables = loaded(database)
    assert rows(tables) == TABLES
    assert tables["people"].types["sex"] == "VARCHAR"
    assert database.read_bytes() == before
    assert rows(loaded({"t": tables["old_people"].table.source})) == {"t": [(2,)]}


def test_no_lock_outlives_the_load(database):
    catalog = load(database)
    duckdb.connect(database).close()
    assert catalog.tables["people"].rows == 1


def test_a_connections_script_replays_twice(loaded, database):
    with duckdb.connect(database) as connection:
        tables = loaded(connection, replay=False)
    assert rows(tables) == TABLES
    people, plain = tables["people"].table, duckdb.connect()
    script = ";".join(part.sql("duckdb") for part in (*people.setup, people.reader))
    assert "READ_ONLY" in script
    assert list(map(str, plain.sql(script).types)) == list(tables["people"].types.values())
    assert plain.execute(script).fetchall() == plain.execute(script).fetchall() == [PERSON]


def test_scripts_for_two_files_of_one_name_each_read_their_own(tmp_path):
    plain = duckdb.connect()
    for year in (2019, 2020):
        path = tmp_path / str(year) / "clinic.duckdb"
        path.parent.mkdir()
        with duckdb.connect(path) as connection:
            connection.execute("CREATE TABLE t AS SELECT ? AS year", [year]).fetchall()
        table = load(path).tables["t"]
        script = ";".join(part.sql("duckdb") for part in (*table.setup, table.reader))
        assert plain.execute(script).fetchall() == [(year,)]


def test_a_file_that_this_process_has_open_is_read(loaded, database):
    with duckdb.connect(database) as connection:
        assert rows(loaded(database, replay=False)) == TABLES
        assert connection.execute("SELECT id FROM people").fetchall() == [(1,)]


def test_uncommitted_and_temporary_rows_are_read_and_left(loaded, database):
    connection = duckdb.connect(database)
    connection.register("frame", pa.table({"a": [5]}))
    connection.execute("BEGIN; INSERT INTO old.people VALUES (3)").fetchall()
    tables = loaded(connection)
    assert rows(tables) == {**TABLES, "old_people": [(2,), (3,)], "frame": [(5,)]}
    assert all(table.table.reader is None for table in tables.values())
    assert connection.execute("ROLLBACK; SELECT id FROM old.people").fetchall() == [(2,)]


def test_an_unfinished_result_is_refused_and_survives(loaded):
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS SELECT * FROM range(3)").fetchall()
    assert connection.execute("SELECT * FROM t").fetchone() == (0,)
    with pytest.raises(SourceError, match="fetchall"):
        loaded(connection)
    assert connection.fetchall() == [(1,), (2,)]
    assert loaded(connection)["t"].rows == [(0,), (1,), (2,)]


def test_a_locked_file_is_named(database):
    hold = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, database], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(SourceError, match="Another program has it open"):
            load(database)


def test_a_cut_file_a_closed_connection_and_an_unknown_table_are_refused(database):
    with pytest.raises(SourceError, match="Did you mean 'people'"):
        load(Source(database, table="peple"))
    database.write_bytes(database.read_bytes()[:20_000])
    with pytest.raises(SourceError, match="clinic"):
        load(database)
    connection = duckdb.connect()
    connection.close()
    with pytest.raises(SourceError, match="closed"):
        load(connection)
