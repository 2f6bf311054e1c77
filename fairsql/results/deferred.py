"""A part of a result that most callers never ask for, and so is not worth every caller's time.

The verbs finish everything else. These are the other members of a wrangle's front, a profile's long
lists, and the fingerprints of the tables that `tailor` drew from.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeAlias, TypeVar

from fairsql.engines.engine import Engine

_Value = TypeVar("_Value")


class Deferred(Generic[_Value]):
    """A module's function with its arguments, any of which may be deferred too. It runs once."""

    def __init__(self, engine: Engine, function: Callable[..., _Value], *arguments: object) -> None:
        self._engine, self._function, self._arguments = engine, function, arguments

    @cached_property
    def value(self) -> _Value:
        with self._engine.scope():
            return self._function(*map(value_of, self._arguments))


MaybeDeferred: TypeAlias = _Value | Deferred[_Value]


def value_of(part: MaybeDeferred[_Value]) -> _Value:
    return part.value if isinstance(part, Deferred) else part


def run_or_defer(
    now: bool, engine: Engine, function: Callable[..., _Value], *arguments: object
) -> MaybeDeferred[_Value]:
    part = Deferred(engine, function, *arguments)
    return part.value if now else part
