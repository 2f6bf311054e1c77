"""What two columns' values say about whether they hold the same attribute."""

import math
from collections.abc import Mapping

import numpy as np

from fairsql.discovery.matches.value_samples import ValueSample
from fairsql.discovery.values.code_clashes import MOST_CODES
from fairsql.discovery.values.variants import WELL_FILLED

_REPEATS_IN_A_CATEGORY = 3
# Longer values are mostly prose, whose signs and digits fall by chance.
_LONGEST_FORM = 20
CODES_AGAINST_WORDS = "codes against words"
_APART = "ranges that barely meet"


def compare_values(one: ValueSample | None, other: ValueSample | None) -> dict[str, float]:
    """Named features from -1 to 1. A column without values has no sample."""
    if one is None or other is None:
        return {"no values on one side" if one or other else "no values on either side": -1.0}
    if one.as_flag and other.as_flag and not (one.is_list or other.is_list):
        one, other = one.as_flag, other.as_flag
    # Two samples of one distribution are about this far apart by chance alone.
    chance = min(1.0, math.sqrt(1 / one.rows + 1 / other.rows))
    # A list of permitted values says nothing of how often each occurs.
    is_listed = one.is_list != other.is_list
    evidence = {} if is_listed else _compare_repeats(one, other, chance)
    if one.kind != other.kind:
        # Codes may stand for words, which value alignment asks the user about.
        sizes = len(one.counts), len(other.counts)
        are_codes = 1 < sizes[0] == sizes[1] <= MOST_CODES
        gap = abs(one.share_of_numbers - other.share_of_numbers)
        name = CODES_AGAINST_WORDS if are_codes else "values of another kind"
        return evidence | {name: -1.0 if "date" in (one.kind, other.kind) else -gap}
    shared = one.counts.keys() & other.counts.keys()
    # The share of each column's rows whose value the other has too.
    covered = [sum(map(s.counts.__getitem__, shared)) / s.counted for s in (one, other)]
    telling = 1 - math.exp(-math.fsum(map(one.information.__getitem__, shared)) / 2)
    if is_listed:
        found = covered[one.is_list]
        evidence["values that the other lists"] = found * telling
        evidence["values that the other does not list"] = found - 1
    else:
        evidence |= _compare_sets(one, other, shared, telling, chance)
    if one.kind == "text":
        return evidence | _compare_texts(one, other, 1 - max(covered))
    return evidence | _compare_numbers(one, other)


def disagree(one: ValueSample, other: ValueSample) -> bool:
    """Whether two categories have nothing in common, or two ranges of numbers barely meet."""
    if one.kind == other.kind == "number":
        is_filled = min(one.rows, other.rows) >= WELL_FILLED
        return is_filled and _compare_numbers(one, other).get(_APART, 0) < -0.6
    return (
        one.kind == other.kind == "text"
        and all(s.rows >= _REPEATS_IN_A_CATEGORY * s.figures.distinct for s in (one, other))
        # Two values against two others may be one pair in two languages.
        and max(len(one.counts), len(other.counts)) > 2
        and one.counts.keys().isdisjoint(other.counts)
        and one.terms.keys().isdisjoint(other.terms)
    )


