"""Decide between several routes from a table's rows to one thing, or find that nothing decides."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from sqlglot import exp

from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.names.words import stems
from fairsql.discovery.paths.join_graph import route
from fairsql.discovery.paths.lookup_sql import Joined
from fairsql.discovery.relations import Join, Path
from fairsql.engines.engine import Engine
from fairsql.sql import syntax

# Shorter words in a key's name, such as `id` and the `c` of `c_nationkey`, name no role.
_SHORTEST_ROLE = 3
_KEY_WORDS = {"key", "code", "number", "num", "ref"}
# A parent's value that was copied to its children differs among them for at most this share.
_STALE_COPIES = 0.1


class Reading(NamedTuple):
    """For each row of `table`, the `columns` of the table at which `path` ends."""

    table: str
    path: Path
    columns: tuple[str, ...]

    @property
    def lookups(self) -> list[Join]:
        return [join for join in self.path if join.kind == "lookup"]

    @property
    def tables(self) -> list[str]:
        return [self.table, *(join.ref_table for join in self.path)]


def words_named(attribute: str, reading: Reading) -> int:
    """How many of the attribute's words name a step of the route: `customer` in `customer_town`."""
    said = telling_words([attribute]) - telling_words(reading.columns)
    *before, last = reading.tables
    if last in before and not set() < _role(reading.lookups[-1]) <= said:
        # Another row of a table on the way is meant only where its role is spelled out.
        return 0
    keys = (column for join in reading.lookups for column in join.columns)
    return len(said & telling_words([*reading.tables, *keys]))


def names_key(attribute: str, one: Reading, other: Reading) -> bool:
    """Whether the routes differ in one key, and the attribute says all of only the first's name.

    `team_name` is that of `team_id`, and not of `rival_team_id`.
    """
    own, theirs = route(one.path), route(other.path)
    differing = [pair for pair in zip(own, theirs, strict=False) if pair[0] != pair[1]]
    if len(own) != len(theirs) or len(differing) != 1:
        return False
    in_full = [set() < telling_words(key) <= telling_words([attribute]) for key in differing[0]]
    return in_full == [True, False]


def says_role(attribute: str, join: Join) -> bool:
    """Whether the attribute spells out a role of the join: `mentor_hours` that of `mentor_id`."""
    return set() < (_role(join) or _role_of_table(join)) <= telling_words([attribute])


def names_role(attribute: str, rival: Join, join: Join, is_text: bool) -> bool:
    """Whether the attribute says the role of another column, and not that of the join's own key."""
    said, own, other = telling_words([attribute]), _role(join), _role(rival)
    if is_text and not other:
        other = _role_of_table(rival)
    if len(join.columns) > 1 or not set() < (other - own or other) <= said:
        return False
    if own and own <= said:
        # `vice_chair_name` says all of `chair_id`, but more of `vice_chair_id`.
        return own < other
    return bool(own) or is_text or column_name(rival.columns[0]).marked


def is_detour(longer: Reading, shorter: Reading) -> bool:
    """Whether `longer` leads away from a row that has the value, or that plainly refers to it.

    A client's `town_id` gives the client's town, whatever town their agent lives in. So does their
    `birth_town_id` where the longer route ends in the agent's.
    """
    own, other = route(shorter.path), route(longer.path)
    if len(own) >= len(other):
        return False
    if other[: len(own)] == own or len(set(longer.tables)) < len(longer.tables):
        return True
    last, rival = shorter.lookups[-1], longer.lookups[len(own) - 1]
    # A column that finds more rows as part of another key may only look like this table's key.
    is_part = set(last.columns) < set(rival.columns) and last.overlap < rival.overlap
    is_own = own[-1] == other[-1] or not _role(last)
    return other[: len(own) - 1] == own[:-1] and is_own and not is_part


def is_plain(reading: Reading) -> bool:
    """Whether each key on the route is named only for the table that it leads to."""
    return not any(map(_role, reading.lookups))


