"""The tables as a graph, in which following a join never adds a row."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from fairsql.core.clusters import grouped
from fairsql.core.names import find_name
from fairsql.discovery.matching import Match
from fairsql.discovery.relations import EntitySet, Join, Path, turned

# Enough routes to one table to tell its roles apart, without listing every route in a dense schema.
_PATHS = 6
_SHORTEST_PATHS = 40


def route(path: Path) -> tuple[tuple[str, ...], ...]:
    """The foreign keys that a path follows. Paths to the parts of one table have one route."""
    return tuple(join.columns for join in path if join.kind == "lookup")


def passes(path: Path, column: str) -> bool:
    return any(find_name(column, columns) for columns in route(path))


def follows(path: Path, via: str) -> bool:
    """`via` is a foreign key's column, or several with + between them."""
    return passes(path, via) or all(passes(path, column) for column in via.split("+"))


def _is_by_other_part(path: Path, known: Iterable[Path]) -> bool:
    """Whether it is a known route through another file of a table, which no limit leaves out."""
    way = route(path)
    is_plain = len(set(way)) == len(path)
    return is_plain and any(len(each) == len(way) and route(each) == way for each in known)


class JoinGraph:
    """`two_way` are one-to-one lookups that may also be followed backwards."""

    def __init__(
        self, entity_sets: Sequence[EntitySet], lookups: Iterable[Join], two_way: Iterable[Join]
    ) -> None:
        self.entity_sets = entity_sets
        self.set_of = {table: each for each in entity_sets for table in each.keys}
        self.lookups, self._two_way = tuple(lookups), tuple(dict.fromkeys(two_way))
        self._paths: dict[tuple[str, bool], dict[str, list[Path]]] = {}
        self._outgoing = grouped((*self.lookups, *map(turned, self._two_way)), lambda j: j.table)

    @cached_property
    def _siblings(self) -> dict[str, list[Join]]:
        """Made only when needed, since hundreds of partitions have many thousands of links."""
        links = (
            join
            for each in self.entity_sets
            for join in (*each.links, *map(turned, each.links))
            if join.ref_table not in each.repeating
        )
        return grouped(links, lambda join: join.table)

    def outgoing(self, table: str) -> Sequence[Join]:
        return self._outgoing.get(table, ())

    def paths(self, table: str, *, siblings: bool = False) -> Mapping[str, Sequence[Path]]:
        """The paths to each table that lookups reach from `table`, shortest first.

        With `siblings`, a path may begin by stepping to a table about the same entities.
        """
        if (table, siblings) not in self._paths:
            self._paths[table, siblings] = self._search(table, siblings)
        return self._paths[table, siblings]

    def reached(self, entities: EntitySet) -> set[str]:
        """The set's tables, and all that their lookups lead to."""
        return {other for table in entities.keys for other in self.paths(table)}

    def reaching(self, roots: Iterable[EntitySet], matches: Iterable[Match]) -> "JoinGraph":
        """With a way back to a table that alone has an attribute, if its foreign key is unique."""
        reached = {table for each in roots for table in self.reached(each)}
        holders = defaultdict(set)
        for match in matches:
            holders[match.attribute].add(match.table)
        wanted = {min(tables) for tables in holders.values() if len(tables) == 1} - reached
        back = [j for j in self.lookups if j.one_to_one and j.table in wanted]
        return JoinGraph(self.entity_sets, self.lookups, [*self._two_way, *back]) if back else self

    def reaching_further(self, roots: Sequence[EntitySet], tables: Collection[str]) -> "JoinGraph":
        """With each step back along a unique foreign key that is on a shortest way to `tables`."""
        unique = [join for join in self.lookups if join.one_to_one and join.table != join.ref_table]
        every = JoinGraph(self.entity_sets, self.lookups, unique)
        back = {turned(join): join for join in unique}
        needed = []
        for table in tables:
            ways = [p for each in roots for t in each.keys for p in every.paths(t).get(table, ())]
            shortest = min((len(route(way)) for way in ways), default=0)
            steps = (join for way in ways if len(route(way)) == shortest for join in way)
            needed += [back[join] for join in steps if join in back]
        return JoinGraph(self.entity_sets, self.lookups, [*self._two_way, *needed])

    def _search(self, start: str, siblings: bool) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {start: [()]}
        queue: deque[tuple[str, Path]] = deque([(start, ())])
        while queue:
            table, path = queue.popleft()
            may_step_aside = path[-1].kind == "lookup" if path else siblings
            for join in (*self.outgoing(table), *(self._siblings[table] if may_step_aside else ())):
                known, longer = found.setdefault(join.ref_table, []), (*path, join)
                is_shortest = bool(known) and len(longer) == len(known[0])
                is_full = len(known) >= (_SHORTEST_PATHS if is_shortest else _PATHS)
                if join in path or (is_full and not _is_by_other_part(longer, known)):
                    continue
                # A second path on one route is needed only where it passes through another part.
                if any(len(p) < len(longer) and route(p) == route(longer) for p in known):
                    continue
                known.append(longer)
                queue.append((join.ref_table, longer))
        return found