def _compare_repeats(one: ValueSample, other: ValueSample, chance: float) -> dict[str, float]:
    """What still holds after the values have been recoded."""
    a, b = one.figures, other.figures
    # A category has as many values in any number of rows, and an identifier one for each row.
    spread = abs(math.log(a.distinct / b.distinct))
    spread = min(spread, abs(math.log(a.distinct * b.filled / (b.distinct * a.filled))))
    gaps = abs(a.nulls / a.rows - b.nulls / b.rows)
    repeats_alike = one.repeats == other.repeats and a.rows == b.rows
    return {
        "another number of different values": -math.tanh(spread),
        "another share of missing values": -max(0.0, gaps - chance / 2),
        "as many missing values": float(gaps < chance / 2) * min(1, 5 * a.nulls / a.rows),
        "values that repeat in the same way": repeats_alike * min(1, len(one.repeats) // 2 / 2),
    }


def _compare_sets(
    one: ValueSample, other: ValueSample, shared: set[str], telling: float, chance: float
) -> dict[str, float]:
    cutoff = min(one.cutoff, other.cutoff)
    fewer, more = sorted(max(1, len(shared), s.values_up_to(cutoff)) for s in (one, other))
    # Numbers that fill their range share values with any others in that range.
    expected = max(one.density, other.density)
    within = max(0.0, len(shared) / fewer - expected) / max(1 - expected, 0.01)
    # In a category, values recur, so that another sample of it has them too.
    recurring = min(s.figures.repeats / s.rows for s in (one, other))
    is_copy = one.counts == other.counts and len(shared) > 1 and not one.is_serial
    # Counts that are all equal are so by design, and then agree more easily.
    luck = chance ** ((len(shared) - 1) / (1 if len(one.repeats) > 1 else 4)) if is_copy else 1
    return {
        "telling values shared": telling * within**0.25,
        "the same set of values": len(shared) / (fewer + more - len(shared)),
        "the same values, as often": 1 - luck,
        "no value in common": -recurring * (not shared),
        "values as frequent": recurring * _frequency_fit(one, other, shared, chance),
        "flags or small codes, which are often alike": (telling - 1)
        * (more <= MOST_CODES)
        * recurring,
    }


def _frequency_fit(one: ValueSample, other: ValueSample, shared: set[str], chance: float) -> float:
    if not 1 < len(shared) <= MOST_CODES:
        return 0.0
    gap = max(abs(one.counts[v] / one.counted - other.counts[v] / other.counted) for v in shared)
    return math.exp(-((gap / chance) ** 2)) * (1 - chance)


def _compare_numbers(one: ValueSample, other: ValueSample) -> dict[str, float]:
    """Dates too, as numbers."""
    if one.is_serial and other.is_serial:
        return {"row numbers, whose range says nothing": -1.0}
    (a, a_shares), (b, b_shares) = one.distribution, other.distribution
    points = np.concatenate([a, b])
    below = a_shares[a.searchsorted(points, "right")], b_shares[b.searchsorted(points, "right")]
    # The Kolmogorov-Smirnov distance.
    distance = float(np.abs(below[0] - below[1]).max())
    sizes = (s.rows if s.is_whole else len(s.counts) for s in (one, other))
    chance = math.sqrt(sum(1 / size for size in sizes))
    variety = 1 - 1 / math.sqrt(min(len(a), len(b)))
    fit = math.exp(-((distance / chance / 1.5) ** 2)) * max(0.0, 1 - chance) ** 2
    # Every system writes dates in its own way.
    written_alike = _common(one.shapes, other.shapes) if one.kind == "number" else 1
    return {
        "the same distribution": fit * variety,
        "another distribution": -math.tanh(3 * max(0.0, distance - chance)),
        _APART: -(distance**3),
        "numbers of another size": -math.tanh(abs(one.magnitude - other.magnitude) / 2),
        "numbers written in another way": written_alike - 1,
    }


def _compare_texts(one: ValueSample, other: ValueSample, unshared: float) -> dict[str, float]:
    """How the values are written matters as far as they are not simply the same."""
    richness = 1 - math.exp(-min(len(one.terms), len(other.terms)) / 30)
    shortness = min(1.0, _LONGEST_FORM / min(one.length, other.length))
    looks = {
        "values of another shape": (_common(one.shapes, other.shapes) - 1) * shortness,
        "values of another length": -math.tanh(2 * abs(math.log(one.length / other.length))),
        "values made of other characters": float(one.characters @ other.characters) ** 4 - 1,
        "values made of the same words": richness * _common(one.terms, other.terms),
    }
    spelling = float(one.letter_triples @ other.letter_triples)
    return {name: value * unshared for name, value in looks.items()} | {
        "values spelled alike": spelling
    }


def _common(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    return math.fsum([min(one[item], other[item]) for item in one.keys() & other.keys()])
