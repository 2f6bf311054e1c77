"""Choose how key columns of different types are compared."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from fairsql.profiling.keys import Key, KeyCounts, KeyForm
from fairsql.profiling.statistics import ColumnStatistics

# Each gives a column's number of distinct values in a form. What the form cannot hold is left out.
_AS_NUMBERS = """
count(DISTINCT CASE WHEN regexp_matches(CAST($value AS VARCHAR), '^-?[0-9]{1,18}([.]0*)?$')
    THEN TRY_CAST($value AS BIGINT) END)
"""
_UNPADDED = "count(DISTINCT ltrim(CAST($value AS VARCHAR), '0'))"
# One bit each for: some value is padded, has a capital, has a small letter.
_HABITS = """
coalesce(max(CASE WHEN CAST($value AS VARCHAR) <> trim(CAST($value AS VARCHAR)) THEN 1 END), 0)
+ coalesce(max(CASE WHEN CAST($value AS VARCHAR) <> lower(CAST($value AS VARCHAR)) THEN 2 END), 0)
+ coalesce(max(CASE WHEN CAST($value AS VARCHAR) <> upper(CAST($value AS VARCHAR)) THEN 4 END), 0)
"""
# A form -> the habits that it evens out, and the count of values in it.
_LOOSE: dict[KeyForm, tuple[int, str]] = {
    "trimmed": (1, "count(DISTINCT trim(CAST($value AS VARCHAR)))"),
    "caseless": (2 | 4, "count(DISTINCT lower(trim(CAST($value AS VARCHAR))))"),
}
_LARGEST_NUMBER = 2**63 - 1


def key_forms(counts: KeyCounts, keys: Sequence[Key]) -> tuple[KeyForm, ...]:
    """For each position, a form that fails on no value and keeps distinct values distinct."""
    positions = zip(*map(counts.columns, keys), strict=True)
    return tuple(_form(counts, columns) for columns in positions)


def _form(counts: KeyCounts, columns: Sequence[ColumnStatistics]) -> KeyForm:
    kinds = {column.column.kind for column in columns}
    texts = [column for column in columns if column.column.kind == "text"]
    trimmed = _LOOSE["trimmed"][1]
    if any(map(_has_spaces, texts)) and all(_survives(counts, c, trimmed) for c in texts):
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
    return counts.figure(column, count) == column.distinct


def looser_forms(
    counts: KeyCounts, keys: Sequence[Key], forms: Sequence[KeyForm]
) -> Iterator[tuple[KeyForm, ...]]:
    """Forms that overlook padding, and then case, in text that differs in those.

    They merge no two values of a key that has none twice, and no two parts of a composite key.
    """
    loose = list(forms)
    for place, columns in enumerate(zip(*map(counts.columns, keys), strict=True)):
        if any(column.column.kind != "text" or column.span for column in columns):
            continue
        habits = reduce(or_, (counts.figure(column, _HABITS) for column in columns))
        kept = [c for c in columns if len(forms) > 1 or c is columns[-1] or not c.repeats]
        for form, (signs, count) in _LOOSE.items():
            if habits & signs == signs and all(_survives(counts, c, count) for c in kept):
                loose[place] = form
                yield tuple(loose)


def distinct_in_form(counts: KeyCounts, key: Key, forms: Sequence[KeyForm]) -> int:
    if len(forms) == 1 and forms[0] in _LOOSE:
        return counts.figure(counts.columns(key)[0], _LOOSE[forms[0]][1])
    return counts.distinct(key)
