"""The plan tree: which rows there are, and where each of their values comes from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlglot import exp

from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.relations import Join, KeyForm
from fairsql.options.hints import Conflicts
from fairsql.plan.build.join_graph import Path, with_lenders
from fairsql.plan.interventions import (
    Bin,
    Cap,
    Empty,
    ExcludeJoin,
    ExcludeMatch,
    Intervention,
    Merge,
)
from fairsql.sql.columns import Column


@dataclass(frozen=True)
class Supply:
    """One way to fill a field: a matched column of `table`, or of a lookup reached from it.

    Attributes:
        rank: Among the supplies of a field, the lowest rank is preferred.
        replaces: For a runner-up match or a fallback join: the supply that must be out of use
            before this one is used.
        decodes: The last join only spells out a code, as a table of the groups does.
    """

    table: str
    path: Path
    match: Match
    recoding: Recoding = field(default=Recoding(), compare=False)
    rank: int = field(default=0, compare=False)
    replaces: Supply | None = field(default=None, compare=False)
    decodes: bool = field(default=False, compare=False)

    @property
    def attribute(self) -> str:
        return self.match.attribute

    @property
    def path_to_person(self) -> Path:
        """The lookups up to the table whose rows the value describes."""
        return self.path[:-1] if self.decodes else self.path

    @property
    def exclusion(self) -> ExcludeMatch:
        return ExcludeMatch(self.match.table, self.match.column, self.match.attribute)


@dataclass(frozen=True)
class Piece:
    """A table that describes a branch's entities.

    Attributes:
        columns: All of the table's columns, which identify a row where there is no key.
        adds_rows: False where `grain` names another table, so that this one only adds values.
        some_lack_key: Rows without a key value exist, and are left to a branch of their own.
        lacking: In that branch: the key that its rows lack.
        repeats: Some key values have several rows.
    """

    table: str
    key: tuple[Column, ...]
    supplies: tuple[Supply, ...]
    columns: tuple[str, ...]
    adds_rows: bool = True
    some_lack_key: bool = False
    lacking: tuple[str, ...] = ()
    repeats: bool = False


@dataclass(frozen=True)
class Feed:
    """A one-to-many table, made ready for aggregates.

    Attributes:
        path: The joins that lead from it to the entity.
        ref_key: The key of the table at which `path` ends.
        supplies: The fields that the aggregates read.
    """

    table: str
    path: Path
    ref_key: tuple[str, ...]
    supplies: tuple[Supply, ...]


@dataclass(frozen=True)
class Rollup:
    """Aggregates for each entity, over the rows of one or more like tables.

    Attributes:
        aggregates: Each field that it fills, with its SQL over fields. A field that no feed
            supplies is the entity's own, such as a cut-off date.
    """

    feeds: tuple[Feed, ...]
    aggregates: tuple[tuple[str, exp.Expr], ...]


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
    def is_lone(self) -> bool:
        """Whether the entities are just one table's rows, with nothing to merge by key."""
        return len(self.pieces) == 1 and not self.rollups and not self.pieces[0].repeats

    def with_supplies(
        self, change: Callable[[Supply], Supply], calls: Mapping[str, exp.Expr]
    ) -> Branch:
        """The branch with each supply changed, and each aggregate's SQL taken from `calls`."""
        pieces = (replace(p, supplies=tuple(map(change, p.supplies))) for p in self.pieces)
        rollups = (
            Rollup(
                tuple(replace(f, supplies=tuple(map(change, f.supplies))) for f in rollup.feeds),
                tuple((name, calls[name]) for name, _ in rollup.aggregates),
            )
            for rollup in self.rollups
        )
        return replace(self, pieces=tuple(pieces), rollups=tuple(rollups))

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

    @property
    def fields(self) -> tuple[str, ...]:
        if self.expression is None:
            return (self.name,)
        return tuple(dict.fromkeys(node.name for node in self.expression.find_all(exp.Column)))


@dataclass(frozen=True)
class Plan:
    """A mapping from the sources to the target, with the interventions made on it.

    A field is a value that branches gather for each entity: a matched attribute, a column that an
    expression reads, or an aggregate.

    Attributes:
        subsume: Remove subsumed rows over the whole output, as the paper does.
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

    @cached_property
    def joins(self) -> tuple[Join, ...]:
        """Every join behind the plan's rows and values."""
        feeds = [f for branch in self.branches for r in branch.rollups for f in r.feeds]
        paths = [
            *(branch.links for branch in self.branches),
            *(supply.path for supply in self.used_supplies),
            *(feed.path for feed in feeds),
        ]
        return tuple(dict.fromkeys(j for path in paths for j in with_lenders(path)))

    @cached_property
    def used_supplies(self) -> tuple[Supply, ...]:
        """The supplies in use, those that aggregates read among them."""
        feeds = [f for branch in self.branches for r in branch.rollups for f in r.feeds]
        fed = (supply for feed in feeds for supply in feed.supplies)
        return tuple(dict.fromkeys([*filter(self.uses, self.supplies), *fed]))

    @cached_property
    def tables(self) -> tuple[str, ...]:
        """Every table that the plan's SQL may read."""
        unreferenced = with_lenders(j for branch in self.branches for j in branch.unreferenced)
        names = [piece.table for branch in self.branches for piece in branch.pieces]
        names += [name for j in (*self.joins, *unreferenced) for name in (j.table, j.ref_table)]
        return tuple(dict.fromkeys(names))

    def uses(self, supply: Supply) -> bool:
        if self.conflicts == "keep":
            # Versions are rows, so no intervention may change what tells them apart.
            return supply.replaces is None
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
