"""What a repair is to change, by place in the user's query."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from fairsql.errors import FairSQLError
from fairsql.ledger.query.instrumented_select import InstrumentedSelect

# A table's name in a FROM clause and one of its columns, in lower case.
ColumnKey: TypeAlias = tuple[str, str]


class UnmendableError(FairSQLError):
    """This way of changing a SELECT would not keep its meaning."""


@dataclass(frozen=True)
class Mends:
    """
    Attributes:
        keys: The joins on part of a key, which are to get the rest.
        joins: Those to be made outer, and the semi-joins to be left out.
        losing: The conditions that lose someone.
        unmatched: Those of them that are to let through the rows for which a join has no match.
        gaps: Those that are to let through the rows that lack a value.
        emptied: For each SELECT, the columns that have a NULL only because of the repair.
        other_branches: For a branch of a union, the others that read the same people.
        lifts_all: Leave out every condition and semi-join, so that each can be tried by itself.
    """

    keys: Collection[int] = ()
    joins: Collection[int] = ()
    losing: Collection[int] = ()
    unmatched: Collection[int] = ()
    gaps: Collection[int] = ()
    emptied: Mapping[int, Collection[ColumnKey]] = field(default_factory=dict)
    other_branches: Mapping[int, Sequence[InstrumentedSelect]] = field(default_factory=dict)
    lifts_all: bool = False


class Tests(NamedTuple):
    """A condition as written, then letting through rows with no match, and with no value."""

    written: exp.Expr
    or_unmatched: exp.Expr
    or_missing: exp.Expr


@dataclass(frozen=True)
class Changes:
    """By place: what was done to each step, in words, and the conditions that were lifted."""

    words: dict[int, str] = field(default_factory=dict)
    lifted: dict[int, Tests] = field(default_factory=dict)
