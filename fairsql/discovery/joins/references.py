"""Columns that refer to keys: a clue in the name, borne out by the values."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fairsql.discovery.joins.identifiers import Identifier
from fairsql.discovery.joins.join_evidence import SAME_NAMES, Clue, Clues
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.profiling.key_forms import key_forms
from fairsql.profiling.keys import Key, KeyForm, key_of
from fairsql.profiling.overlap import Shared, shared_values


@dataclass(frozen=True, eq=False)
class Reference:
    """`found` is the number of the key's distinct values that each target has, if it has any."""

    key: Key
    found: Mapping[Key, int]
    clue: Clue


class Overlaps:
    """Counts of shared values, asked for in batches and remembered."""

    def __init__(self, index: ProfileIndex) -> None:
        self._index = index
        self._counted: dict[Key, set[Key]] = defaultdict(set)
        self.shared: Shared = {}

    def count(self, questions: Iterable[tuple[Key, Sequence[Key]]]) -> None:
        """Count what each key shares with its targets, and what those share with each other."""
        batches: dict[tuple[tuple[Key, ...], tuple[KeyForm, ...]], list[Key]] = defaultdict(list)
        for key, targets in questions:
            if not self._counted[key].issuperset(targets):
                batches[tuple(targets), key_forms(self._index, [key, *targets])].append(key)
                self._counted[key].update(targets)
        for (targets, forms), keys in batches.items():
            self.shared |= shared_values(self._index, targets, forms, keys)

    def found(self, key: Key, targets: Iterable[Key]) -> dict[Key, int]:
        return {t: self.shared[key, t] for t in targets if (key, t) in self.shared}

    def reach(self, found: Mapping[Key, int]) -> int:
        """How many values the targets have between them at least, as pieces of one table would."""
        disjoint: list[Key] = []
        for target in sorted(found, key=found.__getitem__, reverse=True):
            if not any((target, other) in self.shared for other in disjoint):
                disjoint.append(target)
        return sum(found[target] for target in disjoint)


def named_references(
    index: ProfileIndex, identifiers: Mapping[str, Identifier], overlaps: Overlaps
) -> list[Reference]:
    """For each column, the targets of the strongest clue that enough of its values bear out."""
    clues = Clues(index, identifiers)
    open_ = {
        key_of(column): clues.of_column(column)
        for columns in index.statistics.values()
        for column in columns.values()
    }
    composites: dict[Key, list[Key]] = defaultdict(list)
    for table in index.tables:
        for key, target in clues.of_table(table):
            composites[key].append(target)
    index.count(composites)
    open_ |= {key: iter([(SAME_NAMES, targets)]) for key, targets in composites.items()}

    references = []
    while tried := {key: best for key, rest in open_.items() if (best := next(rest, None))}:
        overlaps.count((key, targets) for key, (_, targets) in tried.items())
        open_ = {key: open_[key] for key in tried}
        for key, (clue, targets) in tried.items():
            found = overlaps.found(key, targets)
            if found and overlaps.reach(found) >= clue.least_overlap * index.distinct(key):
                references.append(Reference(key, found, clue))
                del open_[key]
    return references
