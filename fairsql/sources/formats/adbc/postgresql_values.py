"""How the server sends each of its types, so that the driver and the engine lose nothing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlglot import exp

from fairsql.sources.catalog import Table
from fairsql.sources.formats.adbc.adbc_database import TableCopy
from fairsql.sources.text.column_types import cell
from fairsql.sql import syntax

_PLAIN = ("bool", "int2", "int4", "int8", "float4", "float8", "text", "varchar")
_AS_THEY_ARE = (*_PLAIN, *(f"_{name}" for name in _PLAIN), "bytea", "time", "interval")
# Arrow has no infinite time. These compare with any real one as the infinities do.
_FINITE = """
CASE WHEN isfinite(:x) THEN :x WHEN :x = 'infinity' THEN '9999-12-31 00:00+00'
    WHEN :x = '-infinity' THEN '0001-01-01 00:00+00' END
"""
_NUMERIC = "CAST(nullif(CAST(:x AS numeric), 'NaN') AS text)"
_SIZED = re.compile(r"numeric\((\d+),(\d+)\)")
_DIGITS = """
SELECT coalesce(max(length(split_part(number, '.', 1))), 0),
    coalesce(max(length(rtrim(split_part(number, '.', 2), '0'))), 0),
    coalesce(max(length(trim(replace(number, '.', ''), '0'))), 0),
    coalesce(bool_or(number = 'Infinity'), false)
FROM (SELECT ltrim($x, '-') AS number FROM $rows)
"""
_BIGINT_DIGITS, _DOUBLE_DIGITS, _DECIMAL_DIGITS = 18, 15, 38


class ColumnType(NamedTuple):
    """`name` is empty unless the type is built in, and `written` has its size."""

    name: str
    is_array: bool
    written: str

    @property
    def is_numeric(self) -> bool:
        return self.name in ("numeric", "money")

    @property
    def sized(self) -> str | None:
        """The engine's type for a numeric of a stated size that it can hold."""
        if not (size := _SIZED.fullmatch(self.written)):
            return None
        digits, scale = map(int, size.groups())
        if not scale and digits <= _BIGINT_DIGITS:
            return "BIGINT"
        return f"DECIMAL({digits}, {scale})" if scale <= digits <= _DECIMAL_DIGITS else None


def read_table(
    cursor: Any, stored: exp.Table, types: Mapping[str, ColumnType], copy: TableCopy
) -> Table:
    nested = _nested_arrays(cursor, stored, [name for name, t in types.items() if t.is_array])
    sent = (
        syntax.named(_sent(syntax.column(name), kind, name in nested), cell(position).name)
        for position, (name, kind) in enumerate(types.items())
    )
    cursor.execute(syntax.select(sent, stored).sql("postgres"))
    engine, kinds = copy.engine, list(types.values())
    with engine.registered(cursor.fetch_record_batch()) as view:
        # The stream can be read only once.
        is_surveyed = any(kind.is_numeric and not kind.sized for kind in kinds)
        rows = (
            engine.materialise(syntax.select([exp.Star()], view), "text") if is_surveyed else view
        )
        values: list[exp.Expr] = [cell(position) for position in range(len(kinds))]
        for position, kind in enumerate(kinds):
            if kind.is_numeric:
                query = syntax.fill_query(_DIGITS, x=cell(position), rows=syntax.table(rows))
                type_name = kind.sized or _fitting(*engine.fetch(query)[0])
                values[position] = syntax.cast(cell(position), type_name)
        table = copy.of(values, rows)
    if is_surveyed:
        engine.drop(rows)
    return table


def _sent(value: exp.Expr, kind: ColumnType, is_nested: bool) -> exp.Expr:
    if kind.name in ("date", "timestamp", "timestamptz"):
        return syntax.fill(_FINITE, "postgres", x=value)
    if kind.is_numeric:
        return syntax.fill(_NUMERIC, "postgres", x=value)
    if kind.name in _AS_THEY_ARE and not is_nested:
        return value
    if kind.name == "inet":
        return syntax.function("abbrev", value)  # A cast would add /32.
    return syntax.cast(value, "TEXT[]" if kind.is_array and not is_nested else "TEXT")


def _nested_arrays(cursor: Any, stored: exp.Table, arrays: list[str]) -> list[str]:
    """Any array may have several dimensions, which the driver would run together."""
    if not arrays:
        return []
    depths = (syntax.fill("max(array_ndims(:x))", "postgres", x=syntax.column(n)) for n in arrays)
    cursor.execute(syntax.select(depths, stored.copy()).sql("postgres"))
    return [name for name, n in zip(arrays, cursor.fetchall()[0], strict=True) if (n or 0) > 1]


def _fitting(whole: int, scale: int, significant: int, is_infinite: bool) -> str:
    """The plainest type that holds numbers of so many digits."""
    if not scale and not is_infinite and whole <= _DECIMAL_DIGITS:
        return "BIGINT" if whole <= _BIGINT_DIGITS else f"DECIMAL({_DECIMAL_DIGITS}, 0)"
    if significant <= _DOUBLE_DIGITS:
        return "DOUBLE"
    if not is_infinite and whole + scale <= _DECIMAL_DIGITS:
        return f"DECIMAL({_DECIMAL_DIGITS}, {scale})"
    return "DOUBLE" if scale else "VARCHAR"
