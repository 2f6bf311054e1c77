"""Solve for the least tilt that brings a model's rates within the aims.

The most accurate classifier whose rates are bounded, and that is not told the group, moves its
threshold of 1/2 by a weighted sum of how much a row looks like each group. That sum is the lean.
A model that is trained on tilted rows has about its old log-odds plus the tilt, so one set of
scores prices every lean.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit

from fairsql.core.arrays import Flags, Floats
from fairsql.methods.learning.additive import Additive
from fairsql.methods.learning.aims import Aims
from fairsql.methods.learning.levels import Feature
from fairsql.methods.learning.sample import CHECK, FOLDS, People
from fairsql.plan.compile.tilt_sql import MOST_LEAN
from fairsql.plan.scorecard import Scorecard

# Rows far from the cut change no decision, and have only this much say in a scorecard.
_FAR = 0.02
_SUREST = 5
# A decision is smoothed over this part of the scores' spread, so that rates have slopes.
_SMOOTHING = 0.1
# Each of these counts as much as missing an aim by one standard error: a lean of this spread, a
# share selected that is off by this part of it, and this share of the rows dropped too many.
_LEAN_SCALE, _SHARE_SCALE, _ROWS_SCALE = 0.25, 0.005, 0.0005
_STEP = 1e-4
# Sparing more of the rows far from the cut teaches a linear model less of the tilt. So the later
# ones are only for where the rows would not do otherwise.
SPARINGS = (8, 3, 1)


def tilt_of(lean: Floats, odds: Floats, sparing: int) -> Floats:
    """What a model adds to each row's log-odds. `plan.compile.tilt_sql` has the same in SQL."""
    full = logit(0.5 + np.clip(lean, -MOST_LEAN, MOST_LEAN))
    return np.asarray(full * np.minimum(1, sparing * expit(np.sign(full) * (odds + full))))


def chance_of(tilt: Floats, positive: Flags) -> Floats:
    return np.asarray(np.exp(np.minimum(0, np.where(positive, tilt, -tilt))))


class Tilting:
    """The leans that these features allow. A `mix` weighs a constant and a few scorecards.

    A scorecard flatters the rows that it was fitted to. So each fold is priced, and its model is
    trained, with scorecards that were fitted without it.

    Args:
        scores: From models that did not see the row, less the cut above which they select.
    """

    def __init__(
        self, people: People, features: Sequence[Feature], scores: Floats, aims: Aims, share: float
    ) -> None:
        self._people, self._aims, self._share = people, aims, share
        self._untilted = self._scores = scores
        self._learnt, self._gain = np.zeros(len(scores)), 1.0
        self._additive = additive = Additive(people, 4 * expit(scores) * expit(-scores) + _FAR)
        self._width = _SMOOTHING * max(additive.spread(scores), 0.1)
        targets = np.vstack([np.clip(scores, -_SUREST, _SUREST), aims.contrasts])
        self._features = features = additive.telling(features, targets)
        fits = [additive.fit(features, targets, without) for without in range(FOLDS + 1)]
        self._odds_card, self._odds = additive.scorecard(features, fits[CHECK][0])

        # The contrasts are turned so that each moves the lean as far, and none repeats another.
        fits = [np.column_stack([np.zeros(len(fit) - 1), fit[1:, 1:]]) for fit in fits]
        looks = additive.predict(features, fits[CHECK])
        variances, axes = np.linalg.eigh(
            looks * additive.weights @ looks.T / additive.weights.sum()
        )
        useful = variances > 1e-6 * variances.max(initial=1e-6)
        turn = (axes[:, useful] / np.sqrt(variances[useful])).T
        constant = np.eye(1, fits[0].shape[1])
        self._fits = [np.vstack([constant, turn @ fit]) for fit in fits]
        self._leans = np.array([additive.predict(features, fit) for fit in self._fits])
        self._own_leans = self._leans[people.fold, :, np.arange(len(scores))].T
        self.sparing = SPARINGS[0]
        self.mix: Floats = np.zeros(len(self._own_leans))

    def solve(self, rows: Floats, least_kept: float) -> None:
        """Move `mix` to the aims, keeping at least so much of the sum of the `rows`."""
        people, aims = self._people, self._aims
        everyone = people.weight * people.tuning / (people.weight @ people.tuning)
        share_error = _SHARE_SCALE * min(self._share, 1 - self._share)
        # Each figure is linear in the decisions.
        figures = np.vstack([aims.members, everyone / share_error])
        bounds = aims.pairs / aims.errors[:, None]

        def effects(lean: Floats) -> tuple[Floats, Floats]:
            tilt = tilt_of(lean, self._odds, self.sparing)
            return expit(self._moved(tilt) / self._width), chance_of(tilt, people.positive)

        def residuals(mix: Floats, offsets: Floats) -> Floats:
            selected, chances = effects(mix @ self._own_leans)
            found = figures @ selected + offsets
            misses = np.maximum(0, bounds @ found[:-1] - aims.room / aims.errors)
            lacking = max(0.0, least_kept - float(rows @ chances)) / _ROWS_SCALE
            off = found[-1] - self._share / share_error
            return np.concatenate([misses, [lacking, off], mix / _LEAN_SCALE])

        def slopes(mix: Floats, offsets: Floats) -> Floats:
            lean = mix @ self._own_leans
            selected, chances = (np.array(effects(lean + _STEP)) - effects(lean)) / _STEP
            found = figures @ (self._own_leans * selected).T
            lacking = -self._own_leans @ (rows * chances) / _ROWS_SCALE
            hinged = np.vstack([bounds @ found[:-1], lacking])
            hinged *= residuals(mix, offsets)[: len(hinged), None] > 0
            return np.vstack([hinged, found[-1], np.eye(len(mix)) / _LEAN_SCALE])

        for _ in range(3):
            # Smoothing shifts the rates a little, so they are tied to the real decisions each time.
            offsets = figures @ ((self.scores() > 0) - effects(self.mix @ self._own_leans)[0])
            limits = {"max_nfev": 25, "ftol": 1e-3, "xtol": 1e-3}
            self.mix = least_squares(residuals, self.mix, slopes, args=[offsets], **limits).x

    def learn(self, scores: Floats) -> None:
        """Price from now on by these scores, of models that were trained under the present mix."""
        self._scores, self._learnt = scores, self._tilt()
        weighted = self._additive.weights * self._learnt
        if size := weighted @ self._learnt:
            # Not every learner's scores are log-odds, and most follow a tilt only in part.
            self._gain = float(np.clip(weighted @ (scores - self._untilted) / size, 0.5, 3))

    def scores(self) -> Floats:
        """Those that are expected under the present mix."""
        return self._moved(self._tilt())

    def rule(self) -> tuple[Scorecard, Scorecard, Floats]:
        """The lean and the odds, and the rows' chances in each fold's fit, the check's last."""
        card, lean = self._additive.scorecard(self._features, self.mix @ self._fits[CHECK])
        tilts = tilt_of(np.vstack([self.mix @ self._leans[:FOLDS], lean]), self._odds, self.sparing)
        return card, self._odds_card, chance_of(tilts, self._people.positive)

    def _tilt(self) -> Floats:
        return tilt_of(self.mix @ self._own_leans, self._odds, self.sparing)

    def _moved(self, tilt: Floats) -> Floats:
        return self._scores + self._gain * (tilt - self._learnt)
