"""What a column of text holds, judged from a sample of its values."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from fairsql.errors import SourceError
from fairsql.sources.text import value_formats
from fairsql.sources.text.column_rules import SPACES, Rules
from fairsql.sources.text.value_formats import Spelling, function
from fairsql.sql import syntax

# trim() is slow, and only text that starts or ends in a space, or is not ASCII, needs it.
_IS_PADDED = """
CASE WHEN $x < '!' OR suffix($x, ' ') OR strlen($x) <> length($x) THEN trim($x) <> $x END
"""
_INFINITY = re.compile(value_formats.INFINITY)
_COULD_CONVERT = re.compile(rf"\d|^(?:{value_formats.INFINITY}|{value_formats.BOOLEAN.pattern})$")
_NUMBER_LIKE = re.compile(r"\W{0,2}\d[\d.,]*\W{0,2}|\d\d?/\d\d?/\d+")


@dataclass(frozen=True)
class Reading:
    """How a column's text becomes values. It holds for all rows if none is a `misfit`.

    Attributes:
        spelling: None for text.
        rival: Another spelling that fits the sample and gives other values.
        nulls: The marks for a missing value that the sample holds.
        only: The values, where they are too few to tell text from numbers.
        example: A value that shows why `rival` differs, or why numbers stay text.
    """

    rules: Rules
    spelling: Spelling | None = None
    rival: Spelling | None = None
    padded: bool = False
    nulls: tuple[str, ...] = ()
    only: tuple[str, ...] | None = None
    example: str | None = None

    @property
    def type(self) -> str:
        return self.spelling.type if self.spelling else "VARCHAR"

    @property
    def needs_engine(self) -> bool:
        """Whether the engine's calendar must confirm even the values that Python has seen."""
        return bool(self.spelling and self.spelling.formats)

    @property
    def is_respelled(self) -> bool:
        """Whether it was inferred to be numbers that may print otherwise, as 1,275 and 7.50 do."""
        spelling = self.spelling
        if spelling is None or self.rules.declared:
            return False
        return spelling.type == "DOUBLE" or bool(spelling.replacements)

    def value(self, cell: exp.Expr, *, or_null: bool = False) -> exp.Expr:
        text = self._cleaned(cell)
        return self.spelling.value(text, or_null=or_null) if self.spelling else text

    def misfit(self, cell: exp.Expr) -> exp.Expr:
        """True for a value that would have changed this reading, had it been in the sample."""
        text = self._cleaned(cell)
        if self.only is not None:
            other = exp.Not(this=syntax.one_of(text.copy(), self.only))
            return syntax.all_of([syntax.not_null(text), other])
        fitting = [spelling for spelling in (self.spelling, self.rival) if spelling]
        signs: list[exp.Expr] = [
            exp.Not(this=exp.Paren(this=spelling.fitted(text.copy()))) for spelling in fitting
        ]
        unseen = sorted(self.rules.marks.difference(self.nulls) | ({""} if self.padded else set()))
        # A user's mark, such as -999, can pass for a value.
        if marks := [mark for mark in unseen if not self.spelling or self.spelling.fits([mark])]:
            signs.append(syntax.one_of(text.copy(), marks))
        if not self.padded and not self.spelling:
            signs.append(syntax.fill(_IS_PADDED, x=text))
        misfit = signs[0]
        for sign in signs[1:]:
            misfit = exp.Or(this=misfit, expression=sign)
        if any(spelling.fallible for spelling in fitting):
            return syntax.all_of([syntax.not_null(text), misfit])
        return misfit

    def _cleaned(self, cell: exp.Expr) -> exp.Expr:
        text = function("trim", cell) if self.padded else cell
        for mark in self.nulls:
            text = function("nullif", text, syntax.literal(mark))
        return text


