"""What `tailor` returns: the rows, the bill, and every paid row that was not needed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from fairsql.core.portability import can_pickle
from fairsql.core.summary import Summary
from fairsql.errors import OptionError, SaveError
from fairsql.report.tailor_text import tailor_text, unmet_sentences
from fairsql.results.dataset import Dataset
from fairsql.results.deferred import MaybeDeferred, finished, value_of
from fairsql.results.files import SURPLUS, Writer, rows_writer
from fairsql.tailoring.journal import discard
from fairsql.tailoring.receipts import Receipt, saved_receipts

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False, repr=False)
class Tailored(Dataset):
    """The rows that were kept, and what was paid for them.

    Attributes:
        cost: The total paid, with that of the runs which this one resumes.
        draws: The rows paid for, by source.
        forecast: For a dry run: the expected cost of going on, its spread, and the draws by source.
        error: What a callable raised, if that ended the run.
        outcome: The summary without its columns and sources.
        receipts: What `resume` goes on from.
        journal: The file that holds the callables' rows until they are saved.
    """

    cost: float
    draws: dict[str, int]
    forecast: dict[str, Any] | None
    error: BaseException | None
    outcome: MaybeDeferred[Summary]
    receipts: MaybeDeferred[Sequence[Receipt]]
    surplus_rows: MaybeDeferred[exp.Query]
    journal: Path | None
    unaligned: MaybeDeferred[str | None]

    @property
    def mismatch(self) -> str | None:
        """Why the callables' columns stand as they came, with the values that summaries omit."""
        return value_of(self.unaligned)

    @property
    def shortfall(self) -> dict[str, int]:
        """The rows that each unmet count still lacks."""
        return dict(value_of(self.outcome)["shortfall"])

    @property
    def unmet(self) -> tuple[str, ...]:
        return unmet_sentences(value_of(self.outcome))

    def surplus(self) -> pa.Table:
        """The paid rows that are not in the result, with their source's name in a first column."""
        with self.engine.scope():
            return self.engine.fetch_arrow(value_of(self.surplus_rows).copy())

    def save(self, folder: str | os.PathLike[str]) -> Path:
        place = super().save(folder)
        if not self.forecast:
            discard(self.journal)
        return place

    def _text(self) -> str:
        return tailor_text(self._summary())

    def __getstate__(self) -> dict[str, object]:
        """The purchase holds the user's callables, which stay behind."""
        error = self.error
        if not can_pickle(error):
            error = RuntimeError(f"{type(error).__name__}: {error}")
        return {**finished(dict(vars(self))), "error": error}

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        self._protect_paid_rows(folder)
        surplus = rows_writer(self.engine, value_of(self.surplus_rows))
        return {**super()._files(folder), SURPLUS: surplus}

    def _protect_paid_rows(self, folder: Path) -> None:
        """Saving replaces a folder's result, and a callable's rows are nowhere else."""
        try:
            saved = saved_receipts(folder)
        except OptionError:
            return
        own = {receipt.source: receipt for receipt in value_of(self.receipts)}
        paid = sum(receipt.draws for receipt in saved)
        if self.forecast and paid > sum(self.draws.values()):
            raise SaveError(
                f"{folder} holds rows that were paid for, and a dry run has none to put in their "
                "place. Name another folder."
            )
        for receipt in saved:
            if receipt.copy is not None and not receipt.is_continued_by(own.get(receipt.source)):
                raise SaveError(
                    f"{folder} holds the only copy of {receipt.taken:,} rows that were bought from "
                    f"{receipt.source!r}, and this result does not have them. Name another folder."
                )
