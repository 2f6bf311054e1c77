"""What every verb's result can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

# Writes one file at the path that it is given.
Writer: TypeAlias = Callable[[Path], object]

SUMMARY_FORMAT = 1


class Result(ABC):
    verb: ClassVar[str]

    def to_dict(self) -> dict[str, Any]:
        """A summary that is ready for JSON. It holds counts, never individual rows."""
        return {"format": SUMMARY_FORMAT, "verb": self.verb, **self._summary()}

    @property
    def unmet(self) -> tuple[str, ...]:
        """The goals that the result misses, a sentence each. `--check` fails on any."""
        return ()

    @abstractmethod
    def __str__(self) -> str:
        """The summary for a person."""

    def __repr__(self) -> str:
        return str(self)

    @abstractmethod
    def _summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The verb's arguments, `sources` among them, with the inferred decisions filled in."""

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        """What `save` writes besides the summary, job file and report, by file name.

        `folder` is where the files will end up, which is not where they are written.
        """
        return {}
