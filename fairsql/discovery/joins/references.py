"""Which keys a column might refer to: those that its name suggests, or else its range of values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

import numpy as np

from fairsql.discovery.joins.identifiers import Keys, are_own_counts, is_one_numbering
from fairsql.discovery.joins.shared_keys import Pair, SharedValues, overlaps
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE
from fairsql.discovery.names.key_names import Name, holds_people, mention, names_head
from fairsql.discovery.names.words import Words
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.profiling.keys import Key, key_of
from fairsql.profiling.statistics import ColumnStatistics

# Bounds on what is counted for a column that names no key outright. They decide nothing.
_MOST_GUESSES = 10
_FEWEST_VALUES, _MANY_VALUES = 2, 20
_MANY_COLUMNS = 40
_LEAST_IN_RANGE = 0.8


def possible_references(index: ProfileIndex, keys: Keys) -> dict[Pair, SharedValues]:
    """Pairs of a column, or several, and a key that has some of their values."""
    finder = _Finder(index, keys)
    columns = [c for table in index.statistics.values() for c in table.values() if c.distinct]
    named = [(key_of(column), target) for column in columns for target in finder.named(column)]
    found = overlaps(index, [*named, *finder.composites()])
    shares: dict[Key, float] = defaultdict(float)
    for (key, _), overlap in found.items():
        shares[key] += overlap.share
    guessed = [
        (key_of(column), target)
        for column in columns
        if shares[key_of(column)] < _LEAST_IN_RANGE
        for target in finder.guessed(column)
    ]
    found = overlaps(index, guessed, loosely=False) | found
    return {pair: overlap for pair, overlap in found.items() if overlap.found}


def subjects_of(index: ProfileIndex, target: Key) -> tuple[Words, Words]:
    """What other columns may call a key's entities: as its table does, or as the key itself."""
    name = index.key_name(target)
    return index.subjects[target.table], name.stem if name.is_telling else ()


def claim(index: ProfileIndex, key: Key) -> int:
    """Of tables with one identifier, that which it is named after is the others' parent."""
    said = mention(index.key_name(key).stem, index.subjects[key.table])
    return {"whole": 2, "in part": 1}.get(said or "", 0)


