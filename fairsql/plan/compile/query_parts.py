"""A query under construction: a FROM clause, and the values that can be selected from it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlglot import exp

from fairsql.plan.model import Branch
from fairsql.sql import syntax
from fairsql.sql.script import Step

# Planning a chain of outer joins is quadratic in its length, so longer ones are made in stages.
UNIONS_PER_STEP = 8


class Cell(NamedTuple):
    """What a column is for. Stacked or merged rows share a column for each cell."""

    kind: Literal[
        "key",
        "parent",
        "position",
        "identity",
        "person",
        "member",
        "origin",
        "time",
        "event",
        "value",
        "source",
        "units",
        "count",
        "outliers",
    ]
    field: str = ""
    number: int = 0


@dataclass(eq=False)
class Rows:
    """`query` is complete but for its values. It goes into one step, and so is not copied."""

    cells: dict[Cell, exp.Expr]
    query: exp.Select
    comments: list[str]

    def select(self, values: Iterable[tuple[str, exp.Expr]]) -> exp.Select:
        self.query.set("expressions", [syntax.named(value, name) for name, value in values])
        return self.query

    def group_by(self, cells: Iterable[Cell]) -> None:
        """Keep only these cells, with a row for each set of their values."""
        self.cells = {cell: self.cells[cell] for cell in cells}
        self.query.group_by(*(value.copy() for value in self.cells.values()), copy=False)

    @property
    def keys(self) -> list[exp.Expr]:
        return [value.copy() for cell, value in self.cells.items() if cell.kind == "key"]

    def candidates(self) -> dict[str, list[exp.Expr]]:
        """Each field's values, in order of preference."""
        found: dict[str, list[exp.Expr]] = {c.field: [] for c in self.cells if c.kind == "value"}
        for cell in sorted(self.cells):
            if cell.kind == "value":
                found[cell.field].append(self.cells[cell].copy())
        return found


@dataclass(frozen=True)
class NamedRows:
    """Rows that have become a step, with a column for each cell."""

    step: str
    columns: dict[Cell, str]

    def column(self, cell: Cell) -> exp.Column:
        return syntax.column(self.columns[cell], self.step)

    def rows(self, *comments: str) -> Rows:
        cells: dict[Cell, exp.Expr] = {cell: self.column(cell) for cell in self.columns}
        return Rows(cells, syntax.select([], self.step), list(comments))


class Steps:
    """The steps so far, each under a name that no table or other step has."""

    def __init__(
        self, tables: Iterable[str], fields: Iterable[str], unions_per_step: int = UNIONS_PER_STEP
    ) -> None:
        self._unions_per_step = unions_per_step
        self.steps: list[Step] = []
        self._names = syntax.Names(tables)
        self._fields = list(fields)
        self._kept: dict[str, str] = {}

    def narrow(self, table: str, condition: exp.Expr) -> None:
        """From here on, steps read only the table's rows that meet the condition."""
        query = syntax.select([exp.Star()], table).where(condition.copy(), copy=False)
        about = f"Use only these rows of {table}, as where says."
        self._kept[table] = self.add(f"{table} kept", query, [about])

    def add(self, name: str, query: exp.Query, comments: Iterable[str] = ()) -> str:
        syntax.read_instead(query, self._kept)
        self.steps.append(Step(self._names.new(name), query, tuple(comments)))
        return self.steps[-1].name

    def stack(self, name: str, parts: Sequence[Rows], comments: Iterable[str] = ()) -> NamedRows:
        """A step that is the parts' rows, one after the other."""
        columns = self._column_names(dict.fromkeys(cell for part in parts for cell in part.cells))
        query = syntax.union_all(
            part.select((name, part.cells.get(cell, exp.Null())) for cell, name in columns.items())
            for part in parts
        )
        notes = [*comments, *(comment for part in parts for comment in part.comments)]
        return NamedRows(self.add(name, query, notes), columns)

    def merge(self, adding: Sequence[NamedRows], others: Sequence[NamedRows] = ()) -> Rows:
        """Join key to key. The keys of `adding` all become rows; `others` only add values."""
        while len(adding) > self._unions_per_step:
            adding = self._staged(adding)
        while len(others) > self._unions_per_step:
            others = self._staged(others)
        first, *rest = unions = [*adding, *others]
        keys = {cell: name for cell, name in first.columns.items() if cell.kind == "key"}
        query = syntax.select([], first.step)
        for number, union in enumerate(rest, 1):
            side = "FULL" if number < len(adding) else "LEFT"
            using = list(map(syntax.identifier, keys.values()))
            query.append("joins", exp.Join(this=syntax.table(union.step), side=side, using=using))
        cells = {
            cell: _first(cell, [union.column(cell) for union in unions if cell in union.columns])
            for cell in dict.fromkeys(cell for union in unions for cell in union.columns)
        }
        if rest:
            cells |= {cell: syntax.column(name) for cell, name in keys.items()}
        return Rows(cells, query, [])

    def _staged(self, unions: Sequence[NamedRows]) -> list[NamedRows]:
        size = self._unions_per_step
        groups = [unions[start : start + size] for start in range(0, len(unions), size)]
        about = "Some of the tables, merged key to key."
        return [self.stack("partly merged", [self.merge(group)], [about]) for group in groups]

    def _column_names(self, cells: Iterable[Cell]) -> dict[Cell, str]:
        listed = list(cells)
        choices = Counter(cell.field for cell in listed if cell.kind == "value")
        names, columns = syntax.Names(self._fields), {}
        for cell in sorted(listed, key=lambda cell: cell.kind != "key"):
            if cell.kind == "value" and choices[cell.field] == 1:
                columns[cell] = cell.field
            elif cell.kind in ("value", "source"):
                word = "choice" if cell.kind == "value" else "source"
                columns[cell] = names.new(f"{cell.field} ({word} {cell.number + 1})")
            elif cell.kind in ("units", "count", "outliers"):
                columns[cell] = names.new(f"{cell.field} ({cell.kind})")
            elif cell.kind == "key":
                columns[cell] = key_name(names, cell.field)
            else:
                columns[cell] = names.new(cell.kind)
        return columns


def located(tree: exp.Expr, cells: Mapping[Cell, exp.Expr]) -> exp.Expr:
    """A copy of SQL over fields that reads them from the cells."""
    return tree.transform(
        lambda node: (
            cells[Cell("value", node.name)].copy() if isinstance(node, exp.Column) else node
        )
    )


def key_cells(branch: Branch) -> list[Cell]:
    return [Cell("key", column.name, number) for number, column in enumerate(branch.members[0].key)]


def key_name(names: syntax.Names, name: str) -> str:
    """A key column keeps its name, unless a field has it."""
    return names.new(f"{name} (key)" if name in names else name)


def _first(cell: Cell, values: list[exp.Expr]) -> exp.Expr:
    if cell.kind == "member" and len(values) > 1:
        return syntax.call("least", *values)
    return syntax.coalesce(values)
