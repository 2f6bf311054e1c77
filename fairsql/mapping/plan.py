"""The plan tree: which rows there are, and where each of their values comes from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from fairsql.engine import Column
from fairsql.mapping.interventions import (
    Bin,
    Cap,
    Empty,
    ExcludeJoin,
    ExcludeMatch,
    Intervention,
    Merge,
)
from fairsql.matching.matches import Match, Recoding
from fairsql.profiling.relations import Join, KeyForm
from fairsql.spec.hints import Conflicts


@dataclass(frozen=True)
class Supply:
    """One way to fill a field: a matched column of `table`, or of a lookup reached from it.

    Attributes:
        rank: Among the supplies of a field, the lowest rank is preferred.
        replaces: For a runner-up match or a fallback join: the supply that must be out of use
            before this one is used.
    """

    table: str
    path: tuple[Join, ...]
    match: Match
    recoding: Recoding = field(default=Recoding(), compare=False)
    rank: int = field(default=0, compare=False)
    replaces: Supply | None = field(default=None, compare=False)

    @property
    def attribute(self) -> str:
        return self.match.attribute

    @property
    def exclusion(self) -> ExcludeMatch:
        return ExcludeMatch(self.match.table, self.match.column, self.match.attribute)


@dataclass(frozen=True)
class Piece:
    """A table that describes a branch's entities.

    Attributes:
        adds_rows: False where `grain` names another table, so that this one only adds values.
        key_is_clean: Every row has a key value of its own.
    """

    table: str
    key: tuple[Column, ...]
    supplies: tuple[Supply, ...]
    adds_rows: bool = True
    key_is_clean: bool = True


@dataclass(frozen=True)
class Feed:
    """A one-to-many table, made ready for aggregates.

    Attributes:
        paths: The lookups to join to it, each a chain of joins that starts at `table`.
        key: For each column of the branch's key: the path to the table that has it, and its name.
        supplies: The fields that the aggregates read.
    """

    table: str
    paths: tuple[tuple[Join, ...], ...]
    key: tuple[tuple[tuple[Join, ...], str], ...]
    supplies: tuple[Supply, ...]
    evidence: str = ""


@dataclass(frozen=True)
class Rollup:
    """Aggregates for each entity, over the rows of one or more like tables.

    Attributes:
        aggregates: Each field that it fills, with its SQL over the feeds' fields.
        borrowed: The entity's own fields that the aggregates read, such as a cut-off date.
    """

    feeds: tuple[Feed, ...]
    aggregates: tuple[tuple[str, exp.Expr], ...]
    borrowed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Branch:
    """One set of entities: its pieces merged key to key. Branches are unioned.

    Attributes:
        links: A join for every pair of pieces that share a key value.
        unreferenced: For `keep_unmatched`: only rows that none of these joins reaches are kept.
    """

    pieces: tuple[Piece, ...]
    forms: tuple[KeyForm, ...] = ()
    links: tuple[Join, ...] = ()
    rollups: tuple[Rollup, ...] = ()
    unreferenced: tuple[Join, ...] = ()

    @property
    def supplies(self) -> Iterator[Supply]:
        return (supply for piece in self.pieces for supply in piece.supplies)


@dataclass(frozen=True)
class Output:
    """An attribute.

    Attributes:
        expression: SQL over fields. None where the attribute is the field of the same name.
        hidden: Measured or required, but not in the target.
    """

    column: Column
    expression: exp.Expr | None = None
    hidden: bool = False

    @property
    def name(self) -> str:
        return self.column.name


@dataclass(frozen=True)
class Plan:
    """A mapping from the sources to the target, with the interventions made on it.

    A field is a value that branches gather for each entity: a matched attribute, a column that an
    expression reads, or an aggregate.

    Attributes:
        subsume: Remove repeated and subsumed rows over the whole output, as the paper does.
    """

    outputs: tuple[Output, ...]
    fields: tuple[Column, ...]
    branches: tuple[Branch, ...]
    sensitive: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    conflicts: Conflicts = "prefer"
    subsume: bool = False
    interventions: tuple[Intervention, ...] = ()

    def intervened(self, interventions: Iterable[Intervention]) -> Plan:
        """The same entities, under these interventions instead of its own."""
        return replace(self, interventions=tuple(interventions))

    @cached_property
    def supplies(self) -> tuple[Supply, ...]:
        """Every supply of every branch, in use or not."""
        return tuple(dict.fromkeys(s for branch in self.branches for s in branch.supplies))

    def uses(self, supply: Supply) -> bool:
        return supply_is_used(supply, self._intervention_set)

    @property
    def cap(self) -> Cap | None:
        return next((each for each in self.interventions if isinstance(each, Cap)), None)

    @property
    def coarsenings(self) -> dict[str, Merge | Bin | Empty]:
        kinds = (Merge, Bin, Empty)
        return {each.attribute: each for each in self.interventions if isinstance(each, kinds)}

    @cached_property
    def _intervention_set(self) -> frozenset[Intervention]:
        return frozenset(self.interventions)


def supply_is_used(supply: Supply, interventions: frozenset[Intervention]) -> bool:
    if supply.exclusion in interventions or Empty(supply.attribute) in interventions:
        return False
    if any(ExcludeJoin(join) in interventions for join in supply.path):
        return False
    ahead = supply.replaces
    while ahead is not None:
        if supply_is_used(ahead, interventions):
            return False
        ahead = ahead.replaces
    return True
