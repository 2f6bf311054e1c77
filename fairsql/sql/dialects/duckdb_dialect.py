"""DuckDB's SQL, in which a script reads the files and databases themselves."""

import glob
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sqlglot import exp

from fairsql.core.paths import relative_path
from fairsql.errors import OptionError
from fairsql.sql import syntax
from fairsql.sql.dialects.dialect import Dialect
from fairsql.sql.inlining import with_few_steps
from fairsql.sql.parquet_types import is_fragile
from fairsql.sql.script import Script, SourceTable, Step
from fairsql.sql.source_checks import checking_steps, column_check

# `.ci/run` installs this release, and runs scripts in it. 1.1 lacks options of read_csv.
OLDEST_DUCKDB = "1.2.0"
FOLDER_VARIABLE = "fairsql_folder"

_Node = TypeVar("_Node", bound=exp.Expr)
_READ_COPY = "SELECT * FROM read_parquet($file, hive_partitioning = false)"
_IN_FOLDER = f"concat(getvariable('{FOLDER_VARIABLE}') || '/', $file)"
_NESTED = re.compile(r"^(STRUCT|MAP|UNION|VARIANT)|\]$")
_ZONED_VALUE = re.compile(r"timestamptz|timetz|time zone|%z", re.IGNORECASE)
_ZONED_CALL = re.compile(r"timezone|unixtotime|to_timestamp|current|now|today", re.IGNORECASE)


class DuckDBDialect(Dialect):
    name = syntax.DIALECT
    runs_in = "plain DuckDB"
    error_function = "error"
    checks_sources = True
    branches_on_types = True

    def write(self, script: Script, *, relative_to: Path | None = None) -> str:
        if any(table.on_cluster for table in script.tables):
            raise OptionError(
                "This result's sources are on Spark, where DuckDB cannot read them. Use "
                "dialect='spark', or run the job on files."
            )
        copies = {t.name: _copy_reader(t, file) for file, t in script.copied_tables.items()}
        setup = [syntax.fill("SET TimeZone = 'UTC'")] if _depends_on_time_zone(script) else []
        setup += (statement for table in script.tables for statement in table.setup)
        reading = [
            Step(t.name, _relocated(t.reader or copies[t.name], relative_to), t.comments)
            for t in script.tables
        ]
        steps, final = script.steps, script.final
        if script.checksums:
            setup += (column_check(t) for t in script.tables if t.reader and t.other_columns)
            # Each is now read twice, and only a scan is sure to give the rows in their order.
            reading = [replace(step, materialised=False) for step in reading]
            steps = (*steps, *checking_steps(script, script.checksums))
            passed = syntax.fill("(SELECT passed FROM $check)", check=syntax.table(steps[-1].name))
            final = final.where(passed)
        heading = (*script.heading, "", *_instructions(script, relative_to))
        own = [replace(step, query=step.query.copy()) for step in (*reading, *steps)]
        whole = replace(
            script, heading=heading, steps=tuple(with_few_steps(own, final)), final=final
        )
        return self._laid_out(whole, (_relocated(each, relative_to) for each in setup))


def _instructions(script: Script, relative_to: Path | None) -> Iterable[str]:
    oldest = "2.0" if any(map(_needs_duckdb_2, script.tables)) else OLDEST_DUCKDB
    yield f"The oldest DuckDB that such scripts are tested on is {oldest}."
    if relative_to or script.copied_tables:
        yield "Run it from the folder that its paths start in, or name that folder first:"
        yield f"SET VARIABLE {FOLDER_VARIABLE} = 'path/to/folder';"


def _needs_duckdb_2(table: SourceTable) -> bool:
    # Old releases print a list or a struct differently, which a checksum would see.
    is_nested = any(_NESTED.search(column.type) for column in table.columns)
    # They also take a step that reads a table of its own name for a circle.
    read = table.reader.find_all(exp.Table) if table.reader else ()
    return table.needs_duckdb_2 or is_nested or any(each.name == table.name for each in read)


def _copy_reader(table: SourceTable, file: str) -> exp.Query:
    reader = syntax.fill_query(_READ_COPY, file=syntax.fill(_IN_FOLDER, file=syntax.literal(file)))
    restored = [
        syntax.named(syntax.cast(syntax.column(column.name), column.type), column.name)
        for column in filter(is_fragile, table.columns)
    ]
    restored += (syntax.named(syntax.collated(*each), each[0]) for each in table.collations)
    reader.set("expressions", [exp.Star(replace=restored or None)])
    return reader


def _relocated(node: _Node, folder: Path | None) -> _Node:
    if folder is None:
        return node
    moved = node.copy()
    for text, path in list(syntax.files_in(moved)):
        way = relative_path(path, folder)
        file = syntax.literal(way if text.this == path.as_posix() else glob.escape(way))
        text.replace(file if Path(way).is_absolute() else syntax.fill(_IN_FOLDER, file=file))
    return moved


def _depends_on_time_zone(script: Script) -> bool:
    """Whether a value might have a zone. If none can, the auditor's setting is left alone."""
    steps = [script.final, *(step.query for step in script.steps)]
    readers = [table.reader for table in script.tables if table.reader]
    texts = [column.type for table in script.tables for column in table.columns]
    for node in (n for tree in (*steps, *readers) for n in tree.walk()):
        if isinstance(node, exp.DataType):
            texts.append(str(node.this))
        elif isinstance(node, exp.Literal | exp.Anonymous):
            texts.append(node.name)
    calls = (
        node.name if isinstance(node, exp.Anonymous) else node.key
        for tree in steps
        for node in tree.find_all(exp.Func, exp.AtTimeZone)
    )
    return any(map(_ZONED_VALUE.search, texts)) or any(map(_ZONED_CALL.search, calls))
