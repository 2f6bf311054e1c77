"""What the rest of a table says about one of its candidates."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import pairwise

from fairsql.discovery.matches.assignment import ends
from fairsql.discovery.matches.candidates import Candidate
from fairsql.discovery.matching import Match
from fairsql.discovery.names.name_similarity import VAGUE_WORDS, kindred, meaning
from fairsql.discovery.names.words import is_identifier

_ECHOED_SHARE = 2 / 3
# Tables with identifiers may be about the same people, and then fewer like names are no accident.
_FEWEST_ECHOES, _FEWEST_WITH_IDENTIFIERS = 2, 3
# A pair that was less likely than this at first gains little from having no rival.
_FAINT = 0.3
# What can speak for a pair on its own.
_GROUNDS = (
    "telling words in common",
    "part of a word in common",
    "telling values shared",
    "values made of the same words",
    "the same distribution",
)
_NONE: Counter[str] = Counter()


def are_alike(columns: Collection[str], others: Collection[str]) -> bool:
    """Whether most of each table's column names are echoed in the other."""
    own, theirs = ([c for c in each if not is_identifier(c)] for each in (columns, others))
    spoken = frozenset().union(*map(_kin, own)) - VAGUE_WORDS
    echoes = sum(not spoken.isdisjoint(_kin(column)) for column in theirs)
    keyed = len(own) < len(columns) and len(theirs) < len(others)
    fewest = _FEWEST_WITH_IDENTIFIERS if keyed else _FEWEST_ECHOES
    return echoes >= max(fewest, _ECHOED_SHARE * max(len(own), len(theirs)))


def _kin(name: str) -> frozenset[str]:
    return frozenset(kindred(meaning(name)))


def in_their_tables(
    first: Mapping[Candidate, float],
    known: Sequence[Match],
    tables: Mapping[str, Collection[str]],
    example: Sequence[str],
) -> Iterator[Candidate]:
    """The candidates, with evidence from how likely a `first` look found all the others."""
    by_table, named = defaultdict(list), defaultdict(list)
    best: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for each, likely in first.items():
        by_table[each.table].append(each)
        best[each.attribute][each.table] = max(likely, best[each.attribute][each.table])
    for match in known:
        named[match.table].append(match)
    leaders = {name: Counter(own).most_common(2) for name, own in best.items()}
    places = {name: at for at, name in enumerate(example)}
    for table, own in by_table.items():
        layout = _Layout(tables[table], places, named[table], {each: first[each] for each in own})
        for each in own:
            rival = next((p for other, p in leaders[each.attribute] if other != table), 0.0)
            lead = max(0.0, rival - first[each])
            yield each.adding({**layout.evidence(each), "another table has a likelier one": -lead})


