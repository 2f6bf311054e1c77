"""Parse the target's SQL expressions into the columns that they read and their aggregates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.errors import EngineError, LimitError, OptionError
from fairsql.options.target import Target
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.deep_text import height, nesting, statements
from fairsql.sql.safety import objection

MAX_NESTING = 100
# Each operator of a chain is one deeper than the next, and DuckDB stops at a depth of 1,000.
MAX_OPERATORS = 300
_COUNTED = "counted table"

# The engine takes these to be fixed, since they are so within one query.
_CLOCKS = {"now", "today", "current_localtime", "current_localtimestamp", "transaction_timestamp"}
_REFUSED: dict[type[exp.Expr] | tuple[type[exp.Expr], ...], str] = {
    (exp.Query, exp.Table): "holds a query",
    exp.Window: "holds a window function",
    (exp.Placeholder, exp.Parameter, exp.Columns, exp.PositionalColumn): "must name its columns",
    (exp.Explode, exp.Unnest): "would add rows",
    (exp.Rand, exp.Uuid, exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp): (
        "would give other values each time that the script runs"
    ),
}


@dataclass(frozen=True)
class ColumnReference:
    """A source column as an expression names it. `via` is the foreign key that leads to it."""

    column: str
    table: str | None = None
    via: str | None = None

    def __str__(self) -> str:
        return self.column if self.table is None else f"{self.table}.{self.column}"


@dataclass(frozen=True, eq=False)
class Aggregate:
    """One aggregate call, over fields, and the attribute whose expression has it.

    `table` is the one that `count(visits.*)` names.
    """

    attribute: str
    call: exp.Expr
    via: str | None
    table: str | None = None

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.call.find_all(exp.Column, bfs=False)))


@dataclass(eq=False)
class Formulas:
    """The target, split into fields.

    Attributes:
        matched: Attributes that matching must find.
        references: Fields that are a named source column.
        aggregates: Fields that are an aggregate.
        expressions: Attributes that are computed from fields.
        plain: The fields that need one value for each entity.
    """

    matched: list[str] = field(default_factory=list)
    references: dict[str, ColumnReference] = field(default_factory=dict)
    aggregates: dict[str, Aggregate] = field(default_factory=dict)
    expressions: dict[str, exp.Expr] = field(default_factory=dict)
    plain: list[str] = field(default_factory=list)

    def fields_of(self, attribute: str) -> list[str]:
        if attribute not in self.expressions:
            return [attribute]
        return [node.name for node in self.expressions[attribute].find_all(exp.Column)]

    def columns_read(self, attribute: str) -> Iterator[str]:
        """The source columns that the attribute's expression names."""
        for name in self.fields_of(attribute):
            inner = self.aggregates[name].fields if name in self.aggregates else (name,)
            yield from (self.references[each].column for each in inner if each in self.references)


def parse_formulas(target: Target, engine: Engine, as_of: str | None = None) -> Formulas:
    """The attribute `as_of` has fields of its own, which no aggregate takes for its rows'."""
    formulas, names = Formulas(), syntax.Names(target)
    fields: dict[tuple[ColumnReference, bool], str] = {}

    def field_for(node: exp.Column, attribute: str, via: str | None) -> str:
        reference = ColumnReference(node.name, node.table or None, via)
        if (key := (reference, attribute == as_of)) not in fields:
            taken = str(reference).lower() in map(str.lower, target)
            fields[key] = names.new(f"{reference} (source)" if taken else str(reference))
            formulas.references[fields[key]] = reference
        return fields[key]

    for name, attribute in target.items():
        if attribute.expression is None:
            formulas.matched.append(name)
            formulas.plain.append(name)
            continue
        subject = "as_of" if name == as_of else f"The expression for {name!r}"
        root = exp.Paren(this=parse_expression(subject, attribute.expression, engine))
        aggregates = any(aggregate_calls(root))
        if aggregates and name == as_of:
            raise OptionError(f"as_of, {attribute.expression!r}, cannot be an aggregate.")
        if isinstance(root.this, exp.Column):
            formulas.references[name] = ColumnReference(
                root.this.name, root.this.table or None, attribute.via
            )
            formulas.plain.append(name)
            continue
        for column in [node for node in root.find_all(exp.Column) if node.is_star]:
            # `count(visits.*)` is `count(*)` over that table.
            assert column.parent is not None
            column.parent.meta[_COUNTED] = column.table
            column.replace(exp.Star())
        for column in list(root.find_all(exp.Column)):
            via = None if aggregates else attribute.via
            column.replace(syntax.column(field_for(column, name, via)))
        for call in list(aggregate_calls(root)):
            whole = call.parent is root and not attribute.values and not attribute.type
            result = name if whole else names.new(f"{name} (aggregate)")
            call.replace(syntax.column(result))
            counted = (node.meta.pop(_COUNTED, None) for node in call.find_all(exp.Count))
            formulas.aggregates[result] = Aggregate(name, call, attribute.via, next(counted, None))
        if name not in formulas.aggregates:
            formulas.expressions[name] = root.this.pop()
            formulas.plain += [f for f in formulas.fields_of(name) if f in formulas.references]
    formulas.plain = list(dict.fromkeys(formulas.plain))
    return formulas


