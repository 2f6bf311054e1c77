"""Joins that inference did not make, and that a job may need."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from fairsql.core.clusters import Clusters, grouped
from fairsql.discovery.discover import Schema
from fairsql.discovery.joins.verdicts import SURE
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.paths.possible_joins import PossibleJoins, giving
from fairsql.discovery.relations import IndirectJoin, Join
from fairsql.errors import Advice
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.pooling import have_one_shape, is_counter
from fairsql.plan.model import Branch, joins_of
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key, KeyCounts

_OFFERED = 4
_PAIRS_TRIED = 12
# So few rows show little of whether their values are another table's by chance.
TOO_FEW_TO_TELL = 30
# Unlike small numbers, so many of a column's texts are not among a key's by chance.
_MOST_CODES = 0.5


def unmade_joins(schema: Schema, near: Collection[str], far: Collection[str]) -> list[Join]:
    """The joins between two sets of tables that inference weighed and left, the likeliest first."""
    spoken_for = _spoken_for(schema)
    return [
        join
        for join in schema.relations.rejected
        if join.table != join.ref_table and join.key not in spoken_for
        if not (join.one_to_one and all(map(_numbers_rows, (*join.columns, *join.ref_columns))))
        if any(
            a in near and b in far
            for a, b in [(join.table, join.ref_table), (join.ref_table, join.table)]
        )
    ]


def _numbers_rows(column: str) -> bool:
    return column_name(column).numbers_rows


def _spoken_for(schema: Schema) -> set[Key]:
    """The columns that surely refer to some table, and so to no other."""
    return {join.key for join in schema.lookups if join.score >= SURE}


def possible_joins(
    chooser: SourceChooser, near: Collection[str], far: Collection[str], *, connected: bool
) -> list[Join]:
    """By their values. A small number is in any counter, which is no news if `connected`."""
    statistics, spoken_for = chooser.statistics, _spoken_for(chooser.schema)

    def is_worth_naming(join: Join) -> bool:
        column, name = statistics[join.table][join.columns[0]], column_name(join.columns[0])
        ref = statistics[join.ref_table][join.ref_columns[0]]
        numbers_rows = name.numbers_rows or column_name(join.ref_columns[0]).numbers_rows
        is_namesake = join.columns == join.ref_columns and column.repeats
        if (connected and join.key in spoken_for) or (numbers_rows and not is_namesake):
            return False
        is_a_measure = not name.marked and join.overlap < 1 and column.rows >= TOO_FEW_TO_TELL
        by_chance = is_counter(column) or (is_counter(ref) and is_a_measure)
        return len(join.columns) > 1 or not (by_chance and connected)

    possible = PossibleJoins(chooser.catalog, statistics, near, far)
    return sorted(filter(is_worth_naming, possible.best_first()), key=lambda j: j.key in spoken_for)


def may_join_directly(chooser: SourceChooser, near: Collection[str], far: Collection[str]) -> bool:
    """Whether tables that a third links may have a join of their own, which was missed."""

    def is_possible(join: Join) -> bool:
        is_own_key = join.columns == chooser.graph.set_of[join.table].keys[join.table]
        is_small = chooser.catalog.tables[join.table].rows < TOO_FEW_TO_TELL
        is_marked = column_name(join.columns[0]).marked
        column = chooser.statistics[join.table][join.columns[0]]
        is_code = column.column.kind == "text" and not column.span and join.overlap > _MOST_CODES
        return (is_small or is_code or (is_marked and join.overlap == 1)) and not is_own_key

    if not chooser.infers:
        return False
    return bool(unmade_joins(chooser.schema, near, far)) or any(
        map(is_possible, possible_joins(chooser, near, far, connected=True))
    )


def _by_their_parents(
    chooser: SourceChooser, near: Collection[str], far: Collection[str]
) -> Iterator[Join]:
    """On the keys of several parents that two tables share, if one table never repeats those."""
    counts = KeyCounts(chooser.catalog, chooser.statistics)
    for pair in islice(product(near, far), _PAIRS_TRIED):
        own, theirs = (grouped(chooser.graph.outgoing(t), lambda join: join.ref) for t in pair)
        shared = [ref for ref in own if len(own[ref]) == len(theirs.get(ref, ())) == 1]
        keys = [
            Key(table, tuple(column for ref in shared for column in joins[ref][0].columns))
            for table, joins in zip(pair, (own, theirs), strict=True)
        ]
        is_composite = len(shared) > 1 and all(len({*k.columns}) == len(k.columns) for k in keys)
        if is_composite and pair[0] != pair[1]:
            key, ref = sorted(keys, key=counts.repeats, reverse=True)
            if not counts.repeats(ref) and (overlap := chooser.overlap(key, ref)):
                forms = key_forms(counts, [key, ref])
                yield Join(key.table, key.columns, ref.table, ref.columns, overlap, "lookup", forms)


def join_advice(
    chooser: SourceChooser, near: Collection[str], far: Collection[str]
) -> list[Advice]:
    """The best joins between these tables, and then between those that they are joined to."""
    if not far:
        return []
    graph, schema = chooser.graph, chooser.schema
    edges = [*graph.lookups, *(link for each in graph.entity_sets for link in each.links)]
    clusters = Clusters(graph.set_of, ((join.table, join.ref_table) for join in edges))
    around = [{t for table in side for t in clusters.members(table)} for side in (near, far)]
    connected = not around[0].isdisjoint(around[1])
    by_values = possible_joins(chooser, near, far, connected=connected)
    weighed = [*_by_their_parents(chooser, near, far), *unmade_joins(schema, near, far)]
    farther = [] if connected else unmade_joins(schema, *around)
    if not (connected or weighed or by_values or farther):
        farther = possible_joins(chooser, sorted(around[0]), sorted(around[1]), connected=True)
    joins = dict.fromkeys(
        [*weighed[:2], *by_values[:2], *farther[:1], *weighed, *by_values, *farther]
    )
    ways, tables = list[list[Join]](), [*dict.fromkeys([*near, *far])]
    for join in (join for join in joins if join not in graph.lookups):
        if len(ways) < _OFFERED and not any(join in way for way in ways):
            others = (
                *from_like_files(chooser, join, tables),
                *_to_like_files(chooser, join, tables),
            )
            ways.append([join, *others])
    return [giving(*way) for way in ways]


def _to_like_files(chooser: SourceChooser, join: Join, tables: Iterable[str]) -> Iterator[Join]:
    """The same join to each other file of the table that it leads to, which has other keys."""
    for table in tables if join.overlap < 1 else ():
        other, keys = replace(join, ref_table=table), chooser.graph.set_of[table].keys
        if table in (join.table, join.ref_table) or keys[table] != join.ref_columns:
            continue
        is_file = have_one_shape(chooser.statistics, [table, join.ref_table])
        if (
            is_file
            and not chooser.overlap(other.ref, join.ref)
            and chooser.overlap(join.key, other.ref)
        ):
            yield other


def from_like_files(chooser: SourceChooser, join: Join, tables: Iterable[str]) -> Iterator[Join]:
    """The same lookup from each other file of its table that has values for it, and lacks it."""
    statistics, graph = chooser.statistics, chooser.graph
    for table in dict.fromkeys(tables) if join.kind == "lookup" else ():
        if table in (join.table, join.ref_table) or not {*join.columns} <= {*statistics[table]}:
            continue
        other = replace(join, table=table)
        is_joined = any(each.key == other.key for each in graph.outgoing(table))
        is_file = have_one_shape(statistics, [table, join.table])
        if is_file and not is_joined and chooser.overlap(other.key, other.ref):
            yield other


def as_inferred(branches: Sequence[Branch]) -> Advice:
    """The advice to keep the plan as it is."""
    joins = [j for j in joins_of(branches) if not (j.given or isinstance(j, IndirectJoin))]
    return {"infer_joins": False, **(giving(*joins) if joins else {})}
