"""However a run ends, the user has every paid row and can go on."""

import json
from collections import Counter

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import fairsql
from fairsql.tailoring import collection
from fairsql.tailoring.policies import lp_policy

JOB = {"by": "sex", "counts": {"F": 100, "M": 100}}
SKEWED = {"F": 0.15, "M": 0.75, "X": 0.1}


def in_hand(result):
    return sorted([*result.to_arrow()["id"].to_pylist(), *result.surplus()["id"].to_pylist()])


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    ("trouble", "budget", "ending"),
    [
        ({}, 300, "budget"),
        ({"stock": 300}, None, "dry"),
        ({"fails": ConnectionError("token=secret"), "after": 300}, None, "failed"),
        ({"fails": SystemExit(1), "after": 300}, None, "failed"),
        ({"fails": StopIteration(), "after": 300}, None, "dry"),
        ({"fails": KeyboardInterrupt(), "after": 300}, None, "interrupted"),
    ],
)
def test_a_run_that_ends_early_keeps_its_rows_and_resumes(
    api, tmp_path, trouble, budget, ending, saved
):
    vendor = api(SKEWED, **trouble)
    first = fairsql.tailor({"api": vendor}, budget=budget, **JOB)
    women = sum(row["sex"] == "F" for row in vendor.sold)
    assert (first.to_dict()["ending"], first.shortfall) == (ending, {"F": 100 - women})
    assert f"F by {100 - women}" in first.unmet[0]
    assert first.error is (vendor.fails if ending == "failed" else None)
    assert "secret" not in json.dumps(first.to_dict()) + first.sql
    assert in_hand(first) == vendor.ids

    vendor.stock = vendor.fails = None
    second = fairsql.tailor({"api": vendor}, resume=first.save(tmp_path) if saved else first, **JOB)
    assert not second.unmet
    assert in_hand(second) == vendor.ids
    assert second.cost == len(vendor.sold)
    second.save(tmp_path)
    files = [parquet.read_table(tmp_path / name) for name in ("data.parquet", "surplus.parquet")]
    assert sorted(row for file in files for row in file["id"].to_pylist()) == vendor.ids


@pytest.mark.parametrize("replace", [False, True])
def test_tables_resume_without_paying_twice(people, tmp_path, replayed, replace):
    sources = {"a": people(F=80, M=400), "b": people(F=90, M=100)}
    first = fairsql.tailor(sources, costs={"b": 2}, budget=150, replace=replace, **JOB)
    first.save(tmp_path / "first")
    second = fairsql.tailor(
        sources, costs={"b": 3}, resume=tmp_path / "first", seed=5, replace=replace, **JOB
    )
    more = {name: second.draws[name] - first.draws[name] for name in sources}
    assert second.cost == first.cost + more["a"] + 3 * more["b"]
    assert set(in_hand(first)) < set(in_hand(second))
    assert replace or len(set(in_hand(second))) == sum(second.draws.values())
    assert replayed(second) == second.to_arrow()
    assert fairsql.tailor(sources, resume=second, **JOB).draws == second.draws


def test_resuming_can_replace_a_callable_and_use_its_surplus(people, api):
    vendor = api(SKEWED)
    first = fairsql.tailor({"api": vendor}, budget=300, **JOB)
    second = fairsql.tailor(
        {"table": people(F=200)}, by="sex", counts={"F": 100, "X": 20}, resume=first
    )
    assert second.draws == {"table": first.shortfall["F"], "api": 300}
    assert Counter(second.to_arrow()["sex"].to_pylist()) == {"F": 100, "X": 20}


def test_resuming_refuses_a_table_that_is_gone_or_has_changed(people):
    source = people(F=100, M=100)
    first = fairsql.tailor({"a": source}, budget=50, **JOB)
    with pytest.raises(fairsql.OptionError, match="Pass it among the sources"):
        fairsql.tailor({"b": source}, resume=first, **JOB)
    for changed in (people(F=150, M=150), source.take(list(range(199, -1, -1)))):
        with pytest.raises(fairsql.SourceError, match="as it was"):
            fairsql.tailor({"a": changed}, resume=first, **JOB)
    with pytest.raises(fairsql.OptionError, match="has cost 50"):
        fairsql.tailor({"a": source}, resume=first, budget=40, **JOB)


def test_saving_does_not_replace_the_only_copy_of_paid_rows(api, tmp_path):
    first = fairsql.tailor({"api": api(SKEWED)}, budget=50, **JOB)
    first.save(tmp_path)
    with pytest.raises(fairsql.SaveError, match="only copy of 50 rows"):
        fairsql.tailor({"api": api(SKEWED, first_id=5)}, budget=60, **JOB).save(tmp_path)


def test_a_dry_run_is_not_saved_over_paid_rows(people, tmp_path):
    source = people(F=150, M=150)
    fairsql.tailor(source, **JOB).save(tmp_path)
    with pytest.raises(fairsql.SaveError, match="a dry run has none"):
        fairsql.tailor(source, dry_run=True, **JOB).save(tmp_path)


