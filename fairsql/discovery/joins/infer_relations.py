"""Infer how the tables fit together: identifiers, then entity sets, then lookups."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fairsql.discovery.joins.coincidence import unnamed_references
from fairsql.discovery.joins.entity_sets import group_entities
from fairsql.discovery.joins.given_joins import apply_joins, given_keys
from fairsql.discovery.joins.identifiers import Identifier, choose_identifiers
from fairsql.discovery.joins.lookups import LookupFinder
from fairsql.discovery.joins.references import Overlaps, Reference, named_references
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import EntitySet, Relations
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
    keys = given_keys(index, hints)
    given, identifiers = apply_joins(index, hints, choose_identifiers(index, keys), keys)
    overlaps = Overlaps(index)
    references: list[Reference] = []
    if hints.infer_joins:
        references += named_references(index, identifiers, overlaps)
        taken = [*(r.key for r in references), *(key for key, _ in given.lookups)]
        references += unnamed_references(index, identifiers, overlaps, taken)

    entities = group_entities(index, identifiers, references, given)
    # Where an identifier refers to another, the two tables were merged or found to differ.
    own = {identifier.key for identifier in identifiers.values()}
    foreign = [r for r in references if not (r.key in own and own.issuperset(r.found))]
    targets = {*(t for r in foreign for t in r.found), *(ref for _, ref in given.lookups)}
    merged = {table: found for found in entities.sets for table in found.keys}
    sets = [
        merged.get(table) or _lone(index, table, identifiers.get(table), targets)
        for table in index.tables
    ]
    sets = list(dict.fromkeys(sets))
    finder = LookupFinder(index, identifiers, sets, overlaps)
    lookups = finder.find([*foreign, *entities.strays], given)
    doubts = tuple(dict.fromkeys([*entities.doubts, *lookups.doubts]))
    return Relations(tuple(sets), tuple(lookups.accepted), tuple(lookups.fallbacks), doubts)


def _lone(index: ProfileIndex, table: str, own: Identifier | None, targets: set[Key]) -> EntitySet:
    if own is None or not (own.certain or own.key in targets):
        return EntitySet({table: ()})
    repeating = frozenset([table] if index.repeats(own.key) else [])
    if repeating and not (own.key in targets and index.repeats_are_copies(own.key)):
        return EntitySet({table: ()})
    return EntitySet({table: own.key.columns}, key_forms(index, [own.key]), (), repeating)
