"""A name as its words, each in one standard form."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from fairsql.discovery.names.vocabulary import ABBREVIATIONS, GRAMMAR, SYNONYMS, WHOLE_WORDS

Words: TypeAlias = tuple[str, ...]

_CACHED_NAMES = 1 << 15
_SEPARATORS = r"""[\s_./\\:;,?'"`()\[\]{}]|-(?=\w)"""
_CAMEL_HUMP = re.compile(
    r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-zA-Z])(?=[A-Z][a-z]{2})|(?<=[a-z])(?=ID|[A-Z][a-z])"
)
_SIGNS = {"#": "number", "%": "percent", "&": "and"}
# Two known words this long that make up a third are rarely an accident, unlike us-age.
_SHORTEST_PART = 4


def folded(name: str) -> str:
    """A name without case and separators. Signs stay, and so does the break between two numbers.

    >>> folded("Post Code"), folded("q1_1"), folded("A-")
    ('postcode', 'q1|1', 'a-')
    """
    text = unicodedata.normalize("NFKC", name).casefold()
    text = re.sub(rf"(?<=\d)(?:{_SEPARATORS})+(?=\d)", "|", text)
    return re.sub(_SEPARATORS, "", text) or name


@lru_cache(_CACHED_NAMES)
def tokens(name: str) -> Words:
    """The words as they are written, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", name)
    bare = re.sub("[\u0300-\u036f]", "", letters)
    spaced = re.sub(_SEPARATORS, " ", _CAMEL_HUMP.sub(" ", bare)).casefold()
    return tuple(_SIGNS.get(token, token) for token in re.findall(r"[^\W\d]+|\d+|\S", spaced))


@lru_cache(_CACHED_NAMES)
def words(name: str) -> Words:
    """The words that carry meaning: singular, and spelled out where they are well known.

    >>> words("NoOfChildren"), words("cust_DOB")
    (('number', 'child'), ('customer', 'date', 'birth'))
    """
    parts = [part for token in tokens(name) for part in _split(token)]
    # At either end a small word matters, as in vitamin_a, valid_from and to_city.
    ends = {0, len(parts) - 1}
    kept = [part for at, part in enumerate(parts) if part not in GRAMMAR or at in ends]
    if len(kept) > 1 and kept[0] in ("is", "has", "the"):
        del kept[0]
    if len(kept) > 1 and kept[-1] == "at":
        kept[-1] = "date"
    if len(kept) > 1 and kept[0] == "n":
        kept[0] = "number"
    return _standard([_stem(part) for part in kept], ABBREVIATIONS)


@lru_cache(_CACHED_NAMES)
def concepts(spelled: Words) -> Words:
    """The words with one form for all synonyms."""
    return _standard(spelled, SYNONYMS)


def is_identifier(name: str) -> bool:
    return tokens(name)[-1:] in (("id",), ("key",), ("token",), ("hash",))


def _standard(parts: Sequence[str], forms: Mapping[str, str]) -> Words:
    standard: list[str] = []
    at = 0
    while at < len(parts):
        size = 2 if "_".join(parts[at : at + 2]) in forms else 1
        phrase = "_".join(parts[at : at + size])
        standard += forms.get(phrase, phrase).split("_")
        at += size
    return tuple(standard)


def _stem(word: str) -> str:
    if word in ABBREVIATIONS or len(word) < 4 or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ical"):
        return word[:-2]
    if word.endswith("ies") and word[:-1] not in WHOLE_WORDS:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes")) else word.removesuffix("s")


def _split(token: str) -> Words:
    """Words that were run together, as in customerid."""
    if token not in WHOLE_WORDS and token not in ABBREVIATIONS:
        for at in range(_SHORTEST_PART, min(len(token) - 1, 20)):
            head, tail = token[:at], token[at:]
            is_word = len(tail) >= _SHORTEST_PART and tail in WHOLE_WORDS
            if head in WHOLE_WORDS and (is_word or tail == "id"):
                return head, tail
    return (token,)
