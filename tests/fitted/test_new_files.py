"""A new file is read as the training's was, whatever its format and however few its rows."""

import datetime
import json
import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import csv, parquet

import fairsql
from fairsql.cli import main
from fairsql.fitted.fitting import fit_plan
from fairsql.plan.interventions import Merge
from tests.support.data import ADULT_COLUMNS, adult
from tests.support.replay import assert_replays, rows

TRAINING = """zip;born;wage;code;job;age
01234;13/02/1990;1.234,5;A1;Cook;30
98765;01/02/1980;12,25;7;?;-1
"""
TARGET = ["zip", "born", "wage", "code", "job", "age"]
OBJECT = {"zip": 12345, "born": "01/02/2001", "wage": 1234, "code": 7, "job": None, "age": -1}
ROW = ("12345", datetime.date(2001, 2, 1), 1234.0, "7", None, None)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "staff.csv").write_text(TRAINING)
    source = fairsql.Source(folder / "staff.csv", nulls={"age": [-1]})
    return fairsql.integrate(source, TARGET).save(folder / "out")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "zip;born;wage;code;job;age\n12345;01/02/2001;1.234;7;;-1\n", {}),
        ("b.csv", "AGE;x;job;code;wage;born;zip\n;01/02/2020;?;7;1234;2001-02-01;12345\n", {}),
        ("c.data", "12345|01/02/2001|1.234|7|?|NA\n", {"columns": TARGET}),
        ("d.csv", "zip,born,wage,code,job,age\n12345,02/01/2001,1234.0,7,,\n",
         {"decimal": ".", "date_format": "%m/%d/%Y"}),
        ("e.jsonl", json.dumps(OBJECT), {}),
    ],
)  # fmt: skip
def test_one_row_is_typed_as_in_training(trained, tmp_path, name, text, options):
    (tmp_path / name).write_text(text)
    result = fairsql.transform(fairsql.Source(tmp_path / name, **options), trained)
    assert rows(result) == [ROW]
    assert result.to_arrow().schema.types == parquet.read_schema(trained / "data.parquet").types
    assert_replays(result, tmp_path / "out")
    assert rows(fairsql.run(tmp_path / "out" / "job.toml")) == [ROW]


def test_a_frame_and_the_script_take_the_trainings_marks_and_dates(trained):
    values = [12345, "01/02/2001", 1234, " 7 ", "?", -1.0]
    staff = pa.table({name: [value] for name, value in zip(TARGET, values, strict=True)})
    assert rows(fairsql.transform(staff, trained)) == [ROW]
    with duckdb.connect() as connection:
        connection.register("staff", staff)
        assert connection.sql((trained / "transform.sql").read_text()).fetchall() == [ROW]


def test_a_file_with_only_a_header_gives_no_rows(trained, tmp_path):
    (tmp_path / "new.csv").write_text(",".join(TARGET) + "\n")
    table = fairsql.transform(tmp_path / "new.csv", trained).to_arrow()
    types = parquet.read_schema(trained / "data.parquet").types
    assert (table.num_rows, table.schema.types) == (0, types)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1;02/13/2001;1;7;x;3", "'born'.*'02/13/2001'"),
        ("1;01/02/2001;1;7;x;2.500", "'age'.*'2.500'"),
    ],
)
def test_a_value_written_another_way_is_not_guessed_at(trained, tmp_path, row, cause):
    (tmp_path / "new.csv").write_text(f"{';'.join(TARGET)}\n{row}\n")
    with pytest.raises(fairsql.SourceError, match=cause):
        fairsql.transform(tmp_path / "new.csv", trained)


def test_a_mark_that_was_a_value_in_training_stays_one(tmp_path):
    result = fairsql.integrate(pa.table({"a": ["?", "x"], "b": ["y", None]}), ["a", "b"])
    (tmp_path / "new.csv").write_text("a,b\n?,?\n")
    assert rows(result.transform(tmp_path / "new.csv")) == [("?", None)]


