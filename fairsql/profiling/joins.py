"""Infer how the tables fit together: identifiers, then entity sets, then lookups."""

from fairsql.profiling.coincidence import unnamed_references
from fairsql.profiling.entities import group_entities
from fairsql.profiling.given import apply_joins, given_keys
from fairsql.profiling.identifiers import Identifier, choose_identifiers
from fairsql.profiling.lookups import LookupFinder
from fairsql.profiling.references import Overlaps, Reference, named_references
from fairsql.profiling.relations import EntitySet, Key, Relations
from fairsql.profiling.statistics import Statistics
from fairsql.profiling.survey import Survey
from fairsql.sources import Catalog
from fairsql.spec.hints import Hints


def infer_relations(catalog: Catalog, statistics: Statistics, hints: Hints) -> Relations:
    return relations_of(Survey(catalog, statistics, hints.matches), hints)


def relations_of(survey: Survey, hints: Hints) -> Relations:
    keys = given_keys(survey, hints)
    given, identifiers = apply_joins(survey, hints, choose_identifiers(survey, keys), keys)
    overlaps = Overlaps(survey)
    references: list[Reference] = []
    if hints.infer_joins:
        references += named_references(survey, identifiers, overlaps)
        taken = [*(r.key for r in references), *(key for key, _ in given.lookups)]
        references += unnamed_references(survey, identifiers, overlaps, taken)

    entities = group_entities(survey, identifiers, references, given)
    # Where an identifier refers to another, the two tables were merged or found to differ.
    own = {identifier.key for identifier in identifiers.values()}
    foreign = [r for r in references if not (r.key in own and own.issuperset(r.found))]
    targets = {*(t for r in foreign for t in r.found), *(ref for _, ref in given.lookups)}
    merged = {table: found for found in entities.sets for table in found.keys}
    sets = [
        merged.get(table) or _lone(survey, table, identifiers.get(table), targets)
        for table in survey.tables
    ]
    sets = list(dict.fromkeys(sets))
    finder = LookupFinder(survey, identifiers, sets, overlaps)
    lookups = finder.find([*foreign, *entities.strays], given)
    doubts = tuple(dict.fromkeys([*entities.doubts, *lookups.doubts]))
    return Relations(tuple(sets), tuple(lookups.accepted), tuple(lookups.fallbacks), doubts)


def _lone(survey: Survey, table: str, own: Identifier | None, targets: set[Key]) -> EntitySet:
    if own is None or survey.repeats(own.key) or not (own.certain or own.key in targets):
        return EntitySet({table: ()})
    return EntitySet({table: own.key.columns}, ("as is",) * len(own.key.columns))
