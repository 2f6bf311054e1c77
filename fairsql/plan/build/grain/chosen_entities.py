"""Choose the entities: the sets of tables whose rows become the output's rows."""

from collections.abc import Collection, Iterable, Mapping

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.relations import EntitySet
from fairsql.errors import OptionError
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser, usable
from fairsql.plan.build.grain.child_or_parent import check_one_level, coarsest_of, finest
from fairsql.plan.build.grain.entity_kinds import SIBLING_SHARE, GrainCandidate, of_one_kind
from fairsql.plan.build.grain.optional_rows import check_optional_rows, extended
from fairsql.plan.build.missed_joins import join_advice, may_join_directly
from fairsql.plan.build.pooling import are_sites, have_one_shape
from fairsql.profiling.statistics import Statistics


def lists_the_groups(match: Match, statistics: Statistics, graph: JoinGraph) -> bool:
    """Whether the column belongs to a code table: one row for each value, that others refer to."""
    column = statistics[match.table][match.column]
    referred_to = any(join.ref_table == match.table != join.table for join in graph.lookups)
    return referred_to and column.distinct == column.filled


def choose_entities(chooser: SourceChooser, attributes: Iterable[str]) -> list[EntitySet]:
    """The sets to union. `attributes` are the sensitive ones."""
    schema, graph, statistics = chooser.schema, chooser.graph, chooser.statistics
    formulas, matches = schema.formulas, schema.plain_matches
    if not matches:
        raise OptionError(
            "Every attribute is an aggregate or a constant, so nothing says what a row stands "
            "for. Add a plain attribute, or name a table with grain=."
        )
    fields = {match.attribute for match in matches}
    sensitive = {field for name in attributes for field in formulas.fields_of(name)}
    firsts = {field for each in formulas.aggregates.values() for field in each.fields[:1]}
    aggregated = {match.table for match in schema.matches if match.attribute in firsts - fields}
    by_table = grouped(matches, lambda match: match.table)
    everything = [_candidate(each, graph, statistics, by_table) for each in graph.entity_sets]
    holders = _holders(graph, statistics, [m for m in matches if m.attribute in sensitive])
    if holders:
        holding = [each for each in everything if each.tables & holders]
        eligible = [each for each in holding if not each.tables <= aggregated] or holding
        chosen = finest(chooser, eligible, aggregated)
        chosen += [each for each in everything if _is_sibling(each, chosen, fields)]
    else:
        chosen = _without_sensitive(chooser, everything, fields, aggregated)
        if len(chosen) == 1:
            chosen = [extended(chooser, chosen[0], everything)]
        check_optional_rows(chooser, chosen, everything)
    chosen += [each for each in everything if _is_other_part(chooser, each, chosen)]
    _check_left_out(chooser, chosen, everything)
    # Rows that have the sensitive attribute are left out only for want of an identifier.
    keys = {m.attribute for m in matches if m.column in graph.set_of[m.table].keys[m.table]}
    # A table with attributes that none of them has speaks for its parents, as an aggregate's does.
    lacking = fields.difference(*(each.covered for each in chosen))
    children = aggregated | {match.table for match in matches if match.attribute in lacking}
    chosen = of_one_kind(graph, chosen, {*keys, *sensitive} if holders else fields, children)
    check_one_level(chosen)
    return [each.entities for each in everything if each in chosen]


def _is_other_part(
    chooser: SourceChooser, other: GrainCandidate, chosen: list[GrainCandidate]
) -> bool:
    """`test` is more of `train` if they have like columns, and one column refers to both."""
    lookups, tables = chooser.graph.lookups, {t for each in chosen for t in each.holders}
    if other in chosen or not other.own or any(other.tables & each.reached for each in chosen):
        return False

    def are_alike(pair: list[str]) -> bool:
        shares = any(each.own.keys() & other.own.keys() for each in chosen)
        return have_one_shape(chooser.statistics, pair) or (shares and are_sites(*pair))

    return any(
        join.ref_table in tables
        and not chooser.overlap(own.ref, join.ref)
        and are_alike([own.ref_table, join.ref_table])
        for own in lookups
        if own.ref_table in other.holders
        for join in chooser.graph.outgoing(own.table)
        if join.key == own.key
    )


def _check_left_out(
    chooser: SourceChooser, chosen: list[GrainCandidate], everything: list[GrainCandidate]
) -> None:
    """A table with the grain's columns is not dropped because of an inferred lookup."""
    owner = {table: each for each in everything for table in each.holders}
    for join in chooser.graph.lookups:
        tables = [table for table in (join.table, join.ref_table) if table in owner]
        if join.given or len(tables) < 2 or sum(owner[table] in chosen for table in tables) != 1:
            continue
        own, theirs = (chooser.attributes_in([table]) for table in tables)
        if own and own == theirs and have_one_shape(chooser.statistics, tables):
            every = dict.fromkeys([*(table for each in chosen for table in each.holders), *tables])
            raise stop(
                f"{tables[0]!r} and {tables[1]!r} have like columns, so they may be parts of one "
                f"table, but {join.key} also seems to refer to {join.ref}. Say whose rows to use.",
                [{"grain": list(every)}, *({"grain": table} for table in tables)],
            )


