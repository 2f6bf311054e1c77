"""`integrate`: the pipeline once, with no fairness search."""

import os
from functools import partial

from fairsql.discovery.discover import Schema, discover
from fairsql.discovery.target.needed_columns import needed_columns
from fairsql.discovery.target.wanted import read_target
from fairsql.options.hints import (
    Conflicts,
    EventTimeOption,
    JoinsOption,
    KeysOption,
    MatchesOption,
    WhereOption,
)
from fairsql.options.job_file import Job
from fairsql.options.kinds import OneOrMore
from fairsql.options.verb_options import IntegrateOptions
from fairsql.plan.build.planner import build_plan
from fairsql.plan.compile import compiler
from fairsql.plan.decisions import columns_to_save, decided_options
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import execute, output_rows
from fairsql.plan.used_columns import identified_by_use
from fairsql.profiling.statistics import catalog_statistics
from fairsql.results.integrated import Integrated
from fairsql.sharing.plan_mask import plan_mask
from fairsql.sources.catalog import Catalog
from fairsql.sources.loading import load
from fairsql.summaries.plan_summary import (
    integrate_summary,
    script_heading,
)
from fairsql.verbs.unused_text import planned, seems_unused


def integrate(
    sources: object,
    target: object,
    *,
    matches: MatchesOption = None,
    joins: JoinsOption = None,
    keys: KeysOption = None,
    infer_joins: bool = True,
    grain: OneOrMore | None = None,
    require: OneOrMore | None = None,
    conflicts: Conflicts = "prefer",
    keep_unmatched: bool = False,
    where: WhereOption = None,
    as_of: str | None = None,
    event_time: EventTimeOption = None,
    sensitive: OneOrMore | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Integrated:
    """Join and union the sources into one table with the target's columns.

    Args:
        sources: A file, folder, PostgreSQL URL or DuckDB connection; a list of those; or a dict
            from table name to a path, a frame or a `Source`.
        target: A list of names; a dict from name to None, a SQL expression or an `Attribute`; or an
            example table.
        matches: `(table, column, attribute)` tuples. They replace inference for their attributes.
        joins: `(table, columns, ref_table, ref_columns)` tuples.
        keys: Each table's identifier, by table name.
        infer_joins: False uses only the given joins.
        grain: The table whose rows the output's rows stand for.
        require: Attributes that a row must have.
        conflicts: Where sources disagree, "prefer" one of them or "keep" a row for each version.
        keep_unmatched: Also keep the lookup rows that no entity refers to.
        where: A SQL condition for each of some tables, applied before anything is inferred.
        as_of: Each row's cut-off: an attribute, a column or a SQL expression.
        event_time: Each event table's time. Aggregates see only its rows from strictly before
            `as_of`. None says that a table with dates does not hold events.
        sensitive: The attributes by whose groups the ledger counts rows.
        memory_limit: Such as "2GB". Past it, the work spills to `temp_dir`.
        threads: All cores by default.
        temp_dir: The system's temporary folder by default.
    """
    options = IntegrateOptions.parse(locals())
    hints = options.hints
    needed = needed_columns(target, hints, options.sensitive)
    loading = partial(load, sources, options.resources, needed)
    may_skip = seems_unused(target, hints, options.sensitive)

    def plan_over(catalog: Catalog) -> tuple[Schema, Plan]:
        wanted = read_target(
            catalog, target, sensitive=options.sensitive, require=hints.require, as_of=hints.as_of
        )
        schema = discover(catalog, wanted, hints)
        plan = build_plan(catalog, schema, wanted, hints)
        return schema, identified_by_use(plan, catalog_statistics(catalog), hints.keys)

    with planned(loading, may_skip, plan_over, hints) as (catalog, schema, plan):
        execution = execute(catalog.engine, plan)
        script = compiler.script(plan, catalog, script_heading("integrate", execution.rows))
        return Integrated(
            job=Job.of(options, **decided_options(schema, plan, hints)),
            summary=integrate_summary(catalog, schema, plan, execution, script),
            catalog=catalog,
            needed=columns_to_save(catalog, schema, [plan], hints),
            rows=output_rows(plan, execution),
            script=script,
            plan=plan,
            mask=plan_mask(catalog, plan, execution.groups),
        )
