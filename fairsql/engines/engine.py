"""What every stage may ask of an engine."""

from __future__ import annotations

import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from sqlglot import exp

from fairsql.engines.spark_sessions import active_session
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.dialects.dialect import Dialect

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

Row: TypeAlias = tuple[Any, ...]
_T = TypeVar("_T")


class Engine(ABC):
    """Runs sqlglot trees. It may change a tree that it is given, so pass a copy to keep one.

    Attributes:
        long_text: By table, the columns of long text that it holds. They are worth not copying.
        counted: By table and column, the figures (`sql/column_figures.py`) that loading it gave.
    """

    dialect: Dialect

    def __init__(self) -> None:
        self.long_text: dict[str, frozenset[str]] = {}
        self.counted: dict[str, Mapping[str, Row]] = {}
        self._numbers = itertools.count(1)
        self._open_scopes = 0
        self._turn = threading.RLock()

    @abstractmethod
    def fetch(self, query: exp.Query) -> list[Row]:
        """A small answer, as Python values."""

    @abstractmethod
    def fetch_arrow(self, query: exp.Query) -> pa.Table: ...

    @abstractmethod
    def describe(self, query: exp.Query) -> tuple[Column, ...]:
        """The columns that the query would give, without running it."""

    @abstractmethod
    def materialise(self, query: exp.Query, purpose: str, *, in_order: bool = True) -> str:
        """Keep the query's rows in a scratch table, and return its name."""

    def view(self, query: exp.Query, purpose: str) -> str:
        """`materialise`, for a query that is cheaper to run at each use than to keep.

        It must only pick from tables, which must outlast it.
        """
        return self.materialise(query, purpose, in_order=False)

    @abstractmethod
    def store(self, name: str, rows: pa.Table) -> None:
        """Keep small Arrow data as the table `name`, in place of any earlier one."""

    @abstractmethod
    def drop(self, name: str) -> None: ...

    @abstractmethod
    def write_parquet(self, query: exp.Query, path: Path) -> None: ...

    @abstractmethod
    def pure_functions(self) -> Mapping[str, bool]:
        """The built-in functions that only compute a value, and whether each is an aggregate."""

    @abstractmethod
    def release(self) -> None:
        """Free what is cached on a cluster. The tables can still be read."""

    def close(self) -> None:
        self.release()

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Keep other threads out, and leave nothing cached when the outermost such block ends."""
        with self._turn:
            self._open_scopes += 1
            try:
                yield
            finally:
                self._open_scopes -= 1
                if not self._open_scopes:
                    self.release()

    def fetch_many(self, queries: Iterable[exp.Query], *, at_once: int = 48) -> Iterator[Row]:
        """The rows of many small queries of one shape, in no particular order.

        They run as unions of `at_once`, since planning a longer one costs more than linear time.
        """
        waiting = iter(queries)
        while batch := list(itertools.islice(waiting, at_once)):
            yield from self.fetch(syntax.union_all(batch))

    @contextmanager
    def side_by_side(self, tasks: Sequence[Callable[[Engine], _T]]) -> Iterator[Iterator[_T]]:
        """The tasks' results, in order. An engine may run several at once."""
        yield (task(self) for task in tasks)

    def upload(self, rows: pa.Table, purpose: str) -> str:
        """Keep small Arrow data in a scratch table, and return its name."""
        name = self.scratch_name(purpose)
        self.store(name, rows)
        return name

    def to_spark(self, query: exp.Query) -> DataFrame:
        """The query's rows, in the user's Spark session."""
        return active_session().createDataFrame(self.fetch_arrow(query))

    def scratch_name(self, purpose: str) -> str:
        return f"fairsql {purpose} #{next(self._numbers)}"
