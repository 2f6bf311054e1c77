"""The ways in which text can have an order: by its letters, or by the amount or time in it.

An order only has to keep like values near each other, so it is far more lenient than the formats
by which a column gets its type. Each pattern means the same to Python and to every engine.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlglot import exp

from fairsql.sql import syntax


@dataclass(frozen=True, repr=False)
class TextOrder:
    """Text that fits `pattern` is sorted by `key`, which is SQL over `$v`.

    Attributes:
        shown: A key as a person would read it.
        marker: It is considered only for a column in which some value has this.
    """

    name: str
    pattern: str
    key: str
    shown: Callable[[Any], object] = str
    marker: str = ""

    def sql(self, value: exp.Expr) -> exp.Expr:
        """The key, or NULL for text that does not fit."""
        key = syntax.fill(self.key, v=value)
        if not self.pattern:
            return key
        whole = syntax.literal(f"^{self.pattern}$")
        return syntax.case([(syntax.call("regexp_matches", value.copy(), whole), key)])

    def __repr__(self) -> str:
        return self.name


def _part(pattern: str) -> str:
    return f"coalesce(TRY_CAST(regexp_extract($v, '{pattern}', 1) AS DOUBLE), 0)"


def _where(pattern: str, then: str, otherwise: str) -> str:
    return f"CASE WHEN regexp_matches($v, '{pattern}') THEN {then} ELSE {otherwise} END"


_WORDS = "[^0-9]*"
_SIGN = _where("(^|[^A-Za-z0-9])[-(\N{MINUS SIGN}][^0-9]*[0-9]", "-1", "1")
_SCALED = "[0-9] ?{}([^A-Za-z]|$)"


def _amounts(point: str, other: str) -> list[TextOrder]:
    marks = f"{other}' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
    pattern = f"{_WORDS}[0-9]+([{marks}][0-9]{{2,3}})*([{point}][0-9]+)?{_WORDS}"
    digits = f"regexp_replace(regexp_extract($v, '([0-9](.*[0-9])?)', 1), '[^0-9{point}]', '', 'g')"
    if point != ".":
        digits = f"replace({digits}, '{point}', '.')"
    key = f"TRY_CAST({digits} AS DOUBLE) * {_SIGN}"
    scale = "1"
    for letters, factor in (("[kK]", 10**3), ("M", 10**6), ("(B|bn)", 10**9)):
        scale = _where(_SCALED.format(letters), str(factor), scale)
    return [
        TextOrder("amount", pattern, f"{key} * {scale}", marker=_SCALED.format("([kKMB]|bn)")),
        TextOrder("amount", pattern, key),
    ]


def _time(seconds: float) -> object:
    return timedelta(seconds=seconds) if 0 <= seconds < 1e12 else seconds


def _date(key: float) -> str:
    return f"{key % 100:.0f}/{key // 100 % 100:.0f}/{key // 10_000:.0f}"


_HOURS = _part("([0-9]+):")
_CLOCK = TextOrder(
    "time",
    f"{_WORDS}([0-9]+ days?,? )?[0-9]+:[0-9][0-9](:[0-9][0-9]([.][0-9]+)?)?{_WORDS}",
    f"{_part('([0-9]+) day')} * 86400 + {_part(':([0-9]+)')} * 60 + {_part(':..:([0-9]+)')}"
    f" + 3600 * ({_HOURS} - {_where('(?i)12:..(:..)? ?[ap]m', '12', '0')}"
    f" + {_where('(?i)[0-9] ?pm', '12', '0')})",
    _time,
)
_SECONDS = {"wW": 604_800, "dD": 86_400, "hH": 3_600, "mM": 60, "sS": 1}
_DURATION = TextOrder(
    "time",
    f"{_WORDS}([0-9.]+ ?[{''.join(_SECONDS)}]{_WORDS})+",
    " + ".join(f"{_part(f'([0-9.]+) ?[{unit}]')} * {n}" for unit, n in _SECONDS.items()),
    _time,
    # With one unit to a value, as in 1.8 m or 2M, it is an amount.
    marker="[0-9] ?[A-Za-z]+,? ?[0-9]",
)
# Where the month comes first, the letters' order has the months within a year.
_YEAR_LAST = TextOrder(
    "date",
    "[0-9][0-9]?[-./][0-9][0-9]?[-./][0-9]{4}( .*)?",
    f"{_part('([0-9]{4})')} * 10000 + {_part('[-./]([0-9]+)')} * 100 + {_part('([0-9]+)')}",
    _date,
)
_POWER = "[-+]?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]+)?"
_SCIENTIFIC = TextOrder(
    "amount", f"{_WORDS}{_POWER}{_WORDS}", _part(f"({_POWER})"), marker="[0-9][eE][-+][0-9]"
)
BY_LETTERS = TextOrder("spelling", "", "$v")
_READINGS = (_CLOCK, _DURATION, _YEAR_LAST, _SCIENTIFIC, *_amounts(".", ","), *_amounts(",", "."))


def order_of(texts: Sequence[str]) -> TextOrder | None:
    """The first of the orders that fit the most of these values, if that is at least half."""

    def fitting(order: TextOrder) -> int:
        # A long text is prose, and could take a pattern long to refuse.
        short = [text for text in texts if len(text) <= 60]
        if not any(re.search(order.marker, text) for text in short):
            return 0
        return sum(bool(re.fullmatch(order.pattern, text)) for text in short)

    best = max(_READINGS, key=fitting)
    return best if 0 < len(texts) <= 2 * fitting(best) else None
