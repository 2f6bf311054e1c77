"""A callable as a source: it is asked for the next `n` rows, and every row it gives is kept."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from fairsql.core.arrays import Ints
from fairsql.errors import FairSQLError
from fairsql.tailoring.providers.replies import as_table, is_lazy, stacked
from fairsql.tailoring.providers.samplers import Delivery

# From a source's name, a reply and the earlier ones, latest first, to its rows' cells and entities.
Label: TypeAlias = Callable[[str, pa.Table, Iterable[pa.Table]], tuple[Ints, Ints | None]]


class Keeper(Protocol):
    """Where rows are put as soon as they are paid for."""

    def add_reply(self, source: str, rows: pa.Table, paid: int) -> None: ...

    def add_row(self, source: str, row: object) -> None: ...


class CallableError(Exception):
    """A callable raised, or its rows cannot be used. With no source, the run itself failed."""

    def __init__(self, source: str | None) -> None:
        super().__init__(source)
        self.source = source


class CallableSampler:
    """With no function, it stands for the rows that an earlier run bought from one."""

    def __init__(
        self,
        name: str,
        function: Callable[[int], Any] | None,
        label: Label,
        earlier: pa.Table | None = None,
        earlier_draws: int = 0,
    ) -> None:
        self.name, self._function, self._label = name, function, label
        self.is_dry = function is None
        self.keeper: Keeper | None = None
        self._earlier_draws = earlier_draws
        # The rows ordered in this run with each reply. A reply is listed before it is looked at,
        # so only the last can be anything but a table.
        self._replies: list[tuple[int, Any]] = [] if earlier is None else [(0, earlier)]

    @property
    def draws(self) -> int:
        """A reply that is longer than the order is kept, but only the order is charged."""
        self._read_last()
        return self._earlier_draws + sum(min(order, len(reply)) for order, reply in self._replies)

    @property
    def taken(self) -> int:
        self._read_last()
        return sum(len(reply) for _, reply in self._replies)

    def draw(self, rows: int) -> Delivery:
        assert self._function is not None
        try:
            reply = self._ask(self._function, rows)
            if not len(reply):
                self.is_dry = True
                return Delivery(0, np.empty(0, int))
            earlier = (table for _, table in islice(reversed(self._replies), 1, None))
            return Delivery(min(rows, len(reply)), *self._label(self.name, reply, earlier))
        except (Exception, SystemExit) as error:
            raise CallableError(self.name) from error

    def delivered(self) -> Delivery:
        rows = self.rows()
        assert rows is not None
        return Delivery(self.draws, *self._label(self.name, rows, ()))

    def rows(self) -> pa.Table | None:
        """Every row so far, even of a reply that an error or an interrupt cut short."""
        return stacked([reply for _, reply in self._replies if len(reply)]) if self.taken else None

    def _ask(self, function: Callable[[int], Any], rows: int) -> pa.Table:
        try:
            self._replies.append((rows, function(rows)))
        except StopIteration:
            return as_table(None)
        if was_lazy := is_lazy(lazy := self._replies[-1][1]):
            yielded: list[Any] = []
            self._replies[-1] = rows, yielded
            for row in islice(lazy, rows):
                yielded.append(row)
                if self.keeper:
                    self.keeper.add_row(self.name, row)
        table = as_table(self._replies[-1][1])
        self._replies[-1] = rows, table
        if self.keeper and len(table) and not was_lazy:
            self.keeper.add_reply(self.name, table, min(rows, len(table)))
        return table

    def _read_last(self) -> None:
        if self._replies:
            order, reply = self._replies[-1]
            try:
                self._replies[-1] = order, as_table(reply)
            except (FairSQLError, pa.ArrowException, TypeError):
                self._replies.pop()  # It holds no rows, which `draw` has reported.
