"""What a statistical package means by a stored number: a count, a fraction, a date or a time."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

_SECOND, _DAY = 1_000_000, 86_400_000_000
_EXACT_IN_DOUBLE = 2**53


class _Clock(NamedTuple):
    """Display formats under which a number counts steps of `step` of NumPy's `unit`."""

    formats: str
    kind: str
    step: int
    unit: str = "us"


_EPOCHS = {"Stata": "1960-01-01", "SAS": "1960-01-01", "SPSS": "1582-10-14"}
_WIDTH = r"[\d.]*"
_CLOCKS = {
    "Stata": (
        _Clock("%-?t?d.*", "date", _DAY),
        _Clock("%-?tc.*", "timestamp", 1_000),
        _Clock("%-?tm.*", "date", 1, "M"),
        _Clock("%-?tq.*", "date", 3, "M"),
        _Clock("%-?th.*", "date", 6, "M"),
    ),
    "SPSS": (
        _Clock(f"([AEJS]?DATE|MOYR|QYR|WKYR){_WIDTH}", "date", _SECOND),
        _Clock(f"(DATETIME|YMDHMS){_WIDTH}", "timestamp", _SECOND),
        _Clock(f"[DM]?TIME{_WIDTH}", "time", _SECOND),
    ),
    "SAS": (
        _Clock(
            "((YYMMDD|MMDDYY|DDMMYY|YYMM|MMYY|YYQ)[BCDNPS]?|DATE|NLDATE|MONYY|YYMON|JULIAN"
            f"|(WORD|WEEK)DAT[EX]|(E|B|IS)8601DA){_WIDTH}",
            "date",
            _DAY,
        ),
        _Clock(
            f"(DATETIME|DATEAMPM|DTDATE|NLDATM|(E|B|IS)8601D[TN]){_WIDTH}", "timestamp", _SECOND
        ),
        _Clock(f"(TIME|TIMEAMPM|TOD|HHMM|(E|B|IS)8601TM){_WIDTH}", "time", _SECOND),
    ),
}


def as_meant(cells: Sequence[Any], stored: str, shown: str, package: str) -> Any:
    """`stored` is ReadStat's name for the variable's type, and `shown` is its display format."""
    if stored == "string":
        # These packages have no other way to leave text out.
        texts = pa.array(cells, pa.string())
        return pc.if_else(pc.equal(texts, pa.scalar("")), None, texts)
    values = pa.array(cells, pa.float64(), from_pandas=True)
    numbers, missing = values.fill_null(0).to_numpy(), values.is_null().to_numpy(False)
    if clock := next((c for c in _CLOCKS[package] if re.fullmatch(c.formats, shown)), None):
        return _moments(numbers, missing, clock, _EPOCHS[package])
    # SPSS and SAS store an id or a count as a fraction.
    if np.all((numbers == np.rint(numbers)) & (np.abs(numbers) <= _EXACT_IN_DOUBLE)):
        return values.cast(pa.int64())
    if stored == "float":
        # Stata's 0.1 has single precision, and would be 0.10000000149 in a double.
        return values.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    return values


def _moments(numbers: Any, missing: Any, clock: _Clock, epoch: str) -> Any:
    # In two pieces, as microseconds since 1582 are too many for a double.
    whole = np.floor(numbers)
    steps = whole.astype("int64") * clock.step + np.rint((numbers - whole) * clock.step).astype(
        "int64"
    )
    if clock.kind == "time":
        is_time_of_day = np.all((steps >= 0) & (steps < _DAY))
        return pa.array(
            steps, pa.time64("us") if is_time_of_day else pa.duration("us"), mask=missing
        )
    moments = np.datetime64(epoch).astype(f"M8[{clock.unit}]") + steps.astype(f"m8[{clock.unit}]")
    return pa.array(moments.astype("M8[D]" if clock.kind == "date" else "M8[us]"), mask=missing)
