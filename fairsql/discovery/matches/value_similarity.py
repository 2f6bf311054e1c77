"""What two columns' values say about whether they hold the same attribute."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import merge
from itertools import groupby

from fairsql.discovery.values.code_clashes import MOST_CODES
from fairsql.discovery.values.value_samples import ValueSample
from fairsql.discovery.values.variants import WELL_FILLED

# The most that can be said for values which merely look alike, as any two flags or names do.
LOOKS = 0.55
# Words that categories of every kind have.
_COMMONPLACE = frozenset(
    {"yes", "no", "none", "other", "unknown", "not reported", "not applicable", "missing", "n/a"}
)
# What a shared number tells, by its significant digits. A word tells about 1.
_BY_DIGITS = (0, 0, 0.005, 0.05, 0.3, 0.6)
# Shared values that tell this much in all make chance unlikely: about three words.
_CONVINCING = 1.2
# Two samples of one attribute often share only half of their values, which should still suffice.
_OVERLAP_POWER = 0.35
# A list that is found within one ten times as long should not.
_BALANCE_POWER = 0.15
# Texts with this many different words, of which this share is common, speak of the same things.
_RICH_VOCABULARY, _SAME_VOCABULARY, _MOST_FOR_WORDS = 50, 0.35, 0.82
# Distributions further apart than this barely meet (Kolmogorov-Smirnov distance).
_APART = 0.85


@dataclass(frozen=True)
class Likeness:
    """`support` is from 0 to 1. Above `LOOKS`, the values alone point to one attribute."""

    support: float = 0
    evidence: str = ""
    contradicts: bool = False


def likeness(one: ValueSample, other: ValueSample) -> Likeness:
    if one.kind != other.kind:
        # Codes may stand for words, which value alignment asks the user about.
        are_codes = max(one.figures.distinct, other.figures.distinct) <= MOST_CODES
        return Likeness(0, "values of another kind", contradicts=not are_codes)

    cutoff = min(one.cutoff, other.cutoff)
    own, theirs = ({v for v, digest in s.digests.items() if digest <= cutoff} for s in (one, other))
    shared = own & theirs
    fewer, more = sorted((max(1, len(own)), max(1, len(theirs))))
    overlap = len(shared) / fewer
    telling = 1 - math.exp(-math.fsum(map(_information, shared)) / _CONVINCING)
    is_full = min(one.rows, other.rows) >= WELL_FILLED

    if one.kind == "number":
        distance = _distance(one, other)
        if distance > _APART and is_full and not _are_serial(one, other):
            return Likeness(0, "other values", contradicts=True)
        # Whole numbers that fill their range share values with any others in that range.
        chance = max(_density(one), _density(other))
        sharing = max(0.0, overlap - chance) / max(1 - chance, 0.01)
        sharing = sharing**_OVERLAP_POWER * (1 - distance / 2)
        looks = _spread_support(one, other, distance), "a similar distribution"
    else:
        terms = _common(one.terms, other.terms)
        if not shared and not terms and all(s.rows >= 3 * s.figures.distinct for s in (one, other)):
            # Two values against two others may be one pair in two languages.
            return Likeness(0, "other values", max(len(one.counts), len(other.counts)) > 2)
        lengths = (1 + min(one.length, other.length)) / (1 + max(one.length, other.length))
        shapes = _common(one.shapes, other.shapes) * lengths
        sharing = overlap**_OVERLAP_POWER
        content = max(overlap, min(1, 2 * terms))
        looks = LOOKS * shapes * (0.4 + 0.6 * content), "values of a similar shape"
        if is_full and min(len(one.terms), len(other.terms)) >= _RICH_VOCABULARY:
            # Titles or addresses may share no value, and yet draw on the same words.
            support = _MOST_FOR_WORDS * shapes**0.25 * min(1, terms / _SAME_VOCABULARY)
            looks = max(looks, (support, "values made of the same words"))

    # A short list is easily found within a long one, unless it is short for want of rows.
    is_short = min(one.figures.rows, other.figures.rows) < WELL_FILLED
    balance = 1 if is_short else (fewer / more) ** _BALANCE_POWER
    found = [looks, (sharing * balance * telling, f"{overlap:.0%} of values shared")]
    if one.counts == other.counts and len(one.counts) > 1 and (is_full or telling > LOOKS):
        found.append((0.85 + 0.15 * telling, "the same values, as often"))
    return Likeness(*max(found))


def _density(summary: ValueSample) -> float:
    """The share of the whole numbers in its range that a column holds."""
    figures = summary.figures
    if figures.column.kind != "integer" or figures.span is None:
        return 0
    return figures.distinct / (figures.span[1] - figures.span[0] + 1)


def _information(value: str) -> float:
    """How much it tells that two columns share a value: a word much, a small number nothing."""
    if value in _COMMONPLACE:
        return 0.05
    if value.lstrip("-").replace(".", "", 1).isdigit():
        digits = len(value.strip("-0").replace(".", ""))
        return _BY_DIGITS[min(digits, len(_BY_DIGITS) - 1)]
    return 0.3 if len(value) < 3 else 1.1 if len(value) < 8 else 1.6


def _spread_support(one: ValueSample, other: ValueSample, distance: float) -> float:
    sizes = [s.rows if s.is_whole else len(s.counts) for s in (one, other)]
    # Two samples of one distribution are this far apart by chance alone.
    chance = math.sqrt(sum(1 / size for size in sizes))
    closeness = max(0.0, 1 - max(0.0, distance - chance) * 2)
    values = min(len(one.counts), len(other.counts))
    is_telling = chance < 0.2 and values > MOST_CODES and not _are_serial(one, other)
    return closeness**2 * (0.85 if is_telling else LOOKS)


def _are_serial(*summaries: ValueSample) -> bool:
    """Row numbers and the like, whose range says nothing about what they number."""
    return all(s.figures.column.kind == "integer" and s.figures.is_unique for s in summaries)


def _distance(one: ValueSample, other: ValueSample) -> float:
    """The largest gap between the two cumulative distributions."""
    totals = [sum(weight for _, weight in summary.numbers) for summary in (one, other)]
    steps = merge(
        ((number, weight / totals[0]) for number, weight in one.numbers),
        ((number, -weight / totals[1]) for number, weight in other.numbers),
        key=lambda step: step[0],
    )
    gap = widest = 0.0
    for _, tied in groupby(steps, key=lambda step: step[0]):
        gap += sum(change for _, change in tied)
        widest = max(widest, abs(gap))
    return min(1.0, widest)


def _common(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    return math.fsum(min(one[item], other[item]) for item in one.keys() & other.keys())
