"""Coarsen a category: merge the values that give away the most for each bit that merging loses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairsql.fairness.counts import Counts, add_up
from fairsql.fairness.strata import Flags, Floats, Ints
from fairsql.fairness.strength import Crosstab, crosstabs, rounded
from fairsql.mapping.interventions import Merge

# Up to this many values, every pair is weighed and one is merged at a time. With more, only the
# most telling values are weighed, and one pair in `_VALUES_PER_PAIR` values is merged in a round.
_SHORTLIST = 192
_VALUES_PER_PAIR = 48


@dataclass(frozen=True, eq=False)
class _Leak:
    """A view in which the `failing` groups score too high."""

    table: Crosstab
    scores: Floats
    failing: Flags


def merge(attribute: str, counts: Counts, threshold: float) -> Merge | None:
    """The merges that bring a category's strength within the threshold, if two values remain."""
    if counts.labels is None:
        return None
    codes = np.arange(len(counts.repeats))
    current = counts
    while leak := _worst_leak(current, threshold):
        step = np.arange(len(current.repeats))
        for pair in _best_pairs(leak, current.rows_by_value):
            # The larger code survives, so that missing values join a value and never the reverse.
            step[min(pair)] = max(pair)
        if (step == np.arange(len(step))).all():
            return None
        codes, current = step[codes], current.recoded(step)
    if current.information == 0:
        return None
    members: dict[int, list[object]] = {}
    # Rolled so that None comes last in its set.
    for code in np.roll(np.flatnonzero(counts.rows_by_value), -bool(counts.nulls)).tolist():
        members.setdefault(codes[code], []).append(counts.labels[code])
    return Merge(attribute, tuple(tuple(each) for each in members.values() if len(each) > 1))


def merged(counts: Counts, merge: Merge) -> Counts:
    assert counts.labels is not None
    code_of = {label: code for code, label in enumerate(counts.labels)}
    codes = np.arange(len(counts.repeats))
    for number, values in enumerate(merge.sets, start=len(codes)):
        codes[[code_of[value] for value in values if value in code_of]] = number
    return counts.recoded(codes, ordered=False)


def _worst_leak(counts: Counts, threshold: float) -> _Leak | None:
    scored = [(table, table.scores()) for table in crosstabs(counts)]
    table, scores = max(scored, key=lambda each: rounded(each[1].max(initial=0)))
    failing = rounded(scores) > threshold
    return _Leak(table, scores, failing) if failing.any() else None


def _best_pairs(leak: _Leak, rows: Floats) -> Iterator[tuple[int, int]]:
    """Disjoint pairs of codes, best first, by the failing groups' explained variance per bit."""
    table, sizes = leak.table, leak.table.by_value
    # Values seen once already count as one, and listing them would put them in the script.
    values = np.flatnonzero(sizes > 1)
    wanted = 1 if len(values) <= _SHORTLIST else len(values) // _VALUES_PER_PAIR
    share = add_up(table.group, table.people, table.groups) / sizes.sum()
    scale = leak.failing / np.sqrt(np.maximum(share * (1 - share), 1e-300))
    if len(values) > _SHORTLIST:
        values = _most_telling(leak, values, sizes, share, scale)

    place = np.full(len(sizes), -1)
    place[values] = np.arange(len(values))
    listed = place[table.value] >= 0
    points = np.zeros((len(values), table.groups))
    points[place[table.value[listed]], table.group[listed]] = table.people[listed]
    points = (points * scale / sizes[values, None])[:, leak.failing]
    products = points @ points.T

    a, b = np.triu_indices(len(values), 1)
    distance = products[a, a] + products[b, b] - 2 * products[a, b]
    variance = distance / (1 / sizes[values[a]] + 1 / sizes[values[b]])
    left, right = rows[values[a]], rows[values[b]]
    bits = left * np.log2(1 + right / left) + right * np.log2(1 + left / right)
    gain = (variance / bits).round(9)

    taken: set[int] = set()
    order = np.argsort(-gain, kind="stable")
    order = order[gain[order] > gain.max(initial=0) / 2]
    for pair in zip(values[a[order]].tolist(), values[b[order]].tolist(), strict=True):
        if taken.isdisjoint(pair):
            yield pair
            taken.update(pair)
            if len(taken) == 2 * wanted:
                return


def _most_telling(leak: _Leak, values: Ints, sizes: Floats, share: Floats, scale: Floats) -> Ints:
    """The values farthest from the overall mix, and those at either end for the worst group."""
    table = leak.table
    mix = table.people / sizes[table.value]
    terms = mix * (mix - 2 * share[table.group]) * scale[table.group] ** 2
    far = add_up(table.value, terms, len(sizes))
    worst = add_up(table.value, mix * (table.group == rounded(leak.scores).argmax()), len(sizes))
    picks = [
        values[np.lexsort((-sizes[values], key[values].round(9)))[: _SHORTLIST // 3]]
        for key in (-far, -worst, worst)
    ]
    return np.unique(np.concatenate(picks))
