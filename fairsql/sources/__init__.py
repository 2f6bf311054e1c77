"""Files, frames and databases as typed tables in an engine."""

from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.loading import load, load_example

__all__ = ["Catalog", "Table", "load", "load_example"]
