"""The SQL that reads a file, with every decision spelled out."""

import glob
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from sqlglot import exp

from fairsql.sources.text.column_parsers import Reading
from fairsql.sources.text.value_formats import function
from fairsql.sql import syntax

# Gives a file's table, from each column's name and type and the marks for a missing value.
Scan: TypeAlias = Callable[[Mapping[str, str], Sequence[str]], exp.Expr]


def file_table(reader: str, path: Path, options: Mapping[str, object]) -> exp.Expr:
    """`reader('path', option = value, ...)`, which no file's or folder's name can mislead."""
    settings = [
        exp.EQ(this=exp.Var(this=name), expression=_constant(value))
        for name, value in {**options, "hive_partitioning": False}.items()
    ]
    file = syntax.file_literal(Path(glob.escape(str(path))))
    return exp.Table(this=function(reader, file, *settings))


def _constant(value: object) -> exp.Expr:
    if isinstance(value, Mapping):
        pairs = (
            exp.PropertyEQ(this=syntax.literal(name), expression=syntax.literal(type_name))
            for name, type_name in value.items()
        )
        return exp.Struct(expressions=list(pairs))
    if isinstance(value, list):
        return exp.Array(expressions=list(map(syntax.literal, value)))
    return syntax.literal(value)


def projection(
    source: exp.Expr, changed: Mapping[str, exp.Expr], dropped: Collection[str] = ()
) -> exp.Select:
    """`SELECT * EXCLUDE (dropped) REPLACE (changed) FROM source`."""
    star = exp.Star(
        except_=[syntax.column(name) for name in dropped] or None,
        replace=[syntax.named(value, name) for name, value in changed.items()] or None,
    )
    return syntax.select([star], source)


def typed_reader(
    scan: Scan,
    readings: Sequence[Reading],
    *,
    dropped: Collection[str] = (),
    has_stray_rows: bool = False,
) -> exp.Select:
    """Leave to the scan what it can do by itself, and give the other columns an expression.

    Stray rows hold text in any column, and the engine may convert a row before it filters it out.
    """
    shared = frozenset.intersection(*(reading.rules.marks for reading in readings))
    marks = {m for r in readings if not r.padded and not has_stray_rows for m in r.nulls} & shared
    types, changed = {}, {}
    for reading in readings:
        name, spelling = reading.rules.name, reading.spelling
        if not reading.padded:
            reading = replace(reading, nulls=tuple(m for m in reading.nulls if m not in marks))
        native = not spelling or (spelling.is_native and not has_stray_rows)
        plain = native and not reading.padded and not reading.nulls
        types[name] = reading.type if plain else "VARCHAR"
        if not plain and name not in dropped:
            changed[name] = reading.value(syntax.column(name), or_null=has_stray_rows)
    return projection(scan(types, sorted(marks)), changed, dropped)
