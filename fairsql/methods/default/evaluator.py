"""Score the default method's plans from their attributes' cached counts, and run none of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from fairsql.engines.engine import Engine
from fairsql.methods.default.aligned_table import AlignedTable
from fairsql.methods.default.attribute_variants import Variant, VariantCounter
from fairsql.methods.default.balance import Balance, balance, check_groups
from fairsql.methods.default.objective import Objective, Score
from fairsql.methods.default.weighted_balance import weighted_balance
from fairsql.metrics.measurement import Figures, Measurement
from fairsql.options.goals import Goals
from fairsql.plan.interventions import (
    Bin,
    Cap,
    Coarsening,
    Empty,
    ExcludeJoin,
    ExcludeMatch,
    Intervention,
    Merge,
    Ranges,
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
        sum(map(len, each.sets)) if isinstance(each, Merge) else isinstance(each, Bin | Ranges)
        for each in interventions
    )
    return coarsened, len(interventions)


class Evaluator:
    """Counts each attribute once, when it is made."""

    def __init__(self, aligned: AlignedTable, goals: Goals, seed: int = 0) -> None:
        self.aligned = aligned
        strata = aligned.value_counter.strata
        check_groups(strata)
        desired = goals.desired_shares(strata.groups.names)
        self.balance = balance_of(aligned, desired, goals, seed)
        self.counter = VariantCounter(self.aligned, self.balance.cap, goals)
        self._figures: dict[Variant, Figures] = {}
        self._left_behind: dict[Variant, float] = {}
        self._variant_of: dict[tuple[str, Interventions], Variant] = {}
        self.objective = Objective(
            goals, desired, self._measured(self._variants(frozenset()), False)
        )

    @classmethod
    def of(cls, engine: Engine, baseline: Plan, goals: Goals, seed: int = 0) -> Self:
        """For plans that draw no rows but by the cap."""
        aligned = AlignedTable.align(engine, baseline, None if goals.shares is None else seed)
        return cls(aligned, goals, seed)

    def capped(self, plan: Interventions, is_wanted: bool = True) -> Interventions:
        cap = self.balance.cap
        return plan | {cap} if cap is not None and is_wanted else plan

    def evaluate(self, plans: Sequence[Interventions]) -> list[Evaluation]:
        tables = [self._variants(plan) for plan in plans]
        self.figures(variant for variants in tables for variant in variants)
        evaluations = []
        for plan, variants in zip(plans, tables, strict=True):
            measured = self._measured(variants, self.balance.cap in plan)
            diluted = {
                v.attribute: self.charged_strength(v) for v in variants if self.is_diluted(v)
            }
            score = self.objective.score(measured, diluted)
            evaluations.append(Evaluation(plan, measured, diluted, score))
        return evaluations

    def figures(self, variants: Iterable[Variant]) -> list[Figures]:
        listed = list(variants)
        if missing := [each for each in dict.fromkeys(listed) if each not in self._figures]:
            figures = map(Figures.of, self.counter.counts(missing))
            self._figures.update(zip(missing, figures, strict=True))
        return [self._figures[each] for each in listed]

    def variant(self, attribute: str, interventions: Interventions) -> Variant:
        """What an attribute becomes under its own interventions and those on rows and joins."""
        if (known := self._variant_of.get((attribute, interventions))) is None:
            caps = [each for each in interventions if isinstance(each, Cap)]
            assert caps in ([], [self.balance.cap])
            coarsenings = (c for c in interventions if isinstance(c, Coarsening))
            selection = self.aligned.selection(attribute, interventions)
            known = Variant(attribute, selection, bool(caps), next(coarsenings, None))
            self._variant_of[attribute, interventions] = known
        return known

    def excess(self, variant: Variant) -> float:
        return self.objective.excess(variant.attribute, self.figures([variant])[0].strength)

    def is_diluted(self, variant: Variant) -> bool:
        """Whether it is better off only because revealing values are gone from some sources."""
        threshold = self.objective.goals.proxy_threshold
        original = self.counter.unswitched(variant)
        if variant.selection == original.selection or isinstance(variant.coarsening, Empty):
            return False
        if threshold is None or not self.excess(original):
            return False
        switched = variant._replace(coarsening=None)
        if switched not in self._left_behind:
            self._left_behind[switched] = self.counter.left_behind(switched, threshold)
        left = self._left_behind[switched]
        return left > 0 and self.figures([switched])[0].strength + left > threshold

    def charged_strength(self, variant: Variant) -> float:
        """The strength that counts toward the goal. Diluting earns nothing."""
        before = [self.counter.unswitched(variant)] if self.is_diluted(variant) else []
        return max(figures.strength for figures in self.figures([variant, *before]))

    def _variants(self, plan: Interventions) -> list[Variant]:
        shared, own = split(plan)
        return [self.variant(name, shared | own[name]) for name in self.aligned.columns]

    def _measured(self, variants: Sequence[Variant], capped: bool) -> Measurement:
        figures = dict(zip(self.aligned.columns, self.figures(variants), strict=True))
        return Measurement(self.counter.strata[capped], figures, self.aligned.plan.ids)


def balance_of(
    aligned: AlignedTable, desired: Mapping[str, float], goals: Goals, seed: int
) -> Balance:
    if aligned.weight is None:
        return balance(aligned.strata(None), desired, goals, seed)
    return weighted_balance(aligned, desired, goals, seed)


def split(plan: Interventions) -> tuple[Interventions, Mapping[str, Interventions]]:
    """A plan's shared interventions, which act on rows and joins, and each attribute's own."""
    own: defaultdict[str, Interventions] = defaultdict(frozenset)
    for each in plan:
        if isinstance(each, ExcludeMatch | Coarsening):
            own[each.attribute] |= {each}
    return frozenset(each for each in plan if isinstance(each, Cap | ExcludeJoin)), own
