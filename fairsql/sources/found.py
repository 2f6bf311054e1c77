"""Tables that are known to exist but not yet loaded, and their names."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.sources.catalog import Table
from fairsql.sql import syntax


@dataclass(frozen=True)
class Found:
    """`read` loads the table under a name.

    Attributes:
        names: The name it wants, then longer ones for when another table wants the same.
        place: The same for two entries that are one table.
        is_independent: It shares no connection with another table, so both can be read at once.
    """

    names: tuple[str, ...]
    origin: str
    read: Callable[[DuckDBEngine, str], Table]
    place: object = None
    is_independent: bool = False


def table_names(tables: Sequence[Found]) -> list[str]:
    """A name for each table. Those that clash all take the first longer name that parts them."""
    wanted = Counter(table.names[0].lower() for table in tables)
    names = [table.names[0] for table in tables]
    for clashing in (name for name, count in wanted.items() if count > 1):
        rivals = {i: t.names for i, t in enumerate(tables) if t.names[0].lower() == clashing}
        choices = (
            {i: options[min(length, len(options) - 1)] for i, options in rivals.items()}
            for length in range(max(map(len, rivals.values())))
        )
        best = max(choices, key=lambda choice: len({name.lower() for name in choice.values()}))
        for i, name in best.items():
            names[i] = name
    taken = syntax.Names()
    return [taken.new(name) for name in names]
