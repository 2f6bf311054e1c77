"""Options that take one name or several."""

from collections.abc import Iterable
from typing import TypeAlias

from fairsql.errors import OptionError

OneOrMore: TypeAlias = str | Iterable[str]


def name_tuple(value: object, option: str) -> tuple[str, ...]:
    """The names in an option, in order and without repeats."""
    if value is None:
        return ()
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(name, str) and name for name in names):
        raise OptionError(f"{option} takes a name or a list of names, not {value!r}.")
    return tuple(dict.fromkeys(map(str, names)))
