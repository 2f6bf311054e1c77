"""The first half of a plan's SQL: gather the entities' fields by branch, and union them."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.plan.compile.aggregation_sql import with_aggregations
from fairsql.plan.compile.aligned import ChoiceColumn, Provenance
from fairsql.plan.compile.disjoint_unions import assign_choices, stack_members
from fairsql.plan.compile.query_parts import Cell, Rows, Steps, key_name
from fairsql.plan.compile.table_sql import as_text, member_rows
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
        person: Who the row is about, where the sensitive attribute is looked up.
        candidates: Each field's choices, with every source, in use or not.
        trace: The first member that has the row, and a flag for each field whose sources disagree.
    """

    identity: bool = False
    person: bool = False
    candidates: bool = False
    trace: bool = False


class EntityCompiler:
    """Adds the steps to `steps`. The last, `step`, has every field and the columns named here."""

    def __init__(self, plan: Plan, steps: Steps, helpers: HelperColumns) -> None:
        self._plan, self._steps, self._helpers = plan, steps, helpers
        self.names = syntax.Names(c.name for c in (*plan.fields, *(o.column for o in plan.outputs)))
        self.identity = self.names.new("identity") if helpers.identity else None
        self._person_field = _looked_up_field(plan) if helpers.person else None
        self.person = self.names.new("person") if self._person_field else None
        self.member = self.names.new("member") if helpers.trace else None
        self.members = [(b, member) for b in plan.branches for member in _sensitive_first(plan, b)]
        self._member_numbers = {(id(b), p.table): n for n, (b, p) in enumerate(self.members)}
        self._choices = [assign_choices(branch, self._sources(branch)) for branch in plan.branches]
        self._fillers: dict[Cell, list[ColumnSource]] = {}
        for choices in self._choices:
            for source, choice in choices.items():
                self._fillers.setdefault(Cell("value", source.attribute, choice), []).append(source)
        depth = Counter(cell.field for cell in self._fillers)
        contested = [
            f for f, choices in depth.items() if choices > 1 and plan.conflicts == "prefer"
        ]
        self.choices = self._choice_columns(depth) if helpers.candidates else {}
        flagged = (field for field in contested if helpers.trace and field not in self.choices)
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
        everything = self._helpers.candidates and self._plan.conflicts == "prefer"
        return [source for source in branch.column_sources if everything or self._plan.uses(source)]

    def _choice_columns(self, depth: Counter[str]) -> dict[str, list[ChoiceColumn]]:
        if self._plan.conflicts == "keep":
            return {}
        choices: dict[str, list[ChoiceColumn]] = {}
        for field in (output.name for output in self._plan.outputs if output.name in depth):
            for number in range(depth[field]):
                sources = tuple(dict.fromkeys(self._fillers[Cell("value", field, number)]))
                name = f"{field} (choice {number + 1})"
                value = self.names.new(name) if depth[field] > 1 else field
                source_number = (
                    self.names.new(f"{name} source_number") if len(sources) > 1 else None
                )
                choices.setdefault(field, []).append(ChoiceColumn(value, source_number, sources))
        return choices

    def _union(self) -> str:
        plan = self._plan
        parts = [
            self._rows(b, choices) for b, choices in zip(plan.branches, self._choices, strict=True)
        ]
        orders = [self._order(b, rows) for b, rows in zip(plan.branches, parts, strict=True)]
        names = []
        for number, (branch, rows) in enumerate(zip(plan.branches, parts, strict=True)):
            values = {name: orders[number].get(name, exp.Null()) for name in self.order}
            if self._branch:
                values[self._branch] = syntax.literal(number + 1)
            values |= self._values(rows)
            query = rows.select([syntax.named(value, name) for name, value in values.items()])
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
        if branch.is_lone:
            return parts[first.table]
        if self._plan.conflicts == "keep" and (branch.links or first.repeats):
            rows = version_rows(steps, [(parts[p.table], p.adds_rows) for p in branch.members])
        else:
            unions = [
                (
                    members[0].adds_rows,
                    steps.stack(
                        _name(members), [parts[p.table] for p in members], _stacked(members)
                    ),
                )
                for members in stack_members(branch)
            ]
            adding = [union for adds_rows, union in unions if adds_rows]
            if len(unions) == 1 and branch.aggregations:
                return with_aggregations(steps, branch, adding[0])
            rows = steps.merge(adding, [union for adds_rows, union in unions if not adds_rows])
            if any(choice > 0 for choice in choices.values()):
                rows.comments.append("Where tables differ, the first value that is not NULL wins.")
        if branch.aggregations:
            return with_aggregations(
                steps, branch, steps.stack("merged", [rows], ["Merge key to key."])
            )
        return rows

    def _member(
        self, branch: Branch, member: EntityTable, choices: dict[ColumnSource, int]
    ) -> Rows:
        rows = member_rows(
            self._steps,
            branch,
            member,
            choices,
            identified=self.identity is not None,
            person_field=self._person_field,
        )
        if self.member:
            rows.cells[Cell("member")] = syntax.literal(
                self._member_numbers[id(branch), member.table]
            )
        for source in member.column_sources:
            if (
                source.attribute in self.choices
                and self.choices[source.attribute][choices[source]].source_number
            ):
                number = syntax.literal(self._source_numbers[source])
                rows.cells[Cell("source_number", source.attribute, choices[source])] = number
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
            return (
                rows.cells[key].copy() if key in rows.cells else syntax.cast(exp.Null(), type_name)
            )

        candidates = rows.candidates()
        values = {
            field: syntax.coalesce(candidates.get(field) or [syntax.cast(exp.Null(), type_name)])
            for field, type_name in self._types.items()
        }
        for field, choices in self.choices.items():
            for number, choice in enumerate(choices):
                values[choice.value] = cell(Cell("value", field, number), self._types[field])
                if choice.source_number:
                    values[choice.source_number] = cell(
                        Cell("source_number", field, number), "INTEGER"
                    )
        if self.identity:
            keys = rows.keys
            values[self.identity] = as_text(keys) if keys else cell(Cell("identity"), "VARCHAR")
        if self.person:
            values[self.person] = cell(Cell("person"), "VARCHAR")
        if self.member:
            values[self.member] = cell(Cell("member"), "INTEGER")
        for field, name in self.conflicts.items():
            values[name] = disagree([value.copy() for value in candidates.get(field, ())])
        return values


