"""Whether a column of numbers holds codes, whose order means nothing, or a quantity."""

from itertools import takewhile
from typing import Any

import numpy as np

from fairsql.core.arrays import Floats
from fairsql.discovery.names.words import singular, tokens

# With more values than this, only its name can make a column one of codes.
_MOST_CODES = 300
_CODE_WORDS = frozenset(
    """code cd id key type kind category cat status zip zipcode postcode postal fips iso country
    nation nationality citizenship origin ancestry birthplace state province region county district
    city municipality tract ward race ethnicity ethnic tribe caste religion language occupation
    industry sector department dept branch site clinic diagnosis""".split()  # noqa: SIM905
)
_QUANTITY_WORDS = frozenset(
    """age year yr yob born month week day hour minute second time date duration tenure count total
    sum amount mean average avg score rating rank level grade percent pct rate ratio size length
    height weight distance income salary wage pay price cost gain loss balance
    population""".split()  # noqa: SIM905
)
# What follows one of these is not what the column holds: years_in_country, country_of_birth.
_LINKS = frozenset(["of", "in", "at", "per", "by", "since", "from"])
_COUNTING = frozenset(["n", "num", "number"])
# A figure must move by this many standard errors, and by so much, to have risen or fallen.
_ERRORS = 1.5
_SIZE_STEP, _SHARE_STEP = 0.1, 0.05
# In a random order two in three values are a peak or a trough, and noise hides some.
_TURNING = 0.2


def is_codes(name: str, values: Any, people: Floats) -> bool:
    """Decide by the name, or else by whether neighbouring values are as unlike as any others.

    Args:
        values: The distinct numbers, in order.
        people: For each of them, its people in each group. One group will do.
    """
    numbers, sizes = np.array(values, dtype=np.float64), people.sum(axis=1)
    whole = np.round(numbers)
    if len(numbers) < 3 or not np.isfinite(numbers).all() or np.abs(numbers - whole).max() > 1e-9:
        return False
    if (named := _by_name(name)) is not None:
        return named
    if len(whole) > _MOST_CODES or not _could_be_codes(whole, sizes):
        return False
    error = _ERRORS / np.sqrt(sizes) + _SIZE_STEP
    turns = [_turns(np.log(sizes), error)]
    if people.shape[1] > 1:
        error = _ERRORS * 0.5 / np.sqrt(sizes) + _SHARE_STEP
        turns += (_turns(group / sizes, error) for group in people.T)
    elif whole[0] in (0, 1) and np.ptp(whole) == len(whole) - 1 and _is_flat(sizes):
        # A numbered list. A measurement that starts so low thins out toward its top.
        return True
    return max(turns) >= max(2, _TURNING * len(whole))


def _by_name(name: str) -> bool | None:
    """The last word that tells decides, as in country_population and age_code."""
    words = [singular(word) for word in tokens(name)]
    if words[:1] and words[0] in _COUNTING:
        return False
    for word in reversed(list(takewhile(lambda word: word not in _LINKS, words))):
        if word in _QUANTITY_WORDS:
            return False
        if word in _CODE_WORDS or word.endswith("code"):
            return True
    return None


def _could_be_codes(whole: Floats, sizes: Floats) -> bool:
    """Prices are uneven too, but of many lengths. So are people's estimates, at round numbers."""
    lengths = {len(str(int(number))) for number in whole[whole > 0]}
    commonest = whole[np.argsort(-sizes, kind="stable")[:5]]
    is_heaped = (commonest % 5 == 0).sum() >= 4 and (whole % 5 != 0).mean() > 0.5
    return (len(lengths) == 1 or max(lengths, default=0) <= 3) and not is_heaped


def _is_flat(sizes: Floats) -> bool:
    return bool(sizes.mean() >= 5 and sizes.var() < 2 * sizes.mean())


def _turns(figures: Floats, error: Floats) -> int:
    """How often the figures go from rising to falling or back, by more than their errors.

    >>> _turns(np.array([0, 5, 4, 9, 1, 6.0]), np.ones(6))
    2
    """
    directions: list[int] = []
    floor, ceiling = -np.inf, np.inf
    for low, high in zip(figures - error, figures + error, strict=True):
        direction = int(low > ceiling) - int(high < floor)
        if direction:
            floor, ceiling = low, high
            directions += [direction] * (directions[-1:] != [direction])
        floor, ceiling = max(floor, low), min(ceiling, high)
    return max(0, len(directions) - 1)
