"""The source columns that an expression's names refer to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fairsql.errors import MatchError, suggestion
from fairsql.mapping.formulas import Formulas
from fairsql.matching.matches import Match
from fairsql.sources import Catalog
from fairsql.spec.target import Target

_EVIDENCE = "named in the target"


def referenced_columns(
    catalog: Catalog, target: Target, formulas: Formulas, matched: Sequence[Match]
) -> list[Match]:
    """A match for each column that a reference can mean.

    The name of one of the target's plain attributes means that attribute's columns.
    """
    if not formulas.references:
        return []
    by_name = defaultdict(list)
    for table in catalog.tables.values():
        for column in table.column_names:
            by_name[_folded(column)].append((table.name, column))
    matches = []
    for name, reference in formulas.references.items():
        role = target[name].via if name in target else None
        if reference.table is not None:
            table = catalog.table(reference.table)
            places = [(table.name, table.column(reference.column).name)]
        elif inherited := [m for m in matched if m.attribute.lower() == reference.column.lower()]:
            matches += [replace(m, attribute=name, role=role or m.role) for m in inherited]
            continue
        else:
            # Where a table has both spellings, the exact one comes last and wins.
            alike = by_name[_folded(reference.column)]
            places = list(dict(sorted(alike, key=lambda p: p[1] == reference.column)).items())
        if not places:
            known = dict.fromkeys(column for places in by_name.values() for _, column in places)
            raise MatchError(
                f"An expression in the target reads {reference.column!r}, but no source has such a "
                f"column. {suggestion(reference.column, known)} Text goes in 'single quotes'."
            )
        given = reference.table is not None
        matches += [Match(*place, name, 1.0, _EVIDENCE, given, role) for place in places]
    return matches


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())
