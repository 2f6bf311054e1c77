"""The source columns that an expression's names refer to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from fairsql.core.clusters import grouped
from fairsql.core.names import find_name, name_key
from fairsql.core.text import suggestion
from fairsql.discovery.matches.match_columns import match_columns
from fairsql.discovery.matches.table_evidence import are_alike
from fairsql.discovery.matching import Match
from fairsql.discovery.names.vocabulary import IDENTIFYING
from fairsql.discovery.names.words import words
from fairsql.discovery.relations import EntitySet, Join, Relations
from fairsql.discovery.target.formulas import Formulas
from fairsql.errors import MatchError
from fairsql.options.target import Attribute
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog

_EVIDENCE = "named in the target"


def field_matches(
    catalog: Catalog,
    formulas: Formulas,
    relations: Relations,
    accepted: Sequence[Match],
) -> tuple[Match, ...]:
    """The accepted matches, the keys that they refer to, and the columns that expressions read."""
    matched = [*accepted, *_referred_keys(accepted, relations.lookups)]
    named = _referenced_columns(catalog, formulas, matched)
    renamed = _renamed_columns(catalog, relations.entity_sets, formulas, matched, named)
    return (*matched, *named, *renamed)


def _referenced_columns(
    catalog: Catalog, formulas: Formulas, matched: Sequence[Match]
) -> list[Match]:
    """A match for each column that a reference can mean.

    The name of one of the target's plain attributes means that attribute's columns.
    """
    if not formulas.references:
        return []
    columns = [(table.name, c) for table in catalog.tables.values() for c in table.column_names]
    by_name = grouped(columns, lambda place: folded_name(place[1]))
    matches = []
    for name, reference in formulas.references.items():
        role, typed = reference.via, reference.column
        if reference.table is not None:
            table = catalog.table(reference.table)
            found = [Match(table.name, table.column(typed).name, name, 1.0, _EVIDENCE, given=True)]
        elif attribute := find_name(typed, formulas.matched):
            found = [match for match in matched if match.attribute == attribute]
            found = found if attribute == typed else [_exact(catalog, m, typed) for m in found]
        else:
            # Where a table has both spellings, the exact one comes last and wins.
            places = dict(sorted(by_name[folded_name(typed)], key=lambda place: place[1] == typed))
            named = (Match(*place, name, 1.0, _EVIDENCE) for place in places.items())
            found = [_exact(catalog, match, typed) for match in named]
        if not found:
            known = (column for _, column in columns)
            raise MatchError(
                f"An expression in the target or as_of reads {typed!r}, but no source has such a "
                f"column. {suggestion(typed, known)} Text goes in 'single quotes'."
            )
        matches += [replace(match, attribute=name, role=role or match.role) for match in found]
    return matches


def _exact(catalog: Catalog, match: Match, typed: str) -> Match:
    """In a source with both `age` and `AGE`, each name means its own column."""
    table = catalog.tables[match.table]
    has_twins = name_key(typed) in map(name_key, table.renamed)
    return replace(match, column=table.column(typed).name) if has_twins else match


def _renamed_columns(
    catalog: Catalog,
    entity_sets: Sequence[EntitySet],
    formulas: Formulas,
    matched: Sequence[Match],
    named: Sequence[Match],
) -> list[Match]:
    """The `gender` that an expression's `sex` is, in a like table about other entities."""
    fields = {
        name: reference.column
        for name, reference in formulas.references.items()
        if reference.table is None and not find_name(reference.column, formulas.matched)
    }
    set_of = {table: each for each in entity_sets for table in each.keys}
    holders = grouped((m for m in named if m.attribute in fields), lambda match: match.attribute)

    @cache
    def lacking(tables: tuple[str, ...]) -> set[str]:
        sets, model = {set_of[table] for table in tables}, catalog.tables[tables[0]].column_names
        others = (table for table in catalog.tables.values() if set_of[table.name] not in sets)
        return {table.name for table in others if are_alike(table.column_names, model)}

    sought = {n: ts for n, own in holders.items() if (ts := lacking(tuple(m.table for m in own)))}
    if not sought:
        return []
    taken = {(match.table, match.column) for match in (*matched, *named)}
    statistics = catalog_statistics(catalog)
    matching = match_columns(catalog, statistics, {fields[name]: Attribute() for name in sought})
    return [
        replace(match, attribute=name)
        for name, tables in sought.items()
        for match in matching.accepted
        if match.attribute == fields[name] and match.table in tables
        if (match.table, match.column) not in taken
    ]


def _referred_keys(matched: Sequence[Match], lookups: Iterable[Join]) -> list[Match]:
    """Where an attribute is a foreign key named for its table, `users.id` is the `user_id` too."""
    held = {(match.table, match.attribute) for match in matched}
    by_column = {(m.table, m.column): m for m in matched if not m.given and m.role is None}
    found = {}
    for join in lookups:
        match = by_column.get((join.table, join.columns[0])) if len(join.columns) == 1 else None
        if match and (join.ref_table, match.attribute) not in held:
            spare = set(words(match.column)).difference(IDENTIFYING, words(join.ref_table))
            if not spare:
                evidence = f"the key that {join.key} refers to"
                place = join.ref_table, join.ref_columns[0]
                found[place] = Match(*place, match.attribute, match.score, evidence)
    return list(found.values())


def folded_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name_key(name))
