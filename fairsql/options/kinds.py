"""The kinds of value that many options take."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias, TypeGuard, get_args

from fairsql.core.server_url import guarded
from fairsql.core.text import suggestion
from fairsql.errors import OptionError
from fairsql.options.declaration import Kind

OneOrMore: TypeAlias = str | Iterable[str]


def is_number(value: Any) -> TypeGuard[float]:
    """Whether it is a finite number. True and False are not."""
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and bool(abs(value) < math.inf)


def is_text(value: object) -> bool:
    return isinstance(value, str)


def is_list(value: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def valid_if(is_valid: Callable[[Any], bool], rule: str, syntax: str = "text") -> Kind:
    """A value that is taken as it is. `rule` follows the option's name in an error."""

    def check(value: object, option: str) -> object:
        if not is_valid(value):
            raise OptionError(f"{option} {rule}, not {value!r}.")
        return value

    return Kind(check, syntax)


def as_given(syntax: str, example: str = "") -> Kind:
    """For a value that can be checked only together with other options, or with the data."""
    return Kind(lambda value, _: guarded(value), syntax, example)


def one_of(literal: object) -> Kind:
    """The texts of a `Literal` type."""
    choices = get_args(literal)

    def check(value: object, option: str) -> object:
        if isinstance(value, str) and value in choices:
            return value
        if len(choices) == 2:
            raise OptionError(f"{option} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")
        raise OptionError(f"No {option} {value!r}. {suggestion(str(value), choices)}")

    return Kind(check, "text", "|".join(choices))


def whole_from(least: int, most: float = math.inf) -> Kind:
    return Kind(lambda value, option: whole_number(value, option, least, most), "whole_number")


def whole_number(value: object, option: str, least: int = 0, most: float = math.inf) -> int:
    if not is_number(value) or not least <= value <= most or value != int(value):
        limit = "" if most == math.inf else f" to {most:,}"
        raise OptionError(f"{option} must be a whole number from {least}{limit}, not {value!r}.")
    return int(value)


def fraction(value: object, option: str) -> float:
    if not is_number(value) or not 0 <= value <= 1:
        raise OptionError(f"{option} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def name_tuple(value: object, option: str) -> tuple[str, ...]:
    """The names in an option, in order and without repeats."""
    if value is None:
        return ()
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(name, str) and name for name in names):
        raise OptionError(f"{option} takes a name or a list of names, not {value!r}.")
    return tuple(dict.fromkeys(map(str, names)))


def one_or_list(values: tuple[object, ...]) -> object:
    return values[0] if len(values) == 1 else list(values)


SWITCH = valid_if(lambda value: isinstance(value, bool), "must be true or false", "switch")
FRACTION = Kind(fraction, "number")
NAME = valid_if(is_text, "takes one attribute's name")._replace(example="NAME")
NAMES = Kind(name_tuple, "names", "A,B", empty=tuple, written=one_or_list)
FOLDER = valid_if(
    lambda value: isinstance(value, str | os.PathLike), "is a folder's path"
)._replace(example="FOLDER", is_path=True)
