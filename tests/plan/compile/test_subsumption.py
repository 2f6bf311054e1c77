"""Subsumption over the whole output, against a comparison of all pairs."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairsql
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.plan.compile.query_parts import Steps
from fairsql.plan.compile.subsumption import without_subsumed
from fairsql.sql import syntax
from tests.support.by_the_paper import mapped, not_subsumed, remapped_rows
from tests.support.jobs.survey import PUBLISHED, patchy_survey
from tests.support.replay import assert_replays, bag, rows

NAMES = ["row id", "key", 'a"b -- c', "select"]
TYPES = [pa.int64(), pa.string(), pa.bool_(), pa.float64()]
ROWS = st.tuples(
    st.none() | st.integers(0, 1),
    st.sampled_from([None, "", "NULL"]),
    st.none() | st.booleans(),
    st.sampled_from([None, 0.5]),
)


def kept(table, sets=()):
    engine = DuckDBEngine()
    source = engine.upload(table, "rows")
    steps = Steps([source], table.column_names)
    last = without_subsumed(steps, source, table.column_names, sets)
    query = syntax.select(map(syntax.column, table.column_names), last)
    return engine.fetch_arrow(syntax.with_steps(((s.name, s.query) for s in steps.steps), query))


SETS = st.lists(st.lists(st.sampled_from(NAMES), min_size=1, unique=True), max_size=3)


@given(st.lists(ROWS, max_size=25), SETS)
def test_just_the_subsumed_rows_go_whatever_sets_they_are_sought_by(table, sets):
    columns = [pa.array([row[n] for row in table], kind) for n, kind in enumerate(TYPES)]
    found = bag(kept(pa.table(columns, NAMES), sets))
    assert sorted(found.elements(), key=repr) == sorted(not_subsumed(table), key=repr)


def test_whole_repeats_stay_and_the_order_is_kept():
    table = {"sex": ["M", "F", "F", "F", "M", "M"], "age": [None, 3, None, 3, None, None]}
    found = remapped_rows(mapped({"people": pa.table(table)}, ["sex", "age"]))
    assert found == [("M", None), ("F", 3), ("F", 3), ("M", None), ("M", None)]


@pytest.mark.slow
def test_scattered_nulls_take_no_pass_for_each_pattern_and_give_the_same_rows(tmp_path):
    table = patchy_survey()
    result = fairsql.wrangle(table, table.column_names, **PUBLISHED)
    assert rows(result) == not_subsumed(rows(table)) != rows(table)
    assert '"patterns"' not in result.sql
    assert_replays(result, tmp_path)
    assert rows(result.transform(table)) == rows(table)


@pytest.mark.slow
def test_a_thousand_columns():
    table = pa.table({f"c{n}": [n, n if n else None, None if n else -1] for n in range(1000)})
    assert sorted(kept(table)["c0"].to_pylist()) == [-1, 0]
