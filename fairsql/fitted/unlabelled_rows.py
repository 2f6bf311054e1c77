"""`where` for new rows that lack their label or group.

A lender trains on `status IN ('paid', 'default')`, and an applicant has no status yet.
"""

from collections.abc import Collection
from dataclasses import replace

from sqlglot import exp

from fairsql.fitted.assumptions import repeated_keys
from fairsql.plan.model import Plan
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax


def lenient_where(plan: Plan, catalog: Catalog, attributes: Collection[str]) -> tuple[Plan, Plan]:
    """The plan whose conditions on these attributes pass a row that lacks them.

    With it comes the plan without those conditions, which shows what else is read.
    """
    lenient, others = [], []
    for table, condition in plan.where:
        columns = _columns_of(plan, catalog, table, attributes)
        parts, rest = [], []
        for part in _conjuncts(condition):
            read = sorted({column.name for column in part.find_all(exp.Column)})
            if read and columns.issuperset(read):
                lacks = (syntax.is_null(syntax.column(name)) for name in read)
                parts.append(syntax.any_of([*lacks, part.copy()]))
            else:
                parts.append(part.copy())
                rest.append(part.copy())
        lenient.append((table, syntax.all_of(parts)))
        if rest:
            others.append((table, syntax.all_of(rest)))
    return replace(plan, where=tuple(lenient)), replace(plan, where=tuple(others))


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    inner = condition.unnest()
    if isinstance(inner, exp.And):
        return [*_conjuncts(inner.left), *_conjuncts(inner.right)]
    return [inner]


def _columns_of(plan: Plan, catalog: Catalog, table: str, attributes: Collection[str]) -> set[str]:
    """The table's columns that serve only these attributes.

    There are none where more rows of it could change or repeat another entity.
    """
    features = {f for each in plan.outputs if each.name not in attributes for f in each.fields}
    own = {f for each in plan.outputs if each.name in attributes for f in each.fields} - features
    inputs = [child for branch in plan.branches for child in branch.inputs]
    paths = [*(s.path for s in plan.used_column_sources), *(child.path[:-1] for child in inputs)]
    reached = {child.table for child in inputs} | {j.ref_table for path in paths for j in path}
    members = [(b, m) for b in plan.branches for m in b.members if m.table == table]
    direct = [s for _, m in members if m.adds_rows for s in m.column_sources if not s.path]
    columns = {source.match.column for source in direct if source.attribute in own}
    keys = (repeated_keys(b, m).limit(1) for b, m in members if m.key and not b.is_lone)
    return (
        set()
        if not columns or table in reached or any(map(catalog.engine.fetch, keys))
        else columns
    )
