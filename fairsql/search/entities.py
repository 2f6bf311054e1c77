"""The aligned table: every entity once, from which each plan's columns are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

from sqlglot import exp

from fairsql import syntax
from fairsql.engine import Column, Engine
from fairsql.fairness.strata import find_strata
from fairsql.fairness.tally import Tally
from fairsql.mapping.aligned import Aligned, Slot
from fairsql.mapping.emit import aligned
from fairsql.mapping.interventions import Cap, Intervention
from fairsql.mapping.plan import Plan, Supply, supply_is_used

# The supplies of one attribute that a plan uses, by their numbers in `Plan.supplies`.
Selection: TypeAlias = frozenset[int]
# The number of whatever fills a slot that has no supplies, such as an expression.
COMPUTED = -1


@dataclass(frozen=True, eq=False)
class Entities:
    plan: Plan
    layout: Aligned
    table: str
    engine: Engine

    @classmethod
    def align(cls, engine: Engine, plan: Plan, seed: int | None) -> Self:
        """Run the joins and unions, once. Only with a seed can the rows be capped."""
        layout = aligned(plan, seed)
        return cls(plan, layout, engine.materialise(layout.query, "aligned"), engine)

    @cached_property
    def columns(self) -> Mapping[str, Column]:
        """The target's attributes."""
        return {output.name: output.column for output in self.plan.outputs if not output.hidden}

    @cached_property
    def tally(self) -> Tally:
        values = {name: self.value(name, self.original[name]) for name in self.plan.sensitive}
        strata = find_strata(self.engine, self.table, values)
        return Tally(self.engine, self.table, tuple(values.values()), strata, self.layout.person)

    @cached_property
    def supplies(self) -> Mapping[str, Mapping[int, Supply]]:
        """The supplies that each attribute can switch between, in order of preference."""
        return {
            name: {self._numbers[supply]: supply for slot in slots for supply in slot.supplies}
            for name, slots in self.layout.slots.items()
        }

    @cached_property
    def original(self) -> Mapping[str, Selection]:
        """Each attribute's selection in the baseline."""
        return {name: self.selection(name, frozenset()) for name in self.supplies}

    def selection(self, name: str, exclusions: frozenset[Intervention]) -> Selection:
        used = (n for n, each in self.supplies[name].items() if supply_is_used(each, exclusions))
        return frozenset([COMPUTED, *used])

    def suppliers(self, slot: Slot) -> list[int]:
        return [self._numbers[supply] for supply in slot.supplies] or [COMPUTED]

    def value(self, name: str, selection: Selection) -> exp.Expr:
        """SQL for an attribute: the first non-null slot whose supply is selected."""
        values: list[exp.Expr] = []
        for slot in self.layout.slots[name]:
            used = [number for number in self.suppliers(slot) if number in selection]
            if used == self.suppliers(slot):
                values.append(syntax.column(slot.value))
            elif used and slot.supplier is not None:
                selected = syntax.one_of(syntax.column(slot.supplier), used)
                values.append(syntax.case([(selected, syntax.column(slot.value))]))
        if not values:
            return syntax.cast(exp.Null(), self.columns[name].type)
        return syntax.coalesce(values)

    def kept(self, cap: Cap) -> exp.Expr:
        """SQL for whether the cap keeps a row."""
        assert self.layout.rank is not None
        limits = [exp.If(this=syntax.literal(g), true=syntax.literal(n)) for g, n in cap.limits]
        limit = exp.Case(this=syntax.column(self.layout.group), ifs=limits)
        rank = syntax.column(self.layout.rank)
        return syntax.fill("coalesce($rank <= $limit, true)", rank=rank, limit=limit)

    @cached_property
    def _numbers(self) -> Mapping[Supply, int]:
        return {supply: number for number, supply in enumerate(self.plan.supplies)}
