from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather

import fairsql
from fairsql.errors import SourceError


@pytest.fixture(params=["frame", "arrow", "parquet", "feather"])
def saved(request, tmp_path):
    def save(frame):
        path = tmp_path / f"data.{request.param}"
        if request.param == "parquet":
            frame.to_parquet(path)
        elif request.param == "feather":
            feather.write_feather(pa.table(frame), path)
        else:
            return frame if request.param == "frame" else pa.table(frame)
        return path

    return save


def test_periods_and_intervals_are_the_text_that_pandas_prints(loaded, saved):
    days = pd.Series(pd.to_datetime(["1961-03-05 04:05:06", "2024-12-31 23:00:00", None]))
    units = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-MON", "W-WED", "W-SAT", "D", "h", "min", "s"]
    frame = pd.DataFrame({unit: days.dt.to_period(unit) for unit in units})
    frame["band"] = pd.arrays.IntervalArray.from_tuples([(0, 1.5), (1.5, 9), None], closed="left")
    printed = [tuple(map(str, row)) for row in frame[:2].itertuples(index=False)]
    assert loaded(saved(frame))["data"].rows == [*printed, (None,) * 14]


@pytest.mark.slow
def test_durations_of_any_unit_come_back_as_durations(saved):
    waits = [timedelta(hours=30), None, timedelta(seconds=-1)]
    units = ["s", "ms", "us", "ns"]
    frame = pd.DataFrame({unit: pd.Series(waits, dtype=f"timedelta64[{unit}]") for unit in units})
    rows = fairsql.integrate(saved(frame), units).to_arrow()
    assert rows.to_pydict() == dict.fromkeys(units, waits)


@pytest.mark.parametrize("ids", [range(9, 0, -3), [4, 1, 7]])
def test_a_named_index_is_a_column(loaded, saved, ids):
    frame = pd.DataFrame({"sex": list("FMF")}, index=pd.Index(ids, name="id"))
    data = loaded(saved(frame))["data"]
    assert (data["id"], data["sex"]) == (list(ids), list("FMF"))


def test_no_level_of_an_unnamed_index_is_a_column(loaded, saved):
    frame = pd.DataFrame({"sex": ["F", "M"]}, index=[[3, 3], [0, 5]])
    assert loaded(saved(frame))["data"].rows == [("F",), ("M",)]


def test_a_filtered_table_does_not_number_its_rows_anew(loaded):
    whole = pa.table(pd.DataFrame({"sex": list("FMF")}, index=pd.RangeIndex(3, name="id")))
    assert loaded(whole.slice(1))["data"].rows == [("M",), ("F",)]


def test_a_rare_period_is_refused_by_name(loaded, tmp_path):
    frame = pd.DataFrame({"at": pd.period_range("2020", periods=2, freq="ms")})
    frame.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(SourceError, match=r"'at'.*'ms'"):
        loaded(tmp_path)
