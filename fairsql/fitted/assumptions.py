"""What a plan's SQL relies on and new rows could break, each as a query for the values that do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.paths.links import IntoLinks
from fairsql.discovery.relations import Join
from fairsql.discovery.values.casts import is_always_safe, is_changed
from fairsql.fitted.any_batch import key_names
from fairsql.fitted.saved_plan import Assumption
from fairsql.fitted.vetting import query_tree, sql_text
from fairsql.plan.compile.disjoint_unions import stack_members
from fairsql.plan.compile.table_sql import key_text
from fairsql.plan.model import Branch, ColumnSource, EntityTable, Plan
from fairsql.profiling.keys import AS_IS, Key, KeyForm, comparable, is_filled
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax

_FIX = "Keep one row for each key, or train again on such data. It repeats"


def assumptions(plan: Plan, catalog: Catalog) -> tuple[Assumption, ...]:
    links = {link for branch in plan.branches for link in branch.links}
    looked_up = {j for s in plan.used_column_sources for j in s.path}
    found = [
        *(a for j in plan.joins if j not in links or j in looked_up for a in _unique_lookup(j)),
        *(each for branch in plan.branches for each in _unique_members(plan, branch)),
        *_still_apart(plan),
        *(each for source in plan.used_column_sources for each in _fits(plan, catalog, source)),
    ]
    return tuple(replace(each, sql=over_kept_rows(plan, each.sql)) for each in dict.fromkeys(found))


def known_to_hold(plan: Plan, catalog: Catalog) -> set[Assumption]:
    """Those that the training tables' statistics prove, so that no query need."""
    statistics = catalog_statistics(catalog)
    keys = {Key(member.table, key_names(member)) for member in plan.members}
    keys |= {join.ref for join in plan.joins}
    return {
        _unique(key, AS_IS)
        for key in keys
        if len(key.columns) == 1 and not statistics[key.table][key.columns[0]].repeats
    }


def over_kept_rows(plan: Plan, sql: str) -> str:
    """The query, over only the rows that the plan's `where` keeps."""
    query, conditions = query_tree(sql), dict(plan.where)
    for table in list(query.find_all(exp.Table)):
        if table.name in conditions:
            rows = syntax.select([exp.Star()], table.name).where(conditions[table.name].copy())
            table.replace(syntax.subquery(rows, table.alias_or_name))
    return sql_text(query)


def _keys(key: Key, forms: Sequence[KeyForm], besides: Sequence[exp.Expr] = ()) -> exp.Select:
    """The filled keys as they are compared. With `besides`, each version of them once."""
    pairs = enumerate(zip(key.columns, forms, strict=True))
    values = [syntax.named(comparable(syntax.column(c), f), f"key {n}") for n, (c, f) in pairs]
    rows = syntax.select([*values, *besides], key.table).where(is_filled(key), copy=False)
    return rows.distinct(distinct=bool(besides), copy=False)


def _repeated(keys: exp.Query, width: int) -> exp.Select:
    def parts() -> list[exp.Expr]:
        return [syntax.column(f"key {n}") for n in range(width)]

    query = syntax.select([syntax.named(key_text(parts()), "value")], syntax.subquery(keys, "keys"))
    return query.group_by(*parts(), copy=False).having(syntax.count_rows() > 1, copy=False)


def repeated_keys(branch: Branch, member: EntityTable) -> exp.Select:
    """Among all of the table's rows, whatever `where` keeps."""
    return _repeated(_keys(Key(member.table, key_names(member)), branch.forms), len(branch.forms))


def _unique(key: Key, forms: Sequence[KeyForm], besides: Sequence[exp.Expr] = ()) -> Assumption:
    rows = "several rows that differ" if besides else "several rows"
    message = f"The key {key} now has {rows} for one value, so entities would repeat. {_FIX}"
    return Assumption("key", message, sql_text(_repeated(_keys(key, forms, besides), len(forms))))


def _unique_lookup(join: Join) -> Iterator[Assumption]:
    if isinstance(join, IntoLinks):
        yield from [_unique(join.pair, join.pair_forms)] if join.onward else ()
    else:
        yield _unique(join.ref, join.forms, [exp.Star()] if join.ref_copies else [])


def _unique_members(plan: Plan, branch: Branch) -> Iterator[Assumption]:
    has_versions = plan.conflicts == "keep" and (branch.links or branch.members[0].repeats)
    if branch.is_lone or has_versions:
        return
    for member in branch.members:
        key, read = key_names(member), []
        if member.repeats:
            used = filter(plan.uses, member.column_sources)
            names = (s.path[0].columns if s.path else (s.match.column,) for s in used)
            read = [*key, *(name for each in names for name in each if name in member.columns)]
        besides = list(map(syntax.column, dict.fromkeys(read)))
        yield _unique(Key(member.table, key), branch.forms, besides)


def _still_apart(plan: Plan) -> Iterator[Assumption]:
    """Tables that have the same key and were only stacked."""
    for branch in plan.branches:
        for members in stack_members(branch):
            yield from _apart([[member] for member in members], branch.forms)
    keyed = [b for b in plan.branches if b.members[0].key and not b.unreferenced]
    for branches in grouped(keyed, lambda branch: branch.members[0].key).values():
        sets = [[member for member in branch.members if member.adds_rows] for branch in branches]
        yield from _apart(sets, branches[0].forms)


def _apart(sets: Sequence[Sequence[EntityTable]], forms: Sequence[KeyForm]) -> Iterator[Assumption]:
    if len(sets) > 1:
        query = _repeated(syntax.union_all(_set_keys(each, forms) for each in sets), len(forms))
        message = (
            f"The tables {listing(member.table for each in sets for member in each)} are stacked, "
            f"as they shared no {listing(key_names(sets[0][0]))} in training. Now they do, so "
            f"entities would repeat. {_FIX}"
        )
        yield Assumption("key", message, sql_text(query))


def _set_keys(members: Sequence[EntityTable], forms: Sequence[KeyForm]) -> exp.Select:
    keys = syntax.union_all(_keys(Key(m.table, key_names(m)), forms) for m in members)
    return syntax.select([exp.Star()], syntax.subquery(keys, "own")).distinct(copy=False)


def _fits(plan: Plan, catalog: Catalog, source: ColumnSource) -> Iterator[Assumption]:
    """A cast that changed no training value, as from DOUBLE to BIGINT, may round a new one."""
    match, pattern = source.match, source.recoding.pattern
    cast = pattern.args.get("default") if isinstance(pattern, exp.Case) else pattern
    own = catalog.tables[match.table].column(match.column).type
    if not isinstance(cast, exp.Cast):
        return
    types = {field.name: field.type for field in plan.fields}
    if is_always_safe(own, wanted := types.get(match.attribute, sql_text(cast.to))):
        return
    value = syntax.column(match.column)
    assert pattern is not None
    recoded = (syntax.substitute(each.this, value=value) for each in pattern.args.get("ifs", ()))
    changed = syntax.case(((test, exp.false()) for test in recoded), is_changed(value, own, wanted))
    query = syntax.select(
        [syntax.named(syntax.cast(value.copy(), "VARCHAR"), "value")], match.table
    )
    message = (
        f"Column {match.column!r} of {match.table!r} has a value that does not fit {wanted}, the "
        f"type of {match.attribute!r}. Correct it, or train again on such data. The value is"
    )
    yield Assumption("type", message, sql_text(query.where(changed, copy=False)))
