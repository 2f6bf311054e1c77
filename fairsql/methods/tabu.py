"""Tabu search over sets of interventions: Algorithms 1 to 3 of "Fairness in Data Wrangling".

It knows nothing of SQL or fairness. A method gives it a `Neighbourhood` and a `Judge`.
"""

import itertools
import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar


class Ranked(Protocol):
    @property
    def rank(self) -> tuple[float, ...]:
        """The plan's cost, with whatever comes before it or breaks ties. Lower is better."""


Move = TypeVar("Move", bound=Hashable)
Outcome = TypeVar("Outcome", bound=Ranked)
_Given = TypeVar("_Given", bound=Ranked, contravariant=True)
_Judged = TypeVar("_Judged", bound=Hashable, contravariant=True)
_Made = TypeVar("_Made", bound=Ranked, covariant=True)


class Neighbourhood(Protocol[Move, _Given]):
    def neighbours(self, plan: frozenset[Move], outcome: _Given) -> Iterable[frozenset[Move]]:
        """The plans one move away, in a fixed order, the most promising first."""


class Judge(Protocol[_Judged, _Made]):
    def evaluate(self, plans: Sequence[frozenset[_Judged]]) -> Sequence[_Made]:
        """Each plan's outcome. A neighbourhood comes at once, so that its plans can share work."""


@dataclass(frozen=True)
class Limits:
    """When to jump, and when to stop.

    Attributes:
        max_plans: The plans to evaluate, the empty one included.
        max_unchanged: Jump after so many neighbourhoods with no better plan.
        max_attempts: A jump desists after drawing so many sets of plans that are all explored.
        max_idle_jumps: Stop after so many jumps with no better plan. The paper has no such limit.
    """

    max_plans: int
    max_unchanged: int = 3
    max_attempts: int = 10
    max_idle_jumps: int | None = None


class TabuSearch(Generic[Move, Outcome]):
    """`tabu` holds every plan evaluated, in order, with its outcome."""

    def __init__(
        self,
        neighbourhood: Neighbourhood[Move, Outcome],
        judge: Judge[Move, Outcome],
        limits: Limits,
        seed: int = 0,
        progress: Callable[[int], object] = lambda plans: None,
    ) -> None:
        self._neighbourhood = neighbourhood
        self._judge = judge
        self._limits = limits
        self._random = random.Random(seed)
        self._progress = progress
        self._explored: set[frozenset[Move]] = set()
        self.tabu: dict[frozenset[Move], Outcome] = {}

    def run(self) -> frozenset[Move]:
        """Algorithm 1, with the recursion of Algorithm 3 as a loop. Returns the best plan."""
        best: frozenset[Move] = frozenset()
        self._evaluate([best])
        plan: frozenset[Move] | None = best
        unchanged = idle_jumps = 0
        while plan is not None and len(self.tabu) < self._limits.max_plans:
            plan = self._explore(plan)
            if plan is not None and self._rank(plan) < self._rank(best):
                best, unchanged, idle_jumps = plan, 0, 0
            else:
                unchanged += 1
            if plan is None or unchanged >= self._limits.max_unchanged:
                if idle_jumps == self._limits.max_idle_jumps:
                    break
                plan = self._diversify()
                idle_jumps += 1
        return best

    def _evaluate(self, plans: Iterable[frozenset[Move]]) -> list[frozenset[Move]]:
        """Algorithm 2, for the plans that are not tabu, within the budget. Returns those."""
        fresh: dict[frozenset[Move], None] = {}
        untried = (plan for plan in plans if plan not in self.tabu and plan not in fresh)
        for plan in itertools.islice(untried, self._limits.max_plans - len(self.tabu)):
            fresh[plan] = None
        self.tabu.update(zip(fresh, self._judge.evaluate(list(fresh)), strict=True))
        self._progress(len(fresh))
        return list(fresh)

    def _explore(self, plan: frozenset[Move]) -> frozenset[Move] | None:
        """Algorithm 3, lines 4 to 17: the best local plan, unless every neighbour is tabu."""
        self._explored.add(plan)
        neighbours = self._neighbourhood.neighbours(plan, self.tabu[plan])
        return min(self._evaluate(neighbours), key=self._rank, default=None)

    def _diversify(self) -> frozenset[Move] | None:
        """The best unexplored plan among those with a randomly chosen number of interventions."""
        sizes = sorted({len(plan) for plan in self.tabu})
        for size in self._random.sample(sizes, min(len(sizes), self._limits.max_attempts)):
            fresh = [plan for plan in self.tabu if len(plan) == size and plan not in self._explored]
            if fresh:
                return min(fresh, key=self._rank)
        return None

    def _rank(self, plan: frozenset[Move]) -> tuple[float, ...]:
        return self.tabu[plan].rank
