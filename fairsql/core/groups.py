"""A group is a tuple of sensitive values as text. Here are its label, its order and its lookup.

No two groups of the same attributes share a label, so summaries can be keyed by labels.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar

from fairsql.core.values import COMPARISONS, as_text

# None stands for a missing value.
Group: TypeAlias = tuple[str | None, ...]
_Figure = TypeVar("_Figure")

SEPARATOR = " & "
# The label of the rows that lack a sensitive value.
UNKNOWN = "(unknown)"

_LABEL_PART = re.compile(r'(?:"((?:[^"]|"")*)"|(.*?)) & ', re.DOTALL)
_LEADING_NUMBER = re.compile(r"(under )?(-?\d+(\.\d+)?)")


def needs_quotes(value: str) -> bool:
    """Whether a value could be misread among the others of an intersection."""
    return SEPARATOR in f" {value} " or value.startswith('"')


def group_label(group: Sequence[str | None]) -> str:
    """
    >>> group_label(["F", "Sales"]), group_label(["F", "R & D"]), group_label(["R & D"])
    ('F & Sales', 'F & "R & D"', 'R & D')
    """
    values = [value for value in group if value is not None]
    if not values or len(values) < len(group):
        return UNKNOWN
    if len(values) == 1:
        return values[0]
    return SEPARATOR.join('"' + v.replace('"', '""') + '"' if needs_quotes(v) else v for v in values)


def group_values(label: str, attributes: int | None = None) -> tuple[str, ...]:
    """The values behind a label. That of a single attribute is never taken apart."""
    if attributes == 1:
        return (label,)
    parts = _LABEL_PART.findall(label + SEPARATOR)
    return tuple(quoted.replace('""', '"') or bare for quoted, bare in parts)


def typed_group(typed: object, attributes: int) -> tuple[str, ...]:
    """The values in what a user typed for a group: a value, a tuple of values, or a label."""
    if isinstance(typed, tuple):
        return tuple(map(as_text, typed))
    return group_values(as_text(typed), attributes)


def find_group(typed: object, labels: Iterable[str], attributes: int) -> str | None:
    """The label of the one group that a user means, by the strictest comparison that finds any.

    >>> find_group((1, "f"), ["true & F", "true & M"], 2)
    'true & F'
    """
    groups = {label: group_values(label, attributes) for label in labels}
    wanted = typed_group(typed, attributes)
    if len(wanted) != attributes:
        # Quotes, and the spaces around an &, may be left out where only one group fits.
        wanted = _between_ampersands(wanted)
        groups = {label: _between_ampersands(group) for label, group in groups.items()}
    for compare in COMPARISONS:
        key = list(map(compare, wanted))
        if alike := [label for label, group in groups.items() if list(map(compare, group)) == key]:
            return alike[0] if len(alike) == 1 else None
    return None


def _between_ampersands(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split("&"))


def group_order(group: Sequence[str | None]) -> list[tuple[int, float, str]]:
    """A sort key: numbers and bands by size, then other text, and a missing value last."""
    return list(map(_value_order, group))


def _value_order(value: str | None) -> tuple[int, float, str]:
    if value is None or value == UNKNOWN:
        return 3, 0, ""
    if number := _LEADING_NUMBER.match(value):
        return 0 if number[1] else 1, float(number[2]), value
    return 2, 0, value


def in_order(labels: Iterable[str]) -> list[str]:
    """
    >>> in_order(["10", UNKNOWN, "other", "9", "2"])
    ['2', '9', '10', 'other', '(unknown)']
    """
    return sorted(labels, key=lambda label: (group_order(group_values(label)), label))


def ordered(by_label: Mapping[str, _Figure]) -> dict[str, _Figure]:
    return {label: by_label[label] for label in in_order(by_label)}
