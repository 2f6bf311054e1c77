"""Bands that turn a number or a date, such as age, into groups."""

from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from fairsql.core.text import band_names
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.metrics.codes_or_quantity import is_codes
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# Up to here each value can be a group, whatever the numbers mean.
MAX_EXACT_VALUES = 20
# An audit takes no more groups than this.
_MOST_CODES = 1000
# Quartiles: few enough to stay large in an intersection, and each end is a group of its own.
DEFAULT_BANDS = 4

# NaN is above every number to the engine, and would land in the highest band.
_FINITE = "CASE WHEN abs(CAST($v AS DOUBLE)) < 1e308 THEN CAST($v AS DOUBLE) END"
_SIZES = "SELECT v, count(*) FROM $rows WHERE v IS NOT NULL GROUP BY v ORDER BY v LIMIT $most"
# The first value of each band but the lowest. Equal values stay together.
_EDGES = """
SELECT min(v) FROM (
    SELECT v, floor($bands * (sum(n) OVER (ORDER BY v) - n) / sum(n) OVER ()) AS band
    FROM (SELECT v, count(*) AS n FROM $rows WHERE v IS NOT NULL GROUP BY v) AS counted
) AS banded WHERE band > 0 GROUP BY band ORDER BY band
"""


def finite(value: exp.Expr, column: Column) -> exp.Expr:
    """A value of the column's type, or NULL where it is in no band."""
    return syntax.fill(_FINITE, v=value) if column.kind == "real" else value


def default_edges(
    engine: Engine, value: exp.Expr, column: Column, source: str, stated: bool | None
) -> tuple[object, ...] | None:
    """The quartiles of a many-valued quantity or date. Empty for few values, and None for codes.

    `stated` is whether the user has said that it holds codes, or else None.
    """
    if stated or not column.is_number_or_date:
        return ()
    value, most = finite(value, column), syntax.literal(_MOST_CODES + 1)
    found = engine.fetch(syntax.fill_query(_SIZES, rows=_rows(value, source), most=most))
    if len(found) <= MAX_EXACT_VALUES:
        return ()
    if stated is None and column.is_number and len(found) <= _MOST_CODES:
        numbers, sizes = np.array(found, dtype=np.float64).T
        if is_codes(column.name, numbers, sizes[:, None]):
            return None
    return quantile_edges(engine, value, source, DEFAULT_BANDS)


def quantile_edges(engine: Engine, value: exp.Expr, source: str, bands: int) -> tuple[object, ...]:
    """The edges of at most so many bands of like size, for a column of two or more values."""
    rows = _rows(value, source)
    found = engine.fetch(syntax.fill_query(_EDGES, rows=rows, bands=syntax.literal(bands)))
    # With no edge, the largest value alone fills all the bands but the first.
    found = found or engine.fetch(syntax.fill_query("SELECT max(v) FROM $rows", rows=rows))
    return tuple(edge for (edge,) in found)


def _rows(value: exp.Expr, source: str) -> exp.Subquery:
    return syntax.subquery(syntax.select([syntax.named(value.copy(), "v")], source), "given")


def edges_for_json(edges: Sequence[object]) -> list[object]:
    return [edge if isinstance(edge, int | float) else str(edge) for edge in edges]


def banded_column(value: exp.Expr, column: Column, edges: Sequence[object]) -> exp.Expr:
    """`banded`, for a sensitive attribute whose edges may be the user's."""
    if not column.is_number_or_date or (column.kind == "date") != hasattr(edges[0], "year"):
        raise OptionError(f"The bands of {column.name!r} do not suit its type, {column.type}.")
    return banded(finite(value, column), edges)


def banded(value: exp.Expr, edges: Sequence[object]) -> exp.Expr:
    """The name of the value's band. Each edge is the first value of the band above it."""
    tests = [syntax.fill("$v < $edge", v=value, edge=syntax.literal(edge)) for edge in edges]
    tests.append(syntax.not_null(value.copy()))
    return syntax.case(zip(tests, map(syntax.literal, band_names(edges)), strict=True))
