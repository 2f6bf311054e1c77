"""Choose, for one set of entities, the columns that fill each field and their order."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from fairsql.core.clusters import grouped
from fairsql.discovery.discover import Schema
from fairsql.discovery.joins.verdicts import SURE
from fairsql.discovery.matching import Match
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.paths.join_graph import JoinGraph, follows, route
from fairsql.discovery.paths.possible_joins import PossibleJoins, giving
from fairsql.discovery.paths.routes import (
    Reading,
    agreeing,
    is_detour,
    is_plain,
    names_key,
    names_role,
    telling_keys,
    telling_words,
    words_named,
)
from fairsql.discovery.paths.second_keys import beside, disagreement
from fairsql.discovery.relations import EntitySet, Join, Path
from fairsql.discovery.target.routed_names import BY_ITS_ROUTE
from fairsql.engines.engine import Engine
from fairsql.errors import Advice, JoinError
from fairsql.options.advice import stop
from fairsql.options.target import Target
from fairsql.plan.describe import alternatives, describe_path
from fairsql.plan.model import Branch, ColumnSource
from fairsql.profiling.keys import Key
from fairsql.profiling.statistics import Statistics
from fairsql.sources.catalog import Catalog

Links = Collection[frozenset[str]]
# A column may refer to a key that has this share of its values.
MOST_VALUES = 0.5
# A key is dense whose range is under this many times its values.
_DENSE = 3


@dataclass(frozen=True, eq=False)
class SourceChooser:
    """`by_table` holds each table's matches. Unless it `infers`, no join can have been missed."""

    catalog: Catalog
    statistics: Statistics
    schema: Schema
    target: Target
    graph: JoinGraph
    by_table: Mapping[str, Sequence[Match]]
    infers: bool

    def choose(
        self, entities: EntitySet, fields: Collection[str], grain: Collection[str] = ()
    ) -> list[ColumnSource]:
        """Each field's sources in order of preference."""
        candidates: dict[str, list[ColumnSource]] = defaultdict(list)
        for table in entities.keys:
            for other, paths in self.graph.paths(table).items():
                for match in self.by_table.get(other, ()):
                    if match.attribute in fields:
                        candidates[match.attribute] += usable(table, paths, match)
        every = (source for found in candidates.values() for source in found)
        asked = {s.table for s in every if not _is_by_key(s, entities)}.union(grain)
        linked = {frozenset((link.table, link.ref_table)) for link in entities.links}
        return [
            source
            for name, found in candidates.items()
            for source in self.one_meaning(
                _not_redundant(_of_tables(asked, found), entities), self.user_of(name), linked
            )
        ]

    def attributes_in(self, tables: Iterable[str]) -> set[str]:
        """The fields for which these tables have a column themselves."""
        return {match.attribute for table in tables for match in self.by_table.get(table, ())}

    def user_of(self, field: str) -> str:
        """The first attribute that reads a field."""
        formulas = self.schema.formulas
        users = [name for name in self.target if field in formulas.fields_of(name)]
        users += [each.attribute for each in formulas.aggregates.values() if field in each.fields]
        return users[0]

    def one_meaning(
        self, found: Sequence[ColumnSource], attribute: str, linked: Links = ()
    ) -> list[ColumnSource]:
        """A name can mean the customer's city or their agent's. No entity gets a mix of the two."""
        found = sorted(found, key=self._preference)
        meanings = grouped(found, lambda source: route(source.path))

        def rivals(source: ColumnSource) -> Iterator[ColumnSource]:
            own = route(source.path)
            for other in (s for way, sources in meanings.items() if way != own for s in sources):
                same_rows = other.table == source.table or {other.table, source.table} in linked
                if same_rows and not _both_given(other, source):
                    yield other

        left = [s for s in found if not any(_beats(other, s, attribute) for other in rivals(s))]
        for source in list(left):
            if source in left and (tied := [other for other in rivals(source) if other in left]):
                winner = self._agreed([source, *tied], attribute)
                left = [s for s in left if s not in (source, *tied) or route(s.path) == winner]
        return left

    def _preference(self, source: ColumnSource) -> tuple[int, int, int, int, str, str]:
        """Own columns before lookups; then the user's order; then the most complete and varied."""
        match = source.match
        column = self.statistics[match.table][match.column]
        listed = self.catalog.tables[match.table].listed
        return len(source.path), listed, -column.filled, -column.distinct, match.table, source.table

    def _agreed(self, tied: Sequence[ColumnSource], attribute: str) -> tuple[tuple[str, ...], ...]:
        """The route to take where it makes no difference, or the target leaves only a plain one."""
        left = {route(s.path): reading_of(s) for s in tied if not self._is_claimed(s)}
        if len(left) == 1 and all(map(is_plain, left.values())):
            return next(iter(left))
        comparable = len({source.table for source in tied}) == 1
        if comparable and (reading := agreeing(self.catalog.engine, list(map(reading_of, tied)))):
            return route(reading.path)
        self.check_role(attribute, [source.path for source in tied])
        raise self._two_meanings(list({route(s.path): s for s in tied}.values()), attribute)

    def _is_claimed(self, source: ColumnSource) -> bool:
        """Beside `reviewer_sex`, `sex` is not the reviewer's too."""
        own = source.match
        return any(
            other.column == own.column
            and other.attribute in self.target
            and words_named(other.attribute, reading_of(source))
            for other in self.by_table.get(own.table, ())
            if other.attribute != own.attribute and own.attribute in self.target
        )

    def _two_meanings(self, tied: Sequence[ColumnSource], name: str) -> JoinError:
        def choice(source: ColumnSource) -> Advice:
            match, others = source.match, [other for other in tied if other is not source]
            if name in self.schema.formulas.matched and all(o.match != match for o in others):
                return {"matches": [(match.table, match.column, name)]}
            return self.with_via(name, telling_keys(source.path, (other.path for other in others)))

        def place(source: ColumnSource) -> str:
            way = f" by {describe_path(source.path)}" if source.path else ""
            return f"{source.match.table}.{source.match.column}{way}"

        return stop(f"{name!r} could be {alternatives(map(place, tied))}", map(choice, tied))

    def check_role(self, name: str, paths: Iterable[Path]) -> None:
        """Raise where the attribute names a column from which no join was found, beside these."""
        lookups = (j for path in paths for j in path if j.kind == "lookup")
        for join in () if self.target[name].via else dict.fromkeys(lookups):
            for other in self.unjoined_roles(name, join):
                # A given join displaces those that were inferred between the same tables.
                ends = {join.table, join.ref_table}
                others = (
                    j for j in self.schema.relations.lookups if {j.table, j.ref_table} == ends
                )
                raise stop(
                    f"{name!r} would follow {join.describe()}, but its name suggests "
                    f"{other.key}, which has values of {other.ref} too.",
                    [giving(other, *others), self.with_via(name, join.columns[0])],
                )

    def unjoined_roles(self, name: str, join: Join) -> Iterator[Join]:
        """By the key that `join` refers to, or by a second one, as `recipient_email` may be."""
        own, theirs = self.statistics[join.table], self.statistics[join.ref_table]
        lookups, said = self.graph.outgoing(join.table), telling_words([name])
        joined = {j.key for j in lookups if j.score >= SURE or j.ref_table == join.ref_table}
        # `total_hours` is named for the measure that it adds up, which any count would hold.
        read = self.schema.formulas.columns_read(name) if self.is_dense(join.ref) else ()
        measures = {column.lower() for column in read if not column_name(column).marked}
        for column in (c for c in own if said & telling_words([c]) and c.lower() not in measures):
            is_text = own[column].column.kind == "text" and not own[column].span
            seconds = [(c,) for c, each in theirs.items() if is_text and not each.repeats]
            for key in dict.fromkeys([join.ref_columns, *(seconds if route((join,)) else ())]):
                other = replace(join, columns=(column,), ref_columns=key, kind="lookup")
                if other.key in joined or not names_role(name, other, join, is_text):
                    continue
                # Any counter has small numbers, but a text is seldom among keys by chance.
                overlap = self.overlap(other.key, other.ref)
                if overlap >= MOST_VALUES or (is_text and overlap):
                    yield other

    def is_dense(self, key: Key) -> bool:
        """Whether it has most whole numbers of its range, so that any are among them by chance."""
        column = self.statistics[key.table][key.columns[0]]
        return (
            column.span is not None and column.span[1] - column.span[0] < _DENSE * column.distinct
        )

    def overlap(self, key: Key, ref: Key) -> float:
        possible = PossibleJoins(self.catalog, self.statistics, [key.table], [ref.table])
        return possible.overlap(key, ref)

    def with_via(self, name: str, via: str) -> Advice:
        """The advice to add to an attribute's `via`."""
        attribute = self.target[name]
        steps = dict.fromkeys("+".join(filter(None, [attribute.via, via])).split("+"))
        return {"target": {name: replace(attribute, via="+".join(steps))}}


