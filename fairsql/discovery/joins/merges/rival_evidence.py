"""The evidence for what else two tables with the same keys may be: a child and parent, or a union.

A lookup has the evidence of the merge that it rivals, since both need the keys to name one thing.
What is here is added to that, and says which of the two it is.
"""

from collections.abc import Sequence

from fairsql.discovery.joins.composites import LUCK_RULED_OUT, expected_repeats
from fairsql.discovery.joins.identifiers import Keys
from fairsql.discovery.joins.merges.agreement import Agreement, own_constants
from fairsql.discovery.joins.merges.table_links import TableLinks
from fairsql.discovery.joins.references import claim
from fairsql.discovery.joins.verdicts import up_to
from fairsql.discovery.names.words import stems
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.profiling.keys import Key
from fairsql.profiling.overlap import Shared
from fairsql.profiling.statistics import ColumnStatistics

# What each reading starts from. These alone may count either way.
AS_LOOKUP, AS_UNION = "it is a lookup", "it is a union"
_HOLDERS_COMPARED = 12


class RivalEvidence:
    """`shared` has the overlaps within one family of keys."""

    def __init__(self, index: ProfileIndex, found: Keys, links: TableLinks, shared: Shared) -> None:
        self._index, self._found, self._links, self._shared = index, found, links, shared

    def may_be_luck(self, child: Key, parent: Key) -> bool:
        """Whether a foreign key in so few rows might not have repeated."""
        is_found = child not in self._found.stated and not self._index.repeats(child)
        return is_found and self._repeats(child, parent) < LUCK_RULED_OUT

    def _repeats(self, child: Key, parent: Key) -> float:
        own, theirs = map(self._index.distinct, (child, parent))
        return expected_repeats(own, own + theirs - self._shared[child, parent])

    def links_others(self, child: Key, parent: Key) -> bool:
        referred = self._links.referred
        return bool(referred[child.table] - referred[parent.table] - {parent.table})

    def of_short_child(
        self, child: Key, parent: Key, agreement: Agreement | None
    ) -> dict[str, float]:
        """That a table's rows are things of their own, and its key is unique only by luck."""
        index, links, name = self._index, self._links, self._index.key_name(child)
        common = index.common(child.table, parent.table)
        own = [c for c in self._others(child) if index.name(c).label not in common]
        marked = [c for c in own if index.name(c).sure and index.name(c).is_telling]
        named = [c for c in own if index.name(c).marked and not index.name(c).numbers_rows]
        unique = [c.column.name for c in named if c.is_unique]
        first, leading = (self._first(key) for key in (child, parent))
        holders = index.holders.get(name.label, [])[:_HOLDERS_COMPARED]
        size, their_size = map(index.distinct, (child, parent))
        theirs = index.subjects[parent.table]
        signs: dict[str, float] = {
            "its table has a key of its own": bool(unique),
            "its table begins with a key of its own": first in unique,
            "the key comes first only in the other table": first not in child.columns
            and leading in parent.columns,
            "its table refers to others too": self.links_others(child, parent),
            "its table has other keys": bool(marked),
            "its table has little but keys": len(named) / max(len(own), 1),
            "its rows are dated": any(
                c.column.kind == "date" or index.name(c).is_ordinal for c in own
            ),
            "the key is named after the other table": claim(index, parent) > claim(index, child),
            "it is a foreign key elsewhere": name.is_telling and any(c.repeats for c in holders),
            "the tables refer to each other throughout": links.share_taking_part,
        }
        # The more rows go without a repeat, the less anything else can make up for that.
        unlucky = self._repeats(child, parent) / LUCK_RULED_OUT
        return {name: sign * (1 - unlucky) for name, sign in signs.items()} | {
            AS_LOOKUP: 1,
            "but so many rows would have repeated a value": unlucky,
            "but it has as many keys as the other table": size >= their_size,
            "but it has more keys than the other table": size > their_size,
            "but the key is named after its own table": claim(index, child) > claim(index, parent),
            "but the key's name says nothing of the other table": not name.is_telling,
            "but its table is named as a part of the other": bool(theirs)
            and index.subjects[child.table][: len(theirs)] == theirs,
            "but other tables refer to its table": bool(links.called[child.table]),
            "but it has the other table's columns": bool(
                agreement and agreement.showing("proves", "agrees", "equal")
            ),
        }

    def of_panel(self, child: Key, parent: Key, siblings: Sequence[Key]) -> dict[str, float]:
        """That like tables which differ from each other are all about the parent's entities."""
        index, every = self._index, [child, *siblings]
        missing = max(1 - self._shared[key, parent] / index.distinct(key) for key in every)
        whole = {self._shared[key, parent] == index.distinct(parent) for key in every}
        spans = [(index.columns(key)[0].span, index.distinct(key)) for key in every]
        numbers = [all(c.column.is_number for c in self._others(key)) for key in (child, parent)]
        return {
            AS_LOOKUP: 1,
            "like tables that differ from it have those keys too": 1,
            "each like table has the key that is named after the other": claim(index, parent)
            > max(claim(index, key) for key in every),
            "the like tables are of different periods": self._are_periods(child, siblings[0]),
            "the like tables hold only numbers": numbers[0] and not numbers[1],
            "the like tables each skip some keys": any(
                span and size <= span[1] - span[0] for span, size in spans
            ),
            "their key says what it is of": index.key_name(child).is_telling,
            "the other table is referred to": bool(self._links.called[parent.table]),
            "but the other table holds only numbers": numbers[1],
            "but the other table lacks some of their keys": up_to(missing, 0.1),
            "but only some have all of the other table's keys": len(whole) > 1,
            "but one is named more like the other table": len(
                {index.affinity(key.table, parent.table) for key in every}
            )
            > 1,
        }

    def of_union(self, key: Key, other: Key, agreement: Agreement | None) -> dict[str, float]:
        """That like tables hold different entities, under keys that each has made up."""
        index, agreement = self._index, agreement or Agreement({}, 0)
        counting = index.counts_rows(key) and index.counts_rows(other)
        agreeing = agreement.showing("proves", "agrees")
        return {
            AS_UNION: 1,
            "they have the same columns": index.same_shape(key.table, other.table),
            "each numbers its own rows": counting,
            "each numbers its own rows, and their lengths differ": counting
            and index.distinct(key) != index.distinct(other),
            "each has a value of its own in every row": bool(own_constants(index, key, other)),
            "they are of different periods": self._are_periods(key, other),
            "they agree only where the order of rows decides": not agreeing
            and bool(agreement.showing("ordered")),
            "their rows differ": bool(agreement.showing("differs", "related")),
            "nothing shows that their rows are the same": not agreeing,
            "but their rows agree": up_to(len(agreeing) + len(agreement.showing("equal")), 2),
        }

    def _are_periods(self, key: Key, other: Key) -> bool:
        """Whether a column gives each its own period, or their names differ only in a year."""
        index = self._index
        years = [{w for w in stems(k.table) if w.isdigit() and len(w) > 3} for k in (key, other)]
        named = index.subjects[key.table] == index.subjects[other.table] and years[0] != years[1]
        return named or any(own_constants(index, key, other).values())

    def _others(self, key: Key) -> list[ColumnStatistics]:
        columns = self._index.statistics[key.table].values()
        return [column for column in columns if column.column.name not in key.columns]

    def _first(self, key: Key) -> str:
        """The first column of the key's table, but for a row number."""
        names = self._index.names[key.table]
        return next(c for c, name in names.items() if c in key.columns or not name.numbers_rows)
