"""Bands that turn a number or a date, such as age, into groups."""

from collections.abc import Sequence
from itertools import pairwise

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# Codes for ethnicity or schooling run to about twenty. Past that, a number is a measurement.
MAX_EXACT_VALUES = 20
# Quartiles: few enough to stay large in an intersection, and each end is a group of its own.
DEFAULT_BANDS = 4

# NaN is above every number to the engine, and would land in the highest band.
_FINITE = "CASE WHEN abs(CAST($v AS DOUBLE)) < 1e308 THEN CAST($v AS DOUBLE) END"
_DISTINCT = "SELECT count(DISTINCT v) FROM $rows"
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


def default_edges(engine: Engine, value: exp.Expr, source: str) -> tuple[object, ...]:
    """The quartiles of a many-valued number or date. Empty where each value can be a group."""
    ((distinct,),) = engine.fetch(syntax.fill_query(_DISTINCT, rows=_rows(value, source)))
    if distinct <= MAX_EXACT_VALUES:
        return ()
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


def band_names(edges: Sequence[object]) -> list[str]:
    """
    >>> band_names([12, 18.0])
    ['under 12', '12 to under 18', '18 and over']
    """
    shown = [str(edge).removesuffix(".0") for edge in edges]
    middle = [f"{low} to under {high}" for low, high in pairwise(shown)]
    return [f"under {shown[0]}", *middle, f"{shown[-1]} and over"]


def banded_column(value: exp.Expr, column: Column, edges: Sequence[object]) -> exp.Expr:
    """`banded`, for a sensitive attribute whose edges may be the user's."""
    if not column.is_ordered or (column.kind == "date") != hasattr(edges[0], "year"):
        raise OptionError(f"The bands of {column.name!r} do not suit its type, {column.type}.")
    return banded(finite(value, column), edges)


def banded(value: exp.Expr, edges: Sequence[object]) -> exp.Expr:
    """The name of the value's band. Each edge is the first value of the band above it."""
    tests = [syntax.fill("$v < $edge", v=value, edge=syntax.literal(edge)) for edge in edges]
    tests.append(syntax.not_null(value.copy()))
    return syntax.case(zip(tests, map(syntax.literal, band_names(edges)), strict=True))
