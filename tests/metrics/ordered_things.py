"""One number of seconds, written as each kind of ordered thing that a column can hold."""

import datetime

import numpy as np
import pyarrow as pa

_DAY_ONE = datetime.date(1950, 1, 1)
_GERMAN = str.maketrans(",.", ".,")


def _time(s):
    return datetime.time(s // 3600, s // 60 % 60, s % 60)


def _letters(s):
    return "".join(chr(97 + s // 26**place % 26) for place in (3, 2, 1, 0))


WRITTEN = {
    "time": _time,
    "duration": lambda s: datetime.timedelta(seconds=7 * s),
    "clock text": lambda s: _time(s).strftime("%I:%M:%S %p").lstrip("0"),
    "duration text": lambda s: str(datetime.timedelta(seconds=7 * s)),
    "duration in units": lambda s: f"{s // 360}h {s % 360 // 6}m {s % 6}s",
    "dollars": lambda s: f"${s * s / 1000:,.2f}",
    "euros": lambda s: f"{s * s / 1000:,.2f} €".translate(_GERMAN),
    "signed": lambda s: f"{s - 43_200:+}",
    "brackets": lambda s: f"{s - 43_200:,}" if s >= 43_200 else f"({43_200 - s:,})",
    "unit": lambda s: f"{s * s // 10_000} kg",
    "scaled": lambda s: f"{s / 43.2:.2f}k" if s < 43_200 else f"{s / 43.2 - 999:.2f}M",
    "scientific": lambda s: f"{10 ** (s / 10_000):.5e} m",
    "stray words": lambda s: str(s * s // 10_000) if s % 97 else "POA",
    "day first": lambda s: f"{_DAY_ONE + datetime.timedelta(s // 4):%d/%m/%Y}" if s % 97 else "?",
    "letters": _letters,
}


def people(kinds, rows=2000, *, overlap=0):
    """Women have the first half of a day and men the second, but for an overlap of seconds."""
    random = np.random.default_rng(0)
    male = np.arange(rows) % 2
    seconds = random.integers(43_200 + overlap, size=rows) + (43_200 - overlap) * male
    columns = {kind: list(map(WRITTEN[kind], seconds.tolist())) for kind in kinds}
    return pa.table({"sex": np.where(male, "M", "F"), **columns})
