"""The goals that an audited table meets, by name, and those that it misses, a sentence each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fairsql.core.groups import UNKNOWN, group_name
from fairsql.core.summary import Summary
from fairsql.core.text import in_words, listing, unmeasured
from fairsql.ledger.steps import LedgerStep, is_made_up_for, rows_of
from fairsql.metrics.intervals import SMALL_GROUP
from fairsql.metrics.models.gaps import GAP_KINDS, GapKind
from fairsql.metrics.outcomes import Outcomes
from fairsql.metrics.proxies.coverage import proxy_goal
from fairsql.metrics.rate_figures import on_label
from fairsql.metrics.representation import distances
from fairsql.metrics.strata import Strata
from fairsql.options.auditing import AuditRequest
from fairsql.options.goals import SLACK, Goals, ModelGoals

# Whether a goal is met, and its name if so, or else a sentence on why not.
Finding = tuple[bool, str]

_CODE = re.compile(r"(^| & )(-?[\d.]+|true|false)($| & )")
# How far ties may move the share selected, as a part of the smaller side of the cut.
_MOST_DRIFT = 0.5
_COUNTED = {
    "base_rate": "label",
    "selection_rate": "prediction",
    "true_positive_rate": "positive label with a prediction",
    "false_positive_rate": "negative label with a prediction",
}


@dataclass(frozen=True, eq=False)
class AuditVerdict:
    """`judged` says whether any column counts toward the proxy goal."""

    summary: Summary
    request: AuditRequest
    goals: Goals
    model: ModelGoals
    steps: Sequence[LedgerStep]
    strata: Strata
    outcomes: Outcomes | None
    judged: bool

    def to_dict(self) -> Summary:
        goals = (self._step_harm, self._shares, self._proxies, self._gaps, self._adversary)
        found = [finding for goal in goals for finding in goal()]
        return {
            "met": [words for is_met, words in found if is_met],
            "unmet": [*self._of_steps(), *(words for is_met, words in found if not is_met)],
        }

    def _of_steps(self) -> Iterator[str]:
        summary = self.summary
        for step in self.steps:
            if (gone := self._gone(step)) and summary["rows"]:
                yield f"The step {step.name!r} removes every row of {self._named(gone)}."
            elif step.alone and (gone := self._gone(step.alone)) and summary["rows"]:
                yield f"The step {step.name!r} would by itself remove all of {self._named(gone)}."
            if step.multiplies:
                yield f"The step {step.name!r} fans out. {step.warning}"
        if not summary["rows"]:
            yield "The result has no rows."
        elif not self._present:
            yield "No row of the result has a known group, so nothing about it can be checked."
        elif len(self._present) == 1 and not any(map(self._gone, self.steps)):
            yield f"The only group is {self._named(self._present)}, so there is nobody to compare."

    @property
    def _present(self) -> list[str]:
        return [group for group in self.summary["shares"] if self.summary["groups"][group]]

    def _gone(self, step: LedgerStep) -> list[str]:
        """A group that one branch of a union leaves out may come through another."""
        return [group for group in step.erased if not rows_of(group, self.summary["groups"])]

    def _named(self, groups: Iterable[str]) -> str:
        """A code means nothing without its attribute."""
        sensitive = self.request.sensitive
        return listing(group_name(g, sensitive) if _CODE.search(g) else g for g in groups)

    def _in_words(self, groups: Iterable[str]) -> str:
        return in_words((group_name(group, self.request.sensitive) for group in groups), 5)

    def _obstacle(self) -> str | None:
        """Why no goal that compares the groups can be met."""
        if not self.summary["rows"]:
            return "there are no rows"
        if erased := self.summary["erased"]:
            return f"no row is left of {self._named(erased)}"
        return "there are fewer than two groups" if len(self._present) < 2 else None

    def _step_harm(self) -> Iterator[Finding]:
        if (limit := self.request.max_step_harm) is None:
            return
        over = [
            (step, group)
            for step in self.steps
            if step.harm > limit + SLACK and (group := step.worst_group)
            if not is_made_up_for(group, self.steps)
        ]
        for step, group in over:
            harm = f"a harm of {step.harm:.3f} to {self._named([group])}"
            yield False, f"The step {step.name!r} does {harm}, above {limit}."
        untraced = [step.name for step in self.steps if not step.traced]
        obstacle = f"{listing(untraced)} could not be traced" if untraced else self._obstacle()
        if not over:
            goal = f"max_step_harm={limit:g}"
            yield not obstacle, unmeasured(goal, obstacle) if obstacle else goal

    def _shares(self) -> Iterator[Finding]:
        shares, desired = self.summary["shares"], self.summary["desired_shares"]
        beyond = distances(shares, desired, self.goals.tolerance)
        for group in beyond:
            has, wanted = shares.get(group, 0), desired[group]
            name = self._named([group])
            yield False, f"The share of {name} is {has:.1%}, and {wanted:.1%} is desired."
        if self.goals.shares is not None and not beyond:
            obstacle = self._obstacle()
            yield not obstacle, unmeasured("shares", obstacle) if obstacle else "shares"

    def _proxies(self) -> Iterator[Finding]:
        summary, threshold = self.summary, self.goals.proxy_threshold
        over = [(repr(name), summary["proxies"][name]) for name in summary["over_threshold"]]
        for pair in summary["pairs"] if self.request.check_pairs else ():
            over.append((" with ".join(map(repr, pair["attributes"])), pair["strength"]))
        for name, strength in over:
            above = f"above the threshold of {threshold}"
            yield False, f"{name} is a proxy of strength {strength:.2f}, {above}."
        # This goal is there by default, and any obstacle has a sentence of its own already.
        if over or threshold is None or not self.judged or self._obstacle():
            return
        is_met, words = proxy_goal(threshold, self.strata)
        yield is_met, words
        if is_met and self.request.check_pairs:
            search = summary["pair_search"]
            tried = f"only {search['tried']:,} of {search['possible']:,} pairs were tried"
            is_whole = search["tried"] == search["possible"]
            yield is_whole, "check_pairs" if is_whole else unmeasured("check_pairs", tried)

    def _gaps(self) -> Iterator[Finding]:
        for option, limit in self.model.gap_limits.items():
            goal, kind = f"{option}={limit:g}", GAP_KINDS[option]
            kind = kind if self.summary["prediction"] else on_label(kind)
            lack = self._lack(kind)
            yield (False, unmeasured(goal, lack)) if lack else self._gap(goal, kind, limit)

    def _lack(self, kind: GapKind) -> str | None:
        """What the label and prediction lack for a gap to have a meaning."""
        label, prediction = self.summary["label"], self.summary["prediction"]
        if prediction and "selection_rate" not in prediction:
            return f"{prediction['name']!r} is a number, and needs a threshold or select"
        if "true_positive_rate" in kind.rates and not (label and "base_rate" in label):
            return f"the label {label['name']!r} is not yes or no" if label else "there is no label"
        share, wanted = prediction and prediction["selection_rate"]["overall"], self.request.select
        if (
            wanted
            and share is not None
            and abs(share - wanted) > _MOST_DRIFT * min(wanted, 1 - wanted)
        ):
            return f"so many scores are equal that {share:.1%} are selected, and not {wanted:.1%}"
        return None

    def _gap(self, goal: str, kind: GapKind, limit: float) -> Finding:
        figures = self.summary["prediction"] or self.summary["label"]
        value, ends = figures[kind.key], figures["intervals"].get(kind.key)
        about = f"{kind.key.replace('_', ' ')} of {figures['name']!r}"
        if value is not None and kind.excess(value, limit) > SLACK:
            side = "below" if kind.is_ratio else "above"
            return False, f"The {about} is {_with_interval(value, ends)}, {side} {limit}."
        obstacle = self._obstacle() or next(self._without_rate(kind), None)
        if obstacle or value is None:
            return False, unmeasured(
                goal, obstacle or f"{figures['name']!r} is positive for nobody"
            )
        if not any(kind.excess(end, limit) for end in ends):
            return True, goal
        if small := self._small(kind):
            reason = f"too few people stand behind the rates of {self._in_words(small)}"
            return (
                False,
                f"{unmeasured(goal, reason)} The {about} is {_with_interval(value, ends)}.",
            )
        return True, f"{goal}, within its interval"

    def _without_rate(self, kind: GapKind) -> Iterator[str]:
        for rate in kind.rates:
            if groups := self._fewer_than(SLACK, rate):
                yield f"there is no {_COUNTED[rate]} in {self._named(groups)}"

    def _small(self, kind: GapKind) -> list[str]:
        found = (group for rate in kind.rates for group in self._fewer_than(SMALL_GROUP, rate))
        return list(dict.fromkeys(found))

    def _fewer_than(self, people: float, rate: str) -> list[str]:
        assert self.outcomes is not None
        return [
            group
            for group, (_, whole) in self.outcomes.masses(rate).items()
            if group != UNKNOWN and round(whole.effective_rows, 6) < people
        ]

    def _adversary(self) -> Iterator[Finding]:
        if (limit := self.model.max_adversary_auc) is None:
            return
        goal, found = f"max_adversary_auc={limit:g}", self.summary["adversary"]
        left_out = [group for group in self.summary["shares"] if group not in found["by_group"]]
        if found["auc"] is not None and found["auc"] > limit:
            figure = _with_interval(found["auc"], found["interval"])
            yield (
                False,
                f"The columns together predict a group with an AUC of {figure}, above {limit}.",
            )
        elif obstacle := self._obstacle():
            yield False, unmeasured(goal, obstacle)
        elif left_out:
            reason = f"the adversary could not be tried on {self._in_words(left_out)}"
            yield False, unmeasured(goal, f"{reason}, as the groups are too small or too many")
        else:
            yield True, goal if found["interval"][1] <= limit else f"{goal}, within its interval"


def _with_interval(value: float, ends: Sequence[float]) -> str:
    return f"{value:.3f} ({ends[0]:.3f} to {ends[1]:.3f})"
