"""The evidence that two tables whose identifiers share values describe the same entities."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.agreement import Agreement, common_labels, compare
from fairsql.discovery.joins.identifiers import Keys, is_one_numbering
from fairsql.discovery.joins.reference_evidence import Reference, luck_ruled_out
from fairsql.discovery.joins.shared_keys import Pair, mutual_overlaps
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE, up_to
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.scoring import Evidence
from fairsql.profiling.keys import Key, key_of

# Comparing every pair of hundreds of like tables is quadratic, and a few partners tell as much.
ALL_PAIRS_UP_TO = 120
_PARTNERS = 3
IDENTIFYING = "each key identifies its table"
_NAMES = "they share many names"


class TableLinks:
    """The part that each table plays in the likely references.

    Attributes:
        bridges: How likely it is that one identifier holds the values of another.
    """

    def __init__(
        self, index: ProfileIndex, keys: Keys, references: Mapping[Key, list[Reference]]
    ) -> None:
        self.bridges: dict[frozenset[Key], float] = {}
        self.referred: dict[str, set[str]] = defaultdict(set)
        self.called: dict[str, set[str]] = defaultdict(set)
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
        for key in filter(keys.identifies, references):
            best, *rivals = references[key]
            labels, ends = index.key_labels(best.target), frozenset((key, best.target))
            # A lookup by another column is a rival explanation of how the two tables belong.
            others = [each for each in rivals if index.key_labels(each.target) != labels]
            likely = best.probability(others + between[frozenset((key.table, best.target.table))])
            if likely >= POSSIBLE and keys.identifies(best.target):
                self.bridges[ends] = max(self.bridges.get(ends, 0), likely)

    def takes_part(self, table: str) -> bool:
        return bool(self.referred[table] or self.called[table])


def key_families(
    index: ProfileIndex, keys: Keys, links: TableLinks, stated: Iterable[Pair], infer: bool
) -> list[list[Key]]:
    """The identifiers whose values are worth comparing: of one name, or pointing at each other."""
    identifiers = [keys.identifiers[table] for table in index.tables if table in keys.identifiers]
    families = Clusters(identifiers, stated)
    namesakes: dict[object, list[Key]] = defaultdict(list)
    for key in identifiers if infer else ():
        namesakes[index.key_labels(key)].append(key)
    for group in namesakes.values():
        # Many tables in a web of foreign keys are compared only with those of like name or shape.
        many = math.comb(len(group), 2) > ALL_PAIRS_UP_TO and index.key_name(group[0]).is_bare
        apart = many and sum(not links.takes_part(key.table) for key in group) <= len(group) / 2
        alike: dict[object, list[Key]] = defaultdict(list)
        for key in group:
            traits = index.subjects[key.table][:1], frozenset(index.labels[key.table])
            for trait in traits if apart else (None,):
                alike[trait].append(key)
        for pair in (pair for some in alike.values() for pair in pairwise(some)):
            families.merge(*pair)
    for one, other in links.bridges:
        families.merge(one, other)
    return [family for family in families.groups() if len(family) > 1]


class Family:
    """Identifiers that may name the same entities.

    Attributes:
        pairs: Those that share values, the most alike first.
        agreements: What the other columns showed, for the pairs on which they were compared.
        untested: Pairs with other columns in common, which were too many to compare.
    """

    def __init__(
        self, index: ProfileIndex, found: Keys, links: TableLinks, keys: Sequence[Key]
    ) -> None:
        self._index, self._found, self._links, self.keys = index, found, links, keys
        self.forms, self.shared = mutual_overlaps(index, keys)
        self.sizes = sizes = {key: index.distinct(key) for key in keys}
        pairs = [
            (a, b) for at, a in enumerate(keys) for b in keys[at + 1 :] if (a, b) in self.shared
        ]
        self.pairs = sorted(pairs, key=lambda p: -self.shared[p] / max(sizes[p[0]], sizes[p[1]]))
        self.agreements: dict[Pair, Agreement] = {}
        self.untested: set[Pair] = set()
        self._opposed: dict[Key, set[Key]] = defaultdict(set)
        self._is_one_numbering = is_one_numbering(index, keys)
        self._are_parts = self._is_one_numbering and not all(map(index.counts_rows, keys))
        labels = {index.key_name(key).label for key in keys}
        self._passed_over = {
            label: sum(
                c.is_unique and not found.identifies(key_of(c))
                for c in index.holders.get(label, ())
            )
            for label in labels
        }
        self._taking_part = sum(links.takes_part(key.table) for key in keys)

    def compare(self, is_worth_it: Callable[[Pair], bool]) -> None:
        comparable = [pair for pair in self.pairs if common_labels(self._index, *pair)]
        partners: Counter[Key] = Counter()
        for pair in comparable:
            if len(comparable) > ALL_PAIRS_UP_TO and min(partners[k] for k in pair) >= _PARTNERS:
                self.untested.add(pair)
            elif is_worth_it(pair):
                self.agreements[pair] = compare(self._index, *pair, self.forms, self.shared[pair])
                partners.update(pair)
                if self.agreements[pair].is_veto:
                    self._opposed[pair[0]].add(pair[1])
                    self._opposed[pair[1]].add(pair[0])

    def is_vetoed(self, pair: Pair) -> bool:
        """Their other columns disagree, or each is only its own table's count of its rows."""
        names, agreement = map(self._index.key_name, pair), self.agreements.get(pair)
        if agreement and (agreement.is_veto or agreement.showing("proves")):
            return agreement.is_veto
        if not self._index.key_name(pair[0]).is_telling and all(map(self._is_declared, pair)):
            return True
        looked_up = any(a.table in self._links.referred[b.table] for a, b in (pair, pair[::-1]))
        own_counts = looked_up or not self._is_one_numbering
        places = any(name.is_blank or (name.numbers_rows and own_counts) for name in names)
        return places and all(map(self._index.counts_rows, pair))

    def _is_declared(self, key: Key) -> bool:
        """Whether it is a primary key in a database that would have declared a link too."""
        own = self._index.catalog.tables[key.table].primary_key
        return key.table in self._index.declaring and set(own) == set(key.columns)

    def at_least(self, pair: Pair) -> float:
        """Agreement that chance cannot explain is not outweighed by names, shapes or rivals."""
        agreement = self.agreements.get(pair)
        return agreement.at_least if agreement and not self.is_vetoed(pair) else 0.0

    def at_most(self, pair: Pair) -> float:
        """Keys of different names are no likelier to be one than one is to refer to the other."""
        agreement = self.agreements.get(pair)
        same = self._index.key_labels(pair[0]) == self._index.key_labels(pair[1])
        proven = agreement and agreement.showing("proves")
        return 1.0 if same or proven else self._links.bridges.get(frozenset(pair), POSSIBLE / 2)

    def rivals(self, pair: Pair) -> list[Pair]:
        """The merges that exclude this one, since their third table disagrees with one of its."""
        return [
            (key, third) if self.keys.index(key) < self.keys.index(third) else (third, key)
            for key, other in (pair, pair[::-1])
            if other not in self._opposed[key]
            for third in sorted(self._opposed[other] - self._opposed[key], key=str)
            if (key, third) in self.shared
        ]

    def evidence(self, pair: Pair) -> Evidence:
        agreement = self.agreements.get(pair)
        own, rivals = self._closeness(pair), [self._closeness(each) for each in self.rivals(pair)]
        features = self._of_names(*pair) | self._of_values(*pair)
        differs = agreement and agreement.showing("differs", "related")
        features["no other column speaks against it"] = (
            agreement.is_clear if agreement else not common_labels(self._index, *pair)
        )
        features["they differ, but no site makes up such keys"] = bool(differs) and features[_NAMES]
        features["but a rival's name is closer"] = any(each[0] > own[0] for each in rivals)
        features["but a rival's keys fit better"] = any(each[1] > own[1] for each in rivals)
        return features | agreement.evidence if agreement else features

    def _closeness(self, pair: Pair) -> tuple[int, int]:
        """Tables of one site have like names, or the very same keys, or at least no others."""
        whole = sum(self.shared[pair] == self.sizes[key] for key in pair)
        return self._index.affinity(pair[0].table, pair[1].table), whole

    def _of_names(self, key: Key, other: Key) -> dict[str, float]:
        index, links, one, two = self._index, self._links, key.table, other.table
        name, same = index.key_name(key), index.key_labels(key) == index.key_labels(other)
        composite, bridge = len(key.columns) > 1, links.bridges.get(frozenset((key, other)), 0)
        # Such a name does not say what it counts, so the tables' parts must.
        spans = [
            (index.columns(each)[0].span or (-1, -1), self.sizes[each]) for each in (key, other)
        ]
        dense = not composite and all(0 <= low <= high <= 2 * n for (low, high), n in spans)
        counts = name.is_bare or name.numbers_rows or dense
        vague = not same or (counts and not name.is_telling and not self._are_parts)
        called, also_called = links.called[one], links.called[two]
        subjects = index.subjects
        return {
            "their keys have one telling name": same and name.is_telling,
            "their keys have one bare name": same and name.is_bare,
            "their keys have one plain name": same and not name.marked and not composite,
            "their keys have the same columns": composite,
            "one key refers to the other": bridge,
            "but it is unsure that keys of different names are one": not same
            and up_to(-math.log(bridge or 0.01), 2),
            IDENTIFYING: min(self._found.probabilities[k] for k in (key, other)),
            "the tables have one name": subjects[one] == subjects[two]
            and len("".join(subjects[one])) > 1,
            "the tables' names share a word": bool(index.affinity(one, two)),
            "but the tables have the same shape": index.same_shape(one, two)
            and not self._is_one_numbering,
            "but one looks the other up": vague
            and (one in links.referred[two] or two in links.referred[one]),
            "but other tables call them by different names": vague
            and bool(called and also_called and called.isdisjoint(also_called)),
            "but each has its own part in the foreign keys": vague
            and links.takes_part(one)
            and links.takes_part(two),
            "but several tables have such a key of their own": vague
            and up_to(self._taking_part - 1, 2),
            "but other tables have that column and another identifier": vague
            and not name.is_bare
            and up_to(self._passed_over[name.label], 2),
            "but both only link other tables": composite
            and min(len(links.referred[one]), len(links.referred[two])) > 1,
        }

    def _of_values(self, key: Key, other: Key) -> dict[str, float]:
        index, shared = self._index, self.shared[key, other]
        small, large = sorted((key, other), key=self.sizes.__getitem__)
        name, first = index.key_name(key), index.columns(key)[0]
        identical, one_count = shared == self.sizes[large], self._is_one_numbering
        counting = index.counts_rows(key) and index.counts_rows(other)
        missing = 0 if one_count else 1 - shared / self.sizes[small]
        is_text = len(key.columns) == 1 and first.column.kind == "text" and not first.span
        is_code = is_text and any(map(str.isdigit, first.minimum or ""))
        return {
            "they have the very same keys": identical,
            "one has all of the other's keys": shared == self.sizes[small],
            "they have parts of one count": self._are_parts,
            "that count is all that connects the tables": one_count and not self._taking_part,
            "their keys have the same gaps": luck_ruled_out(
                index, small, large, shared, even=one_count
            ),
            "they share codes": is_code and up_to(len(first.minimum or ""), 5),
            _NAMES: is_text and not is_code and up_to(math.log(shared), 3),
            "but they share few of their keys": missing,
            "but they share few combinations": len(key.columns) > 1 and missing,
            "but they share hardly a key": not one_count and 1 / shared,
            "but each may count its own rows": counting and not one_count and not name.is_telling,
            "but they are named as row numbers": name.numbers_rows and not one_count,
        }
