"""Keep DuckDB from reordering the rows of a query that has no ORDER BY."""

from typing import TypeVar

from sqlglot import exp

from fairsql.sql import syntax

_Tree = TypeVar("_Tree", bound=exp.Expr)
# DuckDB turns a longer IN into a join, after which a long table's chunks arrive in any order.
_LONGEST_LIST = 4


def in_scan_order(query: _Tree) -> _Tree:
    """The query, changed so that each long IN is several short ones."""
    for test in list(query.find_all(exp.In)):
        options = test.expressions
        if len(options) > _LONGEST_LIST:
            parts = (
                exp.In(this=test.this.copy(), expressions=options[start : start + _LONGEST_LIST])
                for start in range(0, len(options), _LONGEST_LIST)
            )
            test.replace(exp.Paren(this=syntax.any_of(parts)))
    return query
