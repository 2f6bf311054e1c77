"""Each table's keys, and the evidence that one of them is what its entities are known by."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from fairsql.core.clusters import grouped
from fairsql.discovery.joins.composites import (
    LUCK_RULED_OUT,
    composite_keys,
    expected_repeats,
    grid,
    is_all_marked,
)
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE, SURE, up_to
from fairsql.discovery.names.key_names import mention
from fairsql.discovery.profile_index import LEAST_FILLED, ProfileIndex, has_few_repeats
from fairsql.discovery.scoring import Evidence, Model
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key, key_of
from fairsql.profiling.overlap import union_size
from fairsql.profiling.statistics import ColumnStatistics

# Of hundreds of tables with a column, a few tell as much as all.
_TABLES_COMPARED = 12
_THIN = 2 / 3
_SAME_VALUES = "other tables have its values under its name"
_ONE_COUNT = "every table has a part of one count, or all of it"
_OWN_COUNTS = "but each table counts its own rows"


@dataclass(frozen=True, eq=False)
class Keys:
    """Every key with its probability of being its table's identifier, and the winners.

    `stated` are those that were given or declared.
    """

    probabilities: Mapping[Key, float]
    identifiers: Mapping[str, Key]
    stated: frozenset[Key] = frozenset()

    def identifies(self, key: Key) -> bool:
        return self.identifiers.get(key.table) == key

    def knowing(self, identifiers: Iterable[Key]) -> "Keys":
        known = {key.table: key for key in identifiers}
        others = {k: 0.0 if k.table in known else p for k, p in self.probabilities.items()}
        sure = dict.fromkeys(known.values(), 1.0)
        return Keys(others | sure, {**self.identifiers, **known}, self.stated.union(sure))


def judge_keys(
    index: ProfileIndex, candidates: Iterable[Mapping[Key, Evidence]], model: Model
) -> Keys:
    """`candidates` has the rival keys of each table.

    Tables can be merged only on one key, so a close call goes to the key that most tables favour.
    """
    probabilities: dict[Key, float] = {}
    alone: dict[Key, float] = {}
    support: dict[tuple[str, ...], float] = defaultdict(float)
    for rivals in candidates:
        probabilities |= zip(rivals, model.probabilities(list(rivals.values())), strict=True)
        alone |= {key: model.probability(evidence) for key, evidence in rivals.items()}
        for key in (
            key
            for key, evidence in rivals.items()
            if evidence[_SAME_VALUES] or evidence[_ONE_COUNT]
        ):
            support[index.key_labels(key)] += probabilities[key]

    def favour(key: Key) -> float:
        return max(0 if index.repeats(key) else support[index.key_labels(key)], probabilities[key])

    identifiers = {}
    for table, own in grouped(probabilities, lambda key: key.table).items():
        best = max(map(probabilities.__getitem__, own))
        if close := [k for k in own if alone[k] >= LIKELY and probabilities[k] >= POSSIBLE * best]:
            key = max(close, key=favour)
            identifiers[table], probabilities[key] = key, alone[key]
    # A short part of a table, such as the rows kept for a test, has the identifier of a long one.
    sure = (key for key in identifiers.values() if probabilities[key] >= SURE)
    named = grouped((key for key in sure if index.key_name(key).marked), index.key_labels)
    for key in (key for key in alone if key.table not in identifiers and not index.repeats(key)):
        for other in named[index.key_labels(key)][:_TABLES_COMPARED]:
            if index.same_shape(key.table, other.table):
                identifiers[key.table], probabilities[key] = key, probabilities[other]
    return Keys(probabilities, identifiers)


def key_candidates(index: ProfileIndex) -> list[dict[Key, Evidence]]:
    """For each table that has any, the keys that are unique, nearly so, or named as if so."""
    columns = (column for table in index.statistics.values() for column in table.values())
    keys = [key_of(column) for column in columns if _may_identify(index, column)]
    keyed = {k.table for k in keys if index.key_name(k).marked and not index.repeats(k)}
    keyed |= {key.table for key in keys if index.counts_rows(key)}
    evidence = _KeyEvidence(index, [*keys, *composite_keys(index, keyed)])
    return [{key: evidence.of(key) for key in own} for own in evidence.of_table.values()]


def _may_identify(index: ProfileIndex, column: ColumnStatistics) -> bool:
    kind, (low, high) = column.column.kind, column.span or (0, -1)
    if kind in ("boolean", "other") or column.filled < max(LEAST_FILLED * column.rows, 1):
        return False
    if kind == "real" and column.distinct > high - low + 1:
        return False
    name = index.name(column)
    is_own = index.names_its_table(key_of(column)) or (name.is_bare and name.sure)
    sloppy = has_few_repeats(column.repeats, column.filled) and (name.marked or column.rows > 30)
    return not column.repeats or sloppy or (is_own and column.repeats <= column.distinct)


def is_accident(index: ProfileIndex, key: Key) -> bool:
    """Whether tables of the same shape repeat the column, so that it is unique here by luck."""
    holders = index.holders.get(index.key_name(key).label, ())
    repeating = [c for c in holders if not has_few_repeats(c.repeats, c.filled)]
    others = [c.table for c in repeating[:_TABLES_COMPARED] if c.table != key.table]
    return any(index.same_shape(key.table, table) for table in others)


def are_own_counts(index: ProfileIndex, keys: Sequence[Key]) -> bool:
    """Whether each counts its table's rows, or most do and the rest may have lost rows since."""
    lengths = {index.distinct(key) for key in keys if index.counts_rows(key)}
    counting = sum(map(index.counts_rows, keys))
    if counting == len(keys) or len(lengths) < 2 or counting < _THIN * len(keys):
        return counting == len(keys)
    # One that starts just where a count stops is the rest of that count.
    spans = [span for key in keys if (span := index.columns(key)[0].span)]
    ends = {end for start, end in spans if start <= 1}
    return not any(start > 1 and start - 1 in ends for start, _ in spans)


