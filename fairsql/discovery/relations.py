"""How tables relate to each other: what join inference finds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from fairsql.options.hints import JoinKind
from fairsql.profiling.keys import Inclusion, Key, KeyForm


@dataclass(frozen=True)
class Join(Inclusion):
    """An inclusion dependency that is fit to join on.

    For a lookup, `ref_columns` never repeat a non-null value, so that the join adds no row.
    `forms` has one entry for each pair of columns, and applies to both sides. A lookup is
    `one_to_one` where `columns` never repeat either, so that it can be followed both ways. With
    `ref_copies`, some rows referred to have exact copies, which the join must first remove.
    `in_doubt` is set only in the joins that `profile` lists.
    """

    kind: JoinKind = field(compare=False)
    forms: tuple[KeyForm, ...] = field(compare=False)
    score: float = field(default=1.0, compare=False)
    evidence: str = field(default="", compare=False)
    given: bool = field(default=False, compare=False)
    one_to_one: bool = field(default=False, compare=False)
    ref_copies: bool = field(default=False, compare=False)
    in_doubt: bool = field(default=False, compare=False)

    def as_option(self) -> tuple[str, list[str], str, list[str], JoinKind]:
        """The entry of `joins` that gives it."""
        return self.table, list(self.columns), self.ref_table, list(self.ref_columns), self.kind

    def describe(self) -> str:
        own, referred = ", ".join(self.columns), ", ".join(self.ref_columns)
        return f"{self.table}({own}) = {self.ref_table}({referred})"


# Joins that are followed one after the other.
Path: TypeAlias = tuple[Join, ...]


@dataclass(frozen=True)
class IndirectJoin(Join):
    """A lookup on a key of which the table has only a part, and its own lookups have the rest.

    Attributes:
        key_joins: For each column, the join to the table that has it. None for the table's own.
    """

    key_joins: tuple[Join | None, ...] = field(default=(), compare=False)


def with_key_joins(joins: Iterable[Join]) -> Iterator[Join]:
    for join in joins:
        if isinstance(join, IndirectJoin):
            yield from dict.fromkeys(filter(None, join.key_joins))
        yield join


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

    `example` is the part of the message that quotes a row, which summaries leave out. A doubt with
    a `key` is about an accepted lookup from that key, and matters only to a job that follows it.
    With `rows_of`, it matters only if that table also gives the job its rows.
    `choices` are the options that would settle it, for each reading, the likeliest first.
    """

    tables: tuple[str, ...]
    message: str
    example: str = ""
    key: Key | None = None
    choices: tuple[Mapping[str, object], ...] = field(default=(), compare=False)
    rows_of: str | None = None


def as_typed(key: Key, ref: Key, kind: JoinKind) -> tuple[object, ...]:
    """A join as the user would type it in `joins`."""
    own, referred = (k.columns[0] if len(k.columns) == 1 else list(k.columns) for k in (key, ref))
    return key.table, own, ref.table, referred, kind


def written(key: Key, ref: Key, kind: JoinKind) -> str:
    return repr(as_typed(key, ref, kind))


def choices(*joins: tuple[Key, Key, JoinKind]) -> tuple[Mapping[str, object], ...]:
    """Each of the joins, and then none of them."""
    return *({"joins": [as_typed(*join)]} for join in joins), {"infer_joins": False}


@dataclass(frozen=True, eq=False)
class Relations:
    """Everything that is known about how the tables fit together.

    Attributes:
        lookups: The accepted many-to-one joins. Where the table referred to is cut into parts,
            there is one join to each part that the values reach.
        fallbacks: Other joins between tables already joined, each acceptable on its own evidence.
        rejected: Joins that were weighed and not made, the likeliest first, for advice.
    """

    entity_sets: tuple[EntitySet, ...]
    lookups: tuple[Join, ...] = ()
    fallbacks: tuple[Join, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    rejected: tuple[Join, ...] = ()
