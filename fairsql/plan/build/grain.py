"""Choose the entities: the sets of tables whose rows become the output's rows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.paths.routes import varies
from fairsql.discovery.relations import EntitySet, Join
from fairsql.errors import OptionError
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser, usable
from fairsql.plan.build.entity_kinds import SIBLING_SHARE, GrainCandidate, of_one_kind
from fairsql.plan.build.missed_joins import join_advice, may_join_directly
from fairsql.plan.build.pooling import have_one_shape
from fairsql.profiling.statistics import Statistics

# Rows drawn at random from their parents would give this many pairs with one parent, and so a
# foreign key that gives none is not unique by luck.
_PAIRS_BY_LUCK = 10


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
        chosen = _finest(chooser, eligible, aggregated)
        chosen += [each for each in everything if _is_sibling(each, chosen, fields)]
    else:
        chosen = _without_sensitive(chooser, everything, fields, aggregated)
        if len(chosen) == 1:
            chosen = [_extended(chooser, chosen[0], everything)]
        _check_optional_rows(chooser, chosen)
    chosen += [each for each in everything if _is_other_part(chooser, each, chosen)]
    _check_left_out(chooser, chosen, everything)
    # Rows that have the sensitive attribute are left out only for want of an identifier.
    keys = {m.attribute for m in matches if m.column in graph.set_of[m.table].keys[m.table]}
    # A table with attributes that none of them has speaks for its parents, as an aggregate's does.
    lacking = fields.difference(*(each.covered for each in chosen))
    children = aggregated | {match.table for match in matches if match.attribute in lacking}
    chosen = of_one_kind(graph, chosen, {*keys, *sensitive} if holders else fields, children)
    _check_one_level(chosen)
    return [each.entities for each in everything if each in chosen]


def _extended(
    chooser: SourceChooser, child: GrainCandidate, everything: list[GrainCandidate]
) -> GrainCandidate:
    """The people, where `deaths` only has more columns for some of them. Otherwise the child."""
    (table, key), *merged = child.entities.keys.items()
    joins = [j for j in chooser.graph.outgoing(table) if j.columns == key and j.one_to_one]
    if merged or len(joins) != 1 or (join := joins[0]).given:
        return child
    parent = next(each for each in everything if join.ref_table in each.tables)
    if not _is_for_some(chooser, joins) or parent.own.keys() <= child.own.keys():
        return child
    holders = grouped(chooser.schema.plain_matches, lambda match: match.attribute)
    only_own = (m.table == table for name in child.covered - parent.covered for m in holders[name])
    if join.overlap < 1 or not all(only_own) or child.own.keys() & parent.covered:
        raise stop(
            f"{table!r} has at most one row for each row of {join.ref_table!r}. Say if you want "
            "the rows of both, or only its own.",
            [giving(replace(join, kind="same")), {"grain": table}],
        )
    return parent


def _is_for_some(chooser: SourceChooser, joins: list[Join]) -> bool:
    """Whether some of one table's rows are referred to once and the others never, not by luck."""
    tables = chooser.catalog.tables
    rows, parents = sum(tables[join.table].rows for join in joins), tables[joins[0].ref_table].rows
    by_luck = rows * rows < 2 * _PAIRS_BY_LUCK * parents
    found = sum(tables[join.table].rows * join.overlap for join in joins)
    return all(join.one_to_one for join in joins) and not by_luck and found < parents


def _check_optional_rows(chooser: SourceChooser, chosen: list[GrainCandidate]) -> None:
    """An `id` of their own does not make the offers the rows of a target about applications."""
    graph, first = chooser.graph, next(iter(chooser.target))
    leading = chooser.schema.formulas.fields_of(first)
    holders = {m.table for m in chooser.schema.plain_matches if m.attribute in leading}
    if any(not each.own.keys().isdisjoint(leading) for each in chosen):
        return
    keys = {table: key for each in chosen for table, key in each.entities.keys.items()}
    joins = (j for table in keys for j in graph.outgoing(table) if j.ref_table not in keys)
    # A lone table whose key is its parent's was judged as more columns of that.
    joins = (j for j in joins if not j.given and (len(chosen) > 1 or j.columns != keys[j.table]))
    for (_, parent), alike in grouped(joins, lambda join: (join.columns, join.ref_table)).items():
        if _is_for_some(chooser, alike) and not holders.isdisjoint(graph.set_of[parent].keys):
            tables = [join.table for join in alike]
            raise stop(
                f"Only some rows of {parent!r} have a row in {listing(tables)}, and none has two. "
                "Say if you want them all, or only those.",
                [{"grain": parent}, {"grain": tables if tables[1:] else tables[0]}],
            )


