"""Short forms and slips that no list of abbreviations has."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import OSA

from fairsql.discovery.names import vocabulary as lexicon
from fairsql.discovery.names.words import Words

# A shorter word is one letter away from too many others.
_SHORTEST_MISSPELLING = 5


def shortens(short: Words, long: Words) -> bool:
    """Whether a name of several words is another, word for word, with letters left out.

    >>> shortens(("saf", "stck", "lev"), ("safety", "stock", "level"))
    True
    """
    saved = sum(map(len, long)) - sum(map(len, short))
    return (
        len(short) == len(long) > 1
        and saved >= 2
        and all(
            form == word
            or (form.isalpha() and form not in lexicon.WHOLE_WORDS and _cuts(form, word))
            for form, word in zip(short, long, strict=True)
        )
    )


def _cuts(form: str, word: str) -> bool:
    is_start = len(form) >= 3 and word.startswith(form)
    return is_start or _drops_vowels(form, word) or form == re.sub("[aeiou]", "", word)


def abbreviations(
    short: Words, long: Words, has_context: bool
) -> Iterator[tuple[str, Words, bool]]:
    """Each word that may stand for a run of the other name's words, and whether it surely does."""
    for form in short:
        if form.isdigit():
            continue
        for start in (at for at, word in enumerate(long) if word[0] == form[0]):
            for end in range(min(len(long), start + len(form)), start, -1):
                run = long[start:end]
                joined = "".join(run)
                if form == joined:
                    yield form, run, True
                elif form in lexicon.WHOLE_WORDS or not joined.isalpha():
                    continue
                elif len(run) > 1 and _joins_starts(form, run):
                    yield form, run, len(form) >= 3
                elif _drops_vowels(form, joined):
                    yield form, run, 3 <= len(form) <= len(joined) - 2
                elif len(run) == 1 and joined.startswith(form) and len(joined) > len(form):
                    is_telling = len(form) >= (3 if has_context else 4)
                    yield form, run, is_telling and len(joined) - len(form) >= 3


def _joins_starts(form: str, run: Words) -> bool:
    """Whether it is made of the start of each word, as fsm and lname are."""
    if len(run) == 1:
        return bool(form) and run[0].startswith(form)
    sizes = range(1, min(len(run[0]), len(form) - 1) + 1)
    return any(run[0].startswith(form[:n]) and _joins_starts(form[n:], run[1:]) for n in sizes)


def _drops_vowels(form: str, word: str) -> bool:
    def skeleton(text: str) -> str:
        return re.sub(r"(.)\1", r"\1", text[0] + re.sub("[aeiou]", "", text[1:]))

    letters = iter(word)
    return skeleton(form) == skeleton(word) and all(letter in letters for letter in form)


def misspelled(one: str, other: str) -> bool:
    """One letter more, or two swapped. One letter replaced is how a survey names another item."""
    return (
        min(len(one), len(other)) >= _SHORTEST_MISSPELLING
        and not {one, other} <= lexicon.WHOLE_WORDS
        and OSA.distance(one, other) == 1
        and (len(one) != len(other) or sorted(one) == sorted(other))
    )
