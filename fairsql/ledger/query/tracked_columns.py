"""The values that travel unseen beside the rows of the user's query: group, label and weight."""

from collections.abc import Collection, Iterator, Mapping
from typing import TypeAlias

from sqlglot import exp

from fairsql.core.names import find_name, name_key
from fairsql.core.text import suggestion
from fairsql.errors import OptionError
from fairsql.ledger.query.group_spellings import group_spellings, respelled
from fairsql.ledger.query.select_parts import is_row_wise, own_sources
from fairsql.metrics.bands import banded_column, default_edges
from fairsql.metrics.positives import Outcome, label_outcome, outcome_values
from fairsql.options.auditing import AuditRequest
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# Attribute -> its value, as an expression over some relation's columns.
Values: TypeAlias = Mapping[str, exp.Expr]

# The attribute that numbers the rows of the sensitive table. No column can have this name.
PERSON = ""
# With an ORDER BY, even a constant one, the rows would leave the order that a LIMIT relies on.
ROW_NUMBER = "row_number() OVER ()"


class TrackedColumns:
    """Finds where each attribute enters a query, and how it is banded or read as an outcome."""

    def __init__(
        self, catalog: Catalog, query: exp.Query, request: AuditRequest, typed: Collection[str]
    ) -> None:
        """`typed` are the groups' values as the user wrote them, which keep their spelling."""
        self.engine = catalog.engine
        self.sensitive = request.sensitive
        self.label = request.label
        self.names = request.names
        self.edges = dict(request.bands)
        self.codes: list[str] = []
        self.spellings: dict[str, dict[str, str]] = {}
        self._typed = typed
        stated = dict.fromkeys(request.codes, True) | dict.fromkeys(request.quantities, False)
        self._stated = {find_name(name, self.sensitive): each for name, each in stated.items()}
        self.outcome: Outcome | None = None
        # Telling people from their repeated rows is dear, so the ledger does it only for a repair.
        self.counts_people = False
        self._positive = request.positive
        self._types: dict[str, str] = {}
        read = (node.meta.get("loaded") for node in query.find_all(exp.Table, bfs=False))
        tables = [catalog.tables[name] for name in dict.fromkeys(read) if name]
        self.tables = [table.name for table in tables]
        self._is_collated = any(table.collations for table in tables)
        self._definitions = {name: _definitions(name, tables, query) for name in self.names}
        aliases = [alias for alias, _ in _aliases(query)]
        for name, found in self._definitions.items():
            if not found and name_key(name) not in map(name_key, aliases):
                raise _absent(name, catalog, [*aliases, *_column_names(tables)])
            self._agree_on_type(name, found)

    def of_table(self, table: Table) -> Values:
        found = {name: by_table.get(table.name) for name, by_table in self._definitions.items()}
        return {
            name: self.prepared(name, value, table.name)
            for name, value in found.items()
            if value is not None
        }

    def of_output(self, table: str, columns: tuple[Column, ...], carried: Values) -> Values:
        """The attributes that first appear as a column of this result."""
        return {
            name: self.prepared(name, syntax.column(column.name), table)
            for name in self.names
            if name not in carried and (column := column_named(name, columns))
        }

    def prepared(self, name: str, value: exp.Expr, table: str) -> exp.Expr:
        """The value as it travels. The first table to show an attribute settles its bands."""
        value = value.copy()
        if name == self.label and self.outcome is None:
            self.outcome = label_outcome(outcome_values(self.engine, value, table), self._positive)
        if name not in self.sensitive:
            return value
        (column,) = self.engine.describe(syntax.select([value.copy()], table))
        column = Column(name, column.type)
        if name not in self.edges:
            stated = self._stated.get(name)
            found = default_edges(self.engine, value, column, table, stated)
            self.edges[name] = found or ()
            self.codes += [name] * (found is None or stated is True)
        if edges := self.edges[name]:
            return banded_column(value, column, edges)
        if name in self._types:
            return syntax.cast(syntax.cast(value, self._types[name]), "VARCHAR")
        if name not in self.spellings:
            held = self._definitions[name] or {table: value}
            texts = {t: self._exact(syntax.cast(v.copy(), "VARCHAR")) for t, v in held.items()}
            may_vary = column.kind == "text" or len(held) > 1
            self.spellings[name] = (
                group_spellings(self.engine, texts, self._typed) if may_vary else {}
            )
        text = self._exact(value) if column.type == "VARCHAR" else syntax.cast(value, "VARCHAR")
        return respelled(text, self.spellings[name])

    def _exact(self, text: exp.Expr) -> exp.Expr:
        """Under a collation, a group would go by whichever spelling each step met first."""
        return syntax.fill("decode(encode($x))", x=text) if self._is_collated else text

    def _agree_on_type(self, name: str, found: Mapping[str, exp.Expr]) -> None:
        """1 in one table and 1.0 in another are one group, as they are in a union."""
        if name in self.sensitive and len(found) > 1:
            selects = [syntax.select([value.copy()], table) for table, value in found.items()]
            columns = {self.engine.describe(select.copy())[0] for select in selects}
            if {column.kind for column in columns} == {"integer", "real"}:
                self._types[name] = "DOUBLE"


