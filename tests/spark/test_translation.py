"""Each construct that Spark reads differently gives DuckDB's answer after the rewrites."""

import datetime
import random
import re
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest
import sqlglot

from fairsql.engines.duckdb_engine import DuckDBEngine

pytestmark = pytest.mark.spark

_RANDOM = random.Random(0)
REALS = [0.0, 0.5, 1.5, 2.5, -2.5, 1e7, 12345678.9, 1e15, 1e16, 1.5e300, 1e-3, 1e-4, 1.25e-4, 1e-5]
REALS += [-1e-10, float("inf"), float("-inf"), None, 100.0, 0.1 + 0.2]
REALS += [_RANDOM.random() * 10 ** _RANDOM.randint(-8, 14) for _ in range(60)]
TEXTS = ["1.5", "007", " 2", "1e3", "1d", "2020", "2020-02-03", "a\\b'c", "${env:HOME}", None]
ROWS = pa.table(
    {
        "n": range(len(REALS)),
        "g": [None if n % 7 == 0 else n % 3 for n in range(len(REALS))],
        "x": REALS,
        "t": TEXTS * 8,
        "price": [Decimal(n) / 4 for n in range(len(REALS))],
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(len(REALS))],
    }
)
QUERIES = [
    "SELECT CAST(x AS VARCHAR), md5(concat_ws('|', x, t, n, price, day, n > 3)), 'a' || x FROM T",
    "SELECT CAST(CAST(n / 8 + 1e7 * (n % 2) * n AS FLOAT) AS VARCHAR) FROM T WHERE n < 4",
    "SELECT TRY_CAST(x AS BIGINT), CAST(price AS INTEGER), CAST(n AS HUGEINT) FROM T",
    "SELECT TRY_CAST(t AS BIGINT), TRY_CAST(t AS DOUBLE), TRY_CAST(t AS DATE) FROM T",
    "SELECT try(CAST(t AS INTEGER) + 1), TRY_CAST(day AS BIGINT) FROM T",
    "SELECT (n + 1) / g, price / 3, 6 / (n + 1) / 2, n // 4, floor(x), round(n / 7, 2) FROM T",
    "SELECT ltrim(t, '0'), regexp_matches(t, '^[0-9]+$'), epoch(CAST(day AS TIMESTAMP)) FROM T",
    "SELECT count(*) FROM T WHERE t IN ('${env:HOME}', 'a\\b''c')",
    "SELECT 5, 'all', NULL, g, count(*) FROM T GROUP BY 1, 2, 3, 4",
    "SELECT g, sum(x ORDER BY x), avg(x ORDER BY x) FROM T WHERE abs(x) < 1e20 GROUP BY g",
    "SELECT sum(x ORDER BY x) FILTER (n < 0), sum(price ORDER BY price), avg(price) FROM T",
    "SELECT g, first(t ORDER BY t), last(t ORDER BY t), any_value(t ORDER BY t) FROM T GROUP BY g",
    "SELECT list(g ORDER BY n DESC), string_agg(t, ',' ORDER BY t), median(n) FROM T",
    "SELECT (n - 40) >> 5, CAST(1 AS BIGINT) << ((n - 40) & 31), bit_count(n << 20) FROM T",
    "SELECT arg_min(g, n), arg_max(t, n) FROM T",
    "SELECT g, percentile_disc(0.5) WITHIN GROUP (ORDER BY day) FROM T GROUP BY g",
    "SELECT g FROM T ORDER BY g LIMIT 3",
    "SELECT *, row_number() OVER (PARTITION BY g ORDER BY md5(t || 'a'), n) AS r FROM T",
    "SELECT count(DISTINCT r) FROM (SELECT row_number() OVER () AS r FROM T) AS numbered",
    "SELECT a.n FROM T AS a ANTI JOIN T AS b ON a.n IS NOT DISTINCT FROM b.g",
    "SELECT n, t FROM T UNION ALL BY NAME SELECT g, n FROM T",
    "SELECT * FROM T QUALIFY row_number() OVER (PARTITION BY g ORDER BY n) = 1",
    "SELECT count(DISTINCT (g, t)), count(DISTINCT g), count(DISTINCT t), min(x), "
    "count(DISTINCT (n - 9) * 0e0) AS zeros, count(DISTINCT day) FROM T",
]


@pytest.fixture(scope="module")
def engines(spark):
    from fairsql.engines.spark_engine import SparkEngine

    both = [DuckDBEngine(), SparkEngine(spark)]
    yield [(engine, engine.upload(ROWS, "rows")) for engine in both]
    for engine in both:
        engine.close()


def _query(text, table):
    return sqlglot.parse_one(re.sub(r"\bT\b", f'"{table}"', text), dialect="duckdb")


@pytest.mark.parametrize("text", QUERIES)
def test_a_query_gives_duckdbs_rows(engines, text):
    expected, found = (engine.fetch(_query(text, table)) for engine, table in engines)
    assert Counter(map(_comparable, found)) == Counter(map(_comparable, expected))


def _comparable(row):
    return tuple(tuple(value) if isinstance(value, list) else value for value in row)


def test_types_are_spelled_as_duckdb_spells_them(engines):
    text = "SELECT *, n > 1 AS b, CAST(day AS TIMESTAMP) AS s, [t] AS l, CAST(n AS INT) AS i FROM T"
    expected, found = (engine.describe(_query(text, table)) for engine, table in engines)
    assert found == expected
