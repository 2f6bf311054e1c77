"""The dialects in which a script can be written. To add one, list its class here."""

from fairsql.errors import OptionError
from fairsql.sql.dialects.dialect import Dialect
from fairsql.sql.dialects.duckdb_dialect import DuckDBDialect
from fairsql.sql.dialects.spark_dialect import SparkDialect

DIALECTS = (DuckDBDialect(), SparkDialect())


def dialect_named(name: object) -> Dialect:
    for dialect in DIALECTS:
        if dialect.name == name:
            return dialect
    raise OptionError(f"dialect is {' or '.join(repr(d.name) for d in DIALECTS)}, not {name!r}.")