class _Finder:
    """The keys, indexed by every name that might refer to them and by their ranges."""

    def __init__(self, index: ProfileIndex, keys: Keys) -> None:
        self._index, self._keys = index, keys
        self._by_labels: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        self._by_letters: dict[str, dict[Words, list[Key]]] = defaultdict(lambda: defaultdict(list))
        likely = []
        for key, probability in keys.probabilities.items():
            self._by_labels[index.key_labels(key)].append(key)
            column, *more = index.columns(key)
            is_likely = (
                probability >= POSSIBLE or keys.identifies(key) or self._is_beside_count(key)
            )
            if more or not (is_likely or column.column.kind == "text" or index.name(column).marked):
                continue
            likely += [key] if is_likely else []
            for subject in filter(None, subjects_of(index, key)):
                initials = {subject[0][0], "".join(word[0] for word in subject)}
                for letters in _letters(subject) | initials:
                    self._by_letters[letters][subject].append(key)
        self._owners: dict[str, list[Key]] = defaultdict(list)
        for key in (key for key in keys.identifiers.values() if claim(index, key)):
            self._owners[index.key_name(key).label].append(key)
        self._people = [k for k in likely if any(map(holds_people, subjects_of(index, k)))]
        self._codes = [key for key in likely if index.columns(key)[0].span is None]
        spans = {key: span for key in likely if (span := index.columns(key)[0].span)}
        self._numbers = list(spans)
        self._ranges = np.array([(*s, index.distinct(k)) for k, s in spans.items()], float)
        self._kinds = self._kinds_of_entity()

    def _is_beside_count(self, key: Key) -> bool:
        """Whether it is a key of many values in a table that is known only by a count of rows."""
        index, own = self._index, self._keys.identifiers.get(key.table, key)
        is_key = key in self._keys.probabilities and index.distinct(key) >= _MANY_VALUES
        return is_key and own != key and index.counts_rows(own) and index.key_name(own).numbers_rows

    def _is_count(self, name: Name) -> bool:
        """Whether tables of different lengths each count their rows under this name, or did."""
        holders = self._index.holders[name.label][:_MOST_GUESSES]
        counting = all(column.is_unique for column in holders) and are_own_counts(
            self._index, [key_of(column) for column in holders]
        )
        return counting and not name.is_telling and len({column.rows for column in holders}) > 1

    def _are_one_kind(self, key: Key, target: Key) -> bool:
        alike = self._kinds.get(target.table, target) == self._kinds.get(key.table)
        return alike and not (self._is_beside_count(key) and self._is_beside_count(target))

    def _kinds_of_entity(self) -> dict[str, object]:
        """Tables with one kind of identifier are merged or unioned, and not looked up."""
        index, kinds = self._index, dict[str, object]()
        for labels, keys in self._by_labels.items():
            name = index.key_name(keys[0])
            counted = are_own_counts(index, keys) and not is_one_numbering(index, keys)
            for key in filter(self._keys.identifies, keys):
                own = (name.is_bare and not name.numbers_rows) or (counted and not name.is_telling)
                kinds[key.table] = labels, index.subjects[key.table] if own else None
        return kinds

    def named(self, column: ColumnStatistics) -> list[Key]:
        name = self._index.name(column)
        namesakes = self._by_labels.get((name.label,), [])
        if self._keys.identifies(key := key_of(column)) or (name.is_bare and not column.repeats):
            namesakes = []
        mentioned = self._mentioned(name, ("whole",))
        if name.marked:
            partly = self._mentioned(name, ("in part",))[: 4 * _MOST_GUESSES]
            mentioned += [k for k in partly if names_head(name.stem, self._index.subjects[k.table])]
        if self._keys.identifies(key) and name.is_telling:
            mentioned = [k for k in mentioned if self._index.key_name(k).label != name.label]
        found = self._allowed(column, [*namesakes, *mentioned])
        if self._keys.identifies(key) and name.is_telling:
            own, owners = claim(self._index, key), self._owners[name.label]
            found += [k for k in owners if k not in found and claim(self._index, k) > own]
        return found

    def guessed(self, column: ColumnStatistics) -> list[Key]:
        index, name = self._index, self._index.name(column)
        own = self._keys.identifiers.get(column.table)
        hinted = [
            *self._mentioned(name, ("with a role",)),
            *([own] if own and len(own.columns) == 1 and name.is_superior else []),
            *self._mentioned(name, ("among other words", "in part", "by its initial")),
            *(self._people if name.is_role else []),
        ]
        fitting = self._in_range(column) if column.distinct >= _FEWEST_VALUES else ()
        strangers = (key for key in fitting if index.key_name(key).label != name.label)
        by_values = (
            key
            for key in islice(strangers, 4 * _MOST_GUESSES)
            if not self._are_one_kind(key_of(column), key)
            if not index.declaring.issuperset((key.table, column.table))
        )
        both = (self._allowed(column, some)[:_MOST_GUESSES] for some in (hinted, by_values))
        return [key for some in both for key in some]

    def _mentioned(self, name: Name, ways: Sequence[str]) -> list[Key]:
        letters = sorted(_letters(name.stem)) if name.stem else []
        subjects = (each for some in letters for each in self._by_letters.get(some, {}).items())
        return [
            k for subject, keys in subjects if mention(name.stem, subject) in ways for k in keys
        ]

    def _in_range(self, column: ColumnStatistics) -> Iterator[Key]:
        """The likely identifiers whose range holds the column's, the snuggest first."""
        index, name = self._index, self._index.name(column)
        if column.span is None:
            codes = self._codes if column.column.kind == "text" else ()
            fitting = ((key, _misfit(column, index.columns(key)[0])) for key in codes)
            misfits = dict(islice(((k, m) for k, m in fitting if m), 8 * _MOST_GUESSES))
            yield from sorted(misfits, key=misfits.__getitem__)
        elif self._numbers and (name.marked or column.column.kind != "real"):
            (first, last), (starts, ends, sizes) = map(float, column.span), self._ranges.T
            inside = np.minimum(last, ends) - np.maximum(first, starts) + 1
            snug = inside / (ends - starts + 1)
            is_count = (starts <= 1) & (sizes > ends - starts)
            fit = (inside >= _LEAST_IN_RANGE * (last - first + 1)) & (snug >= LIKELY * is_count)
            fit &= sizes >= _LEAST_IN_RANGE * column.distinct
            if not name.marked and len(index.names[column.table]) > _MANY_COLUMNS:
                fit &= ~is_count
            order = np.lexsort((-snug, is_count))
            yield from (self._numbers[at] for at in order[fit[order]][: 8 * _MOST_GUESSES])

    def _allowed(self, column: ColumnStatistics, targets: Iterable[Key]) -> list[Key]:
        index, key, name = self._index, key_of(column), self._index.name(column)
        is_own = self._keys.identifies(key)
        is_count = index.counts_rows(key) and (name.numbers_rows or name.is_bare)
        if is_count or (column.is_unique and self._is_count(name)):
            return []

        def allows(target: Key) -> bool:
            if target == key or not _could_share_values(column, index.columns(target)[0]):
                return False
            if target.table == key.table:
                return self._keys.identifies(target)
            counts_too = index.counts_rows(key) and index.key_name(target).label == name.label
            if counts_too and index.same_shape(key.table, target.table):
                return False
            if is_own and not self._keys.identifies(target):
                return False
            # Lines that have a `product_id` are not what a product's own `product_id` counts.
            has_namesake = name.label in index.labels[target.table] and name.is_telling
            is_another = index.key_name(target).label != name.label and index.counts_rows(target)
            if is_own and has_namesake and is_another and not (name.is_role or name.is_superior):
                return False
            if not self._are_one_kind(key, target):
                return True
            named = mention(name.stem, index.subjects[target.table]) in ("whole", "with a role")
            return named and name.marked and not is_own and self._keys.identifies(target)

        return list(filter(allows, dict.fromkeys(targets)))

    def composites(self) -> list[Pair]:
        """Columns that are named as the parts of another table's key are."""
        index, pairs = self._index, []
        shapes = {table: frozenset(labels) for table, labels in index.labels.items()}
        for labels, targets in self._by_labels.items():
            for table in index.tables if len(labels) > 1 else ():
                own = self._keys.identifiers.get(table)
                if own and index.key_labels(own) == labels:
                    continue
                kind = self._kinds.get(table, table)
                strangers = [t for t in targets if self._kinds.get(t.table, t.table) != kind]
                if len(strangers) > _MOST_GUESSES:
                    # Among many like files, some have a key by chance. Pairing all is quadratic.
                    strangers = [t for t in strangers if shapes[t.table] != shapes[table]]
                if not strangers:
                    continue
                options = (self._parts(table, part) for part in index.columns(targets[0]))
                for parts in islice(product(*options), _MOST_GUESSES):
                    if len(set(parts)) == len(parts) and not (own and {*own.columns} < {*parts}):
                        pairs += [(Key(table, parts), t) for t in strangers]
        index.count(key for key, _ in pairs)
        return pairs

    def _parts(self, table: str, part: ColumnStatistics) -> list[str]:
        """The table's columns for a part of a key: `id` in `orders` is `order_id` elsewhere."""
        index, name = self._index, self._index.name(part)
        stem = name.stem or index.subjects[part.table]
        label = "".join(stem) + name.label if name.is_bare else name.label
        found = [index.labels[table][each] for each in (label,) if each in index.labels[table]]
        if not found and name.marked:
            names = index.names[table].items()
            found = [c for c, n in names if n.stem[: len(stem)] == stem or n.label == name.label]
            found += [c for c, n in names if n.marked and n.stem[1:] == stem]
        return [c for c in found if _could_share_values(index.statistics[table][c], part)]


