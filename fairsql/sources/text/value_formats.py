"""The ways to write a number, a date or a truth value that convert without loss.

Each pattern means the same to Python, which guesses from a sample, and to the engine, which checks
the guess against every row.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.syntax import function

DAY_FIRST, MONTH_FIRST = "day first", "month first"
INFINITY = "[-+]?(?:inf|Inf|INF|Infinity)"


@dataclass(frozen=True)
class ValueFormat:
    """One way to write values of `type`.

    Attributes:
        convention: The decimal mark or date order that it assumes, where another could fit too.
        replacements: Characters to swap before the cast.
        date_formats: For `strptime`, where a cast does not understand it.
        fallible: Text can match the pattern and still be no value, as 2021-02-30 does.
        zoned: It holds an offset from UTC.
    """

    type: str
    pattern: str
    convention: str | None = None
    replacements: tuple[tuple[str, str], ...] = ()
    date_formats: tuple[str, ...] = ()
    fallible: bool = False
    zoned: bool = False
    note: str = ""

    @property
    def kind(self) -> str:
        return Column("", self.type).kind

    @property
    def is_native(self) -> bool:
        """Whether a file reader that is told the type needs no more."""
        return not (self.replacements or self.date_formats or self.zoned)

    @property
    def is_tried(self) -> bool:
        """Whether `fitted` makes the cast, so that text which fits has a value."""
        return self.fallible or self is INTEGER

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def fits(self, texts: Collection[str]) -> bool:
        matched = all(map(self._regex.fullmatch, texts))
        return matched and (not self.fallible or all(map(self._is_value, texts)))

    def _is_value(self, text: str) -> bool:
        if self.type == "BIGINT":
            return -(2**63) <= int(text) < 2**63
        return any(_is_date(text, form) for form in self.date_formats or (None,))

    def fitted(self, text: exp.Expr) -> exp.Expr:
        """`fits` for one value, in SQL."""
        if self is INTEGER:
            # The commonest test of all, and this is quicker than its pattern.
            printed = syntax.cast(self.value(text.copy(), or_null=True), "VARCHAR")
            return exp.NullSafeEQ(this=printed, expression=text)
        matched = function("regexp_full_match", text.copy(), exp.Literal.string(self.pattern))
        if not self.fallible:
            return matched
        return exp.And(this=matched, expression=syntax.not_null(self.value(text, or_null=True)))

    def value(self, text: exp.Expr, *, or_null: bool = False) -> exp.Expr:
        """The typed value of text that fits."""
        for old, new in self.replacements:
            text = function("replace", text, syntax.literal(old), syntax.literal(new))
        if self.date_formats:
            formats = exp.convert(
                list(self.date_formats) if self.date_formats[1:] else self.date_formats[0]
            )
            text = function("try_strptime" if or_null else "strptime", text, formats)
        cast = syntax.cast(text, "TIMESTAMPTZ" if self.zoned else self.type)
        value = exp.TryCast(**cast.args) if or_null else cast
        return in_utc(value) if self.zoned else value


def in_utc(instant: exp.Expr) -> exp.Expr:
    return function("timezone", syntax.literal("UTC"), instant)


def _is_date(text: str, form: str | None) -> bool:
    try:
        return bool(datetime.strptime(text, form) if form else datetime.fromisoformat(text))
    except (ValueError, re.error):
        return False


# A DOUBLE holds every whole number of 15 digits, and is printed in full by 17.
_WHOLE_DIGITS, _DIGITS = 15, 17
_SMALL = rf"0|[1-9]\d{{0,{_WHOLE_DIGITS - 1}}}"
# A whole number with a plus or a leading zero is a code, such as a telephone number.
_DIGITS_ONLY = r"(?:0|[1-9]\d{0,17})"
INTEGER = ValueFormat("BIGINT", f"-?{_DIGITS_ONLY}")


def _whole_power() -> str:
    """A whole number with an exponent, as R writes the id 100000: 1e+05."""
    # Spreadsheets round a number of twelve digits or more to six, so 1.23457E+11 is no id.
    forms = (rf"(?:\.\d{{1,{n}}})?e\+?0*{n}" for n in range(1, 18))
    capital = (rf"(?:\.\d{{1,{n}}})?E\+0*{n}" for n in range(1, 11))
    return rf"[1-9](?:{'|'.join([*forms, *capital])}|(?:\.\d{{1,3}}|\.\d{{6,11}})?E\+1[1-7])"


def _real(point: str) -> str:
    """Numbers with a fraction, and no more digits than a DOUBLE keeps."""
    sized = (
        rf"[1-9]\d{{{n - 1}}}[{point}]\d{{0,{_DIGITS - n}}}" for n in range(1, _WHOLE_DIGITS + 1)
    )
    plain = rf"(?:{'|'.join(sized)}|0?[{point}]0*\d{{1,{_DIGITS}}})0*"
    # Without a point or a sign, as in 12E345, an exponent is more likely part of a code.
    power = r"0?[12]?\d?\d"
    exponent = rf"\d{{1,3}}[{point}]\d{{1,18}}[eE][-+]?{power}|\d[eE]\d\d?|\d{{1,9}}[eE][-+]{power}"
    return f"{plain}|{exponent}"


def _grouped(mark: str, point: str | None) -> str:
    # Four groups between points could be an IP address, and digits between plain spaces a code.
    most = {".": 2, " ": 0}.get(mark, 4)
    lead, group = r"[1-9]\d{0,2}", rf"(?:[{mark}]\d{{3}})"
    forms = [_SMALL, *([f"{lead}{group}{{1,{most}}}"] if most else [])]
    if point:
        forms.append(_real(point))
        forms += (rf"{lead}{group}{{{n}}}[{point}]\d{{1,{_DIGITS - 3 - 3 * n}}}" for n in (1, 2, 3))
    return f"-?(?:{'|'.join(forms)})"


def _numbers() -> Iterator[ValueFormat]:
    yield INTEGER
    yield ValueFormat("BIGINT", r"-?(?:0|[1-9]\d{0,18})", fallible=True)
    yield ValueFormat("BIGINT", f"-?(?:{_DIGITS_ONLY}|{_whole_power()})")
    minus = (("\N{MINUS SIGN}", "-"),)
    yield ValueFormat("BIGINT", f"[-\N{MINUS SIGN}]?{_DIGITS_ONLY}", replacements=minus)
    neutral = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'"
    for mark in neutral:
        yield ValueFormat(
            "BIGINT", _grouped(mark, None), None, ((mark, ""),), note=_thousands(mark)
        )
    yield ValueFormat("DOUBLE", f"-?(?:{_SMALL})|[-+]?(?:{_real('.')})|{INFINITY}", ".")
    yield ValueFormat("DOUBLE", f"[-\N{MINUS SIGN}]?(?:{_SMALL}|{_real('.')})", ".", minus)
    comma, note = ((",", "."),), "a decimal comma"
    yield ValueFormat("DOUBLE", f"-?(?:{_SMALL})|[-+]?(?:{_real(',')})", ",", comma, note=note)
    for point, other in (".,", ",."):
        gone = ((other, ""),)
        yield ValueFormat("BIGINT", _grouped(other, None), point, gone, note=_thousands(other))
        for mark in f"{other}{neutral} ":
            swaps = ((mark, ""), *(comma if point == "," else ()))
            said = _thousands(mark) + (f" and {note}" if point == "," else "")
            yield ValueFormat("DOUBLE", _grouped(mark, point), point, swaps, note=said)


def _thousands(mark: str) -> str:
    return f"{'a space' if mark.isspace() else repr(mark)} between thousands"


def _dates() -> Iterator[ValueFormat]:
    day, clock = r"\d{4}-\d\d-\d\d", r"[ T]\d\d:\d\d"
    seconds = r":\d\d(?:\.\d{1,6}0{0,3})?"
    yield ValueFormat("DATE", day, fallible=True)
    yield ValueFormat("TIMESTAMP", f"{day}(?:{clock}(?:{seconds})?)?", fallible=True)
    zoned = rf"{day}{clock}{seconds}(?:Z|[-+]\d\d(?::?\d\d)?)"
    yield ValueFormat("TIMESTAMP", zoned, fallible=True, zoned=True, note="times converted to UTC")
    forms: dict[str, str | None] = {
        **dict.fromkeys(["%d/%m/%Y", "%d-%m-%Y"], DAY_FIRST),
        **dict.fromkeys(["%m/%d/%Y", "%m-%d-%Y"], MONTH_FIRST),
        **dict.fromkeys(["%d.%m.%Y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"]),
        **dict.fromkeys(["%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y"]),
        **dict.fromkeys(["%d %B %Y", "%B %d, %Y"]),
    }
    parts = {"d": r"\d\d?", "m": r"\d\d?", "Y": r"\d{4}", "b": "[A-Za-z]{3}", "B": "[A-Za-z]{3,9}"}
    times = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
    for form, order in forms.items():
        pattern = re.sub("%(.)", lambda code: parts[code[1]], form.replace(".", "[.]"))
        date = ValueFormat("DATE", pattern, order, (), (form,), True, note=f"dates written {form}")
        yield date
        timed = pattern + r"(?: \d\d?:\d\d(?::\d\d)?(?: [AP]M)?)?"
        yield replace(
            date, type="TIMESTAMP", pattern=timed, date_formats=tuple(form + t for t in times)
        )


def dates_written(form: str) -> ValueFormat:
    """Dates in a format that the user gave."""
    type_name = "TIMESTAMP" if re.search("%-?[HIMS]", form) else "DATE"
    return ValueFormat(
        type_name, ".+", date_formats=(form,), fallible=True, note=f"dates written {form}"
    )


BOOLEAN = ValueFormat("BOOLEAN", "true|false|True|False|TRUE|FALSE")
# The first that fits a column is taken, so narrower formats come first.
VALUE_FORMATS = (*_numbers(), *_dates(), BOOLEAN)
# The only reals in a column of codes: pandas writes whole numbers so when one is missing.
WHOLE_REAL = ValueFormat("DOUBLE", rf"-?(?:{_SMALL})(?:\.0+)?", ".")
# A workbook's cells say when they are these. Text does not.
TIME = ValueFormat("TIME", r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?")
DURATION = ValueFormat("INTERVAL", r"-?\d{1,8}:[0-5]\d:[0-5]\d(?:\.\d{1,6})?")
ISO_DATES = tuple(form for form in VALUE_FORMATS if form.kind == "date" and not form.date_formats)
# What a column may hold besides, once the user has said that it is numbers.
DECLARED = (
    ValueFormat("BIGINT", r"[-+]?0*\d{1,18}(?:\.0*)?"),
    ValueFormat("DOUBLE", r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?[12]?\d?\d)?", "."),
)
