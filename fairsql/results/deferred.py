"""A part of a result that most callers never ask for, and so is not worth every caller's time.

The verbs finish everything else. These are the other members of a wrangle's front, a profile's long
lists, and the fingerprints of the tables that `tailor` drew from.
"""

from collections.abc import Callable, Mapping
from typing import Generic, TypeAlias, TypeVar

from fairsql.engines.engine import Engine

_Value = TypeVar("_Value")


class Deferred(Generic[_Value]):
    """A module's function with its arguments, any of which may be deferred too.

    It runs once, whichever threads ask. It is pickled as its value if it has one, and otherwise as
    the function and arguments.
    """

    def __init__(self, engine: Engine, function: Callable[..., _Value], *arguments: object) -> None:
        self._engine, self._function, self._arguments = engine, function, arguments
        self._done: list[_Value] = []

    @property
    def value(self) -> _Value:
        with self._engine.scope():
            if not self._done:
                self._done.append(self._function(*map(value_of, self._arguments)))
        return self._done[0]

    def __reduce__(self) -> tuple[object, ...]:
        call = (value_of, *self._done) if self._done else (self._function, *self._arguments)
        return Deferred, (self._engine, *call)


MaybeDeferred: TypeAlias = _Value | Deferred[_Value]


def value_of(part: MaybeDeferred[_Value]) -> _Value:
    return part.value if isinstance(part, Deferred) else part


def run_or_defer(
    now: bool, engine: Engine, function: Callable[..., _Value], *arguments: object
) -> MaybeDeferred[_Value]:
    part = Deferred(engine, function, *arguments)
    return part.value if now else part


def finished(parts: Mapping[str, object]) -> dict[str, object]:
    """The parts with nothing left to compute, where their arguments are not fit for a pickle."""
    return {name: value_of(part) for name, part in parts.items()}
