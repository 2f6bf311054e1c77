"""Columns of long text, which take most of a table's memory, and which many jobs never use.

A job's tables hold a short fingerprint in place of each value of such a column, or else nothing.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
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
# trim() is slow, and reads the whole text.
_TRIMMED = "CASE WHEN '' IN (trim(left($x, 1)), trim(right($x, 1))) THEN trim($x) ELSE $x END"
# The first hash is of the text as the loosest join compares it.
_MARK = f"concat('text', hash(lower({_TRIMMED})), ' ', hash($x))"
_FINGERPRINT = f"CASE WHEN $x IS NOT NULL THEN {_MARK} END"
_ROWS_DIFFER = "SELECT count(*) = count(DISTINCT hash(*COLUMNS(*))) FROM $table"
_SKIPPED = "SELECT $name AS name, $x AS mark, false AS held FROM $table WHERE $x IS NOT NULL"
_HELD = f"SELECT $name, {_FINGERPRINT}, true FROM $table WHERE strlen($x) > {LONG_BYTES // 2}"
_SHARED_UNSEEN = """
SELECT 1 FROM $texts GROUP BY split_part(mark, ' ', 1)
HAVING min(name) < max(name) AND NOT bool_and(held) AND (bool_or(held) OR min(mark) < max(mark))
LIMIT 1
"""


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
    others = [other for other in tables if other is not table]
    if any(other.skipped or other.name in engine.long_text for other in others):
        return True
    if any(engine.fetch(texts.limit(1)) for texts in _held_texts(others)):
        return True
    return not engine.fetch(syntax.fill_query(_ROWS_DIFFER, table=syntax.table(table.name)))[0][0]


def hides_shared_text(engine: Engine, tables: Collection[Table]) -> bool:
    """Whether two tables share a text, and so may join on it, though no fingerprint shows it."""
    skipping = [table for table in tables if table.skipped and not table.is_skipped_blank]
    if not skipping or len(tables) < 2:
        return False
    parts = [_texts(_SKIPPED, table, name) for table in skipping for name in table.skipped]
    listed = syntax.subquery(syntax.union_all([*parts, *_held_texts(tables)]), "texts")
    return bool(engine.fetch(syntax.fill_query(_SHARED_UNSEEN, texts=listed)))


def _held_texts(tables: Iterable[Table]) -> Iterator[exp.Query]:
    """For each column of text, the values that could be among those of long text."""
    for table in tables:
        for column in table.columns:
            if column.type == "VARCHAR" and column.name not in table.skipped:
                yield _texts(_HELD, table, column.name)


def _texts(pattern: str, table: Table, column: str) -> exp.Query:
    source, name = syntax.table(table.name), syntax.literal(table.name)
    return syntax.fill_query(pattern, table=source, name=name, x=syntax.column(column))
