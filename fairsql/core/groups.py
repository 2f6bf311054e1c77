"""A group is a tuple of sensitive values as text. Here are its label, its order and its lookup.

No two groups of the same attributes share a label, so summaries can be keyed by labels.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from fairsql.core.values import as_text, caseless, loose, untyped

# None stands for a missing value.
Group: TypeAlias = tuple[str | None, ...]
KnownGroup: TypeAlias = tuple[str, ...]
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
    return SEPARATOR.join(
        '"' + v.replace('"', '""') + '"' if needs_quotes(v) else v for v in values
    )


def group_values(label: str, attributes: int | None = None) -> KnownGroup:
    """The values behind a label. That of a single attribute is never taken apart."""
    if attributes == 1:
        return (label,)
    parts = _LABEL_PART.findall(label + SEPARATOR)
    return tuple(quoted.replace('""', '"') or bare for quoted, bare in parts)


def group_name(label: str, attributes: Sequence[str]) -> str:
    """A group as a person reads it. With no attributes, the label says all there is to say.

    >>> group_name("0", ["sex"]), group_name(UNKNOWN, ["sex"]), group_name("F & 3", ["sex", "race"])
    ('sex = 0', 'sex unknown', 'sex = F & race = 3')
    """
    if label == UNKNOWN and attributes:
        return f"{' or '.join(attributes)} unknown"
    values = group_values(label, len(attributes))
    if len(values) != len(attributes):
        return label
    return SEPARATOR.join(f"{a} = {v}" for a, v in zip(attributes, values, strict=True))


def by_name(by_label: Mapping[str, _Figure], attributes: Sequence[str]) -> dict[str, _Figure]:
    return {group_name(label, attributes): figure for label, figure in by_label.items()}


def typed_group(typed: object, attributes: int) -> KnownGroup:
    """The values in what a user typed for a group: a value, a tuple of values, or a label."""
    if isinstance(typed, tuple):
        return tuple(map(as_text, typed))
    return group_values(as_text(typed), attributes)


def find_groups(
    typed: Iterable[KnownGroup], groups: Collection[KnownGroup]
) -> dict[KnownGroup, KnownGroup]:
    """The group that each typed one means. The strictest comparison that finds any decides.

    One that fits no group, or several alike, is left out.

    >>> find_groups([("1", "f"), ("0", "f")], [("true", "F"), ("true", "M")])
    {('1', 'f'): ('true', 'F')}
    """
    found: dict[KnownGroup, KnownGroup] = {}
    left = list(typed)
    for key in (_each(str), _each(untyped), _each(caseless), _each(loose), _between_ampersands):
        alike: dict[Hashable, list[KnownGroup]] = {}
        for group in groups if left else ():
            alike.setdefault(key(group), []).append(group)
        found |= {each: alike[key(each)][0] for each in left if len(alike.get(key(each), ())) == 1}
        left = [each for each in left if key(each) not in alike]
    return found


def _each(compare: Callable[[str], Hashable]) -> Callable[[KnownGroup], Hashable]:
    return lambda group: tuple(map(compare, group))


def _between_ampersands(group: KnownGroup) -> Hashable:
    """For a label that was typed without its quotes, or without the spaces around an &."""
    return tuple(loose(part) for value in group for part in value.split("&"))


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


def labelled_totals(rows: Iterable[Sequence[Any]], attributes: int, keys: int = 0) -> list[Any]:
    """From rows of a group's values, further keys and sums, to rows that start with its label.

    They come in the groups' order, and those that lack a value are added up as the unknown group.

    >>> labelled_totals([("F", None, 1), ("F", "old", 5), (None, "old", 2)], attributes=2)
    [('F & old', 5), ('(unknown)', 3)]
    """
    totals: dict[str, dict[tuple[Any, ...], Sequence[Any]]] = {}
    for row in rows:
        own = totals.setdefault(group_label(row[:attributes]), {})
        key, sums = tuple(row[attributes : attributes + keys]), row[attributes + keys :]
        own[key] = [a + b for a, b in zip(own[key], sums, strict=True)] if key in own else sums
    return [
        (label, *key, *sums) for label, own in ordered(totals).items() for key, sums in own.items()
    ]
