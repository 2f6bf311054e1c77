"""Every deliberate error. A message says what was wrong, where, and what to type instead."""

from collections.abc import Iterable
from difflib import get_close_matches

_NAMES_LISTED = 20


class FairSQLError(Exception):
    """The base of every error that fairsql raises on purpose."""


class OptionError(FairSQLError):
    """An option or a job file asks for something that cannot be meant."""


class SourceError(FairSQLError):
    """A source cannot be read, or could be read in more than one way."""


class MatchError(FairSQLError):
    """An attribute has no source column, or its sources' values cannot be aligned."""


class JoinError(FairSQLError):
    """The tables cannot be combined without inventing, repeating or losing rows."""


class LimitError(FairSQLError):
    """The job is past a stated limit, or ran out of memory."""


class SaveError(FairSQLError):
    """A result cannot be written."""


class EngineError(FairSQLError):
    """The engine refused a statement, which is kept in `sql`."""

    def __init__(self, message: str, sql: str = "") -> None:
        super().__init__(message)
        self.sql = sql


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[object]) -> str:
    """Names for a message, quoted, and cut short where there are many."""
    shown = [repr(name) for name in names]
    more = len(shown) - _NAMES_LISTED
    return ", ".join(shown[:_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "No such name": the nearest known name, or else all of them.

    >>> suggestion("gendr", ["age", "gender"])
    "Did you mean 'gender'?"
    """
    by_folded = {option.casefold(): option for option in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from {listing(by_folded.values())}." if by_folded else "There are none."
