"""Partitions of one table come back as that table."""

from functools import partial

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import exp

import fairsql
from fairsql.engines.duckdb_engine import DuckDBEngine
from tests.support import scenarios
from tests.support.data import ADULT_COLUMNS, adult
from tests.support.replay import assert_replays, bag, rows

CELLS = {
    pa.int64(): st.integers(-3, 40),
    pa.float64(): st.sampled_from([0.5, 1.25, -2.0, 3.0, 1e-3]),
    pa.string(): st.sampled_from(["red", "green", "blue", "o'neil", "a;b"]),
    pa.bool_(): st.booleans(),
}


@st.composite
def tables(draw):
    length = draw(st.integers(1, 40))
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=6))
    names = ["colour", "height", "rooms", "tenure", "wage", "zone"]
    return pa.table(
        {
            name: pa.array(
                draw(st.lists(st.none() | CELLS[kind], min_size=length, max_size=length)), kind
            )
            for name, kind in zip(names, kinds, strict=False)
        }
    )


@pytest.mark.slow
@given(tables(), st.integers(1, 12), st.integers(0, 1000))
def test_any_partition_of_a_random_table_reassembles(table, parts, seed):
    result = fairsql.integrate(scenarios.partition(table, parts, seed), table.column_names)
    assert bag(result) == bag(table)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))]
)
def test_adult_comes_back_exactly_from_its_partitions(data, tmp_path, seed):
    table = adult()
    parts = scenarios.partition(table, 25 - seed * 20 // 19, seed)
    result = fairsql.integrate(scenarios.write(parts, tmp_path / "parts"), ADULT_COLUMNS)
    assert result.to_arrow().num_rows == 48_842
    assert bag(result) == bag(table)
    assert_replays(result, tmp_path / "out")


def test_many_vertical_parts_are_merged_in_stages(tmp_path):
    ids = list(range(30))
    parts = {
        f"p{n}": pa.table({"person_id": ids[n % 3 :], f"v{n}": [i * n for i in ids[n % 3 :]]})
        for n in range(20)
    }
    result = fairsql.integrate(parts, [f"v{n}" for n in range(20)])
    assert rows(result) == [tuple(i * n if i >= n % 3 else None for n in range(20)) for i in ids]
    assert_replays(result, tmp_path)


def test_rows_and_script_do_not_depend_on_the_number_of_threads(tmp_path):
    table = pa.table({"wage": [n * 0.37 % 11 for n in range(300_000)], "zone": [*"abc"] * 100_000})
    folder = scenarios.write(scenarios.partition(table, 5, 1), tmp_path, "parquet")
    one, four = (fairsql.integrate(folder, ["wage", "zone"], threads=n) for n in (1, 4))
    assert one.to_arrow().equals(four.to_arrow())
    assert one.sql == four.sql


@pytest.mark.parametrize("verb", ["integrate", "wrangle"])
def test_joins_that_run_out_of_memory_together_are_made_in_stages(verb, monkeypatch, tmp_path):
    ids = list(range(200))
    parts = {
        f"p{n}": pa.table({"row_id": ids, f"v{n}": [i % (n + 2) for i in ids]}) for n in range(7)
    }
    job = partial(getattr(fairsql, verb), parts, [f"v{n}" for n in range(7)], sensitive="v0")
    expected, materialise, refused = rows(job()), DuckDBEngine.materialise, []

    def short_of_memory(engine, query, purpose, **options):
        if any(len(select.args.get("joins") or ()) > 2 for select in query.find_all(exp.Select)):
            refused.append(purpose)
            raise fairsql.LimitError("Out of memory.")
        return materialise(engine, query, purpose, **options)

    monkeypatch.setattr(DuckDBEngine, "materialise", short_of_memory)
    assert rows(job()) == expected
    assert len(refused) == 1
    if verb == "wrangle":
        # Saving runs the joins again, for the figures of the rows that balancing dropped.
        assert job(shares={0: 0.7}).save(tmp_path).joinpath("plan.json").exists()
        assert refused[-1] == "training rows"
