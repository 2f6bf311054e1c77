"""The evaluator runs no plan, so its figures are held to those of each plan's real rows."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsql.methods.default.default_search import search
from fairsql.methods.default.evaluator import Evaluator
from fairsql.metrics.proxies import value_counter
from fairsql.options.goals import Budget, Goals
from fairsql.plan.compile import compiler
from fairsql.plan.interventions import in_order
from tests.support import reference
from tests.support.people import people, shoppers
from tests.support.plans import mapped, optimum, random_plans
from tests.support.scenarios import SPOUSE, partition, write

GOALS = Goals.parse(sensitive="sex", label="income", shares="equal")


def assert_scores_like_the_scripts(planned, seed, plans=4):
    evaluator = Evaluator.of(planned.catalog.engine, planned.baseline, GOALS, seed)
    for evaluation in evaluator.evaluate(random_plans(evaluator, plans, seed)):
        plan = planned.baseline.intervened(in_order(evaluation.interventions))
        with duckdb.connect() as connection:
            script = planned.catalog.engine.dialect.write(
                compiler.script(plan, planned.catalog, [])
            )
            rows = connection.sql(script).to_arrow_table()
        expected = reference.figures(rows.to_pandas(), ["sex"])
        measured = evaluation.measurement
        for name in ("rows", "shares", "null_ratio"):
            assert getattr(measured, name) == pytest.approx(expected[name])
        for name, strength in expected["proxies"].items():
            figures = measured.attributes[name]
            assert (figures.strength, figures.afd, figures.information) == pytest.approx(
                (strength, expected["afd"][name], expected["information"][name]), abs=1e-9
            )


@pytest.mark.slow
@pytest.mark.parametrize("max_cells", [value_counter.MAX_CELLS, 20], ids=["narrow", "wide"])
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), parts=st.integers(1, 6))
def test_random_plans_on_partitions(tmp_path_factory, monkeypatch, max_cells, seed, parts):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    table = people(900, seed, gaps=0.05)
    tables = partition(table, parts, seed, copies=SPOUSE)
    folder = write(tables, tmp_path_factory.mktemp("parts"), "parquet")
    assert_scores_like_the_scripts(mapped(folder, table.column_names, GOALS), seed)


def test_random_plans_on_keyless_files(tmp_path):
    tables = {"north": people(500, 1), "south": people(400, 2).drop_columns("height")}
    target = tables["north"].column_names
    assert_scores_like_the_scripts(mapped(write(tables, tmp_path, "parquet"), target, GOALS), 0, 8)


def test_random_plans_where_people_have_many_rows(tmp_path):
    folder = write(shoppers(), tmp_path, "parquet")
    target = ["customer_id", "sex", "aisle", "amount", "street"]
    goals = Goals.parse(sensitive="sex")
    planned = mapped(folder, target, goals, grain="orders")
    evaluator = Evaluator.of(planned.catalog.engine, planned.baseline, goals)
    plans = [p for p in random_plans(evaluator, 30, 0) if "attribute='customer_id'" not in repr(p)][
        :8
    ]
    assert len(plans) == 8
    for evaluation in evaluator.evaluate(plans):
        plan = planned.baseline.intervened(in_order(evaluation.interventions))
        rows = planned.catalog.engine.fetch_arrow(compiler.query(plan)).to_pandas()
        for name, strength in reference.figures(rows, ["sex"], "customer_id")["proxies"].items():
            assert evaluation.measurement.proxies[name] == pytest.approx(strength, abs=1e-9)


def test_random_plans_where_every_version_is_kept(tmp_path):
    table = people(600, 3)
    folder = write(partition(table, 3, 0, copies=SPOUSE), tmp_path, "parquet")
    planned = mapped(folder, table.column_names, GOALS, conflicts="keep")
    assert_scores_like_the_scripts(planned, 0, 10)


def test_plans_over_narrow_attributes_need_no_query():
    table = people(900)
    planned = mapped(partition(table, 6, 0, copies=SPOUSE), table.column_names, GOALS)
    evaluator = Evaluator.of(planned.catalog.engine, planned.baseline, GOALS)
    planned.catalog.engine.close()
    assert len(evaluator.evaluate(random_plans(evaluator, 50, 0))) == 50


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_best_of_all_plans(seed):
    table = people(1_500, seed)
    noisy = np.random.default_rng(seed).normal(table["height"].to_numpy(), 12).round()
    sources = partition(table, 3, seed, copies=SPOUSE)
    # Row numbers whose only other shared column differs are a doubt.
    joins = [(name, "row_id", "survey", "row_id", "same") for name in sources]
    sources["survey"] = pa.table({"row_id": np.arange(1, 1_501), "height": noisy})
    planned = mapped(sources, table.column_names, GOALS, joins=joins)
    engine = planned.catalog.engine
    best, plans = optimum(Evaluator.of(engine, planned.baseline, GOALS))
    found = search(Evaluator.of(engine, planned.baseline, GOALS), Budget())
    assert found.best.rank == best.rank
    assert len(found.evaluated) < plans
