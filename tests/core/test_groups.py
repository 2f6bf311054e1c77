"""A group's label stands for one tuple of values, in Python and in SQL alike."""

import duckdb
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from fairsql.core.groups import find_groups, group_label, group_values
from fairsql.sql import syntax
from fairsql.sql.group_keys import group_key

VALUES = st.lists(st.sampled_from(["a", " ", "&", " & ", '"', "\n", "%"]), max_size=4).map("".join)
GROUPS = st.lists(st.tuples(VALUES, VALUES, VALUES), min_size=20, max_size=40)


def keys(groups, among=None):
    table = pa.table(list(zip(*groups, strict=True)), names=["a", "b", "c"])
    key = group_key(["a", "b", "c"], among).sql(syntax.DIALECT)
    return [label for (label,) in duckdb.from_arrow(table).project(key).fetchall()]


@given(GROUPS)
def test_a_label_gives_its_values_back(groups):
    assert [group_values(group_label(group), 3) for group in groups] == groups


@given(GROUPS)
def test_the_engine_writes_the_same_labels(groups):
    assert keys(groups) == list(map(group_label, groups))


@given(GROUPS)
def test_a_key_for_one_label_picks_out_that_group_alone(groups):
    label = group_label(groups[0])
    assert [key == label for key in keys(groups, [label])] == [g == groups[0] for g in groups]


def test_the_strictest_comparison_decides_and_a_tie_finds_nothing():
    groups = [("1",), ("01",), ("ab",), ("AB",)]
    typed = [("01",), ("1.0",), ("001",), ("AB",), ("Ab",)]
    assert find_groups(typed, groups) == {("01",): ("01",), ("1.0",): ("1",), ("AB",): ("AB",)}
