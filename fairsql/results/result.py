"""What every verb's result can do."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

# Writes one file at the path that it is given.
Writer: TypeAlias = Callable[[Path], object]

SUMMARY_FORMAT = 1


class Result(ABC):
    verb: ClassVar[str]
    # The job file that this result was run from, which `save` must leave as the user wrote it.
    _job_file: Path | None = None

    def to_dict(self) -> dict[str, Any]:
        """A summary that is ready for JSON. It holds counts, never individual rows."""
        return {"format": SUMMARY_FORMAT, "verb": self.verb, **self._summary()}

    def to_json(self) -> str:
        """The text of `summary.json`."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"

    def to_html(self) -> str:
        """The text of `report.html`."""
        from fairsql.report.page import report_html

        return report_html(self.to_dict(), sql=getattr(self, "sql", None), unmet=self.unmet)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the result's files in `folder`, in place of any earlier result, and return it.

        Raises:
            SaveError: The files cannot be written, or would replace a source or a file that
                fairsql did not write. The folder is then as it was.
        """
        from fairsql.results.handover import hand_over

        return hand_over(self, folder)

    @property
    def unmet(self) -> tuple[str, ...]:
        """The goals that the result misses, a sentence each. `--check` fails on any."""
        return ()

    @abstractmethod
    def __str__(self) -> str:
        """The summary for a person."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from fairsql.report.page import framed

        return framed(self.to_html())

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

    def _copies(self) -> Mapping[str, str]:
        """The Parquet copies among `_files`: a table's name to its file's name."""
        script = getattr(self, "_script", None)
        return {table.name: file for file, table in script.copied_tables.items()} if script else {}
