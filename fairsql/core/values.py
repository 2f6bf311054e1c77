"""Which of a column's values a user means. A column's values are held as the engine's text."""

import re
from collections.abc import Collection
from decimal import Decimal, InvalidOperation

_ZEROS_AFTER_POINT = re.compile(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$")


def as_text(value: object) -> str:
    """A Python value as the engine writes it."""
    # NumPy's truth values are no instances of bool, and NumPy is too slow to import here.
    is_truth = type(value).__name__ in ("bool", "bool_")
    return str(value).lower() if is_truth else str(value)


def plain_number(text: str) -> str:
    """The same text for 1, 1.0 and 1.00."""
    return _ZEROS_AFTER_POINT.sub(r"\1\2", text)


def untyped(value: object) -> str:
    """One text for a value, whichever type a file, a frame or a Python call gave it.

    >>> {untyped(one) for one in (1, "1", 1.0, True, "TRUE")}, untyped("2020-01-01 00:00:00")
    ({'1'}, '2020-01-01')
    """
    text = as_text(value)
    truth = {"true": "1", "false": "0"}.get(text.lower())
    return truth or plain_number(text.removesuffix(" 00:00:00"))


def caseless(value: object) -> str:
    """`untyped`, and blind to case and padding too."""
    return untyped(as_text(value).strip()).casefold()


def loose(value: object) -> Decimal | str:
    """`caseless`, and blind to how a number is written too: 7, 007 and 7e0 are one."""
    text = caseless(value)
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def find_values(typed: Collection[object], values: Collection[str]) -> tuple[str, ...]:
    """All the values that a user means, as a label may have both Yes and yes."""
    for compare in (caseless, loose):
        wanted = set(map(compare, typed))
        if found := tuple(value for value in values if compare(value) in wanted):
            return found
    return ()
