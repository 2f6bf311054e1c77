"""Nobody can count whom a comment names, so what is shared has none of the user's."""

from collections.abc import Iterable
from dataclasses import replace

import sqlglot
from sqlglot import TokenType

from fairsql.core.masking import Mask
from fairsql.sql import syntax

_HIDDEN = "/* (comment) */"


def hiding_comments(mask: Mask, queries: Iterable[str]) -> Mask:
    """The longest query comes first, in case it holds another."""
    shown = {sql: without_comments(sql) for sql in sorted(queries, key=len, reverse=True)}
    changed = {sql: bare for sql, bare in shown.items() if bare != sql}
    return replace(mask, sentences={**changed, **mask.sentences})


def without_comments(sql: str) -> str:
    """Whatever lies between two tokens, and is not space, is a comment.

    >>> without_comments("SELECT '--' -- Ann's\\nFROM t")
    "SELECT '--' /* (comment) */\\nFROM t"
    """
    tokens = (t for t in sqlglot.tokenize(sql, syntax.DIALECT) if t.token_type != TokenType.HINT)
    parts, edge = [], 0
    for start, end in (*((token.start, token.end + 1) for token in tokens), (len(sql), len(sql))):
        between = sql[edge:start]
        parts += [between.replace(between.strip() or _HIDDEN, _HIDDEN), sql[start:end]]
        edge = end
    return "".join(parts)
