"""Proxies that no single value of a column, or no single group, would show."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairsql
from fairsql.metrics.proxies import value_counter
from tests.metrics.ordered_things import WRITTEN, people
from tests.support.replay import assert_replays

NARROW_AND_WIDE = pytest.mark.parametrize("max_cells", [value_counter.MAX_CELLS, 20])


def strengths(table, sensitive="sex", **options):
    return fairsql.audit(table, sensitive=sensitive, **options).to_dict()["proxies"]


def explained(values, inside):
    """The share of the variance of being in a group that the values explain."""
    means = pd.Series(inside, dtype=float).groupby(list(map(str, values))).transform("mean")
    return means.var() / pd.Series(inside, dtype=float).var()


@NARROW_AND_WIDE
def test_a_perfect_proxy_scores_as_one_whatever_ordered_thing_it_is(monkeypatch, max_cells):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    assert {kind: s for kind, s in strengths(people(WRITTEN)).items() if s < 0.95} == {}


def test_the_same_things_score_nothing_when_the_groups_are_shuffled():
    table = people(WRITTEN)
    shuffled = np.random.default_rng(1).permutation(table["sex"].to_numpy())
    assert set(strengths(table.set_column(0, "sex", pa.array(shuffled))).values()) == {0}


@pytest.mark.parametrize(
    "max_cells", [value_counter.MAX_CELLS, pytest.param(20, marks=pytest.mark.slow)]
)
def test_the_repair_keeps_some_order_and_removes_the_proxy(monkeypatch, max_cells):
    monkeypatch.setattr(value_counter, "MAX_CELLS", max_cells)
    table = people(WRITTEN, overlap=17_000)
    result = fairsql.wrangle(table, table.column_names, sensitive="sex")
    summary, repaired = result.to_dict(), result.to_arrow()
    (chosen,) = (each for each in summary["alternatives"] if each["chosen"])
    assert result.fair
    assert chosen["loss"] == pytest.approx(summary["loss"], abs=1e-9)
    for kind in WRITTEN:
        values = repaired[kind].to_pylist()
        assert summary["baseline"]["proxies"][kind] > 0.35, kind
        assert 2 <= len(set(values)) <= 11, kind
        assert explained(values, repaired["sex"].to_numpy() == "M") < 0.26, kind
    assert repaired.schema.field("time").type == table.schema.field("time").type
    assert "POA" in repaired["stray words"].to_pylist()


@pytest.mark.slow
def test_ranges_reach_the_script_new_rows_and_models(tmp_path):
    table = people(["dollars", "letters", "time", "duration"], overlap=17_000)
    table = table.append_column("hired", pa.array(np.random.default_rng(1).random(2000) < 0.4))
    result = fairsql.wrangle(table, table.column_names, sensitive="sex", label="hired")
    kinds = {each.get("attribute"): each["kind"] for each in result.to_dict()["interventions"]}
    assert [kinds[name] for name in table.column_names[1:5]] == ["ranges", "ranges", "bin", "bin"]
    assert not any(f"'{name}'" in result.sql for name in table["letters"].to_pylist())
    assert_replays(pickle.loads(pickle.dumps(result)), tmp_path)
    again = fairsql.load_plan(tmp_path).transform(table).to_arrow()
    assert set(again["dollars"].to_pylist()) == set(result.to_arrow()["dollars"].to_pylist())


@pytest.mark.parametrize("bands", [None, [], [30, 65]])
@pytest.mark.parametrize("size", [300, 6000])
def test_birth_year_is_a_proxy_for_age_however_age_is_grouped(bands, size):
    random = np.random.default_rng(0)
    age = random.integers(18, 80, size)
    table = pa.table(
        {
            "age": age,
            "born": 2020 - age,
            "experience": age - 18 + random.normal(0, 4, size),
            "noise": random.normal(size=size),
        }
    )
    found = strengths(table, "age", **({} if bands is None else {"bands": bands}))
    assert (found["born"] > 0.95, found["experience"] > 0.6, found["noise"]) == (True, True, 0)


def test_a_copy_of_many_small_groups_is_a_proxy():
    tribe = [f"t{i % 15}" for i in range(240)]
    assert strengths(pa.table({"tribe": tribe, "copy": tribe}), "tribe") == {"copy": 1}


@pytest.mark.parametrize("sensitive", [["sex", "race"], ["sex", "old", "race"]])
def test_a_flag_for_one_intersection_is_found_and_removed(sensitive):
    random = np.random.default_rng(0)
    sex, race, old = random.random((3, 3000)) < [[0.2], [0.15], [0.5]]
    noise = {f"noise{i}": random.integers(2 + 7 * i, size=3000).astype(str) for i in range(8)}
    table = pa.table({"sex": sex, "race": race, "old": old, "flag": sex & race, **noise})
    result = fairsql.wrangle(table, ["flag", *noise], sensitive=sensitive)
    assert result.to_dict()["baseline"]["proxies"] == {"flag": 1, **dict.fromkeys(noise, 0)}
    assert result.to_arrow()["flag"].null_count == 3000
