"""Spark SQL, over tables or views that have the sources' names. This needs no Spark."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlglot import ErrorLevel, UnsupportedError, exp

from fairsql.errors import EngineError
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED, Column
from fairsql.sql.dialects.dialect import Dialect
from fairsql.sql.dialects.spark_expressions import DIALECT, fill
from fairsql.sql.dialects.spark_rewrite import for_spark
from fairsql.sql.script import Script, SourceTable, Step

# As with any typed source, NaN is missing and times are UTC.
_READ_AS = {
    **dict.fromkeys(["FLOAT", "DOUBLE"], "CASE WHEN NOT ISNAN(:x) THEN :x END"),
    '"NULL"': "CAST(:x AS STRING)",
    ZONED: "TIMESTAMPADD(MICROSECOND, UNIX_MICROS(:x), CAST('1970-01-01' AS TIMESTAMP_NTZ))",
}


class SparkDialect(Dialect):
    name = DIALECT
    runs_in = "Spark SQL"

    def sql(self, query: exp.Query, tables: Mapping[str, Sequence[Column]]) -> str:
        return self._printed(for_spark(query.copy(), tables))

    def write(
        self, script: Script, *, folder: Path | None = None, relative_to: Path | None = None
    ) -> str:
        query = for_spark(script.query(), {table.name: table.columns for table in script.tables})
        self._printed(query)  # Refuses what has no translation.
        steps = list(map(self._reading, script.tables))
        for step, cte in zip(script.steps, list(query.ctes), strict=False):
            steps.append(replace(step, query=cte.this))
            (cte if len(query.ctes) > 1 else query.args["with_"]).pop()
        return self._laid_out(replace(script, steps=tuple(steps), final=query))

    def reader(self, name: str, columns: Sequence[Column]) -> exp.Select:
        values = (
            syntax.named(fill(_READ_AS.get(c.type, ":x"), x=syntax.column(c.name)), c.name)
            for c in columns
        )
        return syntax.select(values, name)

    def _reading(self, table: SourceTable) -> Step:
        if table.on_cluster and table.reader is not None:
            return Step(table.name, table.reader, table.comments)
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
