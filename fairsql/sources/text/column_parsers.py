"""What a column of text holds, judged from a sample of its values."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.errors import SourceError
from fairsql.sources.text import codes, value_formats
from fairsql.sources.text.column_rules import SPACES, ColumnRules
from fairsql.sources.text.value_formats import ValueFormat
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.syntax import function

# trim() is slow, and only text that starts or ends in a space, or is not ASCII, needs it.
_IS_PADDED = """
CASE WHEN $x < '!' OR suffix($x, ' ') OR strlen($x) <> length($x) THEN trim($x) <> $x END
"""
_INFINITY = re.compile(value_formats.INFINITY)
_COULD_CONVERT = re.compile(rf"\d|^(?:{value_formats.INFINITY}|{value_formats.BOOLEAN.pattern})$")
_NUMBER_LIKE = re.compile(r"\W{0,2}\d[\d.,]*\W{0,2}|\d\d?/\d\d?/\d+")


@dataclass(frozen=True)
class ColumnParser:
    """How a column's text becomes values. It holds for all rows if none is a counterexample.

    Attributes:
        format: None for text.
        rival: Another format that fits the sample and gives other values.
        nulls: The marks for a missing value that the sample holds.
        only: The values, where they are too few to tell text from numbers.
        example: A value that shows why `rival` differs, or why numbers stay text.
        spelling: A pattern that the fractions fit, which shows that none is written in two ways.
        needs_all_values: Only the column's other values can tell fractions from codes or lists.
        may_be_lists: Its fractions, such as 1,3, could as well be lists.
        doubt: Why the column cannot be read without the user's help, as a message.
    """

    rules: ColumnRules
    format: ValueFormat | None = None
    rival: ValueFormat | None = None
    padded: bool = False
    nulls: tuple[str, ...] = ()
    only: tuple[str, ...] | None = None
    example: str | None = None
    spelling: str | None = None
    needs_all_values: bool = False
    may_be_lists: bool = False
    doubt: str | None = None

    @property
    def column(self) -> Column:
        return Column(self.rules.name, self.type)

    @property
    def type(self) -> str:
        return self.format.type if self.format else "VARCHAR"

    @property
    def needs_engine(self) -> bool:
        """Whether the engine's calendar must confirm even the values that Python has seen."""
        return bool(self.format and self.format.date_formats)

    @property
    def is_reformatted(self) -> bool:
        """Whether it was inferred to be numbers that may print otherwise, as 1,275 and 7.50 do."""
        form = self.format
        if form is None or self.rules.declared:
            return False
        return form.type == "DOUBLE" or bool(form.replacements)

    def value(self, cell: exp.Expr, *, or_null: bool = False) -> exp.Expr:
        text = self._cleaned(cell)
        return self.format.value(text, or_null=or_null) if self.format else text

    def is_counterexample(self, cell: exp.Expr) -> exp.Expr:
        """True for a value that would have changed this parser, had it been in the sample."""
        text = self._cleaned(cell)
        if self.only is not None:
            other = exp.Not(this=syntax.one_of(text.copy(), self.only))
            return syntax.all_of([syntax.not_null(text), other])
        # What fits the spelling fits the format, whose pattern is slower.
        fitting = [f for f in (self.format, self.rival) if f and (self.rival or not self.spelling)]
        signs: list[exp.Expr] = [
            exp.Not(this=exp.Paren(this=form.fitted(text.copy()))) for form in fitting
        ]
        if self.spelling:
            is_even = function("regexp_full_match", text.copy(), syntax.literal(self.spelling))
            signs.append(exp.Not(this=is_even))
        unseen = sorted(self.rules.marks.difference(self.nulls) | ({""} if self.padded else set()))
        # A user's mark, such as -999, can pass for a value.
        if marks := [mark for mark in unseen if not self.format or self.format.fits([mark])]:
            signs.append(syntax.one_of(text.copy(), marks))
        if not self.padded and not self.format:
            signs.append(syntax.fill(_IS_PADDED, x=text))
        test = reduce(lambda a, b: exp.Or(this=a, expression=b), signs)
        is_fallible = any(form.fallible for form in fitting)
        return syntax.all_of([syntax.not_null(text), test]) if is_fallible else test

    def _cleaned(self, cell: exp.Expr) -> exp.Expr:
        text = function("trim", cell) if self.padded else cell
        for mark in self.nulls:
            text = function("nullif", text, syntax.literal(mark))
        return text


def infer_parser(rules: ColumnRules, cells: Collection[str]) -> ColumnParser:
    """The parser of a column whose non-empty cells include these."""
    texts = {cell.strip(SPACES) for cell in cells}
    missing = texts & (rules.marks | {""})
    padded = "" in texts or not texts.issuperset(cells)
    as_text = ColumnParser(rules, padded=padded, nulls=tuple(sorted(missing)))
    values = texts - missing - rules.typed_marks
    if rules.declared == "text":
        return as_text
    if not rules.declared and all(map(_INFINITY.fullmatch, values)):
        return replace(as_text, only=tuple(sorted(texts - missing)))
    possible = rules.declared or all(map(_COULD_CONVERT.search, values))
    fitting = (form for form in _candidates(rules) if possible and form.fits(values))
    if (form := next(fitting, None)) is None:
        return replace(as_text, example=_obstacle(rules, values))
    typed = replace(as_text, format=form, nulls=tuple(sorted(texts - values)))
    if _may_be_codes(rules, form, values):
        typed = _unless_codes(typed, as_text, values)
        if typed.format is None:
            return typed
    if form.convention is None or not values:
        return typed
    rival = next((other for other in fitting if other.convention != form.convention), None)
    doubtful = [value for value in values if rival and re.search(r"\d[-/.,]\d", value)]
    return replace(typed, rival=rival, example=min(doubtful)) if doubtful else typed


