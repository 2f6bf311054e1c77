"""A wide number of a short table is summed up in numpy, to the engine's own figures."""

from contextlib import closing
from dataclasses import astuple

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.metrics.measurement import Figures
from fairsql.metrics.proxies import short_columns, value_counter
from fairsql.metrics.proxies.value_counter import CountRequest, ValueCounter
from fairsql.metrics.strata import find_strata
from fairsql.sql import syntax


def numbers(count=3_000):
    draw = np.random.default_rng(0)
    group = draw.integers(3, size=count)
    real = draw.normal(2 * group)
    columns = {
        "group": pa.array(np.array(["a", "b", "c"])[group], mask=draw.random(count) < 0.1),
        "real": real,
        "single": real.astype(np.float32),
        "tied": pa.array(real.round(2), mask=draw.random(count) < 0.2 * group),
        "lumpy": np.where(draw.random(count) < 0.6, 0, real * 1e17).astype(np.int64),
        "endless": np.where(real > 6, np.inf, real),
        "with nan": np.where(real > 6, np.nan, real),
        "narrow": group + draw.integers(3, size=count),
    }
    return pa.table(columns)


@pytest.mark.parametrize("where", [None, "narrow > 1"])
def test_figures_and_bins_are_the_engines(monkeypatch, where):
    monkeypatch.setattr(value_counter, "_CELL_BUDGET", 700)
    with closing(DuckDBEngine()) as engine:
        table, group = engine.upload(numbers(), "numbers"), syntax.column("group")
        counter = ValueCounter(
            engine, table, (group,), find_strata(engine, table, {"g": group}, None)
        )
        requests = [
            CountRequest(column, (syntax.column(column.name),), where=where and syntax.fill(where))
            for column in engine.describe(syntax.fill_query("FROM $t", t=syntax.table(table)))[1:]
        ]
        found = counter.counts(requests)
        monkeypatch.setattr(short_columns, "NUMBER_TYPES", ())
        expected = counter.counts(requests)
    assert [each.values is None for each in expected] == [True] * 6 + [False]
    for ours, theirs in zip(found, expected, strict=True):
        assert astuple(Figures.of(ours)) == pytest.approx(astuple(Figures.of(theirs)), rel=1e-12)
        assert sorted(ours.repeats[1:][ours.rows_by_value[1:] > 0]) == sorted(
            theirs.repeats[1:][theirs.rows_by_value[1:] > 0]
        )
        if theirs.wide_bins:
            assert str(ours.wide_bins.labels) == str(theirs.wide_bins.labels)
            for part in ("value", "stratum", "rows"):
                assert list(getattr(ours.wide_bins, part)) == list(getattr(theirs.wide_bins, part))


@pytest.mark.slow
def test_a_search_over_rows_as_cells_finds_the_same_plans(monkeypatch):
    table = numbers().drop_columns(["with nan"])
    table = table.append_column("id", pa.array(range(len(table))))
    parts = {"most": table[:2_000], "rest": table[2_000:]}
    monkeypatch.setattr(value_counter, "FEW_CELLS", 100)

    def job():
        target, shares = table.column_names[:-1], {"a": 0.4}
        return fairsql.wrangle(parts, target, sensitive="group", shares=shares, proxy_threshold=0.5)

    found = job()
    monkeypatch.setattr(short_columns, "NUMBER_TYPES", ())
    assert found.plan.cap
    assert found.plan.coarsenings
    assert found.to_dict() == job().to_dict()


@pytest.mark.parametrize("budget", [5_000_000, pytest.param(700, marks=pytest.mark.slow)])
@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_a_bin_shows_zero_alike_whichever_sign_it_has(monkeypatch, budget, zero):
    monkeypatch.setattr(value_counter, "_CELL_BUDGET", budget)
    draw = np.random.default_rng(0)
    group = draw.integers(2, size=4_000)
    score = np.where(draw.random(4_000) < 0.45, zero, draw.normal(2.4 * group - 1.2))
    result = fairsql.wrangle(pa.table({"g": group, "x": score}), ["g", "x"], sensitive="g")
    (shown,) = result.to_dict()["interventions"]
    assert "0.0" in shown["edges"] + shown["medians"]
    assert "-0.0" not in shown["edges"] + shown["medians"]