def is_one_numbering(index: ProfileIndex, keys: Sequence[Key], size: int = 0) -> bool:
    """Whether the keys look like parts of one count from 0 or 1, and not like a count each.

    `size` is how many values they have between them, if that is known.
    """
    spans = {k: span for k in keys if len(k.columns) == 1 and (span := index.columns(k)[0].span)}
    if len(keys) < 2 or len(spans) < len(keys):
        return False
    if are_own_counts(index, keys) and len(set(spans.values())) > 1:
        return False
    low, high = min(low for low, _ in spans.values()), max(high for _, high in spans.values())
    # Counts that have lost rows all start together. A part that stops early has one that goes on.
    ends = [spans[key][1] for key in keys if stops_early(index, key, low, high)]
    late = (
        start
        for key, (start, end) in spans.items()
        if _is_beyond_luck(index.distinct(key), end - start + 1, end - low + 1)
    )
    if ends and 2 * max(late, default=0) < min(ends):
        return False
    parts = [key for key in keys if index.distinct(key) <= high - low]
    # Where one table has the whole count, the others must make it up again between them.
    complete = sum(map(index.distinct, parts)) > high - low and any(
        spans[k][1] == high for k in parts
    )
    # A table's own count is dense from its start, even with some rows left out. A part is not.
    thin = any(index.distinct(key) <= _THIN * (spans[key][1] - low + 1) for key in parts)
    return low in (0, 1) and size in (0, high - low + 1) and ((complete and thin) or not parts)


def stops_early(index: ProfileIndex, key: Key, low: int, high: int) -> bool:
    """Whether so many numbers, drawn from all of that range, would have come closer to its end."""
    _, end = index.columns(key)[0].span or (low, high)
    return _is_beyond_luck(index.distinct(key), end - low + 1, high - low + 1)


def _is_beyond_luck(count: int, part: int, whole: int) -> bool:
    """Whether so many numbers would not all fall into so small a part of a range."""
    return count * math.log(whole / part) > LUCK_RULED_OUT


def names_its_table_in_part(index: ProfileIndex, key: Key) -> bool:
    """Like `(year, team_id)` in `teams`: such a table is the home of that column."""
    return any(index.names_its_table(key_of(column)) for column in index.columns(key))


