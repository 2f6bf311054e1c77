"""Which of a column's values a user means. A column's values are held as the engine's text."""

import re
from collections.abc import Callable, Hashable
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


def loose(value: object) -> Decimal | str:
    """`untyped`, and also blind to case, padding and how a number is written."""
    text = untyped(as_text(value).strip()).casefold()
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


# Ways to compare a typed value with real ones. The first that finds any decides.
COMPARISONS: tuple[Callable[[object], Hashable], ...] = (as_text, untyped, loose)
