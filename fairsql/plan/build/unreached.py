"""Why an attribute cannot be reached from the entities, and what would reach it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.discover import Schema
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import JoinGraph, route
from fairsql.discovery.paths.possible_joins import PossibleJoins, giving, without_repeats
from fairsql.discovery.relations import EntitySet, Join
from fairsql.discovery.target.formulas import Aggregate
from fairsql.errors import Advice, JoinError
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.missed_joins import join_advice, may_join_directly, unmade_joins
from fairsql.sql import syntax

_OFFERED = 4


def through_unique_links(schema: Schema, graph: JoinGraph, roots: Sequence[EntitySet]) -> JoinGraph:
    """With the way from a loan to its account's one owner, where no lookup leads to a field."""
    reached = {table for each in roots for table in graph.reached(each)}
    holders = grouped(schema.plain_matches, lambda match: match.attribute).values()
    far = [
        tables[0]
        for tables in ([*dict.fromkeys(match.table for match in each)] for each in holders)
        if len(tables) == 1 and tables[0] not in reached
        if not unmade_joins(schema, [table for each in roots for table in each.keys], tables)
    ]
    return graph.reaching_further(roots, far) if far else graph


def _whole_grains(chooser: SourceChooser) -> list[str]:
    """The tables whose rows could have every plain field, those that hold one first."""
    schema, graph = chooser.schema, chooser.schema.graph()
    holders, found = {match.table for match in schema.plain_matches}, []
    for each in graph.entity_sets:
        wider = through_unique_links(schema, graph.reaching([each], schema.plain_matches), [each])
        reached = wider.reached(each)
        fields = {match.attribute for match in schema.plain_matches if match.table in reached}
        if fields >= set(schema.formulas.plain):
            found.append(min(each.keys, key=lambda table: table not in holders))
    # A table that only refers to another of them has finer rows than anything asked for.
    finer = {j.table for j in graph.lookups if j.ref_table in found and j.ref_table != j.table}
    return sorted(set(found) - (finer - holders), key=lambda table: (table not in holders, table))


def unreached_column(
    chooser: SourceChooser, holders: Sequence[Match], grain: Sequence[str]
) -> JoinError:
    graph = chooser.graph
    for match in holders:
        if match.role is not None:
            return _no_such_role(chooser, match, grain)
        children = [
            child
            for child in dict.fromkeys([match.table, *graph.set_of])
            for reached in [graph.paths(child, siblings=True)]
            if match.table in reached and not reached.keys().isdisjoint(grain)
        ]
        if children:
            return _fan_out(chooser, match, children, grain)
    if others := [table for table in _whole_grains(chooser) if table not in grain]:
        return _only_other_grains(chooser, holders, grain, others)
    own = {parent for table in grain for parent in graph.paths(table)}
    for match in holders:
        if parents := [t for t in graph.paths(match.table) if t in own and t != match.table]:
            return _only_a_parent(chooser, match, grain, parents[0])
    return _no_join_path(chooser, holders, grain)


def unreached_aggregate(
    chooser: SourceChooser, aggregate: Aggregate, holders: Sequence[Match], grain: Sequence[str]
) -> JoinError:
    graph, name = chooser.graph, aggregate.attribute
    reached = {table for each in grain for table in graph.reached(graph.set_of[each])}
    children = {
        t for t in graph.set_of if not graph.paths(t, siblings=True).keys().isdisjoint(grain)
    }
    children -= set(grain)
    joined = reached.union(*(graph.paths(child, siblings=True) for child in children))
    by_field = [[m for m in holders if m.attribute == field] for field in aggregate.fields]
    for matches in by_field:
        if joined.isdisjoint(match.table for match in matches):
            # The rows to aggregate may lack a lookup, as well as the entities a child.
            read = [match.table for match in holders if match.table in children]
            return _no_join_path(chooser, matches, [*dict.fromkeys([*read, *grain])])
    tables = list(dict.fromkeys(match.table for match in holders if match.table not in grain))
    if aggregate.via:
        ways = [
            p for t in tables or children for each in grain for p in graph.paths(t).get(each, ())
        ]
        ways += [(join,) for table in grain for join in graph.outgoing(table)]
        return stop(
            f"The aggregate for {name!r} has via={aggregate.via!r}, which leads from none of its "
            f"rows to {listing(grain)}.",
            [*_other_vias(chooser, name, ways), *join_advice(chooser, grain, tables)],
        )
    if len(children.intersection(tables)) > 1:
        return stop(
            f"The aggregate for {name!r} reads {listing(tables)}, but no one table's rows have a "
            "value of each column. Aggregate each table on its own, or join them.",
            join_advice(chooser, tables[:1], tables[1:]),
        )
    coarser = [j.ref_table for t in grain for j in graph.outgoing(t) if j.ref_table not in grain]
    others = tables if aggregate.fields else [t for t in graph.set_of if t not in reached]
    own = [
        (j,)
        for t in grain
        for j in graph.outgoing(t)
        if graph.set_of[t] is graph.set_of[j.ref_table]
    ]
    advice = [
        *_other_vias(chooser, name, own),
        *join_advice(chooser, grain, others or ([] if own else grain[:1])),
        *({"grain": table} for table in coarser),
    ]
    return stop(
        f"{name!r} is an aggregate, but no table with its columns has many rows for each row of "
        f"{listing(grain)}.",
        advice,
        "Otherwise drop the aggregate." if advice else "Drop the aggregate.",
    )


def _other_vias(
    chooser: SourceChooser, name: str, paths: Sequence[Sequence[Join]]
) -> Iterator[Advice]:
    for keys in dict.fromkeys(key for path in paths for key in route(tuple(path))[:1]):
        yield {"target": {name: replace(chooser.target[name], via=keys[0])}}


