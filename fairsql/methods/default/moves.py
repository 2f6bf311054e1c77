"""The default method's neighbourhood, ordered by the prices of the repairs."""

from collections.abc import Iterator

from fairsql.methods.default.evaluator import Evaluation, Evaluator, Interventions, split
from fairsql.methods.default.guards import Guards
from fairsql.methods.default.pricing import Repairs
from fairsql.plan.interventions import ExcludeMatch


class Moves:
    """A move changes the shared interventions and repairs every proxy, or toggles one exclusion.

    Where every repair has been priced, no exclusion can improve on the cheapest, so none is offered
    and the search ends once it has seen each set of shared interventions.
    """

    def __init__(self, evaluator: Evaluator, guards: Guards) -> None:
        self._evaluator = evaluator
        self._guards = guards
        self.repairs = Repairs(evaluator, guards)
        cap = evaluator.balance.cap
        self.capped: Interventions = frozenset([] if cap is None else [cap])

    def neighbours(self, plan: Interventions, outcome: Evaluation) -> Iterator[Interventions]:
        shared, own = split(plan)
        # A plan without the cap misses the shares, so that any fair plan outranks it.
        shared |= self.capped
        yield self._repaired(shared)
        for exclusion in self._guards.joins(self.repairs.proxies(self.capped)):
            yield self._repaired(shared ^ {exclusion})
        if not self.capped <= plan:
            return
        for attribute in sorted(self.repairs.unfinished):
            excluded = frozenset(e for e in own[attribute] if isinstance(e, ExcludeMatch))
            for changed in self._one_exclusion_away(attribute, shared, excluded):
                repair = self.repairs.finished(attribute, shared, changed)
                if not self.repairs.is_redundant(attribute, shared, repair):
                    yield plan - own[attribute] | repair

    def _repaired(self, shared: Interventions) -> Interventions:
        """The best plan with these interventions, since the cost is a sum over attributes."""
        can_be_fair = self._can_be_fair(shared)
        return shared.union(
            *(
                min(self.repairs.of(name, shared), key=lambda r: r.rank(can_be_fair)).interventions
                for name in self.repairs.proxies(shared)
            )
        )

    def _can_be_fair(self, shared: Interventions) -> bool:
        evaluator = self._evaluator
        shares = evaluator.counter.strata[bool(self.capped)].shares
        untouchable = [name for name in evaluator.aligned.columns if name in self._guards.protected]
        return not evaluator.objective.representation_excess(shares) and not any(
            evaluator.excess(evaluator.variant(name, shared)) for name in untouchable
        )

    def _one_exclusion_away(
        self, attribute: str, shared: Interventions, excluded: Interventions
    ) -> Iterator[Interventions]:
        evaluator = self._evaluator
        selection = evaluator.variant(attribute, shared | excluded).selection
        serving = evaluator.counter.serving(attribute, selection)
        for number, source in evaluator.aligned.column_sources[attribute].items():
            if number in serving or source.exclusion in excluded:
                yield excluded ^ {source.exclusion}
