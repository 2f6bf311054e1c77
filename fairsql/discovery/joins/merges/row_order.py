"""Columns that follow from a row's number. Strangers agree on those if their files are alike."""

import re
import statistics
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby, pairwise

# Months, weekdays and the arms of a trial come in this many blocks or turns at most.
_MOST_STEPS = 12
_ROWS_PER_STEP = 2
_LAST_DIGITS = re.compile(r"[0-9]{1,15}$")


def follows_row_order(numbers: Sequence[int], values: Sequence[str]) -> bool:
    """Whether the values come in a few blocks, take turns, or rise in even steps.

    `numbers` are those of their rows, in rising order.

    >>> [follows_row_order(range(8), values) for values in ("FFFMMMMM", "abababab", "FMMFFFMF")]
    [True, True, False]
    """
    most = min(_MOST_STEPS, len(values) // _ROWS_PER_STEP)
    if sum(1 for _ in groupby(values)) == len(set(values)) <= most:
        return True
    rows = list(zip(numbers, values, strict=True))
    for turn in range(2, most + 1):
        places = {number % turn for number in numbers}
        if len({(number % turn, value) for number, value in rows}) == len(places):
            return True
    amounts = [amount for value in values if (amount := _amount(value)) is not None]
    return len(amounts) == len(values) and _is_even(numbers, amounts)


def _is_even(numbers: Sequence[int], amounts: Sequence[float]) -> bool:
    """Whether they stay within their least step of a straight line, as a calendar's days do."""
    steps = [high - low for low, high in pairwise(sorted(set(amounts)))]
    if len(steps) < 2 or len(set(numbers)) < 2:
        return False
    slope, start = statistics.linear_regression(numbers, amounts)
    errors = (abs(start + slope * n - amount) for n, amount in zip(numbers, amounts, strict=True))
    return max(errors) < 0.75 * min(steps)


def _amount(value: str) -> float | None:
    """A date, or the number that a value such as `P017` ends in."""
    with suppress(ValueError):
        return (datetime.fromisoformat(value).replace(tzinfo=None) - datetime.min).total_seconds()
    digits = _LAST_DIGITS.search(value.removesuffix(".0"))
    return float(digits[0]) if digits else None
