"""The shape of the aligned table: every entity once, with all its candidate values side by side."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from fairsql.plan.model import Branch, Piece, Supply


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
class Trail:
    """The columns that say where a gathered row belongs and where it came from.

    Attributes:
        order: Those that put the rows in the script's order.
        person: Identifies the person, where the sensitive attribute comes from a lookup.
        piece: The first of `pieces` that has the row.
        conflicts: For a field, whether its sources disagree. Fields with slots are left out.
    """

    order: tuple[str, ...]
    person: str | None
    piece: str | None
    pieces: tuple[tuple[Branch, Piece], ...]
    conflicts: Mapping[str, str]

    @property
    def columns(self) -> list[str]:
        return [*self.order, *filter(None, [self.person, self.piece]), *self.conflicts.values()]


@dataclass(frozen=True, eq=False)
class Aligned:
    """A query for the baseline's rows, after `require` and before any cap, in no set order.

    Attributes:
        slots: For each attribute, hidden ones too, in order of preference.
        group: The column with the row's group as text, NULL for the unknown group.
        lot: The columns by which a cap ranks a group's rows: a text, then a number for ties. None
            where no seed was given.
    """

    query: exp.Query
    slots: Mapping[str, tuple[Slot, ...]]
    group: str
    lot: tuple[str, str] | None
    trail: Trail
