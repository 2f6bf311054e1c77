"""From sources, a target and hints to the baseline plan."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from fairsql.core.text import suggestion
from fairsql.discovery.example import example_target
from fairsql.discovery.joins.infer_relations import infer_relations
from fairsql.discovery.matches.match_columns import match_columns, unmatched_error
from fairsql.discovery.matches.roles import referring_columns
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.namesakes import settle
from fairsql.discovery.relations import EntitySet, Join
from fairsql.errors import MatchError, OptionError
from fairsql.methods.published.remapping import Remapping
from fairsql.options.hints import Hints
from fairsql.options.target import Attribute, lists_attributes, parse_target
from fairsql.plan.build.assembly import Assembly
from fairsql.plan.build.branches import entity_branches
from fairsql.plan.build.column_sources import SourceChooser, with_fallbacks
from fairsql.plan.build.expression_columns import referenced_columns, referred_keys, renamed_columns
from fairsql.plan.build.formulas import parse_formulas
from fairsql.plan.build.grain import choose_entities
from fairsql.plan.build.indirect_joins import indirect_joins
from fairsql.plan.build.join_graph import JoinGraph
from fairsql.plan.build.reach import check_reach
from fairsql.plan.build.repeat_check import check_repeats
from fairsql.plan.interventions import Intervention
from fairsql.plan.model import Branch, Plan
from fairsql.profiling.statistics import column_statistics
from fairsql.sources.catalog import Catalog
from fairsql.sources.loading import load_example


class Mapper:
    """Profiles, matches and maps once. `baseline` is the plan with no interventions.

    Args:
        target: As the user gave it.
        sensitive: The attributes that define groups. Their tables are the default grain.
            They are output only if they are in the target.
    """

    def __init__(
        self,
        catalog: Catalog,
        target: object,
        hints: Hints,
        *,
        sensitive: Sequence[str] = (),
    ) -> None:
        self.catalog, self.hints, self._sensitive = catalog, hints, tuple(sensitive)
        example = None if lists_attributes(target) else load_example(catalog, _example(target))
        self.target = parse_target(target) if example is None else example_target(example)
        self._attributes = dict(self.target)
        for name in (*sensitive, *hints.require):
            self._add_hidden(name)
        self._formulas = parse_formulas(self._attributes, catalog.engine)

        self.statistics = column_statistics(catalog.engine, catalog.tables.values())
        relations = infer_relations(catalog, self.statistics, hints)
        found = match_columns(
            catalog,
            self.statistics,
            {name: self._attributes[name] for name in self._formulas.matched},
            given=hints.matches,
            example=example,
            roles=referring_columns(relations.lookups),
        )
        self.relations, self.matching = settle(catalog, self.statistics, hints, relations, found)
        self._matches = self._every_match(self.matching)
        graph = JoinGraph(self.relations.entity_sets, self.relations.lookups, hints.joins)
        if indirect := indirect_joins(catalog, graph, {match.table for match in self._matches}):
            graph = JoinGraph(graph.entity_sets, [*graph.lookups, *indirect], hints.joins)
        self._graph = graph
        assembly = Assembly(catalog, self.statistics, graph, self._attributes, self._formulas)
        seconds = [match for match in self.matching.runners_up if self._has_the_same_kind(match)]
        branches = [self._with_fallbacks(branch, seconds) for branch in self._branches()]
        self.baseline = replace(
            assembly.plan(branches, self.target, self._sensitive),
            require=hints.require,
            conflicts=hints.conflicts,
        )

    def remap(self, interventions: Iterable[Intervention]) -> Plan:
        """The paper's mapping without these matches and joins. Its rows may be other rows."""
        known = self._graph, self.matching.accepted, self.statistics
        return Remapping(tuple(interventions), *known).of(self.baseline)

    def _add_hidden(self, name: str) -> None:
        if name not in self._attributes and name.lower() in map(str.lower, self._attributes):
            raise OptionError(
                f"No attribute {name!r} in the target. {suggestion(name, self.target)}"
            )
        self._attributes.setdefault(name, Attribute())

    def _every_match(self, matching: Matching) -> list[Match]:
        found = {match.attribute for match in matching.accepted}
        for name in self._formulas.matched:
            if name in found:
                continue
            error = unmatched_error(name, self.catalog, matching)
            if name not in self.target and "Did you mean" in (
                hint := suggestion(name, self.target)
            ):
                raise MatchError(f"No attribute {name!r} in the target or the sources. {hint}")
            raise error
        matched = [*matching.accepted, *referred_keys(matching.accepted, self.relations.lookups)]
        named = referenced_columns(self.catalog, self._attributes, self._formulas, matched)
        known = self.catalog, self.statistics, self.relations.entity_sets
        return [*matched, *named, *renamed_columns(*known, self._formulas, matched, named)]

    def _branches(self) -> list[Branch]:
        formulas, graph = self._formulas, self._graph
        by_table = defaultdict(list)
        for match in self._matches:
            by_table[match.table].append(match)
        grain = [self.catalog.table(name).name for name in self.hints.grain]
        roots = list(dict.fromkeys(graph.set_of[name] for name in grain)) or self._entities()
        roots.sort(key=lambda each: min((self.catalog.tables[t].listed, t) for t in each.keys))
        plain = set(formulas.plain)
        graph = graph.reaching(roots, (m for m in self._matches if m.attribute in plain))
        chooser = SourceChooser(self.catalog, self.statistics, graph, by_table)
        branches = [
            b for each in roots for b in entity_branches(chooser, each, formulas, grain=grain)
        ]
        check_reach(
            branches, formulas, self._matches, graph, self.statistics, self.relations.doubts
        )
        if self.hints.conflicts == "prefer":
            check_repeats(self.catalog.engine, branches)
        if self.hints.keep_unmatched:
            for entities, joins in self._looked_up(branches, roots).items():
                branches += entity_branches(chooser, entities, formulas, unreferenced=joins)
        return branches

    def _entities(self) -> list[EntitySet]:
        formulas = self._formulas
        plain = set(formulas.plain)
        matches = [match for match in self._matches if match.attribute in plain]
        firsts = {field for each in formulas.aggregates.values() for field in each.fields[:1]}
        aggregated = {match.table for match in self._matches if match.attribute in firsts - plain}
        if not matches:
            raise OptionError(
                "Every attribute is an aggregate or a constant, so nothing says what a row stands "
                "for. Add a plain attribute, or name a table with grain=."
            )
        sensitive = {field for name in self._sensitive for field in formulas.fields_of(name)}
        return choose_entities(self._graph, self.statistics, matches, sensitive, aggregated)

    def _looked_up(
        self, branches: Sequence[Branch], roots: Collection[EntitySet]
    ) -> dict[EntitySet, list[Join]]:
        joins = dict.fromkeys(
            j for b in branches for source in b.column_sources for j in source.path
        )
        referred = defaultdict(list)
        for join in joins:
            entities = self._graph.set_of[join.ref_table]
            if join.kind == "lookup" and entities not in roots and join.table not in entities.keys:
                referred[entities].append(join)
        return referred

    def _with_fallbacks(self, branch: Branch, seconds: Sequence[Match]) -> Branch:
        members = (
            replace(
                p,
                column_sources=tuple(
                    with_fallbacks(p.column_sources, seconds, self.relations.fallbacks)
                ),
            )
            for p in branch.members
        )
        return replace(branch, members=tuple(members))

    def _has_the_same_kind(self, second: Match) -> bool:
        """A runner-up of another kind would change the attribute's type, even while unused."""
        columns = self.statistics[second.table]
        return all(
            columns[match.column].column.kind == columns[second.column].column.kind
            for match in self.matching.accepted
            if (match.table, match.attribute) == (second.table, second.attribute)
        )


def _example(target: object) -> object:
    if isinstance(target, str) and "." not in target and "/" not in target:
        raise OptionError(
            f"The target is a list of attributes, as in {target.split(',')!r}, or an example table."
        )
    return target
