"""One call of `tailor`: count the groups, check that the job can be done, and collect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from fairsql.core.groups import group_label, in_order, typed_group
from fairsql.core.progress import stage
from fairsql.errors import FairSQLError, OptionError
from fairsql.options.tailoring import Demand, Terms
from fairsql.sources.catalog import Table
from fairsql.tailoring.cells import Cells, named_values
from fairsql.tailoring.collection import Collection, Ending
from fairsql.tailoring.forecast import Forecast, forecast
from fairsql.tailoring.journalling import Journalling
from fairsql.tailoring.market import Market, exact_amount
from fairsql.tailoring.policies.policy_choice import choose_policy, start_policy
from fairsql.tailoring.providers.callables import CallableError, CallableSampler
from fairsql.tailoring.providers.common_columns import ColumnMatcher
from fairsql.tailoring.providers.draw_order import DrawOrders
from fairsql.tailoring.providers.group_counting import CountedTables, count_tables
from fairsql.tailoring.providers.known_distributions import KnownDistributions, Overlap
from fairsql.tailoring.providers.labelling import Labeller, hold
from fairsql.tailoring.providers.provider import Provider
from fairsql.tailoring.providers.samplers import DrawOrder, Sampler, TableSampler
from fairsql.tailoring.receipts import Receipt, fingerprint
from fairsql.tailoring.selection import Selection
from fairsql.tailoring.shortfall import refuse_shortfall


@dataclass(frozen=True, eq=False)
class Purchase:
    """What a run bought, and why it ended. The rows are found only when they are asked for.

    Attributes:
        failure: What a callable raised, with the name of its source.
    """

    receipts: Sequence[Receipt]
    ending: Ending
    policy: str
    terms: Terms
    cells: Cells
    matcher: ColumnMatcher
    counted: CountedTables
    failure: CallableError | None = None
    forecast: Forecast | None = None

    @cached_property
    def fingerprinted(self) -> list[Receipt]:
        """The receipts as a later run needs them."""
        engine, tables = self.matcher.engine, self.counted.tables

        def prints(table: Table) -> dict[str, Any]:
            whole, used = fingerprint(engine, table), self.used_columns[table.name]
            is_cut = not table.reader and 0 < len(used) < len(table.columns)
            cut = fingerprint(engine, table.with_only(used)) if is_cut else None
            return {"fingerprint": whole, "copy_fingerprint": cut}

        return [
            replace(receipt, **prints(tables[source]))
            if source in tables and receipt.taken
            else receipt
            for source, receipt in enumerate(self.receipts)
        ]

    @cached_property
    def used_columns(self) -> dict[str, set[str]]:
        """A callable's are all paid for, so only a target that they were matched to drops any."""
        selection = self.selection
        is_chosen = self.matcher.target is not None and not self.mismatch and not self.failure
        return {
            table.name: {
                s.match.column for s in selection.common.column_sources[table.name].values()
            }
            if is_chosen or source in self.counted.tables
            else set(table.column_names)
            for source, table in selection.tables.items()
        }

    @property
    def selection(self) -> Selection:
        return self._selected[0]

    @property
    def mismatch(self) -> FairSQLError | None:
        """Why the callables' rows could not be aligned, so that they stand as they came."""
        return self._selected[1]

    @cached_property
    def _selected(self) -> tuple[Selection, FairSQLError | None]:
        engine, common, mismatch = self.matcher.engine, self.counted.common, None
        copies = {
            source: hold(engine, receipt.source, receipt.copy)
            for source, receipt in enumerate(self.receipts)
            if receipt.copy is not None
        }
        tables = dict(sorted({**self.counted.tables, **copies}.items()))
        if copies:
            try:
                common = count_tables(self.matcher, tables, self.cells.attributes).common
            except FairSQLError as error:
                common, mismatch = self.matcher.by_name(list(tables.values())), error
        return Selection(
            engine, tables, self.receipts, common, self.cells, self.terms.key
        ), mismatch


