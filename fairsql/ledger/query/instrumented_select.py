"""One SELECT with hidden columns added to its tables, whole or cut short after any join."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from sqlglot import exp

from fairsql.ledger.query.computed_parts import UntraceableError, Workspace
from fairsql.ledger.query.from_clause import Item, Link, column_owner, filters_beside, owner, stages
from fairsql.ledger.query.select_parts import own_nodes
from fairsql.ledger.query.tracked_columns import PERSON, ROW_NUMBER
from fairsql.sql import syntax

_Node = TypeVar("_Node", bound=exp.Expr)


class InstrumentedSelect:
    """`holder` is the item whose rows the ledger follows, through the joins in `stages`.

    The ledger notes in `rest_of_key`, by a stage's place, what a join on part of a key lacks.
    """

    def __init__(self, space: Workspace, select: exp.Select, items: Sequence[Item]) -> None:
        self.space, self.select, self.items = space, select, items
        tracked = space.tracked
        offers = [item for item in items if item.relation and not item.is_filter]
        self.holder = min(offers, key=self._preference)
        self.stages = stages(items, self.holder, select.args.get("where"))
        self.rest_of_key: dict[int, list[Link]] = {}
        self._hidden: dict[Item, dict[str, exp.Expr]] = {item: {} for item in offers}
        self._carriers: dict[str, list[tuple[Item, str]]] = {}
        for name in (*tracked.names, PERSON):
            having = [item for item in offers if item.relation and name in item.relation.values]
            having.sort(key=lambda item: (not self._selects(item, name), item is not self.holder))
            for item in having[:1] + [x for x in having[1:] if _fills_gaps(having[0], x, items)]:
                assert item.relation is not None
                self._hidden[item][column := space.name()] = item.relation.values[name]
                self._carriers.setdefault(name, []).append((item, column))
        self._ids = {item: space.name() for item in offers}
        self._check()

    @property
    def places(self) -> list[int]:
        """Those of its joins and conditions in the user's query."""
        filters = filters_beside(self.stages, self.select)
        return [*(stage.place for stage in self.stages), *(x.meta["place"] for x in filters)]

    def values(self, among: Iterable[Item] | None = None) -> dict[str, exp.Expr]:
        """The attributes that these items bring."""
        present = set(self.items if among is None else among)
        columns = {
            name: [syntax.column(column, x.alias) for x, column in carriers if x in present]
            for name, carriers in self._carriers.items()
        }
        return {name: syntax.coalesce(found) for name, found in columns.items() if found}

    def row_id(self, item: Item) -> exp.Expr | None:
        return syntax.column(self._ids[item], item.alias) if item in self._ids else None

    def whole(self) -> exp.Select:
        """The user's SELECT, in which no star reaches a hidden column."""
        parts = {key: part for key, part in self.select.args.items() if key != "with_"}
        query = exp.Select()
        for key, part in parts.items():
            if key not in ("from_", "joins") and isinstance(part, exp.Expr | list):
                copies = [self._veiled(x, self.items, False) for x in _listed(part)]
                query.set(key, copies if isinstance(part, list) else copies[0])
        return self._from(query, self.items, as_written=True, numbered=False)

    def rows(
        self,
        items: Sequence[Item],
        conditions: Iterable[exp.Expr],
        *,
        as_written: bool = True,
        numbered: bool = False,
    ) -> exp.Select:
        """`SELECT FROM items WHERE conditions`, with nothing in its list yet."""
        query = self._from(exp.Select(), items, as_written=as_written, numbered=numbered)
        tests = [self._veiled(self.spelt_out(x, as_written), items, numbered) for x in conditions]
        return query.where(syntax.all_of(tests), copy=False) if tests else query

    def test(self, condition: exp.Expr) -> exp.Expr:
        """A condition, for the list of `rows` with all the items, numbered."""
        return self._veiled(self.spelt_out(condition), self.items, True)

    def _from(
        self, query: exp.Select, items: Sequence[Item], *, as_written: bool, numbered: bool
    ) -> exp.Select:
        query.set("from_", exp.From(this=self._source(items[0], numbered)))
        for item in items[1:]:
            join = exp.Join(kind="CROSS")
            if as_written and item.join is not None:
                join = self._veiled(_hollow(item.join), items, numbered)
            join.set("this", self._source(item, numbered))
            query.append("joins", join)
        return query

    def _source(self, item: Item, numbered: bool) -> exp.Expr:
        if item.relation is None:
            return self.space.bound(item.node)
        hidden = dict(self._hidden.get(item, {}))
        if numbered and item in self._ids:
            hidden[self._ids[item]] = syntax.fill(ROW_NUMBER)
        source = syntax.subquery(item.relation.select(hidden), item.alias)
        renamed = item.node.alias_column_names
        source.args["alias"].set("columns", list(map(syntax.identifier, renamed)))
        if sample := item.node.args.get("sample"):
            source.set("sample", sample.copy())
        return source

    def _veiled(self, node: _Node, items: Sequence[Item], numbered: bool) -> _Node:
        copy = self.space.bound(node)
        for star in [] if isinstance(copy, exp.Query) else list(own_nodes(copy)):
            if not isinstance(star, exp.Star) or _counts_rows(star):
                continue
            table = star.parent.table.lower() if isinstance(star.parent, exp.Column) else None
            for item in items:
                if item in self._ids and table in (None, item.alias.lower()):
                    for name in [*self._hidden[item], *([self._ids[item]] if numbered else [])]:
                        star.append("except_", syntax.column(name))
        return copy  # type: ignore[return-value]

    def spelt_out(self, condition: exp.Expr, as_written: bool = True) -> exp.Expr:
        """The condition, able to stand without the select list or USING that it leans on."""
        aliases = {x.alias.lower(): x.this for x in self.select.expressions if x.alias}
        tree = exp.Paren(this=condition.copy())
        for column in list(own_nodes(tree)):
            if isinstance(column, exp.Column) and not column.table:
                if item := owner(column.name, self.items):
                    column.set("table", None if as_written else syntax.identifier(item.alias))
                elif isinstance(value := aliases.get(column.name.lower()), exp.Expr):
                    column.replace(exp.Paren(this=value.copy()))
        return tree

    def _preference(self, item: Item) -> tuple[bool, ...]:
        assert item.relation is not None
        history, first = item.relation.history, self.space.tracked.sensitive[0]
        return (
            history is None,
            history is not None and history.blurred,
            first not in item.relation.values,
            not self._selects(item, first),
            history is not None and any(step.kind == "aggregate" for step in history.steps),
        )

    def _selects(self, item: Item, attribute: str) -> bool:
        """Whether the select list takes the attribute from this item, as in a self-join."""
        return any(
            column.table and column_owner(column, self.items) is item
            for value in self.select.expressions
            if value.output_name.lower() == attribute.lower()
            for column in value.find_all(exp.Column)
        )

    def _check(self) -> None:
        aliases = {item.alias.lower() for item, hidden in self._hidden.items() if hidden}
        for node in self.select.walk(prune=lambda x: isinstance(x, exp.From | exp.With)):
            whole_row = (
                isinstance(node, exp.Column)
                and not node.table
                and node.name.lower() in aliases
                and not owner(node.name, self.items)
                and node.name.lower() not in (x.alias.lower() for x in self.select.expressions)
            )
            if whole_row or isinstance(node, exp.PositionalColumn) or self._may_reach_hidden(node):
                raise UntraceableError("it picks columns by position, by pattern or as a whole row")

    def _may_reach_hidden(self, node: exp.Expr) -> bool:
        if not isinstance(node, exp.Columns) or node.this.is_star:
            return False
        # Only a pattern of plain words is compared here: it reads alike in Python and the engine.
        if node.this.is_string and re.fullmatch(r"\^?\w*(\.\*)?\$?(\|\^?\w*\$?)*", node.this.name):
            names = [*self._ids.values(), *(x for hidden in self._hidden.values() for x in hidden)]
            return any(re.search(node.this.name, name) for name in names)
        return not isinstance(node.this, exp.Array)


def _fills_gaps(first: Item, other: Item, items: Sequence[Item]) -> bool:
    """Whether an outer join keeps rows of `other` that have no row of `first`."""
    later = max(first, other, key=items.index)
    side = later.join.side if later.join else ""
    return side == "FULL" or side == ("RIGHT" if later is other else "LEFT")


def _hollow(join: exp.Join) -> exp.Join:
    copy = join.copy()
    copy.set("this", None)
    return copy


def _listed(part: exp.Expr | list[exp.Expr]) -> list[exp.Expr]:
    return part if isinstance(part, list) else [part]


def _counts_rows(star: exp.Star) -> bool:
    return isinstance(star.parent, exp.Func) and not isinstance(star.parent, exp.Columns)