def reading_of(source: ColumnSource) -> Reading:
    return Reading(source.table, source.path, (source.match.column,))


def usable(table: str, paths: Sequence[Path], match: Match) -> list[ColumnSource]:
    """The ways to a match that its role allows."""
    found = [ColumnSource(table, path, match) for path in paths]
    if match.role is None:
        return found
    found = [source for source in found if follows(source.path, match.role)]
    if match.evidence == BY_ITS_ROUTE:
        # Clients and accounts may both call their key district_id.
        found = [source for source in found if words_named(match.attribute, reading_of(source))]
    nearest = min((len(route(source.path)) for source in found), default=0)
    return [source for source in found if len(route(source.path)) == nearest]


def _beats(one: ColumnSource, other: ColumnSource, attribute: str) -> bool:
    """An exact name wins, then a route that the attribute names, then one that is no detour."""
    own, theirs = (
        (s.match.score >= 1, words_named(attribute, reading_of(s))) for s in (one, other)
    )
    if own != theirs:
        return own > theirs
    if one.match.score < 1 and one.match != other.match:
        if all(column_name(each.match.column).is_bare for each in (one, other)):
            # An order's `id` is no more the `person_id` for being nearer than its customer's.
            return one.match.score > other.match.score
        own_merit, their_merit = ((-len(route(s.path)), s.match.score) for s in (one, other))
        return own_merit > their_merit
    first, second = reading_of(one), reading_of(other)
    return names_key(attribute, first, second) or is_detour(second, first)


