"""Load the tables that a saved plan reads, under its names and as its training read them."""

from dataclasses import replace

from fairsql.core.progress import stage
from fairsql.engines.engine import Engine
from fairsql.fitted.apply.batch import plan_names
from fairsql.fitted.saved_plan import SavedPlan
from fairsql.options.resources import Resources
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.loading import load_some
from fairsql.sources.text.expected import ExpectingSource


@stage("Reading the new rows")
def load_batch(
    plan: SavedPlan, sources: object, engine: Engine | Resources
) -> tuple[Catalog, list[str]]:
    """The tables, and the names of the others, which are not read."""
    expected = {table.name: table.columns for table in plan.tables}
    catalog, left_out = load_some(
        sources,
        engine,
        lambda source: ExpectingSource(**vars(source), expected=expected),
        lambda names: plan_names(plan, names),
        lambda table: [column.written_as or column.name for column in expected[table.name]],
    )
    tables = {name: _as_given(table) for name, table in catalog.tables.items()}
    return replace(catalog, tables=tables), left_out


def _as_given(table: Table) -> Table:
    source = table.source
    return replace(table, source=source.plain) if isinstance(source, ExpectingSource) else table
