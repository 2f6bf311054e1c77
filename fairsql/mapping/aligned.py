"""The shape of the aligned table: every entity once, with all its candidate values side by side."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from fairsql.mapping.plan import Supply


@dataclass(frozen=True)
class Slot:
    """One candidate value of an attribute.

    In each row a slot is filled by at most one supply. Under a plan, the attribute is the first
    non-null slot whose supply the plan uses.

    Attributes:
        value: The column that holds the value.
        supplier: The column that holds the supply's number, its index in `Plan.supplies`. It may be
            anything where the value is NULL. None where `supplies` has just one member.
        supplies: Those that can fill the slot. Empty for an attribute that an expression computes
            and under `conflicts="keep"`: it can then be emptied or coarsened, but not switched.
    """

    value: str
    supplier: str | None
    supplies: tuple[Supply, ...]


@dataclass(frozen=True, eq=False)
class Aligned:
    """A query for the baseline's rows, after `require` and before any cap, in no set order.

    Attributes:
        slots: For each attribute, hidden ones too, in order of preference.
        group: The column with the row's group as text, NULL for the unknown group.
        rank: The column with the row's place in its group under the seed, from 1: a cap keeps the
            rows whose rank is at most the group's limit. None where no seed was given.
        person: The column that identifies the person, where the sensitive attribute comes from a
            lookup.
    """

    query: exp.Query
    slots: Mapping[str, tuple[Slot, ...]]
    group: str
    rank: str | None
    person: str | None
