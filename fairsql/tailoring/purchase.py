"""One call of `tailor`: survey the sources, check that the job can be done, and collect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from fairsql.core.groups import SEPARATOR
from fairsql.errors import FairSQLError, OptionError
from fairsql.options.tailoring import Demand, Terms
from fairsql.tailoring.cells import Cells, group_name, named_values
from fairsql.tailoring.collection import Collection, Ending, Market, money
from fairsql.tailoring.forecast import Forecast, forecast
from fairsql.tailoring.policies.policy_choice import choose_policy, start_policy
from fairsql.tailoring.providers.callables import Feed, FeedFailure
from fairsql.tailoring.providers.common_columns import Shaper
from fairsql.tailoring.providers.draw_order import Lineups
from fairsql.tailoring.providers.group_counting import Survey, survey
from fairsql.tailoring.providers.known_distributions import Census, Overlap
from fairsql.tailoring.providers.labelling import Labeller, hold
from fairsql.tailoring.providers.provider import Supplier
from fairsql.tailoring.providers.samplers import Lineup, Stock, TableStock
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
    shaper: Shaper
    survey: Survey
    failure: FeedFailure | None = None
    forecast: Forecast | None = None

    @cached_property
    def fingerprinted(self) -> list[Receipt]:
        """The receipts as a later run needs them."""
        engine, tables = self.shaper.engine, self.survey.tables
        return [
            replace(receipt, fingerprint=fingerprint(engine, tables[source]))
            if source in tables and receipt.taken
            else receipt
            for source, receipt in enumerate(self.receipts)
        ]

    @property
    def selection(self) -> Selection:
        return self._selected[0]

    @property
    def mismatch(self) -> FairSQLError | None:
        """Why the callables' rows could not be aligned, so that they stand as they came."""
        return self._selected[1]

    @cached_property
    def _selected(self) -> tuple[Selection, FairSQLError | None]:
        engine, shape, mismatch = self.shaper.engine, self.survey.shape, None
        copies = {
            source: hold(engine, receipt.source, receipt.copy)
            for source, receipt in enumerate(self.receipts)
            if receipt.copy is not None
        }
        tables = dict(sorted({**self.survey.tables, **copies}.items()))
        if copies:
            try:
                shape = survey(self.shaper, tables, self.cells.attributes).shape
            except FairSQLError as error:
                shape, mismatch = self.shaper.by_name(list(tables.values())), error
        return Selection(engine, tables, self.receipts, shape, self.cells, self.terms.key), mismatch


def purchase(
    shaper: Shaper, suppliers: Sequence[Supplier], demand: Demand, terms: Terms
) -> Purchase:
    tables = {n: each.table for n, each in enumerate(suppliers) if each.table is not None}
    found = survey(shaper, tables, demand.attributes)
    if demand.equal_size is not None:
        demand = demand.shared_equally(_group_names(found, suppliers))
    cells = Cells(demand)
    shaper = replace(shaper, spellings=named_values(demand))
    seeds = {
        n: each.earlier.seed if each.earlier else terms.seed for n, each in enumerate(suppliers)
    }
    lineups = Lineups(shaper.engine, found, cells, terms.key, seeds, len(tables) < len(suppliers))
    # Unknown tables are nearly all tried, a few at a time.
    lineups.prepare(n for n in tables if suppliers[n].earlier or not terms.known)
    # A resumed run must not meet the same luck again.
    earlier_draws = sum(each.earlier.draws for each in suppliers if each.earlier)
    random, *repeats = np.random.default_rng([terms.seed, earlier_draws]).spawn(1 + len(suppliers))
    label = Labeller(shaper, tables, cells, terms.key, lineups.keys)
    stocks = [
        _stock(each, partial(lineups.of, n), label, repeats[n] if terms.replace else None)
        for n, each in enumerate(suppliers)
    ]
    market = _market(suppliers, cells, terms)
    census = _census(suppliers, lineups, terms)
    refuse_shortfall(cells, census, stocks, found)
    policy = choose_policy(terms.policy, market, census)

    ending: Ending
    failure = predicted = None
    if terms.dry_run:
        ending, predicted = "dry run", forecast(market, stocks, census, policy, random)
    else:
        collection = Collection(market, stocks, census)
        try:
            ending = collection.run(start_policy(policy, market, random), lineups.prepare)
        except KeyboardInterrupt:
            ending = "interrupted"
        except FeedFailure as error:
            ending, failure = "failed", error
        except Exception as error:
            if earlier_draws == sum(stock.draws for stock in stocks):
                raise
            # Whatever went wrong, raising it now would take the paid rows with it.
            ending, failure = "failed", FeedFailure(None)
            failure.__cause__ = error
    receipts = [
        _receipt(each, stock, seeds[n])
        for n, (each, stock) in enumerate(zip(suppliers, stocks, strict=True))
    ]
    return Purchase(receipts, ending, policy, terms, cells, shaper, found, failure, predicted)


