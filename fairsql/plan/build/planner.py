"""From a discovered schema to the baseline plan, which has no interventions."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from fairsql.core.clusters import grouped
from fairsql.core.progress import stage
from fairsql.discovery.discover import Schema
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.relations import EntitySet, Join
from fairsql.discovery.target.wanted import Wanted
from fairsql.discovery.target.where import narrowed
from fairsql.errors import JoinError
from fairsql.options.hints import Hints
from fairsql.plan.build.aggregates.unseen_rows import check_history
from fairsql.plan.build.assembly import assemble
from fairsql.plan.build.branches import entity_branches
from fairsql.plan.build.checks import (
    check_reach,
    check_repeats,
    check_side_by_side,
)
from fairsql.plan.build.column_sources import SourceChooser, with_fallbacks
from fairsql.plan.build.doubts.counted_rows import check_chains, check_own_counts, check_row_numbers
from fairsql.plan.build.doubts.missed_tables import check_exact_names, check_missed_parts
from fairsql.plan.build.doubts.unused_keys import check_half_pairs, check_unused_keys
from fairsql.plan.build.grain.chosen_entities import choose_entities
from fairsql.plan.build.named_roles import check_copies, check_named_keys, check_own_values
from fairsql.plan.build.rivals.left_out_files import check_left_out_files, check_unjoined_files
from fairsql.plan.build.rivals.other_owners import check_owners
from fairsql.plan.build.rivals.snapshots import check_snapshots
from fairsql.plan.build.unreached import through_unique_links
from fairsql.plan.events.cutoff import at_cutoff
from fairsql.plan.model import Branch, Plan
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog


@stage("Planning")
def build_plan(catalog: Catalog, schema: Schema, target: Wanted, hints: Hints) -> Plan:
    """Choose the entities, give each a source for every field, check, and align the values."""
    catalog = narrowed(catalog, schema.where)
    formulas, grain = schema.formulas, [catalog.table(name).name for name in hints.grain]
    by_table = grouped(schema.matches, lambda match: match.table)
    statistics, graph = catalog_statistics(catalog), schema.graph()
    first = SourceChooser(
        catalog, statistics, schema, target.attributes, graph, by_table, hints.infer_joins
    )
    chooser, roots, branches = _drafted(first, grain, target.sensitive)
    graph = chooser.graph

    def changes_plan(joins: Sequence[Join]) -> bool:
        wider = replace(schema, lookups=(*schema.lookups, *joins))
        other = replace(first, schema=wider, graph=wider.graph())
        try:
            return _drafted(other, grain, target.sensitive)[2] != branches
        except JoinError:
            return True

    if hints.infer_joins:
        check_named_keys(chooser, branches)
        check_own_values(chooser, branches)
        check_copies(chooser, branches)
    check_reach(chooser, branches, changes_plan)
    if hints.infer_joins:
        check_exact_names(chooser, branches)
        check_row_numbers(chooser, branches)
        check_chains(chooser, branches)
        check_own_counts(chooser, branches)
        check_unused_keys(chooser, branches)
        check_missed_parts(chooser, branches)
        check_owners(chooser, branches)
        check_left_out_files(chooser, branches, grain)
        check_unjoined_files(chooser, branches)
    if hints.infer_joins and not grain:
        check_half_pairs(chooser, branches)
    if not grain:
        check_side_by_side(chooser, branches, hints.infer_joins)
    if hints.conflicts == "prefer":
        check_repeats(catalog.engine, branches)
        check_snapshots(chooser, branches)
    if hints.keep_unmatched:
        for entities, joins in _looked_up(graph, branches, roots).items():
            branches += entity_branches(chooser, entities, formulas, unreferenced=joins)

    branches = [with_fallbacks(catalog.engine, branch, schema) for branch in branches]
    plan = assemble(catalog, graph, formulas, target, branches)
    plan = replace(plan, conflicts=hints.conflicts, where=schema.where)
    timed = at_cutoff(plan, catalog, graph, target.as_of, hints)
    if target.as_of is not None:
        check_history(chooser, plan, target.as_of, hints)
    return timed


def _drafted(
    chooser: SourceChooser, grain: Sequence[str], sensitive: Sequence[str]
) -> tuple[SourceChooser, list[EntitySet], list[Branch]]:
    """The chooser with the ways back that the entities need, those entities, and their branches."""
    schema, graph, tables = chooser.schema, chooser.graph, chooser.catalog.tables
    roots = list(dict.fromkeys(graph.set_of[name] for name in grain))
    roots = roots or choose_entities(chooser, sensitive)
    roots.sort(key=lambda each: min((tables[t].listed, t) for t in each.keys))

    graph = graph.reaching(roots, schema.plain_matches)
    if grain or sensitive:
        graph = through_unique_links(schema, graph, roots)
    chooser, formulas = replace(chooser, graph=graph), schema.formulas
    branches = [b for each in roots for b in entity_branches(chooser, each, formulas, grain=grain)]
    return chooser, roots, branches


def _looked_up(
    graph: JoinGraph, branches: Sequence[Branch], roots: Collection[EntitySet]
) -> dict[EntitySet, list[Join]]:
    """The other entities that the branches look up, each with the joins that lead to them."""
    referred = defaultdict(list)
    for join in dict.fromkeys(j for b in branches for s in b.column_sources for j in s.path):
        entities = graph.set_of[join.ref_table]
        if join.kind == "lookup" and entities not in roots and join.table not in entities.keys:
            referred[entities].append(join)
    return referred
