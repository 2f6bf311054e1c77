"""What `audit` returns."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from fairsql.metrics.measured_table import MeasuredTable
from fairsql.report.audit_text import audit_text
from fairsql.results.result import Result, Writer
from fairsql.sql import syntax

if TYPE_CHECKING:
    import pyarrow as pa

WEIGHT_COLUMN = "fair_weight"


class Audited(Result):
    """`weights` gives each row's weight after reweighing, where that was asked for."""

    verb = "audit"

    def __init__(
        self,
        data: MeasuredTable,
        summary: dict[str, Any],
        options: dict[str, Any],
        weights: exp.Expr | None = None,
    ) -> None:
        self._subject, self._findings, self._given = data, summary, options
        self._weights = weights
        if weights is not None:
            taken = syntax.Names(column.name for column in data.attributes)
            summary["reweighing"]["column"] = taken.new(WEIGHT_COLUMN)

    @property
    def unmet(self) -> tuple[str, ...]:
        return tuple(self._findings["unmet"])

    def to_arrow(self) -> pa.Table:
        """The audited rows, with the column of weights after `reweigh=True`."""
        return self._subject.engine.fetch_arrow(self._rows())

    def __str__(self) -> str:
        return audit_text(self._findings)

    def _rows(self) -> exp.Query:
        columns: list[exp.Expr] = [syntax.column(c.name) for c in self._subject.attributes]
        if self._weights is not None:
            name = self._findings["reweighing"]["column"]
            columns.append(syntax.named(self._weights.copy(), name))
        return syntax.select(columns, self._subject.table)

    def _summary(self) -> dict[str, Any]:
        return copy.deepcopy(self._findings)

    def _options(self) -> dict[str, Any]:
        return dict(self._given)

    def _files(self, folder: Path) -> Mapping[str, Writer]:
        if self._weights is None:
            return {}
        return {"data.parquet": partial(self._subject.engine.write_parquet, self._rows())}
