"""Many cut-offs that share a parent, such as a store's, each see just what came before them."""

import math
import statistics

import pyarrow as pa
import pytest

import fairsql
from tests.support.jobs.shop import OPTIONS, TARGET, shop
from tests.support.replay import assert_replays, rows


def by_hand(tables):
    sales = tables["sales"].to_pylist()
    for check, store, due in rows(tables["checks"]):
        seen = [
            sale
            for sale in sales
            if None not in (store, due, sale["day"])
            if sale["store_id"] == store and sale["day"] < due
        ]
        amounts = [sale["amount"] for sale in seen if sale["amount"] is not None]
        units = [sale["units"] for sale in seen]
        large = [s["units"] for s in seen if (s["amount"] or 0) > 50 or s["units"] == 1]
        yield (
            check,
            len(seen),
            math.fsum(amounts) if amounts else None,
            math.fsum(amounts) / len(amounts) if amounts else None,
            statistics.mean(units) if seen else None,
            sum(large) if large else None,
            min(amounts, default=None),
            due - max(sale["day"] for sale in seen) if seen else None,
            statistics.median(units) if seen else None,
            sum(sale["day"] >= due - 3 for sale in seen),
        )


def close_to(expected):
    return [tuple(v and pytest.approx(v, rel=1e-15) for v in row) for row in expected]


def test_each_cutoff_sees_its_own_past_in_the_result_the_script_and_new_rows(tmp_path):
    result = fairsql.integrate(shop(0), TARGET, **OPTIONS)
    assert rows(result) == close_to(by_hand(shop(0)))
    assert "UNBOUNDED PRECEDING" in result.sql
    assert_replays(result, tmp_path)
    assert rows(fairsql.load_plan(tmp_path).transform(shop(1))) == close_to(by_hand(shop(1)))


def test_an_entity_sees_its_parents_earlier_entities_and_not_itself():
    loans = pa.table({"loan_id": [1, 2, 3, 4], "client_id": [1, 1, 1, 2], "day": [1, 5, 5, 9]})
    result = fairsql.integrate(
        {
            "loans": loans.append_column("amount", [[10, 20, 40, 80]]),
            "clients": pa.table({"client_id": [1, 2]}),
        },
        {
            "loan_id": None,
            "amount": None,
            "earlier": fairsql.Attribute("sum(amount)", via="client_id"),
        },
        joins=[("loans", "client_id", "clients", "client_id", "lookup")],
        as_of="day",
        event_time={"loans": "day"},
    )
    assert rows(result) == [(1, 10, None), (2, 20, 10), (3, 40, 10), (4, 80, None)]


@pytest.mark.slow
def test_sums_of_fractions_depend_neither_on_the_threads_nor_on_the_rows_order():
    tables = shop(2, sales=300_000)
    target = {name: TARGET[name] for name in ("check_id", "total", "mean")}
    first = rows(fairsql.integrate(tables, target, threads=1, **OPTIONS))
    tables["sales"] = tables["sales"].sort_by("amount")
    assert rows(fairsql.integrate(tables, target, threads=4, **OPTIONS)) == first