def infer_reading(rules: Rules, cells: Collection[str]) -> Reading:
    """The reading of a column whose non-empty cells include these."""
    texts = {cell.strip(SPACES) for cell in cells}
    missing = texts & (rules.marks | {""})
    padded = "" in texts or not texts.issuperset(cells)
    as_text = Reading(rules, padded=padded, nulls=tuple(sorted(missing)))
    values = texts - missing - rules.typed_marks
    if rules.declared == "text":
        return as_text
    if not rules.declared and all(map(_INFINITY.fullmatch, values)):
        return replace(as_text, only=tuple(sorted(texts - missing)))
    possible = rules.declared or all(map(_COULD_CONVERT.search, values))
    fitting = (spelling for spelling in rules.candidates if possible and spelling.fits(values))
    if (spelling := next(fitting, None)) is None:
        return replace(as_text, example=_obstacle(rules, values))
    typed = replace(as_text, spelling=spelling, nulls=tuple(sorted(texts - values)))
    if spelling.convention is None or not values:
        return typed
    rival = next((other for other in fitting if other.convention != spelling.convention), None)
    doubtful = [value for value in values if rival and re.search(r"\d[-/.,]\d", value)]
    return replace(typed, rival=rival, example=min(doubtful)) if doubtful else typed


def _obstacle(rules: Rules, values: set[str]) -> str | None:
    """A value that keeps a column from being typed, where one would expect it to be."""
    if not rules.declared and 2 * sum(map(bool, map(_NUMBER_LIKE.fullmatch, values))) < len(values):
        return None
    ordered = sorted(values)
    unfit = (v for v in ordered if not any(spelling.fits([v]) for spelling in rules.candidates))
    return next(unfit, min(values, default=None))


def settled(readings: Sequence[Reading], delimiter: str, origin: str) -> list[Reading]:
    """Choose between rival spellings by the file's other columns, or else ask the user."""
    shown = {r.spelling.convention for r in readings if r.spelling and not r.rival}
    return [_settled(reading, shown, delimiter, origin) for reading in readings]


def _settled(reading: Reading, shown: set[str | None], delimiter: str, origin: str) -> Reading:
    name, first, rival = reading.rules.name, reading.spelling, reading.rival
    place = f"Column {name!r} of {origin} holds {reading.example!r}"
    if first is None and reading.rules.declared not in (None, "text"):
        raise SourceError(
            f"{place}, which does not fit the type {reading.rules.declared!r}. If it marks a "
            "missing value, add it to Source(..., nulls=[...]). Otherwise change types."
        )
    listed = delimiter == "," and "." in shown and not reading.rules.declared
    if first and first.convention == "," and listed:
        # Beside columns with decimal points, 1,3 is a list of codes.
        nulls = tuple(mark for mark in reading.nulls if not mark or mark in reading.rules.marks)
        return replace(reading, spelling=None, rival=None, nulls=nulls)
    if first is None or rival is None:
        return reading
    backed: set[str | None] = shown & {first.convention, rival.convention}
    if first.kind != "date":
        # Where commas part the fields, a comma is seldom the decimal mark. With tabs or bars it may
        # be, but 1.234 is still a fraction unless something in the file says otherwise.
        if not backed and (delimiter == "," or (delimiter != ";" and first.is_native)):
            backed = {"."}
        elif delimiter == "," and "," in backed:
            backed.discard(",")
    if len(backed) == 1:
        return (
            reading if first.convention in backed else replace(reading, spelling=rival, rival=first)
        )
    if first.kind == "date":
        doubt = "could have the day or the month first"
        fix = f"date_format={first.formats[0]!r}) or date_format={rival.formats[0]!r}"
        if first.type != "DATE":
            fix += ", followed by the time's format such as ' %H:%M'"
    else:
        doubt, fix = "could be a fraction or have a mark between thousands", "decimal='.') or ','"
    raise SourceError(
        f"{place}, which {doubt}. Say which with Source(..., {fix}, or keep it as written with "
        f"types={{{name!r}: 'text'}}."
    )
