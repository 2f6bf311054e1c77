"""The summary of `transform`, and its script."""

from collections.abc import Collection, Iterator

from fairsql.core.summary import Summary
from fairsql.core.text import counted
from fairsql.fitted.apply.applying import Run
from fairsql.fitted.apply.drift import differences
from fairsql.sources.catalog import Catalog, passed_over
from fairsql.sql.script import Script


def batch_script(catalog: Catalog, run: Run) -> Script:
    heading = f"A table of {counted(run.rows, 'new row')}, made by fairsql transform."
    return run.sql.script([heading], (catalog.tables[name] for name in run.sql.batch.columns))


def batch_summary(catalog: Catalog, run: Run, left_out: Collection[str]) -> Summary:
    """The tables' notes are left out, as they may quote a value."""
    plan, batch = run.sql.plan, run.sql.batch
    tables = [catalog.tables[name] for name in batch.columns]
    return {
        "rows": run.rows,
        "training_rows": plan.training_rows,
        "grain": [name for name in plan.grain if name in batch.columns],
        "attributes": [each.name for each in run.sql.attributes],
        "absent": [a.name for a in plan.attributes if a.name in batch.absent and not a.hidden],
        "sources": [{"name": t.name, "rows": t.rows, "origin": t.origin} for t in tables],
        "left_out": [*(name for name in catalog.tables if name not in batch.columns), *left_out],
        "passed_over": passed_over(catalog.tables.values()),
        "where": list(_filtered(catalog, run)),
        **differences(run),
    }


def _filtered(catalog: Catalog, run: Run) -> Iterator[Summary]:
    for table in run.sql.plan.tables:
        if table.kept and table.name in run.sql.batch.columns:
            ((kept,),) = run.engine.fetch(run.sql.query(table.kept))
            yield {"table": table.name, "rows": catalog.tables[table.name].rows, "kept": kept}