def _looked_up_field(plan: Plan) -> str | None:
    fields = [f for output in plan.outputs if output.name in plan.sensitive for f in output.fields]
    sources = [source for source in plan.column_sources if source.attribute in fields]
    if not sources or not all(source.path_to_person for source in sources):
        return None
    return min(sources, key=lambda source: len(source.path_to_person)).attribute


def _sensitive_first(plan: Plan, branch: Branch) -> list[EntityTable]:
    fields = {f for output in plan.outputs if output.name in plan.sensitive for f in output.fields}

    def place(member: EntityTable) -> tuple[bool, bool]:
        return not member.adds_rows, all(s.attribute not in fields for s in member.column_sources)

    return sorted(branch.members, key=place)


def _sort_type(column: Column, form: str) -> str:
    """Branches share a sort column only where their keys sort alike."""
    if form != "as is":
        return "integer" if form == "number" else "VARCHAR"
    return "integer" if column.kind == "integer" else column.type


def disagree(values: Sequence[exp.Expr]) -> exp.Expr:
    """Whether any candidate differs from the one that is taken."""
    if len(values) < 2:
        return exp.false()
    first = syntax.coalesce([value.copy() for value in values])
    return syntax.any_of(exp.NEQ(this=exp.paren(v), expression=first.copy()) for v in values[1:])


def _name(members: Sequence[EntityTable]) -> str:
    return f"{members[0].table} {'stacked' if len(members) > 1 else 'columns'}"


def _stacked(members: Sequence[EntityTable]) -> list[str]:
    tables = in_words(member.table for member in members)
    if len(members) == 1:
        return [f"What the target needs from {tables}."]
    return [f"{tables} share no key value, so their rows are stacked."]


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