def _group_names(found: Survey, suppliers: Sequence[Supplier]) -> list[str]:
    names = {SEPARATOR.join(map(str, group)) for group in found.groups if None not in group}
    names.update(group_name(group) for each in suppliers for group in each.distribution or ())
    if not names:
        raise OptionError(
            "shares='equal' takes the groups from the tables, and they hold none. Name the "
            "groups, as shares={'Female': 0.5, 'Male': 0.5}."
        )
    return sorted(names)


def _stock(
    supplier: Supplier,
    lineup: Callable[[], Lineup],
    label: Labeller,
    repeats: np.random.Generator | None,
) -> Stock:
    earlier = supplier.earlier or Receipt(supplier.name)
    if supplier.table is None:
        return Feed(supplier.name, supplier.function, label, earlier.copy, earlier.draws)
    return TableStock(supplier.table.rows, lineup, repeats, earlier.draws, earlier.taken)


def _market(suppliers: Sequence[Supplier], cells: Cells, terms: Terms) -> Market:
    spent = sum((each.earlier.spent for each in suppliers if each.earlier), Fraction(0))
    left = None if terms.budget is None else money(terms.budget) - spent
    if left is not None and left < 0:
        raise OptionError(
            f"budget covers the run to resume too, which has cost {float(spent):,g}. Raise it to "
            "that plus what you will spend now."
        )
    costs = np.array([each.price for each in suppliers])
    repeating = np.array([terms.replace and each.table is not None for each in suppliers])
    return Market(cells.goal, costs, repeating, left, terms.batch)


def _census(suppliers: Sequence[Supplier], lineups: Lineups, terms: Terms) -> Census:
    found, cells = lineups.survey, lineups.cells
    census = Census.blank(len(suppliers), cells.useless)
    for source, each in enumerate(suppliers):
        if each.table is None and (each.function is None or each.distribution is not None):
            declared = each.distribution if each.function else None
            census.add_endless(source, cells.shares(each.name, declared or {}))
    if not terms.known:
        return census
    cell_of = {group: cells.of(group) for group in found.groups}
    for source, counts in found.counts.items():
        places = np.array([cell_of[group] for group in counts], int)
        census.add_table(source, np.bincount(places, list(counts.values()), cells.useless + 1))
    if terms.key and found.tables:
        census.overlap = Overlap.of({n: lineups.of(n) for n in found.tables}, cells.useless)
    return census


def _receipt(supplier: Supplier, stock: Stock, seed: int) -> Receipt:
    copy = stock.rows() if isinstance(stock, Feed) else None
    earlier = supplier.earlier or Receipt(supplier.name)
    spent = earlier.spent + (stock.draws - earlier.draws) * money(supplier.price)
    bill = Receipt(supplier.name, supplier.price, stock.draws, spent, stock.taken, seed=seed)
    if not isinstance(stock, TableStock):
        return replace(bill, last_rank=stock.taken, copy=copy)
    ranks = stock.lineup().ranks if stock.taken else None
    return replace(
        bill, rows=stock.size, last_rank=-1 if ranks is None else int(ranks[stock.taken - 1])
    )