def _is_other_part(
    chooser: SourceChooser, other: GrainCandidate, chosen: list[GrainCandidate]
) -> bool:
    """`test` is more of `train` if they have like columns, and one column refers to both."""
    lookups, tables = chooser.graph.lookups, {t for each in chosen for t in each.holders}
    if other in chosen or not other.own or any(other.tables & each.reached for each in chosen):
        return False
    return any(
        join.ref_table in tables
        and not chooser.overlap(own.ref, join.ref)
        and have_one_shape(chooser.statistics, [own.ref_table, join.ref_table])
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
        own, theirs = ({m.attribute for m in chooser.by_table.get(t, ())} for t in tables)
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


def _finest(
    chooser: SourceChooser, candidates: list[GrainCandidate], aggregated: Collection[str]
) -> list[GrainCandidate]:
    """Of two where one looks the other up, the finer, unless it only repeats a few values."""
    owner = {table: each for each in candidates for table in each.tables}
    dropped: set[GrainCandidate] = set()
    pairs = [
        (child, parent)
        for child in candidates
        for parent in dict.fromkeys(owner[table] for table in sorted(child.reached & owner.keys()))
        if parent is not child
    ]
    adds = {pair: _adds_to(chooser, *pair, aggregated) for pair in pairs}
    for child, parent in pairs:
        if adds[child, parent] is False and parent not in dropped:
            dropped.add(child)
    for child, parent in pairs:
        mutual = bool(child.tables & parent.reached)
        if adds[child, parent] and not (mutual and child in dropped):
            dropped.add(parent)
    return [each for each in candidates if each not in dropped] or candidates[:1]


def _adds_to(
    chooser: SourceChooser,
    child: GrainCandidate,
    parent: GrainCandidate,
    aggregated: Collection[str],
) -> bool | None:
    """None where the target leaves it open.

    Guardians have a `student_id` and a `sex` too, but a target of those two is of students.
    """
    # A column of the very name is not given up for a similar one that the parent looks up.
    named = child.exact.intersection(child.own).difference(parent.exact, parent.own)
    if named or not child.covered <= parent.covered or _has_its_own(chooser, child, parent):
        return True
    if any(child.own.get(name, 0) < score for name, score in parent.own.items()):
        return False
    graph = chooser.graph
    keys = {
        match.attribute
        for table, key in parent.entities.keys.items()
        for match in chooser.by_table.get(table, ())
        if (match.column,) == key
    }
    ends = [graph.paths(table, siblings=True).keys() for table in aggregated]
    has_rows = any(end & parent.tables and not end & child.tables for end in ends)
    if keys and (has_rows or next(iter(chooser.target)) in keys):
        return False
    return None if (keys or has_rows) and child.own else True


def _has_its_own(chooser: SourceChooser, child: GrainCandidate, parent: GrainCandidate) -> bool:
    """Whether a child's column of the very name is no copy of its parent's similar one."""
    similar = parent.own.keys() - parent.exact
    return any(
        varies(chooser.catalog.engine, path, match.column)
        for table in sorted(child.tables)
        for match in chooser.by_table.get(table, ())
        if match.score >= 1 and match.attribute in similar
        for end in sorted(parent.tables)
        for path in chooser.graph.paths(table).get(end, ())[:1]
    )


def _check_one_level(chosen: list[GrainCandidate]) -> None:
    owner = {table: each for each in chosen for table in each.tables}
    for child, parent in ((c, owner[t]) for c in chosen for t in sorted(owner.keys() & c.reached)):
        if not parent.reached & child.tables:
            tables = [parent.holders[0], child.holders[0]]
            raise stop(
                f"Both {tables[0]!r} and {tables[1]!r}, which refers to it, have the target's "
                "attributes. Say whose rows you want.",
                ({"grain": table} for table in tables),
            )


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
    coarsest = _coarsest(everything)
    possible = [each for each in everything if each.covered and (each.own or each in coarsest)]
    eligible = [each for each in possible if not _is_aggregated(each, aggregated)] or possible
    holders = [each for each in eligible if each.own] or _coarsest(eligible)
    remaining = _finest(chooser, holders, aggregated)
    chosen = [max(remaining, key=lambda each: (len(each.covered), sum(each.own.values())))]
    own, covered = set(chosen[0].own), set(chosen[0].covered)
    while joining := [
        each for each in remaining if each not in chosen and _belongs(each, own, covered, fields)
    ]:
        chosen += joining
        own = own.union(*(each.own for each in joining))
        covered = covered.union(*(each.covered for each in joining))
    if covered == fields:
        return chosen
    complete = [each for each in possible if each.covered == fields]
    # A table that an aggregate reads is the grain only if it has some of the rest itself.
    holding = [each for each in complete if each.own]
    bridges = _coarsest([each for each in complete if each in eligible] or holding)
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


def _belongs(other: GrainCandidate, own: set[str], covered: set[str], fields: set[str]) -> bool:
    """Whether a set's rows are more of the same, and not another kind that shares a name."""
    if own and own.isdisjoint(other.own):
        return False
    return other.meant or not other.covered <= covered or 2 * len(other.covered) > len(fields)


def _coarsest(candidates: list[GrainCandidate]) -> list[GrainCandidate]:
    def refines(child: GrainCandidate, parent: GrainCandidate) -> bool:
        one_way = parent.tables & child.reached and not child.tables & parent.reached
        return bool(one_way) and child.covered <= parent.covered

    return [each for each in candidates if not any(refines(each, other) for other in candidates)]
