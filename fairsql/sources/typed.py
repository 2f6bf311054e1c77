"""Sources that bring their own types: Parquet files, frames and database tables."""

import re
from collections import defaultdict
from collections.abc import Sequence

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.limits import check_columns
from fairsql.sources.long_text import LongText
from fairsql.sources.read_calls import projection
from fairsql.sources.scan_order import in_scan_order
from fairsql.sources.text.column_rules import by_column
from fairsql.sources.text.value_formats import in_utc
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED, ZONED_NS, Column
from fairsql.sql.source_checks import other_typed_columns
from fairsql.sql.syntax import function

# Where pandas saves an index that has no name, and so is only a row's position.
_POSITION = re.compile(r"__index_level_\d+__")


def read_typed(
    engine: DuckDBEngine,
    name: str,
    rows: exp.Expr,
    source: Source,
    origin: str,
    *,
    original: tuple[exp.Expr, tuple[Column, ...]] | None = None,
    long_text: LongText | None = None,
) -> Table:
    """Copy a table or subquery, reading it once.

    Where `rows` is itself a copy, `original` is the table that the script reads, and its columns.
    """
    replayed, found = original or (rows, engine.describe(syntax.select([exp.Star()], rows.copy())))
    relations = [rows, replayed]
    check_columns(len(found), origin)
    other_columns = other_typed_columns(replayed.copy(), found)
    if source.columns is not None:
        relations = [_renamed(relation, found, source.columns, origin) for relation in relations]
        found = tuple(Column(new, old.type) for new, old in zip(source.columns, found, strict=True))
    dropped = [column.name for column in found[1:] if _POSITION.fullmatch(column.name)]
    changed, decisions = _conversions([c for c in found if c.name not in dropped], source, origin)
    # New names for the columns are not the ones by which they were judged.
    long_text = long_text if long_text and source.columns is None else LongText()
    held = long_text.loaded(projection(relations[0], changed, dropped).copy())
    size = engine.create(name, in_scan_order(held))
    columns = engine.describe(syntax.select([exp.Star()], name)) if changed or dropped else found
    for column in _holding_nan(engine, name, columns):
        value = syntax.column(column)
        blank = "UPDATE $table SET $x = NULL WHERE isnan($x)"
        engine.execute(syntax.fill(blank, table=syntax.table(name), x=value))
        # Not NULLIF, which the engine answers from a Parquet file's statistics, blind to NaN.
        is_nan = function("isnan", value.copy())
        changed[column] = syntax.case([(is_nan, exp.Null())], changed.get(column, value))
        decisions["NaN means a missing value in"].append(column)
    notes = tuple(f"{decision} {listing(names)}." for decision, names in decisions.items())
    reader = projection(relations[1], changed, dropped)
    table = Table(
        name,
        columns,
        size,
        reader=reader,
        notes=notes,
        source=source,
        nulls=by_column(source.nulls, [column.name for column in columns]),
        other_columns=other_columns,
        needs_duckdb_2=any(ZONED_NS in column.type for column in found),
    )
    return long_text.noted(engine, table)


def _renamed(
    rows: exp.Expr, found: Sequence[Column], names: Sequence[str], origin: str
) -> exp.Expr:
    if len(names) != len(found):
        raise SourceError(
            f"columns has {len(names)} names, but {origin} has {len(found)} columns. Give one for "
            "each, or leave columns out."
        )
    values = map(syntax.named, (syntax.column(column.name) for column in found), names)
    return syntax.subquery(syntax.select(values, rows.copy()), "renamed")


def _conversions(
    columns: Sequence[Column], source: Source, origin: str
) -> tuple[dict[str, exp.Expr], dict[str, list[str]]]:
    names = [column.name for column in columns]
    types, nulls = by_column(source.types, names), by_column(source.nulls, names)
    changed, decisions = {}, defaultdict(list)
    for column in columns:
        value = original = syntax.column(column.name)
        wanted = types.get(column.name, column.kind)
        if wanted not in ("text", column.kind) and (wanted, column.kind) != ("real", "integer"):
            raise SourceError(
                f"Column {column.name!r} of {origin} already has the type {column.type}, which "
                "types can change only to 'text'. Convert it with an expression in the target."
            )
        converted: exp.Expr = value
        if column.type in (ZONED, ZONED_NS):
            converted = in_utc(value)
            decisions["Times are converted to UTC in"].append(column.name)
        if (wanted == "text" and column.type != "VARCHAR") or column.type == '"NULL"':
            converted = syntax.cast(converted, "VARCHAR")
        if marks := list(nulls.get(column.name, ())):
            converted = syntax.case([(_is_marked(column, marks), exp.Null())], converted)
            decisions[f"{listing(marks)} marks a missing value in"].append(column.name)
        if converted is not original:
            changed[column.name] = converted
    return changed, decisions


def _is_marked(column: Column, marks: Sequence[str]) -> exp.Expr:
    value = syntax.column(column.name)
    if column.kind != "real":
        return syntax.one_of(syntax.cast(value, "VARCHAR"), marks)
    # -999 and -999.0 are one number.
    casts = (syntax.cast(syntax.literal(mark), "DOUBLE") for mark in marks)
    return exp.In(this=value, expressions=[exp.TryCast(**cast.args) for cast in casts])


def _holding_nan(engine: DuckDBEngine, table: str, columns: Sequence[Column]) -> list[str]:
    names = [column.name for column in columns if column.type in ("FLOAT", "DOUBLE")]
    if not names:
        return []
    tests = (function("bool_or", function("isnan", syntax.column(name))) for name in names)
    (found,) = engine.fetch(syntax.select(tests, table))
    return [name for name, has_nan in zip(names, found, strict=True) if has_nan]
