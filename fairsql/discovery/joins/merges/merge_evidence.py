"""The evidence that two tables whose identifiers share values describe the same entities."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from fairsql.core.clusters import Clusters
from fairsql.discovery.joins.identifiers import Keys, is_one_numbering, stops_early
from fairsql.discovery.joins.merges.agreement import (
    Agreement,
    are_numbered_alike,
    common_labels,
    compare,
    own_constants,
)
from fairsql.discovery.joins.merges.rival_evidence import RivalEvidence
from fairsql.discovery.joins.merges.table_links import TableLinks
from fairsql.discovery.joins.reference_evidence import luck_ruled_out
from fairsql.discovery.joins.shared_keys import Pair, mutual_overlaps
from fairsql.discovery.joins.verdicts import LIKELY, POSSIBLE, up_to
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.scoring import Evidence, Model
from fairsql.profiling.keys import Key, key_of

# Comparing every pair of hundreds of like tables is quadratic, and a few partners tell as much.
ALL_PAIRS_UP_TO = 120
_PARTNERS = 3
# Tables that share so many names are about the same things, whatever their columns are called.
_MANY_NAMES = 20
# A count that has lost rows still starts within this share of its range.
_NEAR_START = 0.05
IDENTIFYING = "each key identifies its table"
_NAMES = "they share many names"


class Reading(NamedTuple):
    """One account of two tables with the same keys. In a lookup, `key` is the child's."""

    kind: Literal["same", "lookup", "union"]
    key: Key
    other: Key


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
        self._rivalry = RivalEvidence(index, found, links, self.shared)
        self._opposed: dict[Key, set[Key]] = defaultdict(set)
        # What other tables call by different names are no parts of one table.
        called = [links.called[key.table] for key in keys if links.called[key.table]]
        is_one_thing = not any(names.isdisjoint(called[0]) for names in called)
        self._is_one_numbering = is_one_thing and is_one_numbering(index, keys)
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
                if self.agreements[pair].is_veto or self._are_of_two_periods(pair):
                    self._opposed[pair[0]].add(pair[1])
                    self._opposed[pair[1]].add(pair[0])

    def is_vetoed(self, pair: Pair) -> bool:
        """They disagree, are of two periods, or each key only counts its own table's rows."""
        if self._are_of_two_periods(pair):
            return True
        names, agreement = map(self._index.key_name, pair), self.agreements.get(pair)
        if agreement and (agreement.is_veto or agreement.showing("proves")):
            return agreement.is_veto
        if not self._index.key_name(pair[0]).is_telling and all(map(self._is_declared, pair)):
            return True
        looked_up = any(a.table in self._links.referred[b.table] for a, b in (pair, pair[::-1]))
        own_counts = looked_up or not self._is_one_numbering
        places = any(name.is_blank or (name.numbers_rows and own_counts) for name in names)
        # Where `products.maker` names `makers`, `products.code` is no second key of makers.
        is_named = any(a.table in self._links.named[b.table] for a, b in (pair, pair[::-1]))
        is_bare = all(self._index.key_name(key).is_bare for key in pair)
        return (is_named and is_bare) or (places and all(map(self._index.counts_rows, pair)))

    def _are_of_two_periods(self, pair: Pair) -> bool:
        """Even if they are about the same people, one row could not hold both years' values."""
        index, agreement = self._index, self.agreements.get(pair, Agreement({}, 0))
        apart = all(map(index.counts_rows, pair)) or bool(agreement.showing("differs", "related"))
        apart = apart and index.same_shape(pair[0].table, pair[1].table)
        return apart and any(own_constants(index, *pair).values())

    def _is_declared(self, key: Key) -> bool:
        """Whether it is a primary key in a database that would have declared a link too."""
        own = self._index.catalog.tables[key.table].primary_key
        return key.table in self._index.declaring and set(own) == set(key.columns)

    def at_least(self, pair: Pair) -> float:
        """Agreement that chance cannot explain is not outweighed by names, shapes or rivals."""
        agreement = self.agreements.get(pair)
        if not agreement or not agreement.at_least or self.is_vetoed(pair):
            return 0.0
        # Between these, agreement by the order of rows has been set aside.
        is_proven = are_numbered_alike(self._index, *pair) and agreement.showing("proves")
        return 1.0 if is_proven else agreement.at_least

    def at_most(self, pair: Pair) -> float:
        """Keys of different names are no likelier to be one than one is to refer to the other.

        Nor are tables surely one where a column differs, and little but their numbers agrees.
        """
        index, agreement = self._index, self.agreements.get(pair, Agreement({}, 0))
        if self._are_of_two_periods(pair):
            return 0.0
        if agreement.showing("proves"):
            return 1.0
        if index.key_labels(pair[0]) != index.key_labels(pair[1]):
            return self._links.bridges.get(frozenset(pair), POSSIBLE / 2)
        numbered = are_numbered_alike(index, *pair)
        is_split = index.same_shape(pair[0].table, pair[1].table) and agreement.at_least == LIKELY
        differs = agreement.showing("differs") and agreement.at_least < 1
        by_chance = agreement.only_differs and index.columns(pair[0])[0].span
        return LIKELY if by_chance or (differs and (numbered or is_split)) else 1.0

    def are_parts(self, key: Key, other: Key) -> bool:
        """Whether they are the keys of like files, with no value in common."""
        return (key, other) not in self.shared and self._index.same_shape(key.table, other.table)

    def named_alike(self, pair: Pair, model: Model) -> float:
        """The probability that the keys name the same things, whatever a row stands for."""
        bridge = self._links.bridges.get(frozenset(pair), 0)
        return max(model.probability(self._alone(pair)), bridge)

    def rivals(self, pair: Pair) -> list[Pair]:
        """The merges that exclude this one, since their third table disagrees with one of its."""
        return [
            (key, third) if self.keys.index(key) < self.keys.index(third) else (third, key)
            for key, other in (pair, pair[::-1])
            if other not in self._opposed[key]
            for third in sorted(self._opposed[other] - self._opposed[key], key=str)
            if (key, third) in self.shared
        ]

    def readings(self, pair: Pair) -> dict[Reading, Evidence]:
        """The accounts of a pair that exclude each other, its merge first. "Unrelated" is none."""
        merges = [pair, *self.rivals(pair)]
        readings = {Reading("same", *each): self.evidence(each) for each in merges}
        agreement, rivalry = self.agreements.get(pair), self._rivalry
        for child, parent in (pair, pair[::-1]):
            if siblings := self._siblings(child, parent):
                more = rivalry.of_panel(child, parent, siblings)
            elif self._may_be_short_child(child, parent, self.is_vetoed(pair)):
                more = rivalry.of_short_child(child, parent, agreement)
            else:
                continue
            readings[Reading("lookup", child, parent)] = self._alone(pair) | more
        if self._may_be_union(pair):
            readings[Reading("union", *pair)] = rivalry.of_union(*pair, agreement)
        return readings

    def _may_be_union(self, pair: Pair) -> bool:
        """Like tables, with keys that each may have made up, and rows that may not be the same."""
        index, agreement = self._index, self.agreements.get(pair, Agreement({}, 0))
        if not index.are_alike(pair[0].table, pair[1].table) or agreement.showing("proves"):
            return False
        # Row numbers that make up one count between them were given before the table was cut.
        name = index.key_name(pair[0])
        if self._are_parts and (name.numbers_rows or not (name.sure or name.is_telling)):
            return False
        is_clear = agreement.is_clear and not own_constants(index, *pair)
        return not is_clear and not self._holds_names(pair[0])

    def _holds_names(self, key: Key) -> bool:
        """Text without digits, which no one numbers rows with."""
        first, *more = self._index.columns(key)
        is_text = not more and first.column.kind == "text" and not first.span
        return is_text and not any(map(str.isdigit, first.minimum or ""))

    def _siblings(self, child: Key, parent: Key) -> list[Key]:
        """The tables that are like the child and differ from it, and have the parent's keys too."""
        if self._opposed[parent]:
            return []
        index = self._index
        alike = (key for key in self._opposed[child] if index.are_alike(key.table, child.table))
        return sorted((key for key in alike if (key, parent) in self.shared), key=str)

    def _may_be_short_child(self, child: Key, parent: Key, is_vetoed: bool) -> bool:
        """Tables that differ may be two sites, unless one has links that the other lacks."""
        if self._opposed[parent] - {child} or self._index.same_shape(child.table, parent.table):
            return False
        # A table that has the rest of the parent's keys would have repeated some of the child's.
        rest = (key for key in self.keys if (key, parent) in self.shared and key != child)
        apart = (key.table for key in rest if (key, child) not in self.shared)
        if any(self._index.same_shape(table, child.table) for table in apart):
            return False
        linking = self._rivalry.links_others(child, parent)
        linking = linking and frozenset((child, parent)) in self._links.bridges
        return self._rivalry.may_be_luck(child, parent) and (linking or not is_vetoed)

    def evidence(self, pair: Pair) -> Evidence:
        own, rivals = self._closeness(pair), [self._closeness(each) for each in self.rivals(pair)]
        return self._alone(pair) | {
            "but a rival's name is closer": any(each[0] > own[0] for each in rivals),
            "but a rival's keys fit better": any(each[1] > own[1] for each in rivals),
        }

    def _alone(self, pair: Pair) -> dict[str, float]:
        agreement = self.agreements.get(pair)
        features = self._of_names(*pair) | self._of_values(*pair)
        differs = agreement and agreement.showing("differs", "related")
        features["no other column speaks against it"] = (
            agreement.is_clear if agreement else not common_labels(self._index, *pair)
        )
        features["they differ, but no site makes up such keys"] = bool(differs) and features[_NAMES]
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
        vague = vague and not (self._holds_names(key) and self.shared[key, other] >= _MANY_NAMES)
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
            "but several keys elsewhere fit both, and may mean one each": vague
            and len(links.fitting[one] & links.fitting[two]) > 1,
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
        gaps = luck_ruled_out(index, small, large, shared, even=one_count)
        is_code = is_text and not self._holds_names(key)
        return {
            "they have the very same keys": identical,
            "one has all of the other's keys": shared == self.sizes[small],
            "they have parts of one count": self._are_parts,
            "that count is all that connects the tables": one_count and not self._taking_part,
            "their keys have the same gaps": gaps,
            "they share codes": is_code and up_to(len(first.minimum or ""), 5),
            _NAMES: is_text and not is_code and up_to(math.log(shared), 3),
            "but they share few of their keys": missing,
            "but they are unnamed numbers, and each has many that the other lacks": name.is_bare
            and not is_text
            and up_to(missing, 0.3) * (1 - gaps),
            "but they share few combinations": len(key.columns) > 1 and missing,
            "but they share hardly a key": not one_count and 1 / shared,
            "but each may count its own rows": counting and not one_count and not name.is_telling,
            "but both may be counts that lost rows, and one ends far sooner": not counting
            and not (one_count or name.is_telling)
            and self._end_apart(key, other),
            "but they are named as row numbers": name.numbers_rows and not one_count,
        }

    def _end_apart(self, *pair: Key) -> bool:
        """Whether both start about where a count does, and only one reaches the end."""
        spans = [span for key in pair if (span := self._index.columns(key)[0].span)]
        if len(spans) < len(pair) or len(pair[0].columns) > 1:
            return False
        if not all(0 <= start <= 1 + _NEAR_START * end for start, end in spans):
            return False
        return any(stops_early(self._index, key, 0, max(end for _, end in spans)) for key in pair)
