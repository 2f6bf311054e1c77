"""DuckDB's SQL, in which a script reads the files and databases themselves."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sqlglot import exp

from fairsql.errors import OptionError
from fairsql.sql import syntax
from fairsql.sql.dialects.dialect import Dialect
from fairsql.sql.script import Script, Step

_Node = TypeVar("_Node", bound=exp.Expr)
_READ_COPY = "SELECT * FROM read_parquet($file, hive_partitioning = false)"


class DuckDBDialect(Dialect):
    name = syntax.DIALECT
    runs_in = "plain DuckDB"

    def write(
        self, script: Script, *, folder: Path | None = None, relative_to: Path | None = None
    ) -> str:
        if any(table.on_cluster for table in script.tables):
            raise OptionError(
                "This result's sources are on Spark, where DuckDB cannot read them. Use "
                "dialect='spark', or run the job on files."
            )
        copies = {table.name: syntax.literal(file) for file, table in script.copied_tables.items()}
        setup = [statement for table in script.tables for statement in table.setup]
        if folder is not None and copies:
            place = syntax.file_literal(folder)
            setup.append(syntax.fill("SET file_search_path = $place", place=place))
        reading = []
        for table in script.tables:
            reader = table.reader or syntax.fill_query(_READ_COPY, file=copies[table.name])
            reading.append(Step(table.name, _relocated(reader, relative_to), table.comments))
        whole = replace(script, steps=(*reading, *script.steps))
        return self._laid_out(whole, (_relocated(each, relative_to) for each in setup))


def _relocated(node: _Node, folder: Path | None) -> _Node:
    if folder is None:
        return node
    moved = node.copy()
    for text in moved.find_all(exp.Literal):
        if text.meta.get("file"):
            text.set("this", Path(os.path.relpath(text.this, folder)).as_posix())
    return moved
