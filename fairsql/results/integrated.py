"""The result of `integrate`: a plan, run in full."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from sqlglot import exp

from fairsql.core.text import counted
from fairsql.ledger.plan_steps import plan_ledger
from fairsql.plan.build.planner import Mapper
from fairsql.plan.compile import compiler
from fairsql.plan.decisions import decided_options, decisions
from fairsql.plan.execution import Execution, execute
from fairsql.plan.model import Plan
from fairsql.report.integrate_text import integrate_text
from fairsql.results.dataset import Dataset
from fairsql.sql import syntax
from fairsql.sql.script import RUNS_IN, Script


class Integrated(Dataset):
    """`arguments` are the verb's own, as the user gave them."""

    verb: ClassVar[str] = "integrate"

    def __init__(self, mapper: Mapper, plan: Plan, arguments: Mapping[str, Any]) -> None:
        self.plan = plan
        self._mapper = mapper
        self._arguments = arguments
        self._engine = mapper.catalog.engine

    @cached_property
    def execution(self) -> Execution:
        return execute(self._engine, self.plan)

    def __str__(self) -> str:
        return integrate_text(self.to_dict())

    def _rows(self) -> exp.Query:
        return syntax.select(self._visible(), self.execution.table)

    def _visible(self) -> list[exp.Column]:
        return list(map(syntax.column, self._mapper.target))

    def _heading(self) -> tuple[str, ...]:
        size = counted(self.execution.rows, "row")
        return (
            f"A training table of {size}, made by fairsql {self.verb}.",
            RUNS_IN,
        )

    def _build_script(self) -> Script:
        return compiler.script(self.plan, self._mapper.catalog, self._heading())

    def _summary(self) -> dict[str, Any]:
        return {
            "rows": self.execution.rows,
            "sensitive": list(self.plan.sensitive),
            "groups": dict(self.execution.groups),
            **decisions(self._mapper, self.plan),
            "conflicts": dict(self.execution.conflicts),
            "plan": self._script.outline(),
            "steps": [step.to_dict() for step in plan_ledger(self.plan, self.execution)],
        }

    def _options(self) -> dict[str, Any]:
        return {**self._arguments, **decided_options(self._mapper)}
