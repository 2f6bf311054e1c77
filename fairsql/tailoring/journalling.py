"""Keep a journal of one run's payments, in place of that of the run which it resumes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fairsql.engines.engine import Engine
from fairsql.tailoring.journal import discard, new_journal
from fairsql.tailoring.providers.callables import CallableSampler
from fairsql.tailoring.providers.provider import Provider
from fairsql.tailoring.providers.samplers import Delivery, Sampler
from fairsql.tailoring.receipts import Receipt, fingerprint


@dataclass
class Journalling:
    """With no `folder` nothing is written. `path` is the journal that has the paid rows, if any."""

    folder: Path | None
    path: Path | None = None

    @contextmanager
    def of(
        self,
        engine: Engine,
        providers: Sequence[Provider],
        accounts: Sequence[Receipt],
        samplers: Sequence[Sampler],
    ) -> Iterator[Callable[[int, Delivery], None] | None]:
        """While this is open callables write their replies. It gives what to tell of other draws.

        A run of tables alone can be repeated from its seed, and needs no journal.
        """
        functions = [each.name for each in providers if each.function]
        if self.folder is None or not functions:
            yield None
            return
        callables = [each for each in samplers if isinstance(each, CallableSampler)]
        unprinted = {n for n, each in enumerate(accounts) if not each.fingerprint}

        def on_delivery(source: int, delivery: Delivery) -> None:
            if table := providers[source].table:
                if source in unprinted:
                    unprinted.remove(source)
                    digest = fingerprint(engine, table)
                    journal.open_account(replace(accounts[source], fingerprint=digest))
                journal.add_draws(table.name, delivery.paid, len(delivery.cells))

        earlier = self.path
        try:
            with new_journal(self.folder, functions, accounts) as journal:
                self.path = journal.path
                discard(earlier)
                for sampler in callables:
                    sampler.keeper = journal
                yield on_delivery
        finally:
            if self.path != earlier and not any(sampler.taken for sampler in samplers):
                discard(self.path)
                self.path = None
