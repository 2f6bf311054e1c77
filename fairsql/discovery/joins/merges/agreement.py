"""Do two tables say the same things about the keys that they share?

Two sites that both number their people from 1 agree only by chance. Copies of the same people agree
far more often, or differ by a consistent recoding.
"""

import math
import re
import statistics
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.joins.merges.row_order import follows_row_order
from fairsql.discovery.joins.verdicts import LIKELY, up_to
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.engines.engine import Row
from fairsql.profiling.keys import Key, KeyForm, comparable, key_of
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# "proves": agrees on values too varied to match by luck. "equal" in every row, and "fits" in
# many: but in so few rows that it might be luck. "ordered": alike as strangers' would be, since
# the values follow from the row's number. "unequal" in the one row that there is to compare.
_Finding: TypeAlias = Literal[
    "proves", "agrees", "equal", "fits", "ordered", "related", "differs", "unequal", "silent"
]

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
# In fewer rows, one column that differs may be a few conflicts between the same people.
_FEW_ROWS = 5
_VARIED = 3
# A column or two can agree between strangers, where both tables are sorted or laid out by them.
_AGREEING_PER_DIFFERING = 3
# Labels leave signs out, but `score` is not `score %`, and `CD4+` is not `CD4`.
_SIGN = re.compile(r"[%#+!*<>=^]")
_YEAR = re.compile(r"(19|20)[0-9]{2}")


@dataclass(frozen=True)
class Agreement:
    """The columns that were compared on `rows` shared keys, by what they showed."""

    columns: Mapping[_Finding, Sequence[str]]
    rows: int

    def showing(self, *findings: _Finding) -> list[str]:
        return [column for finding in findings for column in self.columns.get(finding, ())]

    @property
    def is_veto(self) -> bool:
        """Whether they differ as strangers do, and nothing shows that they are not."""
        differing = len(self.showing("differs"))
        excuses = max(len(self.showing("equal", "related")), self.rows < _FEW_ROWS)
        return differing > excuses and not self.showing("proves", "agrees")

    @property
    def only_differs(self) -> bool:
        """Whether all that the columns show is against the pairs, in too few rows for a veto."""
        alike = self.showing("proves", "agrees", "equal", "fits", "related")
        # One row may differ by a recoding, but not in a key.
        keys = [name for name in self.showing("unequal") if column_name(name).marked]
        return bool(self.showing("differs") or keys) and not (alike or self.is_veto)

    @property
    def at_least(self) -> float:
        """The probability of the same entities that these columns show, whatever else is known."""
        agreeing = len(self.showing("proves", "agrees"))
        differing = max(len(self.showing("differs")), 1)
        if self.rows < 4 * _FEW_ROWS or agreeing < differing:
            return 0.0
        return 1.0 if agreeing >= _AGREEING_PER_DIFFERING * differing else LIKELY

    @property
    def is_clear(self) -> bool:
        """Whether no column differs, in rows enough for one to have shown it."""
        tested = self.rows >= 4 * _FEW_ROWS or self.showing("proves", "agrees")
        return bool(tested) and not self.showing("differs", "related")

    @property
    def evidence(self) -> dict[str, float]:
        differing, agreeing = len(self.showing("differs")), len(self.showing("proves", "agrees"))
        return {
            "they agree on values too varied for luck": bool(self.showing("proves")),
            "they agree on other columns": bool(agreeing),
            "more columns agree than differ": agreeing >= max(differing, 1),
            "their few shared rows are alike": up_to(len(self.showing("equal", "fits")), 2),
            "but a column differs": bool(differing),
            "but several columns differ": up_to(differing - 1, 2),
            "but a column is only loosely related": bool(self.showing("related")),
            "but they differ as strangers would": self.is_veto,
        }

    def __str__(self) -> str:
        agreeing = self.showing("proves", "agrees") or self.showing("equal", "fits")
        said = {"differ": self.showing("differs", "related", "unequal"), "agree": agreeing}
        return " but ".join(f"they {verb} on {listing(on)}" for verb, on in said.items() if on)


