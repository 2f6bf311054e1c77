"""Choose how key columns of different types are compared."""

from collections.abc import Sequence

from fairsql.profiling.keys import Key, KeyCounts, KeyForm
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# Each gives a column's number of distinct values in a form. What the form cannot hold is left out.
_AS_NUMBERS = """
count(DISTINCT CASE WHEN regexp_matches(CAST($value AS VARCHAR), '^-?[0-9]{1,18}([.]0*)?$')
    THEN TRY_CAST($value AS BIGINT) END)
"""
_UNPADDED = "count(DISTINCT ltrim(CAST($value AS VARCHAR), '0'))"
_TRIMMED = "count(DISTINCT trim(CAST($value AS VARCHAR)))"
_LARGEST_NUMBER = 2**63 - 1


def key_forms(counts: KeyCounts, keys: Sequence[Key]) -> tuple[KeyForm, ...]:
    """For each position, a form that fails on no value and keeps distinct values distinct."""
    positions = zip(*map(counts.columns, keys), strict=True)
    return tuple(_form(counts, columns) for columns in positions)


def _form(counts: KeyCounts, columns: Sequence[ColumnStatistics]) -> KeyForm:
    kinds = {column.column.kind for column in columns}
    texts = [column for column in columns if column.column.kind == "text"]
    if any(map(_has_spaces, texts)) and all(_survives(counts, c, _TRIMMED) for c in texts):
        return "trimmed"
    one_type = len({column.column.type for column in columns}) == 1
    if kinds in ({"integer"}, {"date"}) or (one_type and not _padded_unevenly(columns)):
        return "as is"
    if all(fits_numbers(counts, column) for column in columns):
        return "number"
    if kinds <= {"integer", "real"}:
        return "as is"
    padded = [column for column in columns if _is_padded(column)]
    if padded and all(_survives(counts, column, _UNPADDED) for column in texts):
        return "unpadded"
    return "as is" if one_type else "text"


def _has_spaces(column: ColumnStatistics) -> bool:
    """Whether it is padded to a fixed width, which its least or greatest value then shows."""
    return any(end != end.strip(" ") for end in (column.minimum or "", column.maximum or ""))


def _is_padded(column: ColumnStatistics) -> bool:
    least = column.minimum or ""
    return column.column.kind == "text" and least.isdigit() and least[0] == "0" and least != "0"


def _padded_unevenly(columns: Sequence[ColumnStatistics]) -> bool:
    """Whether digits have leading zeros in one column, and another width elsewhere."""
    widths = {len(column.minimum or "") for column in columns if (column.minimum or "").isdigit()}
    return len(widths) > 1 and any(map(_is_padded, columns))


def fits_numbers(counts: KeyCounts, column: ColumnStatistics) -> bool:
    if not column.distinct:
        return column.column.is_number or column.column.type == "VARCHAR"
    if column.span is None or max(map(abs, column.span)) > _LARGEST_NUMBER:
        return False
    return column.column.kind == "integer" or _survives(counts, column, _AS_NUMBERS)


def _survives(counts: KeyCounts, column: ColumnStatistics, count: str) -> bool:
    figure = syntax.fill(count, value=syntax.column(column.column.name))
    ((distinct,),) = counts.engine.fetch(syntax.select([figure], column.table))
    return bool(distinct == column.distinct)