def test_tables_that_the_plan_does_not_need_are_not_read(trained, tmp_path):
    (tmp_path / "Staff.csv").write_text(TRAINING)
    (tmp_path / "other.parquet").write_text("Not Parquet.")
    summary = fairsql.transform(tmp_path, trained).to_dict()
    assert (summary["rows"], summary["left_out"]) == (2, ["other"])


def test_the_command_saves_new_rows_and_never_over_the_training_table(trained, tmp_path):
    (tmp_path / "new.data").write_text("12345;01/02/2001;1.234;7;?;-1\n")
    line = ["transform", str(trained), str(tmp_path / "new.data"), "--columns", ",".join(TARGET)]
    done = CliRunner().invoke(main, [*line, "--out", str(tmp_path / "out")])
    assert (done.exit_code, done.stdout[:19]) == (0, "1 row and 6 columns")
    assert rows(parquet.read_table(tmp_path / "out" / "data.parquet")) == [ROW]
    refused = CliRunner().invoke(main, [*line, "--out", str(trained)])
    assert (refused.exit_code, "which this job reads" in refused.stderr) == (2, True)
    assert parquet.read_metadata(trained / "data.parquet").num_rows == 2
    assert "needs a SOURCE" in CliRunner().invoke(main, line[:2]).stderr


@pytest.mark.slow
def test_a_plan_trained_on_adult_prepares_its_test_set_in_a_new_process(data, tmp_path):
    source = fairsql.Source(data / "adult" / "adult.data", columns=ADULT_COLUMNS)
    job = {"sensitive": "sex", "label": "income", "shares": "equal", "model_check": False}
    result = fairsql.wrangle(source, ADULT_COLUMNS, **job)
    assert len(rows(result)) < 32_561
    result.save(tmp_path / "out")
    features = [name for name in ADULT_COLUMNS if name not in ("sex", "income")]
    test = adult(("adult.test",))
    parquet.write_table(test.select(features[::-1]), tmp_path / "next.parquet")
    line = [sys.executable, "-m", "fairsql", "transform", "out", "next.parquet", "--out", "new"]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)

    found = parquet.read_table(tmp_path / "new" / "data.parquet")
    assert (found.num_rows, found.column_names) == (16_281, features)
    assert found.schema.types == result.to_arrow().select(features).schema.types
    expected = test.select(features).to_pydict()
    # The summary hides the edges that few people have.
    for change in (each.to_dict() for each in result.plan.interventions):
        if name := change.get("attribute"):
            expected[name] = [recomputed(change, value) for value in expected[name]]
    assert found.to_pydict() == expected
    as_published = fairsql.Source(data / "adult" / "adult.test", columns=ADULT_COLUMNS)
    assert result.transform(as_published).to_arrow().select(features).to_pydict() == expected


def recomputed(change, value):
    if change["kind"] == "empty":
        return None
    if change["kind"] == "bin":
        return int(change["medians"][sum(value >= int(edge) for edge in change["edges"])])
    merged = next((each for each in change["sets"] if value in each), None)
    return value if merged is None else " | ".join(each or "(missing)" for each in merged)


@pytest.mark.slow
def test_a_long_file_that_starts_with_text_keeps_its_order_through_a_wide_merge(tmp_path):
    count = 300_000
    names = [f"person number {n} of a long file" for n in range(count)]
    table = pa.table({"name": names, "job": [f"job {n % 10}" for n in range(count)]})
    csv.write_csv(table, tmp_path / "staff.csv")
    result = fairsql.integrate(tmp_path / "staff.csv", ["name", "job"], threads=2)
    assert result.to_arrow()["name"].to_pylist() == names
    merged = result.plan.intervened([Merge("job", (tuple(f"job {n}" for n in range(9)),))])
    new = fairsql.FittedPlan(fit_plan(result.catalog, merged)).transform(tmp_path, threads=2)
    assert new.to_arrow()["name"].to_pylist() == names
    assert len(new.to_arrow()["job"].unique()) == 2
