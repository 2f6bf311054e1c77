"""The mask of `audit`: rare values in the query, a rare positive outcome, a few people's mean."""

from collections.abc import Iterator, Mapping
from typing import Any

import sqlglot
from sqlglot import exp

from fairsql.core.groups import UNKNOWN
from fairsql.core.masking import MIN_PEOPLE, Mask
from fairsql.core.names import name_key
from fairsql.core.summary import Summary
from fairsql.discovery.names.key_names import column_name
from fairsql.metrics.numeric.means import spread
from fairsql.metrics.proxies.people_counts import PersonKeys
from fairsql.sharing.comments import hiding_comments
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
    for outcome in filter(None, (summary["label"], summary["prediction"])):
        own = [field for field in fields if name_key(field.name) == _column_key(outcome["name"])]
        constants += ((field, value) for field in own for value in outcome.get("positive") or ())
    sensitive, ids = ({*map(_column_key, summary[key])} for key in ("sensitive", "ids"))
    of_people = {field.table for field in fields if name_key(field.name) in sensitive}

    def person_keys(table: str) -> PersonKeys:
        """The named ids, and those that it shares with a table that has the groups."""
        theirs = {name_key(f.name) for f in fields if f.table in of_people - {table}}
        names = catalog.tables[table].column_names
        shared = [name for name in names if name_key(name) in theirs and column_name(name).sure]
        return [[name] for name in names if name_key(name) in ids or name in shared]

    groups = [group for step in summary["steps"] for group in step["groups"]]
    mask = mask_of(catalog.engine, constants, (), person_keys, groups)
    return hiding_comments(mask, _queries(summary))


def _queries(part: object) -> Iterator[str]:
    """The user's query, and every rewriting of it."""
    if isinstance(part, Mapping):
        yield from (sql for key in ("query", "rewrite") if isinstance(sql := part.get(key), str))
        part = list(part.values())
    for each in part if isinstance(part, list) else ():
        yield from _queries(each)


def without_means_of_few(summary: Summary) -> dict[str, Any]:
    """One person's mean is that person's value. It goes, with all that would give it away."""
    shared = dict(summary)
    for role in filter(summary.get, ("label", "prediction")):
        shared[role] = {
            key: _of_many(key, each) if isinstance(each, dict) else each
            for key, each in summary[role].items()
        }
    return shared


def _of_many(name: str, mean: Summary) -> Summary:
    # Those who have only a label or a prediction are what the two means hold beyond the errors.
    few = mean.get("few_people", {}) | mean.get("few_unpaired", {})
    if not few:
        return mean
    shared = {**mean, **{key: mean[key] | dict.fromkeys(few) for key in ("by_group", "intervals")}}
    if sum(few.values()) < MIN_PEOPLE:
        shared["overall"] = None
    if {*few} - {UNKNOWN}:
        shared |= {**spread(name, shared["by_group"]), "difference_interval": None}
    return shared


def _column_key(name: str) -> str:
    return name_key(name.rpartition(".")[2])
