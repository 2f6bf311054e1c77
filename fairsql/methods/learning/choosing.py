"""From the plans that meet the goals about the table to those that meet the goals about a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from fairsql.core.summary import Summary
from fairsql.core.text import counted
from fairsql.errors import OptionError
from fairsql.methods.default.default_search import EvaluatedPlans
from fairsql.methods.default.evaluator import Evaluation, Evaluator, Interventions, split
from fairsql.methods.default.guards import Guards
from fairsql.methods.default.pricing import Repairs
from fairsql.methods.learning.additive import Additive
from fairsql.methods.learning.adversary import Adversary
from fairsql.methods.learning.choice import Choice, Chosen
from fairsql.methods.learning.model_search import SUGGESTED_GAP, ModelSearch
from fairsql.methods.learning.model_verdict import Judges, ModelVerdict
from fairsql.methods.learning.sample import People, Sample
from fairsql.methods.learning.trials import Trial, Trials
from fairsql.methods.method import Problem
from fairsql.metrics.intervals import SMALL_GROUP
from fairsql.metrics.models.gaps import GAP_KINDS
from fairsql.metrics.models.learners import one_thread
from fairsql.metrics.positives import Outcome
from fairsql.plan.interventions import Coarsening, Empty, ExcludeMatch, Tilt
from fairsql.plan.scorecard import Scorecard

# So many plans stand for those that repair only some of the proxies.
_PARTIAL_PLANS = 4
_MOST_MENDINGS = 3
_DIGITS = 3


def choose(
    problem: Problem,
    evaluator: Evaluator,
    found: EvaluatedPlans,
    outcome: Outcome | None,
    desired: Mapping[str, float],
) -> Chosen:
    """`outcome` is None where there is no label with two values."""
    goals, model = problem.goals, problem.model
    features = problem.baseline.features(goals.label)
    label = (goals.label, outcome) if goals.label and outcome else None
    codes = list(filter(evaluator.counter.is_codes, features))
    seed, reads_text = problem.budget.seed, model.estimator is not None
    sample = Sample(evaluator.aligned, features, label, seed, codes, reads_text=reads_text)
    adversary = Adversary(sample, model.max_adversary_auc)
    obstacle = _obstacle(sample.people, features) if label else "there is no label with two values"
    free = [name for name in features if name not in Guards(problem.baseline, goals).protected]
    with one_thread():
        trials = None
        if label and not obstacle:
            nothing = Scorecard(0, ())
            blank = Tilt(label[0], label[1].positive, nothing, nothing, problem.budget.seed)
            trials = Trials(sample, goals, model, desired, blank)
        judges = Judges(model, sample, adversary, trials, obstacle, goals.sensitive)
        chooser = _Chooser(evaluator, judges, free)
        chosen = chooser.chosen(found)
    sample.fetch([frozenset(), *(each.columns for each in chosen.front)])
    sample.release()
    return chosen


def _obstacle(people: People, features: Sequence[str]) -> str | None:
    if not features:
        return "the target has no feature for a model to learn from"
    if (people.by_group(people.check)[:-1] >= SMALL_GROUP).sum() < 2:
        return (
            f"two groups need about 100 labelled rows each, of {counted(len(people.fold), 'row')}"
        )
    if min((people.check & (people.positive == side)).sum() for side in (0, 1)) < SMALL_GROUP / 2:
        return "each of the label's two values needs about 50 rows"
    return None


class _Chooser:
    def __init__(self, evaluator: Evaluator, judges: Judges, free: Sequence[str]) -> None:
        self._evaluator, self._judges, self._free = evaluator, judges, free
        self._model, self._trials = judges.model, judges.trials

    def chosen(self, found: EvaluatedPlans) -> Chosen:
        columns, balanced = self._parts(found.best)
        hidden = self._hidden(columns)
        has_a_say = self._model.gap_limits or self._model.max_harm is not None
        if self._trials is None or self._trials.is_guessing or not has_a_say:
            # The models only report, or the adversary alone has a say.
            best = self._reported(hidden, balanced)
            front = [self._reported(*self._parts(e)) for e in found.front if e is not found.best]
            front.insert(found.front.index(found.best), best)
            if hidden != columns:
                front = [front.pop(front.index(best)), self._reported(columns, balanced), *front]
            return Chosen(tuple(front), best, self._judges.obstacle)

        trials, judges = self._trials, self._judges
        search = ModelSearch(self._evaluator, trials, judges.adversary, self._model, self._free)
        start = trials.fitted(hidden, balanced)
        chosen = self._mended(search, trials, search.best(start))
        places = np.linspace(0, len(found.front) - 1, _PARTIAL_PLANS).round().astype(int)
        partial = [self._parts(found.front[place]) for place in np.unique(places)]
        trials.sample.fetch(columns for columns, _ in partial)
        others = [*search.others(start), *(trials.estimated(start, *each) for each in partial)]
        trials.sample.fetch(each.columns for each in others)
        kept = self._front(search, chosen, [trials.untouched, start, *others])
        choices = {trial: self._choice(search, trial, trial is chosen) for trial in kept}
        offers = () if self._model.gap_limits else self._offers(search, trials, start, chosen)
        return Chosen(tuple(choices.values()), choices[chosen], None, offers)

    def _parts(self, evaluation: Evaluation) -> tuple[Interventions, bool]:
        """A plan's changes to columns, and whether it meets the shares by rows or weights."""
        columns = Choice(evaluation).columns
        by_weights = self._model.balance == "weights" and bool(
            self._trials and self._trials.desired
        )
        return columns, by_weights or columns != evaluation.interventions

    def _hidden(self, columns: Interventions) -> Interventions:
        judges = self._judges
        if judges.adversary.limit is None:
            return columns
        if (trials := self._trials) is None:
            people = judges.sample.people
            additive, label = Additive(people), np.zeros(len(people.fold))
        else:
            additive, label = trials.additive, expit(trials.untouched.scores - trials.untouched.cut)
        return judges.adversary.hidden(additive, columns, self._free, label)

    def _mended(self, search: ModelSearch, trials: Trials, trial: Trial) -> Trial:
        """A tilt changes who is in the table, which can make a proxy of a column that passed."""
        for attempt in range(_MOST_MENDINGS):
            if trial.tilt is None or (columns := self._passing(trial)) == trial.columns:
                break
            trial = trials.refitted(replace(trial, columns=columns))
            if search.is_met(trial) or attempt == _MOST_MENDINGS - 1:
                break
            trial = search.tilted(trials.fitted(columns, trial.balanced))
        return trial

    def _passing(self, trial: Trial) -> Interventions:
        """Its columns, with those that fail among the rows of its tilt coarsened again."""
        evaluator, goals = self._evaluator, self._evaluator.objective.goals
        if goals.proxy_threshold is None or self._model.balance == "weights":
            return trial.columns
        assert trial.tilt is not None
        aligned = evaluator.aligned.tilted(trial.tilt, trial.columns)
        columns, (shared, own) = trial.columns, split(trial.columns)
        try:
            tilted = Evaluator(aligned, replace(goals, min_retained=0), trial.tilt.seed)
        except OptionError:  # The tilt has left a tiny group that `shares` names with no row.
            aligned.engine.drop(aligned.table)
            return columns
        shared, repairs = (
            tilted.capped(shared, trial.balanced),
            Repairs(tilted, Guards(aligned.plan, goals)),
        )
        for name in self._free:
            if tilted.excess(tilted.variant(name, shared | own[name])):
                excluded = frozenset(c for c in own[name] if isinstance(c, ExcludeMatch))
                repair = repairs.finished(name, shared, excluded)
                if not any(isinstance(change, Coarsening) for change in repair):
                    repair |= {Empty(name)}
                columns = columns - own[name] | repair
        aligned.engine.drop(aligned.table)
        return columns

    def _front(self, search: ModelSearch, chosen: Trial, others: Sequence[Trial]) -> list[Trial]:
        """The plans that no other beats in gap, accuracy and the table's bias, narrowest gap first.

        A plan that keeps every row is beaten only by another that does.
        """
        assert self._trials is not None
        kind = GAP_KINDS[next(iter(self._model.gap_limits), "max_selection_gap")]
        distinct = {(t.columns, t.balanced, t.tilt): t for t in [*reversed(others), chosen]}
        points = {}
        for trial in distinct.values():
            found, evaluation = search.gap(trial, kind), search.evaluation(trial)
            if trial is chosen or not evaluation.diluted:
                width = 0 if found is None else abs(found.value - kind.is_ratio)
                figures = width, -search.accuracy(trial), evaluation.score.bias, bool(trial.tilt)
                points[trial] = np.round(figures, _DIGITS)
        front = (
            trial
            for trial, point in points.items()
            if trial in (chosen, self._trials.untouched)
            or not any(
                (other <= point).all() and (other < point).any() for other in points.values()
            )
        )
        return sorted(front, key=lambda trial: points[trial].tolist())

    def _choice(self, search: ModelSearch, trial: Trial, is_best: bool) -> Choice:
        assert self._trials is not None
        gaps = {kind.key: search.gap(trial, kind) for kind in GAP_KINDS.values()}
        figures = {
            "accuracy": round(search.accuracy(trial), _DIGITS),
            **{key: found and round(found.value, _DIGITS) for key, found in gaps.items()},
            "is_estimate": trial.is_estimate,
        }
        verdict = ModelVerdict(self._judges, trial.columns, trial.balanced, trial, is_best)
        rows = round(self._trials.rows(trial)) if trial.tilt else None
        return Choice(search.evaluation(trial), trial.tilt, verdict, figures, rows, trial.balanced)

    def _reported(self, columns: Interventions, balanced: bool) -> Choice:
        (evaluation,) = self._evaluator.evaluate([self._evaluator.capped(columns, balanced)])
        return Choice(evaluation, models=ModelVerdict(self._judges, columns, balanced))

    def _offers(
        self, search: ModelSearch, trials: Trials, start: Trial, chosen: Trial
    ) -> tuple[Summary, ...]:
        """What closing each clear gap should cost, beyond what the chosen plan does."""
        return tuple(
            {
                "option": option,
                "limit": SUGGESTED_GAP,
                "accuracy": round(search.accuracy(trial) - search.accuracy(chosen), _DIGITS),
                "rows": round(trials.rows(trial)),
                "within_reach": search.is_met(trial, limits),
            }
            for option, (limits, trial) in search.suggestions(start).items()
            if (found := search.gap(chosen, limits[0].kind)) and found.low > SUGGESTED_GAP
        )
