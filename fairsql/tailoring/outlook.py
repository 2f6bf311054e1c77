"""What the next draw from each source is likely to give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsql.tailoring.arrays import Flags, Reals
from fairsql.tailoring.census import Census
from fairsql.tailoring.tally import Tally

# Before any evidence, a cell's share is taken to vary between sources by about its own size. This
# many pairs of rows from one source outweigh that guess.
_SPREAD_PRIOR_PAIRS = 200.0
# Sources are never believed to be more alike than this many rows of each cell would show.
_MOST_PRIOR_ROWS_PER_CELL = 30.0


@dataclass(frozen=True, eq=False)
class Outlook:
    """Exact for known sources, and estimated from the paid rows for the others.

    Attributes:
        shares: The chance that a source's next new row is a fresh row of each cell.
        unseen: The rows that it has left. Infinite where no end is known.
        novelty: The chance that a draw gives a new row, and not a repeat.
        evidence: The rows that its shares rest on, with the prior's. Infinite where it is known.
    """

    shares: Reals
    unseen: Reals
    novelty: Reals
    evidence: Reals

    @cached_property
    def chances(self) -> Reals:
        """P_ij: the chance that a draw gives a fresh row of each cell."""
        return self.shares * self.novelty[:, None]


def look_ahead(census: Census, tally: Tally, repeating: Flags) -> Outlook:
    """`repeating` marks the sources that are drawn from with replacement."""
    sizes, evidence = census.sizes, np.full(len(census.sizes), np.inf)
    rows = np.where(sizes < np.inf, np.maximum(sizes - tally.taken, 1), 1)
    shares = census.fresh[:, :-1] / rows[:, None]
    if not census.known.all():
        learnt = ~census.known
        shares[learnt], evidence[learnt] = _posterior(tally.found[learnt].astype(float))
        sizes = np.where(learnt & repeating, _estimated_sizes(tally, learnt & repeating), sizes)
    unseen = sizes - tally.taken
    wears_out = repeating & (sizes < np.inf) & (sizes > 0)
    novelty = np.divide(unseen, sizes, out=np.ones(len(sizes)), where=wears_out)
    return Outlook(shares, unseen, novelty, evidence)


def _posterior(found: Reals) -> tuple[Reals, Reals]:
    """The mean and weight of each Dirichlet posterior, under a prior fitted to all sources."""
    taken = found.sum(axis=1)
    cells = found.shape[1] - 1
    # A much-used source is a good one, not a typical one, so its say in the mean is capped.
    say = 1 / (taken + 4 * cells)
    mean = say @ found + 1 / (4 * cells)
    mean /= mean.sum()
    # Two rows of one source share a cell more often, the more that sources differ.
    pairs = taken * (taken - 1)
    alike = (found * (found - 1)) @ (1 / mean)
    weights = say**2 * (4 * cells) ** 2
    excess = (weights @ (alike - pairs) + _SPREAD_PRIOR_PAIRS) / (
        weights @ pairs + _SPREAD_PRIOR_PAIRS
    )
    spread = np.clip(excess, 1 / _MOST_PRIOR_ROWS_PER_CELL, 2.0)
    strength = max(max(cells - 1, 1) / spread - 1, 1.0)
    evidence = taken + strength
    return (found[:, :-1] + strength * mean[:-1]) / evidence[:, None], evidence


def _estimated_sizes(tally: Tally, pooled: Flags) -> Reals:
    """Schnabel's capture-recapture estimate, with the other sources counting as one repeat."""
    repeats = tally.draws - tally.taken
    if not (repeated := pooled & (repeats > 0)).any():
        return np.full(len(repeats), np.inf)
    typical = tally.exposure[pooled].sum() / repeats[repeated].sum()
    sizes = (tally.exposure + typical) / (repeats + 1)
    # The source has not run dry, so something is left, and the estimate cannot say how little.
    return np.maximum(sizes, tally.taken + np.maximum(1, sizes / np.sqrt(repeats + 1) / 4))
