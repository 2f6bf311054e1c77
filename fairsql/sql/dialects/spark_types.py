"""The types of a query's expressions, which decide how Spark must be asked for DuckDB's answer."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.schema import MappingSchema

from fairsql.sql import syntax
from fairsql.sql.columns import Column

Tables: TypeAlias = Mapping[str, Sequence[Column]]

_NUMBER, _TYPE, _OUTPUTS = "spark number", "spark type", "spark outputs"
_KNOWN = "spark type is known"


def mark_types(query: exp.Query, tables: Tables) -> None:
    """Note on each node what sqlglot infers for a copy, since inference rewrites its input."""
    # Slow to import, and of no use to a job that never writes Spark SQL.
    from sqlglot.optimizer.annotate_types import annotate_types
    from sqlglot.optimizer.qualify import qualify

    nodes = [node for node in query.walk() if not isinstance(node, exp.Identifier | exp.DataType)]
    for number, node in enumerate(nodes):
        node.meta[_NUMBER] = number
    read = {_folded(table.name) for table in query.find_all(exp.Table)}
    known: dict[str, object] = {
        _folded(name): {_folded(column.name): _data_type(column) for column in columns}
        for name, columns in tables.items()
        if _folded(name) in read
    }
    schema = MappingSchema(known, dialect=syntax.DIALECT, normalize=False)
    # Spark has the better message for a query that names no real column.
    with suppress(SqlglotError):
        typed = qualify(
            query.copy(), dialect=syntax.DIALECT, schema=schema, validate_qualify_columns=False
        )
        for twin in annotate_types(typed, schema=schema, dialect=syntax.DIALECT).walk():
            if (place := twin.meta.get(_NUMBER)) is None:
                continue
            if isinstance(twin, exp.Query):
                nodes[place].meta[_OUTPUTS] = twin.named_selects
            if twin.type is not None:
                nodes[place].meta[_TYPE] = twin.type.this


def type_of(node: exp.Expr) -> exp.DType:
    if isinstance(node, exp.Paren) and node.this.meta.get(_KNOWN):
        return type_of(node.this)
    if isinstance(node, exp.Cast):
        return node.meta.get(_TYPE, node.to.this)  # type: ignore[no-any-return]
    if isinstance(node, exp.Literal) and node.is_number and "e" not in node.name.lower():
        return exp.DType.INT if node.is_int else exp.DType.DECIMAL
    return node.meta.get(_TYPE, exp.DType.UNKNOWN)  # type: ignore[no-any-return]


def typed_like(node: exp.Expr, original: exp.Expr) -> exp.Expr:
    """A rule that knows better than sqlglot has already given the node its type."""
    return node if node.meta.get(_KNOWN) else _typed(node, type_of(original))


def with_type(node: exp.Expr, kind: exp.DType) -> exp.Expr:
    node.meta[_KNOWN] = True
    return _typed(node, kind)


def _typed(node: exp.Expr, kind: exp.DType) -> exp.Expr:
    node.meta[_TYPE] = kind
    return node


def is_binary(node: exp.Expr) -> bool:
    """Whether it is a floating-point number."""
    return type_of(node) in (exp.DType.FLOAT, exp.DType.DOUBLE)


def is_text(node: exp.Expr) -> bool:
    return type_of(node) in exp.DataType.TEXT_TYPES


def is_scalar(node: exp.Expr) -> bool:
    kinds = exp.DataType
    return type_of(node) in {
        *(*kinds.NUMERIC_TYPES, *kinds.TEXT_TYPES, *kinds.TEMPORAL_TYPES),
        exp.DType.BOOLEAN,
    }


def outputs_of(query: exp.Expr) -> list[str]:
    """The names of a query's columns, in lower case."""
    return list(query.meta.get(_OUTPUTS, ()))


def _folded(name: str) -> str:
    return normalize_identifiers(syntax.identifier(name), dialect=syntax.DIALECT).name


def _data_type(column: Column) -> exp.Expr:
    if column.kind == "other":
        return exp.DataType(this=exp.DType.UNKNOWN)
    return syntax.data_type("VARCHAR" if column.kind == "text" else column.type)
