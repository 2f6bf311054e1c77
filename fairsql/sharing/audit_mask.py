"""The mask of `audit`: the rare values in the query, and a rare positive outcome."""

import sqlglot
from sqlglot import exp

from fairsql.core.masking import Mask
from fairsql.core.names import name_key
from fairsql.core.summary import Summary
from fairsql.discovery.names.key_names import column_name
from fairsql.metrics.proxies.people_counts import PersonKeys
from fairsql.sharing.constants import Field, constants_in, mask_of
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax


def audit_mask(catalog: Catalog, summary: Summary) -> Mask:
    tables = catalog.tables.values()
    fields = [
        Field(column.name, table.name, column) for table in tables for column in table.columns
    ]
    constants: list[tuple[Field, str]] = []
    for tree in sqlglot.parse(summary["query"], syntax.DIALECT) if summary["query"] else ():
        constants += constants_in(tree, fields) if isinstance(tree, exp.Query) else ()
    if label := summary["label"]:
        own = [field for field in fields if name_key(field.name) == _column_key(label["name"])]
        constants += ((field, value) for field in own for value in label["positive"] or ())
    sensitive, ids = ({*map(_column_key, summary[key])} for key in ("sensitive", "ids"))
    of_people = {field.table for field in fields if name_key(field.name) in sensitive}

    def person_keys(table: str) -> PersonKeys:
        """The named ids, and those that it shares with a table that has the groups."""
        theirs = {name_key(f.name) for f in fields if f.table in of_people - {table}}
        names = catalog.tables[table].column_names
        shared = [name for name in names if name_key(name) in theirs and column_name(name).sure]
        return [[name] for name in names if name_key(name) in ids or name in shared]

    groups = [group for step in summary["steps"] for group in step["groups"]]
    return mask_of(catalog.engine, constants, (), person_keys, groups)


def _column_key(name: str) -> str:
    return name_key(name.rpartition(".")[2])
