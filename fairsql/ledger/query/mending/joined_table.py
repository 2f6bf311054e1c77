"""What a repair must know of one join: its keys, and what an outer join would make of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from fairsql.ledger.query.from_clause import Item, Link, Stage, column_owner, owners
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.mends import UnmendableError
from fairsql.ledger.query.mending.row_choices import chooses_rows, unfiltered
from fairsql.ledger.query.select_parts import fills_gaps, own_nodes
from fairsql.sql import syntax

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


@dataclass(frozen=True, eq=False)
class JoinedTable:
    traced: InstrumentedSelect
    stage: Stage

    @cached_property
    def written(self) -> Item:
        """The item that follows the JOIN."""
        added, holder = self.stage.added, self.traced.holder
        place = self.traced.items.index
        is_late = self.stage.as_written and place(added[0]) < place(holder)
        return max([*added, holder], key=place) if is_late else added[-1]

    @property
    def brings_people(self) -> bool:
        """Whether the people's table is the one that is joined, to tables that come before it."""
        return self.written is self.traced.holder

    @property
    def side(self) -> str:
        return self.written.join.side if self.written.join and self.stage.as_written else ""

    @property
    def name(self) -> str:
        return ", ".join(item.name for item in self.stage.added)

    @property
    def keeps_everyone(self) -> bool:
        return self.side in ("FULL", "RIGHT" if self.brings_people else "LEFT")

    @cached_property
    def outer_side(self) -> str | None:
        """The side that would keep everyone. None where the join is not one to be made outer."""
        join, added = self.written.join, self.stage.added
        if self.keeps_everyone or self.written.is_filter or not self.matching:
            return None
        if not all(item.relation for item in added) or self.is_cohort:
            return None
        if not self.brings_people and len(added) > 1:
            return None
        if self.brings_people and join and join.method == "ASOF":
            return None
        if self.side:
            # In a FULL JOIN, a condition on the people alone would no longer keep anyone out.
            return None if self.on_others else "FULL"
        return "RIGHT" if self.brings_people else "LEFT"

    @cached_property
    def on_others(self) -> list[Link]:
        """The conditions that are written in this join, but are not about its table."""
        return [link for link in self.stage.links if not self._reads(link) & {*self.stage.added}]

    @cached_property
    def on_itself(self) -> list[Link]:
        added = {*self.stage.added}
        return [x for x in self.stage.links if x not in self.on_others and self._reads(x) <= added]

    @cached_property
    def matching(self) -> list[Link]:
        return [x for x in self.stage.links if x not in (*self.on_others, *self.on_itself)]

    @cached_property
    def keys(self) -> list[tuple[exp.Expr, exp.Expr]]:
        """Each value of this table that must equal one of the people's side, and that one."""
        found, added = [], {*self.stage.added}
        for test in (link.condition for link in self.matching):
            sides = [test.left, test.right] if isinstance(test, exp.EQ) else []
            for own, other in zip(sides, reversed(sides), strict=True):
                mine, theirs = (owners(side, self._visible) for side in (own, other))
                if mine and mine <= added and not theirs & added:
                    found.append((self._qualified(own), self._qualified(other)))
        return found

    @property
    def marker(self) -> exp.Column:
        """A column that, after an outer join, is NULL just where there was no match."""
        if not self.markers:
            raise UnmendableError("no column shows which rows have a match")
        return self.markers[0]

    @cached_property
    def markers(self) -> list[exp.Column]:
        tests = (link.condition for link in self.matching)
        return [
            column
            for test in tests
            if isinstance(test, _COMPARISONS) and not any(map(fills_gaps, test.walk()))
            for column in self._own_columns(self._qualified(test))
        ]

    @property
    def only_asks_for_a_row(self) -> bool:
        """Whether it is a semi-join that any row with the key would satisfy."""
        is_semi = self.written.join is not None and self.written.join.kind == "SEMI"
        has_choice = self.on_itself or self.on_others or self.is_filtered
        return is_semi and len(self.stage.added) == 1 and not has_choice

    @cached_property
    def is_cohort(self) -> bool:
        """Whether it is a list of chosen people, which has nothing to add but its key."""
        item = self.stage.added[-1]
        keys = {c.name.lower() for own, _ in self.keys for c in own.find_all(exp.Column)}
        return self.is_filtered and not self.brings_people and {*item.columns} <= keys

    @cached_property
    def is_filtered(self) -> bool:
        return any(chooses_rows(item.node, self.traced.space.query) for item in self.stage.added)

    @cached_property
    def is_to_many(self) -> bool:
        """Whether a key can have several rows here, before any filter.

        If so, a condition on this table may pick among a person's rows. If not, it picks people.
        """
        return self.repeats([own for own, _ in self.keys])

    def repeats(self, values: Sequence[exp.Expr]) -> bool:
        """Whether several rows here can have the same of these values, before any filter."""
        item, keys = self.stage.added[-1], [value.copy() for value in values]
        if not keys or len(self.stage.added) > 1 or item.relation is None:
            return True
        source = self.traced.space.bound(self.unfiltered or aliased(item))
        query = syntax.select([syntax.literal(1)], source)
        query = query.where(*(syntax.not_null(key.copy()) for key in keys), copy=False)
        query = query.group_by(*keys, copy=False).having(syntax.fill("count(*) > 1"), copy=False)
        return bool(self.traced.space.engine.fetch(query.limit(1, copy=False)))

    def has_match(self, *, before_filters: bool = False) -> exp.Expr:
        """The join as an EXISTS."""
        links = self.matching if before_filters else self.stage.links
        source = (before_filters and self.unfiltered) or aliased(self.stage.added[-1])
        rows = syntax.select([syntax.literal(1)], source.copy())
        tests = (self._qualified(link.condition) for link in links)
        return exp.Exists(this=rows.where(syntax.all_of(tests), copy=False))

    @cached_property
    def unfiltered(self) -> exp.Expr | None:
        """The joined subquery without the conditions that choose who is in it, if it has any."""
        return unfiltered(aliased(self.stage.added[-1]), self.traced.space.query)

    @property
    def _visible(self) -> list[Item]:
        items = list(self.traced.items)
        is_in_where = any(link.in_where for link in self.stage.links)
        if is_in_where or not self.stage.as_written:
            return items
        return items[: items.index(self.written) + 1]

    def _reads(self, link: Link) -> frozenset[Item]:
        return owners(link.condition, self._visible)

    def _own_columns(self, value: exp.Expr) -> Iterator[exp.Column]:
        for node in own_nodes(value):
            if (
                isinstance(node, exp.Column)
                and column_owner(node, self._visible) in self.stage.added
            ):
                yield node

    def _qualified(self, value: exp.Expr) -> exp.Expr:
        tree = exp.Paren(this=value.copy())
        for node in own_nodes(tree):
            is_bare = isinstance(node, exp.Column) and not node.table
            if is_bare and (item := column_owner(node, self._visible)):  # type: ignore[arg-type]
                node.set("table", syntax.identifier(item.alias))
        qualified: exp.Expr = tree.this.pop()
        return qualified


def aliased(item: Item) -> exp.Expr:
    """A copy of the item's node. A subquery with no name gets one, for conditions to refer to."""
    node = item.node.copy()
    if isinstance(node, exp.Subquery) and item.relation and not node.alias:
        node.set("alias", exp.TableAlias(this=syntax.identifier(item.alias)))
    return node
