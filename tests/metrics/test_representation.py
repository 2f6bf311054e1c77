"""The fewest rows to drop or add, against brute force."""

import itertools
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from fairsql.metrics.representation import fewest_added, fewest_dropped

SIZES = st.lists(st.integers(1, 9), min_size=2, max_size=3).map(
    lambda n: dict(zip("abc", n, strict=False))
)
DESIRED = st.sampled_from(
    [{"a": "1/2"}, {"b": "1/5"}, {"a": "3/5", "b": "2/5"}, {"a": "1/4", "b": "1/4"}]
)
TOLERANCE = st.sampled_from(["0", "1/50", "1/10"]).map(Fraction)


def within(rows, desired, tolerance):
    total = sum(rows.values())
    return all(abs(Fraction(rows[g], total) - Fraction(s)) <= tolerance for g, s in desired.items())


def floats(desired):
    return {group: float(Fraction(share)) for group, share in desired.items()}


@settings(max_examples=150)
@given(SIZES, DESIRED, TOLERANCE)
def test_the_cap_drops_the_fewest_rows(sizes, desired, tolerance):
    ways = itertools.product(*(range(1, rows + 1) for rows in sizes.values()))
    totals = [sum(w) for w in ways if within(dict(zip(sizes, w, strict=True)), desired, tolerance)]
    kept = fewest_dropped(sizes, floats(desired), float(tolerance))
    assert (kept and sum(kept.values())) == max(totals, default=None)
    if kept:
        assert within(kept, desired, tolerance)
        assert all(1 <= kept[group] <= sizes[group] for group in sizes)


@given(SIZES, st.sampled_from([{"a": "1/2"}, {"b": "2/5"}]), TOLERANCE)
def test_the_rows_needed_are_the_fewest(sizes, desired, tolerance):
    grown = fewest_added(sizes, floats(desired), float(tolerance))
    assert within(grown, desired, tolerance)
    assert all(grown[group] >= sizes[group] for group in sizes)
    added = sum(grown.values()) - sum(sizes.values())
    for more in itertools.product(range(added), repeat=len(sizes)):
        rows = {group: sizes[group] + n for group, n in zip(sizes, more, strict=True)}
        assert sum(more) >= added or not within(rows, desired, tolerance)


def test_groups_with_no_desired_share_keep_their_proportions():
    kept = fewest_dropped({"a": 100, "b": 900, "c": 300}, {"a": 0.2}, 0)
    assert kept == {"a": 100, "b": 300, "c": 100}


def test_no_number_of_rows_makes_a_share_zero():
    assert fewest_added({"a": 5, "b": 5}, {"a": 0}, 0) is None


def test_hundreds_of_groups_are_balanced():
    sizes = {str(group): 1_000 + 7 * group for group in range(500)}
    assert set(fewest_dropped(sizes, dict.fromkeys(sizes, 1 / 500), 0).values()) == {1_000}
    assert set(fewest_added(sizes, dict.fromkeys(sizes, 1 / 500), 0).values()) == {4_493}
