"""Several loads at once. DuckDB reads a small file with one thread, however many it has."""

import copy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.sql import syntax

_T = TypeVar("_T")
# Beyond this, the loads wait for each other's Python.
_MOST_WORKERS = 4


@contextmanager
def side_by_side(
    engine: DuckDBEngine, tasks: Sequence[Callable[[DuckDBEngine], _T]]
) -> Iterator[Iterator[_T]]:
    """Give each task its own connection to the engine's database. Results come in order."""
    ((threads,),) = engine.fetch(syntax.fill_query("SELECT current_setting('threads')"))
    workers = min(threads, len(tasks), _MOST_WORKERS)
    if workers < 2:
        yield (task(engine) for task in tasks)
        return
    twins = [copy.copy(engine) for _ in tasks]
    for twin in twins:
        twin._connection = engine._connection.cursor()
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool.map(lambda task, twin: task(twin), tasks, twins)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for twin in twins:
            twin._connection.interrupt()
        pool.shutdown()
        for twin in twins:
            twin._connection.close()