def _misfit(column: ColumnStatistics, target: ColumnStatistics) -> tuple[bool, int] | None:
    """Least for the smallest key whose range holds all of the texts. None if they cannot fit."""
    low, high, start, end = (str(each) for c in (column, target) for each in (c.minimum, c.maximum))
    fits = LIKELY * column.distinct <= target.distinct and low <= end and start <= high
    if not fits or not LIKELY <= len(low + high) / len(start + end or "?") <= 1 / LIKELY:
        return None
    holds = start <= low and high <= end and column.distinct <= target.distinct
    return not holds, target.distinct


def _letters(name: Words) -> set[str]:
    """Pieces of a name, of which two names that resemble each other share one."""
    return {word[:3] for word in name} | {"".join(name)[-4:], "".join(name)[:3]}


def _could_share_values(column: ColumnStatistics, target: ColumnStatistics) -> bool:
    kinds = {column.column.kind, target.column.kind}
    if not column.distinct or not kinds.isdisjoint(("boolean", "other")):
        return False
    if column.column.is_number and target.column.is_number:
        own, other = column.span, target.span
        return own is not None and other is not None and own[0] <= other[1] and other[0] <= own[1]
    digits = all(each.span or "0" <= str(each.minimum) < ":" for each in (column, target))
    return len(kinds) == 1 or ("text" in kinds and (digits or "date" in kinds))
