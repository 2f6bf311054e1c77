import inspect
import json
import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import csv

import fairsql
from fairsql import Attribute, FairSQLError, OptionError, Source
from fairsql.verbs.jobs import open_summary

SAMPLES = Path(__file__).parent / "samples"
IDS = range(1, 201)
PEOPLE = pa.table(
    {
        "person_id": list(IDS),
        "sex": [1 if n % 4 else 2 for n in IDS],
        "role": [("Husband" if n % 4 else "Wife") if n % 3 else "Single" for n in IDS],
    }
)
SCORES = pa.table({"person_id": [*IDS, *IDS], "score": [n % 11 for n in range(400)]})
PLANTS = pa.table({"species": ["rose", "iris"]})
TARGET = {
    "sex": Attribute(values={1: "Male", 2: "Female"}),
    "role": None,
    "mean": "avg(score)",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    csv.write_csv(PEOPLE, "data/people.csv")
    csv.write_csv(SCORES, "data/scores.csv")


def connection(database=":memory:"):
    opened = duckdb.connect(database)
    for name, table in {"people": PEOPLE, "scores": SCORES, "plants": PLANTS}.items():
        opened.from_arrow(table).create(name)
    return opened


@pytest.mark.parametrize(
    "sources",
    [
        lambda: "data",
        lambda: Path("data").glob("*.csv"),
        lambda: {"peo/ple": PEOPLE, "scores": Source("data/scores.csv", nulls=["3"])},
        lambda: [PEOPLE, "data/scores.csv"],
        connection,
        lambda: connection("people.duckdb"),
    ],
    ids=["folder", "generator", "named frame", "listed frame", "memory", "connection"],
)
def test_a_saved_job_gives_the_same_rows_from_anywhere(sources, monkeypatch):
    given = sources()
    result = fairsql.wrangle(given, TARGET, sensitive="sex", shares="equal", min_retained=0.1)
    out = result.save("out")
    getattr(given, "close", list)()
    monkeypatch.chdir("data")
    assert fairsql.run(out / "job.toml").to_arrow() == result.to_arrow()
    assert not any("plants" in path.name for path in out.rglob("*"))


def test_a_job_with_frames_runs_into_its_own_folder_and_moves_with_it():
    result = fairsql.integrate({"people": PEOPLE}, PEOPLE.select(["role", "sex"]).slice(0, 9))
    result.save("out")
    fairsql.run("out/job.toml").save("out")
    shutil.move("out", "moved")
    assert fairsql.run("moved/job.toml").to_arrow() == PEOPLE.select(["role", "sex"])


def test_a_connections_tables_are_preferred_as_before_where_they_disagree():
    opened = duckdb.connect()
    # Each table is the more complete, and so the preferred, for one of the attributes.
    for name, gappy in (("a", "role"), ("b", "town")):
        columns = {"person_id": list(IDS), "role": [name] * 200, "town": [name] * 200}
        columns[gappy][0] = None
        opened.from_arrow(pa.table(columns)).create(name)
    joins = [("a", "person_id", "b", "person_id", "same")]
    fairsql.integrate(opened, ["role", "town"], joins=joins).save("out")
    fairsql.run("out/job.toml").save("out")
    assert fairsql.run("out/job.toml").to_arrow().to_pylist() == [{"role": "b", "town": "a"}] * 200


def test_a_goal_that_was_turned_off_stays_off():
    fairsql.wrangle("data", TARGET, sensitive="sex", proxy_threshold=None).save("out")
    assert "Wife" in fairsql.run("out/job.toml").to_arrow()["role"].to_pylist()
    again = fairsql.run("out/job.toml", proxy_threshold=0.25)
    assert "Wife" not in again.to_arrow()["role"].to_pylist()


def test_a_saved_alternative_gives_its_own_rows_again():
    best = fairsql.wrangle("data", TARGET, sensitive="sex", shares="equal", min_retained=0.1)
    other = best.alternatives[-1]
    other.save("out")
    assert fairsql.run("out/job.toml").to_arrow() == other.to_arrow() != best.to_arrow()


def test_a_line_added_to_a_saved_job_counts_and_the_edit_stays():
    fairsql.wrangle("data", TARGET, sensitive="sex").save("out")
    job = Path("out/job.toml")
    edited = job.read_text() + 'label = "role"\n'
    job.write_text(edited)
    fairsql.run(job).save("out")
    assert job.read_text() == edited
    assert "Wife" in fairsql.run("out/job.resolved.toml").to_arrow()["role"].to_pylist()


def test_a_smaller_target_can_override_a_saved_one():
    fairsql.integrate("data/people.csv", ["person_id", "sex", "role"], sensitive="sex").save("out")
    assert fairsql.run("out/job.toml", target=["role"]).to_arrow() == PEOPLE.select(["role"])


def test_tailoring_from_frames_gives_the_same_rows():
    sources = {"a": PEOPLE.slice(0, 100), "b": PEOPLE.slice(100), "dear": PEOPLE.slice(0, 9)}
    result = fairsql.tailor(sources, by="sex", counts={1: 5, 2: 30}, costs={"dear": 99})
    result.save("out")
    assert fairsql.run("out/job.toml").to_arrow() == result.to_arrow()


def test_an_audit_saves_no_rows_so_its_frame_must_be_given_again():
    out = fairsql.audit({"people": PEOPLE}, sensitive="sex").save("out")
    assert not list(out.glob("*.parquet"))
    with pytest.raises(OptionError, match="absent, because it was a frame"):
        fairsql.run("out/job.toml")
    assert fairsql.run("out/job.toml", sources=PEOPLE).to_dict()["rows"] == 200


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("verb = 'integrate'\ntarget = ['sex']\nrequires = 'sex'", "Did you mean 'require'"),
        ("verb = 'integrate'", "needs target"),
        ("target = ['sex']", "verb = "),
        ("verb = 'integrate'\n[target]\nsex = {}\nrequire = ['sex']", r"above the first \[section"),
    ],
)
def test_a_job_that_does_not_fit_its_verb_is_explained(lines, message):
    Path("job.toml").write_text(f"sources = 'data'\n{lines}")
    with pytest.raises(OptionError, match=message):
        fairsql.run("job.toml")


