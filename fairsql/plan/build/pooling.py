"""Tell one table that was cut into files from tables of different things that look alike."""

import re
from collections.abc import Sequence
from itertools import combinations

from fairsql.discovery.names.words import singular, tokens
from fairsql.discovery.profile_index import SAME_SHAPE
from fairsql.profiling.statistics import ColumnStatistics, Statistics

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d")


def have_one_shape(statistics: Statistics, tables: Sequence[str]) -> bool:
    shapes = {frozenset(map(str.lower, statistics[table])) for table in tables}
    widest = max(shapes, key=len)
    return all(shape <= widest and len(shape) >= SAME_SHAPE * len(widest) for shape in shapes)


def may_be_files(statistics: Statistics, one: str, other: str) -> bool:
    """Whether the names begin alike, and most columns have outlasted the changes of an export."""
    own, theirs = (set(map(str.lower, statistics[table])) for table in (one, other))
    alike = len(own & theirs) >= SAME_SHAPE * min(len(own), len(theirs))
    # Names such as `a` and `t001` say nothing of what the tables hold, or of when.
    is_telling = bool(_words(one) or _YEAR.search(one))
    return alike and is_telling and _words(one)[:1] == _words(other)[:1]


def named_apart(tables: Sequence[str]) -> bool:
    """Whether the names are of different things, and not of times or places.

    >>> named_apart(["loans", "bills"]), named_apart(["orders", "cancelled_orders"])
    (True, True)
    >>> named_apart(["north", "south"]), named_apart(["orders", "orders_2019"])
    (False, False)
    """
    for one, other in combinations({_words(table) for table in tables} - {()}, 2):
        own, theirs = set(map(singular, one)), set(map(singular, other))
        plurals = all(singular(name[-1]) != name[-1] for name in (one, other))
        if own < theirs or theirs < own or (plurals and own.isdisjoint(theirs)):
            return True
    return False


def are_sites(one: str, other: str) -> bool:
    """Whether the names are of one kind of thing in two places.

    >>> are_sites("leeds_patients", "york_patients"), are_sites("patients", "former_patients")
    (True, False)
    """
    own, theirs = _words(one), _words(other)
    return own[-1:] == theirs[-1:] and len(own) == len(theirs) > 1


def are_numbered(tables: Sequence[str]) -> bool:
    """Whether the names differ only in numbers and letters."""
    return len({_words(table) for table in tables}) == 1


def numbered_apart(statistics: Statistics, tables: Sequence[str]) -> bool:
    """Whether tables that are not numbered files each count their rows from the same start."""
    if are_numbered(tables):
        return False
    starts = [
        (name.lower(), column.span[0])
        for table in tables
        for name, column in statistics[table].items()
        if column.span and is_counter(column)
    ]
    return len(set(starts)) < len(starts)


def is_counter(column: ColumnStatistics) -> bool:
    low, high = column.span or (0, 0)
    return column.rows > 1 and column.is_unique and high - low + 1 == column.rows


def _words(table: str) -> tuple[str, ...]:
    """Without the numbers and letters that mark a part."""
    return tuple(w for w in tokens(table) if w.isalpha() and (len(w) > 1 or not w.isascii()))
