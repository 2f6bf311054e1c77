"""Check the keys and joins that the user gave, and work out what they leave unsaid."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.identifiers import Keys, is_accident
from fairsql.discovery.joins.verdicts import SURE
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import written
from fairsql.errors import JoinError, OptionError
from fairsql.options.hints import GivenJoin, Hints, JoinKind
from fairsql.profiling.keys import Key

Ends = tuple[Key, Key]


@dataclass(frozen=True, eq=False)
class Given:
    """
    Attributes:
        same: Pairs of identifiers, with their columns in corresponding order.
        lookups: Pairs of a key and the unique key that it refers to.
        connected: The tables that they link, in any direction.
    """

    same: tuple[Ends, ...]
    lookups: tuple[Ends, ...]
    connected: Clusters[str]
    infer: bool

    def connects(self, table: str, other: str) -> bool:
        return self.connected.together(table, other)

    def lead_between(self, table: str, other: str) -> bool:
        """Whether one table's rows reach the other's. Two children of one parent do not."""
        if table == other:
            return any(key.table == ref.table == table for key, ref in self.lookups)
        if not self.connects(table, other):
            return False
        merged, parents = self._merged, self._parents

        def reaches(start: str, end: str) -> bool:
            reached = [merged.members(start)[0]]
            for step in reached:
                reached += parents.get(step, set()).difference(reached)
            return merged.members(end)[0] in reached

        return reaches(table, other) or reaches(other, table)

    @cached_property
    def _merged(self) -> Clusters[str]:
        tables = (table for group in self.connected.groups() for table in group)
        return Clusters(tables, ((key.table, ref.table) for key, ref in self.same))

    @cached_property
    def _parents(self) -> dict[str, set[str]]:
        """Merged tables go by the first of them."""
        parents = defaultdict(set)
        for ends in self.lookups:
            child, parent = (self._merged.members(end.table)[0] for end in ends)
            parents[child].add(parent)
        return parents


def given_keys(index: ProfileIndex, hints: Hints) -> dict[str, Key]:
    keys = {}
    for name, columns in hints.keys.items():
        if not columns:
            raise OptionError(f"The key of {name!r} names no column. List its columns.")
        (key,) = in_label_order(index, _resolved(index, name, columns))
        if index.repeats(key) and not _is_stated_same(index, hints, key):
            raise JoinError(
                f"{key} is given as a key, but several rows have the value "
                f"{index.repeated_value(key)}. Add the columns that tell them apart to keys, or "
                "remove the repeats."
            )
        keys[key.table] = key
    return keys


def _is_stated_same(index: ProfileIndex, hints: Hints, key: Key) -> bool:
    ends = (end for join in hints.joins if join.kind == "same" for end in _ends(index, join))
    return any(end.table == key.table and set(end.columns) == set(key.columns) for end in ends)


def apply_joins(
    index: ProfileIndex,
    hints: Hints,
    found: Keys,
    keys: Mapping[str, Key],
) -> tuple[Given, Keys]:
    """The given joins by kind, and the identifiers once the joins have had their say."""
    stated = [(_ends(index, join), join.kind) for join in hints.joins]
    index.count(key for ends, _ in stated for key in ends)
    joins = [
        _classified(index, found, *ends, kind, hints.conflicts == "keep") for ends, kind in stated
    ]
    lookups = [ends for ends, kind in joins if kind == "lookup"]
    pending = [ends for ends, kind in joins if kind == "same"]
    connected = Clusters(index.tables, ((key.table, ref.table) for (key, ref), _ in joins))

    settled: dict[str, Key] = {}
    same = []
    while pending:
        # Growing each set outward from one join keeps every key's columns in one order.
        ends = next((e for e in pending if any(key.table in settled for key in e)), pending[0])
        pending.remove(ends)
        ends = _aligned(index, ends, settled)
        bound = [
            key
            for key, other in (ends, ends[::-1])
            if _is_bound_elsewhere(index, key, other, settled, keys, found, connected, hints)
        ]
        if not bound:
            settled |= {key.table: key for key in ends}
            same.append(ends)
        else:
            key, ref = ends if bound[0] == ends[0] else ends[::-1]
            lookups.append(_classified(index, found, key, ref, "lookup", False)[0])
    for _, ref in lookups:
        if ref.table not in found.identifiers:
            settled.setdefault(ref.table, in_label_order(index, ref)[0])
    given = Given(tuple(same), tuple(dict.fromkeys(lookups)), connected, hints.infer_joins)
    return given, found.knowing(settled.values())


def _is_bound_elsewhere(
    index: ProfileIndex,
    key: Key,
    other: Key,
    settled: Mapping[str, Key],
    keys: Mapping[str, Key],
    found: Keys,
    connected: Clusters[str],
    hints: Hints,
) -> bool:
    """Whether the table is merged with others on different columns. It has only one identifier."""
    if key.table in settled:
        return settled[key.table] != key
    own = found.identifiers.get(key.table)
    if own is None or found.probabilities[own] < SURE or set(own.columns) == set(key.columns):
        return False
    labels = index.key_labels(own)
    alike = [t for t, each in found.identifiers.items() if index.key_labels(each) == labels]
    bare = index.key_name(own).is_bare and key.table not in keys
    outside = any(not connected.together(table, key.table) for table in alike)
    elsewhere = outside and other.table not in alike and not (bare and len(alike) > 2)
    return hints.infer_joins and elsewhere


def _aligned(index: ProfileIndex, ends: Ends, settled: Mapping[str, Key]) -> Ends:
    for key in ends:
        known = settled.get(key.table)
        if known is not None and set(known.columns) == set(key.columns):
            first, second = _reordered(ends, [key.columns.index(c) for c in known.columns])
            return first, second
    first, second = in_label_order(index, *ends)
    return first, second


def in_label_order(index: ProfileIndex, *keys: Key) -> list[Key]:
    labels = index.key_labels(keys[0])
    return _reordered(keys, sorted(range(len(labels)), key=labels.__getitem__))


def _reordered(keys: Sequence[Key], order: Sequence[int]) -> list[Key]:
    return [Key(key.table, tuple(key.columns[i] for i in order)) for key in keys]


def _resolved(index: ProfileIndex, name: str, columns: Sequence[str]) -> Key:
    table = index.catalog.table(name)
    return Key(table.name, tuple(table.column(column).name for column in columns))


def _ends(index: ProfileIndex, join: GivenJoin) -> Ends:
    key = _resolved(index, join.table, join.columns)
    ref = _resolved(index, join.ref_table, join.ref_columns)
    if key == ref or (key.table == ref.table and join.kind == "same"):
        raise JoinError(
            f"The join from {key} to {ref} pairs a table with itself. Only a lookup from one of "
            "its columns to another can do that."
        )
    return key, ref


def _classified(
    index: ProfileIndex, found: Keys, key: Key, ref: Key, kind: JoinKind | None, keep: bool
) -> tuple[Ends, JoinKind]:
    """A join child first, with its kind."""
    repeating = [end for end in (key, ref) if index.repeats(end)]
    if kind == "lookup" and ref in repeating and index.repeats_are_copies(ref):
        return (key, ref), kind
    if len(repeating) == 2:
        if kind is None and not keep and index.repeats_are_copies(ref):
            return (key, ref), "lookup"
        copies = kind == "same" and any(map(index.repeats_are_copies, repeating))
        if kind == "lookup" or key.table == ref.table or not (keep or copies):
            raise JoinError(
                f"The join from {key} to {ref} would multiply rows: {key.table!r} repeats "
                f"{index.repeated_value(key)}, and {ref.table!r} repeats "
                f"{index.repeated_value(ref)}. Add columns until one side is unique, or pass "
                f"joins=[{written(key, ref, 'same')}] and conflicts='keep' for a row per version."
            )
        return (key, ref), "same"
    if kind == "same":
        return (key, ref), kind
    if repeating:
        return (key, ref) if repeating == [key] else (ref, key), "lookup"
    if kind == "lookup" or key.table == ref.table or _only_refers(index, found, key, ref):
        return (key, ref), "lookup"
    return ((ref, key), "lookup") if _only_refers(index, found, ref, key) else ((key, ref), "same")


def _only_refers(index: ProfileIndex, found: Keys, key: Key, other: Key) -> bool:
    """Whether a unique column is a foreign key all the same."""
    has_its_own = found.identifiers.get(key.table, key) != key and found.identifies(other)
    return (has_its_own and index.key_name(key).is_telling) or is_accident(index, key)