@stage("Counting the groups")
def purchase(
    matcher: ColumnMatcher,
    providers: Sequence[Provider],
    demand: Demand,
    terms: Terms,
    journalling: Journalling,
) -> Purchase:
    tables = {n: each.table for n, each in enumerate(providers) if each.table is not None}
    found = count_tables(matcher, tables, demand.attributes)
    if demand.equal_size is not None:
        demand = demand.shared_equally(_group_names(found, providers, len(demand.attributes)))
    cells = Cells(demand, found.known_groups)
    matcher = replace(matcher, named_values=named_values(demand))
    seeds = {
        n: each.earlier.seed if each.earlier else terms.seed for n, each in enumerate(providers)
    }
    draw_orders = DrawOrders(
        matcher.engine, found, cells, terms.key, seeds, len(tables) < len(providers)
    )
    # Unknown tables are nearly all tried, a few at a time.
    draw_orders.prepare(n for n in tables if providers[n].earlier or not terms.known)
    # A resumed run must not meet the same luck again.
    earlier_draws = sum(each.earlier.draws for each in providers if each.earlier)
    random, *repeats = np.random.default_rng([terms.seed, earlier_draws]).spawn(1 + len(providers))
    label = Labeller(matcher, tables, cells, terms.key, draw_orders.keys)
    samplers = [
        _sampler(each, partial(draw_orders.of, n), label, repeats[n] if terms.replace else None)
        for n, each in enumerate(providers)
    ]
    market = _market(providers, cells, terms)
    prior = _prior(providers, draw_orders, terms)
    refuse_shortfall(cells, prior, samplers)
    policy = choose_policy(terms.policy, market, prior)

    ending: Ending
    failure = predicted = None
    if terms.dry_run:
        ending, predicted = "dry run", forecast(market, samplers, prior, policy, random)
    else:
        accounts = [_account(each, seeds[n]) for n, each in enumerate(providers)]
        with journalling.of(matcher.engine, providers, accounts, samplers) as on_delivery:
            collection = Collection(market, samplers, prior, on_delivery)
            try:
                ending = collection.run(start_policy(policy, market, random), draw_orders.prepare)
            except KeyboardInterrupt:
                ending = "interrupted"
            except CallableError as error:
                ending, failure = "failed", error
            except Exception as error:
                if earlier_draws == sum(sampler.draws for sampler in samplers):
                    raise
                # Whatever went wrong, raising it now would take the paid rows with it.
                ending, failure = "failed", CallableError(None)
                failure.__cause__ = error
    receipts = [
        _receipt(each, sampler, seeds[n])
        for n, (each, sampler) in enumerate(zip(providers, samplers, strict=True))
    ]
    return Purchase(receipts, ending, policy, terms, cells, matcher, found, failure, predicted)


def _group_names(found: CountedTables, providers: Sequence[Provider], attributes: int) -> list[str]:
    declared = (group for each in providers for group in each.distribution or ())
    groups = {*found.known_groups, *(typed_group(group, attributes) for group in declared)}
    names = set(map(group_label, groups))
    if not names:
        raise OptionError(
            "shares='equal' takes the groups from the tables, and they hold none. Name the "
            "groups, as shares={'Female': 0.5, 'Male': 0.5}."
        )
    return in_order(names)


def _sampler(
    provider: Provider,
    draw_order: Callable[[], DrawOrder],
    label: Labeller,
    repeats: np.random.Generator | None,
) -> Sampler:
    earlier = provider.earlier or Receipt(provider.name)
    if provider.table is None:
        return CallableSampler(provider.name, provider.function, label, earlier.copy, earlier.draws)
    return TableSampler(provider.table.rows, draw_order, repeats, earlier.draws, earlier.taken)


def _market(providers: Sequence[Provider], cells: Cells, terms: Terms) -> Market:
    spent = sum((each.earlier.spent for each in providers if each.earlier), Fraction(0))
    left = None if terms.budget is None else exact_amount(terms.budget) - spent
    if left is not None and left < 0:
        raise OptionError(
            f"budget covers the run to resume too, which has cost {float(spent):,g}. Raise it to "
            "that plus what you will spend now."
        )
    costs = np.array([each.price for each in providers])
    repeating = np.array([terms.replace and each.table is not None for each in providers])
    return Market(cells.goal, costs, repeating, left, terms.batch)


def _prior(
    providers: Sequence[Provider], draw_orders: DrawOrders, terms: Terms
) -> KnownDistributions:
    found, cells = draw_orders.counted, draw_orders.cells
    prior = KnownDistributions.blank(len(providers), cells.useless)
    for source, each in enumerate(providers):
        if each.table is None and (each.function is None or each.distribution is not None):
            declared = each.distribution if each.function else None
            prior.add_endless(source, cells.shares(each.name, declared or {}))
    if not terms.known:
        return prior
    cell_of = {group: cells.of(group) for group in found.groups}
    for source, counts in found.counts.items():
        places = np.array([cell_of[group] for group in counts], int)
        prior.add_table(source, np.bincount(places, list(counts.values()), cells.useless + 1))
    if terms.key and found.tables:
        prior.overlap = Overlap.of({n: draw_orders.of(n) for n in found.tables}, cells.useless)
    return prior


def _account(provider: Provider, seed: int) -> Receipt:
    """What it was paid before this run, at this run's price."""
    size = provider.table.rows if provider.table else None
    earlier = provider.earlier or Receipt(provider.name, rows=size, seed=seed)
    return replace(earlier, price=provider.price)


def _receipt(provider: Provider, sampler: Sampler, seed: int) -> Receipt:
    copy = sampler.rows() if isinstance(sampler, CallableSampler) else None
    earlier = provider.earlier or Receipt(provider.name)
    spent = earlier.spent + (sampler.draws - earlier.draws) * exact_amount(provider.price)
    bill = Receipt(provider.name, provider.price, sampler.draws, spent, sampler.taken, seed=seed)
    if not isinstance(sampler, TableSampler):
        return replace(bill, last_rank=sampler.taken, copy=copy)
    ranks = sampler.draw_order().ranks if sampler.taken else None
    return replace(
        bill, rows=sampler.size, last_rank=-1 if ranks is None else int(ranks[sampler.taken - 1])
    )
