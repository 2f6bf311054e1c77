"""What a plan keeps of how each of its tables was read."""

from collections.abc import Mapping, Sequence

from fairsql.engines.engine import Engine
from fairsql.sources.catalog import Table
from fairsql.sources.text.column_rules import MARKS
from fairsql.sources.text.expected import ExpectedColumn
from fairsql.sql import syntax
from fairsql.sql.columns import Column


def expected_columns(
    engine: Engine, table: Table, columns: Sequence[Column]
) -> tuple[ExpectedColumn, ...]:
    texts = [c.name for c in columns if c.type == "VARCHAR" and c.name not in table.parsers]
    held = _marks_held(engine, table.name, texts)
    return tuple(_expected(table, column, held.get(column.name, ())) for column in columns)


def _expected(table: Table, column: Column, held: tuple[str, ...]) -> ExpectedColumn:
    name, parser = column.name, table.parsers.get(column.name)
    written = next((old for old, new in table.renamed.items() if new == name), None)
    # An ENUM lists the training's values, and would refuse any other.
    type_name = "VARCHAR" if column.type.startswith("ENUM") else column.type
    if parser is None:
        return ExpectedColumn(
            name, type_name, written, missing=tuple(table.nulls.get(name, ())), kept=held
        )
    marks, form = parser.rules.marks, parser.format
    if form is None:
        kept = tuple(sorted(MARKS - marks))
        return ExpectedColumn(name, type_name, written, True, ("", *sorted(marks)), kept)
    return ExpectedColumn(
        name,
        type_name,
        written,
        missing=tuple(sorted({*parser.nulls, *(marks - MARKS)})),
        decimal=form.convention if column.is_number else None,
        date_formats=form.date_formats,
    )


def _marks_held(engine: Engine, table: str, names: list[str]) -> Mapping[str, tuple[str, ...]]:
    """Values of a typed source, such as "?", that a text file would take to be missing."""
    marks, test = sorted(MARKS), "count(CASE WHEN $value = $mark THEN 1 END)"
    counts = [
        syntax.fill(test, value=syntax.column(name), mark=syntax.literal(mark))
        for name in names
        for mark in marks
    ]
    found = iter(engine.fetch(syntax.select(counts, table))[0] if counts else ())
    return {name: tuple(mark for mark in marks if next(found)) for name in names}
