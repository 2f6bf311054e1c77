"""Find the values of a category that are one value spelled in several ways.

A wrong merge changes data, so each rule asks for evidence that chance would rarely give.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise, permutations

from fairsql.core.clusters import grouped
from fairsql.profiling.domains import MOST_VALUES, Domain

# A column with this many values shows its real domain, where a shorter one may lack some by chance.
WELL_FILLED = 20
_SPELLINGS_PER_VALUE = 2
# A longer value is free text.
_LONGEST_LABEL = 80
# Values repeat in a category: this many rows for each, on average. A long list must repeat more,
# since names and streets also recur now and then.
_REPEATS, _LONG_LIST, _REPEATS_OF_A_LONG_LIST = 1.5, 50, 5
# In a shorter value case may carry meaning, as in the genotypes Aa and AA or the units mW and MW.
_LETTERS_OF_A_WORD = 3

SEXES = (
    frozenset({"female", "f", "woman", "women", "w"}),
    frozenset({"male", "m", "man", "men"}),
)
ANSWERS = (frozenset({"yes", "y", "true", "t", "1"}), frozenset({"no", "n", "false", "f", "0"}))
# Initials for unknown, other or diverse, which may stand beside a known vocabulary.
_NEUTRAL = frozenset("uxod?-")


def unpadded(value: str) -> str:
    return " ".join(unicodedata.normalize("NFC", value).split()) or value


def plain(value: str) -> str:
    """A value without its case and padding."""
    return unpadded(value).lower()


def loose(value: str) -> str:
    """A value without what differs between systems: also separators and a closing full stop.

    >>> loose("Self_emp."), loose("1.0"), loose("A-")
    ('self emp', '1', 'a-')
    """
    text = re.sub(r"(?<=[^\W\d_]{2})[-_](?=[^\W\d_]{2})", " ", plain(value))
    text = re.sub(r"^(-?\d+)\.0$", r"\1", text)
    return re.sub(r"(?<=\w\w)\.$", "", text)


def respellings(
    domains: Sequence[Domain], chosen: Collection[str] = (), *, is_category: bool = False
) -> dict[str, str]:
    """Each value that should be spelled otherwise, and how.

    Args:
        domains: The columns of one attribute, the preferred first.
        chosen: Spellings that the user wrote, which win.
        is_category: Whether that is known, so that the values need not show it by repeating.
    """
    groups = {value: value for domain in domains for value in domain}
    if len(groups) > _SPELLINGS_PER_VALUE * MOST_VALUES:
        return {}
    if is_category or _is_category(domains):
        _regroup(groups, unpadded, lambda _: True)
        _merge_cases(groups, domains)
        _regroup(groups, loose, lambda members: _only_sources_differ(members, domains))
        _merge_initials(groups, domains)
    for sides in (SEXES, ANSWERS):
        _merge_vocabulary(groups, domains, sides)

    members = grouped(groups, groups.__getitem__)
    merged = [values for values in members.values() if len(values) > 1]
    ranks = _ranks(domains, {value for values in merged for value in values})
    changes: dict[str, str] = {}
    for values in merged:
        best = min(values, key=lambda value: (value not in chosen, ranks[value]))
        spelling = best if best in chosen else best.strip()
        changes |= {value: spelling for value in values if value not in (spelling, *chosen)}
    return changes


def _is_category(domains: Sequence[Domain]) -> bool:
    for domain in domains:
        is_unique = sum(domain.values()) == len(domain)
        if is_unique and len(set(map(plain, domain))) < len(domain):
            return False
    values = {loose(value) for domain in domains for value in domain}
    rows = sum(sum(domain.values()) for domain in domains)
    repeats = _REPEATS if len(values) < _LONG_LIST else _REPEATS_OF_A_LONG_LIST
    return rows >= repeats * len(values) and all(len(v) <= _LONGEST_LABEL for v in values)


def _regroup(
    groups: dict[str, str], key: Callable[[str], str], allowed: Callable[[list[str]], bool]
) -> None:
    for members in _alike(groups, key):
        if allowed(members):
            _merge(groups, members)


def _alike(groups: Mapping[str, str], key: Callable[[str], str]) -> list[list[str]]:
    """The sets of values that share a key, and are not yet one group."""
    alike = grouped(groups, key)
    return [members for members in alike.values() if len({groups[v] for v in members}) > 1]


def _merge(groups: dict[str, str], members: Sequence[str]) -> None:
    joined = {groups[value] for value in members}
    name = min(joined)
    groups |= {value: name for value, group in groups.items() if group in joined}


def is_word(value: str) -> bool:
    return sum(map(str.isalnum, value)) >= _LETTERS_OF_A_WORD


def _merge_cases(groups: dict[str, str], domains: Sequence[Domain]) -> None:
    alike = _alike(groups, plain)
    short = [members for members in alike if not is_word(members[0])]
    # Short codes merge only as a habit of whole sources: a and b in one, A and B in another.
    habit = len(short) > 1 and not any(_meet(members, domains, unpadded) for members in short)
    for members in alike:
        forms = {unpadded(value) for value in members}
        is_acronym = len(plain(members[0])) == 2 and all(f.isupper() or f.islower() for f in forms)
        if is_word(members[0]):
            # Capitals scattered as in aBc and AbC mark a case-sensitive code.
            if sum(map(_has_scattered_capitals, forms)) < 2:
                _merge(groups, members)
        elif habit or (is_acronym and len(set(plain(members[0]))) == 2):
            _merge(groups, members)


def _has_scattered_capitals(value: str) -> bool:
    return any(a.islower() and b.isupper() for a, b in pairwise(value))


def _meet(members: Sequence[str], domains: Sequence[Domain], key: Callable[[str], str]) -> bool:
    """Whether one column holds two of these values, which shows that it tells them apart."""
    return any(len({key(v) for v in members if v in domain}) > 1 for domain in domains)


def _only_sources_differ(members: Sequence[str], domains: Sequence[Domain]) -> bool:
    return len(set(map(plain, members))) > 1 and not _meet(members, domains, plain)


def _merge_initials(groups: dict[str, str], domains: Sequence[Domain]) -> None:
    """One source writes S, M and D where another writes Single, Married and Divorced."""
    full = [d for d in domains if len(d) > 1 and sum(d.values()) >= WELL_FILLED]
    vocabularies = {frozenset(domain) for domain in full}
    if not any(all(len(v) == 1 and v.isalpha() for v in values) for values in vocabularies):
        return
    words = [value for value in groups if len(plain(value)) > 1]
    for letters, spelled in permutations(sorted(vocabularies, key=sorted), 2):
        if any(len(letter) > 1 for letter in letters) or not all(map(is_word, spelled)):
            continue
        meanings = {
            letter: [word for word in words if plain(word)[0] == letter.lower()]
            for letter in letters
        }
        if all(
            letter.isalpha() and len({groups[word] for word in found}) == 1
            for letter, found in meanings.items()
        ):
            for letter, found in meanings.items():
                _merge(groups, [letter, *found])


def _merge_vocabulary(
    groups: dict[str, str], domains: Sequence[Domain], sides: Sequence[frozenset[str]]
) -> None:
    keys = {value: loose(value) for value in groups}
    present = [set(keys.values()) & side for side in sides]
    if sides is ANSWERS and "t" not in present[0]:
        present[1] -= {"f"}  # Alone, it is more likely female.
    known = set().union(*present)
    others = set(keys.values()) - known
    if others and not all(present):
        return
    initials = {key for key in known if len(key) == 1}
    for other in others:
        is_rival = other[:1] in initials and other[:1] not in "nt"  # not stated, transgender
        if is_rival or (len(other) == 1 and other not in _NEUTRAL):
            return
    # Bare letters may be any code, unless they come in pairs or many rows agree on them.
    is_evident = known > initials or len(present[0]) == len(present[1])
    if is_evident or all(sum(domain.values()) >= WELL_FILLED for domain in domains):
        for side in present:
            members = [value for value, key in keys.items() if key in side]
            # A column with both Man and Male, or both T and Y, may mean two things by them.
            alike = [value for value in members if keys[value] not in initials] or members
            if members and not _meet(alike, domains, loose):
                _merge(groups, members)


def _ranks(domains: Sequence[Domain], merged: Collection[str]) -> dict[str, tuple[object, ...]]:
    """Orders spellings so that all come from one column where they can: the first tidy one."""

    def flaws(value: str) -> tuple[bool, ...]:
        return len(loose(value)) == 1, value.rstrip().endswith((".", ".0"))

    ranks: dict[str, tuple[object, ...]] = {}
    padded = [any(v != v.strip() for v in domain if v in merged) for domain in domains]
    for position in sorted(range(len(domains)), key=lambda index: padded[index]):
        for value, count in domains[position].items():
            if value in merged:
                is_odd = value != value.strip().capitalize()
                rank = (flaws(value), padded[position], position, -count, is_odd, value)
                ranks.setdefault(value, rank)
    return ranks
