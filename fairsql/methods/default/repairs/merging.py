"""Coarsen a category: merge the values that give away the most for each bit that merging loses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairsql.core.arrays import Flags, Floats, Ints, add_up
from fairsql.metrics.proxies.counts import Counts
from fairsql.metrics.proxies.strength import Crosstab, crosstabs, rounded
from fairsql.plan.interventions import Merge

# Up to this many values, every pair is weighed and one is merged at a time. With more, only the
# most telling values are weighed, and one pair in `_VALUES_PER_PAIR` values is merged in a round.
_SHORTLIST = 192
_VALUES_PER_PAIR = 48
# The best rate is a bad buy for a tiny gap. A last merge that would remove this many times what is
# needed gives way to the cheapest pair that is enough.
_OVERSHOOT = 10
_LAST_PAIRS_TRIED = 8


@dataclass(frozen=True, eq=False)
class _Leak:
    """A view in which the `failing` groups score too high, by `excess` in all."""

    table: Crosstab
    scores: Floats
    failing: Flags
    excess: float


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Pairs of codes, with the strength that merging each removes and the bits that it loses."""

    codes: Ints
    removed: Floats
    bits: Floats

    def best(self, wanted: int) -> Iterator[int]:
        """The places of disjoint pairs that remove the most per bit."""
        # Single precision makes equal rates tie, whatever the order of adding.
        gain = (self.removed / self.bits).astype(np.float32)
        order = np.argsort(-gain, kind="stable")
        taken: set[int] = set()
        order = order[gain[order] > gain.max(initial=0) / 2]
        for place, pair in zip(order.tolist(), self.codes[order].tolist(), strict=True):
            if taken.isdisjoint(pair):
                yield place
                taken.update(pair)
                if len(taken) == 2 * wanted:
                    return

    def cheapest(self, to_remove: float) -> Ints:
        """The pairs that should remove so much, those that lose the fewest bits first."""
        enough = np.flatnonzero(self.removed >= to_remove)
        order = np.argsort(self.bits[enough].round(6), kind="stable")
        return self.codes[enough[order[:_LAST_PAIRS_TRIED]]]


def merge(attribute: str, counts: Counts, threshold: float) -> Merge | None:
    """The merges that bring a category's strength within the threshold, if two values remain."""
    if counts.labels is None:
        return None
    codes: Ints = np.arange(len(counts.repeats))
    current = replace(counts, ordered=False, text_keys=None)
    if (leak := _worst_leak(current, threshold)) is None:
        return None
    while leak:
        # Values seen once already count as one, and listing them would put them in the script.
        values = np.flatnonzero(leak.table.by_value > 1)
        pairs = _weighed(leak, values, current.rows_by_value)
        wanted = 1 if len(values) <= _SHORTLIST else len(values) // _VALUES_PER_PAIR
        if not (chosen := list(pairs.best(wanted))):
            return None
        step = _joining(current, pairs.codes[chosen])
        remaining = _worst_leak(current.recoded(step), threshold)
        if remaining is None and pairs.removed[chosen].sum() > _OVERSHOOT * leak.excess:
            others = (_joining(current, [pair]) for pair in pairs.cheapest(leak.excess))
            passing = (s for s in others if _worst_leak(current.recoded(s), threshold) is None)
            step = next(passing, step)
        codes, current, leak = step[codes], current.recoded(step), remaining
    return Merge(attribute, _sets(counts, codes)) if current.information else None


def merged(counts: Counts, merge: Merge) -> Counts:
    assert counts.labels is not None
    code_of = {label: code for code, label in enumerate(counts.labels)}
    codes = np.arange(len(counts.repeats))
    for number, values in enumerate(merge.sets, start=len(codes)):
        codes[[code_of[value] for value in values if value in code_of]] = number
    return counts.recoded(codes, ordered=False)


def _sets(counts: Counts, codes: Ints) -> tuple[tuple[object, ...], ...]:
    assert counts.labels is not None
    members: dict[int, list[object]] = {}
    # Rolled so that None comes last in its set.
    for code in np.roll(np.flatnonzero(counts.rows_by_value), -bool(counts.nulls)).tolist():
        members.setdefault(codes[code], []).append(counts.labels[code])
    return tuple(tuple(each) for each in members.values() if len(each) > 1)


def _joining(counts: Counts, pairs: Iterable[Ints]) -> Ints:
    """New codes. The larger of a pair survives, so that NULL joins a value and not the reverse."""
    codes = np.arange(len(counts.repeats))
    for pair in pairs:
        codes[pair.min()] = pair.max()
    return codes


def _worst_leak(counts: Counts, threshold: float) -> _Leak | None:
    scored = [(table, rounded(table.scores())) for table in crosstabs(counts)]
    table, scores = max(scored, key=lambda each: each[1].max(initial=0))
    failing = scores > threshold
    excess = float((scores[failing] - threshold).sum())
    return _Leak(table, scores, failing, excess) if failing.any() else None


def _weighed(leak: _Leak, values: Ints, rows: Floats) -> _Pairs:
    """A value is a point: its mix of the failing groups. Merging two removes their spread."""
    table, sizes = leak.table, leak.table.by_value
    share = add_up(table.group, table.people, table.groups) / sizes.sum()
    scale = leak.failing / np.sqrt(np.where(leak.failing, share * (1 - share), 1))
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
    distance = (products[a, a] + products[b, b] - 2 * products[a, b]).round(9)
    removed = distance / (1 / sizes[values[a]] + 1 / sizes[values[b]]) / sizes.sum()
    left, right = rows[values[a]], rows[values[b]]
    bits = left * np.log2(1 + right / left) + right * np.log2(1 + left / right)
    return _Pairs(np.column_stack([values[a], values[b]]), removed, bits)


def _most_telling(leak: _Leak, values: Ints, sizes: Floats, share: Floats, scale: Floats) -> Ints:
    """The values farthest from the overall mix, and those at either end for the worst group."""
    table = leak.table
    mix = table.people / sizes[table.value]
    terms = mix * (mix - 2 * share[table.group]) * scale[table.group] ** 2
    far = add_up(table.value, terms, len(sizes))
    worst = add_up(table.value, mix * (table.group == leak.scores.argmax()), len(sizes))
    picks = [_least(values, key[values].round(9), sizes) for key in (-far, -worst, worst)]
    return np.unique(np.concatenate(picks))


def _least(values: Ints, keys: Floats, sizes: Floats) -> Ints:
    """A third of the shortlist, by key and then the largest first. Only contenders are sorted."""
    wanted = _SHORTLIST // 3
    contends = keys <= np.partition(keys, wanted)[wanted]
    values, keys = values[contends], keys[contends]
    return np.take(values, np.lexsort((-sizes[values], keys))[:wanted])
