"""The shape of the aligned table: every entity once, with all its candidate values side by side."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from fairsql.plan.model import Branch, ColumnSource, EntityTable


@dataclass(frozen=True)
class ChoiceColumn:
    """One candidate value of an attribute.

    In each row at most one column source fills it. Under a plan, the attribute is the first
    non-null choice whose source the plan uses.

    Attributes:
        value: The column that holds the value.
        source_number: The column that holds the source's index in `Plan.column_sources`. It may be
            anything where the value is NULL. None where there is just one source.
        column_sources: Those that can fill it. Empty for an attribute that an expression computes
            and under `conflicts="keep"`: it can then be emptied or coarsened, but not switched.
    """

    value: str
    source_number: str | None
    column_sources: tuple[ColumnSource, ...]


@dataclass(frozen=True, eq=False)
class Provenance:
    """The columns that say where a gathered row belongs and where it came from.

    Attributes:
        order: Those that put the rows in the script's order.
        person: Identifies the person, where the sensitive attribute comes from a lookup.
        member: The first of `members` that has the row.
        conflicts: For a field, whether its sources disagree. Fields with choices are left out.
    """

    order: tuple[str, ...]
    person: str | None
    member: str | None
    members: tuple[tuple[Branch, EntityTable], ...]
    conflicts: Mapping[str, str]

    @property
    def columns(self) -> list[str]:
        return [*self.order, *filter(None, [self.person, self.member]), *self.conflicts.values()]


@dataclass(frozen=True, eq=False)
class Aligned:
    """A query for every entity, before any is dropped, in no set order.

    Attributes:
        choices: For each attribute, hidden ones too, in order of preference.
        group: The column with the row's group as text, NULL for the unknown group.
        sample_rank: The columns by which a cap ranks a group's rows: a text, then a number for
            ties. None where no seed was given.
        held_out: The column that says whether the row's person is held out.
    """

    query: exp.Query
    choices: Mapping[str, tuple[ChoiceColumn, ...]]
    group: str
    sample_rank: tuple[str, str] | None
    provenance: Provenance
    held_out: str | None
