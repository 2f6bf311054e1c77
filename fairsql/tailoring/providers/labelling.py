"""Tell the cell and entity of each row that a callable gives, as the script later will."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from fairsql.core.arrays import Ints
from fairsql.core.values import as_text, plain_number
from fairsql.engines.engine import Engine
from fairsql.sources.catalog import Table
from fairsql.sql import syntax
from fairsql.sql.group_keys import text_of
from fairsql.tailoring.cells import Cells
from fairsql.tailoring.providers.common_columns import ColumnMatcher
from fairsql.tailoring.providers.ranking import WorkingColumns, offered
from fairsql.tailoring.providers.replies import stacked

# A callable's columns are matched on its latest replies, up to about this many rows.
_EVIDENCE_ROWS = 1_000


def hold(engine: Engine, name: str, rows: pa.Table) -> Table:
    """Make a callable's rows a table under its name, in place of any earlier one."""
    engine.store(name, rows)
    columns = engine.describe(syntax.select([exp.Star()], name))
    return Table(name, columns, len(rows), origin="the rows that its function returned")


class Labeller:
    """Asks the engine only about a reply that holds something new, or needs matching."""

    def __init__(
        self,
        matcher: ColumnMatcher,
        tables: Mapping[int, Table],
        cells: Cells,
        key: Sequence[str],
        table_keys: Sequence[tuple[Any, ...]],
    ) -> None:
        self._matcher, self._tables, self._cells, self._key = matcher, tables, cells, key
        self._is_literal = all(map(matcher.is_literal, matcher.needed))
        # What a value in a column of the attribute's own name has been found to become.
        self._settled: dict[str, dict[str | None, str | None]] = {
            name: {None: None} | {value: value for value in named}
            for name, named in matcher.named_values.items()
        }
        self._entities = {_identity(key): n for n, key in enumerate(table_keys) if None not in key}
        self._next_entity = len(table_keys)

    def __call__(
        self, source: str, reply: pa.Table, earlier: Iterable[pa.Table]
    ) -> tuple[Ints, Ints | None]:
        attributes = self._cells.attributes
        is_direct = self._is_literal and set(self._matcher.needed) <= set(reply.column_names)
        if is_direct:
            coded = [_coded(reply[name]) for name in attributes]
            pairs = list(zip(attributes, coded, strict=True))
            if not all(self._settled[name].keys() >= set(texts) for name, (texts, _) in pairs):
                aligned = self._aligned(source, reply, earlier)
                for name in attributes:
                    become = zip(_texts(reply[name]), aligned[name].to_pylist(), strict=True)
                    self._settled[name].update(become)
            coded = [([self._settled[name][t] for t in texts], at) for name, (texts, at) in pairs]
        else:
            reply = self._aligned(source, reply, earlier)
            coded = [_coded(reply[name]) for name in attributes]
        return self._cells_of(coded), self._entities_of(reply) if self._key else None

    def _aligned(self, source: str, reply: pa.Table, earlier: Iterable[pa.Table]) -> pa.Table:
        """The reply's group and key attributes as text, after matching beside the tables."""
        latest, rows_in_all = [reply], len(reply)
        for table in earlier:
            if rows_in_all >= _EVIDENCE_ROWS:
                break
            latest.append(table)
            rows_in_all += len(table)
        evidence = stacked(latest[::-1])
        engine, needed = self._matcher.engine, self._matcher.needed
        common = self._matcher.matched([*self._tables.values(), hold(engine, source, evidence)])
        rows = offered(common, [(0, source)], needed, WorkingColumns.beside(common), numbered=False)
        texts = [syntax.named(text_of(name), name) for name in needed]
        aligned = engine.fetch_arrow(syntax.select(texts, syntax.subquery(rows, "offered")))
        return aligned.slice(len(evidence) - len(reply))

    def _cells_of(self, coded: Sequence[tuple[Sequence[str | None], Ints]]) -> Ints:
        groups: list[tuple[str | None, ...]] = [(text,) for text in coded[0][0]]
        codes = coded[0][1]
        for texts, places in coded[1:]:
            pairs, codes = np.unique(codes * np.int64(len(texts)) + places, return_inverse=True)
            groups = [(*groups[pair // len(texts)], texts[pair % len(texts)]) for pair in pairs]
        return np.array([self._cells.of(group) for group in groups], np.uint16)[codes]

    def _entities_of(self, reply: pa.Table) -> Ints:
        numbers = []
        for key in zip(*(_texts(reply[name]) for name in self._key), strict=True):
            number = self._next_entity
            if None not in key:
                number = self._entities.setdefault(_identity(key), number)
            self._next_entity += number == self._next_entity
            numbers.append(number)
        return np.array(numbers)


def _identity(key: Iterable[Any]) -> tuple[str, ...]:
    return tuple(map(plain_number, key))


def _texts(column: Any) -> list[str | None]:
    return [None if value is None else as_text(value) for value in column.to_pylist()]


def _coded(column: Any) -> tuple[list[str | None], Ints]:
    """A column's distinct values as text, and each row's place among them."""
    if pa.types.is_null(column.type):
        return [None], np.zeros(len(column), int)
    coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    return _texts(coded.dictionary), coded.indices.to_numpy()
