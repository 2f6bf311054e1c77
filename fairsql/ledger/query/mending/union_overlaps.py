"""Unions whose branches read the same people, who must not come back in each of them."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from fairsql.ledger.query.clauses.set_steps import branches
from fairsql.ledger.query.computed_parts import Relation
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.tracing import Trace
from fairsql.ledger.query.tracked_columns import PERSON
from fairsql.sql import syntax


def repeating_unions(start: Trace, mended: Trace) -> Iterator[int]:
    """The place of each union that has more people in several branches than it had."""
    for place, parts in start.unions.items():
        if (now := _overlap(mended, mended.unions.get(place, ()))) and now > _overlap(start, parts):
            yield place


def own_steps(parts: Sequence[Relation]) -> list[set[int]]:
    """For each branch, the places of the steps that it does not share with all the others."""
    histories = [part.history.steps if part.history else () for part in parts]
    places = [{step.place for step in steps if step.place is not None} for steps in histories]
    shared = set.intersection(
        *(each for each, steps in zip(places, histories, strict=True) if steps)
    )
    return [each - shared for each in places]


def plain_branches(found: Trace, place: int) -> list[InstrumentedSelect]:
    """The branches of a union, if each is a SELECT that reads people."""
    unions = found.space.query.find_all(exp.Union)
    union = next(node for node in unions if node.meta.get("place") == place)
    places = [node.unnest().meta.get("place", -1) for node in branches(union)]
    return [found.selects[each] for each in places] if {*places} <= {*found.selects} else []


def _overlap(found: Trace, parts: Sequence[Relation]) -> int:
    people = [
        syntax.select([syntax.named(part.values[PERSON].copy(), "person")], part.table).distinct()
        for part in parts
        if PERSON in part.values
    ]
    if len(people) < 2:
        return 0
    repeats = syntax.fill("count(person) - count(DISTINCT person)")
    query = syntax.select([repeats], syntax.subquery(syntax.union_all(people), "people"))
    return int(found.space.engine.fetch(query)[0][0])
