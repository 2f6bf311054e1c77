"""An example table as the target."""

from fairsql.options.target import Target, parse_target
from fairsql.sources.catalog import Table


def example_target(table: Table) -> Target:
    """The example's column names. Its types are not imposed, since a few rows prove little."""
    return parse_target(table.column_names)
