"""Columns that bear an attribute's own name or an alias. These need no look at any value."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from fairsql.discovery.matching import Match
from fairsql.discovery.names.words import folded
from fairsql.options.target import Target
from fairsql.sources.catalog import Catalog


def exact_matches(catalog: Catalog, target: Target) -> Iterator[list[Match]]:
    """For each table and attribute, the columns that are named for it, the best first."""
    bearers: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for name, attribute in target.items():
        for rank, spelling in enumerate((name, *attribute.aliases)):
            bearers[folded(spelling)].append((rank, spelling, name))
    own_names = {name.lower() for name in target}

    @cache
    def claims(column: str) -> list[tuple[str, tuple[int, bool, bool]]]:
        # Where the target has both a_b and ab, each column belongs to the one that it spells.
        return [
            (name, (rank, spelling != column, spelling.lower() != column.lower()))
            for rank, spelling, name in bearers.get(folded(column), ())
            if rank or name.lower() == column.lower() or column.lower() not in own_names
        ]

    for table in catalog.tables.values():
        found = defaultdict(list)
        for column in table.column_names:
            for name, order in claims(column):
                found[name].append((order, column))
        # Beside age, the column AGE was loaded under another name, and is still the better match.
        for written, column in table.renamed.items():
            for name, order in claims(written):
                if not order[1]:
                    found[name].append((order, column))
        for name, columns in found.items():
            matches = (
                Match(
                    table.name, column, name, evidence="an alias" if order[0] else "the same name"
                )
                for order, column in sorted(columns)
            )
            yield list(dict.fromkeys(matches))
