"""The linear programme for all remaining draws: min C.x with P'x >= R and x within the supply."""

from dataclasses import dataclass

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.tailoring.policies.optimum import cheapest
from fairsql.tailoring.policies.situation import Situation
from fairsql.tailoring.quotas import MarginQuotas
from fairsql.tailoring.solver import Solver, Variables

# With replacement, t passes' worth of draws show 1 - exp(-t) of a source's unseen rows. That curve
# enters the programme as chords, which are shortest where the next draws fall.
_PASSES = np.array([0, 0.02, 0.06, 0.12, 0.2, 0.32, 0.5, 0.75, 1.1, 1.6, 2.3, 3.3, 5, 9])
_CHORD_ROWS = np.diff([*(1 - np.exp(-_PASSES[:-1])), 1])
_CHORD_DRAWS = np.diff(_PASSES) / _CHORD_ROWS
# A row that no source is planned to give costs this many times what the rarest cell would at the
# highest price.
_PENALTY = 1e3


@dataclass(frozen=True)
class DrawAllocation:
    """The draws from each source, and what one more row of each cell is worth."""

    draws: Floats
    prices: Floats


def plan_draws(
    solver: Solver, now: Situation, margins: MarginQuotas | None = None
) -> DrawAllocation:
    """With `margins`, the plan also chooses which cells are to meet them.

    The variables are the new rows from each source. There is a constraint for each cell, one that
    ties each source that repeats rows to its chords, and one for each count of the margins.
    """
    outlook, cells = now.outlook, len(now.remaining)
    draws_per_row = 1 / np.where(outlook.novelty > 0, outlook.novelty, 1)
    costs, shares = now.costs * draws_per_row, outlook.shares
    if now.batch > 1 and margins is None:
        # A batch is paid for in full, however few of its rows are still needed.
        shares = np.minimum(shares, np.outer(draws_per_row / now.batch, now.remaining))
    unseen = np.where(now.available, outlook.unseen, 0)
    wearing = now.repeating & np.isfinite(outlook.unseen)
    ties = cells + np.arange(wearing.sum())

    constraints = np.tile(np.arange(cells + 1), (len(costs), 1))
    constraints[wearing, -1] = ties
    new_rows = Variables(costs * ~wearing, unseen, constraints, np.column_stack([shares, wearing]))
    chords = Variables(
        np.outer(costs[wearing], _CHORD_DRAWS).ravel(),
        np.outer(unseen[wearing], _CHORD_ROWS).ravel(),
        np.repeat(ties, len(_CHORD_ROWS))[:, None],
        -1.0,
    )
    best = cheapest(shares * now.available[:, None], np.full(len(costs), now.costs.max()))
    penalty = _PENALTY * best[np.isfinite(best)].max(initial=1.0)
    shortfall = Variables(np.full(cells, penalty), np.inf, np.arange(cells)[:, None], 1.0)

    variables = [new_rows, chords, shortfall]
    lower = [now.remaining if margins is None else -now.drawn.have, np.zeros(len(ties))]
    upper = [np.full(cells, np.inf), np.zeros(len(ties))]
    if margins is not None:
        variables.append(margins.kept_rows(first_count=cells + len(ties)))
        lower.append(margins.lower)
        upper.append(margins.upper)
    solution = solver.minimise(variables, np.concatenate(lower), np.concatenate(upper))
    draws = solution.values[0]
    draws[wearing] = solution.values[1].reshape(-1, len(_CHORD_DRAWS)) @ _CHORD_DRAWS
    return DrawAllocation(
        np.maximum(draws, 0) * draws_per_row, np.maximum(solution.prices[:cells], 0)
    )
