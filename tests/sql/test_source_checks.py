"""A saved script gives its result's rows wherever it is run, or fails and names the source."""

import hashlib
import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet

import fairsql
from fairsql.engines.duckdb_engine import DuckDBEngine
from tests.support.replay import assert_replays, replay, rows, run_saved

STAFF = [("pay", "bonus", "team", "desk"), *((n, n % 7, f"t{n % 3}", n % 5) for n in range(40))]
TARGET = ["pay", "bonus", "team"]
JOBS = {
    "integrate": {"target": TARGET},
    "wrangle": {"target": TARGET, "sensitive": "team", "shares": {"t0": 0.5}},
    "tailor": {"target": TARGET, "by": "team", "counts": {"t0": 3, "t1": 4}},
}
ZONES = ["UTC", "Asia/Kathmandu", "America/St_Johns"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, lines=STAFF, end="\n"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({name: [row[n] for row in lines[1:]] for n, name in enumerate(lines[0])})
    if path.suffix == ".csv":
        path.write_bytes("".join(",".join(map(str, line)) + end for line in lines).encode())
    elif path.suffix == ".parquet":
        parquet.write_table(table, path)
    else:
        path.unlink(missing_ok=True)
        with duckdb.connect(path) as connection:
            connection.from_arrow(table).create("staff")
    return path


def run_here(script):
    with duckdb.connect() as connection:
        return connection.execute(Path(script).read_text("utf-8")).fetchall()


@pytest.mark.parametrize(
    ("verb", "kind"),
    [("integrate", "duckdb"), ("integrate", "frame"), ("wrangle", "csv"), ("tailor", "parquet")],
)
def test_a_project_can_move_and_no_file_says_where_it_was(verb, kind, tmp_path, monkeypatch):
    file = write(f"old [1]/data [2]/staff.{kind.replace('frame', 'parquet')}")
    source = parquet.ParquetFile(file).read() if kind == "frame" else file.resolve()
    result = getattr(fairsql, verb)({"staff": source}, **JOBS[verb])
    result.save("old [1]/out")
    for name in ("plan.sql", "report.html", "summary.json", "job.toml"):
        text = Path("old [1]/out", name).read_text("utf-8")
        assert tmp_path.name not in text
        assert "old [" not in text
    shutil.move("old [1]", "new")
    assert rows(run_saved(tmp_path / "new/out")) == rows(result)
    monkeypatch.chdir("new/out")
    assert run_here("plan.sql") == rows(result)


def test_the_unsaved_script_runs_from_any_folder(monkeypatch):
    result = fairsql.integrate(write("data/staff.csv"), TARGET)
    monkeypatch.chdir("data")
    assert duckdb.connect().execute(result.sql).fetchall() == [row[:3] for row in STAFF[1:]]


def test_a_copy_of_the_same_name_in_the_working_folder_is_never_used(tmp_path, monkeypatch):
    for folder, pay in {"mine": [5, 6], "theirs": [7, 8]}.items():
        fairsql.integrate({"staff": pa.table({"pay": pay})}, ["pay"]).save(folder)
    monkeypatch.chdir("theirs")
    assert rows(run_saved(tmp_path / "mine")) == [(5,), (6,)]
    with pytest.raises(duckdb.Error, match=r"Source staff .* not what the job read"):
        run_here("../mine/plan.sql")


def with_rows(*changed):
    return [STAFF[0], *changed, *STAFF[1 + len(changed) :]]


CHANGES = {
    "a value": (with_rows((0, 9, "t0", 0)), "its values"),
    "values swapped between rows": (with_rows((0, 1, "t0", 0), (1, 0, "t1", 1)), "its values"),
    "rows swapped": (with_rows(STAFF[2], STAFF[1]), "its values"),
    "values swapped between columns": (
        [STAFF[0], *((bonus, pay, *rest) for pay, bonus, *rest in STAFF[1:])],
        "its values",
    ),
    "a row lost": (STAFF[:-1], "it has 39 rows, not 40"),
    "names swapped": ([("bonus", "pay", "team", "desk"), *STAFF[1:]], "its "),
    "a column renamed": ([("wage", *STAFF[0][1:]), *STAFF[1:]], "its columns"),
    "a column lost": ([line[1:] for line in STAFF], "its columns"),
    "a column added": ([(*STAFF[0], "x"), *((*row, 1) for row in STAFF[1:])], "its columns"),
}


@pytest.mark.parametrize("kind", ["csv", "parquet", "duckdb"])
def test_a_changed_source_is_named(kind):
    file = write(f"staff.{kind}")
    folder = fairsql.integrate(file, TARGET).save("out")
    for lines, cause in CHANGES.values():
        write(file, lines)
        with pytest.raises(duckdb.Error, match=rf"Source staff \(.*staff.{kind}\).*: {cause}"):
            run_saved(folder)


@pytest.mark.parametrize("verb", JOBS)
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_source_with_nothing_left_in_it_is_no_empty_result(verb, kind):
    file = write(f"staff.{kind}")
    folder = getattr(fairsql, verb)(file, **JOBS[verb]).save("out")
    if kind == "csv":
        write(file, STAFF[:1])
    else:
        parquet.write_table(parquet.read_table(file).slice(0, 0), file)
    with pytest.raises(duckdb.Error, match="it has 0 rows, not 40"):
        run_saved(folder)


def test_a_file_that_is_saved_again_gives_the_same_rows_or_fails():
    reordered = [(line[1], line[0], *line[2:]) for line in STAFF]
    text, typed = (fairsql.integrate(write(f"staff.{k}"), TARGET) for k in ("csv", "parquet"))
    write("staff.parquet", reordered)
    assert_replays(typed, Path("typed"))
    for lines, end in [(reordered, "\n"), (STAFF, "\r\n"), (STAFF, "\r")]:
        write("staff.csv", lines, end)
        with pytest.raises(duckdb.Error, match=r"staff\.csv"):
            replay(text, Path("text"))


@pytest.mark.parametrize(
    ("before", "after"),
    [(["ab", "c"], ["a", "bc"]), (["", "x"], [None, "x"]), ([None, "x"], ["x", None])],
)
def test_a_value_cannot_shift_into_its_neighbour(before, after):
    def write_row(values):
        columns = [pa.array([value, "z"], pa.string()) for value in values]
        parquet.write_table(pa.table(columns, ["first", "last"]), "names.parquet")

    write_row(before)
    folder = fairsql.integrate("names.parquet", ["first", "last"]).save("out")
    write_row(after)
    with pytest.raises(duckdb.Error, match="its values"):
        run_saved(folder)


def test_numbers_that_became_text_are_another_column():
    folder = fairsql.integrate(write("staff.parquet"), TARGET).save("out")
    write("staff.parquet", [tuple(map(str, line)) for line in STAFF])
    with pytest.raises(duckdb.Error, match="its columns"):
        run_saved(folder)


def test_the_checksum_is_of_the_rows_that_were_read_and_is_not_in_the_report():
    result = fairsql.integrate(write("staff.csv"), TARGET)
    write("staff.csv", STAFF[:5])
    lines = ("\x1f".join(map(str, (n, *row[:3]))) for n, row in enumerate(STAFF[1:], 1))
    total = sum(int(hashlib.sha1(line.encode()).hexdigest()[:15], 16) for line in lines)
    checksum = hashlib.md5(str(total).encode()).hexdigest()
    assert checksum in result.sql
    assert checksum not in result.to_html() + result.to_json()


def test_a_job_that_never_asks_for_its_script_takes_no_checksum(monkeypatch):
    asked, fetch = [], DuckDBEngine.fetch

    def recorded(engine, query):
        asked.append("checksum" in query.sql("duckdb"))
        return fetch(engine, query)

    monkeypatch.setattr(DuckDBEngine, "fetch", recorded)
    result = fairsql.integrate(write("staff.csv"), TARGET)
    assert (rows(result), result.to_html(), sum(asked))[2] == 0
    assert (result.sql, result.save("out"), sum(asked))[2] == 1


def test_a_script_quotes_no_value_to_explain_a_type():
    lines = [
        ("pay", "phone", "weight"),
        *((n, f"0117496{n:04}", n or "on leave") for n in range(99)),
    ]
    Path("staff.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    result = fairsql.integrate("staff.csv", ["pay"])
    shared = result.sql + result.to_html() + result.to_json()
    assert "0117496" not in shared
    assert "on leave" not in shared


HOURS = pa.array([hour * 3600 * 10**9 + 7 for hour in range(48)], pa.timestamp("ns", "Asia/Tokyo"))


def test_zoned_nanoseconds_are_saved_whole_and_pick_the_same_rows_in_any_zone():
    staff = pa.table({"team": ["a", "b", "b"] * 16, "seen": HOURS})
    parquet.write_table(staff, "staff.parquet")
    for source in ("staff.parquet", staff):
        job = {"sensitive": "team", "shares": "equal", "proxy_threshold": None}
        result = fairsql.wrangle(source, ["team", "seen"], **job)
        saved = parquet.read_table(result.save("out") / "data.parquet")
        assert len(saved) < len(staff)
        assert set(saved["seen"].cast("int64").to_pylist()) < set(HOURS.cast("int64").to_pylist())
        for zone in ZONES:
            assert run_saved(Path("out"), f"SET TimeZone = '{zone}'").columns == saved.columns


@pytest.mark.parametrize(
    "hour",
    [
        "hour(to_timestamp(seconds))",
        "hour(timezone('UTC', epoch_ms(seconds * 1000)))",
        "hour(CAST(strftime(epoch_ms(seconds * 1000), '%Y-%m-%d %H:00:00+00') AS TIMESTAMPTZ))",
    ],
)
def test_an_expression_means_utc_in_any_zone(hour):
    folder = fairsql.integrate(pa.table({"seconds": [0, 7200]}), {"hour": hour}).save("out")
    for zone in ZONES:
        assert rows(run_saved(folder, f"SET TimeZone = '{zone}'")) == [(0,), (2,)]


def test_a_script_leaves_the_session_as_it_was():
    result = fairsql.wrangle(write("staff.csv"), **JOBS["wrangle"])
    parts = ("settings", "variables", "tables", "views", "databases")
    with duckdb.connect() as auditor:
        auditor.execute("SET TimeZone = 'Asia/Tokyo'; CREATE TABLE staff AS SELECT 1").fetchall()

        def session():
            return [auditor.execute(f"FROM duckdb_{part}()").fetchall() for part in parts]

        before = session()
        assert auditor.execute(result.sql).fetchall() == rows(result)
        assert session() == before


@pytest.mark.parametrize(
    ("value", "kind", "saved_as"),
    [
        (str(2**64 + 1), "HUGEINT", "DECIMAL(38,0)"),
        (str(2**127 - 1), "HUGEINT", "VARCHAR"),
        (str(2**128 - 1), "UHUGEINT", "VARCHAR"),
        (f"[{2**64 + 1}]", "HUGEINT[]", "DECIMAL(38,0)[]"),
        ("3 days", "INTERVAL", "INTERVAL"),
        ("00:00:01.000001", "INTERVAL", "VARCHAR"),
        ("-3 days", "INTERVAL", "VARCHAR"),
        ("01:00:00+02", "TIMETZ", "VARCHAR"),
    ],
)
def test_a_value_that_parquet_would_round_is_saved_whole(value, kind, saved_as):
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS SELECT '{value}'::{kind} AS x").fetchall()
        result = fairsql.integrate(connection, ["x"])
        assert_replays(result, Path("out"))
        saved = connection.execute("SELECT x::VARCHAR, typeof(x) FROM 'out/data.parquet'")
        assert saved.fetchall() == [(value, saved_as)]
