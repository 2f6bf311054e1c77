"""A WHERE that lets through those who lack data. Whoever is known to fail it stays out."""

from collections.abc import Collection, Sequence

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.ledger.query.from_clause import Item, column_owner, filters_beside, owners
from fairsql.ledger.query.mending.joined_table import JoinedTable
from fairsql.ledger.query.mending.mended_joins import MendedJoins
from fairsql.ledger.query.mending.mends import Tests
from fairsql.ledger.query.mending.row_choices import asks_for_data, is_not_null
from fairsql.ledger.query.select_parts import fills_gaps, is_aggregate, is_aggregating, own_nodes
from fairsql.sql import syntax


def mended_where(joins: MendedJoins) -> exp.Where | None:
    """It notes its changes with those of `joins`, and may move a condition into one of them."""
    tests = []
    for written in (each for each in joins.for_where if each != exp.true()):
        condition = joins.keys.applied(written)
        tests.append(_or_unmatched(condition, _read_by(joins, condition, joins.outer)))
    for written in filters_beside(joins.traced.stages, joins.traced.select):
        if (test := _mended(joins, written)) is not None:
            test.meta["place"] = written.meta["place"]
            tests.append(test)
    tests += joins.exclusions
    return exp.Where(this=syntax.all_of(tests)) if tests else None


def mended_late_filter(joins: MendedJoins, clause: exp.Expr) -> None:
    """Change a HAVING or QUALIFY in place, so that it does not drop again those who came back."""
    condition, traced = clause.this, joins.traced
    nodes = traced.spelt_out(condition).walk(prune=_is_never_null)
    read = {column_owner(node, traced.items) for node in nodes if isinstance(node, exp.Column)}
    pattern = "count($m) = 0" if is_aggregating(traced.select) else "$m IS NULL"
    lacking = [syntax.fill(pattern, m=x.marker) for x in joins.outer if read & {*x.stage.added}]
    if lacking:
        undecided = syntax.all_of([syntax.any_of(lacking), syntax.is_null(condition.copy())])
        clause.set("this", syntax.any_of([condition.copy(), undecided]))


def _is_never_null(node: exp.Expr) -> bool:
    function = node.this if isinstance(node, exp.Window) else node
    return isinstance(function, exp.Count | exp.RowNumber | exp.Rank | exp.DenseRank)


def _mended(joins: MendedJoins, written: exp.Expr) -> exp.Expr | None:
    place, mends, words = written.meta["place"], joins.mends, joins.changes.words
    condition = joins.keys.applied(written)
    keeping = [join for join in joins.joins if join in joins.outer or join.keeps_everyone]
    outer = _read_by(joins, condition, keeping)
    if mends.lifts_all:
        marked = [join for join in outer if join.markers]
        tests = Tests(condition, _or_unmatched(condition, marked), _or_missing(condition))
        joins.changes.lifted[place] = tests
        return None
    if place not in mends.losing:
        return condition
    is_for_data = asks_for_data(written, joins.traced.space.query)
    table = joins.picked.by_condition(written) if is_for_data else None
    if table and table not in keeping:
        return condition
    if len(outer) == 1 and _picks_among_rows(joins, condition, outer[0]):
        table = outer[0]
    if table:
        joins.add_to_on(table, joins.traced.spelt_out(condition).this)
        words[place] = f"Put it in the ON of {table.name}, where it loses nobody."
        return None
    if is_for_data:
        words[place] = "Leave it out, and let the model handle the gaps."
        return None
    if place in mends.gaps:
        words[place] = "Keep the rows that it drops only for a missing value."
        return _or_missing(condition)
    if place in mends.unmatched and outer:
        names = in_words(join.name for join in outer)
        words[place] = f"Keep the rows that it drops only for having no match in {names}."
        return _or_unmatched(condition, outer)
    return condition


def _tables_of(joins: MendedJoins, condition: exp.Expr) -> frozenset[Item]:
    return owners(joins.traced.spelt_out(condition), joins.traced.items)


def _read_by(
    joins: MendedJoins, condition: exp.Expr, among: Collection[JoinedTable]
) -> list[JoinedTable]:
    read = _tables_of(joins, condition)
    return [join for join in among if read & {*join.stage.added}]


def _picks_among_rows(joins: MendedJoins, condition: exp.Expr, join: JoinedTable) -> bool:
    """Whether it says which of a person's rows in a left-joined table are wanted."""
    clause, read = joins.clauses[join.written], _tables_of(joins, condition)
    if clause.side != "LEFT" or clause.method == "ASOF":
        return False
    if not read <= {*joins.order[: joins.order.index(join.written) + 1]}:
        return False
    if is_not_null(condition):
        return join.is_to_many
    # `labs.id IS NULL` asks for those with no match, and `OR age > 60` for others besides.
    if any(fills_gaps(node) or isinstance(node, exp.Query) for node in condition.walk()):
        return False
    if len(read) > 1:
        return condition.find(exp.Or) is None and join.is_to_many
    # After an inner join, a test of the table's own values may well be meant to pick people.
    return join.is_to_many and (join.keeps_everyone or _is_summed_up(joins, join))


def _is_summed_up(joins: MendedJoins, join: JoinedTable) -> bool:
    """Whether the select list has an aggregate of the table, whose rows a condition chooses."""
    nodes = (node for value in joins.traced.select.expressions for node in own_nodes(value))
    return any(is_aggregate(node) and _read_by(joins, node, [join]) for node in nodes)


def _or_unmatched(condition: exp.Expr, joins: Sequence[JoinedTable]) -> exp.Expr:
    return _or_lacking(condition, [join.marker for join in joins])


def _or_missing(condition: exp.Expr) -> exp.Expr:
    if condition.find(exp.Lambda, exp.Star, exp.Columns):
        return condition.copy()
    columns = (node for node in own_nodes(condition) if isinstance(node, exp.Column))
    return _or_lacking(condition, list(dict.fromkeys(columns)))


def _or_lacking(condition: exp.Expr, columns: Sequence[exp.Column]) -> exp.Expr:
    if not columns:
        return condition.copy()
    lacking = syntax.any_of(syntax.is_null(column.copy()) for column in columns)
    nodes = list(own_nodes(condition))
    has_several = len({node for node in nodes if isinstance(node, exp.Column)}) > 1
    if has_several and any(isinstance(node, exp.And | exp.Or | exp.Between) for node in nodes):
        # One part may decide it, whatever the missing value would have been.
        lacking = syntax.all_of([lacking, syntax.is_null(condition.copy())])
    return syntax.any_of([condition.copy(), lacking])
