"""What was inferred for a plan: as a summary with evidence, and as options that repeat it."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

from fairsql.core.clusters import Clusters
from fairsql.core.names import find_name, name_key
from fairsql.discovery.discover import Schema
from fairsql.discovery.relations import Join
from fairsql.options.hints import GivenJoin, Hints
from fairsql.plan.model import Plan
from fairsql.plan.used_columns import columns_behind, used_columns
from fairsql.sources.catalog import Catalog, passed_over


def decisions(catalog: Catalog, schema: Schema, plan: Plan) -> dict[str, Any]:
    used = set(plan.tables)
    recodings = {source.match: source.recoding for source in plan.used_column_sources}
    return {
        "grain": list(dict.fromkeys(member.table for member in plan.members if member.adds_rows)),
        "attributes": plan.attributes,
        "sources": [
            {"name": t.name, "rows": t.rows, "origin": t.origin, "notes": list(t.notes)}
            for t in catalog.tables.values()
            if t.name in used
        ],
        "left_out": [name for name in catalog.tables if name not in used],
        "passed_over": passed_over(catalog.tables.values()),
        "matches": [match.to_dict() for match in recodings],
        "doubtful": [match.to_dict() for match in schema.matching.doubtful],
        "lacking": _lacking(plan),
        "joins": [_join(join) for join in _spanning(plan.joins)],
        "alignments": [
            {"table": m.table, "column": m.column, "attribute": m.attribute, "note": note}
            for m, recoding in recodings.items()
            for note in recoding.notes
        ],
    }


def decided_options(schema: Schema, plan: Plan, hints: Hints) -> dict[str, Any]:
    """Options under which nothing is left to infer, and the plan is the same."""
    keyed = [m for m in plan.members if m.key and m.table in hints.keys]
    links = [link for each in schema.relations.entity_sets for link in each.links]
    matched = {match.attribute for match in schema.matching.accepted}
    in_use = dict.fromkeys(s.match for s in plan.used_column_sources if s.attribute in matched)
    return {
        "matches": [(match.table, match.column, match.attribute) for match in in_use],
        "joins": [join.as_option() for join in _spanning([*links, *schema.relations.lookups])],
        "keys": {member.table: [column.name for column in member.key] for member in keyed},
        "infer_joins": False,
    }


def columns_to_save(
    catalog: Catalog,
    schema: Schema,
    plans: Sequence[Plan],
    hints: Hints,
    *,
    is_decided: bool = True,
) -> dict[str, set[str]]:
    """By table, what a saved job and its script read. The first of the `plans` is the baseline.

    A job that is not decided searches again, and so needs the columns that it may fall back on.
    """
    links = [link for each in schema.relations.entity_sets for link in each.links]
    spare = [] if is_decided else plans[0].column_sources
    needed = columns_behind(spare, [*links, *schema.relations.lookups])
    for plan in plans:
        for table, names in used_columns(plan).items():
            needed[table] |= names
    for match in () if is_decided else (*schema.matching.accepted, *schema.matching.runners_up):
        needed[match.table].add(match.column)
    typed = [(match.table, match.column) for match in hints.matches]
    typed += [(table, name) for table, key in hints.keys.items() for name in key]
    for join in hints.joins:
        typed += [(join.table, name) for name in join.columns]
        typed += [(join.ref_table, name) for name in join.ref_columns]
    for table, name in typed:
        if find_name(table, catalog.tables):
            needed[catalog.table(table).name].add(catalog.table(table).column(name).name)
    for table, time in hints.event_time.items():
        own = catalog.table(table)
        read = (n for n in own.column_names if time and name_key(n) in name_key(str(time)))
        needed[own.name].update(read)
    tables = {*_needed_tables(schema, plans[0], hints), *(t for plan in plans for t in plan.tables)}
    return {name: needed[name] for name in (find_name(t, catalog.tables) or t for t in tables)}


def _needed_tables(schema: Schema, plan: Plan, hints: Hints) -> set[str]:
    """The tables without which the same job would come to another baseline `plan`."""
    joins: tuple[Join | GivenJoin, ...] = (*schema.relations.lookups, *hints.joins)
    return {
        *plan.tables,
        *(name for each in schema.relations.entity_sets if each.links for name in each.keys),
        *(name for join in joins for name in (join.table, join.ref_table)),
        *(match.table for match in schema.matching.accepted),
        *hints.keys,
        *hints.where,
        *hints.event_time,
    }


def _lacking(plan: Plan) -> list[dict[str, Any]]:
    """Each attribute that no column fills for any entity of some tables, with those tables."""
    held: dict[str, set[str]] = {}
    for branch in plan.branches:
        aggregated = {name for each in branch.aggregations for name in each.fields}
        own = {m.table: {source.attribute for source in m.column_sources} for m in branch.members}
        reached = {m.table: own[m.table] | aggregated for m in branch.members if m.adds_rows}
        for link in branch.links:
            for table, other in permutations((link.table, link.ref_table)):
                reached.get(table, set()).update(own.get(other, ()))
        for table, fields in reached.items():
            held.setdefault(table, set()).update(fields)
    somewhere = set().union(*held.values())
    lacking = {
        output.name: [table for table in held if somewhere & set(output.fields) - held[table]]
        for output in plan.outputs
    }
    return [{"attribute": name, "tables": tables} for name, tables in lacking.items() if tables]


def _spanning(joins: Sequence[Join]) -> list[Join]:
    """The joins, less the key-to-key ones that follow from the others."""
    merged = Clusters(table for join in joins for table in (join.table, join.ref_table))
    kept = []
    for join in joins:
        if join.kind == "same":
            if merged.together(join.table, join.ref_table):
                continue
            merged.merge(join.table, join.ref_table)
        kept.append(join)
    return kept


def _join(join: Join) -> dict[str, Any]:
    names = ("table", "ref_table", "overlap", "kind", "score", "evidence", "given")
    return {name: getattr(join, name) for name in names} | join.ends()
