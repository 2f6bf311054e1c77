"""What `plan.json` holds. Each field's name is a key of the file, and so must never change.

The plan is kept as the SQL that it compiles to. So the file does not depend on the planner's
classes, and whatever the compiler learns is saved with it. A new field needs a default.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from fairsql.sources.text.expected import ExpectedColumn

# Each table's name, with some of its columns.
ColumnsByTable: TypeAlias = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class SavedTable:
    """Only the columns that the plan reads.

    Attributes:
        optional: Those that new sources may lack. They serve attributes with `needs`, or a check.
        required: False where the table serves only such attributes.
        kept: Where it has a `where`: SQL that counts the rows which meet it.
    """

    name: str
    columns: tuple[ExpectedColumn, ...]
    optional: tuple[str, ...] = ()
    required: bool = True
    kept: str | None = None


@dataclass(frozen=True)
class SavedStep:
    """A query over the tables and the earlier steps."""

    name: str
    about: tuple[str, ...]
    sql: str


@dataclass(frozen=True)
class Needs:
    """What new sources must have for an attribute that they may lack.

    Attributes:
        columns: Those of each table that is there at all.
        any_of: Sets of tables, of which one must be there in full.
    """

    columns: ColumnsByTable = field(default_factory=dict)
    any_of: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class SavedAttribute:
    """A column of the output.

    Attributes:
        sql: Its value, from the last step.
        change: Its merge or bins, in words.
        hidden: It is not output. Its tables are read if they are there, as they add entities.
        shared: One person's value may fill many rows, so that no summary may name it.
        missing: The share of the training entities that lacked it.
        categories: A digest of each value that training had. None if it is no category.
        range: Where it is binned: SQL for round values just outside all that training had.
    """

    name: str
    type: str
    sql: str
    change: str | None = None
    needs: Needs | None = None
    hidden: bool = False
    shared: bool = False
    missing: float | None = None
    categories: tuple[str, ...] | None = None
    range: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Assumption:
    """`sql` gives each `value` that breaks it. `message` ends where such a value can follow."""

    about: Literal["key", "type"]
    message: str
    sql: str


@dataclass(frozen=True)
class SavedJoin:
    """`sql` counts the rows that have a key and those that find a partner: in training, `rate`."""

    table: str
    columns: tuple[str, ...]
    ref_table: str
    ref_columns: tuple[str, ...]
    sql: str
    rows: int = 0
    rate: float | None = None


@dataclass(frozen=True)
class SavedPlan:
    """The attributes are selected from `last_step`, and sorted by `order`.

    `given` repeats the SQL in the steps that the user wrote, which a dialect may refuse.
    """

    grain: tuple[str, ...]
    tables: tuple[SavedTable, ...]
    steps: tuple[SavedStep, ...]
    last_step: str
    attributes: tuple[SavedAttribute, ...]
    order: tuple[str, ...]
    assumptions: tuple[Assumption, ...] = ()
    joins: tuple[SavedJoin, ...] = ()
    training_rows: int = 0
    given: tuple[str, ...] = ()
