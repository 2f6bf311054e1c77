"""Which keys a column's name points at."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from fairsql.discovery.joins.identifiers import (
    Identifier,
    can_identify,
    is_accident,
    is_borrowed,
    names_its_table,
)
from fairsql.discovery.names.key_names import Name, abbreviates, holds_people
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.profiling.keys import Key, key_of
from fairsql.profiling.statistics import ColumnStatistics


@dataclass(frozen=True)
class Clue:
    """A reason to expect a join. The weaker it is, the more of the values must be found."""

    score: float
    least_overlap: float
    reason: str


SAME_NAME = Clue(1.0, 0.0, "same name")
SAME_NAMES = Clue(1.0, 0.25, "same names")
SAME_PLAIN_NAME = Clue(0.95, 0.3, "same name")
SAME_BARE_NAME = Clue(0.9, 0.6, "same name")
SAME_LUCKY_NAME = Clue(0.9, 0.9, "same name")
NAMES_TABLE = Clue(0.9, 0.25, "named after the table")
LIKE_TABLE = Clue(0.85, 0.7, "named like the table")
ROLE = Clue(0.8, 0.7, "named after the table, with a role")
OWN_TABLE = Clue(0.75, 0.8, "named as a link to another row of its table")
PART_OF_NAME = Clue(0.7, 0.85, "part of its name is the table's")
PERSON = Clue(0.65, 0.95, "named after a person's role")
OWN_TABLE_AT_LAST = Clue(0.6, 0.9, OWN_TABLE.reason)
OTHER_KEY = Clue(0.55, 0.8, "named like another unique column of the table")

# `total_orders` counts orders and `units_per_product` measures them: neither points at one.
_MEASURES = frozenset(
    "n no num number count total sum max min avg mean per of in on has is qty".split()  # noqa: SIM905
)
# Tables that share less of their column names than this hold different kinds of rows.
_OTHER_KIND = 0.5
_POINTERS = ("via", "by", "to", "from")


class Clues:
    """The identifiers, indexed by every name that might refer to them."""

    def __init__(self, index: ProfileIndex, identifiers: Mapping[str, Identifier]) -> None:
        self._index = index
        self._identifiers = identifiers
        self._by_label: dict[str, list[Key]] = defaultdict(list)
        self._by_subject: dict[str, list[Key]] = defaultdict(list)
        self._by_word: dict[str, list[Key]] = defaultdict(list)
        self._composites: dict[str, list[Key]] = defaultdict(list)
        self._people: list[Key] = []
        single_words: set[str] = set()
        for table, identifier in identifiers.items():
            key, subject = identifier.key, index.subjects[table]
            if len(key.columns) > 1:
                rarest = min(self._spellings(key), key=lambda s: len(index.holders[s[0]]))
                for label in rarest if identifier.certain else ():
                    self._composites[label].append(key)
                continue
            name = index.names[table][key.columns[0]]
            if not name.is_bare:
                self._by_label[name.label].append(key)
            stem = name.stem if identifier.certain else ()
            for text in {"".join(subject), "".join(stem)} - {""}:
                self._by_subject[text].append(key)
            for word in {*subject[:1], *subject[-1:]} if name.is_bare else stem[-1:]:
                self._by_word[word].append(key)
            single_words |= {words[0] for words in (subject, stem) if len(words) == 1}
            if holds_people(subject) or holds_people(name.stem):
                self._people.append(key)
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in sorted(single_words):
            self._by_initial[word[0]].append(word)
        self._other_keys: dict[str, list[Key]] = {}

    def of_column(self, column: ColumnStatistics) -> Iterator[tuple[Clue, list[Key]]]:
        """The keys of other kinds of entity that the column may refer to, the likeliest first."""
        name, own = self._index.name(column), self._identifiers.get(column.table)
        is_own = own is not None and own.key == key_of(column)
        if is_own and (name.is_bare or names_its_table(self._index, column)):
            return
        named = self._bare_namesakes(column) if name.is_bare else self._named(column, name, is_own)
        for clue, keys in named:
            if found := [k for k in dict.fromkeys(keys) if self._may_refer(column, k, clue)]:
                yield clue, found

    def of_table(self, table: str) -> Iterator[tuple[Key, Key]]:
        """The table's columns that are named as another table's composite identifier is."""
        labels, own = self._index.labels[table], self._identifiers.get(table)
        own_labels = own and self._index.key_labels(own.key)
        for key in dict.fromkeys(k for label in labels for k in self._composites.get(label, ())):
            if self._index.key_labels(key) != own_labels:
                found = [
                    next((labels[s] for s in o if s in labels), "") for o in self._spellings(key)
                ]
                if all(found) and not (own and set(own.key.columns) < set(found)):
                    yield Key(table, tuple(found)), key

    def _spellings(self, key: Key) -> list[tuple[str, ...]]:
        """For each column, its label in other tables: `id` in `orders` is `order_id` there."""
        subject = "".join(self._index.subjects[key.table])
        names = map(self._index.name, self._index.columns(key))
        return [(subject + n.label, n.label) if n.is_bare else (n.label,) for n in names]

    def _named(
        self, column: ColumnStatistics, name: Name, is_own: bool
    ) -> Iterator[tuple[Clue, list[Key]]]:
        stem, text = name.stem, "".join(name.stem)
        if not is_own:
            yield from self._namesakes(column, name)
        yield NAMES_TABLE if name.marked else LIKE_TABLE, self._by_subject.get(text, [])
        if not stem or (not name.marked and not _MEASURES.isdisjoint(stem)):
            return
        if not is_own:
            bare = [word for word in stem if not word.isdigit()]
            tails = ["".join(bare[i:]) for i in range(len(bare) == len(stem), len(bare))]
            for tail in tails:
                yield ROLE, self._by_subject.get(tail, [])
            superior = name.is_superior and (name.marked or name.ends_as_link)
            own = [i.key for i in [self._identifiers.get(column.table)] if i and superior]
            if not name.is_role or holds_people(self._index.subjects[column.table]):
                yield OWN_TABLE, own
        if name.marked or stem[-1] in _POINTERS:
            yield PART_OF_NAME, self._partly_named(name, is_own)
        if not is_own:
            yield PERSON, self._people if name.is_role else []
            yield OWN_TABLE_AT_LAST, own
            yield OTHER_KEY, self._other_keys_named(name)

    def _bare_namesakes(self, column: ColumnStatistics) -> Iterator[tuple[Clue, list[Key]]]:
        """An `id` that repeats is not its table's own, unless the tables are of one kind."""
        index, name = self._index, self._index.name(column)
        if column.repeats and (name.sure or column.column.kind == "text"):
            yield (
                SAME_BARE_NAME,
                [
                    key
                    for key in map(key_of, index.holders[name.label])
                    if (own := self._identifiers.get(key.table)) and own.key == key
                    if index.likeness(column.table, key.table) < _OTHER_KIND
                ],
            )

    def _namesakes(self, column: ColumnStatistics, name: Name) -> Iterator[tuple[Clue, list[Key]]]:
        keys = self._by_label.get(name.label, [])
        if name.marked:
            yield SAME_NAME, keys
            return
        # A short table's `age` may be unique by accident, and any table of people has some of them.
        lucky = [key for key in keys if not self._identifiers[key.table].certain]
        labels, number = self._index.labels, column.column.is_number
        # A lookup has no other column in common with the tables that refer to it.
        alone = [k for k in lucky if len(labels[column.table].keys() & labels[k.table].keys()) == 1]
        yield SAME_PLAIN_NAME, [k for k in keys if k not in lucky or (k in alone and not number)]
        yield SAME_LUCKY_NAME, alone if number else lucky

    def _partly_named(self, name: Name, is_own: bool) -> list[Key]:
        stem = name.stem if name.marked else name.stem[:-1]
        text = "".join(stem)
        keys = list(self._by_word.get(text, ()))
        for short in dict.fromkeys([text, *([] if is_own else stem[-1:])]):
            for long in self._by_initial.get(short[:1], ()):
                if abbreviates(short, long) or abbreviates(long, short):
                    keys += self._by_subject[long]
        if len(text) == 1 and len(initials := self._initial(text)) == 1:
            keys += self._by_subject[initials[0]]
        if not is_own:
            keys += [k for i in range(1, len(stem)) for k in self._subject("".join(stem[:i]))]
        return keys

    def _initial(self, letter: str) -> list[str]:
        """The kinds of entity that `pid` might stand for, each named once."""
        words = [word for word in self._by_initial.get(letter, ()) if len(word) > 1]
        return list({tuple(self._by_subject[word]): word for word in words}.values())

    def _subject(self, text: str) -> list[Key]:
        return self._by_subject.get(text, [])

    def _other_keys_named(self, name: Name) -> list[Key]:
        """Unique columns that are no table's identifier, such as an e-mail address or a code."""
        index = self._index
        if name.label not in self._other_keys:
            namesakes = [] if name.label in self._by_label else index.holders[name.label]
            tables = [key.table for key in self._subject("".join(name.stem))]
            columns = [c for table in tables for c in index.statistics[table].values()]
            self._other_keys[name.label] = [
                key_of(c)
                for c in [*(namesakes if len(namesakes) > 1 else ()), *columns]
                if can_identify(c)
                and (c.column.kind == "text" or (c in namesakes and self._is_key_like(c, name)))
                and not self._is_of_one_family(namesakes or columns, columns)
                and not (index.name(c).marked and is_borrowed(index, c))
                and not is_accident(index, c)
            ]
        return self._other_keys[name.label]

    def _is_key_like(self, column: ColumnStatistics, name: Name) -> bool:
        period = name.is_ordinal or column.column.kind == "date"
        return name.marked or (period and column.table not in self._identifiers)

    def _is_of_one_family(
        self, namesakes: list[ColumnStatistics], columns: list[ColumnStatistics]
    ) -> bool:
        return not columns and all(self._are_kin(namesakes[0].table, c.table) for c in namesakes)

    def _are_kin(self, table: str, other: str) -> bool:
        """Whether two tables have one kind of identifier."""
        return self._kinds[table] == self._kinds[other]

    @cached_property
    def _kinds(self) -> dict[str, object]:
        index = self._index
        kinds: dict[str, object] = {table: table for table in index.tables}
        for table, own in self._identifiers.items():
            subject = index.subjects[table] if index.is_bare(own.key) else None
            kinds[table] = index.key_labels(own.key), subject
        return kinds

    def _may_refer(self, column: ColumnStatistics, key: Key, clue: Clue) -> bool:
        are_kin = self._are_kin(column.table, key.table)
        if (are_kin and key.table != column.table) or len(key.columns) > 1 or key == key_of(column):
            return False
        (target,) = self._index.columns(key)
        if are_kin:
            name = self._index.name(target)
            counts_rows = name.numbers_rows and not name.is_bare
            within = clue in (OWN_TABLE, OWN_TABLE_AT_LAST, ROLE, PERSON) and not counts_rows
            if not within:
                return False
        return could_share_values(column, target)


def could_share_values(column: ColumnStatistics, target: ColumnStatistics) -> bool:
    kinds = {column.column.kind, target.column.kind}
    if not column.distinct or not kinds.isdisjoint(("boolean", "other")):
        return False
    if column.column.is_number and target.column.is_number:
        own, other = column.span, target.span
        return own is not None and other is not None and own[0] <= other[1] and other[0] <= own[1]
    return len(kinds) == 1 or "text" in kinds
