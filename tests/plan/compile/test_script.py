"""The audit script keeps users' text as text, and gives the result's rows."""

import hashlib

import pyarrow as pa
import pytest
from pyarrow import parquet

import fairsql
from tests.support.replay import assert_replays, rows

HOSTILE = [
    'a"b',
    "it's; --",
    "two\nlines",
    "*/ x /*",
    "select",
    "性别",
    "$1 ?",
    "back\\slash",
    "a.b",
]
# The names of the script's own steps and columns.
OURS = ["entities", "computed", "position", "rank", "branch", "result", "member", "identity"]
IDS = list(range(1, 10))


@pytest.mark.parametrize("name", HOSTILE + OURS)
def test_any_name_or_value_passes_through(name, tmp_path):
    sources = {
        name: pa.table({"person_id": IDS, name: HOSTILE}),
        f"{name} 2": pa.table({"person_id": IDS, f"{name}!": IDS[::-1]}),
    }
    result = fairsql.integrate(sources, [name, f"{name}!"], sensitive=name)
    assert result.to_arrow().column_names == [name, f"{name}!"]
    assert rows(result) == list(zip(HOSTILE, IDS[::-1], strict=True))
    assert_replays(result, tmp_path)


def test_no_source_is_changed(tmp_path):
    file = tmp_path / "people.parquet"
    parquet.write_table(pa.table({"age": IDS}), file)
    before = hashlib.sha256(file.read_bytes()).digest()
    assert_replays(fairsql.integrate(file, ["age"]), tmp_path / "out")
    assert hashlib.sha256(file.read_bytes()).digest() == before


def test_a_script_can_name_its_files_relative_to_a_folder(tmp_path):
    parquet.write_table(pa.table({"age": IDS}), tmp_path / "people.parquet")
    script = fairsql.integrate(tmp_path, ["age"]).to_sql(relative_to=tmp_path)
    assert "'people.parquet'" in script
    assert str(tmp_path) not in script
