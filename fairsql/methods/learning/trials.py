"""Try a plan on the sample: fit models to its rows and columns, or estimate what they would do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from fairsql.core.arrays import Flags, Floats
from fairsql.methods.default.balance import group_factors
from fairsql.methods.default.evaluator import Interventions
from fairsql.methods.learning.additive import Additive
from fairsql.methods.learning.aims import Aims, Limit
from fairsql.methods.learning.sample import CHECK, FOLDS, Sample
from fairsql.methods.learning.tilting import SPARINGS, Tilting
from fairsql.metrics.models.learners import Learner, auc
from fairsql.metrics.representation import fewest_dropped
from fairsql.options.goals import Goals, ModelGoals
from fairsql.plan.interventions import Tilt

_MOST_ROUNDS = 4
# In standard errors, which cross-validation makes look smaller than they are.
_SURELY = 3
# A correction that moves no rate by more standard errors than this is taken without another fit.
_SMALL_CORRECTION = 2
# A model is judged at its own threshold while the share that it selects is off by less than this
# part of the smaller side.
_DRIFT = 0.25


@dataclass(frozen=True, eq=False)
class Trial:
    """A plan, and what models that are trained under it make of the tuning's people.

    Attributes:
        balanced: Whether the plan meets `shares`.
        scores: Each from a model that did not see the row. It selects those above `cut`.
        is_estimate: The scores were worked out from another plan's, with no fit.
        chances: Under the tilt, those of the rows in each fold's fit, the check's last.
    """

    columns: Interventions
    balanced: bool
    scores: Floats
    cut: float
    is_estimate: bool = False
    tilt: Tilt | None = None
    chances: Floats | None = None

    @property
    def selected(self) -> Flags:
        return self.scores > self.cut


class Trials:
    """`untouched` is the trial of the baseline, and `share` the share of people to select."""

    def __init__(
        self,
        sample: Sample,
        goals: Goals,
        model: ModelGoals,
        desired: Mapping[str, float],
        blank: Tilt,
    ) -> None:
        """`blank` has the label, its positive values and the seed, for every tilt."""
        self.sample, self.people = sample, sample.people
        self._goals, self._model, self.desired, self._blank = goals, model, desired, blank
        self._by_weights = model.balance == "weights"
        self.learner = Learner(model.estimator, must_weigh=self._by_weights)
        self._fitted: dict[tuple[Interventions, bool], Trial] = {}
        self._checked: dict[Trial, Trial] = {}
        self._copies: dict[Trial, Floats] = {}

        scores = self._scores(Trial(frozenset(), False, np.zeros(0), 0), range(FOLDS))
        own, base_rate = self.people.share(scores > 0), self.people.share(self.people.positive)
        # Selecting nobody, or everybody, has no gap.
        too_few = own < base_rate / 2 or 1 - own < (1 - base_rate) / 10
        self.share = model.select or (base_rate if too_few else own)
        self.untouched = Trial(frozenset(), False, scores, self._cut(scores))
        self._fitted[frozenset(), False] = self.untouched

    def fitted(self, columns: Interventions, balanced: bool) -> Trial:
        if (columns, balanced) not in self._fitted:
            trial = self.refitted(replace(self.untouched, columns=columns, balanced=balanced))
            self._fitted[columns, balanced] = replace(trial, cut=self._cut(trial.scores))
        return self._fitted[columns, balanced]

    def refitted(self, trial: Trial) -> Trial:
        return replace(trial, scores=self._scores(trial, range(FOLDS)), is_estimate=False)

    def checked(self, trial: Trial) -> Trial:
        """With scores for the people of the check too, from a fit to all of the tuning's."""
        if trial not in self._checked:
            real = trial if trial.tilt else self.fitted(trial.columns, trial.balanced)
            scores = np.where(self.people.fold == CHECK, self._scores(real, [CHECK]), real.scores)
            self._checked[trial] = replace(real, scores=scores)
        return self._checked[trial]

    def estimated(self, near: Trial, columns: Interventions, balanced: bool) -> Trial:
        """By how an additive copy of another plan's model changes with these columns."""
        if (columns, balanced) in self._fitted:
            return self._fitted[columns, balanced]
        trial = self.projected(near, self._copy(near, columns))
        return replace(trial, columns=columns, balanced=balanced)

    def projected(self, near: Trial, copy: Floats) -> Trial:
        """The trial that is expected where the additive copy of its model turns into this one."""
        if near not in self._copies:
            self._copies[near] = self._copy(near, near.columns)
        own, spread = self._copies[near], self.additive.spread
        # What the copy cannot express is taken to fade faster than what it can.
        left = min(1, spread(copy) / (spread(own) or 1)) ** 4
        chances = np.clip(copy + left * (expit(near.scores - near.cut) - own), 0.001, 0.999)
        scores = logit(chances) + near.cut + 1e-3 * copy
        return Trial(near.columns, near.balanced, scores, self._quantile(scores), is_estimate=True)

    def tilted(
        self, start: Trial, limits: Sequence[Limit], *, refit: bool, keep_cut: bool = False
    ) -> Trial:
        """The least tilt that meets the limits, or comes nearest.

        Args:
            refit: Correct it by fits to the tilted rows.
            keep_cut: Leave the model's threshold and the share that it selects as they are.
                Otherwise it is to select `share` at its own threshold.
        """
        if not self._by_weights and self.rows(start) <= self._fewest_rows:
            return start
        people = self.people
        cut, share = (start.cut, people.share(start.selected)) if keep_cut else (0.0, self.share)
        aims = Aims(people, limits, start.selected)
        features = self.sample.features(start.columns)
        tilting = Tilting(people, features, start.scores - cut, aims, share)

        def solved() -> Trial:
            tilting.solve(*self._row_bound(start))
            shrinking = 0.97
            while True:
                lean, odds, chances = tilting.rule()
                tilt = replace(self._blank, lean=lean, odds=odds, sparing=tilting.sparing)
                scores = tilting.scores() + cut
                trial = Trial(start.columns, start.balanced, scores, cut, not refit, tilt, chances)
                if self._keeps_enough(trial) or not tilting.mix.any():
                    return trial
                tilting.mix = tilting.mix * shrinking
                shrinking **= 2

        for tilting.sparing in SPARINGS:
            if not self.is_short_of_rows(trial := solved()):
                break
        for _ in range(_MOST_ROUNDS if refit else 0):
            found = self.refitted(trial)
            tilting.learn(found.scores - cut)
            trial = solved()
            moved = np.abs(aims.misses(trial.selected) - aims.misses(found.selected))
            drift = abs(people.share(found.selected) - share) / min(share, 1 - share)
            if moved.max(initial=0) < _SMALL_CORRECTION and drift < _DRIFT:
                break
        return trial

    def rows(self, trial: Trial) -> float:
        """How many rows the plan keeps. It is exact for a tilt where the sample is everyone."""
        people = self.people
        kept = np.ones(len(people.fold), dtype=bool)
        if trial.chances is not None and not self._by_weights:
            kept = people.draw < trial.chances[CHECK]
        sizes = people.by_group(people.stands_for * kept) + people.unlabelled
        capped = trial.balanced and not self._by_weights
        return float(sizes @ self._group_rates(kept * 1.0) if capped else sizes.sum())

    def is_short_of_rows(self, trial: Trial) -> bool:
        """Whether `min_retained` leaves next to no more rows to drop."""
        spare = self.rows(trial) - self._fewest_rows
        return not self._by_weights and spare < 0.01 * self.rows(self.untouched)

    def drift(self, selected: Flags) -> float:
        """How far the share selected is from `share`, as a part of the smaller side."""
        return abs(self.people.share(selected) - self.share) / min(self.share, 1 - self.share)

    @cached_property
    def is_guessing(self) -> bool:
        """Whether the features tell nothing of the label. Such a model's gaps are mere chance."""
        people, tuning = self.people, self.people.tuning
        scores = self.untouched.scores[tuning]
        area, error = auc(scores, people.positive[tuning], people.weight[tuning])
        return area - _SURELY * error <= 0.5

    @cached_property
    def additive(self) -> Additive:
        return Additive(self.people)

    def _copy(self, near: Trial, columns: Interventions) -> Floats:
        additive, target = self.additive, expit(near.scores - near.cut)[None]
        features = additive.telling(self.sample.features(columns), target)
        return np.asarray(additive.predict(features, additive.fit(features, target))[0])

    def _scores(self, trial: Trial, folds: Sequence[int]) -> Floats:
        people, scores = self.people, np.zeros(len(self.people.fold))
        for fold in folds:
            chances = np.ones(len(scores)) if trial.chances is None else trial.chances[fold]
            rates = self._group_rates(chances)[people.group] if trial.balanced else 1.0
            kept = (people.draw < chances) & (people.rank < rates)
            weights = people.survey * (chances * rates if self._by_weights else kept)
            weights *= people.trains & people.tuning & (people.fold != fold)
            scored = people.fold == fold
            features = self.sample.table(trial.columns)
            scores[scored] = self.learner.scores(features, people.positive, weights, scored)
        return scores

    def _group_rates(self, chances: Floats) -> Floats:
        """The part of each group that stays for `shares`, or else the factor of its weights."""
        people = self.people
        totals = people.by_group(people.weight * chances) + people.unlabelled * people.survey.mean()
        scaled = np.ceil(totals[:-1] / totals.sum() * 1e6).astype(np.int64).tolist()
        sizes = dict(zip(people.groups[:-1], scaled, strict=True))
        if self._by_weights:
            rates = group_factors(sizes, self.desired)
        else:
            kept = fewest_dropped(sizes, self.desired, self._goals.tolerance) or sizes
            rates = {group: rows / sizes[group] for group, rows in kept.items() if sizes[group]}
        return np.array([rates.get(group, 1.0) for group in people.groups])

    def _row_bound(self, start: Trial) -> tuple[Floats, float]:
        """Each sampled row's part of the table's size, and how much of it a tilt must leave.

        Under a cap, the size follows from the groups that are not capped.
        """
        people = self.people
        if self._by_weights:
            return np.zeros(len(people.fold)), 0.0
        counts = np.ones(len(people.groups), dtype=bool)
        if start.balanced:
            rates = self._group_rates(np.ones(len(people.fold)))
            counts = rates >= rates[:-1].max()
        rows, fixed = people.stands_for * counts[people.group], people.unlabelled @ counts
        total = rows.sum() + fixed
        return rows / total, float(self._fewest_rows / self.rows(start) - fixed / total)

    def _keeps_enough(self, trial: Trial) -> bool:
        return self._by_weights or self.rows(trial) >= self._fewest_rows

    @cached_property
    def _fewest_rows(self) -> float:
        """By `min_retained`, with three standard errors to spare where the sample is not all.

        What a cap will leave is not known to the row either.
        """
        stands_for, least = self.people.stands_for, self._goals.min_retained
        spare = 1.5 * np.sqrt(stands_for @ (stands_for - 1))
        return float(least * (1.01 if self.desired else 1) * self.rows(self.untouched) + spare)

    def _cut(self, scores: Floats) -> float:
        most = _DRIFT if self._model.select is None else _DRIFT / 10
        return 0.0 if self.drift(scores > 0) < most else self._quantile(scores)

    def _quantile(self, scores: Floats) -> float:
        """The cut that comes nearest to selecting the share. Equal scores fall on one side."""
        tuning = self.people.tuning
        values, ranks = np.unique(scores[tuning].round(9), return_inverse=True)
        above = 1 - np.cumsum(np.bincount(ranks, self.people.weight[tuning])) / (
            self.people.weight @ tuning
        )
        place = int(np.argmin(np.abs(above - self.share)))
        return float(values[place : place + 2].mean()) + 1e-9
