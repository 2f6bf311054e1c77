"""The `lp` policy: plan all remaining draws, make the surest part of them, and plan again.

The constants were tuned on the benchmark's grids 0, 2 and 100 to 105. The cost is flat near them.
"""

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.tailoring.policies.outlook import Outlook
from fairsql.tailoring.policies.programme import DrawAllocation, plan_draws
from fairsql.tailoring.policies.situation import Order, Situation
from fairsql.tailoring.quotas import MarginQuotas
from fairsql.tailoring.solver import Solver

# The share of the plan to draw before planning again, for each row that the nearest priced group
# still needs: small steps matter only where a group could fill in the middle of one.
_STEP_PER_ROW = 0.04
_LARGEST_STEP = 0.25
# A step that costs less than this share of what has been spent is not worth a plan of its own.
_NEGLIGIBLE_SPEND = 0.0005
# A source that barely pays for itself is the first that good luck would make needless, so it
# waits. The best sources, which hold this share of the plan's worth, get a full step; the others
# one that shrinks with this power of their gain.
_SUREST_WORTH, _URGENCY = 0.3, 4
# Gains this close are a tie, which the dearest part of the plan wins: its other rows come free.
_TIE = 0.98

# Between plans, an unknown source's draws grow by at most this share of its evidence.
_GROWTH = 0.2
# Hope for a source has the form of a Bernstein bound, at the level ln(_HORIZON * H / n), where n is
# its evidence and H the draws that could still come from it. So hope ends when it cannot pay off.
_HORIZON, _STANDARD_ERRORS = 0.14, 0.7
# While trials go on, a planned source is held back by this power of its hope over the greatest.
_PATIENCE = 8
# The share of the hopeful sources to try between plans, and of H that one trial may take.
_TRIED, _LARGEST_TRIAL = 0.15, 0.05


class LinearProgramme:
    def __init__(self) -> None:
        self._solver = Solver()

    def order(self, now: Situation) -> Order:
        margins = now.goal if isinstance(now.goal, MarginQuotas) else None
        allocation = plan_draws(self._solver, now, margins)
        if margins is not None and allocation.draws.sum() < 1e-3:
            # Fractions of rows can meet three margins that whole rows do not.
            allocation = plan_draws(self._solver, now)
        # What a draw is worth for its cost: 1 for a source on the edge of the plan.
        gains = now.outlook.chances @ allocation.prices / now.costs
        rows = _surest_part(now, allocation, gains)
        if np.isfinite(now.outlook.evidence).any():
            rows = _with_trials(now, allocation, rows)
        whole = (rows // now.batch * now.batch).astype(int)
        sources = np.flatnonzero(whole * now.available)
        order = list(zip(sources.tolist(), whole[sources].tolist(), strict=True))
        return order or [(_next_source(now, allocation, gains), 1)]


def _surest_part(now: Situation, allocation: DrawAllocation, gains: Floats) -> Floats:
    priced = now.remaining[(allocation.prices > 0) & (now.remaining > 0)]
    careful = min(_LARGEST_STEP, _STEP_PER_ROW * priced.min(initial=now.remaining.max()))
    spent, planned = float(now.drawn.draws @ now.costs), float(allocation.draws @ now.costs)
    step = max(careful, min(0.5, _NEGLIGIBLE_SPEND * spent / max(planned, 1e-100)))
    best_first = np.argsort(-gains, kind="stable")
    worth = (allocation.draws * now.costs * gains)[best_first].cumsum()
    sure_gain: float = gains[best_first[worth.searchsorted(_SUREST_WORTH * worth[-1])]]
    urgency = np.minimum(gains / (sure_gain or 1), 1) ** _URGENCY
    return np.asarray(step * allocation.draws * urgency)


def _next_source(now: Situation, allocation: DrawAllocation, gains: Floats) -> int:
    """The source for a single request, when no part of the plan makes a whole one."""
    planned = now.available & (allocation.draws > 1e-6)
    if not planned.any():
        return int((now.chances.sum(axis=1) / now.costs).argmax())
    best = planned & (gains >= _TIE * gains[planned].max())
    return int(np.where(best, allocation.draws * now.costs, -1).argmax())


def _with_trials(now: Situation, allocation: DrawAllocation, rows: Floats) -> Floats:
    """Trust no estimate too far, and try the sources that could turn out better than the plan's."""
    outlook = now.outlook
    worth, variance, evidence = _worth_of_a_row(outlook, allocation.prices)
    horizon = np.minimum(allocation.draws @ now.costs / now.costs, outlook.unseen)
    boldness = np.log(np.maximum(_HORIZON * horizon / evidence, 1))
    doubt = boldness * variance
    hope = worth + _STANDARD_ERRORS * np.sqrt(doubt) + doubt / np.maximum(worth, 1e-100)
    hope *= outlook.novelty / now.costs
    hopeful = np.flatnonzero(now.usable & (boldness > 0) & (hope > 1 + 1e-9))
    tried = hopeful[np.argsort(-hope[hopeful], kind="stable")[: 1 + int(_TRIED * len(hopeful))]]
    # Doubling from a few rows finds a source that is far better than the prior allows, cheaply.
    size = np.minimum(_GROWTH * evidence[tried], now.drawn.taken[tried] + 3).clip(min=now.batch)
    trials = np.zeros(len(rows))
    trials[tried] = np.minimum(size, _LARGEST_TRIAL * horizon[tried])
    if trials.max() >= now.batch:
        rows = rows * np.minimum(hope / hope[tried[0]], 1) ** _PATIENCE
    return np.maximum(np.minimum(rows, _GROWTH * evidence + 1), trials)


def _worth_of_a_row(outlook: Outlook, prices: Floats) -> tuple[Floats, Floats, Floats]:
    """For each source: its estimate, that estimate's variance, and the rows that it rests on."""
    worth = outlook.shares @ prices
    least = outlook.evidence.min(axis=1)
    scatter = outlook.shares * (prices - worth[:, None]) ** 2
    of_useless = np.maximum(1 - outlook.shares.sum(axis=1), 0) * worth**2
    variance = (scatter / (outlook.evidence + 1)).sum(axis=1) + of_useless / (least + 1)
    evidence = (scatter.sum(axis=1) + of_useless) / np.maximum(variance, 1e-100)
    return worth, variance, np.maximum(evidence, least)
