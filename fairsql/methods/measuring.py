"""Measure the real rows of a plan that has been run."""

from fairsql.core.summary import Summary
from fairsql.engines.engine import Engine
from fairsql.methods.method import Problem
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.metrics.measurement import Measurement, measure
from fairsql.metrics.model_check import check_models
from fairsql.metrics.positives import label_outcome, outcome_values
from fairsql.plan.interventions import FAIR_WEIGHT
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import Execution, execute, output_rows
from fairsql.sql import syntax


def measure_output(engine: Engine, plan: Plan, execution: Execution) -> Measurement:
    columns = engine.describe(output_rows(plan, execution))[: len(plan.attributes)]
    weight = FAIR_WEIGHT if plan.weigh else plan.weight
    return measure(
        engine, execution.table, columns, plan.sensitive,
        person=execution.person, weight=weight, held_in=plan.group_columns, ids=plan.ids,
    )  # fmt: skip


def compare_models(problem: Problem, execution: Execution) -> Summary:
    """What models make of the baseline's rows, and of these."""
    engine, label = problem.catalog.engine, problem.goals.label
    baseline, is_positive = execute(engine, problem.baseline), None
    if label is not None:
        values = outcome_values(engine, syntax.column(label), baseline.table)
        if outcome := label_outcome(values, problem.model.positive):
            is_positive = outcome.test(syntax.column(label))
    before, after = (_features(problem, each) for each in (baseline, execution))
    checked = check_models(before, after, is_positive, problem.budget.seed)
    engine.drop(baseline.table)
    return checked


def _features(problem: Problem, execution: Execution) -> MeasuredTable:
    engine, plan = problem.catalog.engine, problem.baseline
    names = plan.features(problem.goals.label)
    features = tuple(c for c in engine.describe(output_rows(plan, execution)) if c.name in names)
    return MeasuredTable(
        engine, execution.table, features, plan.group_columns, plan.weight, execution.person
    )
