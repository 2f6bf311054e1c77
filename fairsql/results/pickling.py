"""Pickle a result while other threads read it."""

import io
import pickle
from typing import Any

from fairsql.engines.engine import Engine


class EngineBacked:
    """Reading a plan fills its caches, so the whole is pickled in one turn of the engine.

    The engine itself is left to the caller's pickler, which writes it once for all its results.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        pickler = _Pickler(file)
        with self.engine.scope():  # type: ignore[attr-defined]
            pickler.dump(self)
        return _restored, (file.getvalue(), pickler.engines)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.engines: list[Engine] = []

    def persistent_id(self, part: object) -> int | None:
        if not isinstance(part, Engine):
            return None
        if part not in self.engines:
            self.engines.append(part)
        return self.engines.index(part)

    def reducer_override(self, part: object) -> Any:
        if not isinstance(part, EngineBacked):
            return NotImplemented
        return object.__new__, (type(part),), dict(part.__getstate__())  # type: ignore[call-overload]


class _Unpickler(pickle.Unpickler):
    engines: list[Engine]

    def persistent_load(self, place: int) -> Engine:
        return self.engines[place]


def _restored(pickled: bytes, engines: list[Engine]) -> object:
    unpickler = _Unpickler(io.BytesIO(pickled))
    unpickler.engines = engines
    return unpickler.load()
