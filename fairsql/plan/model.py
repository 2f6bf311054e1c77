"""The plan tree: which rows there are, and where each of their values comes from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.relations import Join, Path, with_key_joins
from fairsql.options.hints import Conflicts
from fairsql.plan.holdout import Holdout
from fairsql.plan.interventions import (
    FAIR_WEIGHT,
    Cap,
    Coarsening,
    Empty,
    ExcludeJoin,
    ExcludeMatch,
    Intervention,
    Tilt,
    Weigh,
)
from fairsql.profiling.keys import KeyForm
from fairsql.sql.columns import Column

ColumnSets = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class ColumnSource:
    """One way to fill a field: a matched column of `table`, or of a lookup reached from it.

    Attributes:
        rank: Among the sources of a field, the lowest rank is preferred.
        fallback_for: For a runner-up match or a fallback join: the source that must be out of use
            before this one is used.
        decodes: The last join only spells out a code, as a table of the groups does.
    """

    table: str
    path: Path
    match: Match
    recoding: Recoding = field(default=Recoding(), compare=False)
    rank: int = field(default=0, compare=False)
    fallback_for: ColumnSource | None = field(default=None, compare=False)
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
class EntityTable:
    """A table that describes a branch's entities.

    Attributes:
        columns: All of the table's columns.
        adds_rows: False where `grain` names another table, so that this one only adds values.
        some_lack_key: Rows without a key value exist, and are left to a branch of their own.
        lacking: In that branch: the key that its rows lack.
        repeats: Some key values have several rows.
        identity: The columns that identify a row where there is no key. With none, they all do.
    """

    table: str
    key: tuple[Column, ...]
    column_sources: tuple[ColumnSource, ...]
    columns: tuple[str, ...]
    adds_rows: bool = True
    some_lack_key: bool = False
    lacking: tuple[str, ...] = ()
    repeats: bool = False
    identity: tuple[str, ...] = ()


@dataclass(frozen=True)
class AggregateInput:
    """A one-to-many table, made ready for aggregates.

    Attributes:
        path: The joins that lead from it to the entity.
        ref_key: The key of the table at which `path` ends.
        column_sources: The fields that the aggregates read.
        to_parents: In place of `path`: the joins to each parent that it shares with the entity.
        unless: The paths of earlier inputs of this table, to which a row that follows one is left.
    """

    table: str
    path: Path
    ref_key: tuple[str, ...]
    column_sources: tuple[ColumnSource, ...]
    to_parents: tuple[Path, ...] = ()
    unless: tuple[Path, ...] = ()

    @property
    def joins(self) -> Path:
        return tuple(join for path in (self.path, *self.to_parents) for join in path)


@dataclass(frozen=True)
class Aggregation:
    """Aggregates for each entity, over the rows of one or more like tables.

    Attributes:
        aggregates: Each field that it fills, with its SQL over fields. A field that no input
            holds is the entity's own, such as a cut-off date.
        to_parents: Where the rows only share parents with the entity, as a household's members
            do: for each of the entities' tables, its joins to each of those parents. A table
            has an entry for each file that those joins may pass through.
    """

    inputs: tuple[AggregateInput, ...]
    aggregates: tuple[tuple[str, exp.Expr], ...]
    to_parents: tuple[tuple[Path, ...], ...] = ()

    @property
    def fields(self) -> list[str]:
        return [name for name, _ in self.aggregates]


_Holder = TypeVar("_Holder", EntityTable, AggregateInput)


@dataclass(frozen=True)
class Branch:
    """One set of entities: its members merged key to key. Branches are unioned.

    Attributes:
        links: A join for every pair of members that share a key value.
        unreferenced: For `keep_unmatched`: only rows that none of these joins reaches are kept.
    """

    members: tuple[EntityTable, ...]
    forms: tuple[KeyForm, ...] = ()
    links: tuple[Join, ...] = ()
    aggregations: tuple[Aggregation, ...] = ()
    unreferenced: tuple[Join, ...] = ()

    @property
    def is_lone(self) -> bool:
        """Whether the entities are just one table's rows, with nothing to merge by key."""
        by_key = any(not aggregation.to_parents for aggregation in self.aggregations)
        return len(self.members) == 1 and not by_key and not self.members[0].repeats

    def with_sources(
        self, change: Callable[[ColumnSource], ColumnSource], calls: Mapping[str, exp.Expr]
    ) -> Branch:
        """The branch with each source changed, and each aggregate's SQL taken from `calls`."""

        def changed(holder: _Holder) -> _Holder:
            return replace(holder, column_sources=tuple(map(change, holder.column_sources)))

        aggregations = tuple(
            replace(
                a,
                inputs=tuple(map(changed, a.inputs)),
                aggregates=tuple((name, calls[name]) for name in a.fields),
            )
            for a in self.aggregations
        )
        return replace(self, members=tuple(map(changed, self.members)), aggregations=aggregations)

    @property
    def column_sources(self) -> Iterator[ColumnSource]:
        return (source for member in self.members for source in member.column_sources)

    @property
    def inputs(self) -> Iterator[AggregateInput]:
        return (child for aggregation in self.aggregations for child in aggregation.inputs)

    @property
    def aggregated_sources(self) -> Iterator[ColumnSource]:
        return (source for child in self.inputs for source in child.column_sources)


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
class Bands:
    """Where a sensitive attribute is cut into groups. The hidden `output` names a row's band."""

    attribute: str
    edges: tuple[object, ...]
    output: str


