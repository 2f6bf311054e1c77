"""How tables relate to each other: what profiling finds and mapping uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from sqlglot import exp

from fairsql.options.hints import JoinKind
from fairsql.sql import syntax

# How a key column is compared: as it is, as a whole number ('00123' = 123), as text, as text
# without leading zeros (where only some of the values are numbers), or without spaces around it.
KeyForm: TypeAlias = Literal["as is", "number", "text", "unpadded", "trimmed"]


def comparable(value: exp.Expr, form: KeyForm) -> exp.Expr:
    """A key column's value in the form in which it is joined. Distinct keys stay distinct."""
    if form == "as is":
        return value
    if form == "trimmed":
        return syntax.fill("trim(CAST($value AS VARCHAR))", value=value)
    if form == "unpadded":
        return syntax.fill("ltrim(CAST($value AS VARCHAR), '0')", value=value)
    return syntax.cast(value, "BIGINT" if form == "number" else "VARCHAR")


@dataclass(frozen=True)
class Key:
    table: str
    columns: tuple[str, ...]

    def __str__(self) -> str:
        names = ", ".join(self.columns)
        return f"{self.table}.{names}" if len(self.columns) == 1 else f"{self.table}.({names})"


@dataclass(frozen=True)
class Inclusion:
    """`overlap` is the share of the distinct values of `columns` that `ref_columns` also has."""

    table: str
    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]
    overlap: float = field(compare=False)

    @property
    def key(self) -> Key:
        return Key(self.table, self.columns)

    @property
    def ref(self) -> Key:
        return Key(self.ref_table, self.ref_columns)


@dataclass(frozen=True)
class Join(Inclusion):
    """An inclusion dependency that is fit to join on.

    For a lookup, `ref_columns` never repeat a non-null value, so that the join adds no row.
    `forms` has one entry for each pair of columns, and applies to both sides. A lookup is
    `one_to_one` where `columns` never repeat either, so that it can be followed both ways. With
    `ref_copies`, some rows referred to have exact copies, which the join must first remove.
    """

    kind: JoinKind = field(compare=False)
    forms: tuple[KeyForm, ...] = field(compare=False)
    score: float = field(default=1.0, compare=False)
    evidence: str = field(default="", compare=False)
    given: bool = field(default=False, compare=False)
    one_to_one: bool = field(default=False, compare=False)
    ref_copies: bool = field(default=False, compare=False)


def turned(join: Join) -> Join:
    """The join with its two sides swapped. Its `overlap` is still that of the original."""
    return replace(
        join,
        table=join.ref_table,
        columns=join.ref_columns,
        ref_table=join.table,
        ref_columns=join.columns,
    )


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
        repeating: Tables whose identifier does repeat: in exact copies of a row, or because a
            given "same" join says so.
    """

    keys: Mapping[str, tuple[str, ...]]
    forms: tuple[KeyForm, ...] = ()
    links: tuple[Join, ...] = ()
    repeating: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Doubt:
    """A join that the evidence can neither accept nor rule out. It stops a job that needs it.

    `example` is the part of the message that quotes a row, which summaries leave out.
    """

    tables: tuple[str, ...]
    message: str
    example: str = ""


def written(key: Key, ref: Key, kind: JoinKind) -> str:
    """A join as the user would type it in `joins`."""
    own, referred = (k.columns[0] if len(k.columns) == 1 else list(k.columns) for k in (key, ref))
    return repr((key.table, own, ref.table, referred, kind))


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
