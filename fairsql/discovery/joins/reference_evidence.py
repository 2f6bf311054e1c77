"""The evidence that a column refers to a key, and the rival keys of each column."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import get_args

from fairsql.discovery.joins.composites import grid
from fairsql.discovery.joins.identifiers import Keys, is_accident, names_its_table_in_part
from fairsql.discovery.joins.references import possible_references, subjects_of
from fairsql.discovery.joins.shared_keys import Pair, SharedValues
from fairsql.discovery.joins.verdicts import LIKELY, up_to
from fairsql.discovery.names.key_names import Mention, holds_people, mention, names_head
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.scoring import Evidence, Model, shares
from fairsql.profiling.keys import Key
from fairsql.profiling.statistics import ColumnStatistics

OUTRIGHT = "it has the name of the key or of its table"
ONLY_BY_VALUES = "but only its values speak for it"
ALL_FOUND = "all of its values are found"
_ENDS_ALIKE = "it skips values, and ends where the key does"
_COVERS = "it runs from one end of the key to the other"
_LONG_TEXTS = "it shares many long texts with the key"
_SUBSET = "it is an identifier, and all of its values are among another's scattered ones"
_KEEPS_TO_GAPS = "it repeats, and keeps to the key's scattered values"
_A_ROLE = "it is named as a person's role"
_SOME_MISSING = "but some of its values are not found"
_IN_ANY_COUNT = "but any count of rows would hold its values"
_HALF_NAMED = "but it holds small numbers, and only a word of its name is like the table's"
_MISSING_AS_BY_CHANCE = "but values are missing, as many as chance would miss"
# Small whole numbers with no name to vouch for them stay at log-odds that only advice mentions.
_BY_COUNT_AT_MOST = -1.5
# With both ends in common, or half a name, they are never sure, so that a job stops and asks.
_UNSURE_AT_MOST = 1.0
# Two counters can have the same gaps, but so has a subtype, which no weight may dismiss unasked.
_OPEN_AT_LEAST = -1.0
# On the scale of `luck_ruled_out`, a chance of about one in a billion.
_BEYOND_LUCK = 0.77
# A count that has lost a few rows has more of its range than this.
_SKIPPING = 0.9
# An export may lack a few of the rows that others refer to.
_NEARLY_ALL = 0.98
# Scales, months and small categories have up to so many values, and may end anywhere.
_FEW_VALUES = 12
# Of hundreds of tables that a column may refer to, a few tell as much as all.
_RIVALS_COMPARED = 20
_WITHIN = "count(CASE WHEN TRY_CAST($value AS BIGINT) BETWEEN $low AND $high THEN 1 END)"


@dataclass(frozen=True, eq=False)
class Reference:
    """A key that a column may refer to, as the model judges it.

    `reason` is set where something other than its evidence decided.
    """

    key: Key
    target: Key
    log_odds: float
    evidence: Evidence
    reason: str = ""

    def probability(self, rivals: "list[Reference]") -> float:
        return shares([self.log_odds, *(each.log_odds for each in rivals if each is not self)])[0]


def judge_references(
    candidates: Mapping[Key, Mapping[Key, Evidence]], model: Model
) -> dict[Key, list[Reference]]:
    """Each column's rivals, the likeliest first."""

    def log_odds(evidence: Evidence) -> float:
        most = math.inf
        in_any_count = evidence.get(_IN_ANY_COUNT) and not (
            evidence.get(ALL_FOUND) and evidence.get(_KEEPS_TO_GAPS, 0) >= _BEYOND_LUCK
        )
        if in_any_count or any(map(evidence.get, (_HALF_NAMED, _MISSING_AS_BY_CHANCE))):
            most = _UNSURE_AT_MOST
        if evidence.get(_A_ROLE) and evidence.get(_SOME_MISSING) == 1:
            # A `creator` of which a fifth are missing may well be in a table that is not here.
            most = _UNSURE_AT_MOST
        if in_any_count and not any(map(evidence.get, (_ENDS_ALIKE, _COVERS))):
            most = _BY_COUNT_AT_MOST
        least = _OPEN_AT_LEAST if evidence.get(_SUBSET) else -math.inf
        return min(max(model.log_odds(evidence), least), most)

    return {
        key: sorted(
            (Reference(key, t, log_odds(each), each) for t, each in rivals.items()),
            key=lambda reference: -reference.log_odds,
        )
        for key, rivals in candidates.items()
    }


