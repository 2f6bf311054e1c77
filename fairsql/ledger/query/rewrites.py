"""The user's query, changed so that one step does no harm."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.errors import EngineError
from fairsql.ledger.query.binding import bound
from fairsql.ledger.query.from_clause import Link, Stage
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.select_parts import conjuncts
from fairsql.sql import syntax


def left_joined(
    instrumented: InstrumentedSelect, stages: Sequence[Stage], stage: Stage
) -> str | None:
    """The query with this join made LEFT, and with it the later joins that hang on this one."""
    loose = set(stage.added)
    for later in stages[stages.index(stage) + 1 :]:
        if later.added[-1].is_inner and any(link.items & loose for link in later.links):
            loose |= set(later.added)
    query = instrumented.space.query.copy()
    select = _twin(query, instrumented.select)
    free = [part for part in stages if not part.as_written]
    order = [instrumented.holder, *(part.added[0] for part in free)]
    if free and (
        order != list(instrumented.items[: len(order)]) or any(x.is_listed for x in order)
    ):
        if order != list(instrumented.items[: len(order)]) and _relies_on_column_order(select):
            return None
        select.set("from_", exp.From(this=instrumented.holder.node.copy()))
        select.args["joins"][: len(free)] = [_join(part) for part in free]
        select.set("joins", select.args["joins"])
    else:
        free = []
    for part in stages:
        is_rebuilt = part in free
        if is_rebuilt or part.added[-1] in loose:
            place = free.index(part) if is_rebuilt else instrumented.items.index(part.added[-1]) - 1
            join = select.args["joins"][place]
            if moved := [link for link in part.links if link.in_where]:
                _replace_conditions(select, {link.condition.meta["place"]: None for link in moved})
                if not is_rebuilt:
                    _add_conditions(join, part, [link.condition for link in moved])
            if part.added[-1] in loose:
                join.set("kind", None)
                join.set("side", "LEFT")
    return _text(instrumented, query)


def outer_joined(instrumented: InstrumentedSelect) -> str | None:
    """The query with the join that brings in the sensitive table made to keep all its rows."""
    query = instrumented.space.query.copy()
    join = _twin(query, instrumented.select).args["joins"][
        instrumented.items.index(instrumented.holder) - 1
    ]
    join.set("kind", None)
    join.set("side", "FULL" if join.side else "RIGHT")
    return _text(instrumented, query)


def with_whole_key(instrumented: InstrumentedSelect, missing: Sequence[Link]) -> str | None:
    """The query with the rest of the key added to a join."""
    query = instrumented.space.query.copy()
    select = _twin(query, instrumented.select)
    last = max((x for link in missing for x in link.items), key=instrumented.items.index)
    join = select.args["joins"][instrumented.items.index(last) - 1]
    if join.args.get("using"):
        join.set("using", [*join.args["using"], *(_name(link) for link in missing)])
    elif join.args.get("on"):
        join.on(*(link.condition for link in missing), copy=False)
    else:
        select.where(*(link.condition for link in missing), copy=False)
    return _text(instrumented, query)


def with_condition(
    instrumented: InstrumentedSelect, condition: exp.Expr, relaxed: exp.Expr | None
) -> str | None:
    """The query with one part of a WHERE replaced, or left out."""
    query = instrumented.space.query.copy()
    _replace_conditions(_twin(query, instrumented.select), {condition.meta["place"]: relaxed})
    return _text(instrumented, query)


def _relies_on_column_order(select: exp.Select) -> bool:
    """Whether the columns of a `*`, which follow the order of the tables, are used by position."""
    positions = [
        key.this if isinstance(key, exp.Ordered) else key
        for clause in select.root().find_all(exp.Group, exp.Order)
        for key in clause.expressions
    ]
    renamed = any(alias.columns for alias in select.root().find_all(exp.TableAlias))
    by_position = (
        renamed or select.root().find(exp.SetOperation) or any(x.is_int for x in positions)
    )
    return bool(by_position) and any(isinstance(x, exp.Star) for x in select.expressions)


def _twin(query: exp.Query, select: exp.Select) -> exp.Select:
    place = select.meta["place"]
    return next(node for node in query.find_all(exp.Select) if node.meta.get("place") == place)


def _join(stage: Stage) -> exp.Join:
    item = stage.added[0]
    join = exp.Join(this=item.node.copy())
    if not stage.links:
        join.set("kind", "CROSS")
    elif all(link.shared for link in stage.links):
        join.set("using", [_name(link) for link in stage.links])
    else:
        join.on(*(link.condition.copy() for link in stage.links), copy=False)
    return join


def _add_conditions(join: exp.Join, stage: Stage, conditions: list[exp.Expr]) -> None:
    if join.args.get("using") or join.method:
        conditions = [link.condition for link in stage.links]
        join.set("using", None)
        join.set("method", None)
    join.on(*(condition.copy() for condition in conditions), copy=False)


def _replace_conditions(select: exp.Select, changes: dict[int, exp.Expr | None]) -> None:
    parts = conjuncts(select.args.get("where"))
    kept = [changes.get(part.meta.get("place", -1), part) for part in parts]
    left = [part.copy() for part in kept if part is not None]
    select.set("where", exp.Where(this=syntax.all_of(left)) if left else None)


def _name(link: Link) -> exp.Identifier:
    return syntax.identifier(link.shared or "")


def _text(instrumented: InstrumentedSelect, query: exp.Query) -> str | None:
    """None where the engine would refuse the changed query."""
    try:
        instrumented.space.columns(bound(query, {}))  # type: ignore[arg-type]
    except EngineError:
        return None
    return query.sql(syntax.DIALECT, pretty=True)
