"""Settle matches and merges together, where columns of merged tables turn out to disagree."""

from collections.abc import Iterable
from dataclasses import replace

from fairsql.discovery.joins.infer_relations import reconsider
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.names.vocabulary import CLASSIFYING, IDENTIFYING, NAMING, SUBJECTS, UNITS
from fairsql.discovery.names.words import concepts, words
from fairsql.discovery.relations import Relations
from fairsql.options.hints import GivenMatch, Hints
from fairsql.profiling.statistics import Statistics
from fairsql.sources.catalog import Catalog

_HARMLESS = NAMING | SUBJECTS | UNITS | IDENTIFYING | CLASSIFYING


def settle(
    catalog: Catalog, statistics: Statistics, hints: Hints, relations: Relations, matching: Matching
) -> tuple[Relations, Matching]:
    """Either the tables are about other people, or the columns hold other things.

    Where `sex` and `gender` disagree it is the first. Where only a name such as `spouse_sex` does,
    it is the second, and that match becomes doubtful.
    """

    def given(matches: Iterable[Match]) -> Relations:
        found = [GivenMatch(m.table, m.column, m.attribute) for m in matches]
        return reconsider(catalog, statistics, hints, relations, found)

    bold = given(matching.accepted)
    plain = [match for match in matching.accepted if not _is_qualified(match)]
    if bold is relations or len(plain) == len(matching.accepted):
        return bold, matching
    together = {frozenset(each.keys) for each in bold.entity_sets}
    sets = [each.keys for each in given(plain).entity_sets if frozenset(each.keys) not in together]
    held = {(t, m.attribute) for tables in sets for m in plain if m.table in tables for t in tables}
    wrong = [m for m in matching.accepted if (m.table, m.attribute) in held and _is_qualified(m)]
    if not wrong:
        return bold, matching
    kept = tuple(match for match in matching.accepted if match not in wrong)
    gone = {(match.table, match.attribute) for match in wrong}
    seconds = tuple(m for m in matching.runners_up if (m.table, m.attribute) not in gone)
    doubts = (replace(m, evidence=f"{m.evidence}, but it differs for one key") for m in wrong)
    return given(kept), Matching(kept, seconds, (*matching.doubtful, *doubts))


def _is_qualified(match: Match) -> bool:
    own, wanted = (set(concepts(words(name))) for name in (match.column, match.attribute))
    return match.score < 1 and wanted < own and not own - wanted <= _HARMLESS
