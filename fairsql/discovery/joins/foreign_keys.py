"""The relations as a schema would declare them: each join once, child first, at its true parent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairsql.core.clusters import Clusters
from fairsql.discovery.names.key_names import mention
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import EntitySet, Join, Relations, turned
from fairsql.profiling.keys import Key

_NEARLY_ALL = 0.98


def foreign_keys(index: ProfileIndex, relations: Relations) -> tuple[Join, ...]:
    set_of = {table: each for each in relations.entity_sets for table in each.keys}
    joins = [join for each in relations.entity_sets for join in _spanning_tree(index, each)]
    parts: dict[tuple[Key, EntitySet], list[Join]] = defaultdict(list)
    for join in relations.lookups:
        if join.given:
            joins.append(join)
        else:
            parts[join.key, set_of[join.ref_table]].append(join)
    for join in (_to_true_parent(index, options) for options in parts.values()):
        is_parent = join.one_to_one and index.distinct(join.key) > index.distinct(join.ref)
        joins.append(_turned(index, join) if is_parent and join.score < 1 else join)
    doubted = {doubt.key for doubt in relations.doubts}
    joins = [replace(join, in_doubt=join.key in doubted) for join in joins]
    place = {table: number for number, table in enumerate(index.tables)}
    return tuple(sorted(joins, key=lambda join: (place[join.table], join.columns)))


def _seniority(index: ProfileIndex, key: Key) -> tuple[bool, int, int]:
    """A parent has the key's name, or the most entities, or the fewest keys of other tables."""
    owner = index.names_its_table(key)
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
    # Each table's own parent comes first. Other links only connect what is still apart.
    given = [join for options in upward.values() for join in options if join.given]
    parents = [_to_true_parent(index, options) for options in upward.values()]
    tied = Clusters(keys)
    for join in [*given, *parents, *(join for options in upward.values() for join in options)]:
        if not tied.together(join.key, join.ref):
            tied.merge(join.key, join.ref)
            yield join


def _turned(index: ProfileIndex, link: Join) -> Join:
    overlap = round(link.overlap * index.distinct(link.key)) / index.distinct(link.ref)
    return replace(turned(link), overlap=overlap)


def _to_true_parent(index: ProfileIndex, options: Sequence[Join]) -> Join:
    """Of the joins from one key to tables about the same entities, the one to declare."""
    most, stem = max(join.overlap for join in options), index.key_name(options[0].key).stem

    def merit(join: Join) -> tuple[object, ...]:
        subject = index.subjects[join.ref_table]
        extends = bool(subject) and index.subjects[join.table][: len(subject)] == subject
        named = extends * len(subject), mention(stem, subject) == "whole"
        declared = "declared" in join.evidence
        return declared, join.overlap >= _NEARLY_ALL * most, named, _seniority(index, join.ref)

    return max(options, key=merit)
