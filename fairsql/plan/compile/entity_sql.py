"""The first half of a plan's SQL: gather the entities' fields by branch, and union them."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.plan.compile.aggregation_sql import with_aggregations
from fairsql.plan.compile.aligned import ChoiceColumn, Provenance
from fairsql.plan.compile.disjoint_unions import assign_choices, stack_members
from fairsql.plan.compile.query_parts import Cell, NamedRows, Rows, Steps, key_name
from fairsql.plan.compile.table_sql import key_text, member_rows
from fairsql.plan.compile.versions import version_rows
from fairsql.plan.describe import join_with_evidence
from fairsql.plan.model import Branch, ColumnSource, EntityTable, Plan
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_LINKS_EXPLAINED = 12
# Sorts after every column of a key.
_POSITION = (sys.maxsize, "integer")


@dataclass(frozen=True)
class HelperColumns:
    """The columns to gather besides the fields and those that order the rows.

    Attributes:
        identity: What the cap ranks a row by.
        choices: Each field's choices, with every source, in use or not.
        person: The key of the looked-up row that a row's group comes from.
        trace: Those that `Provenance` names.
    """

    identity: bool = False
    choices: bool = False
    person: bool = False
    trace: bool = False


class EntityCompiler:
    """Adds the steps to `steps`. The last, `step`, has every field and the columns named here."""

    def __init__(self, plan: Plan, steps: Steps, helpers: HelperColumns) -> None:
        self._plan, self._steps, self._helpers = plan, steps, helpers
        self.names = syntax.Names(c.name for c in (*plan.fields, *(o.column for o in plan.outputs)))
        self.identity = self.names.new("identity") if helpers.identity else None
        self._person_field = looked_up_field(plan) if helpers.trace or helpers.person else None
        self.person = self.names.new("person") if self._person_field else None
        self.member = self.names.new("member") if helpers.trace else None
        self.members = [(b, member) for b in plan.branches for member in _sensitive_first(plan, b)]
        self._member_numbers = {(id(b), m.table): n for n, (b, m) in enumerate(self.members)}
        self._choices = [assign_choices(branch, self._sources(branch)) for branch in plan.branches]
        fillers: dict[Cell, list[ColumnSource]] = {}
        for source, number in (pair for choices in self._choices for pair in choices.items()):
            fillers.setdefault(Cell("value", source.attribute, number), []).append(source)
        # Versions are rows of their own, so that they leave nothing to choose or to flag.
        depth = Counter(cell.field for cell in fillers if plan.conflicts == "prefer")
        self.choices = self._choice_columns(fillers, depth) if helpers.choices else {}
        flagged = (f for f in depth if helpers.trace and depth[f] > 1 and f not in self.choices)
        self.conflicts = {field: self.names.new(f"{field} conflict") for field in flagged}
        self._source_numbers = {source: number for number, source in enumerate(plan.column_sources)}
        self._branch = self.names.new("branch") if len(plan.branches) > 1 else None
        self._sort_keys: dict[tuple[int, str], str] = {}
        self._types = {column.name: column.type for column in plan.fields}
        self.step = self._union()

    @property
    def order(self) -> list[str]:
        """The columns that put the rows in one fixed order."""
        keys = [name for _, name in sorted(self._sort_keys.items())]
        return [self._branch, *keys] if self._branch else keys

    @property
    def provenance(self) -> Provenance:
        return Provenance(
            tuple(self.order), self.person, self.member, tuple(self.members), self.conflicts
        )

    def tie_breaker(self) -> exp.Expr:
        """A number that sorts as `order` does, among rows with the same identity."""
        branch, position = (
            syntax.literal(0) if name is None else syntax.column(name)
            for name in (self._branch, self._sort_keys.get(_POSITION))
        )
        # A lone table's identities all differ, and on Spark its positions may change between runs.
        if lone := [n for n, each in enumerate(self._plan.branches, 1) if each.is_lone]:
            is_lone = syntax.one_of(branch.copy(), lone) if self._branch else exp.true()
            position = syntax.case([(is_lone, syntax.literal(0))], position)
        pattern = "CAST($branch AS BIGINT) * 1000000000000 + coalesce($position, 0)"
        return syntax.fill(pattern, branch=branch, position=position)

    def _sources(self, branch: Branch) -> list[ColumnSource]:
        everything = self._helpers.choices and self._plan.conflicts == "prefer"
        return [source for source in branch.column_sources if everything or self._plan.uses(source)]

    def _choice_columns(
        self, fillers: Mapping[Cell, list[ColumnSource]], depth: Counter[str]
    ) -> dict[str, list[ChoiceColumn]]:
        choices: dict[str, list[ChoiceColumn]] = {}
        for field in (output.name for output in self._plan.outputs):
            for number in range(depth[field]):
                sources = tuple(dict.fromkeys(fillers[Cell("value", field, number)]))
                name = f"{field} (choice {number + 1})"
                value = self.names.new(name) if depth[field] > 1 else field
                which = self.names.new(f"{name} source") if len(sources) > 1 else None
                choices.setdefault(field, []).append(ChoiceColumn(value, which, sources))
        return choices

    def _union(self) -> str:
        plan = self._plan
        parts = list(map(self._rows, plan.branches, self._choices))
        orders = list(map(self._order, plan.branches, parts))
        names = []
        for number, (branch, rows) in enumerate(zip(plan.branches, parts, strict=True)):
            values = {name: orders[number].get(name, exp.Null()) for name in self.order}
            if self._branch:
                values[self._branch] = syntax.literal(number + 1)
            query = rows.select((values | self._values(rows)).items())
            name = "entities" if len(parts) == 1 else f"entities of {branch.members[0].table}"
            names.append(self._steps.add(name, query, [*_about(branch), *rows.comments]))
        if len(names) == 1:
            return names[0]
        union = syntax.union_all(syntax.select([exp.Star()], name) for name in names)
        about = f"These {len(names)} sets share no entity, so every row of each is kept."
        return self._steps.add("entities", union, [about])

    def _rows(self, branch: Branch, choices: dict[ColumnSource, int]) -> Rows:
        steps, first = self._steps, branch.members[0]
        parts = {member.table: self._member(branch, member, choices) for member in branch.members}
        if branch.is_lone and branch.aggregations:
            return with_aggregations(steps, branch, self._stack([first], parts), self._types)
        if branch.is_lone:
            return parts[first.table]
        if self._plan.conflicts == "keep" and (branch.links or first.repeats):
            rows = version_rows(steps, [(parts[m.table], m.adds_rows) for m in branch.members])
        else:
            unions: dict[bool, list[NamedRows]] = {True: [], False: []}
            for members in stack_members(branch):
                unions[members[0].adds_rows].append(self._stack(members, parts))
            if len(unions[True]) == 1 and not unions[False] and branch.aggregations:
                return with_aggregations(steps, branch, unions[True][0], self._types)
            rows = steps.merge(unions[True], unions[False])
            if any(choice > 0 for choice in choices.values()):
                rows.comments.append("Where tables differ, the first value that is not NULL wins.")
        if branch.aggregations:
            merged = steps.stack("merged", [rows], ["Merge key to key."])
            return with_aggregations(steps, branch, merged, self._types)
        return rows

    def _stack(self, members: Sequence[EntityTable], parts: Mapping[str, Rows]) -> NamedRows:
        tables = [member.table for member in members]
        name, about = "columns", f"What the target needs from {tables[0]}."
        if len(tables) > 1:
            name = "stacked"
            about = f"{in_words(tables)} share no key value, so their rows are stacked."
        return self._steps.stack(f"{tables[0]} {name}", [parts[t] for t in tables], [about])

    def _member(self, branch: Branch, each: EntityTable, choices: dict[ColumnSource, int]) -> Rows:
        identified = self.identity is not None
        rows = member_rows(self._steps, branch, each, choices, identified, self._person_field)
        numbers = {}
        if self.member:
            numbers[Cell("member")] = self._member_numbers[id(branch), each.table]
        for source in each.column_sources:
            field = source.attribute
            if field in self.choices and self.choices[field][choices[source]].source_number:
                numbers[Cell("source", field, choices[source])] = self._source_numbers[source]
        rows.cells |= {cell: syntax.literal(number) for cell, number in numbers.items()}
        return rows

    def _order(self, branch: Branch, rows: Rows) -> dict[str, exp.Expr]:
        """A lone table keeps its order. Merged tables go by key, then by version."""
        position = rows.cells.get(Cell("position"))
        wanted = []
        if not branch.is_lone:
            key = zip(branch.members[0].key, branch.forms, rows.keys, strict=True)
            wanted = [((i, _sort_type(c, form)), c.name, v) for i, (c, form, v) in enumerate(key)]
        if position is not None:
            wanted.append((_POSITION, "position", position.copy()))
        for place, name, _ in wanted:
            if place not in self._sort_keys:
                self._sort_keys[place] = key_name(self.names, name)
        return {self._sort_keys[place]: value for place, _, value in wanted}

    def _values(self, rows: Rows) -> dict[str, exp.Expr]:
        def cell(key: Cell, type_name: str) -> exp.Expr:
            found = rows.cells.get(key)
            return syntax.cast(exp.Null(), type_name) if found is None else found.copy()

        candidates = rows.candidates()
        values = {
            field: syntax.coalesce(candidates.get(field) or [syntax.cast(exp.Null(), type_name)])
            for field, type_name in self._types.items()
        }
        for field, choices in self.choices.items():
            for number, choice in enumerate(choices):
                values[choice.value] = cell(Cell("value", field, number), self._types[field])
                if choice.source_number:
                    values[choice.source_number] = cell(Cell("source", field, number), "INTEGER")
        if self.identity:
            keys = rows.keys
            values[self.identity] = key_text(keys) if keys else cell(Cell("identity"), "VARCHAR")
        if self.person:
            values[self.person] = cell(Cell("person"), "VARCHAR")
        if self.member:
            values[self.member] = cell(Cell("member"), "INTEGER")
        for field, name in self.conflicts.items():
            values[name] = disagree(candidates.get(field, ()))
        return values


def looked_up_field(plan: Plan) -> str | None:
    sources = [
        source for source in plan.column_sources if source.attribute in plan.sensitive_fields
    ]
    if not sources or not all(source.path_to_person for source in sources):
        return None
    return min(sources, key=lambda source: len(source.path_to_person)).attribute


def _sensitive_first(plan: Plan, branch: Branch) -> list[EntityTable]:
    def place(member: EntityTable) -> tuple[bool, bool]:
        fields = (source.attribute for source in member.column_sources)
        return not member.adds_rows, plan.sensitive_fields.isdisjoint(fields)

    return sorted(branch.members, key=place)


def _sort_type(column: Column, form: str) -> str:
    """Branches share a sort column only where their keys sort alike."""
    if form != "as is":
        return "integer" if form == "number" else "VARCHAR"
    return "integer" if column.kind == "integer" else column.type


def disagree(values: Sequence[exp.Expr]) -> exp.Expr:
    """Whether any candidate differs from the one that is taken. The values are copied."""
    if len(values) < 2:
        return exp.false()
    first = syntax.coalesce([value.copy() for value in values])
    return syntax.any_of(exp.NEQ(this=exp.paren(v), expression=first.copy()) for v in values[1:])


def _about(branch: Branch) -> Iterator[str]:
    first = branch.members[0]
    tables = in_words(member.table for member in branch.members if member.adds_rows)
    if branch.unreferenced:
        yield f"The rows of {tables} that nothing refers to."
    elif first.lacking:
        yield f"The rows of {tables} that lack {in_words(first.lacking)}, and so join nothing."
    elif len(branch.members) == 1:
        yield f"One row for each row of {tables}."
    else:
        yield f"One row for each {in_words(column.name for column in first.key)} in {tables}."
    yield from (f"- {join_with_evidence(link)}" for link in branch.links[:_LINKS_EXPLAINED])
    if (more := len(branch.links) - _LINKS_EXPLAINED) > 0:
        yield f"- {more:,} more pairs of these tables share values of the same key."