def _candidates(rules: ColumnRules) -> Sequence[ValueFormat]:
    """A column that is named as codes holds no fractions."""
    if rules.declared or not rules.may_hold_codes or not codes.is_code_name(rules.name):
        return rules.candidates
    others = [form for form in rules.candidates if form.type != "DOUBLE"]
    return [*others, value_formats.WHOLE_REAL] if others != list(rules.candidates) else others


def _may_be_codes(rules: ColumnRules, form: ValueFormat, values: set[str]) -> bool:
    if form.type != "DOUBLE" or form is value_formats.WHOLE_REAL or rules.declared:
        return False
    is_plain = form.replacements in ((), ((",", "."),))
    return is_plain and rules.may_hold_codes and not codes.are_quantities(rules.name, values)


def _unless_codes(typed: ColumnParser, as_text: ColumnParser, values: set[str]) -> ColumnParser:
    spelling = codes.even_spelling(values, "," if any("," in value for value in values) else ".")
    if any("," in value for value in values) and codes.could_be_lists(values):
        if spelling is None:
            # Whoever writes the fraction 1,10 does not write 2,3.
            return replace(as_text, example=max(values, key=len), needs_all_values=True)
        if codes.are_ascending(values):
            return replace(typed, may_be_lists=True, needs_all_values=True)
        return replace(typed, spelling=spelling)
    if codes.are_too_many_for_codes(values):
        return typed
    if example := codes.twice_spelled(values):
        return replace(as_text, example=example, needs_all_values=True)
    return replace(typed, spelling=spelling, needs_all_values=spelling is None)


def _obstacle(rules: ColumnRules, values: set[str]) -> str | None:
    """A value that keeps a column from being typed, where one would expect it to be."""
    if not rules.declared and 2 * sum(map(bool, map(_NUMBER_LIKE.fullmatch, values))) < len(values):
        return None
    ordered = sorted(values)
    unfit = (v for v in ordered if not any(form.fits([v]) for form in rules.candidates))
    return next(unfit, min(values, default=None))


def settled(parsers: Sequence[ColumnParser], delimiter: str, origin: str) -> list[ColumnParser]:
    """Choose between rival formats by the file's other columns, or else note the doubt."""
    sure = (p for p in parsers if not p.rival and not (p.may_be_lists and delimiter == ","))
    shown = {parser.format.convention for parser in sure if parser.format}
    return [_settled(parser, shown, delimiter, origin) for parser in parsers]


def _settled(
    parser: ColumnParser, shown: set[str | None], delimiter: str, origin: str
) -> ColumnParser:
    name, first, rival = parser.rules.name, parser.format, parser.rival
    place = f"Column {name!r} of {origin} holds {parser.example!r}"
    if first is None and parser.rules.declared not in (None, "text"):
        doubt = (
            f"{place}, which does not fit the type {parser.rules.declared!r}. If it marks a "
            "missing value, add it to Source(..., nulls=[...]). Otherwise change types."
        )
        return replace(parser, doubt=doubt)
    is_odd = "." in shown or (parser.may_be_lists and "," not in shown)
    listed = delimiter == "," and is_odd and not parser.rules.declared
    if first and first.convention == "," and listed:
        # Where commas part the fields and no fraction has one, 1,3 is a list of codes.
        nulls = tuple(mark for mark in parser.nulls if not mark or mark in parser.rules.marks)
        return replace(parser, format=None, rival=None, nulls=nulls, spelling=None)
    if first is None or rival is None:
        return parser
    backed: set[str | None] = shown & {first.convention, rival.convention}
    if first.kind != "date":
        # Where commas part the fields, a comma is seldom the decimal mark. With tabs or bars it may
        # be, but 1.234 is still a fraction unless something in the file says otherwise.
        if not backed and (delimiter == "," or (delimiter != ";" and first.is_native)):
            backed = {"."}
        elif delimiter == "," and "," in backed:
            backed.discard(",")
    if len(backed) == 1:
        return parser if first.convention in backed else replace(parser, format=rival, rival=first)
    if first.kind == "date":
        doubt = "could have the day or the month first"
        fix = f"date_format={first.date_formats[0]!r}) or date_format={rival.date_formats[0]!r}"
        if first.type != "DATE":
            fix += ", followed by the time's format such as ' %H:%M'"
    else:
        doubt, fix = "could be a fraction or have a mark between thousands", "decimal='.') or ','"
    doubt = (
        f"{place}, which {doubt}. Say which with Source(..., {fix}, or keep it as written with "
        f"types={{{name!r}: 'text'}}."
    )
    return replace(parser, doubt=doubt)


def check_settled(parsers: Iterable[ColumnParser]) -> None:
    for parser in parsers:
        if parser.doubt:
            raise SourceError(parser.doubt)


def parser_notes(parsers: Iterable[ColumnParser]) -> Iterator[str]:
    """For the script: a sentence for each decision, naming the columns that share it."""
    columns = defaultdict(list)
    for parser in parsers:
        for decision in _decisions(parser):
            columns[decision].append(parser.rules.name)
    for decision, names in columns.items():
        yield f"{decision} {listing(names)}."


def _decisions(parser: ColumnParser) -> Iterator[str]:
    if parser.padded:
        yield "Spaces are trimmed from"
    if marks := [mark for mark in parser.nulls if mark]:
        yield f"{listing(marks)} {'mean' if marks[1:] else 'means'} a missing value in"
    if parser.format and parser.format.note:
        yield f"Read with {parser.format.note}:"
    if not parser.format and parser.example:
        yield "Kept as text, since no other type fits every value:"
