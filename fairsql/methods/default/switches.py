"""The ways to switch an attribute to other sources, the likeliest first."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from fairsql.methods.default.attribute_variants import Variant
from fairsql.methods.default.evaluator import Evaluator, Interventions
from fairsql.metrics.proxies.counts import Counts
from fairsql.metrics.proxies.strength import Crosstab, strength

# So many of the values that give most away are each traced to their sources.
_VALUES_TRACED = 12


def switches(
    evaluator: Evaluator, attribute: str, shared: Interventions
) -> Iterator[Interventions]:
    """Every set of matches to exclude that gives the attribute other values, none excluded first.

    There can be exponentially many, so those that the counts point to come before the rest.
    """
    sources, counter = evaluator.aligned.column_sources[attribute], evaluator.counter

    def variant(excluded: Interventions) -> Variant:
        return evaluator.variant(attribute, shared | excluded)

    def serving(excluded: Interventions) -> list[int]:
        return counter.serving(attribute, variant(excluded).selection)

    def without(excluded: Interventions, numbers: Iterable[int]) -> Interventions:
        return excluded | {sources[number].exclusion for number in numbers}

    def until_none(culprits: Callable[[Interventions], list[int]]) -> Iterator[Interventions]:
        excluded: Interventions = frozenset()
        while numbers := culprits(excluded):
            yield (excluded := without(excluded, numbers))

    def those(are: Callable[[Counts], object]) -> Callable[[Interventions], list[int]]:
        return lambda excluded: [
            number for number, counts in counter.by_source(variant(excluded)).items() if are(counts)
        ]

    def pointed_to() -> Iterator[Interventions]:
        yield frozenset()
        if len(sources) < 2:
            return
        yield from until_none(serving)
        yield from until_none(those(lambda c: evaluator.objective.excess(attribute, strength(c))))
        if counter.is_cheap(attribute):
            (counts,) = counter.counts([variant(frozenset())])
            for code in _telling_values(counts):
                yield from until_none(those(partial(_shows, code)))

    def one_by_one() -> Iterator[Interventions]:
        queue: deque[Interventions] = deque([frozenset()])
        reached = set(queue)
        while queue:
            excluded = queue.popleft()
            for number in serving(excluded):
                if (more := without(excluded, [number])) not in reached:
                    reached.add(more)
                    queue.append(more)
                    yield more

    outputs = set()
    for source in (pointed_to(), one_by_one()):
        for excluded in source:
            output = tuple(serving(excluded))
            if output not in outputs and (output or not excluded):
                outputs.add(output)
                yield excluded


def _shows(code: int, counts: Counts) -> bool:
    return bool(counts.rows_by_value[code])


def _telling_values(counts: Counts) -> list[int]:
    """The non-null values that are most lopsided between groups, for their size."""
    tables = [Crosstab.of(counts, each) for each in counts.strata.groupings]
    lopsided = np.max([table.lopsidedness() for table in tables], axis=0).round(9)[1:]
    order = np.argsort(-lopsided, kind="stable")[:_VALUES_TRACED]
    return [code + 1 for code in order.tolist() if lopsided[code] > 0]
