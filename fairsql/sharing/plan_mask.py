"""The mask of a plan's SQL and notes, before any repair."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from fairsql.core.masking import Mask
from fairsql.metrics.proxies.people_counts import PersonKeys
from fairsql.plan.model import Plan
from fairsql.profiling.statistics import catalog_statistics
from fairsql.roles.people import repeated_ids
from fairsql.sharing.constants import Field, constants_in, fields_of, mask_of
from fairsql.sources.catalog import Catalog


def plan_mask(
    catalog: Catalog, plan: Plan, groups: Iterable[str], named: Collection[tuple[str, str]] = ()
) -> Mask:
    """`named` are further values that the summary has, each after its attribute."""
    columns = {name: table.columns for name, table in catalog.tables.items()}
    sources = [*plan.column_sources, *plan.used_column_sources]
    fields = fields_of(sources, columns)
    conditions = [condition for _, condition in plan.where]
    constants = [
        pair
        for table, condition in plan.where
        for pair in constants_in(condition, [Field(c.name, table, c) for c in columns[table]])
    ]
    for tree in plan.given_sql:
        if not any(tree is condition for condition in conditions):
            constants += constants_in(tree, [*fields, *_computed(plan, fields)])
    constants += ((field, value) for name, value in named for field in fields if field.name == name)
    keys = cache(lambda table: _person_keys(catalog, plan, table))
    return mask_of(catalog.engine, constants, sources, keys, groups)


def _computed(plan: Plan, fields: Sequence[Field]) -> Iterator[Field]:
    """A holdout's condition reads a computed attribute, whose value may be one of its fields'."""
    for output in plan.outputs if plan.holdout else ():
        read = output.fields if output.expression is not None else ()
        yield from (field._replace(name=output.name) for field in fields if field.name in read)


def _person_keys(catalog: Catalog, plan: Plan, table: str) -> PersonKeys:
    """What leads from the table's rows to an entity or a group, and its ids that repeat."""
    paths = [path for b in plan.branches for i in b.inputs for path in (i.path, *i.to_parents)]
    paths += [s.path_to_person for s in plan.column_sources if s.attribute in plan.sensitive_fields]
    keys = [join.columns for path in paths for join in path if join.table == table]
    keys += [
        (source.match.column,)
        for source in plan.column_sources
        if source.attribute in plan.ids and source.match.table == table
    ]
    members = [member for member in plan.members if member.table == table]
    keys += [tuple(column.name for column in m.key) for m in members if m.repeats]
    if members and not any(member.key for member in members):
        held = catalog.tables[table].column_names
        keys += [(n,) for n in repeated_ids(plan, catalog_statistics(catalog)) if n in held]
    return keys