def _candidate(
    entities: EntitySet,
    graph: JoinGraph,
    statistics: Statistics,
    by_table: Mapping[str, list[Match]],
) -> GrainCandidate:
    held = [m for table in entities.keys for m in by_table[table] if m.role is None]
    # A key says which entity a row is about, not what kind of entity it is.
    own = [m for m in held if not _is_key(m, graph)]
    reached = graph.reached(entities)
    columns = {name.lower() for table in entities.keys for name in statistics[table]}
    return GrainCandidate(
        entities,
        set(entities.keys),
        list(dict.fromkeys(m.table for m in own or held)) or list(entities.keys),
        reached,
        {m.attribute: m.score for m in sorted(own, key=lambda m: m.score)},
        {
            match.attribute
            for start in entities.keys
            for table, paths in graph.paths(start).items()
            for match in by_table[table]
            if match.role is None or usable(start, paths, match)
        },
        {m.attribute for table in reached for m in by_table[table] if m.score >= 1},
        columns,
        # In a schema with lookups, unrelated tables often share a name such as `name`.
        not graph.lookups
        or any(m.given for m in own)
        or 2 * len({m.attribute for m in held}) > len(columns),
    )


def _is_key(match: Match, graph: JoinGraph) -> bool:
    entities = graph.set_of[match.table]
    keys = [join.columns for join in graph.outgoing(match.table)]
    return any(match.column in key for key in [entities.keys[match.table], *keys])


def _holders(graph: JoinGraph, statistics: Statistics, matches: Iterable[Match]) -> set[str]:
    holders = set()
    for match in matches:
        if match.role is not None or lists_the_groups(match, statistics, graph):
            holders |= {
                join.table
                for join in graph.lookups
                if join.ref_table == match.table and match.role in (None, *join.columns)
            }
        else:
            holders.add(match.table)
    return holders


def _is_sibling(other: GrainCandidate, chosen: list[GrainCandidate], fields: set[str]) -> bool:
    """Whether a table that lacks the sensitive attribute is plainly of the same kind."""
    if any(other.tables & each.reached or each.tables & other.reached for each in chosen):
        return False
    shared = max(len(other.columns & each.columns) for each in chosen)
    alike = shared >= SIBLING_SHARE * len(other.columns)
    return alike and 2 * len(other.own) >= len(fields)


def _without_sensitive(
    chooser: SourceChooser,
    everything: list[GrainCandidate],
    fields: set[str],
    aggregated: Collection[str],
) -> list[GrainCandidate]:
    # A table that holds nothing itself gives the rows only where no coarser one will do.
    coarsest = coarsest_of(everything)
    possible = [each for each in everything if each.covered and (each.own or each in coarsest)]
    eligible = [each for each in possible if not _is_aggregated(each, aggregated)] or possible
    holders = [each for each in eligible if each.own] or coarsest_of(eligible)
    remaining = finest(chooser, holders, aggregated)
    chosen = [max(remaining, key=lambda each: (len(each.covered), sum(each.own.values())))]
    own, covered = set(chosen[0].own), set(chosen[0].covered)
    while joining := [
        each
        for each in remaining
        if each not in chosen and _belongs(chooser, each, own, covered, fields)
    ]:
        chosen += joining
        own = own.union(*(each.own for each in joining))
        covered = covered.union(*(each.covered for each in joining))
    if covered == fields:
        return chosen
    complete = [each for each in possible if each.covered == fields]
    # A table that an aggregate reads is the grain only if it has some of the rest itself.
    holding = [each for each in complete if each.own]
    bridges = coarsest_of([each for each in complete if each in eligible] or holding)
    by_names = grouped(bridges, lambda each: len(each.exact))
    if bridges and len({frozenset(each.columns) for each in bridges}) > 1:
        bridges = by_names[max(by_names)]
    if bridges:
        _check_bridges(chooser, bridges, chosen)
    return bridges or chosen


def _check_bridges(
    chooser: SourceChooser, bridges: list[GrainCandidate], chosen: list[GrainCandidate]
) -> None:
    """A table that only links others gives the rows if it is alone, and they have no other tie."""
    near = [table for each in chosen for table in each.holders]
    covered = {field for each in chosen for field in each.covered}
    far = [
        *dict.fromkeys(m.table for m in chooser.schema.plain_matches if m.attribute not in covered)
    ]
    several = len({frozenset(each.columns) for each in bridges}) > 1
    only_links = bridges[0].tables.isdisjoint([*near, *far])
    if several or (only_links and may_join_directly(chooser, near, far)):
        names = [min(each.tables) for each in bridges]
        doubt = "which stand for different things" if several else "but may also be joined directly"
        raise stop(
            f"The target's attributes meet only in the rows of {listing(names)}, {doubt}.",
            [*({"grain": name} for name in names), *join_advice(chooser, near, far)],
        )


def _is_aggregated(candidate: GrainCandidate, aggregated: Collection[str]) -> bool:
    """A table that was merged with the entities' may be aggregated, and they remain the grain."""
    return all(table in aggregated for table in candidate.holders)


def _belongs(
    chooser: SourceChooser,
    other: GrainCandidate,
    own: set[str],
    covered: set[str],
    fields: set[str],
) -> bool:
    """Whether a set's rows are more of the same, and not another kind that shares a name."""
    if own and own.isdisjoint(other.own):
        return False
    # What both look up in one parent makes no two tables alike.
    looked_up = other.covered - chooser.attributes_in(other.tables) - own
    is_most = 2 * len(other.covered - looked_up) > len(fields - looked_up)
    return other.meant or not other.covered <= covered or is_most
