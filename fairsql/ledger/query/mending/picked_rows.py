"""Joins and conditions that say which of a person's several rows count.

In `people JOIN orders JOIN returns`, the last join picks the returned orders. Made outer, it would
let every order into `sum(amount)`, and so change the figures of people who were never missing.
"""

from collections.abc import Sequence
from functools import cached_property

from sqlglot import exp

from fairsql.ledger.query.from_clause import Item, column_owner
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.joined_table import JoinedTable
from fairsql.ledger.query.mending.same_columns import KeySubstitutes, outer_columns
from fairsql.ledger.query.select_parts import is_aggregate


class PickedRows:
    def __init__(self, traced: InstrumentedSelect, joins: Sequence[JoinedTable]) -> None:
        self._traced, self._joins = traced, joins
        # A key that equals the people's is about the person, whichever table it is read from.
        self._keys = KeySubstitutes(traced, qualifies=True)
        for join in joins:
            self._keys.add(join)

    def by_join(self, join: JoinedTable) -> JoinedTable | None:
        """The earlier table among whose rows it picks. None where it only adds columns to them."""
        earlier = self._joins[: self._joins.index(join)]
        table = self._last_of_several([link.condition for link in join.matching], earlier)
        if table is None or self._is_aggregated:
            return table
        # Where a key from those rows finds one row, any further condition is a test of them.
        own = [mine for mine, other in join.keys if self._read([other]) <= {*table.stage.added}]
        return table if len(own) < len(join.matching) and not join.repeats(own) else None

    def by_condition(self, condition: exp.Expr) -> JoinedTable | None:
        return self._last_of_several([condition], self._joins) if self._is_aggregated else None

    def _last_of_several(
        self, conditions: Sequence[exp.Expr], joins: Sequence[JoinedTable]
    ) -> JoinedTable | None:
        """The last table that they read of which a person may have several rows."""
        read = self._read(conditions)
        for place, join in reversed(list(enumerate(joins))):
            if read & {*join.stage.added} and not join.brings_people:
                links = [link.condition for link in join.matching]
                if join.is_to_many or self._last_of_several(links, joins[:place]):
                    return join
        return None

    def _read(self, values: Sequence[exp.Expr]) -> set[Item | None]:
        trees = (self._keys.applied(self._traced.spelt_out(value)) for value in values)
        columns = (column for tree in trees for column in outer_columns(tree))
        return {column_owner(column, self._traced.items) for column in columns}

    @cached_property
    def _is_aggregated(self) -> bool:
        """An inner query's rows may be added up by any query around it."""
        select = self._traced.select
        return any(
            map(is_aggregate, (self._traced.space.query if select.parent else select).walk())
        )
