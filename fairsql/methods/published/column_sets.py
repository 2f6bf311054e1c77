"""Choose sets of columns by which to find the rows that might subsume a row.

Scattered NULLs give almost every row a pattern of its own, and a pass for each pattern is then
quadratic. But a few dozen small sets are enough for nearly every row to fill one, and for few rows
to agree with it there. The choice changes the time that a plan takes, and never its rows.
"""

from dataclasses import replace

import numpy as np

from fairsql.core.arrays import Flags, Floats, Ints
from fairsql.engines.engine import Engine
from fairsql.metrics.coding import NULL, codes
from fairsql.metrics.measured_table import MeasuredTable, comparable
from fairsql.plan.compile.compiler import Compiler
from fairsql.plan.compile.entity_sql import HelperColumns
from fairsql.plan.model import ColumnSets, Plan
from fairsql.sql import syntax
from fairsql.sql.group_keys import totals_by

_SAMPLE = 30_000
# With no more patterns of NULLs, a pass for each is as quick.
_FEW_PATTERNS = 100
_MOST_SETS, _MOST_COLUMNS = 200, 40
# What it costs to hash a row and to compare two, against testing whether a row fills a set.
_HASHING, _COMPARING = 4, 2
_COUNTS = "SELECT count(*), CAST(sum(n) AS BIGINT) FROM $patterns"


def column_sets(engine: Engine, plan: Plan) -> ColumnSets:
    """The sets that suit the rows of a plan, most telling first. None where it needs none."""
    compiler = Compiler(replace(plan, subsume=False), HelperColumns())
    compiler.drop_rows()
    names = [output.name for output in plan.outputs]
    different = syntax.select(map(syntax.column, names), compiler.source).distinct(copy=False)
    table = engine.materialise(compiler.whole(different), "different", in_order=False)
    flags = [syntax.is_null(syntax.column(name)) for name in names]
    by_pattern = totals_by(flags, [syntax.named(syntax.count_rows(), "n")], table)
    counts = syntax.fill_query(_COUNTS, patterns=syntax.subquery(by_pattern, "patterns"))
    ((patterns, rows),) = engine.fetch(counts)
    sets = []
    if patterns > _FEW_PATTERNS:
        values = [comparable(output.column) for output in plan.outputs]
        sample = MeasuredTable(engine, table, (), ()).sample(values, _SAMPLE)
        sets = covering_sets(np.column_stack([codes(c, _SAMPLE) for c in sample.columns]), rows)
    engine.drop(table)
    return tuple(tuple(names[place] for place in each) for each in sets)


def covering_sets(sample: Ints, rows: int) -> list[list[int]]:
    """Greedy set cover of a sample of so many rows, whose values are codes."""
    agreeing = np.array([_agreement(column[column != NULL], len(sample)) for column in sample.T])
    useful = np.argsort(agreeing + (sample == NULL).mean(axis=0), kind="stable")[:_MOST_COLUMNS]
    sample = np.random.default_rng(0).permutation(sample[:, useful])
    left, found = sample != NULL, []
    for to_go in range(_MOST_SETS, 0, -1):
        # At this pace the sets that are still allowed will cover every row.
        pace = np.log1p(len(left)) / to_go
        if not (best := _cheapest(sample, left, agreeing[useful], rows, pace)):
            break
        agreement, chosen = best
        found.append((agreement, sorted(useful[chosen].tolist())))
        left = left[~left[:, chosen].all(axis=1)]
    return [places for _, places in sorted(found)]


def _cheapest(
    sample: Ints, left: Flags, agreeing: Floats, rows: int, pace: float
) -> tuple[float, list[int]] | None:
    """The set that costs least for each row that it covers, and the share that agree on it.

    `left` says which columns are filled in the rows that no set covers yet. Half of those choose
    the columns and the others judge them, lest a set suit the sample alone. A set of several
    columns must cover the share `pace` of them.
    """
    choosing, judging = left[::2], left[1::2]
    chosen: list[int] = []
    holders, groups = sample, np.zeros(len(sample), np.int64)
    agreement, least, best = 1.0, np.inf, None
    while len(chosen) < sample.shape[1] and len(choosing):
        kept = choosing.sum(axis=0) / (len(choosing) + 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            telling = np.nan_to_num(np.log(agreeing) / np.log(kept))
        telling[chosen] = -1
        chosen.append(column := int(telling.argmax()))
        choosing, judging = (half[half[:, column]] for half in (choosing, judging))
        if not len(judging) or (best and 2 * len(judging) < pace * len(left)):
            break
        has = holders[:, column] != NULL
        holders = holders[has]
        groups = np.unique(groups[has] * (_SAMPLE + 1) + holders[:, column], return_inverse=True)[1]
        # Too few pairs agree in a sample to tell how rare that is, so independence gives a floor.
        agreement = max(_agreement(groups, len(sample)), agreement * agreeing[column])
        covered = 2 * len(judging) * rows / len(sample)
        cost = (1 + _HASHING * len(holders) / len(sample)) / covered + _COMPARING * agreement
        if cost < least:
            least, best = cost, (agreement, list(chosen))
    return best


def _agreement(values: Ints, rows: int) -> float:
    """The share of the rows that have the same value as one that has any. It is above 0."""
    sizes = np.bincount(values)
    return float((sizes @ (sizes - 1) + 1) / (len(values) * rows + 1))
