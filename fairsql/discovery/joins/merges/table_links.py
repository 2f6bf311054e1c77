"""The part that each table plays in the likely references."""

from collections import defaultdict
from collections.abc import Mapping

from fairsql.discovery.joins.identifiers import Keys
from fairsql.discovery.joins.reference_evidence import ALL_FOUND, OUTRIGHT, Reference
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.profiling.keys import Key


class TableLinks:
    """
    Attributes:
        referred: The tables that each refers to.
        named: Those of them that a column is named after.
        called: The names of the columns that refer to each table.
        fitting: The columns named as keys that fit each table, and whose own table is not known.
        bridges: How likely it is that one identifier holds the values of another.
    """

    def __init__(
        self, index: ProfileIndex, keys: Keys, references: Mapping[Key, list[Reference]]
    ) -> None:
        self.bridges: dict[frozenset[Key], float] = {}
        self.referred: dict[str, set[str]] = defaultdict(set)
        self.called: dict[str, set[str]] = defaultdict(set)
        self.named: dict[str, set[str]] = defaultdict(set)
        self.fitting: dict[str, set[Key]] = defaultdict(set)
        parts: dict[object, list[str]] = defaultdict(list)
        for table in index.tables:
            parts[index.subjects[table], frozenset(index.labels[table])].append(table)
        between: dict[frozenset[str], list[Reference]] = defaultdict(list)
        for key, (best, *rivals) in references.items():
            labels, table = index.key_labels(best.target), best.target.table
            others = [each for each in rivals if index.key_labels(each.target) != labels]
            # A bare `id` fits any table that has one, and so tells none from another.
            if keys.identifies(key) or index.key_name(key).is_bare or table == key.table:
                continue
            if best.probability(others) >= LIKELY:
                for part in parts[index.subjects[table], frozenset(index.labels[table])]:
                    self.referred[key.table].add(part)
                    self.called[part].add("".join(index.key_labels(key)))
                between[frozenset((key.table, table))].append(best)
                if best.evidence.get(OUTRIGHT):
                    self.named[key.table].add(table)
            elif index.key_name(key).sure:
                for each in (each for each in (best, *rivals) if each.evidence.get(ALL_FOUND)):
                    self.fitting[each.target.table].add(key)
        self.share_taking_part = sum(map(self.takes_part, index.tables)) / len(index.tables)
        for key in filter(keys.identifies, references):
            best, *rivals = references[key]
            labels = index.key_labels(best.target)
            # A lookup by another column is a rival explanation of how the two tables belong.
            others = [each for each in rivals if index.key_labels(each.target) != labels]
            likely = best.probability(others + between[frozenset((key.table, best.target.table))])
            if likely >= POSSIBLE and keys.identifies(best.target):
                files = _with_like_files(index, keys, best.target)
                for ends in (frozenset((key, file)) for file in files if file != key):
                    self.bridges[ends] = max(self.bridges.get(ends, 0), likely)

    def takes_part(self, table: str) -> bool:
        return bool(self.referred[table] or self.called[table])


def _with_like_files(index: ProfileIndex, keys: Keys, target: Key) -> list[Key]:
    """The key, and that of each table that may hold more of the same entities."""
    labels = index.key_labels(target)
    others = () if index.counts_rows(target) else keys.identifiers.values()
    like = (key for key in others if key != target and index.key_labels(key) == labels)
    return [target, *(key for key in like if index.same_shape(key.table, target.table))]
