"""Questions about the clauses of one SELECT, apart from the queries nested in it."""

from collections.abc import Iterator

from sqlglot import exp

from fairsql.sql import syntax

# A step's name is a heading in a table or a chart.
_NAME_WIDTH = 70
AFTER_WHERE = ("group", "having", "qualify", "windows", "distinct", "order")
_RANDOM = (exp.Rand, exp.Uuid, exp.TableSample)


def own_nodes(root: exp.Expr) -> Iterator[exp.Expr]:
    """The nodes under `root`, down to each nested query but not into it."""
    return root.walk(bfs=False, prune=lambda node: node is not root and isinstance(node, exp.Query))


def own_sources(select: exp.Select) -> list[exp.Expr]:
    clause = select.args.get("from_")
    return [part.this for part in [clause, *select.args.get("joins", ())]] if clause else []


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """The parts of `a AND b AND c`, in the order in which they were written."""
    found, waiting = [], [condition] if condition else []
    while waiting:
        node = waiting.pop()
        if isinstance(node, exp.And):
            waiting += [node.right, node.left]
        elif isinstance(node, exp.Paren | exp.Where):
            waiting.append(node.this)
        else:
            found.append(node)
    return found


def is_aggregating(select: exp.Select) -> bool:
    if select.args.get("group") or select.args.get("having"):
        return True
    return any(is_aggregate(node) and not _is_windowed(node) for node in own_nodes(select))


def is_row_wise(value: exp.Expr) -> bool:
    """Whether the value depends on nothing but the columns of its own row."""
    others = (exp.Query, exp.Window, exp.Star, exp.Columns, exp.Explode, exp.Lambda, *_RANDOM)
    return not any(is_aggregate(node) or isinstance(node, others) for node in value.walk())


def fills_gaps(node: exp.Expr) -> bool:
    """Whether the node can make a value of its own out of NULLs."""
    if isinstance(node, exp.Coalesce):
        return any(value.find(exp.Column) is None for value in node.expressions)
    if isinstance(node, exp.If):
        return not isinstance(node.parent, exp.Case)
    return isinstance(node, exp.Case | exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ | exp.Concat)


def is_random(select: exp.Select) -> bool:
    """Whether two runs could keep different rows before the LIMIT."""
    parts = (part for part in select.iter_expressions() if part.arg_key not in ("order", "with_"))
    return any(part.find(*_RANDOM) for part in parts)


def without(query: exp.Query, *clauses: str) -> exp.Query:
    copy = query.copy()
    for clause in clauses:
        copy.set(clause, None)
    return copy


def brief(node: exp.Expr) -> str:
    text = " ".join(node.sql(syntax.DIALECT, comments=False).split())
    return text if len(text) <= _NAME_WIDTH else f"{text[: _NAME_WIDTH - 3]}..."


def is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc) or bool(node.meta.get("aggregate"))


def _is_windowed(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        node = node.parent
    return isinstance(node.parent, exp.Window) and node.arg_key == "this"
