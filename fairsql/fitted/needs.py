"""Which columns a plan reads, and which of them serve only attributes that new rows may lack."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from sqlglot import exp

from fairsql.discovery.relations import with_key_joins
from fairsql.fitted.any_batch import key_names
from fairsql.fitted.saved_plan import Needs
from fairsql.plan.compile import compiler
from fairsql.plan.interventions import Coarsening
from fairsql.plan.model import Aggregation, Branch, EntityTable, Output, Plan
from fairsql.sources.catalog import Catalog
from fairsql.sql.script import Script, Step

# The columns that are read, by table.
Reads = dict[str, set[str]]


def columns_read(script: Script, besides: Iterable[exp.Query] = ()) -> Reads:
    """Taken from the SQL, so that it holds for whatever the compiler makes."""
    names = {table.name: {c.name.lower(): c.name for c in table.columns} for table in script.tables}
    stands_for = {name: name for name in names}
    reads: Reads = {}
    for step in (*script.steps, *(Step("", query) for query in besides)):
        for select in step.query.find_all(exp.Select):
            tables = dict(_tables(select, stands_for))
            for table in tables.values():
                reads.setdefault(table, set())
            for column in select.find_all(exp.Column):
                for alias, table in tables.items():
                    is_own = not column.table and column.parent_select is select
                    name = names[table].get(column.name.lower())
                    if name and (is_own or column.table == alias):
                        reads[table].add(name)
            if select is step.query and select.is_star and tables:
                stands_for[step.name] = next(iter(tables.values()))
    return reads


def _tables(select: exp.Select, stands_for: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each source table that the query reads as it is, after the name that it has there."""
    for clause in filter(None, [select.args.get("from_"), *select.args.get("joins", ())]):
        table = clause.find(exp.Table)
        if table and table.name in stands_for:
            yield clause.this.alias_or_name, stands_for[table.name]


def reads_without(plan: Plan, catalog: Catalog, names: Collection[str]) -> Reads:
    """What the plan would read if it did not have these attributes."""
    outputs = tuple(output for output in plan.outputs if output.name not in names)
    fields = {field for output in outputs for field in output.fields}
    branches = [_narrowed(branch, fields) for branch in plan.branches]
    kept = {member.table for branch in branches for member in _contributing(branch, plan)}
    narrowed = [_of_tables(branch, kept) for branch in branches] if kept else branches
    merged = {m.table for branch in narrowed if not branch.is_lone for m in branch.members}
    # With nothing left to merge, the rows without a key need no branch of their own.
    narrowed = [b for b in narrowed if b.members and _is_needed(b.members[0], merged)]
    # A coarsening reads no source, and a large merge is slow to write.
    changes = tuple(each for each in plan.interventions if not isinstance(each, Coarsening))
    left = replace(plan, outputs=outputs, branches=tuple(narrowed), interventions=changes)
    return columns_read(compiler.script(left, catalog, ()))


def _is_needed(member: EntityTable, merged: Collection[str]) -> bool:
    return not member.lacking or member.table in merged


def _narrowed(branch: Branch, fields: Collection[str]) -> Branch:
    aggregations, read = [], set(fields)
    for each in branch.aggregations:
        if calls := tuple((name, call) for name, call in each.aggregates if name in fields):
            read |= {column.name for _, call in calls for column in call.find_all(exp.Column)}
            aggregations.append(replace(each, aggregates=calls))

    def narrowed(each: Aggregation) -> Aggregation:
        inputs = (
            replace(i, column_sources=tuple(s for s in i.column_sources if s.attribute in read))
            for i in each.inputs
        )
        return replace(each, inputs=tuple(inputs))

    members = (
        replace(m, column_sources=tuple(s for s in m.column_sources if s.attribute in read))
        for m in branch.members
    )
    return replace(branch, members=tuple(members), aggregations=tuple(map(narrowed, aggregations)))


def _contributing(branch: Branch, plan: Plan) -> list[EntityTable]:
    """The members, less those that were there for another attribute and now give only a key."""
    before = {m.table: m for m in reversed(plan.members)}

    def gives_values(member: EntityTable) -> bool:
        key = key_names(member) or member.lacking
        return any(s.path or s.match.column not in key for s in member.column_sources)

    kept = [m for m in branch.members if gives_values(m) or not gives_values(before[m.table])]
    if (kept or branch.aggregations) and not any(member.adds_rows for member in kept):
        return [member for member in branch.members if member.adds_rows or member in kept]
    return kept


def _of_tables(branch: Branch, tables: Collection[str]) -> Branch:
    members = tuple(member for member in branch.members if member.table in tables)
    links = tuple(j for j in branch.links if j.table in tables and j.ref_table in tables)
    narrowed = replace(branch, members=members, links=links)
    if narrowed.is_lone:
        return replace(
            narrowed, members=(replace(members[0], key=(), some_lack_key=False),), forms=()
        )
    return narrowed


def needs_of(plan: Plan, output: Output, reads: Reads, required: Reads) -> Needs:
    """`reads` is what the plan reads for this attribute and the required ones together."""
    columns = {
        table: tuple(sorted(names - required.get(table, set())))
        for table, names in reads.items()
        if table not in required or names - required[table]
    }
    sources = [s for s in plan.used_column_sources if s.attribute == output.name]
    ways: Iterable[Iterable[str]] = [columns]
    if sources and output.expression is None:
        ways = ([s.table, *(j.ref_table for j in with_key_joins(s.path))] for s in sources)
    return Needs(columns, tuple(dict.fromkeys(tuple(dict.fromkeys(way)) for way in ways)))
