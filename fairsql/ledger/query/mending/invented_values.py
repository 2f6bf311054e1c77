"""Keep a query from making up values for the rows that a repair brings back.

Left alone, `count(*)` would give one visit to a person who has none, and
`CASE WHEN sugar > 6 THEN 1 ELSE 0 END` a negative label to one who was never tested.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from sqlglot import exp

from fairsql.ledger.query.from_clause import column_owner, owners
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.joined_table import JoinedTable
from fairsql.ledger.query.mending.mends import ColumnKey
from fairsql.ledger.query.select_parts import conjuncts, is_aggregate, own_nodes
from fairsql.sql import syntax

_SKIPS_NULLS = (exp.Greatest, exp.Least, exp.Concat, exp.ConcatWs, exp.NullSafeEQ, exp.NullSafeNEQ)
_QUANTILES = (exp.Ntile, exp.PercentRank, exp.CumeDist)
_PLACES = (exp.RowNumber, exp.Rank, exp.DenseRank)


def inventing_nothing(
    value: exp.Expr,
    traced: InstrumentedSelect,
    outer: Sequence[JoinedTable],
    emptied: Collection[ColumnKey],
) -> exp.Expr:
    """`value`, changed in place. `outer` are the joins that may now have no match."""
    tree = exp.Paren(this=value)
    for window in [node for node in own_nodes(tree) if isinstance(node, exp.Window)]:
        _rank_only_matches(window, traced, outer, emptied)
    for listed in [node for node in own_nodes(tree) if isinstance(node, exp.ArrayAgg)]:
        _list_only_matches(listed, _markers(listed, traced, outer))
    for case, tested in list(_cases(tree, traced)):
        read = {table for table, _ in tested}
        needed = [x.marker for x in outer if read & {i.alias.lower() for i in x.stage.added}]
        needed += [column for key, column in tested.items() if key in emptied]
        if needed:
            guarded = _only_with(needed, case.copy())
            guarded.meta["guards"] = True
            case.replace(guarded)
    for total in [node for node in own_nodes(tree) if counts_rows(node)]:
        tables = owners(total, traced.items)
        needed = [x.marker for x in outer if not tables & {*x.stage.added} and x.is_to_many]
        counts_all = total.this is None or isinstance(total.this, exp.Star)
        if len(needed) == 1 and counts_all:
            total.set("this", needed[0].copy())
        elif needed:
            total.set("this", _only_with(needed, syntax.literal(1) if counts_all else total.this))
    result: exp.Expr = tree.this.pop()
    return result


def _markers(
    value: exp.Expr, traced: InstrumentedSelect, outer: Sequence[JoinedTable]
) -> list[exp.Column]:
    """A column of each outer join that the value reads, which is NULL where it has no match."""
    read = owners(value, traced.items)
    return [join.marker for join in outer if read & {*join.stage.added}]


def _rank_only_matches(
    window: exp.Window, traced: InstrumentedSelect, outer: Sequence[JoinedTable],
    emptied: Collection[ColumnKey],
) -> None:  # fmt: skip
    """Those with nothing to be ranked by get no rank, and move nobody else's."""
    if (value := _ranked_by(window, traced)) is None:
        return
    needed = _markers(value, traced, outer)
    needed += [column for key, column in _columns([value], traced).items() if key in emptied]
    if needed:
        parts, order = _clauses(window, traced)
        apart = syntax.any_of(syntax.is_null(marker.copy()) for marker in needed)
        parts = [*(part.copy() for part in parts or ()), apart]
        ranked = exp.Window(this=window.this, partition_by=parts, order=order.copy(), over="OVER")
        ranked.meta["guarded"] = True
        window.replace(_only_with(needed, ranked))


def _clauses(window: exp.Window, traced: InstrumentedSelect) -> list[Any]:
    """Its PARTITION BY and ORDER BY, which may stand in a named window."""
    named = {each.name.lower(): each for each in traced.select.args.get("windows") or ()}
    base = named.get(window.alias.lower(), window)
    return [window.args.get(key) or base.args.get(key) for key in ("partition_by", "order")]


def _ranked_by(window: exp.Window, traced: InstrumentedSelect) -> exp.Expr | None:
    """None for a place among the rows of one key, by which a query picks a person's row."""
    parts, order = _clauses(window, traced)
    is_place = isinstance(window.this, _PLACES) and _names(parts or ()).isdisjoint(_keys(traced))
    is_rank = is_place or isinstance(window.this, _QUANTILES)
    return order.expressions[0] if order and is_rank else None


