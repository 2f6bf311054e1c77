import gzip
from datetime import UTC, date, datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from fairsql import Source
from fairsql.errors import SourceError

PEOPLE = {"id": [1, 2], "sex": ["F", None], "pay": [float("nan"), 2.5]}
ROWS = [(1, "F", None), (2, None, 2.5)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: pa.table(PEOPLE),
        lambda: pa.table(PEOPLE).to_reader(),
        lambda: pd.DataFrame(PEOPLE),
        lambda: pd.DataFrame(PEOPLE, index=[7, 3]).astype({"sex": "category"}),
        lambda: pd.DataFrame(PEOPLE).set_index("id"),
        lambda: pl.DataFrame(PEOPLE).cast({"sex": pl.Enum(["F", "M"])}),
        lambda: pl.LazyFrame(PEOPLE).cast({"sex": pl.Categorical}),
        lambda: duckdb.connect().from_arrow(pa.table(PEOPLE)),
    ],
)
def test_any_frame_gives_plain_columns_with_nan_missing(loaded, make):
    data = loaded(make())["data"]
    assert data.types == {"id": "BIGINT", "sex": "VARCHAR", "pay": "DOUBLE"}
    assert (data.rows, data.table.reader, data.table.source) == (ROWS, None, None)


def test_awkward_pandas_columns_become_text(loaded):
    frame = pd.DataFrame({0: [1, "a", None], "big": [2**70, 1, 2], "none": None})
    frame["band"] = pd.cut([1, 7, 99], [0, 5, 10])
    data = loaded(frame)["data"]
    assert data.types == dict.fromkeys(["0", "big", "none", "band"], "VARCHAR")
    assert data.rows[0] == ("1", str(2**70), None, str(frame["band"].astype(object)[0]))
    assert data.rows[2] == (None, "2", None, None)


def test_options_apply_to_a_frame(loaded):
    frame = pa.table({"a": [1.0, -999.0], "b": ["?", "x"], "c": [1, 2]})
    source = Source(frame, columns=["x", "y", "z"], nulls=["-999", "?"], types={"z": "text"})
    assert loaded({"t": source})["t"].rows == [(1.0, None, "1"), (None, "x", "2")]


def test_parquet_replays_with_nan_missing_and_times_in_utc(loaded, tmp_path):
    seen = [datetime(2020, 1, 1, 12, tzinfo=UTC)] * 2
    pd.DataFrame({"seen": seen}, index=[9, 4]).to_parquet(tmp_path / "visits.parquet", index=True)
    parquet.write_table(pa.table(PEOPLE), tmp_path / "people.parquet")
    tables = loaded(tmp_path)
    assert tables["people"].rows == ROWS
    assert tables["visits"].rows == [(datetime(2020, 1, 1, 12),)] * 2


JSON = (
    '{"id": 1, "zip": "123", "on": "2020-01-02", "big": 123456789012345678901234567890}\n\n'
    '{"id": 2.5, "on": null, "big": 1, "ok": true, "tags": [1]}\n'
)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (JSON, "a.jsonl"),
        ("\ufeff" + JSON, "a.ndjson"),
        (gzip.compress(JSON.encode()), "a.jsonl.gz"),
        ("[" + JSON.replace("\n\n", ",") + "]", "a.json"),
    ],
    ids=range(4),
)
def test_json_keeps_every_key_and_value(read, content, name):
    assert read(content, name).rows == [
        (1.0, "123", date(2020, 1, 2), "123456789012345678901234567890", None, None),
        (2.5, None, None, "1", True, "[1]"),
    ]


@pytest.mark.parametrize("content", ['{"a": 1}\n{"a": ', "[1, 2]", '{"a": 1}\n7\n', " \n"])
def test_broken_json_is_refused(read, content):
    with pytest.raises(SourceError, match=r"a\.jsonl"):
        read(content, "a.jsonl")
