"""What the next draw from each source is likely to give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsql.core.arrays import Flags, Floats
from fairsql.tailoring.draw_counts import DrawCounts
from fairsql.tailoring.providers.known_distributions import KnownDistributions

# A much-used source is a good one, not a typical one. So a source has half of its greatest say in
# a cell's prior once it has given the rows that should hold this many of that cell.
_HALF_SAY = 0.7
# Every cell counts as seen this often, so that none is written off early.
_PRIOR_HITS = 1.0
# At a spread of 1, the prior counts this many more sources that hold all cells evenly.
_EVEN_SOURCES = 3.0
# A share's variance between sources, over its squared mean: the guess before any evidence, and the
# range in which an estimate is believed.
_SPREAD, _LEAST_SPREAD, _MOST_SPREAD = 0.3, 0.1, 3.0
# The pairs of like rows from one source that outweigh that guess, and the other cells' estimate.
_SHARED_PAIRS, _OWN_PAIRS = 3.0, 12.0


@dataclass(frozen=True, eq=False)
class Outlook:
    """Exact for known sources, and estimated from the paid rows for the others.

    Attributes:
        shares: The chance that a source's next new row is a fresh row of each cell.
        unseen: The rows that it has left. Infinite where no end is known.
        novelty: The chance that a draw gives a new row, and not a repeat.
        evidence: The rows that each share rests on, with the prior's. Infinite where it is known.
    """

    shares: Floats
    unseen: Floats
    novelty: Floats
    evidence: Floats

    @cached_property
    def chances(self) -> Floats:
        """P_ij: the chance that a draw gives a fresh row of each cell."""
        return self.shares * self.novelty[:, None]


def look_ahead(prior: KnownDistributions, drawn: DrawCounts, repeating: Flags) -> Outlook:
    """`repeating` marks the sources that are drawn from with replacement."""
    sizes, evidence = prior.sizes, np.full(prior.fresh[:, :-1].shape, np.inf)
    rows = np.where(sizes < np.inf, np.maximum(sizes - drawn.taken, 1), 1)
    shares = prior.fresh[:, :-1] / rows[:, None]
    if not prior.known.all():
        learnt = ~prior.known
        shares[learnt], evidence[learnt] = _posterior(drawn.found[learnt].astype(float))
        sizes = np.where(learnt & repeating, _estimated_sizes(drawn, learnt & repeating), sizes)
    unseen = sizes - drawn.taken
    wears_out = repeating & (sizes < np.inf) & (sizes > 0)
    novelty = np.divide(unseen, sizes, out=np.ones(len(sizes)), where=wears_out)
    return Outlook(shares, unseen, novelty, evidence)


def _posterior(found: Floats) -> tuple[Floats, Floats]:
    """Each share's mean and weight in rows, under a beta prior that is fitted to all sources."""
    taken, cells = found.sum(axis=1, keepdims=True), found.shape[1]
    rough = (found / (taken + 3 * cells)).sum(axis=0) + 1 / cells
    say = 1 / (1 + taken * rough / rough.sum() / _HALF_SAY)
    hits = (say * found).sum(axis=0) + _PRIOR_HITS
    mean = hits / ((say * taken).sum(axis=0) + _PRIOR_HITS * cells)
    # Two rows of one source share a cell more often, the more that sources differ in it.
    by_chance = (say**2 * taken * (taken - 1)).sum(axis=0) * mean**2
    excess = (say**2 * found * (found - 1)).sum(axis=0) - by_chance
    pairs = by_chance * (1 - mean)
    shared = (excess[:-1].sum() + _SPREAD * _SHARED_PAIRS) / (pairs[:-1].sum() + _SHARED_PAIRS)
    spread = ((excess + shared * _OWN_PAIRS) / (pairs + _OWN_PAIRS)).clip(
        _LEAST_SPREAD, _MOST_SPREAD
    )
    # The more that sources differ, the less a few of them prove a cell to be rare in all.
    even = _EVEN_SOURCES * np.clip(shared, _LEAST_SPREAD, _MOST_SPREAD) ** 2
    mean[:-1] += (mean[:-1].mean() - mean[:-1]) * even / (even + (1 - say[:, :-1]).sum(axis=0))
    # The mean is an estimate too, and the fewer its hits, the less a new source need be like it.
    strength = np.maximum(1 / (mean * (spread + 1 / hits)) - 1, 1)
    evidence = taken + strength
    shares = (found + strength * mean) / evidence
    return (shares / shares.sum(axis=1, keepdims=True))[:, :-1], evidence[:, :-1]


def _estimated_sizes(drawn: DrawCounts, pooled: Flags) -> Floats:
    """Schnabel's capture-recapture estimate, with the other sources counting as one repeat."""
    repeats = drawn.draws - drawn.taken
    if not (repeated := pooled & (repeats > 0)).any():
        return np.full(len(repeats), np.inf)
    typical = drawn.exposure[pooled].sum() / repeats[repeated].sum()
    sizes = (drawn.exposure + typical) / (repeats + 1)
    # The source has not run dry, so something is left, and the estimate cannot say how little.
    least_left = np.maximum(1, sizes / np.sqrt(repeats + 1) / 4)
    return np.asarray(np.maximum(sizes, drawn.taken + least_left))
