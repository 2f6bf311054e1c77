"""A FROM clause in which the joins keep everyone, and pair rows on whole keys."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.ledger.query.from_clause import Item, Link, own_links
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.joined_table import JoinedTable, aliased
from fairsql.ledger.query.mending.mends import Changes, Mends, Tests, UnmendableError
from fairsql.ledger.query.mending.picked_rows import PickedRows
from fairsql.ledger.query.mending.same_columns import KeySubstitutes
from fairsql.ledger.query.select_parts import AFTER_WHERE, without
from fairsql.sql import syntax


class MendedJoins:
    """With `spells_out`, every USING becomes an ON.

    Attributes:
        outer: The joins that are made outer.
        order: The tables. The people's comes first where the leading inner joins are mended.
        clauses: The JOIN of each table but the first.
        for_where: The conditions of joins that the WHERE is to hold.
        exclusions: Further ones, which are written for the outer joins already.
    """

    def __init__(
        self, traced: InstrumentedSelect, joins: Sequence[JoinedTable], mends: Mends,
        spells_out: bool,
    ) -> None:  # fmt: skip
        self.traced, self.joins, self.mends, self.spells_out = traced, joins, mends, spells_out
        self.picked = PickedRows(traced, joins)
        self.outer: list[JoinedTable] = []
        # For each mended join that picks among an earlier table's rows, that table.
        self._picking: dict[JoinedTable, JoinedTable] = {}
        for join in reversed(joins):
            is_asked = join.stage.place in mends.joins or join in self._picking.values()
            if is_asked and join.outer_side:
                self.outer.insert(0, join)
                if not mends.lifts_all and (table := self.picked.by_join(join)):
                    self._picking[join] = table
        self.keys = KeySubstitutes(traced, spells_out)
        self.changes = Changes()
        self.for_where: list[exp.Expr] = []
        self.exclusions: list[exp.Expr] = []
        free = [join for join in joins if not join.stage.as_written]
        self._reordered = free if any(join in self.outer for join in free) else []
        self.order = list(traced.items)
        if self._reordered:
            self.order[: len(free) + 1] = [traced.holder, *(join.written for join in free)]
        self.clauses = {item: self._as_written(item) for item in self.order[1:]}
        for join in joins:
            self._mend(join)
        if branches := mends.other_branches.get(traced.select.meta["place"]):
            self._keep_from_repeating(branches)

    def write(self, select: exp.Select) -> None:
        # The last first, so that each test takes in those of the tables after it.
        for join, table in self._picking.items():
            matches = syntax.select([syntax.literal(1)], aliased(join.written))
            matches.where(self._left_join(join).args["on"].copy(), copy=False)
            self.add_to_on(table, exp.Exists(this=matches))
        for item, clause in self.clauses.items():
            clause.set("this", aliased(item))
            if self.outer and not any(map(clause.args.get, ("on", "using", "method", "side"))):
                # A comma would hide the tables before it from the outer joins after it.
                clause.set("kind", "CROSS")
        select.set("from_", exp.From(this=aliased(self.order[0])))
        select.set("joins", list(self.clauses.values()))

    def add_to_on(self, join: JoinedTable, condition: exp.Expr) -> None:
        self._left_join(join).on(_without_places(condition), copy=False)

    def _left_join(self, join: JoinedTable) -> exp.Join:
        clause = self.clauses[join.written]
        if clause.side != "LEFT" or clause.method or not clause.args.get("on"):
            raise UnmendableError("only the ON of a left join can pick among a person's rows")
        return clause

    def _as_written(self, item: Item) -> exp.Join:
        clause = item.join.copy() if item.join else exp.Join()
        if self.spells_out and (clause.args.get("using") or clause.method == "NATURAL"):
            links = own_links(self.traced.items, self.traced.items.index(item))
            if clause.side in ("RIGHT", "FULL") or clause.method == "ASOF" or not links:
                raise UnmendableError("its USING has no equal as an ON")
            clause.set("using", None)
            clause.set("method", None)
            clause.set("on", syntax.all_of(link.condition for link in links))
        return clause

    def _mend(self, join: JoinedTable) -> None:
        place = join.stage.place
        if self.mends.lifts_all and join.written.is_filter and len(join.stage.added) == 1:
            test = self.keys.applied(join.has_match())
            test = exp.Not(this=test) if self.clauses.pop(join.written).kind == "ANTI" else test
            self.changes.lifted[place] = Tests(test, test, test)
        elif place in self.mends.joins and self._is_needless(join):
            del self.clauses[join.written]
            self.changes.words[place] = f"Leave it out, to keep those with no row in {join.name}."
        elif join in self.outer or join in self._reordered:
            self.clauses[join.written] = self._rebuilt(join)
        else:
            self.for_where += (link.condition for link in join.stage.links if link.in_where)
            if join.stage.as_written and (on := self.clauses[join.written].args.get("on")):
                self.clauses[join.written].set("on", self.keys.applied(on))
        if join in self.outer:
            self.keys.add(join)
            self._keep_filtered_out(join)
            words = f"A {join.outer_side} JOIN keeps the rows that have no match in {join.name}."
            if table := self._picking.get(join):
                words = (
                    f"A LEFT JOIN keeps the people who have no match in {join.name}, and an EXISTS "
                    f"keeps it picking the same rows of {table.name}."
                )
            self.changes.words[place] = words
        if place in self.mends.keys:
            self._complete_key(place, self.traced.rest_of_key[place])

    def _is_needless(self, join: JoinedTable) -> bool:
        return join.only_asks_for_a_row and not self.picked.by_join(join)

    def _rebuilt(self, join: JoinedTable) -> exp.Join:
        side, moved = join.outer_side if join in self.outer else None, []
        if side in ("LEFT", "RIGHT"):
            # In an outer join's ON, these would keep nobody out.
            picking_people = join.on_itself if join.on_itself and not join.is_to_many else []
            moved = [*join.on_others, *picking_people]
        links = [link for link in join.stage.links if link not in moved]
        later = self.joins[self.joins.index(join) + 1 :]
        is_moving = moved or any(link.in_where for link in links)
        if is_moving and any(each.side in ("RIGHT", "FULL") for each in later):
            raise UnmendableError("a condition cannot be moved past a right join")
        self.for_where += (link.condition for link in moved)
        is_as_of = join.written.join is not None and join.written.join.method == "ASOF"
        clause = exp.Join(side=side, method="ASOF" if is_as_of else None)
        shared = [link.shared for link in links if link.shared]
        if links and len(shared) == len(links) and (is_as_of or not self.spells_out):
            clause.set("using", list(map(syntax.identifier, shared)))
        elif shared and not self.spells_out:
            raise UnmendableError("a USING cannot hold another condition")
        elif links:
            clause.set("on", syntax.all_of(self.keys.applied(link.condition) for link in links))
        return clause

    def _keep_filtered_out(self, join: JoinedTable) -> None:
        """Keep out those whose one row a joined subquery has filtered away."""
        is_picking = join.outer_side == "LEFT" and join.unfiltered and not join.is_to_many
        if is_picking and not self.mends.lifts_all:
            unseen = exp.Not(this=join.has_match(before_filters=True))
            self._only_if(self.keys.applied(unseen), [join])

    def _keep_from_repeating(self, branches: Sequence[InstrumentedSelect]) -> None:
        """Bring back only those whom no other branch of the union has."""
        holder = self.traced.holder
        sides = (other for join in self.outer for _, other in join.keys)
        keys = [key for key in sides if isinstance(key, exp.Column) and key.table == holder.alias]
        if not keys or any(branch.holder.relation is not holder.relation for branch in branches):
            raise UnmendableError("nothing tells who is in the other branches")
        alias, unseen = self.traced.space.names.new("other"), []
        for branch in branches:
            theirs = without(branch.select, "expressions", *AFTER_WHERE, "limit", "offset")
            theirs.set("expressions", [syntax.column(keys[0].name, branch.holder.alias)])
            rows = syntax.select([syntax.literal(1)], syntax.subquery(theirs, alias))
            same = syntax.equal(syntax.column(keys[0].name, alias), keys[0].copy())
            unseen.append(exp.Not(this=exp.Exists(this=rows.where(same, copy=False))))
        self._only_if(syntax.all_of(unseen), self.outer)

    def _only_if(self, condition: exp.Expr, joins: Sequence[JoinedTable]) -> None:
        """Let a row that lacks a match in these joins through only on a condition."""
        matched = syntax.all_of(syntax.not_null(join.marker.copy()) for join in joins)
        self.exclusions.append(syntax.any_of([matched, _without_places(condition)]))
        self.exclusions[-1].meta["place"] = joins[0].stage.place

    def _complete_key(self, place: int, missing: Sequence[Link]) -> None:
        last = max((item for link in missing for item in link.items), key=self.order.index)
        clause, names = self.clauses[last], [link.shared or "" for link in missing]
        if clause.args.get("using"):
            clause.set("using", [*clause.args["using"], *map(syntax.identifier, names)])
        elif clause.args.get("on"):
            clause.on(*(link.condition.copy() for link in missing), copy=False)
        else:
            self.for_where += (link.condition for link in missing)
        self.changes.words[place] = f"Join on {listing(names)} as well."


def _without_places(condition: exp.Expr) -> exp.Expr:
    """Changed in place, so that the queries in it are not taken for the user's own."""
    for copied in condition.find_all(exp.Select, exp.Union):
        copied.meta.pop("place", None)
    return condition
