"""A script for an auditor: named steps with a comment on each decision, in plain SQL."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from sqlglot import exp

from fairsql.core.text import counted, printable
from fairsql.sources.catalog import Table
from fairsql.sql import syntax

_WIDTH = 100
_Node = TypeVar("_Node", bound=exp.Expr)


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    query: exp.Query
    comments: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Script:
    """`steps` and `final` refer to `tables` by name, as they do in the engine."""

    heading: tuple[str, ...]
    tables: tuple[Table, ...]
    steps: tuple[Step, ...]
    final: exp.Query
    final_comments: tuple[str, ...] = ()

    def query(self) -> exp.Query:
        """The script as one query over the tables that the engine holds."""
        steps = ((step.name, step.query.copy()) for step in self.steps)
        return syntax.with_steps(steps, self.final.copy())

    def outline(self) -> list[dict[str, Sequence[str]]]:
        """The steps as a graph, for a diagram."""
        steps = [*self.steps, Step("result", self.final)]
        return [
            *({"name": table.name, "kind": "source", "inputs": []} for table in self.tables),
            *({"name": s.name, "kind": _kind(s.query), "inputs": _inputs(s.query)} for s in steps),
        ]

    @property
    def copied_tables(self) -> dict[str, Table]:
        """The tables that need a Parquet copy beside the script, by file name."""
        names = syntax.Names()
        return {
            f"{names.new(quote(table.name, safe='')[:100].replace('%', '_'))}.source.parquet": table
            for table in self.tables
            if table.reader is None
        }

    def text(self, *, folder: Path | None = None, relative_to: Path | None = None) -> str:
        """The script as text.

        Args:
            folder: Where the copies of `copied_tables` are saved, so that it runs from anywhere.
            relative_to: Write files' paths relative to this folder, from which it must then run.
        """

        def printed(node: exp.Expr) -> str:
            return _printed(_relocated(node, relative_to), syntax.DIALECT)

        setup = [statement for table in self.tables for statement in table.setup]
        if folder is not None and self.copied_tables:
            place = syntax.file_literal(folder)
            setup.append(syntax.fill("SET file_search_path = $place", place=place))
        statements = [f"{text};" for text in dict.fromkeys(map(printed, setup))]
        steps = [
            Step(step.name, _relocated(step.query, relative_to), step.comments)
            for step in self._reading_steps()
        ]
        return self._assembled(statements, [*steps, *self.steps], syntax.DIALECT)

    def spark_text(self, *, made_on_spark: bool) -> str:
        """The script as one Spark SQL statement, over tables or views with the sources' names."""
        from fairsql.sources.formats.spark_frames import spark_reader
        from fairsql.sql.dialects.spark import for_spark, printed

        query = for_spark(self.query(), {table.name: table.columns for table in self.tables})
        printed(query)  # Refuses what has no translation.
        own = query.ctes[: len(self.steps)]
        steps = [Step(s.name, cte.this, s.comments) for s, cte in zip(self.steps, own, strict=True)]
        for cte in own:
            (cte if len(query.ctes) > 1 else query.args["with_"]).pop()
        readings = []
        for table in self.tables:
            if made_on_spark and table.reader is not None:
                readings.append(Step(table.name, table.reader, _about(table)))
            else:
                about = (*_about(table), "On Spark, the table must already be read in that way.")
                readings.append(Step(table.name, spark_reader(table.name, table.columns), about))
        heading = tuple(line.replace("plain DuckDB", "Spark SQL") for line in self.heading)
        script = replace(self, heading=heading, final=query)
        return script._assembled([], [*readings, *steps], "spark")

    def _reading_steps(self) -> Iterator[Step]:
        copies = {table.name: file for file, table in self.copied_tables.items()}
        for table in self.tables:
            reader = table.reader or syntax.fill_query(
                "SELECT * FROM read_parquet($file, hive_partitioning = false)",
                file=syntax.literal(copies[table.name]),
            )
            yield Step(table.name, reader, _about(table))

    def _assembled(self, statements: list[str], steps: list[Step], dialect: str) -> str:
        blocks = [comment(self.heading), *statements]
        if steps:
            blocks.append("WITH\n" + ",\n\n".join(_step_text(step, dialect) for step in steps))
        blocks.append(_commented(self.final_comments, f"{_printed(self.final, dialect)};"))
        return "\n\n".join(filter(None, blocks)) + "\n"


def _about(table: Table) -> tuple[str, ...]:
    origin = f", from {table.origin}" if table.origin else ""
    return f"Source {table.name}{origin}: {counted(table.rows, 'row')}.", *table.notes


def _kind(query: exp.Query) -> str:
    if isinstance(query, exp.Union):
        return "union"
    clauses = {"group": "aggregate", "joins": "join", "where": "filter"}
    return next((kind for clause, kind in clauses.items() if query.args.get(clause)), "select")


def _inputs(query: exp.Query) -> list[str]:
    return list(dict.fromkeys(table.name for table in query.find_all(exp.Table, bfs=False)))


def comment(sentences: Iterable[str]) -> str:
    """Comment lines that no name or value can break out of."""
    lines = []
    for sentence in sentences:
        plain = printable(sentence)
        indent = "  " if plain.startswith("- ") else ""
        lines += textwrap.wrap(
            plain, _WIDTH - 3, subsequent_indent=indent, break_on_hyphens=False
        ) or [""]
    text = "".join(f"-- {line}".rstrip() + "\n" for line in lines)
    # Spark carries a comment past a line that ends in a backslash, and fills in `${name}`.
    return text.replace("\\\n", "\\ \n").replace("${", "$ {").removesuffix("\n")


def _commented(comments: Iterable[str], text: str) -> str:
    return "\n".join(filter(None, [comment(comments), text]))


def _step_text(step: Step, dialect: str) -> str:
    cte = exp.CTE(this=step.query.copy(), alias=exp.TableAlias(this=syntax.identifier(step.name)))
    return _commented(step.comments, _printed(cte, dialect))


def _printed(node: exp.Expr, dialect: str) -> str:
    return node.sql(dialect, pretty=True, comments=False, max_text_width=_WIDTH - 20)


def _relocated(node: _Node, folder: Path | None) -> _Node:
    if folder is None:
        return node
    moved = node.copy()
    for text in moved.find_all(exp.Literal):
        if text.meta.get("file"):
            text.set("this", Path(os.path.relpath(text.this, folder)).as_posix())
    return moved