class _KeyEvidence:
    def __init__(self, index: ProfileIndex, keys: Iterable[Key]) -> None:
        self._index = index
        self.of_table: dict[str, list[Key]] = defaultdict(list)
        self._namesakes: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        for key in dict.fromkeys(keys):
            self.of_table[key.table].append(key)
            self._namesakes[index.key_labels(key)].append(key)
        self._subjects = {"".join(subject) for subject in index.subjects.values()}
        self._stems = Counter("".join(n.stem) for t in index.names.values() for n in t.values())
        self._sizes = {labels: self._size(keys) for labels, keys in self._namesakes.items()}
        self._of_labels = {labels: self._sharing(labels) for labels in self._namesakes}

    def of(self, key: Key) -> Evidence:
        index, columns = self._index, self._index.columns(key)
        rows, repeats = columns[0].rows, index.repeats(key)
        copies = repeats and index.key_name(key).marked and index.repeats_are_copies(key)
        low, high = columns[0].span or (0, math.inf)
        room = grid(columns) if len(columns) > 1 else high - low + 1
        collisions = expected_repeats(index.distinct(key), room)
        plain = len(columns) == 1 and columns[0].column.is_number and not index.key_name(key).marked
        features = {
            "chance would have repeated a value": up_to(math.log1p(collisions), 4),
            "it is unique in many rows": up_to(math.log(rows), 7),
            "but some rows lack it": up_to(rows - index.filled(key), 0.1 * rows),
            "but it repeats": repeats and not copies,
            "but it repeats often": not copies and up_to(repeats, 0.1 * rows),
            "but so few plain numbers may be unique by luck": plain
            and 1 - up_to(math.log1p(collisions), 2),
        }
        own = self._of_composite(key, collisions) if len(columns) > 1 else self._of_column(key)
        return features | own | self._of_sharing(key)

    def _size(self, keys: Sequence[Key]) -> int:
        """How many values keys of one name have between them, where a table has to choose."""
        index = self._index
        if len(keys) == 1 or all(map(index.counts_rows, keys)):
            return max(map(index.distinct, keys))
        contested = len(keys[0].columns) == 1 and any(len(self.of_table[k.table]) > 1 for k in keys)
        return union_size(index, keys, key_forms(index, keys)) if contested else 0

    def _sharing(self, labels: tuple[str, ...]) -> dict[str, float]:
        """What the other tables make of columns of these names."""
        index, keys, size = self._index, self._namesakes[labels], self._sizes[labels]
        holders = set.intersection(*({c.table for c in index.holders[label]} for label in labels))
        name, single, several = index.key_name(keys[0]), len(labels) == 1, len(keys) > 1
        counting = several and are_own_counts(index, keys)
        one_count = is_one_numbering(index, keys, size)
        counts = sorted(map(index.distinct, keys))
        common = (sum(counts) - size) / sum(counts[:-1]) if size and several else 0
        everywhere, repeated = several and len(keys) == len(index.tables), len(holders) > len(keys)
        owned = any(map(index.names_its_table, keys))
        return {
            "other tables are unique on it too, and none repeats it": several and not repeated,
            "other tables are unique on them too": not single and several,
            "other tables have them all": not single and len(holders) > 1,
            "every table is unique on it": everywhere and (one_count or not counting),
            _SAME_VALUES: (name.is_telling or not counting)
            and not owned
            and up_to(2 * common - 0.5, 1),
            "other tables have parts of the same count": one_count and not (counting or repeated),
            _ONE_COUNT: one_count and everywhere,
            _OWN_COUNTS: counting and not one_count and (name.numbers_rows or not name.sure),
        }

    def _of_sharing(self, key: Key) -> dict[str, float]:
        index, labels = self._index, self._index.key_labels(key)
        others = [index.key_labels(k) for k in self.of_table[key.table] if k != key]
        tables, name, own = (
            len(self._namesakes[labels]),
            index.key_name(key),
            self._of_labels[labels],
        )
        shared = [each for each in others if self._of_labels[each][_SAME_VALUES]]
        # Every other column is a function of the true key, so none has more values than it.
        counts = (self._sizes[each] for each in others if self._of_labels[each][_ONE_COUNT])
        if 0 < self._sizes[labels] < max(counts, default=0):
            own = dict.fromkeys(own, 0.0)
        return own | {
            "but more tables share another of its table's keys": not index.names_its_table(key)
            and any(len(self._namesakes[each]) > tables for each in shared),
            "but it only counts rows, and other tables share another key": (
                index.counts_rows(key) or bool(own[_OWN_COUNTS])
            )
            and not name.is_telling
            and any(len(self._namesakes[each]) >= tables for each in shared)
            and up_to(math.log(index.filled(key)) - 2, 1.5),
            "but it only counts rows, and other tables share a named key": index.counts_rows(key)
            and not name.is_telling
            and any(
                index.key_name(self._namesakes[each][0]).is_telling
                and len(self._namesakes[each]) >= tables
                for each in shared
            )
            and up_to(math.log(index.filled(key)) - 2, 1.5),
            "it is the key that most tables share": bool(own[_SAME_VALUES])
            and all(len(self._namesakes[each]) < tables for each in shared)
            and up_to(math.log(tables), 2),
        }

    def _of_column(self, key: Key) -> dict[str, float]:
        index, (column,) = self._index, self._index.columns(key)
        name, subject = index.name(column), index.subjects[key.table]
        said, bare_id = mention(name.stem, subject), name.is_bare and name.sure
        namesakes = [k for k in self._namesakes[name.label,][:_TABLES_COMPARED] if k != key]
        theirs = "".join(name.stem) in self._subjects or any(map(index.names_its_table, namesakes))
        theirs = theirs and said != "whole" and name.marked
        foreign = [c for c, n in index.names[key.table].items() if n.is_telling]
        holders = index.holders[name.label][:_TABLES_COMPARED]
        repeating = [c for c in holders if c.repeats and c.table != key.table]
        alike = max(
            (len(index.varying_in_common(key.table, c.table)) for c in repeating), default=0
        )
        is_measure = alike > 1 and column.column.is_number and not name.marked
        is_first = self._leading(key.table)[:1] == [*key.columns]
        # Of the tables that are unique on it, a longer one may be the parent of a shorter.
        unlike = (each for each in namesakes if not index.same_shape(each.table, key.table))
        most = max(map(index.distinct, unlike), default=0)
        is_shorter = most >= column.distinct and name.is_telling and not index.names_its_table(key)
        luck = is_shorter and 1 - up_to(expected_repeats(column.distinct, most), LUCK_RULED_OUT)
        others = [k for k in self.of_table[key.table] if k != key and not index.repeats(k)]
        ends = f"{column.minimum}{column.maximum}"
        is_text = column.column.kind == "text" and not column.span
        return {
            "it is named as a key": name.marked,
            "it is named as only keys are": name.sure and not name.numbers_rows,
            "it is named after its table": said == "whole" and name.marked,
            "its name is its table's": said == "whole" and not name.marked,
            "it is named like its table": said not in (None, "whole") and name.marked,
            "it is the table's plain id": bare_id,
            "columns elsewhere name its table": name.is_bare and self._stems["".join(subject)] > 0,
            "it comes first": is_first,
            "it is the table's only key": len(self.of_table[key.table]) == 1,
            "it counts from 0 or 1": index.counts_rows(key),
            "it holds codes": is_text and " " not in ends and any(map(str.isdigit, ends)),
            "but it is named as a row number": name.numbers_rows,
            "but it has no name": name.is_blank,
            "but it is named after another table": theirs,
            "but it comes first in another table, and not here": not is_first
            and any(self._leading(k.table)[:1] == [*k.columns] for k in namesakes),
            "but it is one of several keys of other tables": theirs and len(foreign) > 1,
            "but it is one of several keys, and not named like its table": name.is_telling
            and not said
            and up_to(len(foreign) - 1, 1) * len(foreign) / len(index.names[key.table]),
            "but it may be unique by luck, and its table has a key of its own": any(
                index.key_name(each).is_telling
                and len(self._namesakes[index.key_labels(each)]) == 1
                for each in others
            )
            and luck,
            "but it may be unique by luck, among other tables' keys": len(foreign) > 1 and luck,
            "but tables of the same shape repeat it": is_accident(index, key),
            "but tables with several of its table's columns repeat it": alike > 2 and not name.sure,
            "but it is a measure that like tables repeat": is_measure,
            "other tables repeat it": bool(repeating) and not (theirs or is_measure),
            "it has more values than the tables that repeat it": bool(repeating)
            and not (theirs or is_measure)
            and all(c.distinct < column.distinct for c in repeating),
            "but another table has far more of its values": bool(repeating)
            and not name.is_bare
            and any(c.distinct > 4 * column.distinct for c in holders),
            "but it holds plain numbers": column.column.is_number and not name.marked,
            "but it may hold fractions": column.column.kind == "real",
            "but it holds dates": column.column.kind == "date" or name.is_bookkeeping,
            "but it holds dates that no other table has": column.column.kind == "date"
            and len(holders) == 1,
            "but it holds phrases": is_text and " " in ends,
        }

    def _of_composite(self, key: Key, collisions: float) -> dict[str, float]:
        index, columns = self._index, self._index.columns(key)
        names, own = [index.name(column) for column in columns], self.of_table[key.table]
        exact = [set(each.columns) for each in own if not index.repeats(each)]
        return {
            "but it has several columns": 1,
            "but it has more than two columns": up_to(len(columns) - 2, 3),
            "they are named as keys": sum(name.marked for name in names) / len(names),
            "they are named as keys or periods": all(n.marked or n.is_ordinal for n in names),
            "one of them is named after its table": names_its_table_in_part(index, key),
            "they are all of the keys that it shares": is_all_marked(index, key),
            "they come first": set(self._leading(key.table)[: len(columns)]) == set(key.columns),
            "they fill their grid": min(columns[0].rows / grid(columns), 1),
            "but fewer of them would do": any(each < set(key.columns) for each in exact),
            "but one is nearly unique alone": (1 - up_to(math.log1p(collisions), 4))
            * max(c.distinct / c.filled for c in columns),
            "but some hold plain numbers": sum(
                c.column.is_number and not (n.marked or n.is_ordinal)
                for c, n in zip(columns, names, strict=True)
            )
            / len(names),
        }

    def _leading(self, table: str) -> list[str]:
        """The columns in order, after any constants and a row number that were put before them."""
        index = self._index
        columns = index.statistics[table]
        first, *rest = [*dropwhile(lambda c: columns[c].distinct == 1, columns)] or columns
        name = index.names[table][first]
        shared = self._of_labels.get((name.label,), {})
        added = (name.numbers_rows or shared.get(_OWN_COUNTS)) and not shared.get(_ONE_COUNT)
        return rest if added and rest else [first, *rest]
