"""Parse SQL that may nest more deeply than Python allows by default."""

import sys
from itertools import accumulate

import sqlglot
from sqlglot import TokenType, exp

from fairsql.sql import syntax

# sqlglot takes 25 frames to parse a bracket. This is room for the deepest expression in a target,
# inside the deepest step of a plan.
_FRAMES = 6_000
# A tree that is no higher can be printed within Python's default of 1,000.
_USUAL_HEIGHT = 100
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END)


def nesting(text: str) -> int:
    """How many brackets and CASEs are open at once.

    >>> nesting("abs(CASE WHEN x THEN f(1) END) + (2)")
    3
    """
    kinds = (token.token_type for token in sqlglot.tokenize(text, syntax.DIALECT))
    return max(accumulate(((k in _OPENING) - (k in _CLOSING) for k in kinds), initial=0))


def statements(text: str) -> list[exp.Expr | None]:
    """Deep SQL raises Python's limit on recursion for good, since its tree is used again later.

    Raises:
        RecursionError: It is too deep even so.
    """
    try:
        trees = _parsed(text)
    except RecursionError:
        _make_room()
        return _parsed(text)
    if any(tree and height(tree, exp.Expr) > _USUAL_HEIGHT for tree in trees):
        _make_room()
    return trees


def height(tree: exp.Expr, counted: type[exp.Expr] | tuple[type[exp.Expr], ...]) -> int:
    """The most nodes of these kinds that lie inside each other."""
    most, waiting = 0, [(tree, 0)]
    while waiting:
        node, above = waiting.pop()
        most = max(most, above := above + isinstance(node, counted))
        waiting += ((child, above) for child in node.iter_expressions())
    return most


def _parsed(text: str) -> list[exp.Expr | None]:
    try:
        return sqlglot.parse(text, dialect=syntax.DIALECT)
    except sqlglot.ParseError as error:
        if isinstance(error.__context__, RecursionError):
            raise RecursionError from None
        raise


def _make_room() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