def agreeing(engine: Engine, readings: Sequence[Reading]) -> Reading | None:
    """The first of one table's readings that has every value that the others give a row."""
    joined = Joined(readings[0].table)

    def value(reading: Reading) -> exp.Expr:
        parts = [syntax.cast(joined.column(reading.path, c), "VARCHAR") for c in reading.columns]
        return reduce(lambda a, b: syntax.fill("$a || '|' || $b", a=a, b=b), parts)

    values = list(map(value, readings))
    pattern = "count(CASE WHEN $own IS DISTINCT FROM $other THEN $other END) = 0"
    verdicts = [
        syntax.all_of(syntax.fill(pattern, own=own, other=v) for v in values if v is not own)
        for own in values
    ]
    (row,) = engine.fetch(joined.select(verdicts))
    return next((reading for reading, has_all in zip(readings, row, strict=True) if has_all), None)


def differing(engine: Engine, join: Join, column: str, ref_column: str) -> float:
    """Of the joined rows that have a value on both sides, the share for which the two differ."""
    joined = Joined(join.table)
    own, other = joined.column((), column), joined.column((join,), ref_column)
    pattern = """avg(CASE
        WHEN TRY_CAST($a AS DOUBLE) = TRY_CAST($b AS DOUBLE) OR $a = $b THEN 0
        WHEN $a <> $b THEN 1 END)"""
    share = syntax.fill(pattern, a=syntax.cast(own, "VARCHAR"), b=syntax.cast(other, "VARCHAR"))
    ((found,),) = engine.fetch(joined.select([share]))
    return float(found or 0)


def varies(engine: Engine, path: Path, column: str) -> bool:
    """Whether rows that lead to one row differ in a column of their own, beyond stale copies."""
    joined = Joined(path[0].table)
    value, keys = joined.column((), column), joined.foreign_key(path)
    differ = syntax.fill("CASE WHEN min($v) = max($v) THEN 0 ELSE 1 END", v=value)
    groups = joined.select([syntax.named(differ, "differ")]).group_by(*keys)
    groups = groups.where(*(syntax.not_null(each.copy()) for each in (value, *keys)))
    groups = groups.having(syntax.count_rows() > 1)
    share = syntax.call("avg", syntax.column("differ"))
    ((found,),) = engine.fetch(syntax.select([share], syntax.subquery(groups, "parents")))
    return bool(found and found > _STALE_COPIES)


def telling_keys(own: Iterable[Join], rivals: Iterable[Iterable[Join]]) -> str:
    """The `via` that picks these joins: as few of their foreign keys as no rival has all of."""
    keys = [column for columns in route(tuple(own)) for column in columns]
    others = [{column for columns in route(tuple(r)) for column in columns} for r in rivals]
    # A rival that has every key is longer, and loses to the nearest route that follows them.
    others = [other for other in others if not other.issuperset(keys)]
    chosen: list[str] = []
    while others or not chosen:
        chosen.append(min(keys, key=lambda key: sum(key in other for other in others)))
        others = [other for other in others if chosen[-1] in other]
    return "+".join(chosen)


def _role(join: Join) -> set[str]:
    """What a foreign key's name says besides what it joins: `home` in `home_town_id`."""
    return telling_words(join.columns) - telling_words(
        [join.table, join.ref_table, *join.ref_columns]
    )


def _role_of_table(join: Join) -> set[str]:
    """A role that its table is named for too, as in `mentors(pupil, mentor)`."""
    return telling_words(join.columns) - telling_words([join.ref_table, *join.ref_columns])


def telling_words(names: Iterable[str]) -> set[str]:
    """The words of these names that could tell one route from another."""
    found = {word for name in names for word in stems(name) if word not in _KEY_WORDS}
    return {word for word in found if len(word) >= _SHORTEST_ROLE or not word.isascii()}
