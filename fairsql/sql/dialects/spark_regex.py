"""DuckDB's regular expressions, which are RE2's, as Java's."""

import re

from sqlglot import exp

from fairsql.sql.dialects.spark_expressions import fill
from fairsql.sql.syntax import function

_ESCAPE = r"\\[dDwWstnr!-/:-@\[-`{-~ ]"
# What both read alike, or nearly. Left out are \b, \p, [:alpha:], inline flags and look-around.
_TOKEN = re.compile(
    rf"{_ESCAPE}|\\S|\[\^?(?:{_ESCAPE}|&(?!&)|[^\\\[\]&])+\]|\((?:\?:|(?!\?))"
    r"|(?:[*+?]|\{\d+(?:,\d*)?\})\??(?![*+?{])|[^\\\[({*+?]"
)
_SPACES = r"\t\n\f\r "
_IN_JAVA = {"$": r"\z", ".": r"[^\n]", r"\s": f"[{_SPACES}]", r"\S": f"[^{_SPACES}]"}
_Match = exp.RegexpLike | exp.RegexpFullMatch | exp.RegexpExtract | exp.RegexpReplace


def is_portable(node: exp.Expr) -> bool:
    """Whether the call's pattern, flags and replacement are constants that Java can be given."""
    pattern, flags = node.expression, _flags(node)
    if not pattern.is_string or "".join(_TOKEN.findall(pattern.name)) != pattern.name:
        return False
    try:
        compiled = re.compile(pattern.name)
    except re.error:
        return False
    if flags not in ("", "i", "g", "gi", "ig") or "${" in pattern.name:
        return False
    if isinstance(node, exp.RegexpExtract):
        group = node.args["group"]
        return bool(group.is_int and 0 <= group.to_py() <= compiled.groups)
    if not isinstance(node, exp.RegexpReplace):
        return True
    new = node.args["replacement"]
    known = rf"(?s)(?:[^\\]|\\[\\0-{min(compiled.groups, 9)}])*"
    # Straight after a match, Java replaces an empty one and RE2 does not.
    repeats_empty = "g" in flags and compiled.search("")
    return bool(
        new.is_string
        and re.fullmatch(known, new.name)
        and "${" not in new.name
        and not repeats_empty
    )


def _flags(node: exp.Expr) -> str:
    given = (node.args.get(name) for name in ("flag", "modifiers", "parameters", "options"))
    return "".join(each.name if each.is_string else "?" for each in given if each)


def regex(node: _Match) -> exp.Expr:
    if not is_portable(node):
        return node
    tokens = (
        re.sub(r"\\.", lambda m: _SPACES if m[0] == r"\s" else m[0], token)
        if token.startswith("[")
        else _IN_JAVA.get(token, token)
        for token in _TOKEN.findall(node.expression.name)
    )
    pattern = "".join(tokens)
    if "i" in _flags(node):
        pattern = f"(?iu:{pattern})"
    text = exp.Literal.string
    if isinstance(node, exp.RegexpLike):
        return exp.RegexpLike(this=node.this, expression=text(pattern))
    if isinstance(node, exp.RegexpFullMatch):
        return fill("(:x RLIKE :p)", x=node.this, p=text(rf"\A(?:{pattern})\z"))
    if isinstance(node, exp.RegexpExtract):
        return function("REGEXP_EXTRACT", node.this, text(pattern), node.args["group"])
    # Spark replaces every match, so a single one is tied to the start of the text.
    once = "g" not in _flags(node)

    def in_java(part: re.Match[str]) -> str:
        is_group = part[0][0] == "\\" and part[0][1].isdigit()
        return f"${int(part[0][1]) + 2 * once}" if is_group else f"\\{part[0][-1]}"

    new = re.sub(r"\\.|[$\d]", in_java, node.args["replacement"].name)
    if once:
        pattern, new = rf"\A((?s:.*?))({pattern})", f"$1{new}"
    return function("REGEXP_REPLACE", node.this, text(pattern), text(new))
