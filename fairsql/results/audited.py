"""What `audit` returns."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.report.audit_text import audit_text
from fairsql.results.files import DATA, REPAIR_SCRIPT, Writer, rows_writer, text_writer
from fairsql.results.pickling import EngineBacked
from fairsql.results.result import Result
from fairsql.results.rows import HasRows, with_durations
from fairsql.sharing.audit_mask import without_means_of_few

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False, repr=False)
class Audited(Result, HasRows, EngineBacked):
    engine: Engine
    rows: exp.Query

    @property
    def unmet(self) -> tuple[str, ...]:
        return tuple(self._summary()["unmet"])

    def to_dict(self) -> dict[str, Any]:
        """The summary. Unlike `to_json`, it hides no value or mean, so its SQL can be run."""
        return copy.deepcopy(self._whole_summary())

    def to_arrow(self) -> pa.Table:
        """The audited rows, with the column of weights after `reweigh=True`."""
        with self.engine.scope():
            return with_durations(self.engine.fetch_arrow(self.rows.copy()))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        with self.engine.scope():
            return super().save(folder)

    def _summary(self) -> dict[str, Any]:
        return without_means_of_few(super()._summary())

    def _text(self) -> str:
        return audit_text(self._summary())

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        summary, files = self._whole_summary(), {}
        if summary["reweighing"]:
            files[DATA] = rows_writer(self.engine, self.rows)
        if repair := summary["repair"]:
            # Like the job file, it is for the data's owner, and hides no value.
            files[REPAIR_SCRIPT] = text_writer(f"{repair['query']}\n")
        return files
