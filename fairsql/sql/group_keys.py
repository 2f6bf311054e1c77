"""A row's group in SQL. `core.groups` has the same rules in Python."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from fairsql.core.groups import SEPARATOR, group_values, needs_quotes
from fairsql.sql import syntax

_QUOTED = """
CASE WHEN ($v LIKE '%&%' AND ' ' || $v || ' ' LIKE '% & %') OR $v LIKE '"%'
THEN '"' || replace($v, '"', '""') || '"' ELSE $v END
"""


def text_of(attribute: str, table: str | None = None) -> exp.Expr:
    """An attribute's value, as it stands in a group."""
    return syntax.cast(syntax.column(attribute, table), "VARCHAR")


def group_key(attributes: Sequence[str], among: Iterable[str] | None = None) -> exp.Expr:
    """The label of a row's group, or NULL where one of its values is missing.

    Args:
        among: The only labels that the key is compared with. If none of them has quotes, no other
            group can be taken for one of them, and the key is the shorter one without quotes.
    """
    texts = list(map(text_of, attributes))
    if len(texts) > 1 and (among is None or any(map(_has_quotes, among))):
        texts = [syntax.fill(_QUOTED, v=text) for text in texts]
    key = texts[0]
    for text in texts[1:]:
        key = exp.DPipe(this=key, expression=syntax.literal(SEPARATOR))
        key = exp.DPipe(this=key, expression=text)
    return key


def _has_quotes(label: str) -> bool:
    return any(map(needs_quotes, group_values(label)))


def totals_by(
    keys: Sequence[exp.Expr], totals: Iterable[exp.Expr], source: str | exp.Expr
) -> exp.Select:
    """Each combination of the keys, such as a group's values, and then its totals."""
    query = syntax.select([*(key.copy() for key in keys), *totals], source)
    return query.group_by(*(syntax.literal(place + 1) for place in range(len(keys))), copy=False)
