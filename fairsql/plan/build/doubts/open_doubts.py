"""Stop where the plan depends on something that inference was in doubt about."""

from collections.abc import Callable, Sequence

from fairsql.discovery.discover import Schema
from fairsql.discovery.paths.possible_joins import gives, giving
from fairsql.discovery.relations import Doubt, IndirectJoin, Join
from fairsql.errors import JoinError
from fairsql.options.advice import as_typed
from fairsql.plan.model import Branch, joins_of

_JOINS_LISTED = 12
# Whether the plan would be another, or none, if inference had made these lookups too.
ChangesPlan = Callable[[Sequence[Join]], bool]


def check_doubts(
    schema: Schema, branches: Sequence[Branch], involved: set[str], changes_plan: ChangesPlan
) -> None:
    """A doubtful lookup matters if the plan follows it; any other doubt, if it uses both tables."""
    followed = joins_of(branches)
    keys = {key for join in followed if join.kind == "lookup" for key in (join.key, join.ref)}
    read = {name for aggregate in schema.formulas.aggregates.values() for name in aggregate.fields}
    read_tables = {match.table for match in schema.matches if match.attribute in read}
    involved |= {table for join in followed for table in (join.table, join.ref_table)}

    def matters(doubt: Doubt) -> bool:
        tables = set(doubt.tables)
        if doubt.rows_of and all(m.table != doubt.rows_of for b in branches for m in b.members):
            return False
        if doubt.key is not None:
            return doubt.key in keys and any(tables == {j.table, j.ref_table} for j in followed)
        # Part of a key repeats, but the plan has the rest of it from a lookup.
        if any(isinstance(j, IndirectJoin) and tables == {j.table, j.ref_table} for j in followed):
            return False
        return bool(tables & involved) and tables <= involved | read_tables

    doubts = list(filter(matters, schema.relations.doubts))
    if doubts := _deciding(doubts, schema.relations.rejected, changes_plan):
        # Without the join in doubt, the plan may go another way through the same tables.
        between = (j for j in schema.relations.lookups if {j.table, j.ref_table} <= involved)
        raise _doubt_error(doubts[0], [*dict.fromkeys([*followed, *between])])


def _deciding(
    doubts: list[Doubt], rejected: Sequence[Join], changes_plan: ChangesPlan
) -> list[Doubt]:
    """Without the doubts about unmade lookups, if the plan is the same whatever the answers."""
    unmade = {
        doubt: [join for join in rejected if any(gives(way, join) for way in doubt.choices)]
        for doubt in doubts
        if doubt.key is None and doubt.rows_of is None
    }
    deciding = (d for d in doubts if not unmade.get(d) or any(changes_plan([j]) for j in unmade[d]))
    if first := next(deciding, None):
        return [first]
    every = list(dict.fromkeys(join for joins in unmade.values() for join in joins))
    return doubts if len(every) > 1 and changes_plan(every) else []


def _doubt_error(doubt: Doubt, followed: Sequence[Join]) -> JoinError:
    """To turn inference off is a way out only together with the job's other joins."""
    others = [
        join
        for join in followed
        if not (join.given or isinstance(join, IndirectJoin))
        if {join.table, join.ref_table} != set(doubt.tables)
    ]
    without: dict[str, object] = {"infer_joins": False}
    message = doubt.message
    if 0 < len(others) <= _JOINS_LISTED:
        without |= giving(*others)
        message += f" This job's other joins are {as_typed([giving(*others)])}."
    readings = [choice for choice in doubt.choices if "infer_joins" not in choice]
    return JoinError(message, advice=[*readings, without])
