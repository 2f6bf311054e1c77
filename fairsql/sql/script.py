"""A script for an auditor: named steps with a comment on each decision, in plain SQL."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import quote

from sqlglot import exp

from fairsql.core.text import counted
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# A line for a script's heading, which each dialect completes.
RUNS_IN = "This script runs in {engine}, and changes no source."


@dataclass(frozen=True, eq=False)
class SourceTable:
    """A table that a script reads, and how.

    Attributes:
        origin: Where it came from, in words.
        reader: Gives these very rows, in order, in a plain connection to the engine that loaded
            them. None where that cannot read the source by itself, so that `save` writes a copy.
        setup: Statements that `reader` needs first, such as a read-only ATTACH.
        notes: Reading decisions that an auditor should see, one sentence each.
        on_cluster: Its rows are on a cluster, so no script on this machine can read or copy them.
        other_columns: A query that gives a row if the source no longer has the same columns.
        collations: How its database compares the text of some columns, which a copy forgets.
        needs_duckdb_2: No older release can run `reader` and `setup`.
        skipped: Columns of long text that the job does not use, and the engine does not hold.
    """

    name: str
    columns: tuple[Column, ...]
    rows: int
    origin: str = ""
    reader: exp.Query | None = None
    setup: tuple[exp.Expr, ...] = ()
    notes: tuple[str, ...] = ()
    on_cluster: bool = False
    other_columns: exp.Query | None = None
    needs_duckdb_2: bool = False
    collations: tuple[tuple[str, str], ...] = ()
    skipped: frozenset[str] = frozenset()

    def with_only(self, names: Collection[str]) -> Self:
        return replace(self, columns=tuple(each for each in self.columns if each.name in names))

    @property
    def comments(self) -> tuple[str, ...]:
        origin = f", from {self.origin}" if self.origin else ""
        return f"Source {self.name}{origin}: {counted(self.rows, 'row')}.", *self.notes


@dataclass(frozen=True, eq=False)
class Step:
    """`materialised` is None where the engine may choose whether to keep the step's rows."""

    name: str
    query: exp.Query
    comments: tuple[str, ...] = ()
    materialised: bool | None = None


@dataclass(frozen=True, eq=False)
class Script:
    """`steps` and `final` refer to `tables` by name, as they do in the engine.

    With `checksums`, by table, a DuckDB script checks its sources. `given` is the SQL in it that
    the user wrote, which a dialect may refuse.
    """

    heading: tuple[str, ...]
    tables: tuple[SourceTable, ...]
    steps: tuple[Step, ...]
    final: exp.Query
    final_comments: tuple[str, ...] = ()
    checksums: Mapping[str, str] | None = None
    given: tuple[exp.Expr, ...] = ()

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
    def source_folder(self) -> Path | None:
        """The deepest folder that holds every file that the script reads."""
        trees = (tree for table in self.tables for tree in (table.reader, *table.setup) if tree)
        folders = [path.parent.resolve() for tree in trees for _, path in syntax.files_in(tree)]
        on_one_drive = [folder for folder in folders if folder.drive == folders[0].drive]
        return Path(os.path.commonpath(on_one_drive)) if folders else None

    @property
    def copied_tables(self) -> dict[str, SourceTable]:
        """The tables that need a Parquet copy beside the script, by file name."""
        names = syntax.Names()
        return {
            f"{names.new(quote(table.name, safe='')[:100].replace('%', '_'))}.source.parquet": table
            for table in self.tables
            if table.reader is None
        }


def _kind(query: exp.Query) -> str:
    if isinstance(query, exp.Union):
        return "union"
    if any(join.is_semi_or_anti_join for join in query.args.get("joins") or ()):
        return "filter"
    clauses = {"group": "aggregate", "joins": "join", "where": "filter"}
    return next((kind for clause, kind in clauses.items() if query.args.get(clause)), "select")


def _inputs(query: exp.Query) -> list[str]:
    return list(dict.fromkeys(table.name for table in query.find_all(exp.Table, bfs=False)))
