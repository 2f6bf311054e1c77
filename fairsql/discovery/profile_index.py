"""The tables as join inference sees them: names, statistics, and counts that it asks for."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from sqlglot import exp

from fairsql.discovery.names.key_names import Name, column_name, column_names, table_words, words
from fairsql.discovery.relations import Key
from fairsql.options.hints import GivenMatch
from fairsql.profiling.statistics import ColumnStatistics, Statistics
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax

# An identifier may be missing from some rows, and a sloppy export may repeat a few.
LEAST_FILLED = 0.5
FEW_REPEATS = 0.03
_ROWS_FOR_ONE_REPEAT = 6
# Tables that share this much of their column names are pieces or versions of one kind of table.
SAME_SHAPE = 0.75
# Planning time grows faster than the number of branches in a union.
_COUNTS_PER_QUERY = 48

_KEY_COUNTS = """
SELECT $number, count(*), coalesce(sum(n), 0) FROM $groups
"""


class ProfileIndex:
    def __init__(
        self, catalog: Catalog, statistics: Statistics, matches: Iterable[GivenMatch] = ()
    ) -> None:
        self.catalog = catalog
        self.engine = catalog.engine
        self.statistics = statistics
        self.tables = list(catalog.tables)
        self.subjects = {table: table_words(table) for table in self.tables}
        self.names = {t.name: column_names(t.column_names) for t in catalog.tables.values()}
        self._rename(matches)
        # Table -> label -> column, and label -> the columns that have it.
        self.labels: dict[str, dict[str, str]] = {table: {} for table in self.tables}
        self.holders: dict[str, list[ColumnStatistics]] = defaultdict(list)
        for table, names in self.names.items():
            for column, name in names.items():
                if self.labels[table].setdefault(name.label, column) == column:
                    self.holders[name.label].append(statistics[table][column])
        self._counts: dict[Key, tuple[int, int]] = {}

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

    def name(self, column: ColumnStatistics) -> Name:
        return self.names[column.table][column.column.name]

    def columns(self, key: Key) -> list[ColumnStatistics]:
        return [self.statistics[key.table][column] for column in key.columns]

    def key_labels(self, key: Key) -> tuple[str, ...]:
        return tuple(self.names[key.table][column].label for column in key.columns)

    def is_bare(self, key: Key) -> bool:
        """Whether the key is one column with a name like `id`."""
        return len(key.columns) == 1 and self.names[key.table][key.columns[0]].is_bare

    def likeness(self, table: str, other: str) -> float:
        """The share of the two tables' column names that both have."""
        own, others = self.labels[table].keys(), self.labels[other].keys()
        return len(own & others) / len(own | others)

    def affinity(self, table: str, other: str) -> int:
        """How many words the tables' names share, as `north_labs` and `north_visits` do."""
        return len(set(words(table)) & set(words(other)))

    def distinct(self, key: Key) -> int:
        return self._count(key)[0]

    def filled(self, key: Key) -> int:
        """The rows that have every part of the key."""
        return self._count(key)[1]

    def repeats(self, key: Key) -> int:
        return self.filled(key) - self.distinct(key)

    def _count(self, key: Key) -> tuple[int, int]:
        if len(key.columns) == 1:
            column = self.statistics[key.table][key.columns[0]]
            return column.distinct, column.filled
        self.count([key])
        return self._counts[key]

    def count(self, keys: Iterable[Key]) -> None:
        """Count the values of many composite keys at once, ahead of questions about them."""
        new = iter([k for k in dict.fromkeys(keys) if len(k.columns) > 1 and k not in self._counts])
        while batch := list(islice(new, _COUNTS_PER_QUERY)):
            query = syntax.union_all(_key_counts(i, key) for i, key in enumerate(batch))
            for number, distinct, filled in self.engine.fetch(query):
                self._counts[batch[number]] = (distinct, int(filled))

    def repeats_are_copies(self, key: Key) -> bool:
        """Whether rows with the same key are the same in every column."""
        rows = syntax.select([exp.Star()], key.table).where(is_filled(key), copy=False)
        different = syntax.subquery(rows.distinct(copy=False), "different")
        ((count,),) = self.engine.fetch(syntax.select([syntax.count_rows()], different))
        return bool(count == self.distinct(key))

    def repeated_value(self, key: Key) -> str:
        """The least value of the key that several rows have, for a message."""
        query = syntax.select(map(syntax.column, key.columns), key.table).where(is_filled(key))
        query = query.group_by(*map(syntax.column, key.columns))
        query = query.having(syntax.fill("count(*) > 1")).order_by(*map(syntax.column, key.columns))
        (row,) = self.engine.fetch(query.limit(1))
        return ", ".join(repr(part) if isinstance(part, str) else str(part) for part in row)


def has_few_repeats(repeats: int, rows: int) -> bool:
    return repeats <= max(FEW_REPEATS * rows, rows >= _ROWS_FOR_ONE_REPEAT)


def key_of(column: ColumnStatistics) -> Key:
    return Key(column.table, (column.column.name,))


def is_filled(key: Key) -> exp.Expr:
    return syntax.all_of(syntax.not_null(syntax.column(name)) for name in key.columns)


def _key_counts(number: int, key: Key) -> exp.Query:
    groups = syntax.select([syntax.named(syntax.count_rows(), "n")], key.table)
    groups.where(is_filled(key), copy=False)
    groups.group_by(*(syntax.column(name, key.table) for name in key.columns), copy=False)
    return syntax.fill_query(
        _KEY_COUNTS, number=syntax.literal(number), groups=syntax.subquery(groups, "groups")
    )
