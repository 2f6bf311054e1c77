"""What `wrangle` asks of a method, and what a method gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from fairsql.core.summary import Summary
from fairsql.discovery.discover import Schema
from fairsql.metrics.measurement import Measurement
from fairsql.options.goals import Budget, Goals, ModelGoals
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import Execution, Untouched
from fairsql.sources.catalog import Catalog

# Is told how many more plans have been evaluated.
Progress: TypeAlias = Callable[[int], object]


@dataclass(frozen=True, eq=False)
class Problem:
    """`baseline` is the plan with no interventions."""

    catalog: Catalog
    schema: Schema
    baseline: Plan
    goals: Goals
    budget: Budget
    model: ModelGoals


class CandidatePlan(Protocol):
    """A plan, and the parts of a summary that its method can give without the engine."""

    @property
    def plan(self) -> Plan: ...

    def outline(self) -> Summary:
        """Its `rows` and scores, as the search found them."""

    def verdict(self, measured: Measurement | None) -> Summary:
        """`fair` and `unmet`. `measured` is of the plan's real rows, if it has been run."""

    def figures(self, measured: Measurement) -> Summary:
        """`best`: the measurement with its scores."""

    def model_check(self, problem: Problem, execution: Execution) -> Summary | None:
        """What models make of the baseline and of this plan, which has been run."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The plans worth choosing from.

    Attributes:
        front: The Pareto front, least biased first, with `best` on it.
        details: The summary's `method`, `goals`, `plans_evaluated` and `baseline`.
        execution: The best plan's run, where the search had a quicker way to it.
        needs_inference: Whether a job that spelled out the joins and matches would miss `best`.
        untouched: The baseline's entities, if the search has them. The caller drops their table.
    """

    front: tuple[CandidatePlan, ...]
    best: CandidatePlan
    details: Summary
    execution: Execution | None
    needs_inference: bool
    untouched: Untouched | None = None


class SearchMethod(Protocol):
    def search(self, problem: Problem, progress: Progress) -> SearchResult: ...