def reference_candidates(index: ProfileIndex, keys: Keys) -> dict[Key, dict[Key, Evidence]]:
    found = _with_parts_as_one(index, possible_references(index, keys))
    evidence = _ReferenceEvidence(index, keys, found)
    return {k: {t: evidence.of(k, t) for t in targets} for k, targets in evidence.targets.items()}


def _with_parts_as_one(
    index: ProfileIndex, found: Mapping[Pair, SharedValues]
) -> dict[Pair, SharedValues]:
    """Where a table is cut into files, the fullest stands for all, with what they have together."""
    groups: dict[object, list[Pair]] = defaultdict(list)
    shapes = {table: frozenset(labels) for table, labels in index.labels.items()}
    firsts: dict[object, dict[frozenset[str], str]] = defaultdict(dict)
    for key, target in found:
        labels, shape = index.key_labels(target), shapes[target.table]
        seen = firsts[key, labels]
        if shape not in seen:
            # A test file lacks the label, and is a part all the same.
            earlier = islice(seen.values(), _RIVALS_COMPARED)
            like = (table for table in earlier if index.same_shape(table, target.table))
            seen[shape] = next(like, target.table)
        groups[key, labels, seen[shape]].append((key, target))
    kept: dict[Pair, SharedValues] = {}
    for pairs in groups.values():
        best = max(pairs, key=lambda pair: found[pair].found)
        total, size = sum(found[pair].found for pair in pairs), found[best].size
        whole = {best: SharedValues(total, size, found[best].forms)}
        kept |= whole if total <= size else {pair: found[pair] for pair in pairs}
    return kept


def luck_ruled_out(
    index: ProfileIndex, key: Key, target: Key, found: int, *, even: bool = False
) -> float:
    """How unlikely it is that so many whole numbers would miss the target's gaps, from 0 to 1.

    With `even`, the target's values are taken to be spread evenly, which spares a count.
    """
    (own, *more), other = index.columns(key), index.columns(target)[0]
    if more or not own.span or not other.span or other.distinct > other.span[1] - other.span[0]:
        return 0.0
    (low, high), (start, end), share = own.span, other.span, min(found / own.distinct, 1)

    overall = other.distinct / (end - start + 1)
    if _surprise(own.distinct, share, overall) < 1 or max(-low, high) >= 2**63:
        return 0.0
    # The target may be dense just where the values are, and any list of round numbers has others.
    within = (
        overall * (high - low + 1) if even else index.figure(other, _WITHIN, low=low, high=high)
    )
    step = 5 if low % 5 == high % 5 == start % 5 == end % 5 == 0 else 1
    return up_to(
        math.log1p(_surprise(own.distinct, share, max(within, found) * step / (high - low + step))),
        4,
    )


def _unusual(key: ColumnStatistics) -> float:
    """How far its whole numbers lie from those of a count, from 0 to 1."""
    start, end = key.span or (0, 0)
    return up_to(math.log1p(max(start - 1, 0) / (end - start + 1)), 3)


def _surprise(trials: int, share: float, chance: float) -> float:
    """Minus the log of the probability that chance gives so large a share, by Chernoff's bound."""
    if chance >= share:
        return 0.0
    missed = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0
    return trials * (share * math.log(share / chance) + missed)


