"""Say what a person is, and which people are held out."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from sqlglot import exp

from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.names.key_names import column_name
from fairsql.engines.engine import Engine
from fairsql.errors import OptionError
from fairsql.plan.holdout import Holdout
from fairsql.plan.model import ColumnSource, EntityTable, Output, Plan
from fairsql.profiling.statistics import Statistics
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.group_keys import group_key

# Records of one person disagree now and then. Those of a household or a clinic mostly do.
_LEAST_AGREEING = 0.9
# With so few values, a column such as `status_id` is a code, and nobody's identifier.
_MOST_CODES = 20
_AS_TEXT = syntax.cast(exp.Placeholder(this="value"), "VARCHAR")
_REPEATS = """
SELECT count(*), count(CASE WHEN n > 1 THEN 1 END), count(CASE WHEN n > 1 AND alike THEN 1 END),
    count(DISTINCT g)
FROM (
    SELECT count(*) AS n, min($group) AS g, coalesce(min($group) = max($group), true) AS alike
    FROM $table WHERE $id IS NOT NULL GROUP BY $id
) AS by_id
"""
# Lots are counted by their first three digits, so that only a 4,096th of them need be sorted.
_PREFIXES = "SELECT substr(lot, 1, 3), count(*) FROM $lots GROUP BY 1 ORDER BY 1"
_IN_PREFIX = "SELECT lot FROM $lots WHERE substr(lot, 1, 3) = $prefix ORDER BY lot"


def repeated_ids(plan: Plan, statistics: Statistics) -> list[str]:
    """The grain's columns that may stand for a person with many rows, by their name and values."""
    found = (
        name
        for member in plan.members
        for name, counts in statistics[member.table].items()
        if member.adds_rows and counts.repeats and counts.distinct > _MOST_CODES
        if _may_read(plan, member, name)
    )
    return [name for name in dict.fromkeys(found) if column_name(name).sure]


def _may_read(plan: Plan, member: EntityTable, column: str) -> bool:
    """Where the columns that are read tell an entity's versions apart, one more could add rows."""
    has_versions = member.repeats or (plan.conflicts == "keep" and bool(member.key))
    return column in ([each.name for each in member.key] if has_versions else member.columns)


def with_id_column(plan: Plan, column: str) -> tuple[Plan, str]:
    """The plan with a column of the grain as a hidden attribute, and that attribute's name."""
    taken = syntax.Names([*(o.name for o in plan.outputs), *(f.name for f in plan.fields)])
    text = Column(taken.new(f"{column} (person)"), "VARCHAR")

    def filled(member: EntityTable) -> EntityTable:
        if not _may_read(plan, member, column):
            return member
        match = Match(member.table, column, text.name, evidence="it tells people apart")
        source = ColumnSource(member.table, (), match, Recoding(_AS_TEXT))
        return replace(member, column_sources=(*member.column_sources, source))

    branches = tuple(replace(b, members=tuple(map(filled, b.members))) for b in plan.branches)
    outputs, fields = (*plan.outputs, Output(text, hidden=True)), (*plan.fields, text)
    return replace(plan, outputs=outputs, fields=fields, branches=branches), text.name


def person_id(
    engine: Engine, table: str, sure: Sequence[str], guessed: Sequence[str], groups: Sequence[str]
) -> str | None:
    """Of the identifiers that repeat, the coarsest whose rows agree on their group.

    Failing that, the coarsest of those that are `sure` to be identifiers.
    """
    found = []
    for place, name in enumerate([*sure, *guessed]):
        parts = {"id": syntax.column(name), "group": group_key(groups)}
        query = syntax.fill_query(_REPEATS, table=syntax.table(table), **parts)
        ((values, repeated, agreeing, group_count),) = engine.fetch(query)
        # A code for the group agrees with it too, and has no more values than there are groups.
        agrees = agreeing >= _LEAST_AGREEING * repeated and values > group_count
        if repeated and (agrees or name in sure):
            found.append((not agrees, values, place, name))
    return min(found)[-1] if found else None


def drawn(engine: Engine, table: str, person: exp.Expr, holdout: Holdout, share: float) -> Holdout:
    """The holdout of just this share of the table's people, to the nearest person."""
    lots = syntax.select([syntax.named(holdout.lot(person), "lot")], table).distinct(copy=False)
    each_once = syntax.subquery(lots, "lots")
    counts = engine.fetch(syntax.fill_query(_PREFIXES, lots=each_once))
    people = sum(count for _, count in counts)
    place = round(share * people)
    if not 0 < place < people:
        raise OptionError(
            f"holdout={share:g} of {people:,} people leaves nobody on one side. Give another share."
        )
    ends = list(accumulate(count for _, count in counts))
    at = bisect_right(ends, place)
    prefix = counts[at][0]
    query = syntax.fill_query(_IN_PREFIX, lots=each_once, prefix=syntax.literal(prefix))
    near = [lot for (lot,) in engine.fetch(query)]
    held = place - (ends[at] - len(near))
    # A whole digest would name a person in the script, so it is cut to the digits that decide.
    starts = (near[held][:digits] for digits in range(len(prefix), len(near[held]) + 1))
    return replace(holdout, below=next(s for s in starts if not held or s > near[held - 1]))
