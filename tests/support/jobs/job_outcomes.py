"""Run a job whose rows are known, and follow the advice of each error."""

from collections import Counter, deque
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal, NamedTuple
from unittest.mock import patch

import duckdb
import pyarrow as pa

import fairsql
from fairsql.discovery import discover
from fairsql.discovery.joins.infer_relations import relations_of
from fairsql.options.advice import followed
from fairsql.options.kinds import name_tuple
from fairsql.options.resources import Resources
from fairsql.plan.compile import compiler
from fairsql.sources.loading import load
from tests.support.databases import Database
from tests.support.jobs.known_jobs import KnownJob
from tests.support.plans import plan_for
from tests.support.replay import rows

# How many errors in a row are followed, and how many calls that may take in all.
_STOPS_FOLLOWED = 4
_CALLS = 40


class Outcome(NamedTuple):
    """`advice` is what led from a stop to the reference rows, and None where nothing did."""

    verdict: Literal["right", "stopped", "wrong"]
    detail: str = ""
    advice: tuple | None = None


class _Loaded:
    """Some tables, on which many jobs run as `integrate` runs them, less its summary and script.

    The tables are read once, and their joins are inferred once for each set of hints.
    """

    def __init__(self, database: Database, names: tuple[str, ...]) -> None:
        tables = {name: database.tables[name] for name in names or database.tables}
        self._catalog, self._relations = load(tables, Resources.parse(threads=1)), {}

    def run(self, options) -> Counter | fairsql.FairSQLError:
        hints = dict(options)
        target, sensitive = hints.pop("target"), name_tuple(hints.pop("sensitive", ()), "sensitive")
        try:
            with patch.object(discover, "relations_of", self._inferred):
                plan = plan_for(self._catalog, target, sensitive, **hints).baseline
        except (fairsql.JoinError, fairsql.MatchError) as error:
            return error
        return _bag(self._catalog.engine.fetch_arrow(compiler.query(plan)))

    def _inferred(self, index, hints):
        if (key := repr(replace(hints, grain=()))) not in self._relations:
            self._relations[key] = relations_of(index, hints)
        return self._relations[key]


_loaded = lru_cache(maxsize=1)(_Loaded)


@lru_cache(maxsize=1)
def _connection(database: Database) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"threads": 1})
    for name, table in database.tables.items():
        connection.register(name, table)
    return connection


def outcome(database: Database, job: KnownJob, *, follow: bool = True, **hints) -> Outcome:
    """Run a job. With `follow`, try each way out of a stop, as a user who knows what they mean."""
    right = [_bag(_connection(database).sql(query).to_arrow_table()) for query in job.references]
    run = _loaded(database, job.tables).run
    asked = {"target": job.target, **job.options, **hints}
    first = run(asked)
    if isinstance(first, Counter):
        extra, missing = list(first - right[0])[:2], list(right[0] - first)[:2]
        detail = f"{first.total()} rows for {right[0].total()}; has {extra}, lacks {missing}"
        return Outcome("right") if first in right else Outcome("wrong", detail)
    waiting = deque((asked, (advice,)) for advice in first.advice)
    for _ in range(_CALLS if follow else 0):
        if not waiting:
            break
        options, taken = waiting.popleft()
        found = run(options := followed(options, taken[-1]))
        if found in right:
            return Outcome("stopped", str(first), taken)
        if not isinstance(found, Counter) and len(taken) < _STOPS_FOLLOWED:
            waiting += [(options, (*taken, each)) for each in found.advice if each not in taken]
    return Outcome("stopped", str(first))


def _bag(table: pa.Table) -> Counter:
    return Counter(tuple(map(_comparable, row)) for row in rows(table))


def _comparable(value):
    """Without the differences of type, zone, padding and case that reading values may make."""
    if value is None:
        return None
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    try:
        return f"{float(value):.10g}"
    except (TypeError, ValueError):
        return str(value).strip().casefold() or None
