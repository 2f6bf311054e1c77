"""What is meant for sharing names a value only if it is a group's, or enough people have it.

`fairsql.sharing` finds a result's rare values, and its `Mask` hides them from all that is shared.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fairsql.core.values import untyped

MIN_PEOPLE = 30
RARE = "(rare)"

# The keys under which a summary lists values of the `attribute` beside them.
_VALUE_LISTS = ("sets", "edges", "medians")
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:\.\.\.|(?![\w.]))")
# Where SQL asks for a number itself, and not for those above or below it.
_EQUALITY = re.compile(
    r"(?:(?<![<>])=|<>|\bDISTINCT FROM|\bWHEN)\s*-?[\d.]+|\bIN\s*\([^()]*", re.IGNORECASE
)
_CUT_SHORT = re.compile(r"'.{1,200}?(?=\.\.\.)")
_ENUM = re.compile(r"ENUM\((?:\s*'(?:[^']|'')*'\s*,?)+\)")
_QUOTED = re.compile(r"""(?<!\w)(['"])((?:\\.|(?!\1).)*)\1""")


@dataclass(frozen=True)
class Mask:
    """
    >>> Mask(frozenset(["Ann", "7"])).text("name = 'Ann' OR id IN (7, 8) OR visits > 7")
    "name = '(rare)' OR id IN ((rare), 8) OR visits > 7"

    Attributes:
        rare: Constants of the SQL that some people have, but too few.
        common: For each attribute that was merged or cut, the only values that may be named.
        sentences: Those that list values in a form of their own, each with its shared wording.
    """

    rare: frozenset[str] = frozenset()
    common: Mapping[str, frozenset[str]] = field(default_factory=dict)
    sentences: Mapping[str, str] = field(default_factory=dict)

    def values(self, attribute: str, values: Iterable[object]) -> tuple[object, ...]:
        common = self.common.get(attribute, ())
        return tuple(v if v is None or untyped(v) in common else RARE for v in values)

    def sets(
        self, attribute: str, sets: Iterable[Iterable[object]]
    ) -> tuple[tuple[object, ...], ...]:
        """All the rare values of a set are shown as one."""
        return tuple(tuple(dict.fromkeys(self.values(attribute, each))) for each in sets)

    def text(self, text: str) -> str:
        for sentence, shared in self.sentences.items():
            # A step's name is its sentence without the stop.
            text = text.replace(sentence.removesuffix("."), shared.removesuffix("."))
        text = _ENUM.sub("ENUM", text)  # Its type lists every value.
        if not self.rare:
            return text
        text = self._spellings.sub(f"'{RARE}'", text)
        text = _CUT_SHORT.sub(self._without_start, text) if "..." in text else text
        return _EQUALITY.sub(lambda test: self.numbers(test[0]), text)

    def numbers(self, text: str) -> str:
        def is_rare(number: str) -> bool:
            return number in self.rare or (number.endswith("...") and self._starts(number[:-3]))

        return _NUMBER.sub(lambda found: RARE if is_rare(found[0]) else found[0], text)

    def summary(self, part: Any) -> Any:
        """A copy of a summary, or of a part of one."""
        if isinstance(part, str):
            return self.text(part)
        if isinstance(part, list | tuple):
            return type(part)(map(self.summary, part))
        if not isinstance(part, Mapping):
            return part
        shared = {key: self.summary(value) for key, value in part.items()}
        if isinstance(name := part.get("attribute"), str):
            for key in filter(part.__contains__, _VALUE_LISTS):
                hide = self.sets if key == "sets" else self.values
                shared[key] = [
                    list(v) if isinstance(v, tuple) else v for v in hide(name, part[key])
                ]
        if isinstance(positive := part.get("positive"), list):
            shared["positive"] = [RARE if value in self.rare else value for value in positive]
        return shared

    def _starts(self, start: str) -> bool:
        return any(value.startswith(start) for value in self.rare)

    def _without_start(self, cut: re.Match[str]) -> str:
        """A long step's name may end within a value."""
        for quote in re.finditer("'(?=.)", text := cut[0]):
            if any(form.startswith(text[quote.start() :]) for form in self._forms):
                return f"{text[: quote.end()]}{RARE}"
        return text

    @cached_property
    def _spellings(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self._forms, key=len, reverse=True))))

    @cached_property
    def _forms(self) -> set[str]:
        """As SQL and Python quote a value, and as a sentence quotes such SQL."""
        forms = set()
        for value in self.rare:
            in_sql = "'" + value.replace("'", "''") + "'"
            forms |= {repr(value), f"$${value}$$"}
            for each in (in_sql, " ".join(in_sql.split())):
                forms |= {each, repr(each)[1:-1], repr('"' + each)[2:-1]}
        return forms


def with_names_only(message: str, names: Collection[str]) -> str:
    """An error is written for the data's owner. Here whatever it quotes is one of these, or gone.

    >>> with_names_only("Column 'job' holds 'spy'.", ["job"])
    "Column 'job' holds '...'."
    """
    return _QUOTED.sub(lambda quoted: quoted[0] if quoted[2] in names else "'...'", message)
