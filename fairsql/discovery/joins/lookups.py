"""Turn references into many-to-one joins, to every piece of the table referred to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.coincidence import COUNTER
from fairsql.discovery.joins.given_joins import Given
from fairsql.discovery.joins.identifiers import Identifier, names_its_table
from fairsql.discovery.joins.join_evidence import OTHER_KEY, Clue
from fairsql.discovery.joins.references import Overlaps, Reference
from fairsql.discovery.joins.repeated_keys import repeat_doubt
from fairsql.discovery.profile_index import SAME_SHAPE, ProfileIndex
from fairsql.discovery.relations import Doubt, EntitySet, Join, written
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key

GIVEN = Clue(1.0, 0.0, "given")


@dataclass
class Lookups:
    accepted: list[Join] = field(default_factory=list)
    fallbacks: list[Join] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


class LookupFinder:
    def __init__(
        self,
        index: ProfileIndex,
        identifiers: Mapping[str, Identifier],
        sets: Sequence[EntitySet],
        overlaps: Overlaps,
    ) -> None:
        self._index = index
        self._overlaps = overlaps
        self._keys = {table: identifier.key for table, identifier in identifiers.items()}
        self._set_of = {table: entities for entities in sets for table in entities.keys}
        self._namesakes: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        for key in self._keys.values():
            self._namesakes[index.key_labels(key)].append(key)
        self._pieces: dict[Key, list[Key]] = {}

    def find(self, references: Sequence[Reference], given: Given) -> Lookups:
        index, lookups = self._index, Lookups()
        stated: dict[Key, list[Key]] = defaultdict(list)
        for key, ref in given.lookups:
            stated[key].append(ref)
        self._overlaps.count((key, [ref]) for key, refs in stated.items() for ref in refs)
        lookups.accepted += [self._join(key, ref, GIVEN) for key, ref in given.lookups]

        weak = [reference for reference in references if reference.clue is COUNTER]
        wide = {r: self._widened(r) for r in references if r.clue is not COUNTER}
        self._overlaps.count((reference.key, targets) for reference, targets in wide.items())
        others = []
        for reference, targets in wide.items():
            key = reference.key
            for target in self._chosen(reference, self._overlaps.found(key, targets), lookups):
                if given.connects(key.table, target.table):
                    continue
                if index.repeats(target) and not index.repeats_are_copies(target):
                    lookups.doubts.append(repeat_doubt(index, target, key, same=False))
                elif reference.clue is OTHER_KEY:
                    others.append(self._join(key, target, reference.clue))
                else:
                    lookups.accepted.append(self._join(key, target, reference.clue))
        self._add_others(others, lookups)
        lookups.doubts += self._coincidences(weak, lookups.accepted)
        return lookups

    def _widened(self, reference: Reference) -> list[Key]:
        """The targets, and the other pieces of their tables."""
        pieces: dict[Key, None] = {}
        for target in reference.found:
            if target not in pieces:
                pieces |= dict.fromkeys(self._pieces_of(target))
        return [piece for piece in pieces if piece != reference.key]

    def _pieces_of(self, target: Key) -> list[Key]:
        if self._keys.get(target.table) != target:
            return [target]
        if target not in self._pieces:
            alike = [
                key.table
                for key in self._namesakes[self._index.key_labels(target)]
                if self._index.likeness(key.table, target.table) >= SAME_SHAPE
                and self._may_be_disjoint(key, target)
            ]
            sets = dict.fromkeys(self._set_of[table] for table in [target.table, *alike])
            self._pieces[target] = [self._keys[table] for s in sets for table in s.keys]
        return self._pieces[target]

    def _may_be_disjoint(self, key: Key, other: Key) -> bool:
        own, others = self._index.columns(key)[0], self._index.columns(other)[0]
        if len(key.columns) > 1 or own.span is None or others.span is None:
            return True
        width = max(own.span[1], others.span[1]) - min(own.span[0], others.span[0]) + 1
        return own.distinct + others.distinct <= width

    def _chosen(self, reference: Reference, found: Mapping[Key, int], out: Lookups) -> list[Key]:
        """The targets in the best entity set, and in every set whose keys do not clash with it."""
        index, key = self._index, reference.key
        by_set: dict[EntitySet, list[Key]] = defaultdict(list)
        for target in found:
            by_set[self._set_of[target.table]].append(target)

        def merit(targets: Sequence[Key]) -> tuple[object, ...]:
            named = any(target in reference.found for target in targets)
            owner = any(names_its_table(index, index.columns(t)[0]) for t in targets)
            affinity = max(index.affinity(key.table, target.table) for target in targets)
            reach = self._overlaps.reach({target: found[target] for target in targets})
            snug = any(found[t] == index.distinct(t) == index.distinct(key) for t in targets)
            clean = not any(map(index.repeats, targets))
            whole = reach == index.distinct(key)
            return named, whole and clean, affinity if whole else 0, reach, clean, owner, snug

        ranked = sorted(((merit(t), t) for t in by_set.values()), key=lambda m: m[0], reverse=True)
        kept: list[tuple[tuple[object, ...], list[Key]]] = []
        for rank, targets in ranked:
            clash = next((entry for entry in kept if self._clash(targets, entry[1])), None)
            if clash is None:
                kept.append((rank, targets))
            elif clash[0] == rank:
                out.doubts += _rivals(key, clash[1][0], targets[0])
                return []
        return [target for _, targets in kept for target in targets]

    def _clash(self, targets: Iterable[Key], others: Sequence[Key]) -> bool:
        return any((one, two) in self._overlaps.shared for one in targets for two in others)

    def _add_others(self, joins: Iterable[Join], lookups: Lookups) -> None:
        """A join to a second key is a fallback where the tables are joined already."""
        joined = {(join.table, join.ref_table) for join in lookups.accepted}
        for join in sorted(joins, key=lambda join: -join.overlap):
            same_set = self._set_of[join.table] is self._set_of[join.ref_table]
            if (join.table, join.ref_table) in joined:
                lookups.fallbacks.append(join)
            elif not same_set and (join.ref_table, join.table) not in joined:
                lookups.accepted.append(join)
                joined.add((join.table, join.ref_table))

    def _coincidences(self, weak: Iterable[Reference], accepted: Iterable[Join]) -> list[Doubt]:
        """Ask about numbers that cover a counter, but only if nothing else connects the tables."""
        edges = [(join.table, join.ref_table) for join in accepted]
        edges += [(table, next(iter(own.keys))) for table, own in self._set_of.items()]
        connected = Clusters(self._index.tables, edges)
        return [
            Doubt(
                (reference.key.table, target.table),
                f"{reference.key} may refer to {target}: {COUNTER.reason}. If it does, pass "
                f"joins=[{written(reference.key, target, 'lookup')}]. If not, pass "
                "infer_joins=False, with any joins that do hold.",
            )
            for reference in weak
            for target in reference.found
            if not connected.together(reference.key.table, target.table)
        ]

    def _join(self, key: Key, ref: Key, clue: Clue) -> Join:
        index = self._index
        found, size = self._overlaps.shared.get((key, ref), 0), index.distinct(key)
        overlap = found / size if size else 0.0
        return Join(
            key.table,
            key.columns,
            ref.table,
            ref.columns,
            overlap,
            "lookup",
            key_forms(index, [key, ref]),
            score=1.0 if clue is GIVEN else round(clue.score * (1 + overlap) / 2, 3),
            evidence=f"{clue.reason}; {found:,} of its {size:,} values are among the "
            f"{index.distinct(ref):,} of a unique key",
            given=clue is GIVEN,
            one_to_one=not index.repeats(key) and not index.repeats(ref),
            ref_copies=bool(index.repeats(ref)),
        )


def _rivals(key: Key, one: Key, two: Key) -> list[Doubt]:
    message = (
        f"{key} fits {one} and {two} equally well, and those describe different entities. Pass "
        f"joins=[{written(key, one, 'lookup')}] or joins=[{written(key, two, 'lookup')}], or "
        "infer_joins=False for neither."
    )
    return [Doubt((key.table, target.table), message) for target in (one, two)]
