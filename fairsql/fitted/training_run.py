"""A saved plan's run over the rows that it was trained on, for the figures that it keeps."""

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import replace

from sqlglot import exp

from fairsql.errors import JoinError
from fairsql.fitted.apply.applying import Run, batch_sql, explained, unbinned_names
from fairsql.fitted.apply.batch_sql import BatchSQL
from fairsql.fitted.assumptions import known_to_hold
from fairsql.fitted.saved_plan import Assumption, SavedPlan
from fairsql.plan.compile.compiler import Compiler, final_rows
from fairsql.plan.compile.entity_sql import HelperColumns
from fairsql.plan.compile.query_parts import UNIONS_PER_STEP
from fairsql.plan.model import Plan
from fairsql.plan.run.in_place import is_read_in_place
from fairsql.plan.run.staging import materialise_joined
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax


@contextmanager
def training_run(
    saved: SavedPlan, catalog: Catalog, plan: Plan, result: Callable[[], str] | None
) -> Iterator[Run]:
    """The saved SQL allows for any batch, at a price. `plan` gives the same rows more quickly.

    `result` gives a table that has them already, though not their values before any bins.
    """
    engine, sql = (
        catalog.engine,
        _with_held_assumptions(saved, catalog, known_to_hold(plan, catalog)),
    )
    unbinned = unbinned_names(sql)

    def query(unions_per_step: int = UNIONS_PER_STEP) -> exp.Query:
        compiler = Compiler(plan, HelperColumns(), unions_per_step)
        rows = final_rows(plan, plan.attributes, compiler.source, ())
        rows.set("order", None)
        for name, own in unbinned.items():
            rows.append("expressions", syntax.named(syntax.column(name, compiler.source), own))
        return compiler.whole(rows)

    if result is not None and not unbinned:
        table, is_own = result(), False
    else:
        with explained(engine, sql):
            if is_read_in_place(engine, plan, identified=False):
                table = engine.view(query(), "training rows")
            else:
                table = materialise_joined(engine, query(), query, "training rows")
        is_own = True
    try:
        ((size,),) = engine.fetch(syntax.select([syntax.count_rows()], table))
        yield Run(engine, sql, table, size, unbinned)
    finally:
        if is_own:
            engine.drop(table)


def _with_held_assumptions(plan: SavedPlan, catalog: Catalog, known: Set[Assumption]) -> BatchSQL:
    """What the training rows break was never assumed: two sites may each number from 1."""
    sql, fetch = batch_sql(plan, catalog, is_training=True), catalog.engine.fetch
    unproven = [each for each in plan.assumptions if each not in known]
    try:
        with explained(catalog.engine, sql):
            if unproven:
                fetch(sql.checks(unproven))
    except JoinError:
        broken = {each for each in unproven if fetch(sql.query(each.sql).limit(1))}
        held = tuple(each for each in plan.assumptions if each not in broken)
        return batch_sql(replace(plan, assumptions=held), catalog, is_training=True)
    return sql
