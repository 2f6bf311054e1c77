"""Give each attribute at most one column of a table, and each column at most one attribute."""

import math
from collections import defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from fairsql.discovery.matches.candidates import Candidate
from fairsql.discovery.scoring import shares

# A candidate's column, and its attribute within that column's table.
Ends: TypeAlias = tuple[Hashable, Hashable]

# A pair that is less likely than this on its own is no rival to any other.
_NEGLIGIBLE = math.log(0.002)
_ROUNDING = 1e-9


def ends(candidate: Candidate) -> Ends:
    table = candidate.table
    return (table, candidate.column, candidate.role), (table, candidate.attribute)


def probabilities(candidates: Sequence[Candidate], log_odds: Sequence[float]) -> list[float]:
    """How likely each candidate is, given its rivals for the same column or attribute.

    The likeliest pairs are taken, and each candidate is then charged what it would cost the pairs
    that it displaces. So a column that is surely one attribute's is no rival for another.
    """
    odds = {ends(c): x for c, x in zip(candidates, log_odds, strict=True) if x > _NEGLIGIBLE}
    pairing = _Pairing(odds)
    gains = {pair: pairing.taking(*pair)[0] for pair in odds}
    rivals: dict[Hashable, list[Ends]] = defaultdict(list)
    for pair in odds:
        for end in pair:
            rivals[end].append(pair)
    found: dict[Ends, float] = {}
    for end, own in rivals.items():
        alone = pairing.leaving_alone(end)
        for pair, share in zip(own, shares([gains[pair] - alone for pair in own]), strict=True):
            found[pair] = min(share, found.get(pair, 1))
    return [found.get(ends(candidate), 0.0) for candidate in candidates]


class _Pairing:
    """Pairs whose log-odds add up to more than after any one change of partners."""

    def __init__(self, odds: Mapping[Ends, float]) -> None:
        self._odds = {**odds, **{(other, one): x for (one, other), x in odds.items()}}
        self._partner: dict[Hashable, Hashable] = {}
        self._wishes: dict[Hashable, list[Hashable]] = defaultdict(list)
        ranked = sorted((pair for pair in odds if odds[pair] > 0), key=lambda pair: -odds[pair])
        for one, other in ranked:
            self._wishes[one].append(other)
            self._wishes[other].append(one)
        while sum(map(self._take_if_better, ranked)):
            pass

    def taking(self, one: Hashable, other: Hashable) -> tuple[float, list[Ends]]:
        """What this pair would gain, and the pairs that would then be new."""
        if self._partner.get(one) == other:
            return 0.0, []
        held = [(end, self._partner[end]) for end in (one, other) if end in self._partner]
        left = [partner for _, partner in held]
        # Those who are left take the best that is free, or each other.
        ways = [[pair for end in left for pair in self._best_free(end, (one, other))]]
        ways += [[(left[0], left[1])]] if tuple(left) in self._odds else []
        new = [(one, other), *max(ways, key=self._worth)]
        return self._worth(new) - self._worth(held), new

    def leaving_alone(self, end: Hashable) -> float:
        """What it would gain to give this end no partner."""
        if (partner := self._partner.get(end)) is None:
            return 0.0
        return self._worth(self._best_free(partner, ())) - self._odds[end, partner]

    def _take_if_better(self, pair: Ends) -> bool:
        gain, new = self.taking(*pair)
        if gain < _ROUNDING:
            return False
        for left in [self._partner[end] for end in pair if end in self._partner]:
            del self._partner[left]
        for one, other in new:
            self._partner[one], self._partner[other] = other, one
        return True

    def _best_free(self, end: Hashable, barred: Container[Hashable]) -> list[Ends]:
        wishes = self._wishes.get(end, ())
        free = ((end, each) for each in wishes if each not in self._partner and each not in barred)
        return list(islice(free, 1))

    def _worth(self, pairs: Sequence[Ends]) -> float:
        return sum(self._odds[pair] for pair in pairs)
