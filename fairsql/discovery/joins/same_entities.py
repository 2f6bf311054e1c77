"""Decide, for two tables whose identifiers overlap, whether they describe the same entities."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from fairsql.discovery.joins.agreement import Agreement, common_labels, compare
from fairsql.discovery.joins.coincidence import COUNTER
from fairsql.discovery.joins.identifiers import Identifier
from fairsql.discovery.joins.join_evidence import SAME_BARE_NAME
from fairsql.discovery.joins.references import Reference
from fairsql.discovery.profile_index import SAME_SHAPE, ProfileIndex
from fairsql.profiling.keys import Key, KeyForm
from fairsql.profiling.overlap import Shared

# "same": shown by the data. "open": presumed, as nothing speaks against it. "apart": shown to
# differ. "unclear": to be asked. "untested": follows from other pairs. "weak": no evidence.
Tie: TypeAlias = Literal["same", "open", "apart", "unclear", "untested", "weak"]

# Comparing every pair of hundreds of like tables is quadratic, and a few partners tell as much.
_ALL_PAIRS_UP_TO = 120
_PARTNERS = 3
# With this many tables that each have an `id` of their own, the rest are taken to have one too.
_CONVENTION = 3
_MOST = 0.5
_SOME = 0.1
_BEYOND_CHANCE = 4


@dataclass(frozen=True)
class Pair:
    key: Key
    other: Key
    shared: int
    tie: Tie
    reason: str = ""


class Kinship:
    def __init__(
        self,
        index: ProfileIndex,
        identifiers: Mapping[str, Identifier],
        references: Iterable[Reference],
    ) -> None:
        self._index = index
        self._identifiers = identifiers
        # Which tables refer to a table, under which names, and which identifiers name each other.
        self._referrers: dict[str, set[str]] = defaultdict(set)
        self._called: dict[str, set[str]] = defaultdict(set)
        self._referring: set[str] = set()
        self.bridges: dict[frozenset[Key], Reference] = {}
        for reference in references:
            table = reference.key.table
            if reference.clue is SAME_BARE_NAME:
                continue  # It fits any table with an `id`, and so tells none from another.
            for target in reference.found:
                if self._is_identifier(reference.key) and self._is_identifier(target):
                    self.bridges[frozenset((reference.key, target))] = reference
                elif target.table != table and reference.clue is not COUNTER:
                    self._referrers[target.table].add(table)
                    self._referring.add(table)
                if target.table != table and reference.clue is not COUNTER:
                    self._called[target.table].add("".join(index.key_labels(reference.key)))

        self._bare = {table for table, own in identifiers.items() if index.is_bare(own.key)}
        self._with_own_id = sum(map(self.is_busy, self._bare))

    def _is_identifier(self, key: Key) -> bool:
        return key.table in self._identifiers and self._identifiers[key.table].key == key

    def is_busy(self, table: str) -> bool:
        """Whether the table takes part in foreign keys, as a thing in its own right does."""
        return table in self._called or table in self._referring

    def pairs(self, shared: Shared, forms: Sequence[KeyForm]) -> list[Pair]:
        index = self._index
        order = {table: number for number, table in enumerate(index.tables)}
        counts = {p: n for p, n in shared.items() if order[p[0].table] < order[p[1].table]}
        barred = {pair: reason for pair in counts if (reason := self._barred(*pair))}
        comparable = [p for p in counts if p not in barred and common_labels(index, *p)]
        agreements: dict[tuple[Key, Key], Agreement | None] = dict.fromkeys(comparable)
        partners: Counter[Key] = Counter()
        sizes = {key.table: index.distinct(key) for key in {k for p in comparable for k in p}}
        comparable.sort(key=lambda p: -counts[p] / max(sizes[p[0].table], sizes[p[1].table]))
        for pair in comparable:
            if len(comparable) <= _ALL_PAIRS_UP_TO or min(partners[k] for k in pair) < _PARTNERS:
                agreements[pair] = compare(index, *pair, forms, counts[pair])
                partners.update(pair)
        silent = Agreement("silent")
        return [
            Pair(*pair, count, "apart", barred[pair])
            if pair in barred
            else Pair(*pair, count, *self._tie(*pair, count, agreements.get(pair, silent)))
            for pair, count in counts.items()
        ]

    def _barred(self, key: Key, other: Key) -> str:
        """Why two tables that both have an `id` are different things, whatever their values."""
        if not self._with_own_id or not self._are_bare(key, other):
            return ""
        one, two = key.table, other.table
        if one in self._referrers.get(two, ()) or two in self._referrers.get(one, ()):
            return "one refers to the other"
        called, also_called = self._called.get(one), self._called.get(two)
        if called and also_called and called.isdisjoint(also_called):
            return "other tables refer to them under different names"
        return ""

    def _are_bare(self, *keys: Key) -> bool:
        return all(key.table in self._bare for key in keys)

    def _tie(
        self, key: Key, other: Key, shared: int, agreement: Agreement | None
    ) -> tuple[Tie, str]:
        if agreement is None:
            return "untested", ""
        if agreement.verdict in ("agree", "disagree"):
            return "same" if agreement.verdict == "agree" else "apart", agreement.reason
        index = self._index
        bridge = self.bridges.get(frozenset((key, other))) if self.bridges else None
        certain = all(self._identifiers[k.table].certain for k in (key, other))
        if agreement.verdict == "unclear":
            most = shared >= _MOST * min(index.distinct(key), index.distinct(other))
            if most and not certain and _is_words(index, key):
                return "open", ""
            return "unclear" if certain or most else "weak", agreement.reason
        if bridge is not None:
            return "unclear" if bridge.clue is COUNTER else "open", bridge.clue.reason
        if self._with_own_id and self._are_bare(key, other):
            return self._tie_of_ids(key, other, shared)
        plain = certain or self._is_natural_key(key, other, shared)
        return "open" if plain else "weak", agreement.reason

    def _tie_of_ids(self, key: Key, other: Key, shared: int) -> tuple[Tie, str]:
        """In a database where every table has its own `id`, a shared name says little."""
        index, one, two = self._index, key.table, other.table
        sizes = index.distinct(key), index.distinct(other)
        identical = shared == max(sizes)
        related = index.subjects[one][:1] == index.subjects[two][:1]
        if self.is_busy(one) and self.is_busy(two):
            if related and (identical or index.subjects[one] == index.subjects[two]):
                return "open", ""
            if identical and not (one in self._called or two in self._called):
                return "unclear", "each may number its own rows"
            return "apart", "each has its own part in the foreign keys"
        spans = [index.columns(k)[0].span for k in (key, other)]
        counters = all(s and s[1] - s[0] < size for s, size in zip(spans, sizes, strict=True))
        if not counters or index.subjects[one] == index.subjects[two]:
            return "open", ""
        if identical and (related or self._with_own_id == 1):
            return "open", ""
        if not identical and self._with_own_id >= _CONVENTION:
            return "apart", "each numbers its own rows"
        return "unclear", "each may number its own rows"

    def _is_natural_key(self, key: Key, other: Key, shared: int) -> bool:
        """Whether a column that is merely unique overlaps too well for that to be an accident."""
        index = self._index
        (own, *_), (others, *_) = index.columns(key), index.columns(other)
        share = shared / min(index.distinct(key), index.distinct(other))
        if index.likeness(key.table, other.table) >= SAME_SHAPE and share < 1:
            return False
        if own.span is None or others.span is None:
            return share >= _MOST or not common_labels(index, key, other)
        width = max(own.span[1], others.span[1]) - min(own.span[0], others.span[0]) + 1
        expected = own.distinct * others.distinct / width
        return (share == 1 and shared > 1) or (
            share >= _SOME and shared >= _BEYOND_CHANCE * expected + 2
        )


def _is_words(index: ProfileIndex, key: Key) -> bool:
    """Whether the values are names of things, which no site makes up as it does numbers."""
    ends = "".join(f"{column.minimum}{column.maximum}" for column in index.columns(key))
    return not any(map(str.isdigit, ends))
