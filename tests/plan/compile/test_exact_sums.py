"""Sums and means of fractions are as exact as `math.fsum`, in whatever order the rows come."""

import math
from decimal import Decimal
from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa
import pytest

import fairsql
from tests.support.jobs.payments import ORDINARY, SUMS, payments
from tests.support.replay import assert_replays, rows

JOIN = [("payments", "account_id", "accounts", "account_id", "lookup")]


def by_hand(tables):
    paid = [row for row in rows(tables["payments"]) if row[1] is not None]
    for account in tables["accounts"]["account_id"].to_pylist():
        own = [(amount, is_card) for payer, amount, is_card in paid if payer == account]
        if not own:
            yield account, None, None, None, None
            continue
        total = math.fsum(amount for amount, _ in own)
        by_card = math.fsum(amount for amount, is_card in own if is_card)
        thirds = [amount / 3 for amount, is_card in own if not is_card]
        yield account, total, total / len(own), by_card, math.fsum(thirds) / len(thirds)


def of_accounts(amounts, target, kind=None, **options):
    """One account for each list of amounts, which are paid on days 0, 1 and so on."""
    paid = {
        "account_id": [account for account, own in enumerate(amounts) for _ in own],
        "amount": pa.array([amount for own in amounts for amount in own], kind),
        "day": [day for own in amounts for day in range(len(own))],
    }
    accounts = {"account_id": range(len(amounts)), "due": [2] * len(amounts)}
    tables = {"accounts": pa.table(accounts), "payments": pa.table(paid)}
    result = fairsql.integrate(tables, {"account_id": None, **target}, joins=JOIN, **options)
    return [row[1:] for row in rows(result)]


def test_ordinary_fractions_are_rounded_once_and_outliers_are_as_close_as_a_plain_sum(tmp_path):
    result, expected = fairsql.integrate(payments(), SUMS), list(by_hand(payments()))
    assert rows(result)[: len(ORDINARY)] == expected[: len(ORDINARY)]
    assert rows(result)[:-1] == [pytest.approx(row, rel=1e-13, abs=0) for row in expected[:-1]]
    assert rows(result)[-1] == expected[-1]
    assert_replays(result, tmp_path)
    assert rows(result.transform(payments())) == rows(result)


def test_infinities_nan_zeros_and_the_edges_of_the_ordinary():
    inf, low, high = math.inf, 2.5e-4, 1e10
    edges = [
        [each] for x in (low, -high) for each in (math.nextafter(x, 0), x, math.nextafter(x, 2 * x))
    ]
    amounts = [[inf, 1.5], [inf, -inf, 1.5], [0.0], [None], [1e16, 0.5, -1e16], [5e-324], *edges]
    found = of_accounts(amounts, {"total": "sum(amount)", "nan": "avg(amount * 0 / 0)"})
    expected = [inf, math.nan, 0.0, None, 0.5, 5e-324, *(edge for (edge,) in edges)]
    assert repr([total for total, _ in found]) == repr(expected)
    assert [mean is None or math.isnan(mean) for _, mean in found] == [True] * len(amounts)


def test_a_later_outlier_is_not_seen_before_a_cutoff_and_a_value_may_read_the_entity():
    target = {"total": "sum(amount)", "scaled": "sum(amount * due ORDER BY day)"}
    amounts = [[0.1, 0.2, 1e300], [1e-9, 1e-9, 0.5]]
    found = of_accounts(amounts, target, as_of="due", event_time={"payments": "day"})
    assert found == [(0.1 + 0.2, 0.2 + 0.4), (2e-9, 4e-9)]


def test_decimals_and_single_precision_keep_their_own_arithmetic():
    target = {"total": "sum(amount)", "mean": "avg(amount)"}
    assert of_accounts([[Decimal("0.1"), Decimal("0.2")]], target) == [(Decimal("0.3"), 0.15)]
    total = float(np.float32(0.1)) + float(np.float32(1e-6))
    assert of_accounts([[0.1, 1e-6]], target, pa.float32()) == [(total, total / 2)]


@pytest.mark.slow
def test_neither_the_threads_nor_the_rows_order_change_a_digit():
    tables = payments(each=40_000)
    first = rows(fairsql.integrate(tables, SUMS, joins=JOIN, threads=1))
    shuffled = np.random.default_rng(1).permutation(len(tables["payments"]))
    tables["payments"] = tables["payments"].take(shuffled)
    assert rows(fairsql.integrate(tables, SUMS, joins=JOIN, threads=4)) == first


def test_distinct_values_are_added_and_listed_in_order():
    amounts = [[1e16, 0.5, 0.5, 3.0, -1e16], [0.3, 0.1, 0.2, 0.1]]
    target = {"total": "sum(DISTINCT amount)", "listed": "list(DISTINCT amount)"}
    found = of_accounts(amounts, target | {"text": "string_agg(DISTINCT day % 3, '')"})
    in_order = [sorted(set(own)) for own in amounts]
    assert found == [(reduce(add, own), own, "012") for own in in_order]
