"""Count the values that keys share: every pair exactly, in one pass over each key.

Each value gets a signature: the set of keys that hold it. There are far fewer signatures than
values, so the pairs are counted over signatures. Whole numbers that lie close together go faster
still as bitmaps, 62 values to a word.
"""

from collections.abc import Sequence
from typing import TypeAlias

from sqlglot import exp

from fairsql.profiling.keys import Key, KeyCounts, KeyForm, comparable, is_filled
from fairsql.sql import syntax

# (key, target) -> how many distinct values both have. A pair that shares none is absent.
Shared: TypeAlias = dict[tuple[Key, Key], int]

# Up to this many keys, a signature is the bits of one BIGINT, which is much faster than a list.
_BITS = 62
# Numbers are shifted up by this much, so that none is negative and none overflows.
_LARGEST_IN_WORDS = 10**18
# Comparing this many pairs of words costs about as much as giving one row its signature.
_WORDS_PER_ROW = 10
_HOLDERS = "fairsql holders"

_SIGNATURES = """
SELECT signature, count(*) AS n, row_number() OVER (ORDER BY signature) AS id
FROM $held GROUP BY signature
"""
_HOLDERS_BY_BIT = """
SELECT id, n, member FROM $signatures JOIN (SELECT unnest($members) AS member) AS members
ON (signature >> member) % 2 = 1
"""
_HOLDERS_BY_LIST = "SELECT id, n, unnest(signature) AS member FROM $signatures"
_WORDS = """
SELECT $member AS member, v // 62 AS id,
    bit_or(CAST(1 AS BIGINT) << CAST(v % 62 AS INTEGER)) AS bits
FROM (SELECT $value + $shift AS v FROM $table WHERE $value IS NOT NULL) AS shifted GROUP BY 2
"""
_PAIRS = """
SELECT own.member, target.member, CAST(sum($common) AS BIGINT)
FROM $holders AS own JOIN $holders AS target ON own.id = target.id
WHERE target.member < $targets AND own.member > target.member
GROUP BY own.member, target.member
"""


def shared_values(
    counts: KeyCounts,
    targets: Sequence[Key],
    forms: Sequence[KeyForm],
    probes: Sequence[Key] = (),
) -> Shared:
    """What each target shares with every other target, and with every probe."""
    targets = list(dict.fromkeys(targets))
    keys = list(dict.fromkeys([*targets, *probes]))
    if len(keys) < 2 or not targets:
        return {}
    question = tuple(keys), tuple(forms), len(targets)
    return counts.once(question, lambda: _shared(counts, *question))


def _shared(
    counts: KeyCounts, keys: Sequence[Key], forms: Sequence[KeyForm], targets: int
) -> Shared:
    by_word = _fill_words(counts, keys, forms, targets)
    steps = _words(keys) if by_word else _signatures(keys, forms)
    pairs = syntax.fill_query(
        _PAIRS,
        holders=syntax.table(_HOLDERS),
        targets=syntax.literal(targets),
        common=syntax.fill("bit_count(own.bits & target.bits)" if by_word else "own.n"),
    )
    rows = sorted(counts.engine.fetch(syntax.with_steps([(_HOLDERS, steps)], pairs)))
    shared = {(keys[own], keys[to]): count for own, to, count in rows if count}
    return shared | {(keys[to], keys[own]): n for own, to, n in rows if n and own < targets}


def union_size(counts: KeyCounts, keys: Sequence[Key], forms: Sequence[KeyForm]) -> int:
    """How many distinct values the keys have between them."""
    values = _by_value(syntax.count_rows(), keys, forms, [0] * len(keys))
    query = syntax.select([syntax.count_rows()], syntax.subquery(values, "different"))
    return int(counts.once(("union", *keys), lambda: counts.engine.fetch(query))[0][0])


def _fill_words(
    counts: KeyCounts, keys: Sequence[Key], forms: Sequence[KeyForm], targets: int
) -> bool:
    """Whether the keys are whole numbers, close enough together for bitmaps to be cheaper."""
    if forms[0] not in ("as is", "number") or len(forms) > 1:
        return False
    columns = [counts.columns(key)[0] for key in keys]
    words = 0
    for column in columns:
        low, high = column.span or (0, 0)
        whole = forms[0] == "number" or column.column.kind == "integer"
        if not whole or max(-low, high) > _LARGEST_IN_WORDS:
            return False
        words += min(column.distinct, abs(high - low) // _BITS + 1)
    return words * targets <= _WORDS_PER_ROW * sum(column.filled for column in columns)


def _words(keys: Sequence[Key]) -> exp.Query:
    return syntax.union_all(
        syntax.fill_query(
            _WORDS,
            member=syntax.literal(number),
            value=comparable(syntax.column(key.columns[0]), "number"),
            shift=syntax.literal(_LARGEST_IN_WORDS),
            table=syntax.table(key.table),
        )
        for number, key in enumerate(keys)
    )


def _signatures(keys: Sequence[Key], forms: Sequence[KeyForm]) -> exp.Query:
    by_bit = len(keys) <= _BITS
    marks = [1 << number if by_bit else number for number in range(len(keys))]
    signature = "bit_or(mark)" if by_bit else "list_sort(array_distinct(array_agg(mark)))"
    held = _by_value(syntax.named(syntax.fill(signature), "signature"), keys, forms, marks)
    signatures = syntax.fill_query(_SIGNATURES, held=syntax.subquery(held, "held"))
    return syntax.fill_query(
        _HOLDERS_BY_BIT if by_bit else _HOLDERS_BY_LIST,
        signatures=syntax.subquery(signatures, "signatures"),
        members=exp.convert(list(range(min(len(keys), _BITS)))),
    )


def _by_value(
    figure: exp.Expr, keys: Sequence[Key], forms: Sequence[KeyForm], marks: Sequence[int]
) -> exp.Query:
    """A figure for each value of the keys, over the marks of the keys that hold it."""
    parts = [f"part{position}" for position in range(len(forms))]
    branches: list[exp.Query] = []
    for key, mark in zip(keys, marks, strict=True):
        values = map(syntax.named, map(comparable, map(syntax.column, key.columns), forms), parts)
        marked = syntax.named(syntax.cast(syntax.literal(mark), "BIGINT"), "mark")
        branch = syntax.select([*values, marked], key.table)
        branches.append(branch.where(is_filled(key), copy=False))
    query = syntax.select([figure], syntax.subquery(syntax.union_all(branches), "marked"))
    return query.group_by(*map(syntax.column, parts), copy=False)