JOBS = {
    "profile": {},
    "match": {"target": ["sex"]},
    "integrate": {"target": ["sex", "role"]},
    "wrangle": {"target": ["sex", "role"], "sensitive": "sex"},
    "audit": {"sensitive": "sex"},
    "tailor": {"by": "sex", "counts": {"1": 3, "2": 3}},
}
words = st.sampled_from(["sex", "role", "people", "equal", "none", "", "key", "value", "path", "1"])
values = st.recursive(
    words | st.booleans() | st.integers(-1, 3) | st.floats() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=5,
)


@pytest.mark.slow
@settings(max_examples=300)
@given(st.sampled_from(list(JOBS)), values, st.data())
def test_any_value_gives_a_result_that_runs_again_or_a_fairsql_error(verb, value, data):
    options = inspect.signature(getattr(fairsql, verb)).parameters
    name = data.draw(st.sampled_from([*options, "format", "verb", "example", "alternative"]))
    job = {"verb": verb, "sources": "data/people.csv", **JOBS[verb], name: value}
    Path("job.toml").write_text(tomlkit.dumps(job))
    try:
        result = fairsql.run("job.toml")
        result.save("out")
    except FairSQLError:
        return
    again = fairsql.run("out/job.toml")
    assert again.to_dict().get("groups") == result.to_dict().get("groups")
    if hasattr(result, "to_arrow"):
        assert again.to_arrow() == result.to_arrow()


@settings(max_examples=40)
@given(st.data())
def test_a_damaged_file_gives_a_result_or_a_fairsql_error(data):
    text = b'format = 1\nverb = "match"\ntarget = ["sex"]\n[sources]\na = "data/people.csv"\n'
    at = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.binary(max_size=3) | st.sampled_from([b"[", b"=", b'"', b".", b"\n"]))
    Path("job.toml").write_bytes(text[:at] + damage + text[at + data.draw(st.integers(0, 2)) :])
    try:
        result = fairsql.run("job.toml")
    except FairSQLError:
        return
    assert all(match.column in PEOPLE.column_names for match in result)


@pytest.mark.parametrize("number", [1, 2])
def test_a_job_file_of_each_format_still_runs(number):
    shutil.copy(SAMPLES / f"format_{number}" / "job.toml", "job.toml")
    rows = fairsql.run("job.toml").to_arrow()
    assert rows.column_names == ["sex", "role", "mean"]
    assert rows["sex"].to_pylist().count("Female") == 50


def test_a_summary_of_format_1_still_opens():
    summary = open_summary(SAMPLES / "format_1")
    assert (summary["verb"], summary["baseline"]["groups"]["Female"]) == ("wrangle", 50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"format": 2, "verb": "audit"}), "Upgrade"),
        ("[]", "not a summary"),
        ("{", "line 1"),
    ],
)
def test_a_newer_or_foreign_summary_is_refused(text, message):
    Path("summary.json").write_text(text)
    with pytest.raises(OptionError, match=message):
        open_summary("summary.json")
