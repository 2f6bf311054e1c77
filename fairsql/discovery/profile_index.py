"""The tables as join inference sees them: names, statistics, and counts that it asks for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from fairsql.discovery.names.key_names import Name, column_name, column_names, mention, table_words
from fairsql.discovery.names.words import stems
from fairsql.discovery.relations import Relations
from fairsql.options.hints import GivenMatch
from fairsql.profiling.candidate_keys import candidate_keys
from fairsql.profiling.keys import Key, KeyCounts, key_of
from fairsql.profiling.statistics import ColumnStatistics, Statistics, column_statistics
from fairsql.sources.catalog import Catalog, Table

# An identifier may be missing from some rows, and a sloppy export may repeat a few.
LEAST_FILLED = 0.5
FEW_REPEATS = 0.03
_ROWS_FOR_ONE_REPEAT = 6
# Tables that share this much of their column names are parts or versions of one kind of table.
SAME_SHAPE = 0.75
_NO_NAME = Name("", (), marked=False, sure=False)


class ProfileIndex(KeyCounts):
    def __init__(
        self, catalog: Catalog, statistics: Statistics, matches: Iterable[GivenMatch] = ()
    ) -> None:
        super().__init__(catalog, statistics)
        self.subjects = {table: table_words(table) for table in self.tables}
        self.names = {t.name: self._names(t) for t in catalog.tables.values()}
        self._rename(matches)
        self._common: dict[tuple[str, str], set[str]] = {}
        # The tables of databases that declare foreign keys.
        sources = {table.listed for table in catalog.tables.values() if table.foreign_keys}
        self.declaring = {name for name, t in catalog.tables.items() if t.listed in sources}
        # Table -> label -> column, and label -> the columns that have it.
        self.labels: dict[str, dict[str, str]] = {table: {} for table in self.tables}
        self.holders: dict[str, list[ColumnStatistics]] = defaultdict(list)
        for table, names in self.names.items():
            for column, name in names.items():
                if self.labels[table].setdefault(name.label, column) == column:
                    self.holders[name.label].append(statistics[table][column])
        for holders in filter(self._are_referred_to, self.holders.values()):
            for each in holders:
                self.names[each.table][each.column.name] = replace(
                    self.name(each), is_referred_to=True
                )

    def _are_referred_to(self, holders: Sequence[ColumnStatistics]) -> bool:
        """A study's `record_id` repeats in its visits, and no two tables count their own by it."""
        name = self.name(holders[0])
        if not (name.numbers_rows and name.marked) or name.is_ordinal:
            return False
        lengths = {column.rows for column in holders if self.counts_rows(key_of(column))}
        repeating = [column.repeats > FEW_REPEATS * column.filled for column in holders]
        return any(repeating) and not all(repeating) and len(lengths) <= 1

    def _names(self, table: Table) -> dict[str, Name]:
        """An `entity_id` that may be the table's own count says no more than `id` does."""
        names = column_names(table.column_names)
        for name, column in self.statistics[table.name].items():
            if names[name].fits_any_table and column.is_unique and column.span:
                is_low = 0 <= column.span[0] < column.rows
                if is_low and names[name].stem not in self.subjects.values():
                    names[name] = replace(names[name], stem=())
        return names

    def _rename(self, matches: Iterable[GivenMatch]) -> None:
        """Give the columns of one attribute one name, which their namesakes take too."""
        matched: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for match in matches:
            table = self.catalog.table(match.table)
            matched[match.attribute].append((table.name, table.column(match.column).name))
        renamed: dict[tuple[str, str], Name] = {}
        successors: dict[str, set[Name]] = defaultdict(set)
        for attribute, places in matched.items():
            old = [self.names[table][column] for table, column in places]
            if len({name.label for name in old}) > 1:
                own = column_name(attribute)
                marked, sure = (any(n.marked for n in old), any(n.sure for n in old))
                new = Name(own.label, own.stem, own.marked or marked, own.sure or sure)
                renamed.update(dict.fromkeys(places, new))
                for name in old:
                    if not name.is_bare:
                        successors[name.label].add(new)
        taken = {(table, name) for (table, _), name in renamed.items()}
        for table_name, names in self.names.items():
            for column, name in names.items():
                heirs = [n for n in successors.get(name.label, ()) if (table_name, n) not in taken]
                inherited = heirs[0] if len(heirs) == 1 else name
                names[column] = renamed.get((table_name, column), inherited)

    def repeats_unfiltered(self, key: Key) -> bool:
        """Whether `where` narrowed the key's table, in which it repeated."""
        whole = self.catalog.unfiltered
        if whole is None or (table := whole.tables[key.table]) is self.catalog.tables[key.table]:
            return False

        def answer() -> bool:
            return KeyCounts(whole, column_statistics(whole.engine, [table])).repeats(key) > 0

        return self.once(("repeats unfiltered", key), answer)

    def name(self, column: ColumnStatistics) -> Name:
        return self.names[column.table][column.column.name]

    def key_labels(self, key: Key) -> tuple[str, ...]:
        return tuple(self.names[key.table][column].label for column in key.columns)

    def key_name(self, key: Key) -> Name:
        """A composite key has no name that says anything."""
        return self.names[key.table][key.columns[0]] if len(key.columns) == 1 else _NO_NAME

    def names_its_table(self, key: Key) -> bool:
        """Like `customers.customer_id`."""
        name = self.key_name(key)
        return name.marked and mention(name.stem, self.subjects[key.table]) == "whole"

    def counts_rows(self, key: Key) -> bool:
        """Whether its values are just those that numbering the rows from 0 or 1 would give."""
        column, *more = self.columns(key)
        spans = (0, column.rows - 1), (1, column.rows)
        return not more and column.is_unique and column.span in spans

    def candidate_keys(self, relations: Relations) -> tuple[Key, ...]:
        """Every table's keys, its identifier first. Columns named like keys are tried first."""
        identifiers = {
            table: Key(table, columns)
            for each in relations.entity_sets
            for table, columns in each.keys.items()
            if columns and table not in each.repeating
        }
        return candidate_keys(self, identifiers, lambda column: self.name(column).marked)

    def same_shape(self, table: str, other: str) -> bool:
        """Whether they have most of each other's columns, and above all the keys among them."""
        common = self.common(table, other)
        every = len(self.labels[table]) + len(self.labels[other]) - len(common)
        if len(common) < SAME_SHAPE * every:
            return False
        firsts = (next(iter(self.names[each].values())) for each in (table, other))
        return all(not name.sure or name.label in common for name in firsts)

    def are_alike(self, table: str, other: str) -> bool:
        """Whether they could be stacked: most of each one's columns are the other's too."""
        most = max(len(self.labels[table]), len(self.labels[other]))
        return 2 * len(self.common(table, other)) > max(most, 2)

    def common(self, table: str, other: str) -> Set[str]:
        """The labels that both tables have."""
        if (table, other) not in self._common:
            self._common[table, other] = self.labels[table].keys() & self.labels[other].keys()
        return self._common[table, other]

    def varying_in_common(self, table: str, other: str) -> set[str]:
        """Those that vary in the first. A constant, such as a tenant, makes no tables alike."""
        columns, labels = self.statistics[table], self.labels[table]
        return {each for each in self.common(table, other) if columns[labels[each]].distinct > 1}

    def affinity(self, table: str, other: str) -> int:
        """How many words the tables' names share, as `north_labs` and `north_visits` do."""
        return len(set(stems(table)) & set(stems(other)))


def has_few_repeats(repeats: int, rows: int) -> bool:
    return repeats <= max(FEW_REPEATS * rows, rows >= _ROWS_FOR_ONE_REPEAT)
