"""Run a job whose rows are known, and follow the advice of each error."""

from collections import Counter, deque
from collections.abc import Mapping
from typing import Literal, NamedTuple

import duckdb
import pyarrow as pa

import fairsql
from tests.support.databases import Database
from tests.support.jobs.known_jobs import KnownJob
from tests.support.replay import rows

# How many errors in a row are followed, and how many calls that may take in all.
_STOPS_FOLLOWED = 4
_CALLS = 40


class Outcome(NamedTuple):
    """`advice` is what led from a stop to the reference rows, and None where nothing did."""

    verdict: Literal["right", "stopped", "wrong"]
    detail: str = ""
    advice: tuple | None = None


def followed(options: Mapping, advice: Mapping) -> dict:
    """A call's options with one piece of an error's advice added."""
    changed = dict(options)
    for name, value in advice.items():
        if name in ("joins", "matches"):
            value = [*options.get(name, ()), *value]
        elif name in ("target", "keys"):
            own = options.get(name, {})
            value = {**(own if isinstance(own, Mapping) else dict.fromkeys(own)), **value}
        changed[name] = value
    return changed


def outcome(database: Database, job: KnownJob, *, follow: bool = True, **hints) -> Outcome:
    """Run a job. With `follow`, try each way out of a stop, as a user who knows what they mean."""
    tables = {name: database.tables[name] for name in job.tables or database.tables}
    with duckdb.connect(config={"threads": 1}) as connection:
        for name, table in database.tables.items():
            connection.register(name, table)
        right = [_bag(connection.sql(query).to_arrow_table()) for query in job.references]

    def run(options) -> Counter | fairsql.FairSQLError:
        try:
            return _bag(fairsql.integrate(tables, **options, threads=1).to_arrow())
        except (fairsql.JoinError, fairsql.MatchError) as error:
            return error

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
    """Without the differences of type, padding and case that aligning values may make."""
    if value is None:
        return None
    try:
        return f"{float(value):.10g}"
    except (TypeError, ValueError):
        return str(value).strip().casefold() or None
