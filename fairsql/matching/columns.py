"""Decide which source columns hold which target attributes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from fairsql.errors import MatchError, suggestion
from fairsql.matching.given import given_matches
from fairsql.matching.matches import Match, Matching
from fairsql.profiling.statistics import Statistics
from fairsql.sources import Catalog, Table
from fairsql.spec.hints import GivenMatch
from fairsql.spec.target import Target


def match_columns(
    catalog: Catalog,
    statistics: Statistics,
    target: Target,
    *,
    given: Sequence[GivenMatch] = (),
    example: Table | None = None,
    roles: Mapping[str, Sequence[str]] | None = None,
    by_name: Collection[str] = (),
) -> Matching:
    accepted = given_matches(catalog, target, given)
    settled = {match.attribute for match in accepted}
    for table in catalog.tables.values():
        columns = {_folded(name): name for name in table.column_names}
        columns |= {name: name for name in table.column_names}
        for name, attribute in target.items():
            names = (name, _folded(name), *map(_folded, attribute.aliases))
            if name not in settled and (found := [columns[n] for n in names if n in columns]):
                accepted.append(Match(table.name, found[0], name, evidence="same name"))
    return Matching(tuple(replace(m, role=target[m.attribute].via) for m in accepted))


def _folded(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.lower())


def unmatched_error(name: str, catalog: Catalog, matching: Matching) -> MatchError:
    known = [column for table in catalog.tables.values() for column in table.column_names]
    return MatchError(f"No source column matches {name!r}. {suggestion(name, known)}")
