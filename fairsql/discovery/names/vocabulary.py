"""The word lists of vocabulary.toml, which says what each is."""

import tomllib
from pathlib import Path

_LISTS: dict[str, str] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _set(name: str) -> frozenset[str]:
    return frozenset(_LISTS[name].split())


def _entries(name: str) -> list[list[str]]:
    return [entry.split() for entry in _LISTS[name].split(",")]


def _standing_for(name: str) -> dict[str, str]:
    return {form: forms[0] for forms in _entries(name) for form in forms}


def _beside(name: str) -> dict[str, frozenset[str]]:
    """For each word, all that share an entry with it."""
    entries = _entries(name)
    return {
        word: frozenset().union(*(each for each in entries if word in each))
        for entry in entries
        for word in entry
    }


IRREGULAR_PLURALS = _standing_for("irregular_plurals")
ABBREVIATIONS = _standing_for("abbreviations")
SYNONYMS = _standing_for("synonyms")
KINDRED = _standing_for("kindred")
TRANSLATIONS = _standing_for("translations")
BESIDE_TRANSLATIONS = _standing_for("beside_translations")
PEOPLE = _beside("people")
EVENTS = _beside("events")
CONTRASTS = [frozenset(entry) for entry in _entries("contrasts")]
GRAMMAR = _set("grammar")
NAMING = _set("naming")
SUBJECTS = _set("subjects")
UNITS = _set("units")
IDENTIFYING = _set("identifying")
CLASSIFYING = _set("classifying")
COUNTING = _set("counting")
DERIVING = _set("deriving")
OTHERS = _set("others")
STORAGE = _set("storage")
TYPICAL = {name: frozenset(values) for name, *values in _entries("typical_values")}
COMMON_VALUES = frozenset(map(" ".join, _entries("common_values")))
WHOLE_WORDS = _set("whole_words").union(
    ABBREVIATIONS.values(), SYNONYMS, TRANSLATIONS, *CONTRASTS, NAMING, IDENTIFYING, CLASSIFYING
)
PLAIN_WORDS = _set("plain_words").union(WHOLE_WORDS, PEOPLE)
