"""Models fitted to made-up tables whose best possible scores are known."""

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.metrics.model_check import check_models
from fairsql.sources.loading import load
from fairsql.sql import syntax

ROWS = 3000


def test_removing_a_proxy_can_make_the_model_less_fair():
    # The score is marked down for women, and the title is what lets a model correct for that.
    draw = np.random.default_rng(0)
    female, merit = draw.random(ROWS) < 0.5, draw.normal(size=ROWS)
    rows = {"sex": female, "title": np.where(female, "Ms", "Mr"), "score": merit - female}
    result = fairsql.audit(
        pa.table({**rows, "hired": merit > 0}), sensitive="sex", label="hired", model_check=True
    )
    check = result.to_dict()["model_check"]
    assert check["removed"] == ["title"]
    assert check["before"]["adversary_auc"] == 1
    assert check["before"]["statistical_parity_difference"] < 0.05
    # Two unit normals one apart: an AUC of 0.76, and a gap of 0.38 at the midpoint.
    assert check["after"]["adversary_auc"] == pytest.approx(0.76, abs=0.04)
    assert check["after"]["statistical_parity_difference"] == pytest.approx(0.38, abs=0.05)
    assert "less fair" in str(result)


def test_any_two_tables_are_scored_on_rows_that_the_models_have_not_seen():
    draw = np.random.default_rng(1)
    noise = {f"x{i}": draw.normal(size=600) for i in range(8)}
    sparse = pa.array([1.0] + [None] * 599)
    rows = pa.table({"g": draw.integers(3, size=600), "y": draw.integers(2, size=600), **noise})
    rows = rows.append_column("sparse", sparse)
    catalog = load({"before": rows, "after": rows[::-1]})
    before, after = (
        MeasuredTable(catalog.engine, table.name, table.columns[2:], ("g",))
        for table in catalog.tables.values()
    )
    check = check_models(before, after, syntax.column("y"))
    assert check["before"] == check["after"]
    assert check["before"]["adversary_auc"] < 0.6
    assert check["before"]["accuracy"] < 0.57


def test_too_few_rows_give_no_scores():
    rows = pa.table({"sex": ["F", "M"] * 5, "x": range(10), "y": [0, 0, 1, 1, 1] * 2})
    result = fairsql.audit(rows, sensitive="sex", label="y", model_check=True)
    scores = result.to_dict()["model_check"]["before"]
    assert (scores["adversary_auc"], scores["accuracy"]) == (None, None)
