"""Keep entities of different kinds, such as patients and doctors, out of one union."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import combinations

from fairsql.core.text import listing
from fairsql.discovery.names.words import is_identifier, words
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.paths.routes import telling_words
from fairsql.discovery.relations import EntitySet
from fairsql.options.advice import stop
from fairsql.plan.build.pooling import are_numbered, are_sites, named_apart

# Tables are plainly of one kind where this share of one's columns also occur in the other.
SIBLING_SHARE = 2 / 3
_OFFERED = 6


@dataclass(frozen=True, eq=False)
class GrainCandidate:
    """An entity set, and the fields that it holds itself or reaches by lookups.

    Attributes:
        holders: Its tables that hold a field.
        exact: The fields that it holds or reaches under their own name.
        meant: Its rows are wanted even if it covers little of the target.
    """

    entities: EntitySet
    tables: set[str]
    holders: list[str]
    reached: set[str]
    own: dict[str, float]
    covered: set[str]
    exact: set[str]
    columns: set[str]
    meant: bool

    def resembles(self, other: "GrainCandidate") -> bool:
        named, matched = len(self.columns & other.columns), len(self.own.keys() & other.own.keys())
        fewest = min(len(self.columns), len(other.columns))
        # The key is taken to correspond too, but one name makes no likeness where there are more.
        shared = max(named, matched + (matched > 1 or (named > 0 and fewest <= 2)))
        return shared >= SIBLING_SHARE * fewest

    def is_named_for_more(self, other: "GrainCandidate") -> bool:
        """A `salary` table is about its `salary`, so one without that column is no part of it."""
        named_for = telling_words(self.holders) - telling_words([*other.holders, *other.columns])
        return self.covered != other.covered and bool(named_for & telling_words(self.columns))


def of_one_kind(
    graph: JoinGraph, chosen: Sequence[GrainCandidate], telling: Set[str], aggregated: Set[str]
) -> list[GrainCandidate]:
    """Suppliers are not customers who lack a `customer_id`, or who ordered nothing.

    `telling` are the fields whose lack shows that a kind is not meant.
    """
    if not graph.lookups:
        return list(chosen)
    parents = {table for child in aggregated for table in graph.paths(child, siblings=True)}
    referrers: dict[EntitySet, set[tuple[str, tuple[object, ...]]]] = defaultdict(set)
    for join in graph.lookups:
        if join.ref_table not in graph.set_of[join.table].keys:
            referrers[graph.set_of[join.ref_table]].add(
                (join.table, tuple(map(words, join.columns)))
            )

    def in_two_roles(one: GrainCandidate, other: GrainCandidate) -> bool:
        """Whether one table refers to both, and by no column to both."""
        own, theirs = referrers[one.entities], referrers[other.entities]
        return own.isdisjoint(theirs) and not dict(own).keys().isdisjoint(dict(theirs))

    def in_one_database(one: GrainCandidate, other: GrainCandidate) -> bool:
        """Unrelated sources share only public codes, such as a postcode, and differ in any case."""
        common = (one.reached - one.tables) & (other.reached - other.tables)
        joins = [
            j for t in one.reached - common for j in graph.outgoing(t) if j.ref_table in common
        ]
        by_identifier = any(
            map(is_identifier, (c for j in joins for c in j.columns + j.ref_columns))
        )
        return by_identifier or (bool(joins) and len(one.own.keys() & other.own.keys()) < 2)

    def differ(one: GrainCandidate, other: GrainCandidate) -> bool:
        own, theirs = ({name for _, name in referrers[each.entities]} for each in (one, other))
        if own and theirs:
            return own.isdisjoint(theirs) or in_two_roles(one, other)
        if not (own or theirs or in_one_database(one, other)):
            return False
        unlike = not one.resembles(other) and not (one.meant and other.meant)
        about_more = one.is_named_for_more(other) or other.is_named_for_more(one)
        return unlike or about_more or named_apart([one.holders[0], other.holders[0]])

    def may_differ(one: GrainCandidate, other: GrainCandidate) -> bool:
        """Stays and visits each have columns of their own, and the target wants one of those."""
        if one.covered == other.covered or are_numbered([one.holders[0], other.holders[0]]):
            return False
        is_nested = one.columns <= other.columns or other.columns <= one.columns
        return not is_nested and in_one_database(one, other)

    def is_named_better(one: GrainCandidate, other: GrainCandidate) -> bool:
        """`name` is the storm's `name`, and not the `region_name` of another kind of thing."""
        exact, theirs = (
            {n for n, score in each.own.items() if score >= 1} for each in (one, other)
        )
        related = in_two_roles(one, other) or in_one_database(one, other)
        only_similar = bool(exact) and not theirs and other.own.keys() <= exact
        unlike = 2 * len(one.columns & other.columns) < min(len(one.columns), len(other.columns))
        return only_similar and other.covered <= one.covered and related and unlike

    def may_be_sites(one: GrainCandidate, other: GrainCandidate) -> bool:
        shared = one.own.keys() & other.own.keys()
        return len(shared) > 1 and are_sites(one.holders[0], other.holders[0])

    def outranks(one: GrainCandidate, other: GrainCandidate) -> bool:
        if may_be_sites(one, other):
            return False
        is_aggregated, other_is = (not each.tables.isdisjoint(parents) for each in (one, other))
        if is_aggregated != other_is:
            return is_aggregated and not one.covered < other.covered
        if is_named_better(one, other):
            return True
        tells = in_two_roles(one, other) or not telling.isdisjoint(one.covered - other.covered)
        return other.covered < one.covered and tells

    pairs = [pair for pair in combinations(chosen, 2) if differ(*pair)]
    beaten = {b for pair in pairs for a, b in (pair, pair[::-1]) if outranks(a, b)}
    left = [each for each in chosen if each not in beaten]
    # These may as well be sites, so neither is left out unasked.
    pairs += [pair for pair in combinations(left, 2) if may_differ(*pair)]
    if any(beaten.isdisjoint(pair) for pair in pairs):
        left.sort(key=lambda each: -len(each.covered))
        tables = [table for each in left for table in each.holders]
        raise stop(
            f"The target's attributes are in {listing(tables)}, whose rows seem to stand for "
            "different things. Say whose rows you want.",
            [*({"grain": table} for table in tables[:_OFFERED]), {"grain": tables}],
        )
    return left
