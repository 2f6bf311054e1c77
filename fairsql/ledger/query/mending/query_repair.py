"""Choose the steps to mend, run the mended query, and see who is still missing."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from sqlglot import exp

from fairsql.errors import FairSQLError
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.mending.invented_values import counts_rows, nulls_in_cases
from fairsql.ledger.query.mending.mended_query import QueryMender
from fairsql.ledger.query.mending.mends import ColumnKey, Mends
from fairsql.ledger.query.mending.own_losses import OwnLoss, own_losses
from fairsql.ledger.query.mending.union_overlaps import own_steps, plain_branches, repeating_unions
from fairsql.ledger.query.parsing import read_query
from fairsql.ledger.query.select_parts import own_nodes
from fairsql.ledger.query.tracing import Trace, trace
from fairsql.ledger.steps import MIN_HARM, LedgerStep
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax

# A condition is the user's own, so it takes more than chance would give to loosen it.
_MIN_HARM_OF_GAPS = 0.05
# Each round runs the query again: for a union that repeats people, or a CASE that invents.
_MOST_ROUNDS = 8
CHOSEN = "It stays, as it is your choice of rows."
_COUNTED = "It stays, as a later count would take each row with no match for a match."
_REPEATED = "It stays, as another branch of the union reads the same people, who would come twice."


@dataclass(frozen=True, eq=False)
class Repair:
    """What was found out about a harmful query. All is keyed by place in the user's query.

    Attributes:
        alone: Each step, as it would be if no other lost anyone.
        reasons: Why a step that might have been mended was not.
        query: The mended query. None where mending gains nothing.
        mended: That query's own trace, which counts people as well as rows.
        changes: What was done to each step, in words.
        defaulted: The columns whose NULL sends more rows than before to the ELSE of a CASE.
    """

    alone: Mapping[int, LedgerStep] = field(default_factory=dict)
    reasons: Mapping[int, str] = field(default_factory=dict)
    query: str | None = None
    mended: Trace | None = None
    changes: Mapping[int, str] = field(default_factory=dict)
    defaulted: tuple[str, ...] = ()


def repair_of(catalog: Catalog, original: Trace) -> Repair:
    """It runs nothing unless a step is harmful, and leaves no table in the engine."""
    if not _partial_keys(original) and all(step.harm < MIN_HARM for step in original.steps):
        return Repair()
    with ExitStack() as cleaning:
        try:
            return _Repairer(catalog, original, cleaning).repair()
        except FairSQLError:
            return Repair()


class _Repairer:
    def __init__(self, catalog: Catalog, original: Trace, cleaning: ExitStack) -> None:
        self._catalog, self._original, self._cleaning = catalog, original, cleaning
        self._tracked = copy.copy(original.space.tracked)
        self._tracked.counts_people = True

    def repair(self) -> Repair:
        # Whole keys come first, as they decide who has a match.
        start, keyed = self._with_whole_keys()
        mender = QueryMender(start)
        losses = own_losses(self._catalog, mender)
        joins = (join for each in mender.joins.values() for join in each)
        reasons = {join.stage.place: CHOSEN for join in joins if join.is_cohort}
        reasons |= dict.fromkeys(_counted_later(mender), _COUNTED)
        found = Repair({place: loss.whole for place, loss in losses.items()}, reasons)
        # A cast, say, may fail on the rows that come back. What else was found still stands.
        with suppress(FairSQLError):
            found = self._with_losses_mended(mender, losses, found)
        if found.mended is None and not keyed:
            return found
        mended, changes = found.mended or start, dict(found.changes)
        for place, words in keyed.items():
            changes[place] = f"{words} {changes.get(place, '')}".strip()
        text = mended.space.query.sql(syntax.DIALECT, pretty=True)
        mended.space.columns(mended.space.bound_query(read_query(text, self._catalog)))
        return replace(found, query=text, mended=mended, changes=changes)

    def _run(self, query: exp.Query) -> Trace:
        found = trace(self._catalog, self._tracked, query)
        self._cleaning.callback(found.space.drop)
        return found

    def _with_whole_keys(self) -> tuple[Trace, dict[int, str]]:
        found, done = self._original, dict[int, str]()
        while places := _partial_keys(found) - {*done}:
            query, changes = QueryMender(found).mended(Mends(keys=places))
            if not changes.words:
                break
            found, done = self._run(query), done | changes.words
        return found, done

    def _with_losses_mended(
        self, mender: QueryMender, losses: Mapping[int, OwnLoss], found: Repair
    ) -> Repair:
        start, reasons = mender.trace, dict(found.reasons)
        harms = {step.place: step.harm for step in start.steps if step.lost}
        harmful = {place for place, harm in harms.items() if harm >= MIN_HARM}
        harmful |= {place for place, loss in losses.items() if loss.whole.harm >= MIN_HARM}
        emptied: dict[int, set[ColumnKey]] = {}
        others: dict[int, list[InstrumentedSelect]] = {}
        for _ in range(_MOST_ROUNDS):
            mends = replace(_chosen(mender, losses, reasons), emptied=emptied)
            query, changes = mender.mended(replace(mends, other_branches=others))
            if not harmful & {*changes.words}:
                break
            mended = self._run(query)
            if (union := next(repeating_unions(start, mended), None)) is not None:
                reasons |= _one_branch_only(start, union, {*changes.words}, others)
                harmful |= {*changes.words}
                continue
            more = list(_more_nulls(start, mended))
            if new := [(place, key) for place, key, had in more if not had]:
                for place, key in new:
                    emptied.setdefault(place, set()).add(key)
                continue
            if not _gains(start, mended):
                break
            defaulted = tuple(dict.fromkeys(name for _, (_, name), _ in more))
            return Repair(found.alone, reasons, None, mended, changes.words, defaulted)
        return replace(found, reasons=reasons)


def _partial_keys(found: Trace) -> set[int]:
    known = {place for traced in found.selects.values() for place in traced.rest_of_key}
    return known & {step.place for step in found.steps if step.place is not None}


def _chosen(mender: QueryMender, losses: Mapping[int, OwnLoss], kept: Mapping[int, str]) -> Mends:
    """Every step that loses someone, since mending only some would lose them at the next."""
    selects = [mender.trace.selects[place] for place in mender.joins]
    places = {place for traced in selects for place in traced.places} - {*kept}
    seen = {step.place for step in mender.trace.steps if step.lost}
    # A step that could not be tried by itself may lose anyone.
    untried = places - {*losses}
    unmatched = untried | {p for p in places - untried if losses[p].unmatched.loses_anyone}
    # `sex IS NOT NULL` loses nobody who has a group, and stays.
    losing = unmatched | {p for p in places - untried if p in seen or losses[p].whole.lost}
    return Mends(
        joins=losing,
        losing=losing,
        unmatched=unmatched,
        gaps={p for p in losing & {*losses} if losses[p].missing.harm >= _MIN_HARM_OF_GAPS},
    )


def _counted_later(mender: QueryMender) -> Iterator[int]:
    """The joins to many rows in an inner query, whose rows an outer one counts."""
    joins = {join.stage.place: join for each in mender.joins.values() for join in each}
    for traced in (mender.trace.selects[place] for place in mender.joins):
        nodes = (node for node in own_nodes(traced.select) if counts_rows(node))
        counts_all = any(node.find(exp.Column) is None for node in nodes)
        history = traced.holder.relation.history if traced.holder.relation else None
        for step in reversed(history.steps) if history and counts_all else ():
            if step.kind in ("aggregate", "distinct"):
                break
            if step.place in joins and step.fan_out > 1:
                yield step.place


def _one_branch_only(
    start: Trace, union: int, changed: set[int], others: dict[int, list[InstrumentedSelect]]
) -> dict[int, str]:
    """The steps to leave alone in a union that repeats people, each with the reason.

    At first, one branch is still mended, and noted in `others`. If that too repeats, none is.
    """
    steps, selects = own_steps(start.unions[union]), plain_branches(start, union)
    first = next((each for each in selects if changed & {*each.places}), None)
    places = changed & set.union(*steps)
    if first is not None and first.select.meta["place"] not in others:
        others[first.select.meta["place"]] = [each for each in selects if each is not first]
        places -= {*first.places}
    return dict.fromkeys(places, _REPEATED)


def _more_nulls(start: Trace, mended: Trace) -> Iterator[tuple[int, ColumnKey, int]]:
    """Each SELECT and column that a CASE tests which has more NULLs now, and how many it had."""
    for place, traced in mended.selects.items():
        if place in start.selects and any((now := nulls_in_cases(traced)).values()):
            before = nulls_in_cases(start.selects[place])
            yield from ((place, key, had) for key, had in before.items() if now.get(key, 0) > had)


def _gains(start: Trace, mended: Trace) -> bool:
    before, after = start.steps[-1], mended.steps[-1]
    if not (before.traced and after.traced):
        return True
    return any(rows > before.groups.get(group, 0) for group, rows in after.groups.items())
