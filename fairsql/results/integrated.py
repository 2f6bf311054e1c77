"""The result of `integrate`: a plan, run in full."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from sqlglot import exp

from fairsql.core.text import counted
from fairsql.discovery.discover import Schema
from fairsql.ledger.plan_steps import plan_ledger
from fairsql.options.hints import Hints
from fairsql.plan.compile import compiler
from fairsql.plan.decisions import decided_options, decisions
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import Execution, execute
from fairsql.report.integrate_text import integrate_text
from fairsql.results.dataset import Dataset
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.script import RUNS_IN, Script


@dataclass(frozen=True, eq=False)
class Planned:
    """A job's baseline plan, and what it was built from."""

    catalog: Catalog
    hints: Hints
    schema: Schema
    baseline: Plan


class Integrated(Dataset):
    """`arguments` are the verb's own, as the user gave them."""

    verb: ClassVar[str] = "integrate"

    def __init__(self, planned: Planned, plan: Plan, arguments: Mapping[str, Any]) -> None:
        self.plan = plan
        self._planned = planned
        self._arguments = arguments
        self._engine = planned.catalog.engine

    @cached_property
    def execution(self) -> Execution:
        return execute(self._engine, self.plan)

    def __str__(self) -> str:
        return integrate_text(self.to_dict())

    def _rows(self) -> exp.Query:
        return syntax.select(self._visible(), self.execution.table)

    def _visible(self) -> list[exp.Column]:
        return list(map(syntax.column, self.plan.attributes))

    def _heading(self) -> tuple[str, ...]:
        size = counted(self.execution.rows, "row")
        return (
            f"A training table of {size}, made by fairsql {self.verb}.",
            RUNS_IN,
        )

    def _build_script(self) -> Script:
        return compiler.script(self.plan, self._planned.catalog, self._heading())

    def _summary(self) -> dict[str, Any]:
        return {
            "rows": self.execution.rows,
            "sensitive": list(self.plan.sensitive),
            "groups": dict(self.execution.groups),
            **decisions(self._planned.catalog, self._planned.schema, self.plan),
            "conflicts": dict(self.execution.conflicts),
            "plan": self._script.outline(),
            "steps": [step.to_dict() for step in plan_ledger(self.plan, self.execution)],
        }

    def _options(self) -> dict[str, Any]:
        planned = self._planned
        return {
            **self._arguments,
            **decided_options(planned.schema, planned.baseline, planned.hints),
        }