@dataclass(frozen=True)
class Plan:
    """A mapping from the sources to the target, with the interventions made on it.

    A field is a value that branches gather for each entity: a matched attribute, a column that an
    expression reads, or an aggregate.

    Attributes:
        subsume: Remove subsumed rows over the whole output, as the paper does.
        subsume_by: Sets of outputs by which to find them sooner. They change no row.
        ids: The attributes that identify rows.
        weight: The output that holds survey weights.
        person: The output that tells people apart, where one does and they must stay together.
        where: Of these tables, only the rows that meet the condition are read.
    """

    outputs: tuple[Output, ...]
    fields: tuple[Column, ...]
    branches: tuple[Branch, ...]
    sensitive: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    conflicts: Conflicts = "prefer"
    subsume: bool = False
    interventions: tuple[Intervention, ...] = ()
    ids: tuple[str, ...] = ()
    weight: str | None = None
    bands: tuple[Bands, ...] = ()
    person: str | None = None
    holdout: Holdout | None = None
    where: tuple[tuple[str, exp.Expr], ...] = ()
    subsume_by: ColumnSets = ()

    def intervened(self, interventions: Iterable[Intervention]) -> Plan:
        """The same entities, under these interventions instead of its own."""
        return replace(self, interventions=tuple(interventions))

    @property
    def attributes(self) -> list[str]:
        """The names of the output's columns."""
        return [output.name for output in self.outputs if not output.hidden]

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The outputs that hold a row's group: each sensitive attribute, or else its band."""
        banded = {each.attribute: each.output for each in self.bands}
        return tuple(banded.get(name, name) for name in self.sensitive)

    @property
    def deciding_rows(self) -> tuple[str, ...]:
        """The attributes on whose values it depends which rows there are."""
        held = (*self.holdout.attributes, self.person) if self.holdout else ()
        return (*self.require, *filter(None, held))

    def features(self, label: str | None) -> list[str]:
        """The attributes that a model may see."""
        unseen = {label, self.weight, *self.sensitive, *self.ids}
        return [name for name in self.attributes if name not in unseen]

    def held_out(self) -> Plan:
        """The plan for the people who were set aside: with the same columns, and every row."""
        assert self.holdout is not None
        kept = tuple(each for each in self.interventions if each.changes != "rows")
        holdout = replace(self.holdout, is_output=True)
        return replace(self, holdout=holdout, subsume=False, interventions=kept)

    @property
    def members(self) -> list[EntityTable]:
        return [member for branch in self.branches for member in branch.members]

    @cached_property
    def sensitive_fields(self) -> set[str]:
        return {f for each in self.outputs if each.name in self.sensitive for f in each.fields}

    @cached_property
    def column_sources(self) -> tuple[ColumnSource, ...]:
        """Every source of every branch, in use or not."""
        return tuple(dict.fromkeys(s for branch in self.branches for s in branch.column_sources))

    @cached_property
    def joins(self) -> tuple[Join, ...]:
        """Every join behind the plan's rows and values."""
        paths = [
            *(branch.links for branch in self.branches),
            *(source.path for source in self.used_column_sources),
            *(child.joins for branch in self.branches for child in branch.inputs),
            *(p for b in self.branches for a in b.aggregations for ps in a.to_parents for p in ps),
        ]
        return tuple(dict.fromkeys(j for path in paths for j in with_key_joins(path)))

    @cached_property
    def used_column_sources(self) -> tuple[ColumnSource, ...]:
        """The sources in use, those that aggregates read among them."""
        read = (source for branch in self.branches for source in branch.aggregated_sources)
        return tuple(dict.fromkeys([*filter(self.uses, self.column_sources), *read]))

    @cached_property
    def tables(self) -> tuple[str, ...]:
        """Every table that the plan's SQL may read."""
        unreferenced = with_key_joins(j for branch in self.branches for j in branch.unreferenced)
        names = [member.table for member in self.members]
        names += [name for j in (*self.joins, *unreferenced) for name in (j.table, j.ref_table)]
        return tuple(dict.fromkeys(names))

    @property
    def given_sql(self) -> tuple[exp.Expr, ...]:
        """The expressions and conditions that the user wrote, as they are run."""
        trees = [output.expression for output in self.outputs]
        trees += [call for b in self.branches for a in b.aggregations for _, call in a.aggregates]
        trees += [condition for table, condition in self.where if table in self.tables]
        trees += [self.holdout.condition] if self.holdout else []
        return tuple(tree for tree in trees if tree is not None)

    def uses(self, source: ColumnSource) -> bool:
        if self.conflicts == "keep":
            # Versions are rows, so no intervention may change what tells them apart.
            return source.fallback_for is None
        return source_is_used(source, self._intervention_set)

    @property
    def cap(self) -> Cap | None:
        return next((each for each in self.interventions if isinstance(each, Cap)), None)

    @property
    def tilt(self) -> Tilt | None:
        return next((each for each in self.interventions if isinstance(each, Tilt)), None)

    @property
    def weigh(self) -> Weigh | None:
        return next((each for each in self.interventions if isinstance(each, Weigh)), None)

    @property
    def draws_rows(self) -> bool:
        """Whether chance picks its rows, which takes each row's identity."""
        return self.cap is not None or (self.tilt is not None and self.weigh is None)

    @property
    def added_columns(self) -> list[str]:
        """What the table has after the target's attributes."""
        return [FAIR_WEIGHT] if self.weigh else []

    @property
    def coarsenings(self) -> dict[str, Coarsening]:
        return {each.attribute: each for each in self.interventions if isinstance(each, Coarsening)}

    @cached_property
    def _intervention_set(self) -> frozenset[Intervention]:
        return frozenset(self.interventions)


def source_is_used(source: ColumnSource, interventions: frozenset[Intervention]) -> bool:
    if source.exclusion in interventions or Empty(source.attribute) in interventions:
        return False
    if any(ExcludeJoin(join) in interventions for join in source.path):
        return False
    ahead = source.fallback_for
    while ahead is not None:
        if source_is_used(ahead, interventions):
            return False
        ahead = ahead.fallback_for
    return True


def joins_of(branches: Iterable[Branch]) -> tuple[Join, ...]:
    """`Plan.joins`, for branches that are not yet a plan."""
    return Plan((), (), tuple(branches)).joins
