"""Group the tables that describe the same entities."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.given_joins import Given
from fairsql.discovery.joins.merges.merge_evidence import (
    ALL_PAIRS_UP_TO,
    IDENTIFYING,
    Family,
    Reading,
)
from fairsql.discovery.joins.merges.rival_evidence import AS_LOOKUP
from fairsql.discovery.joins.reference_evidence import Reference
from fairsql.discovery.joins.repeated_keys import settle_repeats
from fairsql.discovery.joins.shared_keys import Pair
from fairsql.discovery.joins.verdicts import CERTAIN, LIKELY, POSSIBLE, SURE, in_sentences
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Doubt, EntitySet, Join, choices, written
from fairsql.discovery.scoring import Model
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
        children: Lookups from tables that are unique on a key, and have rows of their own.
        opposed: Pairs that a veto or a rival keeps apart.
    """

    sets: list[EntitySet] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    strays: list[Reference] = field(default_factory=list)
    children: list[Reference] = field(default_factory=list)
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
        self._weighed: dict[Pair, dict[Reading, float]] = {}
        if self._open:
            family.compare(lambda p: model.probability(family.evidence(p)) >= _WORTH_COMPARING)

    def merged(self, entities: Entities) -> list[list[Key]]:
        family, clusters = self._family, self._clusters
        tested = [pair for pair in self._open if pair not in family.untested]
        children: dict[Key, Reference] = {}
        if len(tested) <= ALL_PAIRS_UP_TO or any(map(family.is_vetoed, family.agreements)):
            children = self._children(p for p in tested if self._is_lookup(p, tested))
            entities.children += children.values()
            entities.opposed.update(frozenset(pair) for pair in tested if family.is_vetoed(pair))
            tested = [pair for pair in tested if children.keys().isdisjoint(pair)]
            tested.sort(key=self._probability, reverse=True)
            for pair in tested:
                alone = max(self._model.probability(family.evidence(pair)), family.at_least(pair))
                if family.is_vetoed(pair) or alone < _RULED_OUT:
                    self._oppose(*pair)
        undecided = []
        for pair in tested:
            if clusters.together(*pair):
                continue
            if self._is_merge(pair) and not self._is_barred(pair):
                clusters.merge(*pair)
            else:
                undecided.append(pair)
        for pair in filter(self._goes_with_other_part, undecided):
            clusters.merge(*pair)
        undecided = [pair for pair in undecided if not clusters.together(*pair)]
        close = self._children(pair for pair in undecided if not self._is_barred(pair))
        close = {key: each for key, each in close.items() if len(clusters.members(key)) == 1}
        entities.children += close.values()
        for key, lookup in (children | close).items():
            entities.doubts += self._close_calls(lookup, is_close=key in close)
        for pair in (pair for pair in undecided if close.keys().isdisjoint(pair)):
            entities.rejected.append(self.join(pair))
            if family.is_vetoed(pair) or family.rivals(pair):
                entities.opposed.add(frozenset(pair))
            # A table that has found its own site leaves no question about the others.
            merge = self._probability(pair) >= (SURE if self._is_barred(pair) else POSSIBLE)
            if merge or self._lookup(pair) >= POSSIBLE:
                entities.doubts.append(self._doubt(pair))
        return clusters.groups()

    def _readings(self, pair: Pair) -> dict[Reading, float]:
        if pair not in self._weighed:
            readings = self._family.readings(pair)
            weighed = self._model.probabilities(list(readings.values()))
            self._weighed[pair] = dict(zip(readings, weighed, strict=True))
        return self._weighed[pair]

    def _probability(self, pair: Pair) -> float:
        """Of the same entities."""
        if pair not in self._scores:
            share = max(self._readings(pair)[Reading("same", *pair)], self._family.at_least(pair))
            self._scores[pair] = min(share, self._family.at_most(pair))
        return self._scores[pair]

    def _lookup(self, pair: Pair) -> float:
        """The probability that one table looks the other up."""
        share = sum(p for reading, p in self._readings(pair).items() if reading.kind == "lookup")
        return min(share, 1 - self._family.at_least(pair), self._family.at_most(pair))

    def _linked(self, pair: Pair) -> float:
        """The probability that the keys name the same things, whatever the rows stand for."""
        family, lookup = self._family, self._lookup(pair)
        same = 0 if family.is_vetoed(pair) else self._probability(pair)
        # What tells a lookup from a merge is no evidence that the tables belong together at all.
        most = min(family.at_most(pair), family.named_alike(pair, self._model))
        return min(same + lookup, most) if lookup else same

    def _is_lookup(self, pair: Pair, tested: Iterable[Pair]) -> bool:
        """A close call gives way where a third table surely has the same entities as both."""
        if not self._probability(pair) < (lookup := self._lookup(pair)) < SURE:
            return lookup > self._probability(pair)
        sure = [{*each} for each in tested if self._probability(each) >= SURE]
        one, other = ({k for each in sure if key in each for k in each} for key in pair)
        return one.isdisjoint(other)

    def _is_merge(self, pair: Pair) -> bool:
        """With the very same keys, a merge and a lookup give the same rows."""
        family = self._family
        identical = family.shared[pair] == max(family.sizes[key] for key in pair)
        return self._probability(pair) >= SURE or (
            identical and not family.rivals(pair) and self._linked(pair) >= SURE
        )

    def _goes_with_other_part(self, pair: Pair) -> bool:
        """A table that has more columns for some of `train` has them for some of `test` too."""
        family, clusters = self._family, self._clusters
        if self._is_barred(pair) or self._probability(pair) < POSSIBLE or clusters.together(*pair):
            return False
        return any(
            merged != side and family.are_parts(merged, part)
            for side, part in (pair, pair[::-1])
            for merged in clusters.members(side)
        )

    def _children(self, pairs: Iterable[Pair]) -> dict[Key, Reference]:
        """For each table that surely belongs with another and may be its child, that lookup."""
        options = []
        for pair in (pair for pair in pairs if self._lookup(pair) and self._linked(pair) >= SURE):
            lookups = {r: p for r, p in self._readings(pair).items() if r.kind == "lookup"}
            options.append((max(lookups, key=lookups.__getitem__), pair))
        children = {reading.key for reading, _ in options}
        options.sort(key=lambda each: (each[0].other not in children, self._lookup(each[1])))
        best = {reading.key: (reading, pair) for reading, pair in options}
        return {child: self._reference(*each) for child, each in best.items()}

    def _reference(self, reading: Reading, pair: Pair) -> Reference:
        linked = self._linked(pair)
        log_odds = math.log(linked / (1 - linked)) if linked < 1 else CERTAIN
        evidence = {**self._family.readings(pair)[reading], IDENTIFYING: 0, AS_LOOKUP: 0}
        reason = in_sentences(self._model, evidence)
        return Reference(reading.key, reading.other, log_odds, {}, reason)

    def _close_calls(self, lookup: Reference, *, is_close: bool) -> Iterator[Doubt]:
        """The lookup is made, but a job stops where a merge would have given it other rows."""
        key, family = lookup.key, self._family
        found = family.shared[key, lookup.target] / family.sizes[key]
        for other in self._clusters.members(lookup.target) if is_close or found < LIKELY else ():
            yield Doubt(
                (key.table, other.table),
                f"{key} does not repeat, and {found:.0%} of its values are in {lookup.target}. The "
                f"tables may describe the same entities, or {key.table!r} may have rows of its "
                f"own. Pass joins=[{written(key, other, 'same')}] for the rows of both, or "
                f"joins=[{written(key, other, 'lookup')}] for those of one.",
                key=key,
                choices=choices((key, other, "same"), (key, other, "lookup")),
                rows_of=key.table if found == 1 else None,
            )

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
        readings = self._readings(pair).items()
        lookups = [
            (r.key, r.other, r.kind) for r, p in readings if r.kind == "lookup" and p >= POSSIBLE
        ]
        refers = "".join(
            f" If one only refers to the other, pass joins=[{written(*each)}]."
            for each in lookups[:1]
        )
        return Doubt(
            (key.table, other.table),
            f"{key} and {other} share {self._family.shared[pair]:,} values, but it is unclear "
            f"whether they identify the same entities: {reason}. If they do, pass "
            f"joins=[{written(key, other, 'same')}].{refers} If not, pass infer_joins=False to "
            "union the tables, with any joins that do hold.",
            choices=choices((key, other, "same"), *lookups[:1]),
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
