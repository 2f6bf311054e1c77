"""Partitions of one table are grouped by the row numbers that they share, and by nothing else."""

from itertools import combinations

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.data import adult
from tests.support.scenarios import SPOUSE, partition

CELLS = {
    "age": st.integers(0, 9),
    "id": st.integers(1, 30),
    "zip_code": st.integers(1000, 1020),
    "parent_id": st.integers(1, 5),
    "weight": st.floats(0, 4).map(round).map(float),
    "name": st.text("abc", min_size=1, max_size=2),
    "relationship": st.sampled_from(["Husband", "Wife", "Child"]),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 14))
    names = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=5, unique=True))
    return pa.table({n: draw(st.lists(CELLS[n], min_size=rows, max_size=rows)) for n in names})


def assert_reassembles(found, parts, key):
    numbers = {name: set(part[key].to_pylist()) for name, part in parts.items()}
    overlapping = {frozenset(p) for p in combinations(parts, 2) if numbers[p[0]] & numbers[p[1]]}
    assert {frozenset((link.table, link.ref_table)) for link in found.links} == overlapping
    for link in found.links:
        own, other = numbers[link.table], numbers[link.ref_table]
        assert (link.columns, link.ref_columns) == ((key,), (key,))
        assert link.overlap == len(own & other) / len(own)
    assert not found.doubts
    assert all(join.columns == ("parent_id",) for join in found.relations.lookups)


@pytest.mark.slow
@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(tables(), st.integers(2, 9), st.integers(0, 99), st.sampled_from(["row_id", "n", "#"]))
def test_tiny_partitions_are_linked_on_the_row_number(infer, table, pieces, seed, key):
    parts = partition(table, pieces, seed, copies=SPOUSE, key=key)
    assert_reassembles(infer(parts), parts, key)


@pytest.mark.slow
@pytest.mark.parametrize("pieces", [5, 25, 90])
def test_adult_with_spouse_copies(infer, data, pieces):
    parts = partition(adult().slice(0, 3000), pieces, pieces, copies=SPOUSE)
    assert_reassembles(infer(parts), parts, "row_id")


def test_a_copy_that_differs_in_every_row_by_a_recoding_is_the_same_entities(infer, draw):
    table = pa.table({"relationship": draw(["Husband", "Wife"], 200)})
    parts = partition(table, 1, 0, copies=SPOUSE)
    assert infer(parts).sets == {"t001 t002"}


def test_tables_that_share_few_of_their_keys_are_one_set(infer, draw):
    found = infer(
        {
            "a": {"person": [f"P{n:04}" for n in range(500)], "age": draw(range(90), 500)},
            "b": {"person": [f"P{n:04}" for n in range(497, 900)], "pay": draw(range(9), 403)},
        }
    )
    assert [link.overlap for link in found.links] == [3 / 403]