class _ReferenceEvidence:
    def __init__(self, index: ProfileIndex, keys: Keys, found: Mapping[Pair, SharedValues]) -> None:
        self._index, self._keys, self._found = index, keys, found
        self.targets: dict[Key, list[Key]] = defaultdict(list)
        self._subjects = {"".join(subject) for subject in index.subjects.values()}
        # The columns that name a table outright and find their values in it.
        self._naming: dict[str, set[Key]] = defaultdict(set)
        self._linked: dict[str, set[Key]] = defaultdict(set)
        for (key, target), overlap in found.items():
            self.targets[key].append(target)
            name = index.key_name(key)
            named = name.is_telling and name.label == index.key_name(target).label
            if overlap.share >= LIKELY and (named or self._mention(key, target) == "whole"):
                self._naming[target.table].add(key)
                self._linked[key.table].add(key)
        self._named_by = {t: {key.table for key in keys} for t, keys in self._naming.items()}

    def of(self, key: Key, target: Key) -> Evidence:
        index, overlap = self._index, self._found[key, target]
        own, referred = key.table, target.table
        missing, repeats = 1 - overlap.share, index.repeats(target)
        is_self, shaped = own == referred, index.same_shape(own, referred)
        alike = [
            t.table
            for t in self.targets[key][:_RIVALS_COMPARED]
            if index.same_shape(t.table, referred)
        ]
        closest = max((index.affinity(own, table) for table in alike), default=0)
        features = {
            ALL_FOUND: not missing,
            _SOME_MISSING: up_to(missing, 0.2),
            "but most of its values are not found": up_to(missing - 0.4, 0.6),
            "the key identifies its table": self._keys.probabilities[target],
            "but the key repeats": bool(repeats),
            "but the key is unique by accident": is_accident(index, target),
            "but the tables have the same shape": shaped and not is_self,
            "but a table of a more similar name has that key": index.affinity(own, referred)
            < closest,
            "it has many values": up_to(math.log(overlap.found), 5),
        }
        more = self._of_composite if len(key.columns) > 1 else self._of_column
        return features | more(key, target, overlap)

    def _mention(self, key: Key, target: Key) -> str | None:
        name, own = self._index.key_name(key), self._index.subjects[target.table]
        stem = name.stem
        # Where no table is called `users`, `user_id` names `wp_users` as plainly as it can.
        if name.marked and "".join(stem) not in self._subjects and names_head(stem, own):
            return "whole"
        said = [mention(stem, subject) for subject in subjects_of(self._index, target)]
        return next((way for way in get_args(Mention) if way in said), None)

    def _plainness(self, key: Key, target: Key) -> int:
        said = mention(self._index.key_name(key).stem, self._index.subjects[target.table])
        return (said == "whole") + (self._mention(key, target) in ("whole", "with a role"))

    def _of_column(self, key: Key, target: Key, overlap: SharedValues) -> dict[str, float]:
        index, keys = self._index, self._keys
        name, wanted = index.key_name(key), index.key_name(target)
        same, is_self = name.label == wanted.label, key.table == target.table
        said = None if same else self._mention(key, target)
        table_said = mention(name.stem, index.subjects[target.table])
        outright = (same and name.is_telling) or said == "whole"
        to_people = name.is_role and any(map(holds_people, subjects_of(index, target)))
        is_link = (is_self and name.is_superior) or to_people
        hinted = said or is_link
        elsewhere = key in self._linked[key.table] or "".join(name.stem) in self._subjects
        common = index.varying_in_common(key.table, target.table)
        common = common - {index.key_name(each).label for each in self._linked[key.table] - {key}}
        is_own, number = keys.identifies(key), index.columns(key)[0].span is not None
        is_repeated = any(each.repeats for each in index.holders[name.label][:_RIVALS_COMPARED])
        is_known = index.names_its_table(key) or bool(self._linked[key.table]) or is_repeated
        unusual = _unusual(index.columns(target)[0])
        luck = 1 - luck_ruled_out(index, key, target, overlap.found)
        is_low = number and 0 <= (index.columns(target)[0].span or (-1,))[0] < index.distinct(
            target
        )
        subject = index.subjects[target.table]
        is_head = said == "in part" and names_head(name.stem, subject)
        is_faint = said in ("in part", "by its initial") and not (is_link or is_head)
        # `order_item_id` is no key of `orders`, nor `customer_id` one of `customer_orders`.
        is_half = (said == "among other words" and not (is_link or name.has_inner_mark)) or (
            is_faint and max(len(name.stem), len(subject)) > 1
        )
        tables = {key.table, *(each.table for each in self.targets[key][:_RIVALS_COMPARED])}
        values = self._of_values(key, target, overlap, outright or same or is_link)
        names = {
            "it has the name of a unique column": same and not name.marked,
            "it has the name of a table's only likely key": same
            and not name.marked
            and keys.probabilities[target],
            "it has the key's bare name": same and name.marked and not name.is_telling,
            "it is named after the table": table_said == "whole",
            OUTRIGHT: outright,
            "it is named after the table, with a role": said == "with a role",
            "it is named as the table's key, with a role": said == "with a role" and name.marked,
            "its name has the table's in it": said == "among other words",
            "its own table is named after that table": not (outright or same or is_self)
            and mention(index.subjects[key.table], index.subjects[target.table])
            in ("with a role", "among other words"),
            "its name has the key's in it": not (same or said or wanted.marked or number)
            and any(mention(name.stem, (word,)) in get_args(Mention)[:3] for word in wanted.stem),
            "it shortens the table's name": said == "in part"
            and name.marked
            and len(name.stem) == 1,
            "it is named after the last word of the table's name": is_head,
            "it is named like the table": said == "in part" or (same and table_said == "in part"),
            "it is named by the table's initial": said == "by its initial" and name.marked,
            "but its name is as much like another table's": is_faint
            and number
            and sum(bool(mention(name.stem, s)) for s in {index.subjects[t] for t in tables}) > 1,
            _HALF_NAMED: is_low and is_half and luck,
            "but it holds small numbers, and is named as the key of something else": is_low
            and name.is_telling
            and wanted.is_telling
            and not (same or is_link or is_head or said in ("whole", "with a role"))
            and not mention(name.stem, wanted.stem)
            and luck,
            "but it holds small numbers, and neither names the table nor is named as a key": is_low
            and bool(hinted)
            and not (outright or name.marked),
            "it is named as a link within its table": is_self and name.is_superior,
            _A_ROLE: to_people and not (outright or is_self),
            "it is named as a foreign key": name.is_telling and name.sure and not outright,
            "but it is named as a measure": name.is_measure and number and not same,
            "but it is named in the plural": name.plural
            and number
            and not (same or name.sure)
            and 1 - unusual,
            "but it is named as a period": name.is_ordinal and not (same or outright),
            "but it is named after another table": elsewhere and not outright,
            "but it is named after another table, and this one lacks some of its values": elsewhere
            and not (outright or same)
            and up_to(1 - overlap.share, 0.1),
            "but it names another table more plainly": any(
                self._plainness(key, each) > self._plainness(key, target)
                for each in self.targets[key][:_RIVALS_COMPARED]
            ),
            "but it is named after its own table": index.names_its_table(key),
            "but it is a bare id that does not repeat": name.is_bare and not index.repeats(key),
            "but it is its own table's identifier": is_own
            and number
            and not outright
            and (is_known or luck),
            "but it is an identifier that other tables refer to": is_own
            and not outright
            and bool(self._naming[key.table]),
            "but it would refer to its own table": is_self and not name.is_superior,
            "but the key is named as a row number": wanted.numbers_rows,
            "but the key is another table's": target in self._linked[target.table]
            and not keys.identifies(target),
            "but the tables share other columns": same
            and not name.marked
            and up_to(len(common) - 1, 2),
            "but it is a plain number of that name": same and not name.marked and number,
            "but it is a measure that like tables have": same
            and not name.marked
            and number
            and len(common) > 1,
            "but another of its table's columns names that table": not (outright or same)
            and key.table in self._named_by.get(target.table, ())
            and 1 - max(unusual, values.get(_LONG_TEXTS, 0)),
            "but it is as unique as the key, whose table links others": not index.repeats(key)
            and overlap.found == index.distinct(target)
            and bool(self._linked[target.table] - {target})
            and not self._linked[key.table] - {key},
            "nothing else names that table": not (outright or same or is_self)
            and not self._naming[target.table],
            "its table has no other link": not (
                outright or is_self or self._linked[key.table] or self._naming[key.table]
            ),
            "neither table has another link": not (outright or same or is_self)
            and not any(self._linked[t] or self._naming[t] for t in (key.table, target.table)),
            "but values are missing, and no name vouches for it": not (outright or same)
            and up_to(1 - overlap.share, 0.3),
            _MISSING_AS_BY_CHANCE: not (outright or same or is_link or is_head)
            and said != "with a role"
            and number
            and overlap.share < _NEARLY_ALL
            and luck,
            _KEEPS_TO_GAPS: not (outright or same)
            and not elsewhere
            and index.repeats(key) > 0
            and overlap.share >= _NEARLY_ALL
            and 1 - luck,
            _SUBSET: is_own
            and keys.identifies(target)
            and not (outright or same or name.is_bare)
            and overlap.share == 1
            and not luck,
            ONLY_BY_VALUES: not (same or hinted),
            "but it is not named as a key at all": not (same or hinted or name.marked) and number,
            _IN_ANY_COUNT: is_low and not (same or hinted) and (luck > 0 or overlap.share < 1),
        }
        return names | values

    def _of_values(
        self, key: Key, ref: Key, overlap: SharedValues, named: bool
    ) -> dict[str, float]:
        (column,), (target,) = self._index.columns(key), self._index.columns(ref)
        features: dict[str, float] = {
            "it uses most of the key's values": min(overlap.found / target.distinct, 1),
            "but it has hardly any values": not named and 1 / overlap.size,
            "but it may hold fractions": column.column.kind == "real" and not named,
            "but it holds dates": column.column.kind == "date",
            "but the types differ": column.column.is_number != target.column.is_number,
        }
        if column.span is None or target.span is None:
            length = min(len(target.minimum or ""), len(target.maximum or ""))
            codes = column.column.kind == "text" and up_to(length - 1, 2)
            many = up_to(math.log(overlap.found), 2)
            return features | {
                "its values are the key's codes": codes * many * overlap.share,
                _LONG_TEXTS: codes and up_to(length - 4, 8) * up_to(math.log(overlap.found), 3),
            }
        (low, high), (start, end) = column.span, target.span
        reach = max(min(high, end) - max(low, start) + 1, 1) / (end - start + 1)
        unusual, name = _unusual(target), self._index.key_name(key)
        # `gender_concept_id` may well use only a few neighbours among all the concepts.
        has_role = name.sure and self._mention(key, ref) == "with a role"
        part = not (named or has_role) and up_to(-math.log(reach) * overlap.size, 12)
        # The last of so many values drawn from the key falls within about a step of its end.
        step, skips = (
            (high - low) / max(overlap.size - 1, 1),
            overlap.size <= _SKIPPING * (high - low + 1),
        )
        ends_alike = skips and overlap.share == 1 and max(end - high, low - start) < 2 * step - 2
        # A measure or a category seldom has the same largest value as a count of many rows.
        covers = (
            overlap.share == 1
            and max(end - high, low - start) < 3 * step - 2
            and not (named or name.is_ordinal or self._keys.identifies(key))
            and key not in self._linked[key.table]
            and column.repeats > 0
            and up_to(math.log(overlap.size / _FEW_VALUES), 2)
        )
        return features | {
            _COVERS: covers,
            "it is named as a key, and runs from one end of the key to the other": name.is_telling
            and covers,
            "its values follow the gaps in the key": luck_ruled_out(
                self._index, key, ref, overlap.found
            ),
            "its values are in the key's unusual range": unusual * overlap.share,
            "its values span the key's range": not named and reach,
            _ENDS_ALIKE: ends_alike
            and not named
            and name.sure
            and self._keys.identifies(key)
            and not self._naming[key.table]
            and self._index.counts_rows(ref)
            and up_to(math.log(overlap.size), 3),
            "but its values keep to a part of the key's range": part * (1 - unusual * name.sure),
            "but it counts its own rows": self._index.counts_rows(key) and not named,
        }

    def _tables_with(self, label: str) -> set[str]:
        return {column.table for column in self._index.holders[label][:_RIVALS_COMPARED]}

    def _of_composite(self, key: Key, target: Key, overlap: SharedValues) -> dict[str, float]:
        index = self._index
        names = [index.name(column) for column in index.columns(target)]
        parts = [Key(target.table, (column,)) for column in target.columns]
        is_home = names_its_table_in_part(index, target)
        holders = set.intersection(*(self._tables_with(name.label) for name in names))
        chance = index.distinct(target) / grid(index.columns(target))
        surprise = _surprise(overlap.size, overlap.share, chance)
        return {
            "they are named as the key's columns": 1,
            "they have the very names of the key": index.key_labels(key)
            == index.key_labels(target),
            "they are named as keys or periods": all(n.marked or n.is_ordinal for n in names),
            "they use most of the key's values": min(overlap.found / index.distinct(target), 1),
            "but some of their values are not found": up_to(1 - overlap.share, 0.3),
            "they match combinations that chance would not": up_to(math.log1p(surprise), 4),
            "all of their combinations are found, in many rows each": overlap.share == 1
            and up_to(math.log(index.filled(key) / overlap.size), 1),
            "the key's table is the home of one of them": is_home,
            "but the key's table is the home of none of them": all(
                part in self._linked[target.table] or not name.marked or name.is_ordinal
                for part, name in zip(parts, names, strict=True)
            )
            and not self._linked[target.table].isdisjoint(parts),
            "but many tables have those columns, and it is the home of none": not is_home
            and up_to(len(holders) - 2, 2),
            "but the key links other tables": len(self._linked[target.table] & {*parts})
            / len(parts),
            "but one of them is unique by itself": any(c.is_unique for c in index.columns(key)),
            "but they share hardly any combinations": 1 / overlap.found,
            "but they are a key of their own table too": key in self._keys.probabilities,
            "but the key has more than two columns": len(parts) > 2,
            "but they are not the table's identifier": not self._keys.identifies(target),
        }
