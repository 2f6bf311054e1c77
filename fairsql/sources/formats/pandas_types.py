"""What pandas and Arrow say of a table in its schema, and the engine would not see.

A named index that counts evenly is saved with no column. A period or an interval is saved as plain
numbers, and so is a duration in Parquet.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.errors import SourceError
from fairsql.sources.read_calls import projection
from fairsql.sql import syntax

if TYPE_CHECKING:
    import pyarrow as pa

_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
# A period is a count from 1970. Each becomes the text that pandas prints, as it does in a frame.
_PERIODS = {
    "Y": "CAST(1970 + $x AS VARCHAR)",
    "Q": "CAST((7880 + $x) // 4 AS VARCHAR) || 'Q' || CAST((7880 + $x) % 4 + 1 AS VARCHAR)",
    "M": "strftime(DATE '1970-01-01' + to_months(CAST($x AS INTEGER)), '%Y-%m')",
    "W": "CAST($day + CAST(7 * $x - 6 AS INTEGER) AS VARCHAR) || '/' "
    "|| CAST($day + CAST(7 * $x AS INTEGER) AS VARCHAR)",
    "D": "CAST(DATE '1970-01-01' + CAST($x AS INTEGER) AS VARCHAR)",
    "h": "strftime(make_timestamp($x * 3600000000), '%Y-%m-%d %H:%M')",
    "min": "strftime(make_timestamp($x * 60000000), '%Y-%m-%d %H:%M')",
    "s": "CAST(make_timestamp($x * 1000000) AS VARCHAR)",
}
_FORMER_UNITS = {"A": "Y", "H": "h", "T": "min", "S": "s"}
_INTERVAL = """
$opening || CAST(struct_extract($x, 'left') AS VARCHAR) || ', '
    || CAST(struct_extract($x, 'right') AS VARCHAR) || $closing
"""
_MICROSECONDS = {"s": "$x * 1000000", "ms": "$x * 1000", "us": "$x", "ns": "$x // 1000"}


def as_pandas_meant(
    engine: Engine, rows: exp.Expr, schema: pa.Schema, size: int | None, origin: str
) -> exp.Expr:
    """`rows` was saved with `schema`. `size` is None unless they are all there, and in order."""
    if _is_plain(schema):
        return rows
    types = {c.name: c.type for c in engine.describe(syntax.select([exp.Star()], rows.copy()))}
    values = ((f.name, _value(f, types[f.name], origin)) for f in schema if f.name in types)
    changed = {name: value for name, value in values if value is not None}
    index = [value for value in _counted_index(schema, size) if value.alias not in types]
    if not changed and not index:
        return rows
    query = projection(rows, changed)
    query.set("expressions", [*index, *query.expressions])
    return syntax.subquery(query, "restored")


def _is_plain(schema: pa.Schema) -> bool:
    """Whether there is nothing to restore, which saves asking the engine for the columns."""
    import pyarrow as pa

    is_odd = any(pa.types.is_duration(field.type) or _extension(field)[0] for field in schema)
    return not is_odd and not any(_named_ranges(schema))


def _named_ranges(schema: pa.Schema) -> Iterator[dict[str, Any]]:
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("name") is not None:
            yield index


def _counted_index(schema: pa.Schema, size: int | None) -> Iterator[exp.Expr]:
    for index in _named_ranges(schema):
        numbers = range(index["start"], index["stop"], index["step"])
        # The note outlives a filter, after which it no longer says which rows are left.
        if len(numbers) == size:
            start, step = syntax.literal(numbers.start), syntax.literal(numbers.step)
            value = syntax.fill("$a + $b * (row_number() OVER () - 1)", a=start, b=step)
            yield syntax.named(value, str(index["name"]))


def _extension(field: pa.Field[Any]) -> tuple[str, dict[str, Any]]:
    """Arrow knows pandas's types only once pandas has told it of them."""
    kind, said = field.type, field.metadata or {}
    name = getattr(kind, "extension_name", said.get(b"ARROW:extension:name", b"").decode())
    if name not in ("pandas.period", "pandas.interval"):
        return "", {}
    is_known = hasattr(kind, "__arrow_ext_serialize__")
    details = kind.__arrow_ext_serialize__() if is_known else said[b"ARROW:extension:metadata"]
    return name, json.loads(details)


def _value(field: pa.Field[Any], read_as: str, origin: str) -> exp.Expr | None:
    import pyarrow as pa

    value, (extension, details) = syntax.column(field.name), _extension(field)
    if pa.types.is_duration(field.type) and read_as == "BIGINT":
        return syntax.fill(f"to_microseconds({_MICROSECONDS[field.type.unit]})", x=value)
    if extension == "pandas.interval":
        opening = syntax.literal("[" if details["closed"] in ("left", "both") else "(")
        closing = syntax.literal("]" if details["closed"] in ("right", "both") else ")")
        return syntax.fill(_INTERVAL, x=value, opening=opening, closing=closing)
    if extension != "pandas.period":
        return None
    unit, _, anchor = re.sub(r"^\d+", "", details["freq"]).partition("-")
    if (pattern := _PERIODS.get(_FORMER_UNITS.get(unit, unit))) is None:
        raise SourceError(
            f"Column {field.name!r} of {origin} holds periods of {details['freq']!r}, which only "
            "pandas can read. Pass the frame, or save the column with .dt.to_timestamp()."
        )
    # The last day of week 0.
    day = date(1969, 12, 28) + timedelta((_WEEKDAYS.index(anchor) + 1) % 7 if unit == "W" else 0)
    return syntax.fill(pattern, x=value, day=syntax.literal(day))
