"""Score plans of the default method from cached fragments, without running any plan."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fairsql.engines.engine import Engine
from fairsql.methods.default.aligned_table import Entities
from fairsql.methods.default.attribute_variants import Fragment, Fragments
from fairsql.methods.default.balance import Balance, balance, check_groups
from fairsql.methods.default.objective import Objective, Score
from fairsql.metrics.measurement import Figures, Measurement
from fairsql.options.goals import Goals
from fairsql.plan.interventions import (
    Bin,
    Cap,
    Empty,
    ExcludeJoin,
    ExcludeMatch,
    Intervention,
    Merge,
)
from fairsql.plan.model import Plan

Interventions: TypeAlias = frozenset[Intervention]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`diluted` has the attributes that were only watered down, with their strengths before."""

    interventions: Interventions
    measurement: Measurement
    diluted: Mapping[str, float]
    score: Score

    @property
    def rank(self) -> tuple[float, ...]:
        return (not self.score.fair, self.score.cost, *tie_breakers(self.interventions))


def tie_breakers(interventions: Interventions) -> tuple[int, int]:
    """A real source goes before a coarsening, then fewer interventions before more."""
    coarsened = sum(
        sum(map(len, each.sets)) if isinstance(each, Merge) else isinstance(each, Bin)
        for each in interventions
    )
    return coarsened, len(interventions)


class Evaluator:
    """Aligns the entities and counts each attribute once, when it is made."""

    def __init__(self, engine: Engine, baseline: Plan, goals: Goals, seed: int = 0) -> None:
        self.entities = Entities.align(engine, baseline, None if goals.shares is None else seed)
        strata = self.entities.tally.strata
        check_groups(strata)
        desired = goals.desired_shares(strata.groups.names)
        self.balance: Balance = balance(strata, desired, goals, seed)
        self.fragments = Fragments(self.entities, self.balance.cap)
        self._figures: dict[Fragment, Figures] = {}
        self._left_behind: dict[Fragment, float] = {}
        self._fragment_of: dict[tuple[str, Interventions], Fragment] = {}
        self.objective = Objective(goals, desired, self._measured(self._cut(frozenset()), False))

    def evaluate(self, plans: Sequence[Interventions]) -> list[Evaluation]:
        cuts = [self._cut(plan) for plan in plans]
        self.figures(fragment for cut in cuts for fragment in cut)
        evaluations = []
        for plan, cut in zip(plans, cuts, strict=True):
            measured = self._measured(cut, self.balance.cap in plan)
            diluted = {f.attribute: self.charged_strength(f) for f in cut if self.is_diluted(f)}
            score = self.objective.score(measured, diluted)
            evaluations.append(Evaluation(plan, measured, diluted, score))
        return evaluations

    def figures(self, fragments: Iterable[Fragment]) -> list[Figures]:
        listed = list(fragments)
        if missing := [each for each in dict.fromkeys(listed) if each not in self._figures]:
            figures = map(Figures.of, self.fragments.counts(missing))
            self._figures.update(zip(missing, figures, strict=True))
        return [self._figures[each] for each in listed]

    def fragment(self, attribute: str, interventions: Interventions) -> Fragment:
        """What an attribute becomes under its own interventions and those on rows and joins."""
        if (known := self._fragment_of.get((attribute, interventions))) is None:
            caps = [each for each in interventions if isinstance(each, Cap)]
            assert caps in ([], [self.balance.cap])
            coarsenings = (c for c in interventions if isinstance(c, Merge | Bin | Empty))
            selection = self.entities.selection(attribute, interventions)
            known = Fragment(attribute, selection, bool(caps), next(coarsenings, None))
            self._fragment_of[attribute, interventions] = known
        return known

    def excess(self, fragment: Fragment) -> float:
        return self.objective.excess(fragment.attribute, self.figures([fragment])[0].strength)

    def is_diluted(self, fragment: Fragment) -> bool:
        """Whether it is better off only because revealing values are gone from some sources."""
        threshold = self.objective.goals.proxy_threshold
        original = self.fragments.unswitched(fragment)
        if fragment.selection == original.selection or isinstance(fragment.coarsening, Empty):
            return False
        if threshold is None or not self.excess(original):
            return False
        switched = fragment._replace(coarsening=None)
        if switched not in self._left_behind:
            self._left_behind[switched] = self.fragments.left_behind(switched, threshold)
        left = self._left_behind[switched]
        return left > 0 and self.figures([switched])[0].strength + left > threshold

    def charged_strength(self, fragment: Fragment) -> float:
        """The strength that counts toward the goal. Diluting earns nothing."""
        before = [self.fragments.unswitched(fragment)] if self.is_diluted(fragment) else []
        return max(figures.strength for figures in self.figures([fragment, *before]))

    def _cut(self, plan: Interventions) -> list[Fragment]:
        shared, own = split(plan)
        return [self.fragment(name, shared | own[name]) for name in self.entities.columns]

    def _measured(self, cut: Sequence[Fragment], capped: bool) -> Measurement:
        figures = dict(zip(self.entities.columns, self.figures(cut), strict=True))
        return Measurement(self.fragments.strata[capped], figures)


def split(plan: Interventions) -> tuple[Interventions, Mapping[str, Interventions]]:
    """A plan's interventions on rows and joins, and those on each attribute."""
    own: defaultdict[str, Interventions] = defaultdict(frozenset)
    for each in plan:
        if isinstance(each, ExcludeMatch | Empty | Merge | Bin):
            own[each.attribute] |= {each}
    return frozenset(each for each in plan if isinstance(each, Cap | ExcludeJoin)), own
