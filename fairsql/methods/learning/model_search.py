"""Choose among repairs of rows and of columns by what each does to a model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import expit

from fairsql.core.arrays import Floats
from fairsql.methods.default.evaluator import Evaluation, Evaluator, Interventions, split
from fairsql.methods.default.switches import switches
from fairsql.methods.learning.adversary import Adversary
from fairsql.methods.learning.aims import Aims, Limit
from fairsql.methods.learning.column_path import ColumnPath
from fairsql.methods.learning.trials import Trial, Trials
from fairsql.metrics.models.gaps import GAP_KINDS, HARMS, Gap, GapKind, gap
from fairsql.metrics.models.paired import paired_changes
from fairsql.options.goals import ModelGoals
from fairsql.plan.interventions import Coarsening, Empty

# What is offered where no goal is stated and a gap is clearly wider.
SUGGESTED_GAP = 0.05
# Rows are dropped only for a gap that chance would give less often than this, either way.
_TAIL = 0.005
# Losing all the rows, or all the information, counts as losing this much accuracy.
_DATA_PRICE = 0.02
_MOST_SWITCHES, _SWITCHES_EACH, _MOST_FITTED = 12, 3, 2
# A change of columns is worth a tilt of its own if it leaves at most this part of the excess.
_PROMISING = 0.75
# How far the share that a model selects at its own threshold may stray: by default, and if stated.
_MOST_DRIFT, _MOST_STATED_DRIFT = 0.4, 0.15


class ModelSearch:
    """`free` names the attributes that may be changed."""

    def __init__(
        self,
        evaluator: Evaluator,
        trials: Trials,
        adversary: Adversary,
        model: ModelGoals,
        free: Sequence[str],
    ) -> None:
        self._evaluator, self._trials, self._adversary = evaluator, trials, adversary
        self._model, self._free, self._people = model, free, trials.people
        self._column_plans: dict[tuple[Trial, tuple[Limit, ...]], list[Trial]] = {}
        self._suggestions: dict[Trial, dict[str, tuple[tuple[Limit, ...], Trial]]] = {}
        self.limits = tuple(_stated(*each) for each in model.gap_limits.items())
        if not self.limits and (harm := model.max_harm) is not None:
            before = ((kind, self.gap(trials.untouched, kind)) for kind in HARMS)
            self.limits = tuple(Limit(kind, g.value + harm, harm) for kind, g in before if g)

    def best(self, start: Trial) -> Trial:
        """`start` meets the goals about the table, and so does what takes its place."""
        if not self.needs_repair(start):
            return start
        if self._rank(best := self.tilted(start))[0]:
            best = min(best, start, key=self._rank)
        rivals = [self._completed(each, refit=False) for each in self._rivals(start, best)]
        for rival in sorted(rivals, key=self._rank)[:_MOST_FITTED]:
            if self._rank(rival) < self._rank(best) and self._adversary.passes(rival.columns):
                fitted = self._trials.fitted(rival.columns, rival.balanced)
                best = min(best, self._completed(fitted, refit=True), key=self._rank)
        return best

    def others(self, start: Trial) -> Iterator[Trial]:
        """Estimates of plans that go less far than the goals, or else of what a goal would cost."""
        limits = self.limits
        if not self._model.gap_limits:
            suggested = self.suggestions(start)
            yield from (trial for _, trial in suggested.values())
            limits = suggested["max_selection_gap"][0] if "max_selection_gap" in suggested else ()
        if not self.is_met(start, limits) and self._is_clear(start, limits):
            halfway = [self._halfway(start, limit) for limit in limits]
            yield self._trials.tilted(start, halfway, refit=False)
            yield from self._by_columns(start, limits)

    def suggestions(self, start: Trial) -> dict[str, tuple[tuple[Limit, ...], Trial]]:
        """The goals worth stating, by option, each with an estimate of the tilt that it takes."""
        if start not in self._suggestions:
            found = self._suggestions[start] = {}
            for option, kind in GAP_KINDS.items():
                if kind in HARMS and (now := self.gap(start, kind)) and now.low > SUGGESTED_GAP:
                    limits = (_stated(option, SUGGESTED_GAP),)
                    found[option] = limits, self._trials.tilted(start, limits, refit=False)
        return self._suggestions[start]

    def is_met(self, trial: Trial, limits: Sequence[Limit] | None = None) -> bool:
        return not self._excess(trial, self.limits if limits is None else limits)

    def needs_repair(self, trial: Trial) -> bool:
        """Whether the intervals bear out that it misses a goal."""
        people = self._people
        if not self._model.gap_limits:
            before = self._trials.untouched.selected
            masses = people.masses(people.tuning, people.positive, before, trial.selected)
            changes = paired_changes(masses)
            harms = (changes[limit.kind.key] for limit in self.limits)
            return any(harm.value > (self._model.max_harm or 0) and harm.low > 0 for harm in harms)
        if (
            self._model.select is not None
            and self._trials.drift(trial.scores > 0) > _MOST_STATED_DRIFT
        ):
            return True
        return not self.is_met(trial) and self._is_clear(trial, self.limits)

    def tilted(self, start: Trial, *, refit: bool = True) -> Trial:
        stated = bool(self._model.gap_limits)
        return self._trials.tilted(start, self.limits, refit=refit, keep_cut=not stated)

    def gap(self, trial: Trial, kind: GapKind, tail: float = 0.025) -> Gap | None:
        return gap(self._people.outcomes(self._people.tuning, trial.selected), kind, tail)

    def accuracy(self, trial: Trial) -> float:
        return self._people.share(trial.selected == self._people.positive)

    def evaluation(self, trial: Trial) -> Evaluation:
        """The table's own figures, as they are before any tilt."""
        return self._evaluator.evaluate([self._evaluator.capped(trial.columns, trial.balanced)])[0]

    def _rank(self, trial: Trial) -> tuple[bool, float]:
        """A plan that misses pays for its excess in accuracy, point for point."""
        trials, excess = self._trials, self._excess(trial, self.limits, beyond_noise=True)
        dropped = 1 - trials.rows(trial) / trials.rows(trials.untouched)
        cost = _DATA_PRICE * (dropped + self.evaluation(trial).score.loss) - self.accuracy(trial)
        drift = trials.drift(trial.scores > 0) if self._model.gap_limits else 0
        is_off = drift > (_MOST_DRIFT if self._model.select is None else _MOST_STATED_DRIFT)
        return is_off or excess > 0, cost + excess + is_off * drift

    def _excess(
        self, trial: Trial, limits: Sequence[Limit], *, beyond_noise: bool = False
    ) -> float:
        """`beyond_noise` allows for what the luckiest of many pairs of groups would show anyway."""
        total = 0.0
        for limit in limits:
            if found := self.gap(trial, limit.kind, 0.5):
                figure = found.nearest(limit.kind) if beyond_noise else found.value
                total += limit.kind.excess(figure, limit.value)
        return total

    def _is_clear(self, trial: Trial, limits: Sequence[Limit]) -> bool:
        gaps = ((limit.kind, self.gap(trial, limit.kind, _TAIL)) for limit in limits)
        return any(g.high < 1 if kind.is_ratio else g.low > 0 for kind, g in gaps if g)

    def _completed(self, trial: Trial, *, refit: bool) -> Trial:
        """With a tilt, unless it is within the limits by as much as a tilt would aim for."""
        within = self._is_within(trial, self.limits) and not self._rank(trial)[0]
        return trial if within else self.tilted(trial, refit=refit)

    def _is_within(self, trial: Trial, limits: Sequence[Limit]) -> bool:
        misses = Aims(self._people, limits, trial.selected).misses(trial.selected)
        return bool(misses.max(initial=0) < 0.5)

    def _rivals(self, start: Trial, best: Trial) -> Iterator[Trial]:
        """Other columns, no worse as proxies, with which less of a tilt or none would do."""
        plans = list(islice(self._switched(start), _MOST_SWITCHES))
        if not self._model.gap_limits:
            repairs = sorted((c for c in start.columns if isinstance(c, Coarsening)), key=repr)
            plans += [start.columns - {c} | {Empty(c.attribute)} for c in repairs[:_MOST_SWITCHES]]
        self._trials.sample.fetch(plans)
        rivals = [self._trials.estimated(start, plan, start.balanced) for plan in plans]
        if self._model.gap_limits:
            # A tilt does the rest of a half-way plan's work, where it cannot do all of it.
            rivals += self._by_columns(start, self.limits)[: 1 + self._rank(best)[0]]
        most, bias = (
            _PROMISING * self._excess(start, self.limits),
            self.evaluation(start).score.bias,
        )
        for rival in rivals:
            if self._excess(rival, self.limits) < most:
                found = self.evaluation(rival)
                if not found.diluted and found.score.bias <= bias:
                    yield rival

    def _switched(self, start: Trial) -> Iterator[Interventions]:
        shared, own = split(start.columns)
        for name in self._free:
            if len(self._evaluator.aligned.column_sources[name]) > 1:
                for excluded in islice(switches(self._evaluator, name, shared), _SWITCHES_EACH + 1):
                    if excluded != own[name]:
                        yield start.columns - own[name] | excluded

    def _by_columns(self, start: Trial, limits: tuple[Limit, ...]) -> list[Trial]:
        """The least coarsening that meets the limits or comes nearest, then one for half way."""
        if (start, limits) in self._column_plans:
            return self._column_plans[start, limits]
        trials, aims = self._trials, Aims(self._people, limits, start.selected)
        targets = np.vstack([expit(start.scores - start.cut), aims.contrasts])
        features = trials.sample.features(start.columns)
        path = ColumnPath(trials.additive, start.columns, features, self._free, targets, _gaps)
        found = self._column_plans[start, limits] = []
        for wanted in (limits, [self._halfway(start, limit) for limit in limits]):
            aims = Aims(self._people, wanted, start.selected)

            def is_within(place: int, aims: Aims = aims) -> bool:
                selected = trials.projected(start, path.label_fit(place)).selected
                return bool(aims.misses(selected).max(initial=0) <= 0)

            if place := path.first_that(is_within, len(path) - 1):
                trial = trials.projected(start, path.label_fit(place))
                if trials.drift(trial.selected) < 0.5:
                    found.append(replace(trial, columns=path.plan(place)))
        return found

    def _halfway(self, trial: Trial, limit: Limit) -> Limit:
        found = self.gap(trial, limit.kind)
        return replace(limit, value=(found.value + limit.value) / 2) if found else limit


def _stated(option: str, value: float) -> Limit:
    """The tuning may aim as far as half way from the limit to equality."""
    kind = GAP_KINDS[option]
    return Limit(kind, value, (1 - value if kind.is_ratio else value) / 2)


def _gaps(covariances: Floats, variances: Floats) -> Floats:
    """How far apart the groups' mean scores are, against the spread of the scores."""
    return np.asarray(
        np.sqrt((covariances[..., 1:] ** 2).sum(axis=-1) / np.maximum(variances[..., 0], 1e-12))
    )
