"""How many of a key's values another key has, in the form in which most of them are found."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from fairsql.core.clusters import Clusters
from fairsql.profiling.key_forms import distinct_in_form, key_forms, looser_forms
from fairsql.profiling.keys import Key, KeyCounts, KeyForm
from fairsql.profiling.overlap import Shared, shared_values

Pair: TypeAlias = tuple[Key, Key]
Forms: TypeAlias = tuple[KeyForm, ...]


@dataclass(frozen=True)
class SharedValues:
    """`found` of the first key's `size` distinct values are in the second."""

    found: int
    size: int
    forms: Forms

    @property
    def share(self) -> float:
        return self.found / self.size if self.size else 0.0


def overlaps(
    counts: KeyCounts, pairs: Iterable[Pair], *, loosely: bool = True
) -> dict[Pair, SharedValues]:
    """With `loosely`, padding and case are overlooked where that finds more of the values."""
    best = _counted(counts, {pair: key_forms(counts, pair) for pair in pairs})
    partial = [pair for pair, overlap in best.items() if loosely and overlap.share < 1]
    looser = {pair: looser_forms(counts, pair, best[pair].forms) for pair in partial}
    while tried := {pair: forms for pair, rest in looser.items() if (forms := next(rest, None))}:
        for pair, overlap in _counted(counts, tried).items():
            best[pair] = max(best[pair], overlap, key=lambda overlap: overlap.share)
    return best


def mutual_overlaps(counts: KeyCounts, keys: Sequence[Key]) -> tuple[Forms, Shared]:
    """What each of some unique keys shares with each other, in one form for all."""
    forms = key_forms(counts, keys)
    options = [(forms, shared_values(counts, keys, forms))]
    sizes = sorted(map(counts.distinct, keys))
    most = 2 * sum(size * larger for larger, size in enumerate(reversed(sizes)))
    if sum(options[0][1].values()) < most:
        options += [(f, shared_values(counts, keys, f)) for f in looser_forms(counts, keys, forms)]
    return max(options, key=lambda option: sum(option[1].values()))


def _counted(counts: KeyCounts, asked: dict[Pair, Forms]) -> dict[Pair, SharedValues]:
    """Pairs that have a key in common are counted in one pass over it."""
    found: dict[Pair, int] = {}
    batches: dict[Forms, list[Pair]] = defaultdict(list)
    for pair, forms in asked.items():
        if _is_within_count(counts, *pair):
            found[pair] = counts.distinct(pair[0])
        elif (pair, forms) not in counts.known:
            batches[forms].append(pair)
    for forms, pairs in batches.items():
        linked = Clusters((key for pair in pairs for key in pair), pairs)
        by_group = defaultdict(list)
        for pair in pairs:
            by_group[linked.members(pair[0])[0]].append(pair)
        for group in by_group.values():
            keys, targets = zip(*group, strict=True)
            shared = shared_values(counts, targets, forms, keys)
            counts.known |= {(pair, forms): shared.get(pair, 0) for pair in group}
    return {
        pair: SharedValues(
            found[pair] if pair in found else counts.known[pair, forms],
            distinct_in_form(counts, pair[0], forms),
            forms,
        )
        for pair, forms in asked.items()
    }


def _is_within_count(counts: KeyCounts, key: Key, target: Key) -> bool:
    """Whether the target has every whole number in the key's range, which needs no query."""
    (own, *more), other = counts.columns(key), counts.columns(target)[0]
    if more or not (own.span and other.span and own.column.kind == other.column.kind == "integer"):
        return False
    (low, high), (start, end) = own.span, other.span
    return start <= low and high <= end and other.distinct > end - start
