"""Whom each join and condition would lose if no other lost anyone.

In the ledger, a step gets only the rows that the earlier ones left, so it may look harmless.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.groups import labelled_totals
from fairsql.errors import EngineError, OptionError
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.joined_table import JoinedTable
from fairsql.ledger.query.mending.mended_query import QueryMender
from fairsql.ledger.query.mending.mends import Mends, Tests
from fairsql.ledger.query.tracing import trace
from fairsql.ledger.steps import LedgerStep
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.group_keys import totals_by


@dataclass(frozen=True)
class OwnLoss:
    """All that a step loses, and the parts of it for having no match, and no value in a match."""

    whole: LedgerStep
    unmatched: LedgerStep
    missing: LedgerStep


def own_losses(catalog: Catalog, mender: QueryMender) -> dict[int, OwnLoss]:
    """By place. The query runs once, with outer joins and no conditions, and each is then tried.

    A step that cannot be tried so, as a cast that needs an earlier filter, is left out.
    """
    places = [join.stage.place for joins in mender.joins.values() for join in joins]
    query, changes = mender.mended(Mends(joins=places, lifts_all=True))
    try:
        opened = trace(catalog, mender.trace.space.tracked, query, by_step=False)
    except OptionError:
        return {}
    found: dict[int, OwnLoss] = {}
    for place, joins in mender.joins.items():
        if (traced := opened.selects.get(place)) is None:
            continue
        own = mender.trace.selects[place].places
        tests = {each: changes.lifted[each] for each in own if each in changes.lifted}
        for join in joins:
            if join.stage.place in changes.words and (test := _has_match(traced, join)):
                tests[join.stage.place] = Tests(test, exp.true(), exp.true())
        found |= _tried(traced, tests)
    opened.space.drop()
    return found


def _has_match(traced: InstrumentedSelect, join: JoinedTable) -> exp.Expr | None:
    aliases = {item.alias for item in join.stage.added}
    numbers = [traced.row_id(item) for item in traced.items if item.alias in aliases]
    found = [number for number in numbers if number is not None]
    return syntax.not_null(syntax.coalesce(found)) if found else None


def _tried(traced: InstrumentedSelect, tests: Mapping[int, Tests]) -> dict[int, OwnLoss]:
    if not tests:
        return {}
    try:
        return _losses(traced, tests)
    except EngineError:
        singles = ({place: each} for place, each in tests.items() if len(tests) > 1)
        return {p: loss for single in singles for p, loss in _tried(traced, single).items()}


def _losses(traced: InstrumentedSelect, tests: Mapping[int, Tests]) -> dict[int, OwnLoss]:
    distinct = list(dict.fromkeys([exp.true(), *(t for each in tests.values() for t in each)]))
    passing = dict(zip(distinct, _passing(traced, distinct), strict=True))
    everyone = passing[exp.true()]

    def loss(fewer: exp.Expr, more: exp.Expr) -> LedgerStep:
        left = {g: n - max(0, passing[more][g] - passing[fewer][g]) for g, n in everyone.items()}
        return LedgerStep.after(everyone, "", "", left)

    return {
        place: OwnLoss(
            loss(each.written, exp.true()),
            loss(each.written, each.or_unmatched),
            loss(each.or_unmatched, each.or_missing),
        )
        for place, each in tests.items()
    }


def _passing(traced: InstrumentedSelect, tests: Sequence[exp.Expr]) -> list[dict[str, int]]:
    """For each test, the rows of the people's table of which some joined row passes, by group."""
    values, number = traced.values([traced.holder]), traced.row_id(traced.holder)
    assert number is not None
    groups = [values[name] for name in traced.space.tracked.sensitive if name in values]
    flags = [syntax.fill("CASE WHEN $t THEN 1 ELSE 0 END", t=traced.test(test)) for test in tests]
    listed = [number, *groups, *flags]
    names = [f"value {place}" for place in range(len(listed))]
    rows = traced.rows(traced.items, [syntax.not_null(number.copy())], numbered=True)
    rows.set("expressions", list(map(syntax.named, listed, names)))
    keys, passed = list(map(syntax.column, names[: len(groups) + 1])), names[len(groups) + 1 :]
    best = (syntax.named(exp.Max(this=syntax.column(name)), name) for name in passed)
    people = totals_by(keys, best, syntax.subquery(rows, "joined"))
    sums = (exp.Sum(this=syntax.column(name)) for name in passed)
    found = traced.space.engine.fetch(totals_by(keys[1:], sums, syntax.subquery(people, "people")))
    totals = labelled_totals(found, len(groups))
    return [{row[0]: int(row[place + 1]) for row in totals} for place in range(len(tests))]
