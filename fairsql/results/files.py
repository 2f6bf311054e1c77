"""The names of a saved result's files, and how to write each kind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.sql import syntax
from fairsql.sql.script import SourceTable

# Writes one file at the path that it is given.
Writer: TypeAlias = Callable[[Path], object]

SUMMARY = "summary.json"
REPORT = "report.html"
JOB = "job.toml"
# Where the job goes when `JOB` is the user's own and is the one being run.
RESOLVED_JOB = "job.resolved.toml"
DATA = "data.parquet"
SCRIPT = "plan.sql"
HOLDOUT = "holdout.parquet"
HOLDOUT_SCRIPT = "holdout.sql"
PLAN = "plan.json"
TRANSFORM_SCRIPT = "transform.sql"
REPAIR_SCRIPT = "repair.sql"
SURPLUS = "surplus.parquet"
COPY_SUFFIX = ".source.parquet"


def text_writer(text: str) -> Writer:
    return partial(Path.write_bytes, data=text.encode(errors="backslashreplace"))


def rows_writer(engine: Engine, rows: exp.Query) -> Writer:
    return partial(engine.write_parquet, rows.copy())


def table_writer(engine: Engine, table: SourceTable) -> Writer:
    """A table that is needed only for its number of rows gets one empty column."""
    values: list[exp.Expr] = [syntax.column(column.name) for column in table.columns]
    blank = syntax.named(syntax.cast(exp.Null(), "VARCHAR"), "row")
    return rows_writer(engine, syntax.select(values or [blank], table.name))
