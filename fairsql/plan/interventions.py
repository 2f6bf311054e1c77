"""The changes that a search may make to a plan."""

from dataclasses import dataclass
from typing import TypeAlias

from fairsql.discovery.relations import Join


@dataclass(frozen=True)
class ExcludeMatch:
    """Stop filling an attribute from a column. The next source or runner-up takes its place."""

    table: str
    column: str
    attribute: str


@dataclass(frozen=True)
class ExcludeJoin:
    """Stop using an inclusion dependency."""

    join: Join


@dataclass(frozen=True)
class Empty:
    """Leave an attribute NULL in every row."""

    attribute: str


@dataclass(frozen=True)
class Merge:
    """Show each listed set of a category's values as one, such as `Husband | Wife`.

    The attribute becomes text. A set that holds None takes in the missing values too.
    """

    attribute: str
    sets: tuple[tuple[object, ...], ...]


@dataclass(frozen=True)
class Bin:
    """Show a number or date by its bin's median. Bin `i` holds values below `edges[i]`.

    There is one more median than there are edges, and NULL stays NULL.
    """

    attribute: str
    edges: tuple[object, ...]
    medians: tuple[object, ...]


@dataclass(frozen=True)
class Cap:
    """Keep only so many rows of each listed group: those that rank first under the seed."""

    limits: tuple[tuple[str, int], ...]
    seed: int


Intervention: TypeAlias = ExcludeMatch | ExcludeJoin | Empty | Merge | Bin | Cap
