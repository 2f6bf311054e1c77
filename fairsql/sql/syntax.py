"""Builders for sqlglot trees. Users' names and values enter SQL only through these.

Nothing here copies its arguments, so a node goes into one tree only: `.copy()` it to use it again.
"""

import datetime
import decimal
import glob
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from pathlib import Path

import sqlglot
from sqlglot import exp

DIALECT = "duckdb"
# A chain of a thousand is too deep for the engine's parser, so longer unions are nested.
_LONGEST_UNION = 64


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def column(name: str, table: str | None = None) -> exp.Column:
    return exp.Column(this=identifier(name), table=None if table is None else identifier(table))


def table(name: str, alias: str | None = None) -> exp.Table:
    node = exp.Table(this=identifier(name))
    if alias is not None and alias != name:
        node.set("alias", exp.TableAlias(this=identifier(alias)))
    return node


def named(value: exp.Expr, name: str) -> exp.Expr:
    """`value AS name`, or just the column where it has that name already."""
    if isinstance(value, exp.Column) and value.name == name:
        return value
    return exp.Alias(this=value, alias=identifier(name))


def literal(value: object) -> exp.Expr:
    """A Python value as a constant that compares equal to it in the engine."""
    if isinstance(value, float):
        # A bare 0.1 is a DECIMAL to the engine; only a cast keeps every bit of a long one.
        if math.isfinite(value) and len(text := repr(float(value))) <= 15:
            return exp.Literal.number(text)
        return cast(exp.Literal.string(repr(float(value))), "DOUBLE")
    if isinstance(value, decimal.Decimal):
        return exp.Literal.number(format(value, "f"))
    if isinstance(value, datetime.datetime):
        kind = "TIMESTAMP" if value.tzinfo is None else "TIMESTAMPTZ"
        return cast(exp.Literal.string(value.isoformat(sep=" ")), kind)
    if isinstance(value, datetime.date | datetime.time):
        kind = "DATE" if isinstance(value, datetime.date) else "TIME"
        return cast(exp.Literal.string(value.isoformat()), kind)
    if isinstance(value, datetime.timedelta):
        length = exp.Literal.string(value // datetime.timedelta(microseconds=1))
        return exp.Interval(this=length, unit=exp.var("MICROSECOND"))
    if isinstance(value, str) and "\0" in value:
        # No string literal can hold a NUL.
        parts = [exp.Literal.string(part) for part in value.split("\0")]
        return call("concat_ws", call("chr", exp.Literal.number(0)), *parts)
    if value is None or isinstance(value, bool | int | bytes):
        return exp.convert(value)
    return exp.Literal.string(str(value))


def file_literal(path: Path, *, as_pattern: bool = False) -> exp.Literal:
    """A file's path, marked so that a script can be written relative to a folder."""
    text = path.as_posix()
    node = exp.Literal.string(glob.escape(text) if as_pattern else text)
    node.meta["file"] = text
    return node


def files_in(tree: exp.Expr) -> Iterator[tuple[exp.Literal, Path]]:
    """Each `file_literal` of a tree, and its path."""
    texts = tree.find_all(exp.Literal)
    return ((text, Path(text.meta["file"])) for text in texts if text.meta_get("file"))


@cache
def _data_type(name: str) -> exp.DataType:
    parsed = exp.DataType.build(name, dialect=DIALECT, udt=True)
    if not isinstance(parsed, exp.DataType) or _prints_bare_text(parsed):
        raise sqlglot.ParseError(f"{name!r} is not a type.")
    return parsed


def _prints_bare_text(parsed: exp.DataType) -> bool:
    """sqlglot prints an unknown type's name without its quotes, and it would become SQL."""
    names = (node.args.get("kind") for node in parsed.find_all(exp.DataType))
    return any(name is not None and not str(name).isidentifier() for name in names)


def data_type(name: str) -> exp.DataType:
    return _data_type(name).copy()


def cast(value: exp.Expr, type_name: str) -> exp.Expr:
    return exp.Cast(this=value, to=data_type(type_name))


def try_cast(value: exp.Expr, type_name: str) -> exp.Expr:
    """NULL where the cast would fail. The value is copied."""
    return exp.TryCast(**cast(value.copy(), type_name).args)


def collated(name: str, collation: str) -> exp.Expr:
    return exp.Collate(this=column(name), expression=identifier(collation))


def call(function: str, *arguments: exp.Expr) -> exp.Expr:
    """A DuckDB function by name, as the node that sqlglot can translate where it knows one."""
    return exp.func(function, *arguments, dialect=DIALECT, copy=False)


def function(name: str, *arguments: exp.Expr) -> exp.Expr:
    """A call that is printed just as it is named, in SQL that only one engine runs."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def count_rows() -> exp.Expr:
    return exp.Count(this=exp.Star())


def is_null(value: exp.Expr) -> exp.Expr:
    return exp.Is(this=_operand(value), expression=exp.Null())


def not_null(value: exp.Expr) -> exp.Expr:
    return exp.Not(this=is_null(value))


def equal(left: exp.Expr, right: exp.Expr) -> exp.Expr:
    return exp.EQ(this=_operand(left), expression=_operand(right))


def one_of(value: exp.Expr, options: Iterable[object]) -> exp.Expr:
    listed = [literal(option) for option in options]
    return exp.In(this=_operand(value), expressions=listed) if listed else exp.false()


def all_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    listed = list(conditions)
    return exp.and_(*listed, copy=False) if listed else exp.true()


def any_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    listed = list(conditions)
    return exp.or_(*listed, copy=False) if listed else exp.false()


def coalesce(values: Sequence[exp.Expr]) -> exp.Expr:
    if len(values) == 1:
        return values[0]
    return exp.Coalesce(this=values[0], expressions=list(values[1:]))


def case(
    branches: Iterable[tuple[exp.Expr, exp.Expr]], default: exp.Expr | None = None
) -> exp.Expr:
    ifs = [exp.If(this=condition, true=value) for condition, value in branches]
    if not ifs:
        return exp.Null() if default is None else default
    return exp.Case(ifs=ifs, default=default)


def switch(
    value: exp.Expr, results: Iterable[tuple[object, object]], default: exp.Expr | None = None
) -> exp.Expr:
    """`CASE value WHEN constant THEN constant ... END`."""
    ifs = [exp.If(this=literal(when), true=literal(then)) for when, then in results]
    return exp.Case(this=value, ifs=ifs, default=default)


def subquery(query: exp.Query, alias: str) -> exp.Subquery:
    return exp.Subquery(this=query, alias=exp.TableAlias(this=identifier(alias)))


def select(values: Iterable[exp.Expr], source: str | exp.Expr) -> exp.Select:
    """`SELECT values FROM source`, where text is a table's name."""
    relation = table(source) if isinstance(source, str) else source
    return exp.Select(expressions=list(values), from_=exp.From(this=relation))


def union_all(queries: Iterable[exp.Query]) -> exp.Query:
    listed = list(queries)
    if len(listed) > _LONGEST_UNION:
        starts = range(0, len(listed), _LONGEST_UNION)
        groups = (union_all(listed[start : start + _LONGEST_UNION]) for start in starts)
        return union_all(select([exp.Star()], subquery(group, "part")) for group in groups)
    return reduce(lambda a, b: exp.Union(this=a, expression=b, distinct=False), listed)


def with_steps(steps: Iterable[tuple[str, exp.Query]], query: exp.Query) -> exp.Query:
    """`WITH name AS (...), ... query`."""
    ctes = [exp.CTE(this=body, alias=exp.TableAlias(this=identifier(name))) for name, body in steps]
    if ctes:
        query.set("with_", exp.With(expressions=[*ctes, *query.ctes]))
    return query


def read_instead(query: exp.Query, stand_ins: Mapping[str, str]) -> exp.Query:
    """Change the query to read other tables under the names of these."""
    for node in list(query.find_all(exp.Table)) if stand_ins else ():
        if node.name in stand_ins:
            node.replace(table(stand_ins[node.name], node.alias_or_name))
    return query


@cache
def _parsed(pattern: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(pattern, dialect=dialect)


def fill(pattern: str, dialect: str = DIALECT, /, **parts: exp.Expr) -> exp.Expr:
    """A constant pattern's tree, with a copy of each part where the pattern has `$name`.

    >>> fill("round($x / 2)", x=column("pay-grade")).sql(DIALECT)
    'ROUND("pay-grade" / 2)'
    """
    return substitute(_parsed(pattern, dialect), **parts)


def substitute(pattern: exp.Expr, /, **parts: exp.Expr) -> exp.Expr:
    """A copy of a tree, with a copy of each part in place of the placeholder of that name."""
    if isinstance(pattern, exp.Placeholder):
        return parts[pattern.name].copy()
    tree = pattern.copy()
    for hole in list(tree.find_all(exp.Placeholder)):
        part = parts[hole.name].copy()
        if isinstance(hole.parent, exp.Table) and isinstance(part, exp.Table | exp.Subquery):
            if alias := hole.parent.args.get("alias"):
                part.set("alias", alias)
            hole.parent.replace(part)
        elif isinstance(hole.parent, exp.Binary | exp.Unary | exp.In | exp.Between):
            hole.replace(_operand(part))
        else:
            hole.replace(part)
    return tree


def with_value(tree: exp.Expr, value: exp.Expr) -> exp.Expr:
    """An expression over one column, with the value in its place. A subquery keeps its own."""
    tree = exp.Paren(this=tree.copy())
    for node in list(tree.walk(prune=lambda node: isinstance(node, exp.From))):
        if isinstance(node, exp.Column) and not node.table:
            node.replace(value.copy())
    filled: exp.Expr = tree.this.pop()
    return filled


def fill_query(pattern: str, /, **parts: exp.Expr) -> exp.Query:
    """`fill` for a whole query. A table or subquery may stand in `FROM $name`."""
    query = fill(pattern, **parts)
    assert isinstance(query, exp.Query)
    return query


def _operand(value: exp.Expr) -> exp.Expr:
    # sqlglot prints a hand-built tree without the brackets that its shape implies.
    loose = isinstance(value, exp.Binary | exp.Not | exp.In | exp.Between)
    return exp.Paren(this=value) if loose else value


class Names:
    """Hands out readable names that differ from each other as SQL sees them, ignoring case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._taken

    def new(self, wanted: str) -> str:
        name, number = wanted, 1
        while name.lower() in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name.lower())
        return name
