"""SQL that gives a new column the type and missing values that it had in training, or fails."""

from decimal import Decimal

from sqlglot import exp

from fairsql.core.values import loose
from fairsql.discovery.values.casts import TEXT, converted, is_always_safe
from fairsql.sources.text.column_rules import MARKS, TYPED_MARKS
from fairsql.sources.text.expected import ExpectedColumn
from fairsql.sources.text.value_formats import in_utc
from fairsql.sql import syntax
from fairsql.sql.columns import ZONED, Column
from fairsql.sql.dialects.dialect import Dialect

# The type of a column that a script will meet only when it runs.
ANY_TYPE = "ANY"
# Starts the message of each error that a plan's SQL raises, to tell it from the engine's words.
ERROR_MARK = "fairsql: "

_USUAL_MARKS = {"", *MARKS, *TYPED_MARKS}
_DECIMAL_COMMA = "replace(replace($text, '.', ''), ',', '.')"
# One missing value makes a frame's codes floats, and 90210.0 is still the code 90210.
_ANY_AS_TEXT = r"""
CASE WHEN typeof($x) IN ('FLOAT', 'DOUBLE')
THEN nullif(regexp_replace(CAST($x AS VARCHAR), '\.0$', ''), 'nan') ELSE CAST($x AS VARCHAR) END
"""


def failure(message: str, value: exp.Expr, dialect: Dialect) -> exp.Expr:
    """Stops the query with the message, followed by the value."""
    start, end = syntax.literal(f"{ERROR_MARK}{message} '"), syntax.literal("'.")
    text = syntax.fill("$start || $value || $end", start=start, value=value, end=end)
    return syntax.function(dialect.error_function, text)


def conformed(
    expected: ExpectedColumn, found: Column, table: str, *, is_clean: bool, dialect: Dialect
) -> exp.Expr:
    """`is_clean` says that the column's spaces and marks were dealt with as it was read."""
    value: exp.Expr = syntax.column(found.name)
    wanted = Column(expected.name, expected.type)
    # Only DuckDB's script can ask what type it has met.
    asks_type = dialect.branches_on_types and found.type == ANY_TYPE
    if wanted.type == TEXT:
        as_text = converted(value, found.type, TEXT)
        value = syntax.fill(_ANY_AS_TEXT, x=value) if asks_type else as_text
        return value if is_clean else _blanked(_trimmed(value, expected), expected.missing)
    marks, is_unknown = () if is_clean else expected.missing, found.type == ANY_TYPE
    kinds = {found.kind, wanted.kind}
    is_alike = len(kinds) == 1 or kinds <= {"integer", "real", "boolean"}
    if found.type != wanted.type and not is_unknown and not is_alike:
        text = syntax.call("trim", converted(value, found.type, TEXT))
        value = _blanked(text, (*sorted(_USUAL_MARKS - set(marks)), *marks))
        if expected.decimal == "," and found.kind == "text":
            value = syntax.fill(_DECIMAL_COMMA, text=value)
        found = Column(found.name, TEXT)
    elif marks:
        value = _without_marks(value, marks)
    if is_unknown and wanted.type in ("FLOAT", "DOUBLE"):
        value = syntax.fill(
            "CASE WHEN isnan(TRY_CAST($x AS DOUBLE)) THEN NULL ELSE $x END", x=value
        )
    if is_always_safe(found.type, wanted.type) or (found.is_number and wanted.type == "DOUBLE"):
        return converted(value, found.type, wanted.type)
    message = (
        f"Column {expected.name!r} of {table!r} has a value that does not fit {wanted.type}, the "
        "type that it had in training. Correct it, or mark it as missing. The value is"
    )
    stop = failure(message, syntax.cast(value.copy(), TEXT), dialect)
    if is_unknown:
        is_mark = syntax.one_of(_as_written(value), sorted(_USUAL_MARKS))
        stop = syntax.case([(is_mark, exp.Null())], stop)
    special = _times(value, expected, found.type) if dialect.branches_on_types else []
    if asks_type:
        special += _numbers(value, expected)
    return syntax.case([*special, (_misfit(value, wanted), stop)], syntax.cast(value, wanted.type))


def _as_written(value: exp.Expr) -> exp.Expr:
    return syntax.fill("trim(CAST($x AS VARCHAR))", x=value)


def _has_type(value: exp.Expr, type_name: str) -> exp.Expr:
    return syntax.equal(syntax.function("typeof", value.copy()), syntax.literal(type_name))


def _trimmed(text: exp.Expr, expected: ExpectedColumn) -> exp.Expr:
    return syntax.call("trim", text) if expected.trimmed else text


def _blanked(text: exp.Expr, marks: tuple[str, ...]) -> exp.Expr:
    return syntax.case([(syntax.one_of(text.copy(), marks), exp.Null())], text) if marks else text


def _without_marks(value: exp.Expr, marks: tuple[str, ...]) -> exp.Expr:
    """-999 and -999.0 are one mark."""
    text = _as_written(value)
    tests = [syntax.one_of(text.copy(), marks)]
    if numbers := [float(number) for number in map(loose, marks) if isinstance(number, Decimal)]:
        tests.append(syntax.one_of(syntax.try_cast(text, "DOUBLE"), numbers))
    return syntax.case([(syntax.any_of(tests), exp.Null())], value)


def _times(value: exp.Expr, expected: ExpectedColumn, own: str) -> list[tuple[exp.Expr, exp.Expr]]:
    """Cases that a cast would get wrong: the training's way to write dates, and time zones."""
    cases = []
    if expected.date_formats and own in (TEXT, ANY_TYPE):
        text = _as_written(value)
        for form in expected.date_formats:
            parsed = syntax.function("try_strptime", text.copy(), syntax.literal(form))
            cases.append((syntax.not_null(parsed.copy()), syntax.cast(parsed, expected.type)))
    if own == ANY_TYPE and expected.type == "TIMESTAMP":
        cases.append((_has_type(value, ZONED), in_utc(syntax.cast(value.copy(), "TIMESTAMPTZ"))))
    return cases


def _numbers(value: exp.Expr, expected: ExpectedColumn) -> list[tuple[exp.Expr, exp.Expr]]:
    """More such cases: a FLOAT's 0.1 is 0.1, and text has the training's decimal mark."""
    cases, text = [], _as_written(value)
    if expected.type == "DOUBLE":
        cases.append((_has_type(value, "FLOAT"), syntax.try_cast(text, "DOUBLE")))
    if expected.decimal == ",":
        pointed, wanted = syntax.fill(_DECIMAL_COMMA, text=text), Column("", expected.type)
        fits = syntax.all_of([_has_type(value, TEXT), ~_misfit(pointed, wanted)])
        cases.append((fits, syntax.try_cast(pointed, wanted.type)))
    return cases


def _misfit(value: exp.Expr, wanted: Column) -> exp.Expr:
    """Whether the cast fails, or loses a fraction or a time of day."""
    signs = [syntax.is_null(syntax.try_cast(value, wanted.type))]
    if wanted.kind in ("integer", "boolean") or wanted.type.startswith(("DECIMAL", "DATE")):
        wide = "TIMESTAMP" if wanted.kind == "date" else "DOUBLE"
        narrowed = syntax.cast(syntax.try_cast(value, wanted.type), wide)
        signs.append(exp.NEQ(this=narrowed, expression=syntax.try_cast(value, wide)))
    return syntax.all_of([syntax.not_null(value.copy()), syntax.any_of(signs)])