@pytest.mark.parametrize("policy", ["lp", "dp", "ratio", "ucb", "epsilon", "random"])
@pytest.mark.parametrize(("budget", "batch"), [(0, None), (0.3, None), (20, None), (20, 16)])
def test_the_budget_is_used_and_never_exceeded(people, policy, budget, batch):
    sources = {"a": people(F=20, M=400), "b": people(F=300, M=100)}
    costs = {"a": 0.1, "b": 0.7}
    result = fairsql.tailor(sources, costs=costs, budget=budget, batch=batch, policy=policy, **JOB)
    assert budget - 0.1 * (batch or 1) < result.cost <= budget
    assert result.to_dict()["ending"] == "budget"


def test_unknown_tables_that_fall_short_give_what_they_have(people):
    result = fairsql.tailor({"a": people(F=30, M=200), "b": people(F=5)}, known=False, **JOB)
    assert (result.shortfall, result.draws) == ({"F": 65}, {"a": 230, "b": 5})


def test_other_sources_go_on_when_one_runs_dry(people, api):
    sources = {"api": api({"F": 1.0}, stock=30), "empty": lambda n: None, "t": people(F=99, M=150)}
    result = fairsql.tailor(sources, costs={"t": 9}, **JOB)
    assert (result.draws["api"], result.draws["empty"], result.unmet) == (30, 0, ())


def test_a_callable_that_never_gives_the_group_is_given_up(api):
    result = fairsql.tailor({"api": api({"M": 1.0})}, by="sex", counts={"Femal": 5})
    assert result.to_dict()["ending"] == "barren"
    assert result.cost < 1.3 * collection.PATIENCE


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_trouble_in_the_policy_keeps_the_rows(api, monkeypatch, error):
    vendor, order = api(SKEWED), lp_policy.LinearProgramme.order

    def failing(policy, now):
        if len(vendor.sold) > 50:
            raise error
        return order(policy, now)

    monkeypatch.setattr(lp_policy.LinearProgramme, "order", failing)
    result = fairsql.tailor({"api": vendor}, **JOB)
    assert result.unmet
    assert in_hand(result) == vendor.ids


def test_rows_that_a_generator_yields_before_it_raises_are_kept():
    def vendor(n):
        yield from ({"id": number, "sex": "F"} for number in range(3))
        raise TimeoutError

    assert in_hand(fairsql.tailor([vendor], batch=10, **JOB)) == [0, 1, 2]


def test_a_first_request_that_fails_gives_an_empty_result(api, replayed):
    result = fairsql.tailor({"api": api(SKEWED, fails=OSError())}, **JOB)
    assert (result.cost, len(replayed(result)), result.shortfall) == (0, 0, JOB["counts"])


@pytest.mark.parametrize("junk", ["Too many requests", 429, [1, 2], {"a": [1], "b": [1, 2]}])
def test_a_reply_that_is_not_rows_ends_the_run_and_spares_the_earlier_ones(api, junk):
    vendor = api(SKEWED)
    result = fairsql.tailor({"api": lambda n: junk if vendor.sold else vendor(n)}, batch=9, **JOB)
    assert (result.to_dict()["ending"], result.cost, in_hand(result)) == ("failed", 9, vendor.ids)


def test_rows_without_the_group_are_kept_and_end_the_run():
    result = fairsql.tailor({"api": lambda n: [{"id": 7, "price": 1.5}] * n}, batch=4, **JOB)
    assert (result.cost, in_hand(result)) == (4, [7] * 4)
    assert "matches 'sex'" in result.unmet[0]


@pytest.mark.parametrize(
    "frame",
    [
        pa.Table.from_pylist,
        pa.RecordBatch.from_pylist,
        pl.DataFrame,
        lambda rows: pl.DataFrame(rows).cast({"sex": pl.Categorical}),
        lambda rows: pd.DataFrame(rows, index=[9] * len(rows)).astype({"sex": "category"}),
        lambda rows: pa.Table.from_pylist(rows).to_pydict(),
        iter,
    ],
)
def test_a_callable_may_return_any_frame(api, frame):
    vendor = api(SKEWED)
    result = fairsql.tailor({"api": lambda n: frame(vendor(n))}, by="sex", counts={"F": 5, "M": 9})
    assert (result.to_arrow().column_names, result.unmet) == (["id", "sex"], ())
    assert in_hand(result) == vendor.ids


def test_replies_may_change_their_columns_and_types():
    notes = iter([None, 1, 2.5, "x", 2**70, [1]])
    result = fairsql.tailor(
        {"api": lambda n: [{"sex": "F", "note": next(notes)}]}, by="sex", counts={"F": 6}, batch=1
    )
    assert result.to_arrow()["note"].to_pylist() == [None, "1", "2.5", "x", str(2**70), "[1]"]


def test_a_reply_longer_than_the_order_is_kept_but_not_charged(api):
    vendor = api({"F": 1.0})
    result = fairsql.tailor({"api": lambda n: vendor(30)}, batch=10, budget=20, **JOB)
    assert (result.cost, in_hand(result)) == (20, vendor.ids)


def test_a_callable_of_another_shape_is_matched_as_its_rows_arrive(people, api, replayed):
    vendor = api({"F": 0.5, "M": 0.5})
    sources = {
        "table": people(Female=20, Male=200),
        "api": lambda n: [{"ID": row["id"], "Sex": row["sex"]} for row in vendor(n)],
    }
    result = fairsql.tailor(sources, by="sex", counts={"Female": 40, "Male": 40}, batch=20)
    assert Counter(result.to_arrow()["sex"].to_pylist()) == {"Female": 40, "Male": 40}
    assert replayed(result) == result.to_arrow()
