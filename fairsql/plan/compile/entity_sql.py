"""The first half of a plan's SQL: gather the entities' fields by branch, and union them."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.plan.compile.aggregation_sql import with_rollups
from fairsql.plan.compile.aligned import Slot, Trail
from fairsql.plan.compile.disjoint_unions import assign_slots, stack_pieces
from fairsql.plan.compile.query_parts import Cell, Rows, Steps, key_name
from fairsql.plan.compile.table_sql import as_text, piece_rows
from fairsql.plan.compile.versions import version_rows
from fairsql.plan.describe import in_words, join_with_evidence
from fairsql.plan.model import Branch, Piece, Plan, Supply
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_LINKS_EXPLAINED = 12
# Sorts after every column of a key.
_POSITION = (sys.maxsize, "integer")


@dataclass(frozen=True)
class Extras:
    """The columns to gather besides the fields and those that order the rows.

    Attributes:
        identity: What the cap ranks a row by.
        person: Who the row is about, where the sensitive attribute is looked up.
        candidates: Each field's slots, with every supply, in use or not.
        trace: The first piece that has the row, and a flag for each field whose sources disagree.
    """

    identity: bool = False
    person: bool = False
    candidates: bool = False
    trace: bool = False


class Gathering:
    """Adds the steps to `steps`. The last, `step`, has every field and the columns named here."""

    def __init__(self, plan: Plan, steps: Steps, extras: Extras) -> None:
        self._plan, self._steps, self._extras = plan, steps, extras
        self.names = syntax.Names(c.name for c in (*plan.fields, *(o.column for o in plan.outputs)))
        self.identity = self.names.new("identity") if extras.identity else None
        self._person_field = _looked_up_field(plan) if extras.person else None
        self.person = self.names.new("person") if self._person_field else None
        self.piece = self.names.new("piece") if extras.trace else None
        self.pieces = [(b, piece) for b in plan.branches for piece in _sensitive_first(plan, b)]
        self._piece_numbers = {(id(b), p.table): n for n, (b, p) in enumerate(self.pieces)}
        self._slots = [assign_slots(branch, self._supplies(branch)) for branch in plan.branches]
        self._fillers: dict[Cell, list[Supply]] = {}
        for slots in self._slots:
            for supply, slot in slots.items():
                self._fillers.setdefault(Cell("value", supply.attribute, slot), []).append(supply)
        depth = Counter(cell.field for cell in self._fillers)
        contested = [f for f, slots in depth.items() if slots > 1 and plan.conflicts == "prefer"]
        self.slots = self._slot_columns(depth) if extras.candidates else {}
        flagged = (field for field in contested if extras.trace and field not in self.slots)
        self.conflicts = {field: self.names.new(f"{field} conflict") for field in flagged}
        self._supply_numbers = {supply: number for number, supply in enumerate(plan.supplies)}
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
    def trail(self) -> Trail:
        return Trail(tuple(self.order), self.person, self.piece, tuple(self.pieces), self.conflicts)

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

    def _supplies(self, branch: Branch) -> list[Supply]:
        everything = self._extras.candidates and self._plan.conflicts == "prefer"
        return [supply for supply in branch.supplies if everything or self._plan.uses(supply)]

    def _slot_columns(self, depth: Counter[str]) -> dict[str, list[Slot]]:
        if self._plan.conflicts == "keep":
            return {}
        slots: dict[str, list[Slot]] = {}
        for field in (output.name for output in self._plan.outputs if output.name in depth):
            for number in range(depth[field]):
                supplies = tuple(dict.fromkeys(self._fillers[Cell("value", field, number)]))
                name = f"{field} (choice {number + 1})"
                value = self.names.new(name) if depth[field] > 1 else field
                supplier = self.names.new(f"{name} supplier") if len(supplies) > 1 else None
                slots.setdefault(field, []).append(Slot(value, supplier, supplies))
        return slots

    def _union(self) -> str:
        plan = self._plan
        parts = [self._rows(b, slots) for b, slots in zip(plan.branches, self._slots, strict=True)]
        orders = [self._order(b, rows) for b, rows in zip(plan.branches, parts, strict=True)]
        names = []
        for number, (branch, rows) in enumerate(zip(plan.branches, parts, strict=True)):
            values = {name: orders[number].get(name, exp.Null()) for name in self.order}
            if self._branch:
                values[self._branch] = syntax.literal(number + 1)
            values |= self._values(rows)
            query = rows.select([syntax.named(value, name) for name, value in values.items()])
            name = "entities" if len(parts) == 1 else f"entities of {branch.pieces[0].table}"
            names.append(self._steps.add(name, query, [*_about(branch), *rows.comments]))
        if len(names) == 1:
            return names[0]
        union = syntax.union_all(syntax.select([exp.Star()], name) for name in names)
        about = f"These {len(names)} sets share no entity, so every row of each is kept."
        return self._steps.add("entities", union, [about])

    def _rows(self, branch: Branch, slots: dict[Supply, int]) -> Rows:
        steps, first = self._steps, branch.pieces[0]
        parts = {piece.table: self._piece(branch, piece, slots) for piece in branch.pieces}
        if branch.is_lone:
            return parts[first.table]
        if self._plan.conflicts == "keep" and (branch.links or first.repeats):
            rows = version_rows(steps, [(parts[p.table], p.adds_rows) for p in branch.pieces])
        else:
            layers = [
                (
                    pieces[0].adds_rows,
                    steps.stack(_name(pieces), [parts[p.table] for p in pieces], _stacked(pieces)),
                )
                for pieces in stack_pieces(branch)
            ]
            adding = [layer for adds_rows, layer in layers if adds_rows]
            if len(layers) == 1 and branch.rollups:
                return with_rollups(steps, branch, adding[0])
            rows = steps.merge(adding, [layer for adds_rows, layer in layers if not adds_rows])
            if any(slot > 0 for slot in slots.values()):
                rows.comments.append("Where tables differ, the first value that is not NULL wins.")
        if branch.rollups:
            return with_rollups(steps, branch, steps.stack("merged", [rows], ["Merge key to key."]))
        return rows

    def _piece(self, branch: Branch, piece: Piece, slots: dict[Supply, int]) -> Rows:
        rows = piece_rows(
            self._steps,
            branch,
            piece,
            slots,
            identified=self.identity is not None,
            person_field=self._person_field,
        )
        if self.piece:
            rows.cells[Cell("piece")] = syntax.literal(self._piece_numbers[id(branch), piece.table])
        for supply in piece.supplies:
            if (
                supply.attribute in self.slots
                and self.slots[supply.attribute][slots[supply]].supplier
            ):
                number = syntax.literal(self._supply_numbers[supply])
                rows.cells[Cell("supplier", supply.attribute, slots[supply])] = number
        return rows

    def _order(self, branch: Branch, rows: Rows) -> dict[str, exp.Expr]:
        """A lone table keeps its order. Merged tables go by key, then by version."""
        position = rows.cells.get(Cell("position"))
        wanted = []
        if not branch.is_lone:
            key = zip(branch.pieces[0].key, branch.forms, rows.keys, strict=True)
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
        for field, slots in self.slots.items():
            for number, slot in enumerate(slots):
                values[slot.value] = cell(Cell("value", field, number), self._types[field])
                if slot.supplier:
                    values[slot.supplier] = cell(Cell("supplier", field, number), "INTEGER")
        if self.identity:
            keys = rows.keys
            values[self.identity] = as_text(keys) if keys else cell(Cell("identity"), "VARCHAR")
        if self.person:
            values[self.person] = cell(Cell("person"), "VARCHAR")
        if self.piece:
            values[self.piece] = cell(Cell("piece"), "INTEGER")
        for field, name in self.conflicts.items():
            values[name] = disagree([value.copy() for value in candidates.get(field, ())])
        return values


def _looked_up_field(plan: Plan) -> str | None:
    fields = [f for output in plan.outputs if output.name in plan.sensitive for f in output.fields]
    supplies = [supply for supply in plan.supplies if supply.attribute in fields]
    if not supplies or not all(supply.path_to_person for supply in supplies):
        return None
    return min(supplies, key=lambda supply: len(supply.path_to_person)).attribute


def _sensitive_first(plan: Plan, branch: Branch) -> list[Piece]:
    fields = {f for output in plan.outputs if output.name in plan.sensitive for f in output.fields}

    def place(piece: Piece) -> tuple[bool, bool]:
        return not piece.adds_rows, all(s.attribute not in fields for s in piece.supplies)

    return sorted(branch.pieces, key=place)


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


def _name(pieces: Sequence[Piece]) -> str:
    return f"{pieces[0].table} {'stacked' if len(pieces) > 1 else 'columns'}"


def _stacked(pieces: Sequence[Piece]) -> list[str]:
    tables = in_words(piece.table for piece in pieces)
    if len(pieces) == 1:
        return [f"What the target needs from {tables}."]
    return [f"{tables} share no key value, so their rows are stacked."]


def _about(branch: Branch) -> Iterator[str]:
    first = branch.pieces[0]
    tables = in_words(piece.table for piece in branch.pieces if piece.adds_rows)
    if branch.unreferenced:
        yield f"The rows of {tables} that nothing refers to."
    elif first.lacking:
        yield f"The rows of {tables} that lack {in_words(first.lacking)}, and so join nothing."
    elif len(branch.pieces) == 1:
        yield f"One row for each row of {tables}."
    else:
        yield f"One row for each {in_words(column.name for column in first.key)} in {tables}."
    yield from (f"- {join_with_evidence(link)}" for link in branch.links[:_LINKS_EXPLAINED])
    if (more := len(branch.links) - _LINKS_EXPLAINED) > 0:
        yield f"- {more:,} more pairs of these tables share values of the same key."
