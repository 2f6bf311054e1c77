"""Whom each `where` condition costs, counted by gathering the entities without it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace

from sqlglot import exp

from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.relations import Path, with_key_joins
from fairsql.discovery.target.where import narrowed
from fairsql.errors import EngineError
from fairsql.plan.compile.compiler import Compiler
from fairsql.plan.compile.entity_sql import HelperColumns
from fairsql.plan.model import Aggregation, Branch, ColumnSource, Plan
from fairsql.plan.run.execution import Arrival, by_group
from fairsql.profiling.keys import KeyForm, comparable
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_Key = tuple[tuple[str, KeyForm], ...]


@dataclass(frozen=True)
class WhereCost:
    """
    Attributes:
        before: The entities under the earlier conditions alone. None where they cannot be gathered,
            as when the condition hides values that do not fit their type.
        without: By group, those of them who had rows in the table and keep none.
    """

    table: str
    condition: str
    rows: int
    kept: int
    before: tuple[Arrival, ...] | None
    without: Counter[str]


def where_costs(catalog: Catalog, plan: Plan) -> Iterator[WhereCost]:
    """One for each condition on a table that the plan reads, in order."""
    kept = narrowed(catalog, plan.where).tables if plan.where else {}
    used = tuple(each for each in plan.where if each[0] in plan.tables)
    for place, (table, condition) in enumerate(used):
        try:
            before, without = _gathered(catalog, replace(plan, where=used[:place]), used[place:])
        except EngineError:
            before, without = None, Counter()
        text, rows = condition.sql(syntax.DIALECT), catalog.tables[table].rows
        yield WhereCost(table, text, rows, kept[table].rows, before, without)


def _gathered(
    catalog: Catalog, plan: Plan, lifted: Sequence[tuple[str, exp.Expr]]
) -> tuple[tuple[Arrival, ...] | None, Counter[str]]:
    """The entities without the `lifted` conditions, and those whom the first leaves no row."""
    table = catalog.tables[lifted[0][0]]
    taken = [*table.column_names, *(s.attribute for s in plan.used_column_sources)]
    names = syntax.Names([*taken, *(c.name for c in plan.fields), *(o.name for o in plan.outputs)])
    mark = Match(table.name, failed := names.new("failed"), failed, 1.0, "")
    outputs = tuple(output for output in plan.outputs if output.name in plan.group_columns)
    needed = {field for output in outputs for field in output.fields}
    branches = tuple(_marked(plan, branch, needed, mark, names) for branch in plan.branches)
    totals = (name for b in branches for a in b.aggregations for name in a.fields)
    flags = [failed, *(name for name in totals if name not in (c.name for c in plan.fields))]
    fields = (*plan.fields, *(Column(name, "INTEGER") for name in flags))
    plan = replace(plan, outputs=outputs, fields=fields, branches=branches, holdout=None)

    compiler = Compiler(plan, HelperColumns(trace=True))
    stand_ins = {name: catalog.engine.scratch_name("unfiltered") for name, _ in lifted}
    steps = [
        (stand_ins[name], _unfiltered(catalog.tables[name], each, failed, _keys(plan, name)))
        for name, each in lifted
    ]
    entities = syntax.with_steps(steps, syntax.read_instead(compiler.whole(), stand_ins))
    has_none = syntax.any_of(syntax.equal(syntax.column(f), syntax.literal(1)) for f in flags)
    counts = [syntax.count_rows(), syntax.fill("count(CASE WHEN $x THEN 1 END)", x=has_none)]
    assert compiler.entities.member is not None
    member = syntax.column(compiler.entities.member)
    rows = by_group(catalog.engine, plan, syntax.subquery(entities, "entities"), counts, member)
    without: Counter[str] = Counter()
    for group, *_, count in rows:
        without[group] += count
    return tuple(Arrival(member, group, None, n) for group, member, n, _ in rows), +without


def _marked(
    plan: Plan, branch: Branch, needed: Set[str], mark: Match, names: syntax.Names
) -> Branch:
    """The branch with just the `needed` fields, and with flags for the rows that fail."""

    def marks(table: str, paths: Iterable[Path], recoding: Recoding) -> tuple[ColumnSource, ...]:
        ways = [p[: n + 1] for p in paths for n, j in enumerate(p) if j.ref_table == mark.table]
        ways += [()] if table == mark.table else []
        return tuple(ColumnSource(table, way, mark, recoding) for way in dict.fromkeys(ways))

    aggregations: list[Aggregation] = []
    for made in branch.aggregations:
        if not needed.isdisjoint(made.fields):
            aggregations.append(made)
            read = (node for _, call in made.aggregates for node in call.find_all(exp.Column))
            needed = {*needed, *(node.name for node in read)}
        inputs = []
        for child in made.inputs:
            paths = [path[:-1] for path in (child.path, *child.to_parents)]
            paths += [source.path for source in child.column_sources]
            inputs.append(replace(child, column_sources=marks(child.table, paths, Recoding())))
        if any(child.column_sources for child in inputs):
            total = names.new("all failed"), exp.Min(this=syntax.column(mark.attribute))
            aggregations.append(replace(made, inputs=tuple(inputs), aggregates=(total,)))
    members, only_failed = (
        [],
        Recoding(syntax.fill("nullif($x, 0)", x=exp.Placeholder(this="value"))),
    )
    for member in branch.members:
        used = list(filter(plan.uses, member.column_sources))
        # Versions differ in any of their values, so none can be left out.
        kept = [s for s in used if s.attribute in needed or plan.conflicts == "keep"]
        kept += marks(member.table, (source.path for source in used), only_failed)
        members.append(replace(member, column_sources=tuple(kept)))
    return replace(branch, members=tuple(members), aggregations=tuple(aggregations))


def _keys(plan: Plan, table: str) -> list[_Key]:
    """The table's columns on which a repeat would repeat an entity."""
    paths = [source.path for source in plan.column_sources]
    paths += [p for b in plan.branches for a in b.aggregations for ps in a.to_parents for p in ps]
    keys = [
        tuple(zip(join.ref_columns, join.forms, strict=True))
        for path in paths
        for join in with_key_joins(path)
        if join.ref_table == table
    ]
    keys += [
        tuple(zip((column.name for column in member.key), branch.forms, strict=True))
        for branch in plan.branches
        for member in branch.members
        if member.table == table
        if any(other.adds_rows and other is not member for other in branch.members)
    ]
    return list(dict.fromkeys(keys))


def _unfiltered(table: Table, condition: exp.Expr, failed: str, keys: Sequence[_Key]) -> exp.Query:
    """The rows with 1 in `failed` or else 0. A row that fails stays if it repeats no key."""
    flag = syntax.case([(condition.copy(), syntax.literal(0))], syntax.literal(1))
    rows = syntax.select([exp.Star(), syntax.named(flag, failed)], table.name)
    if not keys:
        return rows
    order = [failed, *(column.name for column in table.columns if column.kind != "other")]
    firsts = []
    for key in keys:
        values = [comparable(syntax.column(name), form) for name, form in key]
        place = exp.Window(
            this=exp.RowNumber(),
            partition_by=[value.copy() for value in values],
            order=exp.Order(expressions=[exp.Ordered(this=syntax.column(n)) for n in order]),
        )
        firsts.append(
            syntax.any_of([syntax.equal(place, syntax.literal(1)), *map(syntax.is_null, values)])
        )
    passes = syntax.equal(syntax.column(failed), syntax.literal(0))
    query = syntax.select([exp.Star()], syntax.subquery(rows, "flagged"))
    return query.qualify(syntax.any_of([passes, syntax.all_of(firsts)]), copy=False)
