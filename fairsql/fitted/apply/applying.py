"""Run a saved plan over loaded tables, and name the cause if their rows break it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from fairsql.core.progress import stage
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.engines.engine import Engine
from fairsql.errors import EngineError, JoinError, SourceError
from fairsql.fitted.apply.batch import batch_of
from fairsql.fitted.apply.batch_sql import BatchSQL
from fairsql.fitted.apply.conforming import ERROR_MARK
from fairsql.fitted.saved_plan import SavedPlan
from fairsql.sources.catalog import Catalog
from fairsql.sources.scan_order import in_scan_order
from fairsql.sql import syntax


@dataclass(frozen=True, eq=False)
class Run:
    """`table` has the rows, new ones in order. `unbinned` names its columns of binned values."""

    engine: Engine
    sql: BatchSQL
    table: str
    rows: int
    unbinned: Mapping[str, str]


def batch_sql(plan: SavedPlan, catalog: Catalog, *, is_training: bool = False) -> BatchSQL:
    clean = [name for name, table in catalog.tables.items() if table.parsers or is_training]
    return BatchSQL(plan, batch_of(plan, catalog.tables), catalog.engine.dialect, clean)


def unbinned_names(sql: BatchSQL) -> dict[str, str]:
    names = syntax.Names([*(each.name for each in sql.plan.attributes), *sql.plan.order])
    binned = (each.name for each in sql.attributes if each.range is not None)
    return {name: names.new(f"{name} (unbinned)") for name in binned}


@stage("Running the plan")
def run_plan(plan: SavedPlan, catalog: Catalog) -> Run:
    engine, sql = catalog.engine, batch_sql(plan, catalog)
    unbinned = unbinned_names(sql)
    query = sql.rows({own: syntax.column(name, plan.last_step) for name, own in unbinned.items()})
    if isinstance(engine, DuckDBEngine) and sql.is_row_by_row:
        # DuckDB scans a table in its order, so the rows need neither a sort nor a second copy.
        query.set("order", None)
        table = engine.view(in_scan_order(query), "new rows")
    else:
        with explained(engine, sql):
            table = engine.materialise(query, "new rows")
    ((rows,),) = engine.fetch(syntax.select([syntax.count_rows()], table))
    return Run(engine, sql, table, rows, unbinned)


@contextmanager
def explained(engine: Engine, sql: BatchSQL) -> Iterator[None]:
    try:
        yield
    except EngineError as first:
        error = first
        # The engine may have met a bad value in a cast, before the check that would name it.
        if ERROR_MARK not in str(error) and sql.plan.assumptions:
            try:
                engine.fetch(sql.checks(sql.plan.assumptions))
            except EngineError as checked:
                error = checked
        _, is_own, message = str(error).partition(ERROR_MARK)
        if not is_own:
            raise SourceError(f"The plan failed on the new rows. {first}") from first
        message = message.partition(" SQLSTATE")[0]
        keys = (each.message for each in sql.plan.assumptions if each.about == "key")
        raise (JoinError if message.startswith(tuple(keys)) else SourceError)(message) from None
