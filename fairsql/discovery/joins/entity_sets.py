"""Group the tables that describe the same entities."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.given_joins import Given
from fairsql.discovery.joins.identifiers import Identifier
from fairsql.discovery.joins.references import Reference
from fairsql.discovery.joins.repeated_keys import settle_repeats
from fairsql.discovery.joins.same_entities import Kinship, Pair
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Doubt, EntitySet, Join, written
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key, KeyForm
from fairsql.profiling.overlap import shared_values


@dataclass
class Entities:
    """`strays` are tables that repeat an identifier too often to be merged on it."""

    sets: list[EntitySet] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    strays: list[Reference] = field(default_factory=list)


def group_entities(
    index: ProfileIndex,
    identifiers: Mapping[str, Identifier],
    references: Sequence[Reference],
    given: Given,
) -> Entities:
    kinship = Kinship(index, identifiers, references)
    entities = Entities()
    for keys in _families(index, identifiers, kinship, given):
        forms = key_forms(index, keys)
        shared = shared_values(index, keys, forms)
        free = shared
        if given.same or given.lookups:
            free = {p: n for p, n in shared.items() if not given.connects(p[0].table, p[1].table)}
        pairs = kinship.pairs(free, forms) if given.infer else []
        groups, doubts = _Merger(index, keys, pairs, given).merged()
        entities.doubts += doubts
        reasons = {(pair.key, pair.other): pair.reason for pair in pairs if pair.reason}
        for group in groups:
            kept, strays, doubts = settle_repeats(index, group, shared, given)
            entities.strays += strays
            entities.doubts += doubts
            if len(kept) > 1:
                links = _links(index, kept, forms, shared, reasons, given)
                repeating = frozenset(key.table for key in kept if index.repeats(key))
                own = {key.table: key.columns for key in kept}
                entities.sets.append(EntitySet(own, forms, links, repeating))
    return entities


def _families(
    index: ProfileIndex, identifiers: Mapping[str, Identifier], kinship: Kinship, given: Given
) -> list[list[Key]]:
    """The identifiers whose values are worth comparing: of one name, or pointing at each other."""
    families = Clusters((i.key for i in identifiers.values()), given.same)
    if given.infer:
        alike: dict[object, list[Key]] = defaultdict(list)
        bare: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        for identifier in identifiers.values():
            key = identifier.key
            labels = index.key_labels(key)
            (bare[labels] if index.is_bare(key) else alike[labels]).append(key)
        for labels, keys in bare.items():
            # Tables in a web of foreign keys are compared only with those of like name or shape.
            busy = all(kinship.is_busy(key.table) for key in keys)
            for key in keys:
                shape = frozenset(index.labels[key.table])
                for trait in (index.subjects[key.table][:1], shape) if busy else (None,):
                    alike[labels, trait].append(key)
        for pair in [*(p for keys in alike.values() for p in pairwise(keys)), *kinship.bridges]:
            families.merge(*pair)
    return [keys for keys in families.groups() if len(keys) > 1]


class _Merger:
    """Merges tables pair by pair, the best evidence first, and never across a disagreement."""

    def __init__(
        self, index: ProfileIndex, keys: Sequence[Key], pairs: Sequence[Pair], given: Given
    ) -> None:
        self._index = index
        tables = {key.table for key in keys}
        self._clusters = Clusters(keys, (p for p in given.same if p[0].table in tables))
        self._pairs = [pair for pair in pairs if pair.tie != "weak"]
        self._foes: dict[Key, set[Key]] = defaultdict(set)
        self._suitors: dict[Key, list[tuple[Key, Pair]]] = defaultdict(list)
        for pair in self._pairs:
            if pair.tie in ("apart", "unclear"):
                self._oppose(pair)

    def _oppose(self, pair: Pair) -> None:
        self._foes[pair.key].add(pair.other)
        self._foes[pair.other].add(pair.key)

    def merged(self) -> tuple[list[list[Key]], list[Doubt]]:
        clusters = self._clusters
        if not self._foes:
            for pair in self._pairs:
                clusters.merge(pair.key, pair.other)
            return clusters.groups(), []
        apart = {(p.key, p.other) for p in self._pairs if p.tie == "apart"}
        apart |= {(other, key) for key, other in apart}
        doubtful = []
        for pair in self._tied("same"):
            if self._between(pair, apart):
                doubtful.append((pair, f"{pair.reason}, but each agrees with a table that differs"))
            else:
                clusters.merge(pair.key, pair.other)
        for pair in self._tied("untested"):
            if not clusters.together(pair.key, pair.other):
                self._oppose(pair)
        undecided = self._merge_open()
        doubtful += [
            (p, "tables that differ from each other have those keys too") for p in undecided
        ]
        unclear = self._tied("unclear")
        doubtful += [(pair, pair.reason) for pair in unclear if not self._between(pair, apart)]
        doubts = [_doubt(p, why) for p, why in doubtful if not clusters.together(p.key, p.other)]
        return clusters.groups(), doubts

    def _tied(self, tie: str) -> list[Pair]:
        return [pair for pair in self._pairs if pair.tie == tie]

    def _between(self, pair: Pair, pairs: set[tuple[Key, Key]]) -> bool:
        if self._clusters.together(pair.key, pair.other):
            return False
        own, others = map(self._clusters.members, (pair.key, pair.other))
        return any((key, other) in pairs for key in own for other in others)

    def _opposed(self, key: Key, other: Key) -> bool:
        clusters = self._clusters
        foes = (foe for member in clusters.members(key) for foe in self._foes.get(member, ()))
        return not clusters.together(key, other) and any(clusters.together(f, other) for f in foes)

    def _merge_open(self) -> list[Pair]:
        """Merge the presumed pairs that have no equal rival, and return those that do."""
        waiting = sorted(self._tied("open"), key=self._closeness, reverse=True)
        for pair in waiting:
            self._suitors[pair.key].append((pair.other, pair))
            self._suitors[pair.other].append((pair.key, pair))
        while True:
            undecided = []
            for pair in waiting:
                key, other = pair.key, pair.other
                if self._clusters.together(key, other) or self._opposed(key, other):
                    continue
                if self._has_rival(pair, key, other) or self._has_rival(pair, other, key):
                    undecided.append(pair)
                else:
                    self._clusters.merge(key, other)
            if len(undecided) == len(waiting):
                return undecided
            waiting = undecided

    def _has_rival(self, pair: Pair, key: Key, other: Key) -> bool:
        closeness = self._closeness(pair)
        return any(
            self._closeness(offer) >= closeness
            and self._opposed(other, rival)
            and not self._opposed(key, rival)
            for rival, offer in self._suitors[key]
        )

    def _closeness(self, pair: Pair) -> tuple[int, bool, bool]:
        """Tables of one site have like names, or the very same keys, or at least no others."""
        sizes = [self._index.distinct(key) for key in (pair.key, pair.other)]
        affinity = self._index.affinity(pair.key.table, pair.other.table)
        return affinity, pair.shared == max(sizes), pair.shared == min(sizes)


def _doubt(pair: Pair, reason: str) -> Doubt:
    return Doubt(
        (pair.key.table, pair.other.table),
        f"{pair.key} and {pair.other} share {pair.shared:,} values, but it is unclear whether they "
        f"identify the same entities: {reason}. If they do, pass "
        f"joins=[{written(pair.key, pair.other, 'same')}]. If not, pass infer_joins=False to union "
        "the tables, with any joins that do hold.",
    )


def _links(
    index: ProfileIndex,
    keys: Sequence[Key],
    forms: tuple[KeyForm, ...],
    shared: Mapping[tuple[Key, Key], int],
    reasons: Mapping[tuple[Key, Key], str],
    given: Given,
) -> tuple[Join, ...]:
    """A join for each overlapping pair, from the table with fewer keys to the one with more."""
    stated = {frozenset(pair) for pair in given.same}
    sizes = {key: index.distinct(key) for key in keys}
    links = []
    for first, second in _overlapping(keys, shared):
        key, ref = (first, second) if sizes[first] < sizes[second] else (second, first)
        count = shared[key, ref]
        is_given = bool(stated) and frozenset((key, ref)) in stated
        reason = "given" if is_given else reasons.get((first, second), "")
        evidence = f"both identify their rows, and share {count:,} of {sizes[key]:,} values"
        evidence += f"; {reason}" if reason else ""
        ends = key.table, key.columns, ref.table, ref.columns
        links.append(Join(*ends, count / sizes[key], "same", forms, 1.0, evidence, is_given))
    return tuple(links)


def _overlapping(
    keys: Sequence[Key], shared: Mapping[tuple[Key, Key], int]
) -> Iterable[tuple[Key, Key]]:
    return ((a, b) for i, a in enumerate(keys) for b in keys[i + 1 :] if (a, b) in shared)
