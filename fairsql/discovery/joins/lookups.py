"""Decide between the keys that each column may refer to, and join it to every part of the best."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fairsql.core.clusters import Clusters, grouped
from fairsql.discovery.joins.given_joins import Given
from fairsql.discovery.joins.identifiers import Keys
from fairsql.discovery.joins.reference_evidence import Reference
from fairsql.discovery.joins.repeated_keys import repeat_doubt
from fairsql.discovery.joins.shared_keys import SharedValues, overlaps
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE, SURE, in_sentences
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Doubt, EntitySet, Join
from fairsql.discovery.scoring import Model
from fairsql.errors import Advice
from fairsql.options.advice import as_typed
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key
from fairsql.profiling.overlap import shared_values

# Advice names no join that is less likely than this.
_WORTH_NAMING = 0.005
# Between tables that nothing else connects, a column named as a key is asked about from here up.
_WORTH_ASKING = 0.03


@dataclass
class Lookups:
    accepted: list[Join] = field(default_factory=list)
    fallbacks: list[Join] = field(default_factory=list)
    rejected: list[Join] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


class LookupFinder:
    def __init__(
        self, index: ProfileIndex, keys: Keys, sets: Sequence[EntitySet], model: Model
    ) -> None:
        self._index, self._keys, self._model = index, keys, model
        self._set_of = {table: entities for entities in sets for table in entities.keys}
        self._namesakes: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        for key in keys.identifiers.values():
            self._namesakes[index.key_labels(key)].append(key)
        self._parts: dict[Key, list[Key]] = {}

    def find(self, columns: Iterable[Sequence[Reference]], given: Given) -> Lookups:
        """`columns` has the rival references of each column, the likeliest first."""
        index, lookups = self._index, Lookups()
        for (key, ref), overlap in overlaps(index, given.lookups).items():
            lookups.accepted.append(self._join(key, ref, overlap, 1.0, "given"))
        weighed = [
            (reference, probability)
            for rivals in columns
            for reference, probability in self._weighed(rivals).items()
            if probability >= _WORTH_NAMING
            and not given.lead_between(reference.key.table, reference.target.table)
        ]
        # A column that is part of a composite key needs a sure reason to be one alone.
        parts = {
            Key(r.key.table, (column,))
            for r, probability in weighed
            for column in r.key.columns
            if probability >= LIKELY and len(r.key.columns) > 1
        }
        parts |= {Key(k.table, (c,)) for k, _ in given.lookups if k.columns[1:] for c in k.columns}
        weighed = [(r, p) for r, p in weighed if p >= SURE or r.key not in parts]
        # A join to an identifier comes before a second way to the same table.
        weighed.sort(key=lambda each: (not self._keys.identifies(each[0].target), -each[1]))
        reached = {r: self._parts_of(r.target) if p >= LIKELY else [r.target] for r, p in weighed}
        pairs = [(r.key, t) for r, targets in reached.items() for t in targets if t != r.key]
        found = overlaps(index, pairs)
        ways: dict[tuple[str, str], Key] = {}
        for reference, probability in weighed:
            key = reference.key
            reason = reference.reason or in_sentences(self._model, reference.evidence)
            joins = [
                self._join(key, target, found[key, target], probability, reason)
                for target in reached[reference]
                if target != key and found[key, target].found
                if not given.lead_between(key.table, target.table)
            ]
            for join in joins:
                self._file(join, ways, lookups)
        lookups.doubts += self._close_calls(lookups, ways)
        return lookups

    def _file(self, join: Join, ways: dict[tuple[str, str], Key], lookups: Lookups) -> None:
        index, tables = self._index, (join.table, join.ref_table)
        is_second_key = not self._keys.identifies(join.ref) and "declared" not in join.evidence
        if join.score < LIKELY:
            lookups.rejected += [] if index.repeats(join.ref) else [join]
        elif index.repeats(join.ref) and not index.repeats_are_copies(join.ref):
            # A name that was copied beside the identifier need not be unique.
            is_copy = tables in ways and index.key_labels(join.key) == index.key_labels(join.ref)
            if not ((is_second_key and is_copy) or self._is_part_of_shared_key(join.ref)):
                lookups.doubts.append(repeat_doubt(index, join.ref, join.key, same=False))
        elif is_second_key and ways.get(tables, join.ref) != join.ref:
            lookups.fallbacks += [join] if join.score >= SURE else []
        elif not is_second_key or not (
            (join.one_to_one and tables[::-1] in ways)
            or self._set_of[join.table] is self._set_of[join.ref_table]
        ):
            lookups.accepted.append(join)
            ways.setdefault(tables, join.ref)

    def _is_part_of_shared_key(self, key: Key) -> bool:
        """Its repeats are then no slips: other tables have the columns that tell them apart."""
        index, own = self._index, self._keys.identifiers.get(key.table, key)
        if index.repeats(own) or not set(key.columns) < set(own.columns):
            return False
        names = map(index.name, index.columns(own))
        return all(name.marked and len(index.holders[name.label]) > 1 for name in names)

    def _weighed(self, rivals: Sequence[Reference]) -> dict[Reference, float]:
        """The parts of one table are no rivals: the likeliest stands for them all."""
        kept: list[Reference] = []
        covered: set[Key] = set()
        for reference in rivals:
            if reference.target not in covered:
                kept.append(reference)
                covered.update(
                    self._parts_of(reference.target)
                    if reference.probability([]) >= _WORTH_ASKING
                    else ()
                )
        return {reference: reference.probability(kept) for reference in kept}

    def _parts_of(self, target: Key) -> list[Key]:
        """The keys of the same entities, and of like tables that hold none of the same values."""
        index, identifiers = self._index, self._keys.identifiers
        if not self._keys.identifies(target):
            return [target]
        if target not in self._parts:
            alike = [
                key.table
                for key in self._namesakes[index.key_labels(target)]
                if index.same_shape(key.table, target.table)
                and not (index.counts_rows(key) and index.counts_rows(target))
            ]
            sets = dict.fromkeys(self._set_of[table] for table in [target.table, *alike])
            first, *others = [[identifiers[table] for table in each.keys] for each in sets]
            every = sorted((key for keys in (first, *others) for key in keys), key=str)
            shared = shared_values(index, every, key_forms(index, every)) if others else {}
            for keys in others:
                # A side table that was merged with one part may well have keys of the next.
                parts = (one for one in first if one == target or one.table in alike)
                if not any((one, two) in shared for one in parts for two in keys):
                    first += keys
            self._parts[target] = first
        return self._parts[target]

    def _join(
        self, key: Key, ref: Key, overlap: SharedValues, probability: float, reason: str
    ) -> Join:
        index = self._index
        return Join(
            *(key.table, key.columns, ref.table, ref.columns),
            overlap.share,
            "lookup",
            overlap.forms,
            score=round(probability, 3),
            evidence=f"{reason}; {overlap.found:,} of its {overlap.size:,} values are among the "
            f"{index.distinct(ref):,} of a unique key",
            given=reason == "given",
            one_to_one=not index.repeats(key) and not index.repeats(ref),
            ref_copies=bool(index.repeats(ref)),
        )

    def _close_calls(self, lookups: Lookups, ways: Mapping[tuple[str, str], Key]) -> list[Doubt]:
        """Lookups that were made without being sure, and possible ones between unjoined tables."""
        index, own = self._index, self._keys.identifiers
        edges = [*ways, *((table, next(iter(each.keys))) for table, each in self._set_of.items())]
        connected = Clusters(index.tables, edges)
        options: dict[Key, list[Join]] = defaultdict(list)
        for join in [*lookups.accepted, *lookups.rejected]:
            tables = join.table, join.ref_table
            only_way = index.key_name(join.key).is_telling and not connected.together(*tables)
            is_own = index.counts_rows(join.key) and index.names_its_table(join.key)
            least = _WORTH_ASKING if only_way and not is_own else POSSIBLE
            is_open = join.score >= LIKELY or not (tables in ways or tables[::-1] in ways)
            if is_open and least <= join.score < SURE:
                # A link among a table's own entities is followed only where the target names it.
                within = join.table in own and join.ref in self._parts_of(own[join.table])
                options[join.key] += [] if within else [join]
        # The files of one table are asked about together.
        files = grouped((j for joins in options.values() for j in joins), self._in_any_file)
        doubts = []
        for joins in options.values():
            advice = [giving(*files[x]) for x in dict.fromkeys(map(self._in_any_file, joins[:3]))]
            doubts += [_doubt(join, joins[:3], advice) for join in joins]
        return doubts

    def _in_any_file(self, join: Join) -> object:
        parts = self._parts_of(join.ref) if join.score >= LIKELY else [join.ref]
        return frozenset(self._index.labels[join.table]), join.columns, frozenset(parts)


def _doubt(join: Join, best: Sequence[Join], ways: Sequence[Advice]) -> Doubt:
    hints = " or ".join(as_typed([way]) for way in ways)
    tied = ", which it fits equally well" if best[1:] and best[0].score == best[1].score else ""
    return Doubt(
        (join.table, join.ref_table),
        f"{join.key} may refer to {' or '.join(str(each.ref) for each in best)}{tied} "
        f"({best[0].evidence}). If it does, pass {hints}. If not, pass infer_joins=False, with the "
        "joins that do hold.",
        key=join.key if join.score >= LIKELY else None,
        choices=(*ways, {"infer_joins": False}),
    )
