"""What models make of a plan on people whom the tuning did not see, and the goals that it meets."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from fairsql.core.groups import group_name
from fairsql.core.summary import Summary
from fairsql.core.text import in_words, unmeasured
from fairsql.methods.default.evaluator import Interventions
from fairsql.methods.learning.adversary import Adversary
from fairsql.methods.learning.sample import Sample
from fairsql.methods.learning.trials import Trial, Trials
from fairsql.metrics.models.gaps import GAP_KINDS, HARMS, compared_rates, gap
from fairsql.metrics.models.paired import Change, paired_changes
from fairsql.metrics.proxies.label_giveaways import label_giveaways
from fairsql.options.goals import ModelGoals

_Z = 1.96
_DIGITS = 4


@dataclass(frozen=True, eq=False)
class Judges:
    """`trials` is None where no model of the label can be judged, for the `obstacle` given."""

    model: ModelGoals
    sample: Sample
    adversary: Adversary
    trials: Trials | None
    obstacle: str | None
    sensitive: tuple[str, ...]

    def named(self, groups: Iterable[str]) -> str:
        return in_words((group_name(group, self.sensitive) for group in groups), 5)


@dataclass(frozen=True, eq=False)
class ModelVerdict:
    judges: Judges
    columns: Interventions
    balanced: bool
    trial: Trial | None = None
    is_best: bool = True

    def summary(self) -> Summary:
        judges, people = self.judges, self.judges.sample.people
        before, after = self._sides
        outcomes = after and people.outcomes(people.check, after.selected)
        base_rate = outcomes and round(outcomes.overall("base_rate")[0], _DIGITS)
        return {
            "before": self._figures(frozenset(), before),
            "after": self._figures(self.columns, after),
            "less_fair": [
                key for key, change in self._changes.items() if key != "accuracy" and change.low > 0
            ],
            "changes": {key: _with_interval(*change) for key, change in self._changes.items()},
            "learner": judges.trials and judges.trials.learner.name,
            "base_rate": base_rate,
            "is_guessing": judges.trials and judges.trials.is_guessing,
            "people": {"tuning": int(people.tuning.sum()), "check": int(people.check.sum())},
            "label_giveaways": self._giveaways() if judges.trials else {},
            "with_tuning": self._with_tuning(),
        }

    def _with_tuning(self) -> dict[str, float]:
        """The gaps that goals limit, over the people of the check and the tuning together."""
        people, after = self.judges.sample.people, self._sides[1]
        if after is None:
            return {}
        outcomes = people.outcomes(people.check | people.tuning, after.selected)
        kinds = (GAP_KINDS[option] for option in self.judges.model.gap_limits)
        return {k.key: round(g.value, _DIGITS) for k in kinds if (g := gap(outcomes, k))}

    def goals(self) -> list[tuple[bool, str]]:
        return list(self._goals())

    def _goals(self) -> Iterator[tuple[bool, str]]:
        model = self.judges.model
        for option, limit in model.gap_limits.items():
            yield self._gap_goal(option, limit)
        if self.trial and not model.gap_limits and model.max_harm is not None:
            yield self._harm_goal(model.max_harm)
        if model.max_adversary_auc is not None:
            yield self._adversary_goal(model.max_adversary_auc)

    def _gap_goal(self, option: str, limit: float) -> tuple[bool, str]:
        """Met if it is within the limit over everyone, unless the check's interval denies it."""
        goal, kind, people = f"{option}={limit:g}", GAP_KINDS[option], self.judges.sample.people
        if (after := self._sides[1]) is None:
            return False, unmeasured(goal, self.judges.obstacle)
        found, overall = (
            gap(people.outcomes(among, after.selected), kind)
            for among in (people.check, people.check | people.tuning)
        )
        if found is None or overall is None:
            return False, unmeasured(goal, f"too few people stand behind the {kind.title}")
        figures = _in_words(found.value, found.low, found.high)
        if kind.excess(found.nearest(kind), limit):
            return False, f"{goal} is unmet: the {kind.title} is {figures}.{self._advice()}"
        if found.too_small:
            groups = self.judges.named(found.too_small)
            reason = f"too few people stand behind the rates of {groups}"
            return False, f"{unmeasured(goal, reason)} Among the others it is {figures}."
        trials = self.judges.trials
        # Selecting nobody has no gap, so what did with its own threshold must still do with it.
        selected = after.selected if trials and trials.untouched.cut else after.scores > 0
        if trials and trials.drift(selected) > 0.5:
            share = people.share(selected)
            return False, unmeasured(goal, f"the model selects {share:.1%}, not {trials.share:.1%}")
        if kind.excess(overall.value, limit):
            return False, (
                f"{goal} cannot be shown to hold: the {kind.title} is {figures}, and "
                f"{overall.value:.3f} with the tuning's rows too. More people would decide it."
            )
        is_sure = not kind.excess(found.low if kind.is_ratio else found.high, limit)
        return True, goal if is_sure else f"{goal}, within its interval"

    def _advice(self) -> str:
        trials, trial = self.judges.trials, self.trial
        if not (self.is_best and trials and trial):
            return ""
        if trials.is_short_of_rows(trial):
            return " A lower min_retained, or balance='weights', would let it come nearer."
        return (
            " No table was found that meets it with these features and still gives a useful "
            "model. Loosen the limit."
        )

    def _harm_goal(self, limit: float) -> tuple[bool, str]:
        people = self.judges.sample.people
        overall = self._paired(people.check | people.tuning)
        for kind, changes in product(HARMS, (self._changes, overall)):
            if (found := changes.get(kind.key)) and found.low > limit:
                return False, (
                    f"max_harm={limit:g} is unmet: the repairs widen a model's {kind.title} by "
                    f"{_in_words(*found)}. Repair less, lower "
                    "min_retained, or set max_harm=None."
                )
        # The user did not set this goal, so what is too small to measure is only said.
        words, after = f"max_harm={limit:g}", self._sides[1]
        assert after is not None
        gaps = [gap(people.outcomes(people.check, after.selected), kind) for kind in HARMS]
        if any(found is None or found.too_small for found in gaps):
            words += " where there are people enough to measure it"
        highs = (self._changes[kind.key].high for kind in HARMS if kind.key in self._changes)
        return True, words if max(highs) <= limit else f"{words}, within its interval"

    def _adversary_goal(self, limit: float) -> tuple[bool, str]:
        goal, adversary = f"max_adversary_auc={limit:g}", self.judges.adversary
        found, tuned = (adversary.aucs(self.columns, on_check=on) for on in (True, False))
        if found and (
            max(tuned.values()).value > limit or any(v - _Z * e > limit for v, e in found.values())
        ):
            return False, (
                f"{goal} is unmet: the features predict a group with an AUC of "
                f"{max([*found.values(), *tuned.values()]).value:.3f}. Name fewer of them in keep "
                "or require, or loosen the limit."
            )
        if adversary.left_out:
            reason = f"{self.judges.named(adversary.left_out)} had too few people to be attacked"
            return False, unmeasured(goal, reason)
        is_sure = all(value + _Z * error <= limit for value, error in found.values())
        return True, goal if is_sure else f"{goal}, within its interval"

    @cached_property
    def _sides(self) -> tuple[Trial | None, Trial | None]:
        if (trials := self.judges.trials) is None:
            return None, None
        trial = self.trial or trials.fitted(self.columns, self.balanced)
        return trials.checked(trials.untouched), trials.checked(trial)

    @cached_property
    def _changes(self) -> dict[str, Change]:
        return self._paired(self.judges.sample.people.check)

    def _paired(self, among: Any) -> dict[str, Change]:
        (before, after), people = self._sides, self.judges.sample.people
        if before is None or after is None:
            return {}
        return paired_changes(
            people.masses(among, people.positive, before.selected, after.selected)
        )

    def _figures(self, columns: Interventions, trial: Trial | None) -> Summary:
        people = self.judges.sample.people
        aucs = self.judges.adversary.aucs(columns, on_check=True)
        found: dict[str, tuple[float, float, float]] = {}
        rates = {}
        if aucs:
            value, error = max(aucs.values())
            found["adversary_auc"] = value, max(0, value - _Z * error), min(1, value + _Z * error)
        if trial is not None:
            outcomes = people.outcomes(people.check, trial.selected)
            found["accuracy"] = outcomes.overall("accuracy")
            found["selected"] = outcomes.overall("selection_rate")
            gaps = {kind.key: gap(outcomes, kind) for kind in GAP_KINDS.values()}
            found |= {key: (g.value, g.low, g.high) for key, g in gaps.items() if g}
            rates = compared_rates(outcomes)
        keys = ["adversary_auc", "accuracy", "selected", *(k.key for k in GAP_KINDS.values())]
        return {
            "rows": int(people.check.sum()),
            **{key: round(found[key][0], _DIGITS) if key in found else None for key in keys},
            "rates": {
                name: {group: round(rate, _DIGITS) for group, rate in by_group.items()}
                for name, by_group in rates.items()
            },
            "adversary_auc_by_group": {g: round(each.value, _DIGITS) for g, each in aucs.items()},
            "intervals": {key: _with_interval(*each)["interval"] for key, each in found.items()},
            "threshold": trial and round(1 / (1 + math.exp(-trial.cut)), _DIGITS),
        }

    def _giveaways(self) -> dict[str, float]:
        sample, people = self.judges.sample, self.judges.sample.people
        shown = {each.column.name: each.shown for each in sample.features(self.columns)}
        return label_giveaways(shown, people.positive, people.tuning, people.weight * people.check)


def _in_words(*figures: float) -> str:
    """Rounded as in the summary first, so that a report's table has the same digits."""
    return "{:.3f} ({:.3f} to {:.3f})".format(*(round(figure, _DIGITS) for figure in figures))


def _with_interval(value: float, low: float, high: float) -> dict[str, Any]:
    return {"value": round(value, _DIGITS), "interval": [round(low, _DIGITS), round(high, _DIGITS)]}
