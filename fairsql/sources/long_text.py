"""Columns of long text, which take most of a table's memory, and which many jobs never use.

A job's tables hold a short fingerprint in place of each value of such a column, or else nothing.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.sources.catalog import Table
from fairsql.sources.read_calls import projection
from fairsql.sql import syntax

# No name, code or address is so long on average.
LONG_BYTES = 256
# Less than this costs too little to be worth a thought.
_LEAST_TOTAL_BYTES = 8_000_000
_FINGERPRINT = "CASE WHEN $x IS NOT NULL THEN 'text ' || CAST(hash($x) AS VARCHAR) END"
_ROWS_DIFFER = "SELECT count(*) = count(DISTINCT hash(*COLUMNS(*))) FROM $table"


def none_skipped(_: str) -> bool:
    return False


@dataclass(frozen=True)
class LongText:
    """One table's columns of long text. `is_blank` gives the `skipped` not even a fingerprint."""

    held: frozenset[str] = frozenset()
    skipped: frozenset[str] = frozenset()
    is_blank: bool = False

    @classmethod
    def of(cls, lengths: Mapping[str, float], rows: float, may_skip: Callable[[str], bool]) -> Self:
        """`lengths` are the text columns' mean bytes. Like `rows`, they may be estimates."""
        least = max(LONG_BYTES, _LEAST_TOTAL_BYTES / max(1, rows))
        long = frozenset(name for name, length in lengths.items() if length >= least)
        skipped = frozenset(filter(may_skip, long))
        return cls(long - skipped, skipped)

    def loaded(self, rows: exp.Query) -> exp.Query:
        """What the engine is to hold of these rows."""
        if not self.skipped:
            return rows
        pattern = "CAST(NULL AS VARCHAR)" if self.is_blank else _FINGERPRINT
        values = {name: syntax.fill(pattern, x=syntax.column(name)) for name in self.skipped}
        return projection(syntax.subquery(rows, "whole"), values)

    def noted(self, engine: Engine, table: Table) -> Table:
        if self.held:
            engine.long_text[table.name] = self.held
        return replace(table, skipped=self.skipped, is_skipped_blank=self.is_blank)


def needs_fingerprints(engine: Engine, table: Table, tables: Iterable[Table]) -> bool:
    """Whether its blank columns could tell its rows apart, or be compared with another table's."""
    if not table.skipped or not table.is_skipped_blank:
        return False
    if any(
        other.skipped or other.name in engine.long_text for other in tables if other is not table
    ):
        return True
    return not engine.fetch(syntax.fill_query(_ROWS_DIFFER, table=syntax.table(table.name)))[0][0]
