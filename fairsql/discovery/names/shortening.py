"""Short forms and slips that no list of abbreviations has."""

import re
from functools import lru_cache
from typing import Literal

from rapidfuzz.distance import OSA, LCSseq

from fairsql.discovery.names.vocabulary import GRAMMAR, PLAIN_WORDS, WHOLE_WORDS
from fairsql.discovery.names.words import Words, singular

# A shorter word is one letter away from too many others.
_SHORTEST_MISSPELLING = 5
# No short form is longer, and the search for one takes a step for each letter.
_LONGEST_FORM = 60
_VOWELS = re.compile("[aeiouy]")


def shortening(short: Words, long: Words, *, in_phrase: bool) -> Literal["clear", "faint", None]:
    """Whether some words are others with letters left out, and how little room is left for chance.

    Args:
        in_phrase: The two names have other words in common, so that fewer letters will do.

    >>> shortening(("saf", "stck", "lev"), ("safety", "stock", "level"), in_phrase=False)
    'clear'
    >>> shortening(("bn",), ("borrower", "name"), in_phrase=False)
    'faint'
    """
    form, full = "".join(short), "".join(long)
    if not 0 < len(form) < min(len(full), _LONGEST_FORM):
        return None
    if LCSseq.similarity(form, full) < len(form):
        return None
    lacks_vowels = _consonants(form) == _consonants(full)
    if not lacks_vowels and not _has_a_part_of_each(form, long):
        return None
    if len(form) < 3 or all(singular(word) in PLAIN_WORDS for word in short):
        return "faint"
    if lacks_vowels:
        is_clear = len(full) - len(form) > 1 or not _VOWELS.search(form[1:-1])
    elif len(long) > 1:
        is_clear = len(long) > 2 or len(form) > 4 - in_phrase
    else:
        # Where a whole word is cut off, as from encounterclass, the rest is another thing.
        is_clip = full.startswith(form) and full[len(form) :] not in PLAIN_WORDS
        is_clear = is_clip and 4 - in_phrase <= len(form) <= len(full) - 3
    return "clear" if is_clear else "faint"


def misspelled(one: str, other: str) -> bool:
    """One letter more, or two swapped. One letter replaced is how a survey names another item."""
    return (
        min(len(one), len(other)) >= _SHORTEST_MISSPELLING
        and not {one, other} <= WHOLE_WORDS
        and OSA.distance(one, other) == 1
        and (len(one) != len(other) or sorted(one) == sorted(other))
    )


@lru_cache(1 << 12)
def _has_a_part_of_each(form: str, long: Words) -> bool:
    """Whether it is made of a part of each word in turn, as fsm and lname are."""
    if not long or not form:
        return not long and not form
    word, rest = long[0], long[1:]
    sizes = range(1, min(len(word), len(form)) + 1)
    return (word in GRAMMAR and _has_a_part_of_each(form, rest)) or any(
        _is_part(form[:size], word) and _has_a_part_of_each(form[size:], rest) for size in sizes
    )


def _is_part(part: str, word: str) -> bool:
    """A word's start and then some of its consonants, as in dept. A number is kept whole."""
    if word.isdigit():
        return part == word
    start = re.sub("[^aeiou]*$", "", part) or part[0]
    return word.startswith(start) and LCSseq.similarity(part, word) == len(part)


def _consonants(text: str) -> str:
    return re.sub(r"(\D)\1+", r"\1", _VOWELS.sub("", text))
