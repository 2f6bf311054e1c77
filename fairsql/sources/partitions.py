"""Columns that Spark and Arrow move out of a file and into its folders' names, as in `sex=F/`."""

import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.sources.catalog import Table
from fairsql.sources.text.value_formats import INTEGER
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_PARTITION = re.compile(r"[^=]+=[^=]+")
_MISSING = "__HIVE_DEFAULT_PARTITION__"


def with_partition_columns(engine: DuckDBEngine, table: Table, path: Path) -> Table:
    """Add the columns that the file's nearest folders name and the file itself lacks."""
    folders = list(takewhile(_PARTITION.fullmatch, (parent.name for parent in path.parents)))
    taken = {name.lower() for name in table.column_names}
    added = {}
    for folder in reversed(folders):
        name, text = map(unquote, folder.split("="))
        if name.lower() not in taken:
            taken.add(name.lower())
            column = Column(name, INTEGER.type if INTEGER.fits([text]) else "VARCHAR")
            value = syntax.cast(syntax.literal(None if text == _MISSING else text), column.type)
            added[column] = syntax.named(value, name)
    if not added:
        return table

    def widened(rows: exp.Expr) -> exp.Query:
        return syntax.select([exp.Star(), *(value.copy() for value in added.values())], rows)

    wide = syntax.table(engine.materialise(widened(syntax.table(table.name)), "partition"))
    engine.drop(table.name)
    engine.execute(
        syntax.fill("ALTER TABLE $old RENAME TO $new", old=wide, new=syntax.table(table.name))
    )
    return replace(
        table,
        columns=(*table.columns, *added),
        reader=table.reader and widened(syntax.subquery(table.reader, "file")),
        notes=(*table.notes, f"The folders' names give {listing(c.name for c in added)}."),
    )
