from contextlib import closing

import pytest

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.sql import syntax


@pytest.fixture
def engine():
    with closing(DuckDBEngine()) as opened:
        yield opened


@pytest.mark.parametrize("count", [0, 1, 6, 7])
def test_many_queries_give_every_row_once(engine, count):
    queries = (syntax.fill_query("SELECT $n", n=syntax.literal(n)) for n in range(count))
    assert sorted(engine.fetch_many(queries, at_once=3)) == [(n,) for n in range(count)]


def test_only_the_outermost_scope_releases_even_after_a_failure(engine):
    events = []
    engine.release = lambda: events.append("released")

    def fail():
        with engine.scope():
            with engine.scope():
                pass
            events.append("inner ended")
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert events == ["inner ended", "released"]
