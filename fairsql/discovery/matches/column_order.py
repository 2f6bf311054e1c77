"""The order of columns as evidence, for a table that is the example under other names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fairsql.discovery.matches.weighing import ACCEPTED, Weighed
from fairsql.discovery.matching import Match
from fairsql.sources.catalog import Catalog, Table

# Fewer renamed columns than this could stand in the same places by chance.
_RENAMED = 3
# Enough to outrank a rival whose values fit a little better.
_STRENGTH_OF_PLACE = 0.3


def promoted_by_layout(
    weighed: Sequence[Weighed], accepted: Sequence[Match], catalog: Catalog, example: Table
) -> list[Weighed]:
    """Accept the plausible pairs that share a position, where all the accepted ones do."""
    matches = defaultdict(list)
    for match in accepted:
        matches[match.table].append(match)
    facing: set[tuple[str, str, str]] = set()
    for table, own in matches.items():
        columns = catalog.tables[table].column_names
        if len(columns) != len(example.columns) or 2 * len(own) < len(columns):
            continue
        pairs = set(zip(columns, example.column_names, strict=True))
        found = {(match.column, match.attribute) for match in own}
        if found <= pairs and sum(match.score < 1 for match in own) >= _RENAMED:
            facing.update((table, *pair) for pair in pairs - found)

    def promoted(pair: Weighed) -> Weighed:
        match = pair.match
        if not pair.is_plausible or (match.table, match.column, match.attribute) not in facing:
            return pair
        evidence = f"{match.evidence}; the same position"
        match = replace(match, score=max(ACCEPTED, match.score), evidence=evidence)
        return replace(pair, match=match, strength=pair.strength + _STRENGTH_OF_PLACE)

    return list(map(promoted, weighed))
