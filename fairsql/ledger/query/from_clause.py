"""The tables of one FROM clause, and the conditions that link them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.ledger.query.computed_parts import Relation
from fairsql.ledger.query.select_parts import conjuncts, own_nodes
from fairsql.sql import syntax


@dataclass(frozen=True, eq=False)
class Item:
    """One table of a FROM clause. It has no `relation` if it depends on the tables before it."""

    node: exp.Expr
    join: exp.Join | None
    alias: str
    name: str
    relation: Relation | None

    @property
    def columns(self) -> dict[str, str]:
        """The columns' names, by their lower case."""
        names = [column.name for column in self.relation.columns] if self.relation else []
        renamed = self.node.alias_column_names
        return {name.lower(): name for name in [*renamed, *names[len(renamed) :]]}

    def kind_of(self, name: str) -> str | None:
        """The kind of one of its columns."""
        kinds = (column.kind for column in (self.relation.columns if self.relation else ()))
        return dict(zip(self.columns, kinds, strict=False)).get(name.lower())

    @property
    def is_filter(self) -> bool:
        """A semi or anti join adds no columns."""
        return self.join is not None and self.join.kind in ("SEMI", "ANTI")

    @property
    def is_inner(self) -> bool:
        if self.join is None:
            return True
        return not (self.join.side or self.is_filter or self.join.method not in ("", "NATURAL"))

    @property
    def is_listed(self) -> bool:
        """Whether it comes after a comma or CROSS JOIN, so that any condition is in the WHERE."""
        if self.join is None:
            return False
        return self.is_inner and not any(map(self.join.args.get, ("on", "using", "method")))


@dataclass(frozen=True, eq=False)
class Link:
    """A condition on `items`. `shared` is the column, where it was written as USING."""

    condition: exp.Expr
    items: frozenset[Item]
    shared: str | None = None
    in_where: bool = False


@dataclass(frozen=True, eq=False)
class Stage:
    """One step of the ledger: `added` joins the items before it, on `links`.

    A stage that is not `as_written` belongs to the leading inner joins, whose order is free.
    """

    added: tuple[Item, ...]
    links: tuple[Link, ...] = ()
    as_written: bool = True

    @property
    def place(self) -> int:
        """What names the stage in every copy of the query."""
        place: int = self.added[-1].node.meta["place"]
        return place


def stages(items: Sequence[Item], first: Item, where: exp.Expr | None) -> list[Stage]:
    """The joins, in an order that starts from `first` and leaves the result as it is."""
    free = next((i for i, x in enumerate(items) if not (x.is_inner and x.relation)), len(items))
    waiting = _where_links(items, where)
    if first in items[:free]:
        written = [link for i in range(1, free) for link in own_links(items, i)]
        found = _reordered(items[:free], first, written, waiting)
        start = free
    else:
        found, start = [], 0
    added: list[Item] = []
    for place in range(start, len(items)):
        added += [] if items[place] is first else [items[place]]
        links = [link for link in waiting if link.items <= set(items[: place + 1])]
        # Alone, a listed table whose condition needs a later one would be a vast cross product.
        unlinked = items[place].is_listed and not links and place + 1 < len(items)
        if added and first in items[: place + 1] and not unlinked:
            waiting = [link for link in waiting if link not in links]
            found.append(Stage(tuple(added), (*own_links(items, place), *links)))
            added = []
    return found


def filters_beside(order: Sequence[Stage], select: exp.Select) -> list[exp.Expr]:
    """The parts of the WHERE that link no tables."""
    links = [link.condition for stage in order for link in stage.links if link.in_where]
    parts = conjuncts(select.args.get("where"))
    return [part for part in parts if not any(part is link for link in links)]


def _reordered(
    items: Sequence[Item], first: Item, written: list[Link], in_where: list[Link]
) -> list[Stage]:
    found, done = [], {first}
    while left := [item for item in items if item not in done]:
        ready = {
            item: [link for link in written + in_where if link.items <= done | {item}]
            for item in left
        }
        linked = (x for x in left if any(x in k.items and len(k.items) > 1 for k in ready[x]))
        item = next(linked, left[0])
        for link in ready[item]:
            (in_where if link.in_where else written).remove(link)
        found.append(Stage((item,), tuple(ready[item]), as_written=False))
        done.add(item)
    return found


def own_links(items: Sequence[Item], place: int) -> list[Link]:
    """The conditions in the ON or USING of one item."""
    item, earlier = items[place], items[:place]
    if item.join is None:
        return []
    links = [
        # A condition on one table alone stays with the join in which it was written.
        Link(part, used if len(used := owners(part, items[: place + 1])) > 1 else used | {item})
        for part in conjuncts(item.join.args.get("on"))
    ]
    shared = [name.name for name in item.join.args.get("using") or ()]
    if item.join.method == "NATURAL":
        shared = list(item.columns.values())
    for name in shared:
        if other := owner(name, earlier):
            links.append(Link(same(name, other, item), frozenset([other, item]), name))
    return links


def _where_links(items: Sequence[Item], where: exp.Expr | None) -> list[Link]:
    """The parts of the WHERE that say how inner-joined tables fit, not which rows are wanted."""
    links = []
    for part in conjuncts(where):
        used = owners(part, items)
        is_key = isinstance(part, exp.EQ) and all(
            isinstance(side, exp.Column) for side in (part.left, part.right)
        )
        last = max(used, key=items.index, default=None)
        if last and len(used) > 1 and last.is_inner and (is_key or last.is_listed):
            links.append(Link(part, used, in_where=True))
    return links


def owner(column: str, items: Sequence[Item]) -> Item | None:
    """The item that an unqualified column comes from."""
    return next((x for x in items if column.lower() in x.columns and not x.is_filter), None)


def column_owner(column: exp.Column, items: Sequence[Item]) -> Item | None:
    if not column.table:
        return owner(column.name, items)
    named = (item for item in items if item.alias.lower() == column.table.lower())
    return next(named, None) or owner(column.table, items)


def owners(condition: exp.Expr, items: Sequence[Item]) -> frozenset[Item]:
    own = {id(node) for node in own_nodes(condition)}
    columns = (c for c in condition.find_all(exp.Column) if c.table or id(c) in own)
    return frozenset(filter(None, (column_owner(column, items) for column in columns)))


def same(column: str, left: Item, right: Item) -> exp.Expr:
    return syntax.equal(syntax.column(column, left.alias), syntax.column(column, right.alias))