def parse_expression(subject: str, text: str, engine: Engine) -> exp.Expr:
    """A user's SQL, vetted so that it only computes a value. Errors begin with `subject`."""
    about = f"{subject}, {text[:200]!r},"
    too_deep = LimitError(
        f"{about} is too deep. The limits are {MAX_NESTING} brackets or CASEs inside each other, "
        f"and a chain of {MAX_OPERATORS} operators. Write one CASE with many WHENs, or group the "
        "chain in brackets."
    )
    try:
        if nesting(text) > MAX_NESTING:
            raise too_deep
        trees = statements(f"SELECT {text}")
    except sqlglot.errors.SqlglotError as error:
        raise OptionError(
            f"{about} is not valid SQL. Write text in 'single quotes', and a column's name in "
            '"double quotes" if it has spaces or signs.'
        ) from error
    except RecursionError as error:
        raise too_deep from error
    match [tree for tree in trees if tree is not None]:
        case [exp.Select(expressions=[tree]) as query] if len(list(query.iter_expressions())) == 1:
            expression: exp.Expr = tree.pop().unnest()
        case _:
            raise OptionError(f"{about} must be one SQL expression, such as 'avg(score)'.")
    if isinstance(expression, exp.Alias):
        raise OptionError(f'{about} has an alias. Drop it, or put the name in "double quotes".')
    if height(expression, (exp.Binary, exp.Not, exp.Neg, exp.Cast)) > MAX_OPERATORS:
        raise too_deep
    for node in expression.walk():
        node.comments = None
        if reason := _refusal(node):
            raise OptionError(f"{about} {reason}. Use source columns, constants and aggregates.")
    engine.dialect.check(expression)
    if reason := objection(expression, engine):
        raise OptionError(f"{about} {reason}.")
    return expression


def _refusal(node: exp.Expr) -> str | None:
    holder = node.parent.parent if isinstance(node.parent, exp.Column) else node.parent
    if isinstance(node, exp.Star) and not isinstance(holder, exp.Count):
        return "must name its columns"
    if isinstance(node, exp.Anonymous) and node.name.lower() in _CLOCKS:
        return "would give other values each time that the script runs"
    return next((why for kinds, why in _REFUSED.items() if isinstance(node, kinds)), None)


def aggregate_calls(tree: exp.Expr) -> Iterator[exp.Expr]:
    def is_call(node: exp.Expr) -> bool:
        by_name = isinstance(node, exp.Anonymous) and node.meta["aggregate"]
        return by_name or isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)

    return filter(is_call, tree.dfs(prune=is_call))


def result_column(
    engine: Engine, tree: exp.Expr, columns: Iterable[Column], subject: str
) -> Column:
    """What a user's SQL gives for a row of these columns. No row is read."""
    read = {node.name for node in tree.find_all(exp.Column)}
    blanks = [
        syntax.named(syntax.cast(exp.Null(), c.type), c.name) for c in columns if c.name in read
    ]
    row = syntax.subquery(exp.Select(expressions=blanks or [exp.Null()]), "fields")
    try:
        (column,) = engine.describe(syntax.select([syntax.named(tree.copy(), "result")], row))
    except EngineError as error:
        raise OptionError(f"{subject} cannot run. {str(error).splitlines()[0]}") from error
    return column
