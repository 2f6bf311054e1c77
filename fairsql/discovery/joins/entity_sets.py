"""Group the tables that describe the same entities."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.given_joins import Given
from fairsql.discovery.joins.merge_evidence import ALL_PAIRS_UP_TO, IDENTIFYING, Family
from fairsql.discovery.joins.reference_evidence import Reference
from fairsql.discovery.joins.repeated_keys import settle_repeats
from fairsql.discovery.joins.shared_keys import Pair
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE, SURE, in_sentences
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Doubt, EntitySet, Join, choices, written
from fairsql.discovery.scoring import Model, shares
from fairsql.profiling.keys import Key

# Where a merge is less likely than this on names and keys, the other columns are not compared.
_WORTH_COMPARING = 0.01
# Two tables that are less likely than this are not merged even by way of a third.
_RULED_OUT = 0.05


@dataclass
class Entities:
    """
    Attributes:
        strays: Lookups from tables that repeat an identifier too often to be merged on it.
        opposed: Pairs that a veto or a rival keeps apart.
    """

    sets: list[EntitySet] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    strays: list[Reference] = field(default_factory=list)
    rejected: list[Join] = field(default_factory=list)
    opposed: set[frozenset[Key]] = field(default_factory=set)


def group_entities(
    index: ProfileIndex,
    families: Iterable[Family],
    given: Given,
    declared: Collection[Pair],
    model: Model,
) -> Entities:
    entities = Entities()
    for family in families:
        merger = _Merger(family, given, declared, model)
        for group in merger.merged(entities):
            kept, strays, doubts = settle_repeats(index, group, family.shared, given)
            entities.strays += strays
            entities.doubts += doubts
            if len(kept) > 1:
                pairs = ((a, b) for at, a in enumerate(kept) for b in kept[at + 1 :])
                links = tuple(merger.join(pair) for pair in pairs if pair in family.shared)
                repeating = frozenset(key.table for key in kept if index.repeats(key))
                own = {key.table: key.columns for key in kept}
                entities.sets.append(EntitySet(own, family.forms, links, repeating))
    return entities


class _Merger:
    """Merges tables pair by pair, the surest first, and never across a pair that is not one."""

    def __init__(
        self, family: Family, given: Given, declared: Collection[Pair], model: Model
    ) -> None:
        self._family, self._model = family, model
        self._reasons = {p: "declared" for pair in declared for p in (pair, pair[::-1])}
        self._reasons |= {p: "given" for pair in given.same for p in (pair, pair[::-1])}
        own = set(family.keys)
        self._clusters = Clusters(family.keys, (p for p in self._reasons if p[0] in own))
        self._open = family.pairs if given.infer else []
        if given.same or given.lookups or declared:
            self._open = [p for p in self._open if not given.connects(p[0].table, p[1].table)]
        self._apart: dict[Key, set[Key]] = defaultdict(set)
        self._scores: dict[Pair, float] = {}
        self._log_odds = cache(lambda pair: model.log_odds(family.evidence(pair)))
        if self._open:
            family.compare(lambda p: model.probability(family.evidence(p)) >= _WORTH_COMPARING)

    def merged(self, entities: Entities) -> list[list[Key]]:
        family, clusters = self._family, self._clusters
        tested = [pair for pair in self._open if pair not in family.untested]
        if len(tested) <= ALL_PAIRS_UP_TO or any(map(family.is_vetoed, family.agreements)):
            tested.sort(key=self._probability, reverse=True)
            for pair in tested:
                alone = max(shares([self._log_odds(pair)])[0], family.at_least(pair))
                if family.is_vetoed(pair) or alone < _RULED_OUT:
                    self._oppose(*pair)
        undecided = []
        for pair in tested:
            if clusters.together(*pair):
                continue
            if self._probability(pair) >= SURE and not self._is_barred(pair):
                clusters.merge(*pair)
            else:
                undecided.append(pair)
        for pair in (pair for pair in undecided if not clusters.together(*pair)):
            entities.rejected.append(self.join(pair))
            if family.is_vetoed(pair) or family.rivals(pair):
                entities.opposed.add(frozenset(pair))
            # A table that has found its own site leaves no question about the others.
            if self._probability(pair) >= (SURE if self._is_barred(pair) else POSSIBLE):
                entities.doubts.append(self._doubt(pair))
        return clusters.groups()

    def _probability(self, pair: Pair) -> float:
        if pair not in self._scores:
            rivals = [pair, *self._family.rivals(pair)]
            share = shares([self._log_odds(each) for each in rivals])[0]
            share = max(share, self._family.at_least(pair))
            self._scores[pair] = min(share, self._family.at_most(pair))
        return self._scores[pair]

    def _oppose(self, key: Key, other: Key) -> None:
        self._apart[key].add(other)
        self._apart[other].add(key)

    def _is_barred(self, pair: Pair) -> bool:
        clusters = self._clusters
        opposed = (k for member in clusters.members(pair[0]) for k in self._apart.get(member, ()))
        return self._family.is_vetoed(pair) or any(clusters.together(k, pair[1]) for k in opposed)

    def _reason(self, pair: Pair) -> str:
        family = self._family
        said = str(family.agreements.get(pair, ""))
        if pair in self._reasons or said or pair not in self._scores:
            return self._reasons.get(pair, said)
        return in_sentences(self._model, {**family.evidence(pair), IDENTIFYING: 0})

    def _doubt(self, pair: Pair) -> Doubt:
        (key, other), reason = pair, self._reason(pair)
        if self._family.rivals(pair) or (
            self._probability(pair) >= LIKELY and self._is_barred(pair)
        ):
            reason += "; but tables that differ from each other have those keys too"
        return Doubt(
            (key.table, other.table),
            f"{key} and {other} share {self._family.shared[pair]:,} values, but it is unclear "
            f"whether they identify the same entities: {reason}. If they do, pass "
            f"joins=[{written(key, other, 'same')}]. If not, pass infer_joins=False to union the "
            "tables, with any joins that do hold.",
            choices=choices((key, other, "same")),
        )

    def join(self, pair: Pair) -> Join:
        """From the table with fewer keys to the one with more."""
        family, reason = self._family, self._reason(pair)
        key, ref = pair if family.sizes[pair[0]] < family.sizes[pair[1]] else pair[::-1]
        count, size = family.shared[pair], family.sizes[key]
        evidence = f"both identify their rows, and share {count:,} of {size:,} values"
        return Join(
            *(key.table, key.columns, ref.table, ref.columns),
            count / size,
            "same",
            family.forms,
            score=1.0 if pair in self._reasons else round(self._scores.get(pair, 1.0), 3),
            evidence=f"{evidence}; {reason}" if reason else evidence,
            given=reason == "given",
        )
