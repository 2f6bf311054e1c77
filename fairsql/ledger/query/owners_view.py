"""Let a query over a DuckDB database's tables mean what it does there, or refuse it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import OptionError
from fairsql.metrics.measured_table import MeasuredTable
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.read_calls import projection
from fairsql.sources.text.value_formats import in_utc
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED, Column

_ADOPTED = {"TimeZone": "UTC", "Calendar": "gregorian"}
# These would also change the SQL that counts the groups. Each matters only to some syntax.
_REFUSED: dict[str, tuple[type[exp.Expr], ...]] = {
    "default_order": (exp.Order,),
    "default_null_order": (exp.Order,),
    "integer_division": (exp.Div,),
    "ieee_floating_point_ops": (exp.Div, exp.Mod),
}


@contextmanager
def as_owners_see(catalog: Catalog, query: exp.Query) -> Iterator[None]:
    """Give the tables their enums and zoned times back, and the engine their time zone."""
    engine = catalog.engine
    read = {node.meta.get("loaded") for node in query.find_all(exp.Table)}
    tables = [table for table in catalog.tables.values() if table.name in read and table.home]
    if not tables or not isinstance(engine, DuckDBEngine):
        yield
        return
    settings = _agreed([table.home.settings for table in tables if table.home], query)
    named = {name.name.lower() for name in query.find_all(exp.Identifier)}
    for table in tables:
        _rewrite(engine, table.name, _as_declared(table, named))
    _set(engine, settings)
    try:
        yield
    finally:
        _set(engine, {name: _ADOPTED[name] for name in settings})


def with_plain_types(data: MeasuredTable) -> MeasuredTable:
    """The query's result, with enums as text and zoned times in UTC like any other source's."""
    engine = data.engine
    if not isinstance(engine, DuckDBEngine):
        return data
    everything = syntax.select([exp.Star()], data.table)
    held = engine.describe(everything.copy())
    changed = {c.name: in_utc(syntax.column(c.name)) for c in held if c.type == ZONED}
    changed |= {c.name: syntax.cast(syntax.column(c.name), "VARCHAR") for c in held if _is_enum(c)}
    _rewrite(engine, data.table, changed)
    now = {column.name: column for column in engine.describe(everything)}
    return replace(data, attributes=tuple(now[column.name] for column in data.attributes))


def _is_enum(column: Column) -> bool:
    return column.type.startswith("ENUM") and column.kind == "text"


def _agreed(settings: Sequence[Mapping[str, str]], query: exp.Query) -> dict[str, str]:
    for name, nodes in _REFUSED.items():
        if any(name in each for each in settings) and query.find(*nodes):
            raise OptionError(
                f"The connection has its own {name}, under which the query cannot be audited. "
                f"RESET {name}, and write what it did into the query."
            )
    for name in _ADOPTED:
        if len({each.get(name) for each in settings}) > 1:
            raise OptionError(f"The query reads databases whose {name} differs. SET it alike.")
    return {name: value for name, value in settings[0].items() if name in _ADOPTED}


def _as_declared(table: Table, named: Collection[str]) -> dict[str, exp.Expr]:
    assert table.home
    changed = {}
    for loaded, declared in zip(table.columns, table.home.columns, strict=False):
        value = syntax.column(loaded.name)
        if _is_enum(declared):
            changed[loaded.name] = syntax.cast(value, declared.type)
        elif (declared.type, loaded.type) == (ZONED, "TIMESTAMP") and loaded.name.lower() in named:
            changed[loaded.name] = in_utc(value)  # Of a plain time, this gives the instant.
    return changed


def _rewrite(engine: DuckDBEngine, table: str, changed: Mapping[str, exp.Expr]) -> None:
    if changed:
        engine.create(table, projection(syntax.table(table), changed), replacing=True)


def _set(engine: DuckDBEngine, settings: Mapping[str, str]) -> None:
    for name, value in settings.items():
        engine.execute(syntax.fill(f"SET {name} = $value", value=syntax.literal(value)))
