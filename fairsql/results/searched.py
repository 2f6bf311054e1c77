"""What a result of `wrangle` has under either method."""

from functools import cached_property
from typing import Any, ClassVar

from fairsql.metrics.measured_table import MeasuredTable
from fairsql.metrics.measurement import Measurement, measure
from fairsql.metrics.model_check import check_models
from fairsql.metrics.positives import label_outcome, outcome_values
from fairsql.plan.run.execution import Execution, execute
from fairsql.results.integrated import Integrated
from fairsql.sql import syntax


class Searched(Integrated):
    """One of the evaluated plans. It is run when its rows, script or figures are first needed."""

    verb: ClassVar[str] = "wrangle"

    @cached_property
    def measurement(self) -> Measurement:
        """The figures of the result's real rows."""
        columns = self._engine.describe(self._rows())
        table, person = self.execution.table, self.execution.person
        return measure(self._engine, table, columns, self.plan.sensitive, person=person)

    @cached_property
    def model_check(self) -> dict[str, Any] | None:
        """What models make of the baseline and of the result, where `model_check` was asked for."""
        if not self._arguments.get("model_check"):
            return None
        label, is_positive = self._arguments["label"], None
        baseline = execute(self._engine, self._planned.baseline)
        if label is not None:
            values = outcome_values(self._engine, syntax.column(label), baseline.table)
            if outcome := label_outcome(values, ()):
                is_positive = outcome.test(syntax.column(label))
        before, after = (self._subject(each, label) for each in (baseline, self.execution))
        checked = check_models(before, after, is_positive, self._arguments["seed"])
        self._engine.drop(baseline.table)
        return checked

    def _subject(self, execution: Execution, label: str | None) -> MeasuredTable:
        columns = self._engine.describe(syntax.select(self._visible(), execution.table))
        sensitive = self.plan.sensitive
        features = tuple(column for column in columns if column.name not in (label, *sensitive))
        return MeasuredTable(
            self._engine, execution.table, features, sensitive, person=execution.person
        )

    def _summary(self) -> dict[str, Any]:
        return {"model_check": self.model_check, **super()._summary()}
