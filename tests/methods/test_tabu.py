"""The search itself, on a landscape of letters."""

from dataclasses import dataclass

from fairsql.methods.tabu import Limits, TabuSearch


@dataclass(frozen=True)
class Cost:
    rank: tuple[float, ...]


class Landscape:
    """The paper's neighbourhood: a plan and one more intervention."""

    def __init__(self, letters, costs):
        self.letters, self.costs, self.seen = letters, costs, []

    def neighbours(self, plan, outcome):
        return (plan | {letter} for letter in self.letters)

    def evaluate(self, plans):
        names = ["".join(sorted(plan)) for plan in plans]
        self.seen += names
        return [Cost((self.costs.get(name, 9),)) for name in names]


def run(landscape, limits, seed=0):
    return "".join(sorted(TabuSearch(landscape, landscape, limits, seed).run()))


def test_each_step_explores_the_best_local_plan():
    landscape = Landscape("abc", {"": 5, "b": 4, "bc": 3})
    assert run(landscape, Limits(max_plans=7)) == "bc"
    assert landscape.seen == ["", "a", "b", "c", "ab", "bc", "abc"]


def test_the_budget_can_end_within_a_neighbourhood():
    landscape = Landscape("abc", {"": 5, "a": 4, "c": 0})
    assert run(landscape, Limits(max_plans=3)) == "a"
    assert landscape.seen == ["", "a", "b"]


def test_the_search_passes_through_worse_plans():
    assert run(Landscape("abc", {"": 5, "a": 6, "ab": 1}), Limits(6)) == "ab"


def test_a_jump_leaves_a_local_optimum():
    costs = {"": 5, "a": 4, "d": 4.5, "de": 0}
    assert run(Landscape("abcde", costs), Limits(99, 1, max_idle_jumps=0)) == "a"
    assert run(Landscape("abcde", costs), Limits(99, 1)) == "de"


def test_no_plan_is_evaluated_twice_and_the_search_desists_when_none_is_left():
    landscape = Landscape("abcd", {})
    run(landscape, Limits(500))
    assert len(landscape.seen) == len(set(landscape.seen)) == 16


def test_the_seed_decides_the_jumps():
    def path(seed):
        run(landscape := Landscape("abcdefg", {}), Limits(60, 1), seed)
        return landscape.seen

    assert path(1) == path(1) != path(2)
