"""A callable as a source: it is asked for the next `n` rows, and every row it gives is kept."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from fairsql.errors import FairSQLError
from fairsql.tailoring.arrays import Integers
from fairsql.tailoring.replies import as_table, is_lazy, stacked
from fairsql.tailoring.stocks import Delivery

# From a feed's name, its earlier replies and a new one, to the new rows' cells and entities.
Label: TypeAlias = Callable[[str, list[pa.Table], pa.Table], tuple[Integers, Integers | None]]


class FeedFailure(Exception):
    """A callable raised, or its rows cannot be used. With no source, the run itself failed."""

    def __init__(self, source: str | None) -> None:
        super().__init__(source)
        self.source = source


class Feed:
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
        self._earlier_draws = earlier_draws
        self._replies: list[pa.Table] = []
        # The rows asked for with each reply. None marks the earlier run's.
        self._asked: list[int | None] = []
        self._unread: list[tuple[int, Any]] = []
        if earlier is not None and len(earlier):
            self._replies, self._asked = [earlier], [None]

    @property
    def draws(self) -> int:
        """A reply that is longer than was asked for is kept, but only the order is charged."""
        pairs = zip(self._asked, self._replies, strict=False)
        return self._earlier_draws + sum(min(asked or 0, len(reply)) for asked, reply in pairs)

    @property
    def taken(self) -> int:
        return sum(map(len, self._replies))

    def draw(self, rows: int) -> Delivery:
        assert self._function is not None
        count = len(self._replies)
        try:
            with suppress(StopIteration):
                self._ask(self._function, rows)
            self._read()
            if len(self._replies) == count:
                self.is_dry = True
                return Delivery(0, np.empty(0, int))
            reply = self._replies[-1]
            return Delivery(min(rows, len(reply)), *self._label(self.name, self._replies, reply))
        except (Exception, SystemExit) as error:
            raise FeedFailure(self.name) from error

    def delivered(self) -> Delivery:
        rows = stacked(self._replies)
        return Delivery(self.draws, *self._label(self.name, [rows], rows))

    def rows(self) -> pa.Table | None:
        """Every row so far, even of a reply that an error or an interrupt cut short."""
        with suppress(FairSQLError, pa.ArrowException):
            self._read()
        return stacked(self._replies) if self._replies else None

    def _ask(self, function: Callable[[int], Any], rows: int) -> None:
        self._unread.append((rows, function(rows)))
        if is_lazy(reply := self._unread[-1][1]):
            yielded: list[Any] = []
            self._unread[-1] = rows, yielded
            for row in reply:
                yielded.append(row)
                if len(yielded) == rows:
                    break

    def _read(self) -> None:
        if self._unread:
            asked, reply = self._unread[0]
            if len(table := as_table(reply)):
                # One statement, so that an interrupt finds the reply in exactly one of the lists.
                self._asked, self._replies, self._unread = (
                    [*self._asked, asked],
                    [*self._replies, table],
                    [],
                )
            self._unread = []