def _keys(traced: InstrumentedSelect) -> set[str]:
    """The names that this SELECT's joins read, and those of any JOIN in the query."""
    links = [link.condition for stage in traced.stages for link in stage.links]
    for join in traced.space.query.find_all(exp.Join):
        links += filter(None, [join.args.get("on"), *(join.args.get("using") or ())])
    return _names(links)


def _names(nodes: Iterable[exp.Expr]) -> set[str]:
    """Of columns, in lower case."""
    found = (name for node in nodes for name in node.find_all(exp.Identifier))
    return {name.name.lower() for name in found if name.arg_key != "table"}


def _columns(parts: Iterable[exp.Expr], traced: InstrumentedSelect) -> dict[ColumnKey, exp.Column]:
    found = (node for part in parts for node in own_nodes(part) if isinstance(node, exp.Column))
    owned = ((column_owner(column, traced.items), column) for column in found)
    return {(item.alias.lower(), c.name.lower()): c for item, c in owned if item}


def _list_only_matches(listed: exp.Expr, markers: Sequence[exp.Column]) -> None:
    """A list of no rows is NULL, where an unmatched row would make it one long."""
    whole = listed.parent if isinstance(listed.parent, exp.Filter) else listed
    if markers and not isinstance(whole.parent, exp.Window):
        has_rows = syntax.all_of(syntax.fill("count($m) > 0", m=marker) for marker in markers)
        whole.replace(syntax.case([(has_rows, whole.copy())]))


def counts_rows(node: exp.Expr) -> bool:
    """Whether it is an aggregate that one more row would change, even with nothing new in it."""
    return isinstance(node, exp.Count | exp.Sum) and not isinstance(node.this, exp.Distinct)


def nulls_in_cases(traced: InstrumentedSelect) -> dict[ColumnKey, int]:
    """For each column that the select list tests in a CASE or ranks by, the rows that lack it."""
    cases = (case for value in traced.select.expressions for case in _cases(value, traced))
    columns = {key: column for _, tested in cases for key, column in tested.items()}
    nodes = (node for value in traced.select.expressions for node in own_nodes(value))
    windows = (
        node for node in nodes if isinstance(node, exp.Window) and not node.meta.get("guarded")
    )
    columns |= _columns(filter(None, (_ranked_by(window, traced) for window in windows)), traced)
    if not columns:
        return {}
    rows = traced.rows(traced.items, conjuncts(traced.select.args.get("where")))
    counts = [syntax.fill("count(*) - count($c)", c=column) for column in columns.values()]
    rows.set("expressions", counts)
    return dict(zip(columns, traced.space.engine.fetch(rows)[0], strict=True))


def _only_with(columns: Sequence[exp.Column], value: exp.Expr) -> exp.Expr:
    return syntax.case([(syntax.all_of(syntax.not_null(c.copy()) for c in columns), value)])


def _cases(
    tree: exp.Expr, traced: InstrumentedSelect
) -> Iterator[tuple[exp.Expr, dict[ColumnKey, exp.Column]]]:
    """Each outermost CASE over one row, with the columns whose NULL would send it to an ELSE.

    One that asks whether a column IS NULL has a rule of its own for that. A function that skips
    NULLs is a CASE too: `greatest(score, 400)` has 400 for its ELSE.
    """

    def is_one(node: exp.Expr) -> bool:
        is_case = isinstance(node, exp.Case | exp.If) and node.arg_key != "ifs"
        return (is_case or _skips_nulls(node)) and not any(map(is_aggregate, node.walk()))

    for node in tree.walk(prune=lambda node: isinstance(node, exp.Query) or is_one(node)):
        if is_one(node) and not node.meta.get("guards"):
            rules = (x for x in node.find_all(exp.Is, exp.Coalesce) if not _skips_nulls(x))
            handled = _columns(rules, traced)
            tested = _columns(_tests_before_else(node), traced)
            yield node, {key: column for key, column in tested.items() if key not in handled}


def _skips_nulls(node: exp.Expr) -> bool:
    is_truth_test = isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean)
    return is_truth_test or isinstance(node, _SKIPS_NULLS)


def _tests_before_else(tree: exp.Expr) -> Iterator[exp.Expr]:
    for node in own_nodes(tree):
        otherwise = node.args.get("default") or node.args.get("false")
        if isinstance(node, exp.Case | exp.If) and not isinstance(otherwise, exp.Null | None):
            yield from filter(None, [node.this, *(each.this for each in node.args.get("ifs", ()))])
        elif _skips_nulls(node):
            yield node
