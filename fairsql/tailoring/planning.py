"""The `lp` policy: plan all remaining draws, make a part of them, and plan again."""

from dataclasses import dataclass

import numpy as np

from fairsql.tailoring.arrays import Flags, Reals
from fairsql.tailoring.goals import MarginCounts
from fairsql.tailoring.optimum import cheapest
from fairsql.tailoring.situation import Order, Situation
from fairsql.tailoring.solver import Solver, Variables

# The share of the plan to draw before planning again, for each row that the nearest priced group
# still needs: small steps matter only where a group could fill in the middle of one.
_STEP_PER_ROW = 0.04
_LARGEST_STEP = 0.25
# A step this small against what has been spent is not worth a plan of its own.
_NEGLIGIBLE_SPEND = 0.0005
# An unknown source's draws grow by at most this share of its evidence between plans.
_GROWTH = 0.5
_OPTIMISM = 1.0
_HORIZON = 1.0
_TRIALS = 0.25
_EXPLORE_GROWTH = 0.3

# With replacement, t passes' worth of draws show 1 - exp(-t) of a source's unseen rows. That curve
# enters the programme as chords, which are shortest where the next draws fall.
_PASSES = np.array([0, 0.02, 0.06, 0.12, 0.2, 0.32, 0.5, 0.75, 1.1, 1.6, 2.3, 3.3, 5, 9])
_CHORD_ROWS = np.diff([*(1 - np.exp(-_PASSES[:-1])), 1])
_CHORD_DRAWS = np.diff(_PASSES) / _CHORD_ROWS


@dataclass(frozen=True)
class Plan:
    """The draws from each source, and what one more row of each cell is worth."""

    draws: Reals
    prices: Reals


class LinearProgramme:
    """Solves min C.x with P'x >= R, and x within what each source has left."""

    def __init__(self) -> None:
        self._solver = Solver()

    def order(self, now: Situation) -> Order:
        plan = self._plan(now, freely=isinstance(now.goal, MarginCounts))
        if plan.draws.sum() < 1e-3:
            # Fractions of rows can meet three margins that whole rows do not.
            plan = self._plan(now, freely=False)
        rows = np.minimum(_step(now, plan) * plan.draws, _GROWTH * now.outlook.evidence + 1)
        if np.isfinite(now.outlook.evidence).any():
            rows = np.maximum(rows, _trials(now, plan))
        rows = (rows // now.batch * now.batch).astype(int)
        if not rows.any():
            worth = plan.draws * now.costs if plan.draws.any() else now.chances.sum(axis=1)
            return [(int(np.where(now.available, worth, -1).argmax()), 1)]
        sources = np.flatnonzero(rows)
        return list(zip(sources.tolist(), rows[sources].tolist(), strict=True))

    def _plan(self, now: Situation, *, freely: bool) -> Plan:
        """`freely` lets the plan choose which cells are to meet the margins."""
        outlook, cells = now.outlook, len(now.remaining)
        shares, usable = outlook.shares, now.available
        if now.batch > 1 and not freely:
            # A batch is paid for in full, however few of its rows are still needed.
            shares = np.minimum(
                shares, now.remaining / (now.batch * outlook.novelty[:, None] + 1e-9)
            )
        unseen = np.where(usable, outlook.unseen, 0)
        wearing = now.repeating & np.isfinite(outlook.unseen)
        draws_per_row = 1 / np.maximum(outlook.novelty, 1e-12)
        costs = now.costs * draws_per_row

        # The variables are the new rows from each source. The constraints are one for each cell,
        # one that ties each wearing source to its chords, and one for each count of the margins.
        ties = cells + np.arange(wearing.sum())
        tie_of = np.zeros(len(costs), int)
        tie_of[wearing] = ties
        constraints = np.column_stack([np.tile(np.arange(cells), (len(costs), 1)), tie_of])
        new_rows = Variables(
            costs * ~wearing, unseen, constraints, np.column_stack([shares, wearing])
        )
        chords = Variables(
            np.outer(costs[wearing], _CHORD_DRAWS).ravel(),
            np.outer(unseen[wearing], _CHORD_ROWS).ravel(),
            np.repeat(ties, len(_CHORD_ROWS))[:, None],
            -1.0,
        )
        variables = [new_rows, chords, _shortfall(shares, costs, usable)]
        needed = -now.tally.have if freely else now.remaining
        lower = [needed.astype(float), np.zeros(len(ties))]
        upper = [np.full(cells, np.inf), np.zeros(len(ties))]
        if freely and isinstance(now.goal, MarginCounts):
            variables.append(now.goal.kept_rows(cells + len(ties)))
            lower.append(now.goal.lower)
            upper.append(now.goal.upper)
        solution = self._solver.minimise(variables, np.concatenate(lower), np.concatenate(upper))
        draws = solution.values[0]
        draws[wearing] = solution.values[1].reshape(-1, len(_CHORD_DRAWS)) @ _CHORD_DRAWS
        return Plan(np.maximum(draws, 0) * draws_per_row, np.maximum(solution.prices[:cells], 0))


def _shortfall(shares: Reals, costs: Reals, usable: Flags) -> Variables:
    """Rows from nowhere, dearer than any real ones, so that there is always a plan."""
    best = cheapest(shares * usable[:, None], costs)
    dearest = best[np.isfinite(best)].max(initial=1.0)
    cells = np.arange(shares.shape[1])
    return Variables(np.full(len(cells), 1e4 * dearest), np.inf, cells[:, None], 1.0)


def _step(now: Situation, plan: Plan) -> float:
    priced = now.remaining[(plan.prices > 0) & (now.remaining > 0)]
    careful = min(_LARGEST_STEP, _STEP_PER_ROW * priced.min(initial=now.remaining.max()))
    spent, planned = now.tally.draws @ now.costs, plan.draws @ now.costs
    return float(max(careful, min(0.5, _NEGLIGIBLE_SPEND * spent / max(planned, 1e-300))))


def _trials(now: Situation, plan: Plan) -> Reals:
    """Draws from the unknown sources that could turn out better than those in the plan."""
    outlook = now.outlook
    worth = outlook.shares @ plan.prices
    variance = np.maximum(outlook.shares @ plan.prices**2 - worth**2, 0) / (outlook.evidence + 1)
    horizon = np.minimum(plan.draws @ now.costs / now.costs, outlook.unseen)
    boldness = np.log(np.maximum(_HORIZON * horizon / np.minimum(outlook.evidence, 1e300), 1))
    hope = (worth + _OPTIMISM * np.sqrt(boldness * variance)) * outlook.novelty / now.costs
    hope[~now.usable | np.isinf(outlook.evidence)] = 0
    tried = np.argsort(-hope, kind="stable")[: max(1, int(_TRIALS * (hope > 1).sum()))]
    tried = tried[(hope[tried] > 1 + 1e-9) & (boldness[tried] > 0)]
    rows = np.zeros(len(hope))
    rows[tried] = np.minimum(_EXPLORE_GROWTH * outlook.evidence[tried], 0.05 * horizon[tried])
    rows[tried] = np.maximum(rows[tried], now.batch * (horizon[tried] > 20 * now.batch))
    return rows
