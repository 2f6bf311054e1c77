"""The relations as a schema would declare them: each join once, child first, at its true parent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.identifiers import names_its_table
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import EntitySet, Join, Relations, turned
from fairsql.profiling.keys import Key

# A table with under half of the entities is a subtype, such as the employees among all people.
_SUBTYPE = 0.5
_NEARLY_ALL = 0.98


def foreign_keys(index: ProfileIndex, relations: Relations) -> tuple[Join, ...]:
    set_of = {table: each for each in relations.entity_sets for table in each.keys}
    joins = [join for each in relations.entity_sets for join in _spanning_tree(index, each)]
    pieces: dict[tuple[Key, EntitySet], list[Join]] = defaultdict(list)
    for join in relations.lookups:
        if join.given:
            joins.append(join)
        else:
            pieces[join.key, set_of[join.ref_table]].append(join)
    joins += [_to_true_parent(index, options) for options in pieces.values()]
    place = {table: number for number, table in enumerate(index.tables)}
    return tuple(sorted(joins, key=lambda join: (place[join.table], join.columns)))


def _seniority(index: ProfileIndex, key: Key) -> tuple[bool, int, int]:
    """A parent has the key's name, or the most entities, or the fewest keys of other tables."""
    owner = names_its_table(index, index.columns(key)[0])
    marked = sum(name.marked for name in index.names[key.table].values())
    return owner, index.distinct(key), -marked


def _spanning_tree(index: ProfileIndex, entities: EntitySet) -> Iterator[Join]:
    keys = [Key(table, columns) for table, columns in entities.keys.items()]
    if not entities.links:
        return
    keys.sort(key=lambda key: _seniority(index, key), reverse=True)
    rank = {key: number for number, key in enumerate(keys)}
    upward: dict[Key, list[Join]] = defaultdict(list)
    for link in entities.links:
        join = link if rank[link.key] > rank[link.ref] else _turned(index, link)
        upward[join.key].append(join)
    for options in upward.values():
        options.sort(key=lambda join: rank[join.ref])
    # Each table's own parent comes first. Other links only tie together what is still apart.
    given = [join for options in upward.values() for join in options if join.given]
    parents = [_to_true_parent(index, options, in_order=True) for options in upward.values()]
    tied = Clusters(keys)
    for join in [*given, *parents, *(join for options in upward.values() for join in options)]:
        if not tied.together(join.key, join.ref):
            tied.merge(join.key, join.ref)
            yield join


def _turned(index: ProfileIndex, link: Join) -> Join:
    overlap = round(link.overlap * index.distinct(link.key)) / index.distinct(link.ref)
    return replace(turned(link), overlap=overlap)


def _to_true_parent(
    index: ProfileIndex, options: Sequence[Join], *, in_order: bool = False
) -> Join:
    """Of the joins from one key to tables about the same entities, the one to declare."""
    if not in_order:
        options = sorted(options, key=lambda join: _seniority(index, join.ref), reverse=True)
    most = max(join.overlap for join in options)
    full = [join for join in options if join.overlap >= _NEARLY_ALL * most]
    key, size = full[0].key, index.distinct(full[0].key)
    stem = index.name(index.columns(key)[0]).stem
    if named := [join for join in full if index.subjects[join.ref_table] == stem]:
        eldest = named[0]
    else:
        eldest = full[0]
    if index.key_labels(key) != index.key_labels(eldest.ref):
        return eldest
    subtypes = [
        join
        for join in full
        if join.overlap == 1
        and index.distinct(join.ref) < _SUBTYPE * index.distinct(eldest.ref)
        and (not in_order or size < index.distinct(join.ref))
        and (in_order or size >= _SUBTYPE * index.distinct(join.ref))
    ]
    return min(subtypes, key=lambda join: index.distinct(join.ref), default=eldest)
