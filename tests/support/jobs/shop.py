"""Stores with dated sales, and checks of them that each have a cut-off."""

import random

import pyarrow as pa

TARGET = {
    "check_id": None,
    "n": "count(sale_id)",
    "total": "sum(amount)",
    "mean": "avg(amount)",
    "mean_units": "avg(units)",
    "large": "sum(units) FILTER (WHERE amount > 50 OR units = 1)",
    "least": "min(amount)",
    "ago": "due - max(day)",
    "middle": "median(units)",
    "recent": "count(day) FILTER (WHERE day >= due - 3)",
}
OPTIONS = {
    "joins": [(name, "store_id", "stores", "store_id", "lookup") for name in ("checks", "sales")],
    "infer_joins": False,
    "as_of": "due",
    "event_time": {"sales": "day"},
}


def shop(seed, sales=300):
    draw = random.Random(seed)

    def some(values, count):
        return [None if draw.random() < 0.1 else draw.choice(values) for _ in range(count)]

    return {
        "stores": pa.table({"store_id": range(5)}),
        "checks": pa.table(
            {"check_id": range(60), "store_id": some(range(5), 60), "due": some(range(20), 60)}
        ),
        "sales": pa.table(
            {
                "sale_id": range(sales),
                "store_id": some(range(4), sales),
                "day": some(range(20), sales),
                "amount": some([cents / 100 for cents in range(-2000, 9000, 7)], sales),
                "units": [draw.randrange(5) for _ in range(sales)],
            }
        ),
    }
