"""`tailor`: collect given counts of each group from sources with prices."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

from fairsql.core.names import find_name
from fairsql.errors import OptionError
from fairsql.options.hints import MatchesOption
from fairsql.options.job_file import Job, expanded
from fairsql.options.kinds import OneOrMore
from fairsql.options.tailoring import CountsOption, PolicyName, SharesOption
from fairsql.options.target import Target, lists_attributes, parse_target
from fairsql.options.verb_options import TailorOptions
from fairsql.report.tailor_text import tailor_heading
from fairsql.results.deferred import Deferred, MaybeDeferred, value_of
from fairsql.results.tailored import Tailored
from fairsql.sharing.tailor_mask import tailor_mask
from fairsql.sources.catalog import Catalog, Table, loaded_name
from fairsql.sources.loading import load_example
from fairsql.summaries.tailor_summary import tailor_bill, tailor_outcome, tailor_summary
from fairsql.tailoring.cells import named_values
from fairsql.tailoring.journal import (
    journal_folder,
    journal_receipts,
    last_journal,
    warn_of_killed_runs,
)
from fairsql.tailoring.journalling import Journalling
from fairsql.tailoring.providers.common_columns import ColumnMatcher
from fairsql.tailoring.providers.provider import function_names, load_providers
from fairsql.tailoring.purchase import Purchase, purchase
from fairsql.tailoring.receipts import Receipt, saved_receipts
from fairsql.tailoring.selection import Selection


def tailor(
    sources: object,
    *,
    by: OneOrMore | None = None,
    counts: CountsOption = None,
    size: int | None = None,
    shares: SharesOption = None,
    margins: Mapping[str, Mapping[Any, int]] | None = None,
    costs: Mapping[str, float] | None = None,
    known: bool = True,
    distributions: Mapping[str, Mapping[Any, float]] | None = None,
    replace: bool = False,
    key: OneOrMore | None = None,
    batch: int | None = None,
    target: object = None,
    matches: MatchesOption = None,
    policy: PolicyName = "auto",
    budget: float | None = None,
    dry_run: bool = False,
    resume: Tailored | str | os.PathLike[str] | bool | None = None,
    paid_dir: str | os.PathLike[str] | Literal[False] | None = None,
    seed: int = 0,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Tailored:
    """Collect the wanted rows of each group at the least expected cost.

    Every draw is paid for, useful or not. Once anything has been paid the call returns a result,
    even if a callable raises or the run is interrupted, and `unmet` says what is short.

    Args:
        sources: Files, tables, frames, or callables that return the next `n` rows.
        by: The attribute, or attributes, that give a row's group.
        counts: The rows wanted of each group. `size` with `shares` says the same.
        margins: Counts on several attributes separately, in place of `by` and `counts`.
        costs: The price of a row, by source. A source that is not named costs 1.
        known: With False, the policy sees only the rows that it has paid for.
        distributions: The share of each group in a callable's rows, where you know it.
        replace: With True, a draw from a table may repeat a row, which is paid for again.
        key: Identifies a row across sources that overlap.
        batch: A fixed number of rows for each request, all paid for.
        target: The result's columns. By default, those that all sources share.
        matches: `(source, column, attribute)` for columns whose names do not tell.
        policy: How the next source is chosen. `auto` takes the best that applies.
        budget: The most to spend, counting the run in `resume`.
        dry_run: Pay for nothing, and give the expected cost, its spread and the plan by source.
        resume: An earlier result, or the folder it was saved in, whose paid rows to start from.
            True finds the run of the same callables that was killed, or else the last unsaved one.
        paid_dir: Where a callable's replies are written as they come, and stay until `save`. By
            default a private folder of the user's. False keeps them in memory alone.
        seed: The same inputs and seed give the same rows.

    Raises:
        OptionError: The sources are known not to hold the counts. Nothing has been paid.
    """
    options = TailorOptions.parse(locals())
    demand, terms, given = options.demand, options.terms, options.hints.matches
    wanted = parse_target(target) if lists_attributes(target) else None

    folder, functions = journal_folder(paid_dir), function_names(sources)
    earlier, journal = _earlier(last_journal(folder, functions) if resume is True else resume)
    if functions and not earlier:
        warn_of_killed_runs(folder, functions)
    journalling = Journalling(None if paid_dir is False else folder, journal)
    engine, providers = load_providers(sources, terms, earlier, options.resources)
    example = None
    if target is not None and wanted is None:
        example = load_example(Catalog(engine, {}), target)
        wanted = parse_target(example.column_names)
    own = partial(_attribute, target=wanted, tables=[p.table for p in providers if p.table])
    demand, terms = demand.renamed(own), dataclasses.replace(terms, key=tuple(map(own, terms.key)))
    needed = tuple(dict.fromkeys([*demand.attributes, *terms.key]))
    if wanted is not None:
        parse_target(list(dict.fromkeys([*wanted, *needed])))  # They must not differ only in case.
    names = [provider.name for provider in providers]
    matcher = ColumnMatcher(engine, wanted, needed, named_values(demand), names, given, example)
    bought = purchase(matcher, providers, demand, terms, journalling)
    # A job can name only a folder: a journal is gone once the job is saved.
    is_folder = earlier and not journal and not isinstance(resume, Tailored)
    job = Job.of(
        options,
        sources={p.name: p.table.source if p.table else p.function for p in providers},
        resume=resume if is_folder else None,
    )
    return _result(job, bought, journalling.path)


def _attribute(name: str, target: Target | None, tables: Sequence[Table]) -> str:
    return loaded_name(name, tables) if target is None else find_name(name, target) or name


def _result(job: Job, bought: Purchase, journal: Path | None) -> Tailored:
    engine = bought.matcher.engine
    later: Callable[..., MaybeDeferred[Any]] = partial(Deferred, engine)
    outcome, selection = later(tailor_outcome, bought), later(attrgetter("selection"), bought)
    script = later(Selection.script, selection, later(tailor_heading, outcome))
    rows, surplus = later(Selection.rows, selection), later(Selection.surplus, selection)
    mask, mismatch = later(tailor_mask, bought), later(_mismatch, bought)
    # Raising now would take the paid rows with it. What failed is tried again when it is read.
    with suppress(Exception, KeyboardInterrupt):
        outcome, script, rows, surplus = map(value_of, (outcome, script, rows, surplus))
        mask, mismatch = value_of(mask), value_of(mismatch)
    # These read every table again for its fingerprint, which only a later run needs.
    receipts = later(attrgetter("fingerprinted"), bought)
    return Tailored(
        job=job,
        summary=later(tailor_summary, bought, outcome, script),
        catalog=Catalog(engine, {}),
        needed=later(attrgetter("used_columns"), bought),
        rows=rows,
        script=script,
        outcome=outcome,
        receipts=receipts,
        surplus_rows=surplus,
        journal=journal,
        mask=mask,
        unaligned=mismatch,
        **tailor_bill(bought),
    )


def _mismatch(bought: Purchase) -> str | None:
    return str(bought.mismatch) if bought.mismatch else None


def _earlier(resume: object) -> tuple[Sequence[Receipt], Path | None]:
    """What was paid, and the journal that holds it."""
    if resume is None or resume is False:
        return (), None
    if isinstance(resume, Tailored):
        return value_of(resume.receipts), resume.journal
    if isinstance(resume, str | os.PathLike):
        if (path := expanded(resume)).is_file():
            return journal_receipts(path), path.resolve()
        return saved_receipts(resume), None
    raise OptionError(
        f"resume takes a result of tailor or its folder, or True, not {type(resume).__name__}."
    )
