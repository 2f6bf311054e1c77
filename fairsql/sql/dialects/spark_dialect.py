"""Spark SQL, over tables or views that have the sources' names. This needs no Spark."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import UnionType
from typing import Any

from sqlglot import ErrorLevel, UnsupportedError, exp

from fairsql.errors import EngineError
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED, Column
from fairsql.sql.dialects import spark_clauses as clauses
from fairsql.sql.dialects import spark_dates as dates
from fairsql.sql.dialects import spark_expressions as values
from fairsql.sql.dialects import spark_numbers as numbers
from fairsql.sql.dialects import spark_text as text
from fairsql.sql.dialects.dialect import Dialect
from fairsql.sql.dialects.spark_functions import check_agreed
from fairsql.sql.dialects.spark_regex import regex
from fairsql.sql.dialects.spark_types import Tables, mark_types, typed_like
from fairsql.sql.script import Script, SourceTable, Step

_RULES: tuple[tuple[type | UnionType, Callable[[Any], exp.Expr]], ...] = (
    (exp.DataType, values.data_type),
    (exp.Literal, values.literal),
    (exp.Cast, values.cast),
    (exp.Try, values.attempt),
    (exp.Concat | exp.ConcatWs | exp.DPipe, values.concatenation),
    (exp.Div, values.division),
    (exp.Floor | exp.Ceil | exp.Round, values.rounding),
    (exp.IntDiv, numbers.whole_division),
    (exp.Mod, numbers.remainder),
    (exp.Ln | exp.Log, numbers.logarithm),
    (exp.Sign, numbers.sign),
    (exp.Sum | exp.Avg, numbers.summed),
    (exp.CountIf, numbers.count_if),
    (exp.Median | exp.PercentileCont, numbers.quantile),
    (exp.Lower | exp.Upper, text.letter_case),
    (exp.Trim, text.trim),
    (exp.Like | exp.ILike, text.like),
    (exp.Substring, text.substring),
    (exp.Left | exp.Right, text.end_of_text),
    (exp.SplitPart, text.split_part),
    (exp.RegexpLike | exp.RegexpFullMatch | exp.RegexpExtract | exp.RegexpReplace, regex),
    (exp.Extract, dates.part),
    *((kind, dates.part) for kind in dates.PART_FUNCTIONS),
    (exp.DateDiff, dates.difference),
    (exp.Anonymous, dates.named_call),
    (exp.DateTrunc | exp.TimestampTrunc, dates.start),
    (exp.Add | exp.Sub | exp.DateAdd, dates.arithmetic),
    (exp.TimeToUnix, values.epoch),
    (exp.WithinGroup, values.percentile),
    (exp.ArgMin | exp.ArgMax, values.best_by),
    (exp.AggFunc | exp.Filter, values.aggregate),
    (exp.IgnoreNulls, values.ignoring_nulls),
    (exp.Order, clauses.sort_keys),
    (exp.Window, clauses.position),
    (exp.Select, clauses.ranking),
    (exp.Select, clauses.distinct_counts),
    (exp.Select, clauses.qualification),
    (exp.Union, clauses.union_by_name),
)
# As with any typed source, NaN is missing and times are UTC.
_READ_AS = {
    **dict.fromkeys(["FLOAT", "DOUBLE"], "CASE WHEN NOT ISNAN(:x) THEN :x END"),
    '"NULL"': "CAST(:x AS STRING)",
    ZONED: "TIMESTAMPADD(MICROSECOND, UNIX_MICROS(:x), CAST('1970-01-01' AS TIMESTAMP_NTZ))",
}


class SparkDialect(Dialect):
    name = values.DIALECT
    runs_in = "Spark SQL"
    error_function = "raise_error"

    def check(self, tree: exp.Expr) -> None:
        check_agreed(tree)

    def sql(self, query: exp.Query, tables: Tables) -> str:
        return self._printed(_rewritten(query.copy(), tables))

    def write(self, script: Script, *, relative_to: Path | None = None) -> str:
        for tree in script.given:
            self.check(tree)
        query = _rewritten(script.query(), {table.name: table.columns for table in script.tables})
        self._printed(query)  # Refuses what has no translation.
        steps = list(map(self._reading, script.tables))
        for step, cte in zip(script.steps, list(query.ctes), strict=False):
            steps.append(replace(step, query=cte.this))
            (cte if len(query.ctes) > 1 else query.args["with_"]).pop()
        return self._laid_out(replace(script, steps=tuple(steps), final=query))

    def reader(self, name: str, columns: Sequence[Column]) -> exp.Select:
        read = (
            syntax.named(values.fill(_READ_AS.get(c.type, ":x"), x=syntax.column(c.name)), c.name)
            for c in columns
        )
        return syntax.select(read, name)

    def _reading(self, table: SourceTable) -> Step:
        if table.on_cluster and table.reader is not None:
            return Step(table.name, table.reader.copy(), table.comments)
        comments = (*table.comments, "On Spark, the table must already be read in that way.")
        return Step(table.name, self.reader(table.name, table.columns), comments)

    def _printed(self, query: exp.Expr) -> str:
        """By default sqlglot would drop what it cannot translate, and only log it."""
        try:
            return query.sql(self.name, comments=False, unsupported_level=ErrorLevel.RAISE)
        except UnsupportedError as error:
            raise EngineError(
                f"Spark cannot run this: {error}. Write it in another way."
            ) from error


def _rewritten(query: exp.Query, tables: Tables) -> exp.Query:
    """Rewrite the query in place. `tables` has the columns of those that it reads.

    >>> _rewritten(syntax.fill_query("SELECT row_number() OVER ()"), {}).sql("spark")
    'SELECT (MONOTONICALLY_INCREASING_ID() + 1)'
    """
    mark_types(query, tables)
    root = query
    for node in reversed(list(query.walk())):
        parent, key, index = node.parent, node.arg_key, node.index
        rewritten = (rule(node) for kind, rule in _RULES if isinstance(node, kind))
        new = next((each for each in rewritten if each is not node), None)
        if node is query and isinstance(new, exp.Query):
            root = new
        elif new is not None and parent is not None and key is not None:
            parent.set(key, typed_like(new, node), index)
    return root
