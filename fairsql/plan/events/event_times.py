"""When each table's rows happened, and which tables seem to have times that nobody declared."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.discovery.names.words import words
from fairsql.discovery.target.where import row_expression
from fairsql.errors import EngineError, OptionError
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED, Column

_TIME_WORDS = {
    "date",
    "datetime",
    "time",
    "timestamp",
    "ts",
    "epoch",
    "day",
    "week",
    "month",
    "year",
    "period",
}
_WRITTEN_DATE = re.compile(r"\d{4}[-/]\d\d?([-/]\d|$)|\d\d?[-/.]\d\d?[-/.]\d{4}")
# New rows may have the time of day that training's lacked.
_END_OF_DAY = """
CASE WHEN $value > CAST($value AS DATE) THEN CAST($value AS TIMESTAMP)
ELSE CAST($value AS TIMESTAMP) + INTERVAL 86399999999 MICROSECOND END
"""
_WHOLE_DAYS = "The times are whole days, so a row counts once its day has ended."


class EventTime(NamedTuple):
    """`pattern` makes the column, in the place of `$value`, comparable with the cut-off."""

    column: str
    pattern: exp.Expr
    notes: tuple[str, ...]


def read_event_times(
    catalog: Catalog, given: Mapping[str, str | None], cutoff: Column
) -> dict[str, EventTime | None]:
    """By table, with None for one that does not hold events."""
    _check_is_time("as_of", cutoff)
    times: dict[str, EventTime | None] = {}
    for name, text in given.items():
        table = catalog.table(name)
        if text is None or (text.lower() == "none" and not find_name(text, table.column_names)):
            times.setdefault(table.name, None)
        else:
            times[table.name] = _event_time(catalog, table, text, cutoff)
    return times


def _event_time(catalog: Catalog, table: Table, text: str, cutoff: Column) -> EventTime:
    subject = f"event_time for {table.name!r}"
    time, result = row_expression(catalog.engine, table, text, subject)
    _check_is_time(subject, result)
    if result.is_number != cutoff.is_number:
        raise OptionError(
            f"{subject} is a {result.type} and as_of is a {cutoff.type}, so neither comes before "
            "the other. Both must be dates or timestamps, or both numbers."
        )
    read = {column.name for column in time.find_all(exp.Column)}
    if len(read) != 1:
        raise OptionError(f"{subject}, {text!r}, must read exactly one column of that table.")
    notes: tuple[str, ...] = ()
    if cutoff.kind == "date" and cutoff.type != "DATE" and _has_whole_days(catalog, table, time):
        # As midnight, a row of the afternoon would come before a cut-off at noon.
        time, notes = syntax.fill(_END_OF_DAY, value=time), (_WHOLE_DAYS,)
    hole = exp.Placeholder(this="value")
    pattern = time.transform(lambda node: hole.copy() if isinstance(node, exp.Column) else node)
    return EventTime(read.pop(), pattern, notes)


def _check_is_time(subject: str, column: Column) -> None:
    if column.type == ZONED:
        raise OptionError(
            f"{subject} has a time zone, while the sources' times are read as UTC without one. "
            "Write it in UTC, as in \"TIMESTAMP '2026-01-01 12:00'\"."
        )
    if not column.is_number_or_date:
        raise OptionError(
            f"{subject} is a {column.type}, and must be a date, a timestamp or a number. Convert "
            "it, as in 'CAST(day AS DATE)'."
        )


def _has_whole_days(catalog: Catalog, table: Table, time: exp.Expr) -> bool:
    """Frames and workbooks hold dates as timestamps at midnight."""
    timed = syntax.fill("count(CASE WHEN $time > CAST($time AS DATE) THEN 1 END)", time=time)
    try:
        return catalog.engine.fetch(syntax.select([timed], table.name)) == [(0,)]
    except EngineError as error:
        raise OptionError(f"event_time for {table.name!r} failed on the data. {error}") from error


def time_column(columns: Mapping[str, ColumnStatistics], known: Collection[str]) -> str | None:
    """A column of dates, or else of dates as text, or else of numbers that is named like a time.

    `known` are the names of other tables' times.
    """
    tests = (
        lambda each: each.column.kind == "date",
        lambda each: all(_WRITTEN_DATE.match(end or "") for end in (each.minimum, each.maximum)),
        lambda each: each.column.is_number and not _TIME_WORDS.isdisjoint(words(each.column.name)),
        lambda each: find_name(each.column.name, known),
    )
    return next((name for test in tests for name, each in columns.items() if test(each)), None)
