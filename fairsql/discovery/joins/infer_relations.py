"""Infer how the tables fit together: identifiers, what columns refer to, merges, and lookups."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fairsql.discovery.joins.given_joins import apply_joins, given_keys, in_label_order
from fairsql.discovery.joins.identifiers import Keys, judge_keys, key_candidates
from fairsql.discovery.joins.lookups import LookupFinder
from fairsql.discovery.joins.merges.entity_sets import group_entities
from fairsql.discovery.joins.merges.merge_evidence import Family, key_families
from fairsql.discovery.joins.merges.table_links import TableLinks
from fairsql.discovery.joins.reference_evidence import (
    Reference,
    judge_references,
    reference_candidates,
)
from fairsql.discovery.joins.relays import past_relays
from fairsql.discovery.joins.shared_keys import Pair
from fairsql.discovery.joins.verdicts import CERTAIN, LIKELY, SURE
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import EntitySet, Relations
from fairsql.discovery.scoring import load_models
from fairsql.options.hints import GivenMatch, Hints
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key
from fairsql.profiling.statistics import Statistics
from fairsql.sources.catalog import Catalog


def infer_relations(catalog: Catalog, statistics: Statistics, hints: Hints) -> Relations:
    return relations_of(ProfileIndex(catalog, statistics, hints.matches), hints)


def reconsider(
    catalog: Catalog,
    statistics: Statistics,
    hints: Hints,
    relations: Relations,
    matches: Iterable[GivenMatch],
) -> Relations:
    """The relations, once matching has found that merged tables share columns under other names.

    If `sex` in one table and `gender` in another disagree, their ids do not name the same people.
    The result is `relations` itself where the matches tell nothing new.
    """
    set_of = {table: each for each in relations.entity_sets for table in each.keys}
    alike: dict[tuple[EntitySet, str], list[GivenMatch]] = defaultdict(list)
    for match in matches:
        entities = set_of[match.table]
        if match not in hints.matches and match.column not in entities.keys[match.table]:
            alike[entities, match.attribute].append(match)
    news = [
        match
        for group in alike.values()
        if len({column_name(match.column).label for match in group}) > 1
        for match in group
    ]
    if not news or not hints.infer_joins:
        return relations
    return infer_relations(catalog, statistics, replace(hints, matches=(*hints.matches, *news)))


def relations_of(index: ProfileIndex, hints: Hints) -> Relations:
    models = load_models("joins")
    stated = given_keys(index, hints)
    keys = judge_keys(index, key_candidates(index), models["identifier"])
    keys = keys.knowing([*_primary_keys(index), *stated.values()])
    given, keys = apply_joins(index, hints, keys, stated)

    references: dict[Key, list[Reference]] = {}
    declared = list(_foreign_keys(index)) if hints.infer_joins else []
    if hints.infer_joins:
        references = judge_references(reference_candidates(index, keys), models["reference"])
    for key in [key for key, _ in [*given.lookups, *declared]]:
        references.pop(key, None)
    references |= {key: [Reference(key, ref, CERTAIN, {})] for key, ref in declared}
    same = [(k, ref) for k, ref in declared if keys.identifies(k) and keys.identifies(ref)]
    same = [(key, ref) for key, ref in same if not given.connects(key.table, ref.table)]

    links = TableLinks(index, keys, references)
    families = key_families(index, keys, links, [*given.same, *same], hints.infer_joins)
    compared = (Family(index, keys, links, family) for family in families)
    entities = group_entities(index, compared, given, same, models["merge"])
    merged = {table: found for found in entities.sets for table in found.keys}

    def is_settled(key: Key, ref: Key) -> bool:
        """An identifier that refers to another looks it up, unless merged with it or kept apart."""
        together = key.table in merged and ref.table in merged[key.table].keys
        decided = together or frozenset((key, ref)) in entities.opposed
        return decided and keys.identifies(key) and keys.identifies(ref)

    for child in entities.children:
        references.pop(child.key, None)
    columns = [
        rivals for key, rivals in references.items() if not is_settled(key, rivals[0].target)
    ]
    columns += [[each] for each in (*entities.strays, *entities.children)]
    columns = past_relays(index, keys, columns, entities.children, merged)
    targets = {r[0].target for r in columns if r[0].probability(r[:1]) >= LIKELY}
    targets |= {ref for _, ref in given.lookups}
    sets = tuple(
        dict.fromkeys(merged.get(t) or _lone(index, t, keys, targets) for t in index.tables)
    )
    lookups = LookupFinder(index, keys, sets, models["reference"]).find(columns, given)
    settled = {
        frozenset((j.table, j.ref_table)) for j in lookups.accepted if keys.identifies(j.key)
    }
    settled -= {frozenset((stray.key.table, stray.target.table)) for stray in entities.strays}
    doubts = [
        doubt for doubt in entities.doubts if doubt.key or frozenset(doubt.tables) not in settled
    ]
    return Relations(
        sets,
        tuple(lookups.accepted),
        tuple(lookups.fallbacks),
        tuple(dict.fromkeys([*doubts, *lookups.doubts])),
        tuple(sorted([*entities.rejected, *lookups.rejected], key=lambda join: -join.score)),
    )


def _primary_keys(index: ProfileIndex) -> Iterator[Key]:
    """Not every database enforces what it declares, so uniqueness is still checked."""
    tables = index.catalog.tables.values()
    keys = [in_label_order(index, Key(t.name, t.primary_key))[0] for t in tables if t.primary_key]
    index.count(keys)
    return (key for key in keys if not index.repeats(key))


def _foreign_keys(index: ProfileIndex) -> Iterator[Pair]:
    for table in index.catalog.tables.values():
        for each in table.foreign_keys:
            ends = Key(each.ref_table, each.ref_columns), Key(table.name, each.columns)
            ref, key = in_label_order(index, *ends)
            if key != ref:
                yield key, ref


def _lone(index: ProfileIndex, table: str, keys: Keys, targets: set[Key]) -> EntitySet:
    """A table that nothing refers to shows its identifier only if that is beyond doubt."""
    own = keys.identifiers.get(table)
    if own is None:
        return EntitySet({table: ()})
    designed = len(own.columns) == 1 or any(index.name(c).marked for c in index.columns(own))
    if own not in targets and not (designed and keys.probabilities[own] >= SURE):
        return EntitySet({table: ()})
    repeating = frozenset([table] if index.repeats(own) else [])
    if repeating and not (own in targets and index.repeats_are_copies(own)):
        return EntitySet({table: ()})
    return EntitySet({table: own.columns}, key_forms(index, [own]), (), repeating)
