"""How tables relate to each other: what profiling finds and mapping uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from sqlglot import exp

from fairsql import syntax
from fairsql.spec.hints import JoinKind

# How a key column is compared: as it is, as a whole number ('00123' = 123), or as text.
KeyForm: TypeAlias = Literal["as is", "number", "text"]


def comparable(value: exp.Expr, form: KeyForm) -> exp.Expr:
    """A key column's value in the form in which it is joined. Distinct keys stay distinct."""
    if form == "as is":
        return value
    return syntax.cast(value, "BIGINT" if form == "number" else "VARCHAR")


@dataclass(frozen=True)
class Key:
    table: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Inclusion:
    """`overlap` is the share of the distinct values of `columns` that `ref_columns` also has."""

    table: str
    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]
    overlap: float = field(compare=False)


@dataclass(frozen=True)
class Join(Inclusion):
    """An inclusion dependency that is fit to join on.

    For a lookup, `ref_columns` never repeat a non-null value, so that the join adds no row.
    `forms` has one entry for each pair of columns, and applies to both sides.
    """

    kind: JoinKind = field(compare=False)
    forms: tuple[KeyForm, ...] = field(compare=False)
    score: float = field(default=1.0, compare=False)
    evidence: str = field(default="", compare=False)
    given: bool = field(default=False, compare=False)


@dataclass(frozen=True, eq=False)
class EntitySet:
    """Tables that describe the same entities, connected by key values that they share.

    Every table is in exactly one set, often alone.

    Attributes:
        keys: Each table's identifier, with the columns in corresponding order. It is empty for a
            lone table that has none. An identifier never repeats, but some rows may lack it.
        forms: How the identifiers are compared, column by column.
        links: One "same" join for every pair of tables that share a key value. The keys of any
            other pair are disjoint.
        repeating: Tables whose identifier does repeat, which only a given "same" join allows.
    """

    keys: Mapping[str, tuple[str, ...]]
    forms: tuple[KeyForm, ...] = ()
    links: tuple[Join, ...] = ()
    repeating: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Doubt:
    """A join that the evidence can neither accept nor rule out. It stops a job that needs it."""

    tables: tuple[str, ...]
    message: str


@dataclass(frozen=True, eq=False)
class Relations:
    """Everything that mapping knows about how the tables fit together.

    Attributes:
        lookups: The accepted many-to-one joins. Where the table referred to is cut into pieces,
            there is one join to each piece that the values reach.
        fallbacks: Other joins between tables already joined, each acceptable on its own evidence.
    """

    entity_sets: tuple[EntitySet, ...]
    lookups: tuple[Join, ...] = ()
    fallbacks: tuple[Join, ...] = ()
    doubts: tuple[Doubt, ...] = ()
