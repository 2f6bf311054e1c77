"""A Spark frame's columns, with their types spelled as DuckDB spells them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.columns import ZONED, Column

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_DUCKDB_TYPES = {
    **dict.fromkeys(["string", "varchar", "char"], "VARCHAR"),
    **{name: name.upper() for name in ("tinyint", "smallint", "bigint", "float", "double")},
    "int": "INTEGER",
    "timestamp": ZONED,
    "timestamp_ntz": "TIMESTAMP",
    "void": '"NULL"',
}


def columns_of(frame: DataFrame) -> tuple[Column, ...]:
    return tuple(Column(name, _duckdb_type(kind)) for name, kind in frame.dtypes)


def _duckdb_type(kind: str) -> str:
    if kind.startswith("decimal"):
        return kind.upper()
    if kind.startswith("array<"):
        return f"{_duckdb_type(kind.removeprefix('array<')[:-1])}[]"
    plain = _DUCKDB_TYPES.get(kind.partition("(")[0])
    return plain or exp.DataType.build(kind, dialect="spark", udt=True).sql(syntax.DIALECT)


def with_distinct_names(frame: DataFrame) -> DataFrame:
    """A second `id` becomes `id_1`, as in a DuckDB table."""
    taken: dict[str, str] = {}
    for wanted in frame.columns:
        name, number = wanted, 0
        while name.lower() in taken:
            number += 1
            name = f"{wanted}_{number}"
        taken[name.lower()] = name
    names = list(taken.values())
    return frame if names == frame.columns else frame.toDF(*names)
