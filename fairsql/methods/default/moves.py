"""The default method's neighbourhood, ordered by the prices of the repairs."""

from collections.abc import Iterator

from fairsql.methods.default.evaluator import Evaluation, Evaluator, Interventions, split
from fairsql.methods.default.guards import Guards
from fairsql.methods.default.repairs.pricing import Repairs
from fairsql.plan.interventions import ExcludeMatch


class Moves:
    """A move changes the setting and repairs every proxy, or makes or undoes one exclusion.

    Where every repair has been priced, no exclusion can improve on the cheapest, so none is offered
    and the search ends once it has seen the settings.
    """

    def __init__(self, evaluator: Evaluator, guards: Guards) -> None:
        self._evaluator = evaluator
        self._guards = guards
        self.repairs = Repairs(evaluator, guards)
        cap = evaluator.balance.cap
        self.capped: Interventions = frozenset([] if cap is None else [cap])

    def neighbours(self, plan: Interventions, outcome: Evaluation) -> Iterator[Interventions]:
        setting, own = split(plan)
        # A plan without the cap misses the shares, so that any fair plan outranks it.
        setting |= self.capped
        yield self._repaired(setting)
        for exclusion in self._guards.joins(self.repairs.proxies(self.capped)):
            yield self._repaired(setting ^ {exclusion})
        if not self.capped <= plan:
            return
        for attribute in sorted(self.repairs.unfinished):
            excluded = frozenset(e for e in own[attribute] if isinstance(e, ExcludeMatch))
            for changed in self._one_exclusion_away(attribute, setting, excluded):
                repair = self.repairs.finished(attribute, setting, changed)
                if not self.repairs.is_redundant(attribute, setting, repair):
                    yield plan - own[attribute] | repair

    def _repaired(self, setting: Interventions) -> Interventions:
        """The best plan in a setting, since the cost is a sum over attributes."""
        can_be_fair = self._can_be_fair(setting)
        return setting.union(
            *(
                min(self.repairs.of(name, setting), key=lambda r: r.rank(can_be_fair)).interventions
                for name in self.repairs.proxies(setting)
            )
        )

    def _can_be_fair(self, setting: Interventions) -> bool:
        evaluator = self._evaluator
        shares = evaluator.fragments.strata[bool(self.capped)].shares
        untouchable = [
            name for name in evaluator.entities.columns if name in self._guards.protected
        ]
        return not evaluator.objective.representation_excess(shares) and not any(
            evaluator.excess(evaluator.fragment(name, setting)) for name in untouchable
        )

    def _one_exclusion_away(
        self, attribute: str, setting: Interventions, excluded: Interventions
    ) -> Iterator[Interventions]:
        evaluator = self._evaluator
        selection = evaluator.fragment(attribute, setting | excluded).selection
        serving = evaluator.fragments.serving(attribute, selection)
        for number, source in evaluator.entities.column_sources[attribute].items():
            if number in serving or source.exclusion in excluded:
                yield excluded ^ {source.exclusion}
