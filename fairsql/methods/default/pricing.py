"""Price the ways to repair one attribute, which the others' repairs do not affect."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairsql.methods.default.attribute_variants import Variant
from fairsql.methods.default.evaluator import Evaluator, Interventions, tie_breakers
from fairsql.methods.default.guards import Guards
from fairsql.methods.default.objective import cost
from fairsql.methods.default.switches import switches
from fairsql.plan.interventions import Empty, Merge

# The switches to price for one attribute: where that is cheap, and where each takes a query or
# milliseconds of counting.
MAX_SWITCHES = 96
_MAX_COSTLY_SWITCHES = 6


@dataclass(frozen=True)
class Repair:
    """Interventions on one attribute, with the attribute's part of the bias and the loss."""

    interventions: Interventions
    bias: float
    loss: float

    def rank(self, must_pass: bool) -> tuple[float, ...]:
        fails = must_pass and self.bias > 0
        return (fails, cost(self.bias, self.loss), *tie_breakers(self.interventions))


class Repairs:
    """Repairs are priced under a plan's `shared` interventions: those on rows and joins."""

    def __init__(self, evaluator: Evaluator, guards: Guards) -> None:
        self._evaluator = evaluator
        self._guards = guards
        self._priced: dict[tuple[str, Interventions], list[Repair]] = {}
        self._switches: dict[tuple[str, Interventions], list[Interventions]] = {}
        self._coarsened: dict[Variant, Interventions] = {}
        # The attributes with more switches than were priced.
        self.unfinished: set[str] = set()

    @property
    def priced(self) -> int:
        return sum(len(repairs) - 1 for repairs in self._priced.values())

    def proxies(self, shared: Interventions) -> list[str]:
        """The attributes that fail and may be touched. One that passes is left as it is."""
        evaluator = self._evaluator
        names = [name for name in evaluator.aligned.columns if name not in self._guards.protected]
        variants = [evaluator.variant(name, shared) for name in names]
        evaluator.figures(variants)
        return [v.attribute for v in variants if evaluator.excess(v) or evaluator.is_diluted(v)]

    def of(self, attribute: str, shared: Interventions) -> list[Repair]:
        """The repairs worth having, with doing nothing and emptying among them."""
        if (attribute, shared) not in self._priced:
            self._priced[attribute, shared] = list(self._repairs(attribute, shared))
        return self._priced[attribute, shared]

    def finished(
        self, attribute: str, shared: Interventions, excluded: Interventions
    ) -> Interventions:
        """The exclusions, with a coarsening on top where they need one and one would do."""
        evaluator = self._evaluator
        variant = evaluator.variant(attribute, shared | excluded)
        threshold = evaluator.objective.goals.proxy_threshold
        if threshold is None or not evaluator.excess(variant) or evaluator.is_diluted(variant):
            return excluded
        if variant not in self._coarsened:
            passing = (
                coarsening
                for coarsening in evaluator.counter.coarsenings(variant, threshold)
                if not evaluator.excess(variant._replace(coarsening=coarsening))
            )
            self._coarsened[variant] = frozenset(itertools.islice(passing, 1))
        return excluded | self._coarsened[variant]

    def is_redundant(self, attribute: str, shared: Interventions, own: Interventions) -> bool:
        """Whether it merges values that a real source already gives as one.

        Where some rows have that source's spelling, the merged value would be a second spelling of
        the same thing, and the split between the two would pass for information.
        """
        merges = [each for each in own if isinstance(each, Merge)]
        if not merges:
            return False
        evaluator = self._evaluator
        for excluded in self._undiluted(attribute, shared):
            variant = evaluator.variant(attribute, shared | excluded)
            replaced = evaluator.counter.replaced_values(variant)
            if len(replaced) > 1 and any(map(replaced.issubset, merges[0].sets)):
                return True
        return False

    def _repairs(self, attribute: str, shared: Interventions) -> Iterator[Repair]:
        plain = [self._price(attribute, shared, own) for own in self._undiluted(attribute, shared)]
        emptied = self._price(attribute, shared, frozenset([Empty(attribute)]))
        yield from (*plain, emptied)
        least = min(repair.loss for repair in (*plain, emptied) if repair.bias == 0)
        for repair in sorted(plain, key=lambda each: each.loss):
            # Coarsening loses more still, so a switch that has lost too much needs none tried.
            if repair.bias and repair.loss <= least:
                own = self.finished(attribute, shared, repair.interventions)
                if own != repair.interventions and not self.is_redundant(attribute, shared, own):
                    yield (coarsened := self._price(attribute, shared, own))
                    least = min(least, coarsened.loss)

    def _undiluted(self, attribute: str, shared: Interventions) -> Sequence[Interventions]:
        if (attribute, shared) not in self._switches:
            evaluator = self._evaluator
            cheap = evaluator.counter.is_cheap(attribute)
            most = MAX_SWITCHES if cheap else _MAX_COSTLY_SWITCHES
            found = switches(evaluator, attribute, shared)
            listed = list(itertools.islice(found, most))
            if cheap and next(found, None) is not None:
                self.unfinished.add(attribute)
            variants = [evaluator.variant(attribute, shared | own) for own in listed]
            evaluator.figures(variants)
            self._switches[attribute, shared] = [
                own
                for own, variant in zip(listed, variants, strict=True)
                if not own or not evaluator.is_diluted(variant)
            ]
        return self._switches[attribute, shared]

    def _price(self, attribute: str, shared: Interventions, own: Interventions) -> Repair:
        evaluator, objective = self._evaluator, self._evaluator.objective
        variant = evaluator.variant(attribute, shared | own)
        (figures,) = evaluator.figures([variant])
        excess = objective.excess(attribute, evaluator.charged_strength(variant))
        return Repair(own, objective.bias(excess), objective.loss(attribute, figures))
