"""Decide which source columns hold which target attributes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from fairsql.core.text import listing
from fairsql.discovery.matches.candidates import table_context
from fairsql.discovery.matches.exact import exact_matches
from fairsql.discovery.matches.given_matches import given_matches
from fairsql.discovery.matches.infer_matches import Inference
from fairsql.discovery.matches.roles import Roles
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.names.name_similarity import LIKELY, Context, compare_names
from fairsql.discovery.names.words import folded
from fairsql.errors import MatchError
from fairsql.options.hints import GivenMatch
from fairsql.options.target import Target
from fairsql.profiling.domains import place
from fairsql.profiling.statistics import Statistics
from fairsql.sources.catalog import Catalog, Table

# How alike a column's name must be, out of 100, to be offered in an error.
_NEAR = 60
_OFFERED = 3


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
    routes = Roles(catalog, target, roles or {})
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
    inferred = Inference(catalog, statistics, sought, routes, known, free, example).run()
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


def _told_apart(accepted: list[Match], target: Target) -> list[Match]:
    """In a target with `income` and `county_income`, the counties' `income` is the second."""
    holders = Counter(match.attribute for match in accepted)
    for name in [name for name in target if name not in holders]:
        for at, match in enumerate(accepted):
            if not match.given and holders[match.attribute] > 1:
                plain = compare_names(match.column, name, Context())
                found = compare_names(match.column, name, table_context(match.table))
                if found.score >= LIKELY > plain.score:
                    holders[match.attribute] -= 1
                    accepted[at] = Match(
                        match.table, match.column, name, found.score, found.evidence
                    )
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


def unmatched_error(name: str, catalog: Catalog, matching: Matching) -> MatchError:
    """The error for an attribute that no column holds."""
    doubts = [match for match in matching.doubtful if match.attribute == name][:_OFFERED]
    homes = {
        c: table.name for table in [*catalog.tables.values()][::-1] for c in table.column_names
    }
    near = process.extract(
        name, list(homes), scorer=fuzz.ratio, processor=folded, limit=_OFFERED, score_cutoff=_NEAR
    )
    others = [column for column, _, _ in near]
    sentences = [f"No source column matches the attribute {name!r}."]
    sentences += [
        f"Column {match.column!r} of {match.table!r} is doubtful: {match.evidence}."
        for match in doubts
    ]
    if others:
        sentences.append(f"Did you mean {' or '.join(map(repr, others))}?")
    elif not doubts:
        sentences.append(f"The sources have {listing(sorted(homes))}.")
    offers = [(m.table, m.column) for m in doubts] + [(homes[column], column) for column in others]
    entry = (*(offers[0] if offers else ("table", "column")), name)
    sentences.append(f"Correct the target, or name the column: matches=[{entry!r}].")
    return MatchError(" ".join(sentences))
