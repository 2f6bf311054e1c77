"""Do two tables say the same things about the keys that they share?

Two sites that both number their people from 1 agree only by chance. Copies of the same people agree
far more often, or differ by a consistent recoding.
"""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.profiling.keys import Key, KeyForm, comparable
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# "silent": nothing speaks for or against. "unclear": something speaks for each.
Verdict: TypeAlias = Literal["agree", "disagree", "unclear", "silent"]
# "proves": agrees on values too varied to match by luck. "equal" in every row, and "fits" in
# many: but in so few rows that it might be luck.
_Finding: TypeAlias = Literal["proves", "agrees", "equal", "fits", "related", "differs", "silent"]

# Enough rows to tell agreement from chance by many standard errors.
_SAMPLE_ROWS = 400
_SAMPLE_COLUMNS = 16
# A prime, so that keys that go up in steps still take every remainder.
_SPREAD = 1009
_MANY_KEYS = 20_000
_STANDARD_ERRORS = 5
# Shares of the way from chance to perfect agreement (Cohen's kappa).
_AGREES, _RELATED, _RECODED = 0.3, 0.1, 0.9
_LOW_CHANCE = 0.1
_CORRELATED = 0.7
_LONG_NUMBER = 1000
# In fewer rows, one column that differs may be a few conflicts between the same people.
_FEW_ROWS = 5
_VARIED = 3
# Labels leave signs out, but `score` is not `score %`, and `CD4+` is not `CD4`.
_SIGN = re.compile(r"[%#+!*<>=^]")


@dataclass(frozen=True)
class Agreement:
    verdict: Verdict
    reason: str = ""


def common_labels(index: ProfileIndex, key: Key, other: Key) -> list[str]:
    """The other columns that both tables have, and that could tell their entities apart."""
    own, others = index.labels[key.table], index.labels[other.table]
    return [
        label
        for label in sorted(own.keys() & others.keys())
        if own[label] not in key.columns
        and others[label] not in other.columns
        and _describes(index, index.statistics[key.table][own[label]])
        and _SIGN.findall(own[label]) == _SIGN.findall(others[label])
    ]


def _describes(index: ProfileIndex, column: ColumnStatistics) -> bool:
    """When a row was written, and its place in its file, say nothing of whom it is about."""
    name = index.name(column)
    counts_rows = column.is_unique and column.span in ((0, column.rows - 1), (1, column.rows))
    return not name.is_bookkeeping and not (counts_rows and name.numbers_rows)


