"""Join inference asks Spark the same questions as DuckDB, and gets the same answers."""

import random

import pyarrow as pa
import pytest

import fairsql

pytestmark = pytest.mark.spark


def test_case_gaps_and_composite_keys_are_found_as_in_duckdb(spark):
    draw = random.Random(3)
    badges = sorted(draw.sample(range(1000, 9000), 60))
    cells = [(site, day) for site in range(90) for day in range(100)]
    tables = {
        "towns": {"town_code": ["ayr", "ely", "rye"], "size": [1, 1, 2]},
        "guards": {"badge_id": badges, "town_code": ["AYR", "Ely ", "rye"] * 20},
        "weather": {"site_no": [s for s, _ in cells], "day": [d for _, d in cells]},
        "rounds": {
            "walker": draw.choices(badges, k=300),
            "site_no": draw.choices(range(90), k=300),
            "day": draw.choices(range(100), k=300),
        },
    }
    local = {name: pa.table(columns) for name, columns in tables.items()}
    remote = {name: spark.createDataFrame(table) for name, table in local.items()}
    ours, theirs = (
        [(str(join.key), join.ref_table, join.overlap, join.score) for join in result.joins]
        for result in map(fairsql.profile, (local, remote))
    )
    assert ours == theirs
    assert [join[1:3] for join in ours] == [("towns", 1), ("weather", 1), ("guards", 1)]
