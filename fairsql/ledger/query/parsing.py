"""Read the user's SQL, and refuse whatever is not one SELECT over the loaded tables."""

from itertools import accumulate

import sqlglot
from sqlglot import Token, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from fairsql.core.names import find_name
from fairsql.core.text import suggestion
from fairsql.errors import LimitError, OptionError
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.safety import objection

# Written SQL seldom nests ten deep. The parser recurses, and has room for little more than this.
MAX_NESTING = 30
MAX_CHARACTERS = 200_000
# Each is run and counted by itself, and the engine nests a union 1,000 deep at most.
MAX_PARTS = 900

_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)
_STATEMENTS = (
    *(exp.DML, exp.Create, exp.Drop, exp.Alter, exp.Command, exp.Describe, exp.Summarize),
    *(exp.Show, exp.Pragma, exp.Set, exp.Use, exp.Into, exp.Lock, exp.NextValueFor),
)
_RELATIONS = (exp.Table, exp.Subquery, exp.Values, exp.Unnest, exp.Lateral)
_ONLY_SELECT = "An audit runs one read-only SELECT over the tables in sources."


def read_query(text: str, catalog: Catalog) -> exp.Query:
    """The query's tree, with marks in `meta` that survive copying.

    Every node has its `place`. Every table has the `loaded` table or the place of the `cte` that
    it refers to.
    """
    query = _checked(text, catalog)
    # The engine runs the tree as it is printed, so that text must pass too.
    _checked(query.sql(syntax.DIALECT, comments=False), catalog)
    return query


def _checked(text: str, catalog: Catalog) -> exp.Query:
    query = _parsed(text)
    for place, node in enumerate(query.walk()):
        node.meta["place"] = place
        _check(node)
    catalog.engine.dialect.check(query)
    if reason := objection(query, catalog.engine):
        raise OptionError(f"The query {reason}. {_ONLY_SELECT}")
    for table in query.find_all(exp.Table):
        _resolve(table, catalog)
    return query


def check_size(text: str) -> None:
    """Refuse a query of the user's that is past a limit, before it is parsed."""
    if len(text) > MAX_CHARACTERS:
        raise LimitError(
            f"The query has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Pass long lists of values as a table in sources."
        )
    kinds = [token.token_type for token in _tokens(text)]
    depth = max(accumulate(((k in _OPENING) - (k in _CLOSING) for k in kinds), initial=0))
    if depth > MAX_NESTING:
        raise LimitError(
            f"The query nests {depth} brackets deep, and the limit is {MAX_NESTING}. "
            "Write the inner queries one after another in a WITH clause."
        )
    parts = max(kinds.count(TokenType.SELECT), kinds.count(TokenType.FROM))
    if (parts := parts + kinds.count(TokenType.JOIN)) > MAX_PARTS:
        raise LimitError(
            f"The query has {parts:,} SELECTs and joins, and the limit is {MAX_PARTS:,}. "
            "Store an early part as a table, and audit the rest."
        )


def _tokens(text: str) -> list[Token]:
    try:
        return sqlglot.tokenize(text, syntax.DIALECT)
    except SqlglotError as error:
        raise OptionError(f"Cannot read the query as DuckDB SQL: {error}") from error


def _parsed(text: str) -> exp.Query:
    dialect = sqlglot.Dialect.get_or_raise(syntax.DIALECT)
    tokens = _tokens(text)
    try:
        if tokens and tokens[0].token_type in dialect.tokenizer_class.COMMANDS:
            raise OptionError(f"The query starts with {tokens[0].text}. {_ONLY_SELECT}")
        parsed = dialect.parser().parse(tokens, text)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise RecursionError from None
        raise OptionError(f"Cannot read the query as DuckDB SQL{_place(error)}.") from error
    statements = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        raise OptionError(f"The query holds {len(statements)} statements. {_ONLY_SELECT}")
    if not isinstance(query := statements[0], exp.Select | exp.SetOperation | exp.Subquery):
        raise OptionError(f"The query is not a SELECT. {_ONLY_SELECT}")
    return query


def _place(error: ParseError) -> str:
    if not error.errors:
        return f": {error}"
    first = error.errors[0]
    return f", at line {first['line']}, column {first['col']}, near {first['highlight']!r}"


def _check(node: exp.Expr) -> None:
    if isinstance(node, _STATEMENTS):
        raise OptionError(f"The query holds {node.key.upper()}. {_ONLY_SELECT}")
    if isinstance(node, exp.Placeholder | exp.Parameter):
        raise OptionError(f"The query has the parameter {_shown(node)}. Write its value instead.")
    match node:
        case exp.From() | exp.Join():
            allowed = isinstance(node.this, _RELATIONS)
        case exp.Table():
            allowed = isinstance(node.this, exp.Identifier)
        case exp.Lateral():
            allowed = isinstance(node.this, exp.Subquery | exp.Unnest)
        case exp.Subquery() | exp.CTE():
            allowed = isinstance(node.this, (exp.Query, exp.Pivot, *_RELATIONS))
        case exp.Pivot():
            allowed = node.this is None or isinstance(node.this, _RELATIONS)
        case _:
            allowed = True
    if not allowed:
        raise OptionError(
            f"The query reads from {_shown(node)}, which is not a table. {_ONLY_SELECT} "
            "Add the data to sources and use its name."
        )


def _resolve(table: exp.Table, catalog: Catalog) -> None:
    parts = [part.name.lower() for part in table.parts]
    if len(parts) == 1 and (cte := _visible_cte(table)):
        table.meta["cte"] = cte.meta["place"]
        return
    names = (".".join(part.name for part in table.parts[start:]) for start in range(len(parts)))
    found = next(filter(None, (find_name(name, catalog.tables) for name in names)), None)
    if not (found := _in_its_database(parts, found, catalog)):
        written = ".".join(part.name for part in table.parts)
        raise OptionError(
            f"The query reads {written!r}, which is not a table in sources. "
            f"{suggestion(written, catalog.tables)}"
        )
    table.meta["loaded"] = found
    if table.parent_select is not None:
        for column in table.parent_select.find_all(exp.Column) if len(parts) > 1 else ():
            if [column.db.lower(), column.table.lower()] == parts[-2:]:
                column.meta["schema"] = True


def _in_its_database(parts: list[str], by_name: str | None, catalog: Catalog) -> str | None:
    """The DuckDB table that `schema.table` or `database.table` refers to, or else `by_name`."""
    homes = {name: table.home for name, table in catalog.tables.items() if table.home}
    if len(parts) == 1:
        return by_name
    fitting = []
    for name, home in homes.items():
        database, schema, table = map(str.lower, home.address)
        ways = [[schema, table], [database, schema, table]]
        if parts in ways or (parts == [database, table] and (schema == "main" or name == by_name)):
            fitting.append(name)
    if fitting:
        return by_name if by_name in fitting else fitting[0]
    # On a connection, another database's table of the same name is another table.
    return None if by_name in homes and homes[by_name].is_connection else by_name


def _visible_cte(table: exp.Table) -> exp.CTE | None:
    node: exp.Expr = table
    while (parent := node.parent) is not None:
        ctes = []
        if isinstance(parent, exp.With) and node.index is not None:
            ctes = parent.expressions[: node.index + bool(parent.recursive)]
        elif not isinstance(node, exp.With) and (clause := parent.args.get("with_")):
            ctes = clause.expressions
        for cte in reversed(ctes):
            if isinstance(cte, exp.CTE) and cte.alias.lower() == table.name.lower():
                return cte
        node = parent
    return None


def _shown(node: exp.Expr) -> str:
    return repr(node.sql(syntax.DIALECT)[:80])