def common_labels(index: ProfileIndex, key: Key, other: Key) -> list[str]:
    """The other columns that both tables have, and that could tell their entities apart."""
    own, others = index.labels[key.table], index.labels[other.table]
    # The one row that `where` keeps of a person's several has columns of its own, such as a date.
    is_child = any(map(index.repeats_unfiltered, (key, other)))
    if is_child and not index.same_shape(key.table, other.table):
        return []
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
    holders = index.holders[name.label]
    everywhere = len(holders) == len(index.tables) > 2 and not any(c.repeats for c in holders[:9])
    is_place = name.numbers_rows or name.is_bare or (everywhere and not name.is_telling)
    return not name.is_bookkeeping and not (is_place and index.counts_rows(key_of(column)))


def are_numbered_alike(index: ProfileIndex, key: Key, other: Key) -> bool:
    """Whether the tables are alike, and each key counts its table's rows."""
    return all(map(index.counts_rows, (key, other))) and index.are_alike(key.table, other.table)


def own_constants(index: ProfileIndex, key: Key, other: Key) -> dict[str, bool]:
    """The columns in which each table has one value of its own, and whether that is a period."""
    found = {}
    for label in index.common(key.table, other.table):
        one, two = (index.statistics[k.table][index.labels[k.table][label]] for k in (key, other))
        if one.distinct == two.distinct == 1 and min(one.filled, two.filled) >= _FEW_ROWS:
            ends, name = (one.minimum or "", two.minimum or ""), index.name(one)
            if _plain(ends[0]) != _plain(ends[1]) and not name.is_bookkeeping:
                found[label] = name.is_ordinal or all(map(_YEAR.fullmatch, ends))
    return found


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
    names = tuple(index.labels[side.table][label] for side in (key, other) for label in labels)
    numbered = are_numbered_alike(index, key, other)
    question = "agreement by row" if numbered else "agreement", key, other, tuple(forms), names

    def answer() -> Agreement:
        rows = _shared_rows(index, key, other, forms, labels, shared)
        return _compared(rows, names[: len(labels)], numbered)

    return index.once(question, answer)


def _shared_rows(
    index: ProfileIndex,
    key: Key,
    other: Key,
    forms: Sequence[KeyForm],
    labels: Sequence[str],
    shared: int,
) -> list[Row]:
    """Each column's value in one table and in the other, and then the key."""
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
    # In the order of their keys, which for whole numbers is the shorter first.
    return sorted(rows, key=lambda row: [(len(part), part) for part in row[2 * len(labels) :]])


def _compared(rows: Sequence[Row], columns: Sequence[str], numbered: bool) -> Agreement:
    cells = {
        column: [(*pair, row[-1]) for row in rows if None not in (pair := row[2 * i : 2 * i + 2])]
        for i, column in enumerate(columns)
    }
    findings = {c: _judge([(_plain(a), _plain(b)) for a, b, _ in cells[c]]) for c in columns}
    if numbered and "differs" in findings.values():
        for column in (c for c in columns if findings[c] not in ("differs", "unequal", "silent")):
            own, theirs, keys = zip(*cells[column], strict=True)
            numbers = range(len(keys)) if not all(map(str.isdigit, keys)) else [*map(int, keys)]
            if follows_row_order(numbers, own) and follows_row_order(numbers, theirs):
                findings[column] = "ordered"
    found = dict(grouped(columns, findings.__getitem__))
    return Agreement(found, len(rows))


def _judge(pairs: Sequence[tuple[object, object]]) -> _Finding:
    n = len(pairs)
    left, right = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    equal = sum(a == b for a, b in pairs)
    if n == 1:
        return "equal" if equal else "unequal"
    if n == 0 or len(left) == len(right) == 1:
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
        if statistics.correlation(left, right) > _CORRELATED:
            return True
        # Each step shares a row with the next, which makes the variance half as large again.
        error = math.sqrt(1.5 / len(numbers))
        return statistics.correlation(_steps(left), _steps(right)) > _STANDARD_ERRORS * error
    return False


def _steps(numbers: Sequence[float]) -> list[int]:
    """The changes in rank from key to key. Strangers may share a trend, but not these."""
    in_order = sorted(numbers)
    return [b - a for a, b in pairwise(bisect_left(in_order, number) for number in numbers)]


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
    keys = [syntax.cast(syntax.column(column, "own"), "VARCHAR") for column in key.columns]
    query = syntax.select([*values, *keys], syntax.table(key.table, "own"))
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
