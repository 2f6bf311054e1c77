"""Apply a saved plan to frames again and again, with no start-up and no compiling each time."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.fitted.apply.applying import batch_sql, explained
from fairsql.fitted.apply.batch_sql import BatchSQL
from fairsql.fitted.apply.new_sources import load_batch
from fairsql.fitted.saved_plan import SavedPlan
from fairsql.fitted.vetting import sql_text
from fairsql.sources.formats.frames import is_frame
from fairsql.sources.formats.spark_frames import is_spark

if TYPE_CHECKING:
    import pyarrow as pa

# Missing values change a small frame's types, so a wide one has a great many shapes.
_SHAPES_KEPT = 64
_thread = threading.local()


class QuickRows:
    def __init__(self, plan: SavedPlan) -> None:
        self._plan = plan
        self._compiled: dict[object, tuple[BatchSQL, str]] = {}

    def rows(self, sources: object) -> pa.Table | None:
        """None unless the sources are a frame in memory, or a dict of them."""
        frames = sources.values() if isinstance(sources, Mapping) else [sources]
        if not all(is_frame(frame) and not is_spark(frame) for frame in frames):
            return None
        engine = _engine()
        try:
            catalog, _ = load_batch(self._plan, sources, engine)
            shape = tuple((t.name, t.columns, *t.renamed.items()) for t in catalog.tables.values())
            if (compiled := self._compiled.get(shape)) is None:
                if len(self._compiled) >= _SHAPES_KEPT:
                    self._compiled.clear()
                sql = batch_sql(self._plan, catalog)
                compiled = self._compiled[shape] = sql, sql_text(sql.rows())
            with explained(engine, compiled[0]):
                return engine.fetch_arrow(exp.Subquery(this=exp.Var(this=compiled[1])))
        finally:
            for table in self._plan.tables:
                engine.drop(table.name)


def _engine() -> DuckDBEngine:
    """One for each thread, empty between calls. A forked process must not use its parent's."""
    engines: dict[int, DuckDBEngine] = vars(_thread).setdefault("engines", {})
    if os.getpid() not in engines:
        engines[os.getpid()] = DuckDBEngine()
    return engines[os.getpid()]