def _no_such_role(chooser: SourceChooser, match: Match, grain: Sequence[str]) -> JoinError:
    name = chooser.user_of(match.attribute)
    paths = [p for table in grain for p in chooser.graph.paths(table).get(match.table, ())]
    possible = PossibleJoins(chooser.catalog, chooser.statistics, grain, [match.table]).best_first()
    on_role = [join for join in possible if match.role in join.columns][:_OFFERED]
    return stop(
        f"No lookup from {grain[0]!r} follows a column {match.role!r} to {match.table!r}, which "
        f"{name!r} needs.",
        [*map(giving, on_role), *_other_vias(chooser, name, paths)],
        "" if on_role or paths else "Check via=, or give the join with joins=.",
    )


def _aggregating(chooser: SourceChooser, match: Match, via: str | None = None) -> list[Advice]:
    name = chooser.user_of(match.attribute)
    if any(each.attribute == name for each in chooser.schema.formulas.aggregates.values()):
        return []
    attribute, is_column = chooser.target[name], name == match.attribute
    is_number = is_column and chooser.statistics[match.table][match.column].column.is_number
    column = attribute.expression or exp.column(match.column).sql(syntax.DIALECT)
    expression = f"{'avg' if is_number else 'max'}({column})"
    return [{"target": {name: replace(attribute, expression=expression, via=via or attribute.via)}}]


def _only_a_parent(
    chooser: SourceChooser, match: Match, grain: Sequence[str], parent: str
) -> JoinError:
    joins = join_advice(chooser, grain, [match.table])
    keys = route(chooser.graph.paths(match.table)[parent][0])
    others = [*_aggregating(chooser, match, keys[-1][0] if keys else None), {"grain": parent}]
    is_likely = may_join_directly(chooser, grain, [match.table])
    return stop(
        f"{chooser.user_of(match.attribute)!r} is in {match.table!r}, but there is no join path "
        f"from {listing(grain)} to it. Both refer to {parent!r}, and pairing their rows by that "
        "would repeat them.",
        [*joins, *others] if is_likely else others,
    )


def _fan_out(
    chooser: SourceChooser, match: Match, children: Sequence[str], grain: Sequence[str]
) -> JoinError:
    name, child = chooser.user_of(match.attribute), children[0]
    parent = next(t for t in grain if t in chooser.graph.paths(child, siblings=True))
    through = "" if child == match.table else f" through {child!r}"
    return stop(
        f"{name!r} comes from {match.table!r}, which{through} has many rows for each row of "
        f"{parent!r}, so joining it would repeat those rows (a fan-out). Aggregate it, or ask for "
        "one output row per row of that table.",
        [
            *_aggregating(chooser, match),
            *({"grain": table} for table in children[: 1 if child == match.table else _OFFERED]),
            *(join_advice(chooser, [parent], [match.table])[:2] if through else ()),
        ],
        f"Or keep one row of {child!r} for each, with where=.",
    )


def _only_other_grains(
    chooser: SourceChooser, holders: Sequence[Match], grain: Sequence[str], others: Sequence[str]
) -> JoinError:
    name, tables = chooser.user_of(holders[0].attribute), [*dict.fromkeys(m.table for m in holders)]
    may_join = may_join_directly(chooser, grain, tables)
    missed = join_advice(chooser, grain, tables) if may_join else []
    return stop(
        f"{name!r} is in {listing(tables)}, but there is no join path from {listing(grain)} to it "
        f"that gives one row for each. The rows of {listing(others)} can have every attribute.",
        [*({"grain": table} for table in others[:_OFFERED]), *missed[:2]],
        "Or keep one row of the linking table for each entity, with where=.",
    )


def _no_join_path(
    chooser: SourceChooser, holders: Sequence[Match], grain: Sequence[str]
) -> JoinError:
    name, tables = (
        chooser.user_of(holders[0].attribute),
        list(dict.fromkeys(m.table for m in holders)),
    )
    cause = (
        f"{name!r} is in {listing(tables)}, but there is no join path from {listing(grain)} to it."
    )
    advice = join_advice(chooser, grain, tables)
    possible = PossibleJoins(chooser.catalog, chooser.statistics, grain, tables)
    if empty := [t for t in (*grain, *tables) if not chooser.catalog.tables[t].rows]:
        cause += f" {empty[0]!r} has no rows."
    elif pair := possible.repeated_key():
        key, ref = pair
        column = chooser.statistics[ref.table][ref.columns[0]]
        cause += (
            f" {ref} has the values of {key}, but {column.repeats:,} of its {column.filled:,} rows "
            "repeat one, so a join on it would multiply rows. Remove the repeats, or say what to "
            "do with them."
        )
        ends = key.table, key.columns[0], ref.table, ref.columns[0]
        # Many rows that refer to one value are not versions of one entity.
        if not chooser.statistics[key.table][key.columns[0]].repeats:
            advice.append({"joins": [(*ends, "same")], "conflicts": "keep"})
        advice += [
            {**way, "joins": [(*ends, "lookup")]} for way in without_repeats(chooser.catalog, ref)
        ]
    elif pair := possible.disjoint_key():
        cause += f" {pair[0]} has none of the values of {pair[1]}: see if they are written alike."
    if not advice:
        return stop(
            f"{cause} No column of either has the values of a unique column of the other. "
            f"Add a table that links them, give a join with joins=, or drop {name!r}.",
            [],
        )
    return stop(cause, advice, f"Otherwise drop {name!r} from the target.")
