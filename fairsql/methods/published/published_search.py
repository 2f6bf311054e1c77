"""The published method: Tabu search over exclusions, each plan mapped anew and run in full."""

import random
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.discovery.discover import Schema
from fairsql.discovery.relations import with_key_joins
from fairsql.errors import OptionError
from fairsql.methods.front import pareto
from fairsql.methods.method import Progress
from fairsql.methods.published.column_sets import column_sets
from fairsql.methods.published.equations import Assessment, Equations, Totals, count_totals
from fairsql.methods.published.remapping import remap
from fairsql.methods.tabu import Limits, TabuSearch
from fairsql.options.goals import Budget, Goals
from fairsql.options.published_settings import Settings
from fairsql.plan.compile.entity_sql import looked_up_field
from fairsql.plan.interventions import ExcludeJoin, Intervention, in_order
from fairsql.plan.model import Branch, Plan
from fairsql.sources.catalog import Catalog

Exclusions = frozenset[Intervention]


@dataclass(frozen=True, eq=False)
class AssessedPlan:
    """An evaluated plan."""

    interventions: Exclusions
    assessment: Assessment

    @property
    def rank(self) -> tuple[float, ...]:
        # Only `require`, which the paper lacks, can leave no rows. Their cost would be low.
        return not self.assessment.totals.rows, self.assessment.cost


@dataclass(frozen=True, eq=False)
class AssessedPlans:
    """`evaluated` is in the order of evaluation, from the baseline. `front` starts least biased."""

    equations: Equations
    evaluated: tuple[AssessedPlan, ...]
    best: AssessedPlan
    front: tuple[AssessedPlan, ...]


class Mappings:
    """DATAWRANGLING of Algorithm 2. Exclusions that lead to one mapping share one run of it."""

    def __init__(self, catalog: Catalog, schema: Schema, baseline: Plan) -> None:
        self._catalog, self._schema, self._baseline = catalog, schema, baseline
        self._totals: dict[tuple[Branch, ...], Totals] = {}
        whole = remap(catalog, schema, baseline, ())
        # The oldest DuckDB that runs a script hashes text without regard to its collation.
        is_collated = any(table.collations for table in catalog.tables.values())
        self._sets = {whole.branches: () if is_collated else column_sets(catalog.engine, whole)}
        # An exclusion blanks whole columns, so it scatters no NULLs where the baseline has none.
        self._is_scattered = bool(self._sets[whole.branches])

    def plan(self, exclusions: Exclusions) -> Plan:
        plan = remap(self._catalog, self._schema, self._baseline, exclusions)
        if self._is_scattered and plan.branches not in self._sets:
            self._sets[plan.branches] = column_sets(self._catalog.engine, plan)
        return replace(plan, subsume_by=self._sets.get(plan.branches, ()))

    def totals(self, exclusions: Exclusions) -> Totals:
        plan = self.plan(exclusions)
        if (totals := self._totals.get(plan.branches)) is None:
            totals = self._totals[plan.branches] = count_totals(self._catalog.engine, plan)
        return totals


class ExclusionMoves:
    """The neighbourhood and the judge that the Tabu search asks for."""

    def __init__(self, mappings: Mappings, equations: Equations, seed: int) -> None:
        self._mappings, self._equations = mappings, equations
        self._random = random.Random(seed)

    def evaluate(self, plans: Sequence[Exclusions]) -> list[AssessedPlan]:
        return [
            AssessedPlan(plan, self._equations.assess(self._mappings.totals(plan)))
            for plan in plans
        ]

    def neighbours(self, plan: Exclusions, outcome: AssessedPlan) -> list[Exclusions]:
        """The plan with one more exclusion. The paper gives no order, so the seed draws one."""
        offered = in_order(set(self._offers(plan, outcome.assessment)) - plan)
        self._random.shuffle(offered)
        return [plan | {exclusion} for exclusion in offered]

    def _offers(self, exclusions: Exclusions, assessment: Assessment) -> Iterator[Intervention]:
        """Section V-B: a biased output's joins, and its sensitive and proxy attributes' matches."""
        if not assessment.unmet:
            return
        plan, goals = self._mappings.plan(exclusions), self._equations.goals
        suspects = {*goals.sensitive, *(assessment.proxies if "proxy" in assessment.unmet else ())}
        held = [*plan.holdout.attributes, *filter(None, [plan.person])] if plan.holdout else []
        fixed = _fields(plan, {*plan.ids, *held})
        # Who is held out must not change from plan to plan.
        if plan.holdout and looked_up_field(plan):
            fixed |= plan.sensitive_fields
        kept = _fields(plan, {goals.label, *goals.keep, *plan.require})
        fields = _fields(plan, suspects) - kept - fixed
        paths = (s.path for s in plan.used_column_sources if s.attribute in fixed)
        needed = {join for path in paths for join in with_key_joins(path)}
        yield from (s.exclusion for s in plan.used_column_sources if s.attribute in fields)
        yield from (ExcludeJoin(join) for join in plan.joins if join not in needed)


def _fields(plan: Plan, names: Container[str | None]) -> set[str]:
    """The fields behind some attributes, with those that their aggregates read."""
    fields = {field for output in plan.outputs if output.name in names for field in output.fields}
    return fields | {
        source.attribute
        for branch in plan.branches
        for aggregation in branch.aggregations
        for name, call in aggregation.aggregates
        if name in fields
        for source in aggregation.inputs[0].column_sources
        if any(column.name == source.attribute for column in call.find_all(exp.Column))
    }


def search(
    mappings: Mappings,
    goals: Goals,
    settings: Settings,
    budget: Budget,
    progress: Progress = lambda plans: None,
) -> AssessedPlans:
    groups = list(mappings.totals(frozenset()).groups)
    if not groups:
        raise OptionError(
            f"No row has a value for {listing(goals.sensitive)}, so there are no groups. Check "
            "sensitive, require and the matches."
        )
    equations = Equations(goals, settings, goals.desired_shares(groups))
    moves = ExclusionMoves(mappings, equations, budget.seed)
    limits = Limits(budget.max_plans, settings.max_unchanged, settings.max_attempts)
    tabu = TabuSearch(moves, moves, limits, budget.seed, progress)
    best = tabu.tabu[tabu.run()]
    evaluated = tuple(tabu.tabu.values())
    return AssessedPlans(equations, evaluated, best, tuple(_front(evaluated, best)))


def _front(assessed: Sequence[AssessedPlan], best: AssessedPlan) -> list[AssessedPlan]:
    """The Pareto front of weighted bias against the null ratio, with the best plan on it."""

    def point(each: AssessedPlan) -> tuple[float, ...]:
        return each.assessment.weighted_bias, each.assessment.totals.null_ratio

    with_rows = (each for each in assessed if each.assessment.totals.rows)
    front = pareto(with_rows, lambda each: (*point(each), each is not best))
    return sorted(dict.fromkeys([*front, best]), key=point)