def column_named(name: str, columns: tuple[Column, ...]) -> Column | None:
    by_name = {column.name: column for column in reversed(columns)}
    return None if (found := find_name(name, by_name)) is None else by_name[found]


def _definitions(name: str, tables: list[Table], query: exp.Query) -> dict[str, exp.Expr]:
    """The attribute's value in each table that has it."""
    found: dict[str, exp.Expr] = {}
    for table in tables:
        prefix = f"{table.name.lower()}."
        bare = name[len(prefix) :] if name.lower().startswith(prefix) else name
        if column := column_named(name, table.columns) or column_named(bare, table.columns):
            found[table.name] = syntax.column(column.name)
    # `CASE code WHEN 2 THEN 'F' END AS sex` is known as early as `code` is.
    aliases = list(_aliases(query))
    renamed = {name_key(alias) for alias, _ in aliases} - {name_key(name)}
    derived: dict[str, list[exp.Expr]] = {}
    for alias, value in aliases:
        if name_key(alias) == name_key(name) and value is not None and is_row_wise(value):
            for table in _tables_behind(value, tables, renamed):
                derived.setdefault(table.name, []).append(_unqualified(value))
    return found | {table: values[0] for table, values in derived.items() if len(set(values)) == 1}


def _tables_behind(value: exp.Expr, tables: list[Table], renamed: set[str]) -> list[Table]:
    """The tables that could give the whole expression by themselves."""
    columns = list(value.find_all(exp.Column))
    qualifiers = {column.table.lower() for column in columns} - {""}
    if not columns or len(qualifiers) > 1 or value.parent_select is None:
        return []
    sources = [
        source.meta.get("loaded")
        for source in own_sources(value.parent_select)
        if not qualifiers or source.alias_or_name.lower() in qualifiers
    ]
    direct = [table for table in tables if table.name in sources]
    indirect = None in sources and not renamed & {name_key(column.name) for column in columns}
    return [
        table
        for table in (tables if indirect else direct)
        if all(column_named(column.name, table.columns) for column in columns)
    ]


def _aliases(query: exp.Query) -> Iterator[tuple[str, exp.Expr | None]]:
    for node in query.find_all(exp.Alias, exp.TableAlias):
        if isinstance(node, exp.TableAlias):
            yield from ((column.name, None) for column in node.columns)
        else:
            yield node.alias, node.this


def _unqualified(value: exp.Expr) -> exp.Expr:
    return value.transform(
        lambda node: syntax.column(node.name) if isinstance(node, exp.Column) else node
    )


def _column_names(tables: list[Table]) -> list[str]:
    return [name for table in tables for name in table.column_names]


def _absent(name: str, catalog: Catalog, known: list[str]) -> OptionError:
    for table in catalog.tables.values():
        if column_named(name, table.columns):
            return OptionError(
                f"The column {name!r} is in the table {table.name!r}, which the query does not "
                "read. Join that table; the query need not select the column."
            )
    return OptionError(f"No column {name!r} in the audited tables. {suggestion(name, known)}")
