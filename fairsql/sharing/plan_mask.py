"""The mask of `integrate` and `wrangle`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from fairsql.core.masking import Mask
from fairsql.core.summary import Summary
from fairsql.metrics.proxies.people_counts import PersonKeys, common_values
from fairsql.plan.model import Plan
from fairsql.profiling.statistics import catalog_statistics
from fairsql.roles.assigning import gathered
from fairsql.roles.people import person_id, repeated_ids, with_id_column
from fairsql.sharing.constants import Field, constants_in, fields_of, mask_of
from fairsql.sharing.shown import attributes_named, shown_change
from fairsql.sources.catalog import Catalog


def plan_mask(
    catalog: Catalog,
    plan: Plan,
    groups: Iterable[str],
    repaired: Sequence[Plan] = (),
    goals: Summary | None = None,
) -> Mask:
    """`repaired` are the plans that a search made of this one, and `goals` is from its summary."""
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
    if goals and goals.get("positive"):
        constants += ((f, v) for f in fields if f.name == goals["label"] for v in goals["positive"])
    keys = cache(lambda table: _person_keys(catalog, plan, table))
    mask = mask_of(catalog.engine, constants, sources, keys, groups)

    changes = dict.fromkeys(change for each in repaired for change in each.interventions)
    if names := list(dict.fromkeys(name for each in changes for name in attributes_named(each))):
        mask = replace(mask, common=_common(catalog, plan, names))
    worded = ((change.describe(), shown_change(change, mask).describe()) for change in changes)
    return replace(mask, sentences={**mask.sentences, **{a: b for a, b in worded if a != b}})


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


def _common(catalog: Catalog, plan: Plan, names: Sequence[str]) -> dict[str, frozenset[str]]:
    """Counted in the untouched table, with people told apart as a holdout tells them."""
    engine, guessed = catalog.engine, []
    for column in repeated_ids(plan, catalog_statistics(catalog)):
        plan, name = with_id_column(plan, column)
        guessed.append(name)
    table, person = gathered(engine, plan, [*names, *plan.ids, *guessed], by_person=True)
    *looked_up, identity = person
    identifier = person_id(engine, table, [*looked_up, *plan.ids], guessed, plan.sensitive)
    has_versions = plan.conflicts == "keep"
    keys = [[name] for name in (identifier, identity if has_versions else None) if name]
    common = {name: common_values(engine, table, name, keys) for name in names}
    engine.drop(table)
    return common