def _is_by_key(source: ColumnSource, entities: EntitySet) -> bool:
    read = source.path[0].columns if source.path else (source.match.column,)
    is_given = source.match.given and not source.path
    return set(read) <= set(entities.keys[source.table]) and not is_given


def _of_tables(asked: Collection[str], found: list[ColumnSource]) -> list[ColumnSource]:
    """A table brings no rows just to look up, by its key, what those that are asked for can."""
    reached = {source.match for source in found if source.table in asked}
    return [s for s in found if s.table in asked or not s.path or s.match not in reached]


def _not_redundant(found: list[ColumnSource], entities: EntitySet) -> list[ColumnSource]:
    """A lookup on part of the key need not be made again from a table with no further keys."""
    by_key = {
        (s.table, s.match, route(s.path)): s
        for s in found
        if s.path and set(s.path[0].columns) <= set(entities.keys[s.table])
    }
    repeats = set()
    for link in entities.links if by_key else ():
        for (table, match, way), source in by_key.items():
            other = by_key.get((link.ref_table, match, way))
            if table == link.table and link.overlap == 1 and other and other not in repeats:
                repeats.add(source)
    return [source for source in found if source not in repeats]


def _both_given(one: ColumnSource, other: ColumnSource) -> bool:
    return one.match.given and other.match.given and one.match != other.match


def with_fallbacks(engine: Engine, branch: Branch, schema: Schema) -> Branch:
    """Follow each source by the runner-up matches and fallback joins that can take its place."""
    seconds = grouped(schema.matching.runners_up, lambda match: (match.table, match.attribute))

    @cache
    def spares(first: Join) -> list[Join]:
        """A join that finds another row, however seldom, would give someone another's value."""
        others = beside(first, schema.relations.fallbacks)
        return [join for join in others if not disagreement(engine, first, join)]

    def chain(source: ColumnSource) -> Iterator[ColumnSource]:
        others = [replace(source, match=m) for m in seconds[source.match.table, source.attribute]]
        others += [
            replace(source, path=(join, *source.path[1:]))
            for first in source.path[:1]
            for join in spares(first)
        ]
        return accumulate(others, lambda ahead, s: replace(s, fallback_for=ahead), initial=source)

    members = (
        replace(m, column_sources=tuple(s for first in m.column_sources for s in chain(first)))
        for m in branch.members
    )
    return replace(branch, members=tuple(members))
