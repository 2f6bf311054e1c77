import random
from unittest import mock

import duckdb
import pyarrow as pa
import pytest

from fairsql.ledger.query.mending.query_repair import Repair
from fairsql.ledger.query.traced_query import traced_query
from fairsql.options.auditing import AuditRequest
from fairsql.sources.loading import load


@pytest.fixture(scope="session")
def clinic():
    """300 people, their lab results (fewer for women), their visits and their towns."""
    draw = random.Random(1)
    people = [
        {
            "id": i,
            "sex": None if i % 50 == 0 else "FM"[i % 2],
            "age": draw.randrange(90),
            "town": draw.choice([1, 2, 3, 4, None]),
            "income": None if draw.random() < (0.1, 0.5)[i % 2 == 0] else draw.randrange(100),
            "sick": draw.random() < 0.3,
        }
        for i in range(1, 301)
    ]
    labs = [
        {"id": i, "level": draw.choice([None, *range(9)])}
        for i in range(1, 321)
        if draw.random() < (0.4, 0.9)[i % 2]
    ]
    visits = [{"visit": v, "id": draw.randrange(1, 301), "cost": v % 7} for v in range(500)]
    towns = [{"town": t, "region": "NS"[t % 2]} for t in (1, 2, 3, 5)]
    tables = {"people": people, "labs": labs, "visits": visits, "towns": towns}
    return {name: pa.Table.from_pylist(rows) for name, rows in tables.items()}


@pytest.fixture(scope="session")
def plain(clinic):
    """Runs SQL on the clinic in a DuckDB that fairsql has never touched."""
    connection = duckdb.connect()
    for name, rows in clinic.items():
        connection.from_arrow(rows).create(name)
    yield connection
    connection.close()


@pytest.fixture(scope="session")
def trace(clinic):
    """The ledger and the repair of a query on the clinic, which is loaded once."""
    catalog = load(clinic)
    return lambda query, sensitive=("sex",), **options: traced_query(
        catalog, AuditRequest(sensitive, query, **options)
    )


@pytest.fixture(scope="session")
def ledger(trace):
    """`trace` without the repair, which would run a harmful query twice more."""

    def traced(*arguments, **options):
        with mock.patch("fairsql.ledger.query.traced_query.repair_of", return_value=Repair()):
            return trace(*arguments, **options)

    return traced
