"""Find out how the tables join, and which of their columns hold the target's attributes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fairsql.core.progress import stage
from fairsql.core.text import suggestion
from fairsql.discovery.joins.infer_relations import relations_of
from fairsql.discovery.matches.match_columns import match_columns
from fairsql.discovery.matches.roles import referring_columns
from fairsql.discovery.matches.unmatched import unmatched_error
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.namesakes import settle
from fairsql.discovery.paths.indirect_joins import indirect_joins
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.paths.second_keys import with_second_routes
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Join, Relations
from fairsql.discovery.target.expression_columns import field_matches
from fairsql.discovery.target.formulas import Formulas, parse_formulas
from fairsql.discovery.target.routed_names import check_unjoined_role, with_routed_names
from fairsql.discovery.target.wanted import Wanted
from fairsql.discovery.target.where import Conditions, narrowed, read_conditions
from fairsql.errors import MatchError
from fairsql.options.hints import Hints
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog


@dataclass(frozen=True, eq=False)
class Schema:
    """What was discovered, as plain data.

    Attributes:
        matches: Every column that can fill a field: accepted matches, and what expressions read.
        lookups: Those of `relations`, then the indirect ones.
        two_way: The lookups that may also be followed backwards.
        where: All the rest was found in the rows that these conditions keep.
    """

    relations: Relations
    matching: Matching
    formulas: Formulas
    matches: tuple[Match, ...]
    lookups: tuple[Join, ...]
    two_way: tuple[Join, ...]
    where: Conditions = ()

    @property
    def plain_matches(self) -> list[Match]:
        """Those of the fields that need one value for each entity."""
        plain = set(self.formulas.plain)
        return [match for match in self.matches if match.attribute in plain]

    def graph(self) -> JoinGraph:
        return JoinGraph(self.relations.entity_sets, self.lookups, self.two_way)


@stage("Matching columns")
def discover(catalog: Catalog, target: Wanted, hints: Hints) -> Schema:
    """Raises where an attribute has no column."""
    formulas = parse_formulas(target.attributes, catalog.engine, target.as_of)
    where = read_conditions(catalog, hints.where)
    catalog = narrowed(catalog, where)
    relations, matching = _relations_and_matches(catalog, target, hints)
    _check_matched(catalog, target, relations, matching)
    matches = field_matches(catalog, formulas, relations, matching.accepted)
    two_way = tuple(_given_as_same(catalog, relations.lookups, hints))
    graph = JoinGraph(relations.entity_sets, relations.lookups, two_way)
    indirect = indirect_joins(catalog, graph, {match.table for match in matches})
    return Schema(
        relations, matching, formulas, matches, (*graph.lookups, *indirect), two_way, where
    )


@stage("Finding keys and joins")
def discover_relations(catalog: Catalog, hints: Hints) -> tuple[ProfileIndex, Relations]:
    """The first stage alone, which needs no target, and the counts that it made."""
    index = ProfileIndex(catalog, catalog_statistics(catalog), hints.matches)
    return index, with_second_routes(catalog.engine, relations_of(index, hints))


@stage("Matching columns")
def discover_matches(catalog: Catalog, target: Wanted, hints: Hints) -> Matching:
    """The matches that `discover` finds. An attribute that has no column is simply absent."""
    return _relations_and_matches(catalog, target, hints)[1]


def _relations_and_matches(
    catalog: Catalog, target: Wanted, hints: Hints
) -> tuple[Relations, Matching]:
    index, relations = discover_relations(catalog, hints)
    matching = match_columns(
        catalog,
        index.statistics,
        target.matched,
        given=hints.matches,
        example=target.example,
        roles=referring_columns(relations.lookups),
    )
    relations, matching = settle(catalog, index.statistics, hints, relations, matching)
    relations = with_second_routes(catalog.engine, relations)
    return relations, with_routed_names(catalog, target.matched, matching, relations.lookups)


def _check_matched(
    catalog: Catalog, target: Wanted, relations: Relations, matching: Matching
) -> None:
    found = {match.attribute for match in matching.accepted}
    missing = [name for name in target.matched if name not in found]
    if not missing:
        return
    name = missing[0]
    hint = suggestion(name, target.visible)
    if name not in target.visible and "Did you mean" in hint:
        raise MatchError(f"No attribute {name!r} in the target or the sources. {hint}")
    check_unjoined_role(catalog, name, relations.lookups)
    raise unmatched_error(missing, catalog, matching, relations)


def _given_as_same(catalog: Catalog, lookups: Iterable[Join], hints: Hints) -> Iterator[Join]:
    """A given "same" join on a column that is not the identifier comes as a lookup."""
    ends = {
        (table.name, tuple(table.column(column).name for column in columns))
        for join in hints.joins
        if join.kind == "same"
        for name, columns in ((join.table, join.columns), (join.ref_table, join.ref_columns))
        for table in [catalog.table(name)]
    }
    return (join for join in lookups if join.one_to_one and (join.table, join.columns) in ends)