def compare(
    index: ProfileIndex, key: Key, other: Key, forms: Sequence[KeyForm], shared: int
) -> Agreement:
    """`shared` is the number of key values that both tables have."""

    def variety(label: str) -> int:
        tables = (key.table, other.table)
        return min(index.statistics[t][index.labels[t][label]].distinct for t in tables)

    labels = sorted(common_labels(index, key, other), key=variety, reverse=True)
    if len(labels) > _SAMPLE_COLUMNS:
        # The most varied columns prove most, and the least varied are those that do not change.
        labels = labels[: _SAMPLE_COLUMNS // 2] + labels[-_SAMPLE_COLUMNS // 2 :]
    whole = all(index.columns(side)[-1].column.kind == "integer" for side in (key, other))
    query, rows = _sample(index, key, other, forms, labels), []
    if whole and shared > _MANY_KEYS:
        # Only the keys that sort first need joining, unless a pattern in them leaves too few.
        bound = syntax.literal(math.ceil(2 * _SPREAD * _SAMPLE_ROWS / shared))
        early = (
            syntax.fill("$place < $bound", place=_place(side, alias), bound=bound)
            for side, alias in ((key, "own"), (other, "other"))
        )
        rows = index.engine.fetch(query.where(syntax.all_of(early)))
    if len(rows) < _SAMPLE_ROWS:
        rows = index.engine.fetch(query)
    found: dict[_Finding, list[str]] = {}
    for i, label in enumerate(labels):
        pairs = [row[2 * i : 2 * i + 2] for row in rows]
        finding = _judge([(_plain(a), _plain(b)) for a, b in pairs if None not in (a, b)])
        found.setdefault(finding, []).append(index.labels[key.table][label])
    return _weigh(found, len(rows))


def _weigh(found: dict[_Finding, list[str]], rows: int) -> Agreement:
    agreeing = [*found.get("proves", ()), *found.get("agrees", ())]
    fitting = [*found.get("equal", ()), *found.get("fits", ())]
    related, differing = found.get("related", []), found.get("differs", [])
    if "proves" in found or (agreeing and len(agreeing) >= len(differing)):
        return Agreement("agree", f"they agree on {listing(agreeing)}")
    if not differing and (fitting or not related):
        return Agreement("silent", f"they agree on {listing(fitting)}" if fitting else "")
    reason = f"they differ on {listing(differing or related)}"
    if agreeing or len(found.get("equal", ())) >= len(differing) > 0:
        return Agreement("unclear", f"{reason} but agree on {listing(agreeing or fitting)}")
    if len(related) >= len(differing) or (rows < _FEW_ROWS and len(differing) == 1):
        return Agreement("unclear", f"{reason}, though not clearly as strangers would")
    return Agreement("disagree", reason)


def _judge(pairs: Sequence[tuple[object, object]]) -> _Finding:
    n = len(pairs)
    left, right = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    equal = sum(a == b or _is_prefixed(a, b) for a, b in pairs)
    if n == 0 or (len(left) == len(right) == 1 and n > 1):
        return "silent"
    chance = sum(count * right[value] for value, count in left.items()) / n**2
    kappa, certain = _beyond_chance(equal, n, chance)
    if certain and kappa >= _AGREES:
        return "proves" if chance <= _LOW_CHANCE and equal >= _FEW_ROWS else "agrees"

    # Under a recoding, rows that are alike on one side are alike on the other.
    both, on_left, on_right = (_alike(c.values()) for c in (Counter(pairs), left, right))
    fewer, more = sorted((on_left, on_right))
    if fewer:
        recoded, sure = _beyond_chance(both, fewer, more / math.comb(n, 2))
        if sure and recoded >= _RECODED and fewer >= _FEW_ROWS:
            return "agrees"
    if equal == n:
        return "agrees" if len(left) >= _VARIED else "equal"
    if kappa >= _AGREES:
        return "fits"
    # Too few rows, or a constant side, can fit a recoding to new values but cannot show it.
    renamed = all(a == b or a not in right or b not in left for a, b in pairs)
    constant = 1 in (len(left), len(right))
    if both == fewer and renamed and (constant or ((fewer or equal) and n < 4 * _FEW_ROWS)):
        return "silent"
    if (certain and kappa >= _RELATED) or _correlated(pairs):
        return "related"
    return "differs"


def _is_prefixed(one: object, other: object) -> bool:
    """Whether a long number is the other with digits before it, such as a region's code."""
    if not (isinstance(one, float) and isinstance(other, float)):
        return False
    short, long = sorted((one, other))
    return short >= _LONG_NUMBER and short % 100 != 0 and str(long).endswith(str(short))


def _beyond_chance(hits: int, trials: int, chance: float) -> tuple[float, bool]:
    """How far the hits are from chance toward certainty, and whether luck is ruled out."""
    if chance >= 1:
        return 0.0, False
    excess = hits - trials * chance
    spread = math.sqrt(trials * chance * (1 - chance))
    return excess / (trials * (1 - chance)), excess > _STANDARD_ERRORS * spread + 1


def _alike(counts: Iterable[int]) -> int:
    return sum(math.comb(count, 2) for count in counts)


def _correlated(pairs: Sequence[tuple[object, object]]) -> bool:
    """Whether numbers move together, as when one thing is measured twice or in two units."""
    numbers = [(a, b) for a, b in pairs if isinstance(a, float) and isinstance(b, float)]
    if len(numbers) < 4 * _FEW_ROWS:
        return False
    with suppress(statistics.StatisticsError, OverflowError):
        left, right = zip(*numbers, strict=True)
        return statistics.correlation(left, right) > _CORRELATED
    return False


def _plain(text: str) -> object:
    """A value without its spelling: `1.0` is `1`, and `Female ` is `female`."""
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return "".join(filter(str.isalnum, text.casefold().removesuffix(" 00:00:00"))) or text


def _sample(
    index: ProfileIndex, key: Key, other: Key, forms: Sequence[KeyForm], labels: Sequence[str]
) -> exp.Select:
    def parts(side: Key, alias: str) -> list[exp.Expr]:
        named = zip(side.columns, forms, strict=True)
        return [comparable(syntax.column(column, alias), form) for column, form in named]

    values = [
        syntax.cast(syntax.column(index.labels[side.table][label], alias), "VARCHAR")
        for label in labels
        for side, alias in ((key, "own"), (other, "other"))
    ]
    same_key = syntax.all_of(map(syntax.equal, parts(key, "own"), parts(other, "other")))
    query = syntax.select(values, syntax.table(key.table, "own"))
    query.join(syntax.table(other.table, "other"), on=same_key, copy=False)
    # Ordering by the key's last digits spreads the sample over tables that are sorted by a column.
    first = _place(key, "own")
    if index.columns(key)[-1].column.kind != "integer":
        last = syntax.column(key.columns[-1], "own")
        first = syntax.fill("reverse(CAST($key AS VARCHAR))", key=last)
    order = [first, *parts(key, "own")]
    if index.repeats(key) or index.repeats(other):
        order += [value.copy() for value in values]
    return query.order_by(*order, copy=False).limit(_SAMPLE_ROWS, copy=False)


def _place(key: Key, alias: str) -> exp.Expr:
    last = syntax.column(key.columns[-1], alias)
    return syntax.fill("$key % $spread", key=last, spread=syntax.literal(_SPREAD))
