"""`where`: a condition on a table's own rows, and the sources as they look once it is applied."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias
from weakref import WeakKeyDictionary

from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.discovery.target.formulas import aggregate_calls, parse_expression, result_column
from fairsql.engines.engine import Engine
from fairsql.engines.stand_ins import WithStandIns
from fairsql.errors import EngineError, OptionError
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax
from fairsql.sql.columns import Column

Conditions: TypeAlias = tuple[tuple[str, exp.Expr], ...]

_narrowed: WeakKeyDictionary[Catalog, dict[Conditions, Catalog]] = WeakKeyDictionary()


def read_conditions(catalog: Catalog, where: Mapping[str, str]) -> Conditions:
    """One for each table. Two spellings of a table's name give two that must both hold."""
    found: dict[str, list[exp.Expr]] = {}
    for name, text in where.items():
        table = catalog.table(name)
        subject = f"where for {table.name!r}"
        condition, result = row_expression(catalog.engine, table, text, subject)
        if result.kind != "boolean":
            raise OptionError(
                f"{subject}, {text!r}, gives a {result.type}. Write a condition, such as "
                "\"role = 'owner'\"."
            )
        found.setdefault(table.name, []).append(condition)
    return tuple((table, syntax.all_of(conditions)) for table, conditions in found.items())


def row_expression(
    engine: Engine, table: Table, text: str, subject: str
) -> tuple[exp.Expr, Column]:
    """A column's name, or a user's SQL over one row of the table, and the column that it gives."""
    if name := find_name(text, table.column_names):
        return syntax.column(name), table.column(name)
    root = exp.Paren(this=parse_expression(subject, text, engine))
    columns = list(root.find_all(exp.Column))
    if any(aggregate_calls(root)) or any(
        c.table and not find_name(c.table, [table.name]) for c in columns
    ):
        raise OptionError(f"{subject}, {text!r}, may read only one row of that table at a time.")
    for column in columns:
        column.replace(syntax.column(table.column(column.name).name))
    result = result_column(engine, root, table.columns, f"{subject}, {text!r},")
    return root.this.pop(), result


def narrowed(catalog: Catalog, where: Conditions) -> Catalog:
    """The sources with only the rows that the conditions keep. They are filtered just once."""
    if not where:
        return catalog
    known = _narrowed.setdefault(catalog, {})
    if where not in known:
        tables, stand_ins = dict(catalog.tables), {}
        for name, condition in where:
            stand_ins[name], rows = _kept(catalog.engine, name, condition)
            tables[name] = replace(tables[name], rows=rows)
        # A copy, since an entry that referred to its own key would never be freed.
        known[where] = Catalog(WithStandIns(catalog.engine, stand_ins), tables, replace(catalog))
    return known[where]


def _kept(engine: Engine, table: str, condition: exp.Expr) -> tuple[str, int]:
    about = f"where for {table!r}, {condition.sql(syntax.DIALECT)},"
    try:
        kept = engine.materialise(
            syntax.select([exp.Star()], table).where(condition.copy()), "kept"
        )
    except EngineError as error:
        raise OptionError(f"{about} failed on the data. {error}") from error
    ((rows,),) = engine.fetch(syntax.select([syntax.count_rows()], kept))
    if not rows:
        raise OptionError(
            f"{about} keeps no row. It reads the values as that table spells them, case included."
        )
    return kept, rows
