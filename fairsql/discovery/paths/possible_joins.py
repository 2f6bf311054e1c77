"""Joins to offer where a job needs one that inference did not make. None is used unasked."""

from collections.abc import Collection, Iterator
from itertools import combinations, islice, product

from rapidfuzz import fuzz

from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.names.words import folded
from fairsql.discovery.relations import Join, as_typed
from fairsql.errors import Advice
from fairsql.profiling.inclusions import inclusions
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Inclusion, Key, KeyCounts, is_filled
from fairsql.profiling.overlap import shared_values
from fairsql.profiling.statistics import Statistics
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax

_LEAST_OVERLAP = 0.3
# A column with fewer values than this for each row is no key with repeats.
_MOSTLY_UNIQUE = 1 / 3
_WIDEST_KEY = 4
_KEYS_TRIED = 60
_PAIRS_TRIED = 12
_VALUES_LISTED = 10


def giving(*joins: Join) -> Advice:
    """The advice to give these joins."""
    return {"joins": [as_typed(join.key, join.ref, join.kind) for join in joins]}


def gives(advice: Advice, join: Join) -> bool:
    return as_typed(join.key, join.ref, join.kind) in advice.get("joins", ())


def without_repeats(catalog: Catalog, key: Key) -> list[Advice]:
    """The advice to leave out the values that a key of one column repeats, if they are few."""
    name, *others = key.columns
    values = syntax.select([syntax.column(name)], key.table).where(is_filled(key))
    repeated = values.group_by(syntax.column(name)).having(syntax.count_rows() > 1)
    found = catalog.engine.fetch(repeated.limit(_VALUES_LISTED + 1))
    if others or not 0 < len(found) <= _VALUES_LISTED:
        return []
    listed = syntax.column(name).isin(*(syntax.literal(value) for (value,) in sorted(found)))
    return [{"where": {key.table: listed.not_().sql(syntax.DIALECT)}}]


class PossibleJoins:
    """Between any table of `near` and any of `far`, in either direction."""

    def __init__(
        self, catalog: Catalog, statistics: Statistics, near: Collection[str], far: Collection[str]
    ) -> None:
        self._counts = KeyCounts(catalog, {table: statistics[table] for table in (*near, *far)})
        self._pairs = [(one, other) for one, other in product(near, far) if one != other]
        self._within = {frozenset([table]) for table in near if [table] == list(far)}

    def best_first(self) -> list[Join]:
        """Ranked by how many values are found, and by how alike the names are."""
        counts, pairs = self._counts, {frozenset(pair) for pair in self._pairs} | self._within
        found = [
            self._join(each)
            for each in inclusions(counts, _LEAST_OVERLAP)
            if {each.table, each.ref_table} in pairs and not counts.repeats(each.ref)
        ]
        return sorted(dict.fromkeys([*found, *self.by_name()]), key=lambda join: -join.score)

    def by_name(self) -> Iterator[Join]:
        """For each pair of tables, the fewest columns of one name that are unique on one side."""
        counts = self._counts
        for pair in self._pairs[:_PAIRS_TRIED]:
            shared = [each for each in self._namesakes(*pair) if self.overlap(*each) > 0]
            sets = (c for n in range(1, _WIDEST_KEY + 1) for c in combinations(shared, n))
            ends = [
                [
                    Key(t, tuple(part[side].columns[0] for part in parts))
                    for side, t in enumerate(pair)
                ]
                for parts in islice(sets, _KEYS_TRIED)
            ]
            counts.count(key for both in ends for key in both)
            for both in ends:
                key, ref = sorted(
                    both, key=lambda key: (-counts.repeats(key), counts.distinct(key))
                )
                if not counts.repeats(ref) and (overlap := self.overlap(key, ref)):
                    yield self._join(
                        Inclusion(key.table, key.columns, ref.table, ref.columns, overlap)
                    )
                    break

    def repeated_key(self) -> tuple[Key, Key] | None:
        """Columns of one name and the same values that both repeat, the more nearly unique last."""
        counts = self._counts

        def uniqueness(key: Key) -> float:
            return counts.distinct(key) / max(counts.filled(key), 1)

        namesakes = (each for pair in self._pairs[:_PAIRS_TRIED] for each in self._namesakes(*pair))
        ordered = (sorted(each, key=uniqueness) for each in namesakes)
        found = [
            (key, ref)
            for key, ref in ordered
            if counts.repeats(ref) and uniqueness(ref) >= _MOSTLY_UNIQUE
            if (overlap := self.overlap(key, ref)) >= _LEAST_OVERLAP
            if column_name(ref.columns[0]).marked or overlap * counts.distinct(key) > 1
        ]
        return max(found, key=lambda each: counts.distinct(each[1]), default=None)

    def disjoint_key(self) -> tuple[Key, Key] | None:
        """Columns of one name that marks a key, with no value in common. The last is unique."""
        counts = self._counts
        for pair in self._pairs[:_PAIRS_TRIED]:
            for each in self._namesakes(*pair):
                key, ref = sorted(each, key=counts.repeats, reverse=True)
                is_key = column_name(ref.columns[0]).is_telling and not counts.repeats(ref)
                if is_key and not self.overlap(key, ref):
                    return key, ref
        return None

    def _namesakes(self, table: str, other: str) -> Iterator[tuple[Key, Key]]:
        statistics = self._counts.statistics
        theirs = {folded(name): column for name, column in statistics[other].items()}
        for name, own in statistics[table].items():
            if (twin := theirs.get(folded(name))) and own.distinct and twin.distinct:
                kinds = {own.column.kind, twin.column.kind}
                if "other" not in kinds and (len(kinds) == 1 or (own.span and twin.span)):
                    yield Key(table, (name,)), Key(other, (twin.column.name,))

    def overlap(self, key: Key, ref: Key) -> float:
        """The share of the key's values that `ref` has."""
        counts = self._counts
        shared = shared_values(counts, [ref], key_forms(counts, [key, ref]), [key])
        return shared.get((key, ref), 0) / max(counts.distinct(key), 1)

    def _join(self, found: Inclusion) -> Join:
        counts, own, key = self._counts, folded("".join(found.columns)), "".join(found.ref_columns)
        names = key, found.ref_table, found.ref_table + key
        similarity = max(fuzz.ratio(own, folded(name)) for name in names) / 100
        # Every counter has the few values of a code, so filling the key counts too.
        coverage = found.overlap * counts.distinct(found.key) / counts.distinct(found.ref)
        return Join(
            *(found.table, found.columns, found.ref_table, found.ref_columns, found.overlap),
            kind="lookup",
            forms=key_forms(counts, [found.key, found.ref]),
            score=(2 * found.overlap + 2 * similarity + coverage) / 5,
            one_to_one=not counts.repeats(found.key),
        )
