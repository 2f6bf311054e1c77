"""Every deliberate error. A message says what was wrong, where, and what to type instead."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

# Options to add to a call. `joins` and `matches` extend its own; `target` and `keys` update them.
Advice: TypeAlias = Mapping[str, Any]
# A message may quote what it was given, such as a database's address in the wrong place.
_PASSWORD = re.compile(r"(\w\w://?[^\s/:]*:)(?!\d+/).*(?=@)|((?:password|pwd)=)\S+", re.IGNORECASE)


class FairSQLError(Exception):
    """The base of every error that fairsql raises on purpose.

    Attributes:
        advice: The ways out that the message shows, the likeliest first.
    """

    def __init__(self, *args: object, advice: Iterable[Advice] = ()) -> None:
        super().__init__(*(_PASSWORD.sub(r"\1\2***", a) if isinstance(a, str) else a for a in args))
        self.advice = tuple(advice)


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
