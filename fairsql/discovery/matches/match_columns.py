"""Decide which source columns hold which target attributes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from fairsql.discovery.matches.candidates import GIVEN_THE_TABLE, named_candidate
from fairsql.discovery.matches.exact import exact_matches
from fairsql.discovery.matches.gathering import OpenColumns, Samples
from fairsql.discovery.matches.given_matches import given_matches
from fairsql.discovery.matches.judging import NAMES, infer_matches
from fairsql.discovery.matches.roles import Roles
from fairsql.discovery.matches.value_samples import sample_values
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.scoring import load_models
from fairsql.options.hints import GivenMatch
from fairsql.options.target import Target
from fairsql.profiling.domains import Place, place
from fairsql.profiling.statistics import Statistics, column_statistics
from fairsql.sources.catalog import Catalog, Table


def match_columns(
    catalog: Catalog,
    statistics: Statistics,
    target: Target,
    *,
    given: Sequence[GivenMatch] = (),
    example: Table | None = None,
    roles: Mapping[str, Sequence[str]] | None = None,
) -> Matching:
    """Match every attribute of the target. One that has no column is simply absent.

    Args:
        given: Replaces inference for the attributes that it names.
        example: A table whose columns are named for attributes and show their values.
        roles: For each lookup table, the foreign-key columns that refer to it.
    """
    tables = {name: statistics[name] for name in catalog.tables}
    routes = Roles(tables, target, roles or {})
    known = given_matches(catalog, target, given)
    fixed = {match.attribute for match in known}
    taken = {(match.table, match.column) for match in known}
    seconds = []
    for first, *rest in exact_matches(catalog, target):
        if not routes.allows(first.table, first.attribute):
            continue
        taken.add((first.table, first.column))
        if first.attribute not in fixed:
            known.append(first)
            seconds += rest

    sought = {name: a for name, a in target.items() if name not in fixed}
    free = [
        (table.name, column)
        for table in catalog.tables.values()
        for column in table.column_names
        if (table.name, column) not in taken
    ]
    shown = example.column_names if example and example.rows else ()
    sample = partial(_samples, catalog, statistics, example)
    labels = {(t, c): label for t, c in free if (label := catalog.tables[t].labels.get(c))}
    columns = OpenColumns(tables, sought, routes, known, free, shown, sample, labels)
    inferred = infer_matches(columns, load_models("matches"))
    accepted = _told_apart([*known, *inferred.accepted], target)
    seconds += inferred.runners_up
    order = {name: position for position, name in enumerate(catalog.tables)}
    positions = {name: position for position, name in enumerate(target)}
    accepted.sort(key=lambda match: (order[match.table], positions[match.attribute]))
    return Matching(
        tuple(map(routes.placed, accepted)),
        tuple(map(routes.placed, _runners_up(seconds, accepted, statistics))),
        inferred.doubtful,
    )


def _samples(
    catalog: Catalog,
    statistics: Statistics,
    example: Table | None,
    places: Collection[Place],
    attributes: Collection[str],
) -> Samples:
    columns, shown = [statistics[table][column] for table, column in places], []
    if example is not None and attributes:
        name = example.name
        measured = statistics.get(name) or column_statistics(catalog.engine, [example])[name]
        shown = [figures for column, figures in measured.items() if column in attributes]
    samples = sample_values(catalog.engine, [*columns, *shown])
    return (
        {where: samples[where] for where in places if where in samples},
        {each.column.name: samples[place(each)] for each in shown if each.distinct},
    )


def _told_apart(accepted: list[Match], target: Target) -> list[Match]:
    """In a target with `income` and `county_income`, the counties' `income` is the second."""
    holders = Counter(match.attribute for match in accepted)
    for name in [name for name in target if name not in holders]:
        for at, match in enumerate(accepted):
            if not match.given and holders[match.attribute] > 1:
                each = named_candidate((match.table, match.column), name, [name])
                if each.relation.is_equivalent and GIVEN_THE_TABLE in each.evidence:
                    holders[match.attribute] -= 1
                    score = min(0.99, load_models("matches")[NAMES].probability(each.evidence))
                    evidence = f"{each.relation} {GIVEN_THE_TABLE}"
                    accepted[at] = Match(*each.place, name, round(score, 3), evidence)
    return accepted


def _runners_up(
    seconds: Sequence[Match],
    accepted: Sequence[Match],
    statistics: Statistics,
) -> Iterator[Match]:
    """Second choices that could stand in for the first: of its type, and otherwise unused."""
    if not seconds:
        return
    used = {(match.table, match.column) for match in accepted}
    firsts = {(m.table, m.attribute): statistics[m.table][m.column] for m in accepted}
    for match in sorted(seconds, key=lambda match: -match.score):
        own, first = (
            statistics[match.table][match.column],
            firsts.get((match.table, match.attribute)),
        )
        is_alike = first is not None and own.column.type == first.column.type
        if place(own) not in used and own.distinct and is_alike:
            used.add(place(own))
            yield replace(match, fallback=True)
