"""A name as its words, each in one standard form."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from fairsql.discovery.names.vocabulary import (
    ABBREVIATIONS,
    BESIDE_TRANSLATIONS,
    GRAMMAR,
    IRREGULAR_PLURALS,
    SYNONYMS,
    TRANSLATIONS,
    WHOLE_WORDS,
)

Words: TypeAlias = tuple[str, ...]

_CACHED_NAMES = 1 << 15
_SEPARATORS = r"""[\s_./\\:;,?'"`()\[\]{}]|-(?=\w)"""
# A word, in a name written as the classes of its characters: Upper, lower, other letter, digit,
# sign. The s is the small letter s, so that IDs is one word. So are PhD and pH.
_WORD = re.compile(r"U{2,}s(?![ls])|U?[ls]U(?![Uls])|U+(?![ls])|U?[ls]+|o+|d+|!")
_ACCENTS = re.compile("[\u0300-\u036f]")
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
    """The words as they are written, in any script, in lower case and without accents.

    >>> tokens("PrénomDuClient"), tokens("HTTPStatus2"), tokens("ДатаРождения")
    (('prenom', 'du', 'client'), ('http', 'status', '2'), ('дата', 'рождения'))
    """
    bare = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", name)))
    spaced = re.sub(_SEPARATORS, " ", bare)
    classes = "".join(map(_character_class, spaced))
    found = (spaced[slice(*word.span())].casefold() for word in _WORD.finditer(classes))
    return tuple(_SIGNS.get(token, token) for token in found)


@lru_cache(_CACHED_NAMES)
def stems(name: str) -> Words:
    """The words as they are written, but singular.

    >>> stems("order_categories"), stems("CustomerIDs"), stems("Statuses")
    (('order', 'category'), ('customer', 'id'), ('status',))
    """
    return tuple(map(singular, tokens(name)))


def singular(word: str) -> str:
    """By the rules of English. Other words may lose an s, which is harmless where all do."""
    if word in IRREGULAR_PLURALS or len(word) < 3 or word.endswith(("ss", "us", "is")):
        return IRREGULAR_PLURALS.get(word, word)
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    takes_es = word.endswith(("sses", "xes", "ches", "shes", "tuses"))
    return word[:-2] if takes_es else word.removesuffix("s")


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


@lru_cache(_CACHED_NAMES)
def in_english(spelled: Words) -> Words:
    """The words, with those of other languages translated where they are well known.

    >>> in_english(words("Geburtsdatum")), in_english(words("nom_de_famille"))
    (('birth', 'date'), ('last', 'name'))
    >>> in_english(words("data_ordine")), in_english(words("order_data"))
    (('date', 'order'), ('order', 'data'))
    """
    found = _standard(spelled, TRANSLATIONS)
    return found if found == spelled else _standard(found, BESIDE_TRANSLATIONS)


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


def _character_class(character: str) -> str:
    if character.isupper():
        return "U"
    if character.islower():
        return "s" if character == "s" else "l"
    if character.isdecimal():
        return "d"
    # The vowel signs of Indian scripts are marks, not letters.
    is_letter = unicodedata.category(character)[0] in "LM"
    return "o" if is_letter else " " if character.isspace() else "!"


def _stem(word: str) -> str:
    if word.isdigit():
        return word.lstrip("0") or "0"
    if word in ABBREVIATIONS or word in TRANSLATIONS or len(word) < 4:
        return word
    return word[:-2] if word.endswith("ical") else singular(word)


def _split(token: str) -> Words:
    """Words that were run together, as in customerid. An s may link them, as in Geburtsdatum."""
    if token not in WHOLE_WORDS and token not in ABBREVIATIONS:
        for at in range(_SHORTEST_PART, min(len(token) - 1, 20)):
            head, tail = _stem(token[:at]), token[at:]
            is_word = len(tail) >= _SHORTEST_PART and tail in WHOLE_WORDS
            if head in WHOLE_WORDS and (is_word or tail == "id"):
                return head, tail
    return (token,)
