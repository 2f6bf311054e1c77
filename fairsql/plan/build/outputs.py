"""Give every field and attribute its type, and settle the SQL of the computed ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlglot import exp
from sqlglot.errors import SqlglotError

from fairsql.discovery.matching import ValueAlignment
from fairsql.discovery.target.formulas import Formulas, result_column
from fairsql.engines.engine import Engine
from fairsql.errors import EngineError, OptionError
from fairsql.options.target import Attribute, Target
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# Their result does not depend on the order of the rows.
_ORDER_FREE = (exp.Count, exp.CountIf, exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr, exp.Median)
_FLOATING = ("FLOAT", "DOUBLE")


def settle_formulas(
    engine: Engine, formulas: Formulas, target: Target, alignments: Mapping[str, ValueAlignment]
) -> tuple[Formulas, dict[str, Column]]:
    """The formulas as they will run, and every field and attribute with its type."""
    columns = {name: Column(name, alignment.type) for name, alignment in alignments.items()}
    aggregates, expressions = {}, {}
    for name, aggregate in formulas.aggregates.items():
        call = _in_fixed_order(engine, _respelled(engine, aggregate.call, alignments), columns)
        call, columns[name] = _typed(engine, name, call, columns, aggregate.attribute)
        aggregates[name] = replace(aggregate, call=call)
    for name, expression in formulas.expressions.items():
        tree = _as_specified(_respelled(engine, expression, alignments), target[name])
        expressions[name], columns[name] = _typed(engine, name, tree, columns, name)
    return replace(formulas, aggregates=aggregates, expressions=expressions), columns


def _typed(
    engine: Engine, name: str, tree: exp.Expr, columns: Mapping[str, Column], attribute: str
) -> tuple[exp.Expr, Column]:
    found = result_column(engine, tree, columns.values(), f"The expression for {attribute!r}")
    # A sum of integers is 128 bits wide, which Arrow and Parquet would turn into other types.
    narrower = {"HUGEINT": "BIGINT", '"NULL"': "INTEGER"}.get(found.type)
    return syntax.cast(tree, narrower) if narrower else tree, Column(name, narrower or found.type)


def _respelled(
    engine: Engine, tree: exp.Expr, alignments: Mapping[str, ValueAlignment]
) -> exp.Expr:
    """`sex = 'F'` still finds its rows after alignment has respelled F as Female."""
    root = exp.Paren(this=tree.copy())
    compared: dict[str, list[exp.Expr]] = defaultdict(list)
    for node in root.find_all(exp.EQ, exp.NEQ, exp.In, exp.Case):
        sides = list(_compared_sides(node))
        for field in (side.name for side in sides if isinstance(side, exp.Column)):
            compared[field] += [side for side in sides if side.is_string]
    for field, texts in compared.items():
        if field not in alignments or alignments[field].type != "VARCHAR":
            continue
        for recoding in alignments[field].recodings.values():
            if texts and recoding.pattern is not None:
                values = [syntax.fill("try($value)", value=recoding.apply(t)) for t in texts]
                try:
                    (row,) = engine.fetch(exp.Select(expressions=values))
                except EngineError:
                    continue  # The recoding is for a column that does not hold text.
                for text, spelling in zip(texts, row, strict=True):
                    text.set("this", text.this if spelling is None else spelling)
    return root.this.pop()  # type: ignore[no-any-return]


def _compared_sides(node: exp.Expr) -> Iterable[exp.Expr]:
    if isinstance(node, exp.Case):
        return [node.this, *(each.this for each in node.args["ifs"])] if node.this else []
    return node.iter_expressions()


def _in_fixed_order(engine: Engine, call: exp.Expr, columns: Mapping[str, Column]) -> exp.Expr:
    """Sums of fractions, `first` and `list` would otherwise vary with the number of threads."""
    function = call.this if isinstance(call, exp.Filter) else call
    value = function.this
    if not isinstance(function, exp.AggFunc) or isinstance(function, _ORDER_FREE):
        return call
    if isinstance(function, exp.Sum | exp.Avg) and isinstance(value, exp.Order):
        # The user's order may have ties, and means nothing to a sum.
        value = value.replace(value.this)
    if not isinstance(value, exp.Expr) or isinstance(value, exp.Order):
        return call
    key = value.expressions[0] if isinstance(value, exp.Distinct) else value
    if len(list(function.iter_expressions())) > 1 and not isinstance(function, exp.GroupConcat):
        return call
    if isinstance(function, exp.Sum | exp.Avg) and _adds_exactly(engine, key, columns):
        return call
    function.set("this", exp.Order(this=value, expressions=[exp.Ordered(this=key.copy())]))
    return call


def _adds_exactly(engine: Engine, value: exp.Expr, columns: Mapping[str, Column]) -> bool:
    if isinstance(value, exp.Column):
        return columns[value.name].type not in _FLOATING
    try:
        return result_column(engine, value, columns.values(), "It").type not in _FLOATING
    except OptionError:
        return True  # The whole call will fail too, with a message that names its attribute.


def _as_specified(tree: exp.Expr, attribute: Attribute) -> exp.Expr:
    if attribute.values:
        text = syntax.cast(tree.copy(), "VARCHAR")
        spellings = [
            (
                syntax.equal(text.copy(), syntax.cast(syntax.literal(old), "VARCHAR")),
                syntax.literal(new),
            )
            for old, new in attribute.values.items()
        ]
        to_text = any(isinstance(new, str) for new in attribute.values.values())
        tree = syntax.case(spellings, text if to_text else tree)
    if attribute.type is None:
        return tree
    try:
        return syntax.cast(tree, attribute.type)
    except SqlglotError as error:
        raise OptionError(f"{attribute.type!r} is not a SQL type.") from error
