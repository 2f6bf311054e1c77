"""Count the values that keys share: every pair exactly, in one pass over each key.

Each value gets a signature: the set of keys that hold it. There are far fewer signatures than
values, so the pairs are counted over signatures.
"""

from collections.abc import Sequence
from typing import TypeAlias

from sqlglot import exp

from fairsql import syntax
from fairsql.profiling.relations import Key, KeyForm, comparable
from fairsql.profiling.survey import Survey, is_filled

# (key, target) -> how many distinct values both have. A pair that shares none is absent.
Shared: TypeAlias = dict[tuple[Key, Key], int]

# Up to this many keys, a signature is the bits of one BIGINT, which is much faster than a list.
_BITS = 62

_SIGNATURES = """
SELECT signature, count(*) AS n, row_number() OVER (ORDER BY signature) AS id
FROM $held GROUP BY signature
"""
_HOLDERS_BY_BIT = """
SELECT id, n, member FROM $signatures JOIN (SELECT unnest($members) AS member) AS members
ON (signature >> member) % 2 = 1
"""
_HOLDERS_BY_LIST = "SELECT id, n, unnest(signature) AS member FROM $signatures"
_PAIRS = """
SELECT own.member, target.member, CAST(sum(own.n) AS BIGINT)
FROM $holders AS own JOIN $holders AS target ON own.id = target.id
WHERE target.member < $targets AND own.member <> target.member
GROUP BY own.member, target.member
"""


def shared_values(
    survey: Survey, targets: Sequence[Key], forms: Sequence[KeyForm], probes: Sequence[Key] = ()
) -> Shared:
    """What each target shares with every other target, and with every probe."""
    targets = list(dict.fromkeys(targets))
    keys = list(dict.fromkeys([*targets, *probes]))
    if len(keys) < 2 or not targets:
        return {}
    by_bit = len(keys) <= _BITS
    marks = [1 << number if by_bit else number for number in range(len(keys))]
    signature = "bit_or(mark)" if by_bit else "list_sort(array_distinct(array_agg(mark)))"
    held = _by_value(syntax.named(syntax.fill(signature), "signature"), keys, forms, marks)
    signatures = syntax.fill_query(_SIGNATURES, held=syntax.table("fairsql held"))
    holders = syntax.fill_query(
        _HOLDERS_BY_BIT if by_bit else _HOLDERS_BY_LIST,
        signatures=syntax.subquery(signatures, "signatures"),
        members=exp.convert(list(range(min(len(keys), _BITS)))),
    )
    pairs = syntax.fill_query(
        _PAIRS, holders=syntax.table("fairsql holders"), targets=syntax.literal(len(targets))
    )
    query = syntax.with_steps([("fairsql held", held), ("fairsql holders", holders)], pairs)
    return {(keys[own], keys[to]): n for own, to, n in sorted(survey.engine.fetch(query))}


def union_size(survey: Survey, keys: Sequence[Key], forms: Sequence[KeyForm]) -> int:
    """How many distinct values the keys have between them."""
    values = _by_value(syntax.count_rows(), keys, forms, [0] * len(keys))
    query = syntax.select([syntax.count_rows()], syntax.subquery(values, "different"))
    return int(survey.engine.fetch(query)[0][0])


def _by_value(
    figure: exp.Expr, keys: Sequence[Key], forms: Sequence[KeyForm], marks: Sequence[int]
) -> exp.Query:
    parts = [f"part{position}" for position in range(len(forms))]
    branches: list[exp.Query] = []
    for key, mark in zip(keys, marks, strict=True):
        values = [
            syntax.named(comparable(syntax.column(column), form), part)
            for column, form, part in zip(key.columns, forms, parts, strict=True)
        ]
        marked = syntax.named(syntax.cast(syntax.literal(mark), "BIGINT"), "mark")
        branch = syntax.select([*values, marked], key.table)
        branches.append(branch.where(is_filled(key), copy=False))
    query = syntax.select([figure], syntax.subquery(stacked(branches), "marked"))
    return query.group_by(*map(syntax.column, parts), copy=False)


def stacked(queries: Sequence[exp.Query]) -> exp.Query:
    """UNION ALL in nested groups, since a chain of a thousand is too deep for a parser."""
    if len(queries) <= _BITS:
        return syntax.union_all(queries)
    groups = [syntax.union_all(queries[i : i + _BITS]) for i in range(0, len(queries), _BITS)]
    return stacked([syntax.select([exp.Star()], syntax.subquery(g, "part")) for g in groups])