class _Layout:
    """How one table lies against the example. Each pair counts as much as it is likely."""

    def __init__(
        self,
        columns: Collection[str],
        attributes: Mapping[str, int],
        named: Sequence[Match],
        first: Mapping[Candidate, float],
    ) -> None:
        self._columns, self._attributes = {c: at for at, c in enumerate(columns)}, attributes
        self._named, self._first = len(named), first
        # The candidates for each column and each attribute, the likeliest first.
        self._rivals: dict[Hashable, list[Candidate]] = defaultdict(list)
        for each in sorted(filter(first.get, first), key=lambda each: -first[each]):
            for end in ends(each):
                self._rivals[end].append(each)
        # A guess is no ground for another, so a pair counts by how far it is above even odds.
        self._likely = {self._cell(each): 2 * p - 1 for each, p in first.items() if p > 0.5}
        cells = sorted(cell for cell in {*self._likely, *map(self._cell, named)} if cell[1] >= 0)
        # In a shuffled table every other step falls, and must not pass for order.
        rising = sum(1 if one[1] < other[1] else -2 for one, other in pairwise(cells))
        self._orderliness = max(0, rising) / (len(cells) + 2)
        self._posts = [(-1, -1), *cells, (len(columns), len(attributes))]
        # Each habit's total over all the pairs, those of one column, and those of one attribute.
        self._totals: dict[tuple[int | None, int | None], Counter[str]] = defaultdict(Counter)
        for each in (each for each, likely in first.items() if likely > 0.5):
            column, attribute = cell = self._cell(each)
            own = {habit: self._likely[cell] * holds for habit, holds in self._habits(each).items()}
            for key in ((None, None), (column, None), (None, attribute), cell):
                self._totals[key].update(own)

    def evidence(self, each: Candidate) -> dict[str, float]:
        column, attribute = cell = self._cell(each)
        habits = self._habits(each)
        keys = (None, None), cell, (column, None), (None, attribute)
        every, own, *rivals = (self._totals.get(key, _NONE) for key in keys)
        others = {h: max(0, every[h] + own[h] - rivals[0][h] - rivals[1][h]) for h in habits}
        renamed = others["near"] + others["far"]
        # The share of the other pairs that have each habit. A few pairs say little.
        pairs = renamed + self._named + 2
        usual = {habit: total / pairs for habit, total in others.items()}
        sizes = len(self._columns), len(self._attributes)
        beside = sum(self._likely.get((column + at, attribute + at), 0) for at in (-1, 1))
        open_ends = max(1, sizes[0] - self._named) * max(1, sizes[1] - self._named)
        matched = (renamed + self._named + 1) / (max(sizes) + 1)
        is_astray = not each.relation.is_equivalent and self._is_out_of_order(column, attribute)
        return {
            "no other pair comes near": self._lead(each) * matched,
            "out of the other matches' order": -self._orderliness * is_astray,
            "a table that mostly matches": renamed / (min(sizes) + 1),
            "a table that matches throughout": (renamed / (max(sizes) + 1)) ** 2,
            "the same position": habits["facing"] * usual["facing"],
            "the same neighbours": beside / 2 * renamed / pairs,
            "many columns to choose from": -math.log(open_ends) / 10,
            "a table that keeps the example's names": -self._named / pairs * habits["far"],
            "other matches have closer names": -usual["near"] * habits["far"],
            "other matches have the same rows": -usual["copy"] * (1 - habits["copy"]),
            "other matches share more values": -usual["shared"] * (1 - habits["shared"]),
            "other matches are renamed too": usual["far"] * habits["far"],
        }

    def _lead(self, each: Candidate) -> float:
        """From 0 to 1, how much likelier it was than any rival for its column or attribute."""
        own = self._first[each]
        rival = max(
            next((self._first[other] for other in self._rivals[end] if other is not each), 0.0)
            for end in ends(each)
        )
        # To be left over is not enough: a table may have dropped one column and gained another.
        grounds = max(each.relation.is_near, *(each.evidence.get(name, 0) for name in _GROUNDS))
        return grounds * max(0.0, own - rival) / (own + _FAINT)

    def _is_out_of_order(self, column: int, attribute: int) -> bool:
        """Whether the attribute is not between those of the matched columns on either side."""
        _, left = self._posts[bisect_left(self._posts, (column, -math.inf)) - 1]
        _, right = self._posts[bisect_right(self._posts, (column, math.inf))]
        return attribute >= 0 and not left < attribute < right

    def _cell(self, pair: Candidate | Match) -> tuple[int, int]:
        # An attribute that is only sensitive or required has no place in the example.
        return self._columns[pair.column], self._attributes.get(pair.attribute, -2)

    def _habits(self, each: Candidate) -> dict[str, float]:
        column, attribute = self._cell(each)
        is_near = each.relation.is_near
        return {
            "near": is_near,
            "far": not is_near,
            "facing": column == attribute and len(self._columns) == len(self._attributes),
            "copy": each.evidence.get("the same values, as often", 0),
            "shared": each.evidence.get("the same set of values", 0),
        }
