"""What `tailor` returns: the rows, the bill, and every paid row that was not needed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlglot import exp

from fairsql.core.groups import Group
from fairsql.errors import FairSQLError, OptionError, SaveError
from fairsql.report.tailor_text import tailor_heading, tailor_text, unmet_sentences
from fairsql.results.dataset import Dataset
from fairsql.results.result import Writer
from fairsql.sql.script import Script
from fairsql.tailoring.purchase import Purchase
from fairsql.tailoring.receipts import Receipt, saved_receipts

if TYPE_CHECKING:
    import pyarrow as pa


class Tailored(Dataset):
    verb = "tailor"

    def __init__(self, purchase: Purchase, arguments: Mapping[str, Any]) -> None:
        self._purchase, self._arguments = purchase, arguments
        self._engine = purchase.matcher.engine

    @property
    def cost(self) -> float:
        """The total paid, with that of the runs which this one resumes."""
        return float(sum(receipt.spent for receipt in self._purchase.receipts))

    @property
    def draws(self) -> dict[str, int]:
        """The rows paid for, by source."""
        return {receipt.source: receipt.draws for receipt in self._purchase.receipts}

    @property
    def receipts(self) -> Sequence[Receipt]:
        """What `resume` goes on from."""
        return self._purchase.fingerprinted

    @property
    def shortfall(self) -> dict[str, int]:
        """The rows that each unmet count still lacks."""
        goal = self._purchase.cells.goal
        lacking = goal.counts - goal.served(self._purchase.selection.kept_cells)
        return {name: rows for name, rows in self._by_name(lacking).items() if rows > 0}

    @property
    def forecast(self) -> dict[str, Any] | None:
        """For a dry run: the expected cost of going on, its spread, and the draws by source."""
        predicted = self._purchase.forecast
        return None if predicted is None else predicted.to_dict(list(self.draws))

    @property
    def error(self) -> BaseException | None:
        """What a callable raised, if that ended the run."""
        failure = self._purchase.failure
        return failure and failure.__cause__

    @property
    def unmet(self) -> tuple[str, ...]:
        return unmet_sentences(self._outcome())

    def surplus(self) -> pa.Table:
        """The paid rows that are not in the result, with their source's name in a first column."""
        return self._engine.fetch_arrow(self._purchase.selection.surplus())

    def __str__(self) -> str:
        return tailor_text(self._summary())

    def _rows(self) -> exp.Query:
        return self._purchase.selection.rows()

    def _build_script(self) -> Script:
        return self._purchase.selection.script(tailor_heading(self._outcome()))

    def _outcome(self) -> dict[str, Any]:
        purchase, terms = self._purchase, self._purchase.terms
        cells, kept = purchase.cells, purchase.selection.kept_cells
        rows, groups = int(kept.sum()), self._by_name(cells.goal.served(kept))
        error = self.error
        return {
            "by": list(cells.attributes),
            "margins": cells.has_margins,
            "counts": self._by_name(cells.goal.counts),
            "rows": rows,
            "groups": groups,
            "shares": {name: count / rows if rows else 0.0 for name, count in groups.items()},
            "met": not self.shortfall,
            "shortfall": self.shortfall,
            "surplus": sum(receipt.taken for receipt in self._purchase.receipts) - rows,
            "cost": self.cost,
            "draws": self.draws,
            "ending": purchase.ending,
            "failed_source": purchase.failure and purchase.failure.source,
            # A callable's own message may hold a row or a secret, so it stays in `error`.
            "error": error
            and (str(error) if isinstance(error, FairSQLError) else type(error).__name__),
            "mismatch": purchase.mismatch and str(purchase.mismatch),
            "policy": purchase.policy,
            **{
                name: getattr(terms, name)
                for name in ("known", "replace", "batch", "budget", "seed")
            },
            "key": list(terms.key),
            "forecast": self.forecast,
        }

    def _summary(self) -> dict[str, Any]:
        selection, copies = self._purchase.selection, self._copies()
        sources = [
            {
                **receipt.to_dict(),
                "kept": selection.kept.get(source, Counter()).total(),
                "paid_groups": self._served(selection.paid.get(source, {})),
                "kept_groups": self._served(selection.kept.get(source, {})),
                "copy": copies.get(receipt.source),
                "notes": selection.shape.notes(receipt.source)
                if source in selection.tables
                else [],
            }
            for source, receipt in enumerate(self.receipts)
        ]
        return {**self._outcome(), "columns": list(selection.shape.outputs), "sources": sources}

    def _options(self) -> dict[str, Any]:
        return dict(self._arguments)

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        self._protect_paid_rows(folder)
        surplus = partial(self._engine.write_parquet, self._purchase.selection.surplus())
        return {**super()._files(folder), "surplus.parquet": surplus}

    def _protect_paid_rows(self, folder: Path) -> None:
        """Saving replaces a folder's result, and a callable's rows are nowhere else."""
        try:
            saved = saved_receipts(folder)
        except OptionError:
            return
        own = {receipt.source: receipt for receipt in self._purchase.receipts}
        paid = sum(receipt.draws for receipt in saved)
        if self._purchase.forecast and paid > sum(self.draws.values()):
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

    def _by_name(self, rows: Any) -> dict[str, int]:
        return dict(zip(self._purchase.cells.names, rows.tolist(), strict=True))

    def _served(self, groups: Mapping[Group, int]) -> dict[str, int]:
        cells = self._purchase.cells
        rows = np.zeros(cells.useless + 1, np.int64)
        for group, count in groups.items():
            rows[cells.of(group)] += count
        return {name: n for name, n in self._by_name(cells.goal.served(rows[:-1])).items() if n}
