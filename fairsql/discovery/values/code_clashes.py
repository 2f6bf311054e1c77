"""Refuse sources that code one attribute in ways that only the user can relate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from fairsql.core.text import listing
from fairsql.discovery.values.variants import SEXES, WELL_FILLED, loose
from fairsql.errors import MatchError
from fairsql.profiling.domains import Domain

# A longer list of numbers is a measurement, and a longer list of words is not coded by hand.
MOST_CODES = 12
# Chance would hardly keep a value this common in one column out of another that is well filled.
_COMMON_SHARE, _COMMON_COUNT = 0.1, 5


@dataclass(frozen=True, eq=False)
class Coding:
    """A column's values once aligned.

    Attributes:
        labels: All of them.
        unmapped: Those that the user's map does not vouch for.
    """

    table: str
    column: str
    is_number: bool
    labels: Domain
    unmapped: frozenset[str]

    @cached_property
    def codes(self) -> frozenset[int]:
        return frozenset(int(v) for v in self.unmapped if re.fullmatch(r"0|-?[1-9][0-9]?", v))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(v for v in self.labels if re.search(r"[^\W\d_]", v))

    @property
    def rows(self) -> int:
        return sum(self.labels.values())

    @property
    def repeats(self) -> bool:
        return self.rows > len(self.labels) > 1

    @property
    def is_coded(self) -> bool:
        return 0 < len(self.codes) == len(self.unmapped)


def check_codes(name: str, codings: Sequence[Coding], *, strict: bool) -> None:
    """Raise where two columns seem to use different codes, unless a third holds both."""
    fullest = {
        (frozenset(coding.labels), coding.unmapped): coding
        for coding in sorted(codings, key=lambda coding: coding.rows)
    }
    kept = [coding for coding in codings if coding in fullest.values()]
    small = [coding for coding in kept if 0 < len(coding.labels) <= MOST_CODES]
    for odd, other in permutations(reversed(small), 2):
        clash = (
            _codes_beside_words(odd, other, strict)
            or _shifted(odd, other, strict)
            or (strict and _unrelated(odd, other))
        )
        if clash and not _bridged(odd, other, kept):
            raise _error(name, odd, other)


def _codes_beside_words(odd: Coding, other: Coding, strict: bool) -> bool:
    if not odd.is_coded or len(other.words) < len(other.labels):
        return False
    names_sexes = all(any(loose(word) in side for side in SEXES) for word in other.words)
    return (
        min(odd.rows, other.rows) >= WELL_FILLED
        or (names_sexes and (odd.is_number or len(other.words) > 1))
        or (odd.is_number and (strict or (odd.repeats and other.repeats)))
    )


def _shifted(odd: Coding, other: Coding, strict: bool) -> bool:
    """Codes that start from 1 (or -1) in one column and from 0 in the other."""
    if not (odd.is_coded and other.is_coded) or len(odd.labels) != len(other.labels):
        return False
    size = len(other.labels)
    counted = odd.codes == set(range(1, size + 1)) or odd.codes == {-1, 1}
    if size < 2 or other.codes != set(range(size)) or not counted:
        return False
    if strict and odd.repeats and other.repeats and size == 2:
        return True
    return all(
        own.rows >= WELL_FILLED and count >= max(_COMMON_COUNT, _COMMON_SHARE * own.rows)
        for own, rest in ((odd, other), (other, odd))
        for label, count in own.labels.items()
        if label not in rest.labels
    )


def _unrelated(odd: Coding, other: Coding) -> bool:
    return (
        bool(odd.unmapped and other.unmapped)
        and all(len(c.labels) > 1 and c.rows >= 2 * len(c.labels) for c in (odd, other))
        and odd.labels.keys().isdisjoint(other.labels)
    )


def _bridged(odd: Coding, other: Coding, codings: Sequence[Coding]) -> bool:
    own, theirs = odd.unmapped - other.labels.keys(), other.labels.keys() - odd.unmapped
    return any(own & coding.unmapped and theirs & coding.unmapped for coding in codings)


def _error(name: str, odd: Coding, other: Coding) -> MatchError:
    def shown(coding: Coding, labels: frozenset[str]) -> list[object]:
        return [*sorted(coding.codes)] if coding.is_coded else [*sorted(labels)]

    own, theirs = shown(odd, odd.unmapped), shown(other, frozenset(other.labels))
    entries = ", ".join(f"{label!r}: ..." for label in own)
    return MatchError(
        f"The values of {name!r} cannot be aligned safely: column {odd.column!r} of "
        f"{odd.table!r} holds {listing(own)}, and column {other.column!r} of {other.table!r} holds "
        f"{listing(theirs)}. Say what each stands for, in the target: "
        f"{name!r}: Attribute(values={{{odd.table!r}: {{{entries}}}}}). "
        "To keep a value as it is, map it to itself."
    )
