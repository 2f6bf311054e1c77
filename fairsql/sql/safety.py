"""Checks on SQL that a user wrote, so that running it can only compute values."""

import re
from collections.abc import Mapping
from typing import Protocol

from sqlglot import exp

# Functions that are not marked as volatile, yet read the engine's state or run SQL given as text.
_PRYING = re.compile(
    r"pg_.*|json_\w*serialize_\w+|current_setting|getvariable|getenv|get_block_size|format_type"
)
_ESCAPED = (exp.ByteString, exp.RawString, exp.National, exp.JSONPathKey)
_WORDS = re.compile(r"[\w \x80-\U0010ffff]*")
_NUMBER = re.compile(r"-?[\w.]+([-+]\d+)?")


class _Engine(Protocol):
    def pure_functions(self) -> Mapping[str, bool]: ...


def objection(tree: exp.Expr, engine: _Engine) -> str | None:
    """Why the tree must not run, as words to follow its name. None where it may.

    Calls that sqlglot does not know get `meta["aggregate"]`, which says whether they are one.
    """
    for node in tree.walk():
        if (text := _unquoted_text(node)) is not None:
            return f"has {text!r} where a plain word belongs"
    calls = list(tree.find_all(exp.Anonymous, exp.AnonymousAggFunc))
    built_in = engine.pure_functions() if calls else {}
    for call in calls:
        name = call.name.lower()
        if name not in built_in or _PRYING.fullmatch(name):
            return (
                f"calls {call.name}(), which is not a built-in function that only computes a value"
            )
        call.meta["aggregate"] = built_in[name]
    return None


def _unquoted_text(node: exp.Expr) -> str | None:
    """sqlglot prints some quoted text bare, such as a collation's name, and it would become SQL."""
    is_collation = isinstance(node.parent, exp.Collate) and node.arg_key == "expression"
    is_quoted = node.is_string or isinstance(node, _ESCAPED) or node.args.get("quoted")
    if is_quoted and not is_collation:
        return None
    pattern = _NUMBER if isinstance(node, exp.Literal) else _WORDS
    texts = (text for text in node.args.values() if isinstance(text, str))
    return next((text for text in texts if not pattern.fullmatch(text)), None)
