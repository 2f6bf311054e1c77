"""The mask of `wrangle`, which also covers the values in the repairs of its whole front."""

from collections.abc import Sequence
from dataclasses import replace

from fairsql.core.masking import Mask
from fairsql.core.summary import Summary
from fairsql.metrics.proxies.people_counts import common_values
from fairsql.plan.compile.entity_sql import HelperColumns
from fairsql.plan.model import Plan
from fairsql.plan.run.execution import Untouched
from fairsql.profiling.statistics import catalog_statistics
from fairsql.roles.assigning import gathered
from fairsql.roles.people import person_id, repeated_ids, with_id_column
from fairsql.sharing.plan_mask import plan_mask
from fairsql.sharing.shown import attributes_named, shown_change
from fairsql.sources.catalog import Catalog


def wrangle_mask(
    catalog: Catalog,
    plan: Plan,
    repaired: Sequence[Plan],
    details: Summary,
    untouched: Untouched | None,
) -> Mask:
    """`details` is the method's part of the summary."""
    goals = details["goals"]
    positive = [(goals["label"], value) for value in goals.get("positive") or ()]
    mask = plan_mask(catalog, plan, details["baseline"]["groups"], positive)
    changes = dict.fromkeys(change for each in repaired for change in each.interventions)
    if names := list(dict.fromkeys(name for each in changes for name in attributes_named(each))):
        mask = replace(mask, common=_common(catalog, plan, names, untouched))
    worded = ((change.describe(), shown_change(change, mask).describe()) for change in changes)
    return replace(mask, sentences={**mask.sentences, **{a: b for a, b in worded if a != b}})


def _common(
    catalog: Catalog, plan: Plan, names: Sequence[str], untouched: Untouched | None
) -> dict[str, frozenset[str]]:
    """Counted in the untouched table, with people told apart as a holdout tells them."""
    engine, guessed = catalog.engine, []
    for column in repeated_ids(plan, catalog_statistics(catalog)):
        plan, name = with_id_column(plan, column)
        guessed.append(name)
    helpers = HelperColumns(identity=plan.conflicts == "keep", person=True)
    if untouched is None or guessed or helpers.identity or plan.subsume:
        table, person = gathered(engine, plan, [*names, *plan.ids, *guessed], helpers)
    else:
        rows = untouched.rows([*plan.sensitive, *names, *plan.ids])
        table = engine.materialise(rows, "roles", in_order=False)
        person = [untouched.person] if untouched.person else []
    # With versions of a row kept, the last is what they have in common.
    looked_up, versions = (person[:-1], person[-1:]) if helpers.identity else (person, [])
    identifier = person_id(engine, table, [*looked_up, *plan.ids], guessed, plan.sensitive)
    keys = [[name] for name in (identifier, *versions) if name]
    common = {name: common_values(engine, table, name, keys) for name in names}
    engine.drop(table)
    return common
