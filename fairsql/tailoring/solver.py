"""Linear programmes, solved by HiGHS."""

from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np

from fairsql.core.arrays import Floats, Ints
from fairsql.errors import EngineError


@dataclass(frozen=True)
class Variables:
    """Variables from 0 to `upper` that each appear in equally many constraints.

    Attributes:
        constraints: For each variable, the numbers of its constraints.
        weights: Its weight in each of them. Zeros are left out.
    """

    costs: Floats
    upper: Floats | float
    constraints: Ints
    weights: Floats | float


@dataclass(frozen=True)
class Solution:
    """`values` has an array for each set of variables, and `prices` the constraints' duals."""

    values: list[Floats]
    prices: Floats


class Solver:
    """Starts from the last solution where the next programme has the same shape."""

    def __init__(self) -> None:
        self._highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        self._highs.setOptionValue("output_flag", False)
        self._highs.setOptionValue("mip_rel_gap", 0.0)
        self._bases: dict[tuple[int, int], object] = {}

    def minimise(
        self, variables: list[Variables], lower: Floats, upper: Floats, *, whole: bool = False
    ) -> Solution:
        """The cheapest values that keep each constraint's sum from `lower` to `upper`."""
        model = _model(variables, lower, upper)
        solution = self._solve(model, integers=False)
        values = np.array(solution.col_value)
        prices = np.array(solution.row_dual)
        if whole:
            # The relaxation is far cheaper, and for two margins it is always whole.
            if np.abs(values - values.round()).max() > 1e-6:
                values = np.array(self._solve(model, integers=True).col_value)
            values = values.round()
        ends = np.cumsum([len(each.costs) for each in variables])
        return Solution(np.split(values, ends[:-1]), prices)

    def _solve(self, model: tuple[Any, ...], *, integers: bool) -> Any:
        highs, shape = self._highs, model[:2]
        # Presolve is slower than a warm start, and rescues a programme whose prices are far apart.
        for presolve in ("off", "on"):
            highs.setOptionValue("presolve", presolve)
            highs.passModel(*model, np.full(shape[0], integers, np.int32))
            if not integers and shape in self._bases:
                highs.setBasis(self._bases.pop(shape))
            highs.run()
            if (status := highs.getModelStatus()) == highspy.HighsModelStatus.kOptimal:
                break
        else:
            raise EngineError(f"HiGHS could not plan the next draws: {status.name}.")
        if not integers:
            self._bases[shape] = highs.getBasis()
        return highs.getSolution()


def _model(variables: list[Variables], lower: Floats, upper: Floats) -> tuple[Any, ...]:
    """The arguments of `passModel`, with the matrix in compressed columns."""
    lengths, constraints, weights = [np.zeros(1, int)], [], []
    for each in variables:
        dense = each.weights + np.zeros((len(each.costs), each.constraints.shape[-1]))
        present = dense != 0
        lengths.append(present.sum(axis=1))
        constraints.append((each.constraints * present)[present])
        weights.append(dense[present])
    costs = np.concatenate([each.costs for each in variables])
    limits = np.concatenate([each.upper + np.zeros(len(each.costs)) for each in variables])
    starts = np.concatenate(lengths).cumsum().astype(np.int32)
    matrix = starts, np.concatenate(constraints).astype(np.int32), np.concatenate(weights)
    sizes = len(costs), len(lower), int(starts[-1])
    form = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0
    return *sizes, *form, costs, np.zeros(len(costs)), limits, lower, upper, *matrix
