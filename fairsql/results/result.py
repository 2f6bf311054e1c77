"""What every verb's result can do."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from typing import Any

from fairsql.core.masking import Mask
from fairsql.core.progress import stage
from fairsql.core.summary import SUMMARY_FORMAT, Summary
from fairsql.core.text import printable, printable_lines
from fairsql.options.job_file import Job
from fairsql.report.opening.made_from import made_from
from fairsql.results.deferred import MaybeDeferred, value_of
from fairsql.results.files import JOB, REPORT, SUMMARY, Writer, text_writer
from fairsql.results.rerun import SavedJob, saved_job


def _today() -> date:
    """`SOURCE_DATE_EPOCH` is the usual way to ask a program for the same bytes on any day."""
    pinned = os.environ.get("SOURCE_DATE_EPOCH", "")
    return (
        datetime.fromtimestamp(int(pinned), UTC) if pinned.isdecimal() else datetime.now()
    ).date()


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("fairsql")


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """`job` gives the result again. Its `file`, if any, is the job file that was run.

    All that is shared is made from `_summary` and `_shown_sql`, which `mask` has been through.
    The `day` of the run is in no summary or script, which are the same for the same inputs.
    """

    job: Job
    summary: MaybeDeferred[Summary]
    mask: MaybeDeferred[Mask] = field(default=Mask(), kw_only=True)
    day: date = field(default_factory=_today, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """A summary that is ready for JSON. It holds counts, never individual rows."""
        return self._summary()

    def to_json(self) -> str:
        """The text of `summary.json`."""
        return json.dumps(self._summary(), indent=2, ensure_ascii=False) + "\n"

    def to_html(self) -> str:
        """The text of `report.html`."""
        from fairsql.report.page import report_html  # Only a report needs Jinja.

        return report_html(self._summary(), sql=self._shown_sql(), day=self.day)

    @stage("Saving")
    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the result's files in `folder`, in place of any earlier result, and return it.

        Raises:
            SaveError: The files cannot be written, or would replace a source or a file that
                fairsql did not write. The folder is then as it was.
        """
        # Only saving needs TOML and a lock.
        from fairsql.options.job_writing import job_text
        from fairsql.results.saving import Destination, output_folder

        place = output_folder(folder)
        saved = self._saved_job(place)
        texts = {JOB: job_text(saved.job, place), REPORT: self.to_html(), SUMMARY: self.to_json()}
        files = {name: text_writer(text) for name, text in texts.items()}
        destination = Destination(place, saved.reads, self.job.file)
        destination.write({**self._files(place), **saved.files, **files})
        return place

    @property
    def unmet(self) -> tuple[str, ...]:
        """The goals that the result misses, a sentence each. `--check` fails on any."""
        return ()

    @abstractmethod
    def _text(self) -> str:
        """The summary for a person."""

    def __str__(self) -> str:
        summary = self._printed_summary()
        made = printable(made_from(summary, self.day))
        return f"{printable_lines(self._text())}\n\n{made}"

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from fairsql.report.page import framed

        return framed(self.to_html())

    def _summary(self) -> dict[str, Any]:
        shared: dict[str, Any] = value_of(self.mask).summary(self._whole_summary())
        return shared

    def _printed_summary(self) -> Summary:
        """As much of the summary as its text needs."""
        return self._summary()

    def _whole_summary(self) -> dict[str, Any]:
        return {**self._stamp(), **value_of(self.summary)}

    def _stamp(self) -> dict[str, Any]:
        return {"format": SUMMARY_FORMAT, "verb": self.job.verb, "version": _version()}

    def _shown_sql(self) -> str | None:
        """The script, as the report shows it."""
        return None

    def _saved_job(self, folder: Path) -> SavedJob:
        return saved_job(self.job, folder, None, {}, {}, {})

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        """What `save` writes besides the summary, job file and report, by file name.

        `folder` is where the files will end up, which is not where they are written.
        """
        return {}
