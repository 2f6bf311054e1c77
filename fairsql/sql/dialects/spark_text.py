"""Rewrite the functions of text that Spark would answer differently from DuckDB."""

from sqlglot import exp

from fairsql.sql.dialects.spark_expressions import fill
from fairsql.sql.syntax import function

# Java spells some letters out, as ß in SS, where DuckDB keeps one letter for one.
_UPPER = """
CASE WHEN LENGTH(UPPER(:x)) = LENGTH(:x) THEN UPPER(:x)
ELSE ARRAY_JOIN(TRANSFORM(REGEXP_EXTRACT_ALL(REPLACE(:x, 'ß', 'ẞ'), '(?s).', 0),
    letter -> IF(LENGTH(UPPER(letter)) = 1, UPPER(letter), letter)), '') END
"""
_LOWER = "LOWER(TRANSLATE(:x, 'İΣ', 'iσ'))"  # noqa: RUF001
# DuckDB trims each of Unicode's spaces.
_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_SPLIT_PART = """
CASE WHEN :x IS NULL OR :mark IS NULL OR :n IS NULL THEN NULL WHEN :n = 0 THEN ''
WHEN :mark = '' THEN IF(ABS(:n) > LENGTH(:x), '', SUBSTRING(:x, :n, 1))
ELSE SPLIT_PART(:x, :mark, :n) END
"""


def letter_case(node: exp.Lower | exp.Upper) -> exp.Expr:
    return fill(_UPPER if isinstance(node, exp.Upper) else _LOWER, x=node.this)


def trim(node: exp.Trim) -> exp.Expr:
    if node.expression is None:
        node.set("expression", exp.Literal.string(_SPACES))
    return node


def like(node: exp.Like | exp.ILike) -> exp.Expr:
    """To Spark, a backslash in the pattern escapes the next character."""
    text, pattern = node.this, node.expression
    if isinstance(node.parent, exp.Escape):
        return node
    if not pattern.is_string or "\\" in pattern.name:
        pattern = function("REPLACE", pattern, *map(exp.Literal.string, ["\\", "\\\\"]))
    if isinstance(node, exp.ILike):
        text, pattern = (letter_case(exp.Lower(this=each)) for each in (text, pattern))
    return exp.Like(this=text, expression=pattern, negate=node.args.get("negate"))


def substring(node: exp.Substring) -> exp.Expr:
    """In DuckDB, 0 is the place before the first, and a negative length counts backwards."""
    text, start, length = node.this, node.args.get("start"), node.args.get("length")
    if start is None or length is None:
        return node
    if start.is_int and length.is_int and start.to_py() > 0 and length.to_py() >= 0:
        return node
    place = fill("IF(:start < 0, LENGTH(:x) + :start + 1, :start)", x=text, start=start)
    return fill(
        """IF(:at + :n IS NULL, NULL, SUBSTRING(:x, GREATEST(1, LEAST(:at, :at + :n)),
        GREATEST(1, :at, :at + :n) - GREATEST(1, LEAST(:at, :at + :n))))""",
        x=text,
        at=place,
        n=length,
    )


def end_of_text(node: exp.Left | exp.Right) -> exp.Expr:
    """A negative count leaves that many characters out."""
    count = node.expression
    if not count.is_int or count.to_py() < 0:
        node.set("expression", fill("IF(:n < 0, LENGTH(:x) + :n, :n)", x=node.this, n=count))
    return node


def split_part(node: exp.SplitPart) -> exp.Expr:
    return fill(_SPLIT_PART, x=node.this, mark=node.args["delimiter"], n=node.args["part_index"])
