"""What is known of a column before its values are seen: the defaults and the user's options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fairsql.options.source import Source
from fairsql.sources.text import value_formats
from fairsql.sources.text.expected import ExpectedColumn, ExpectingSource
from fairsql.sources.text.value_formats import ValueFormat

# What the engine's trim() removes: Unicode's spaces, but no tab or line break.
SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# No category goes by these names.
MARKS = frozenset({"?", r"\N", "#N/A"})
# These can be categories (NA is Namibia), so they are missing only among numbers and dates.
TYPED_MARKS = frozenset(
    {"NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT"}
    | {"NULL", "null", "Null", "(null)", "None", "none", "nil", "missing", "Missing"}
    | {"-", "--", ".", "..", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?"}
)


@dataclass(frozen=True)
class ColumnRules:
    """`marks` are missing in any column, and `typed_marks` only in one that is not text."""

    name: str
    candidates: tuple[ValueFormat, ...] = value_formats.VALUE_FORMATS
    marks: frozenset[str] = MARKS
    typed_marks: frozenset[str] = TYPED_MARKS
    declared: str | None = None
    may_hold_codes: bool = True


def column_rules(names: Sequence[str], source: Source, table: str) -> list[ColumnRules]:
    """Each column's share of the user's options, and of what a fitted plan expects."""
    expected = source.columns_of(table, names) if isinstance(source, ExpectingSource) else None
    types = by_column(source.types, names)
    nulls = by_column(source.nulls, names)
    formats = by_column(source.date_format, names)
    other_mark = {".": ",", ",": "."}.get(source.decimal or "", "")
    usual = tuple(s for s in value_formats.VALUE_FORMATS if s.convention != other_mark)
    listed = []
    for name in names:
        rules = ColumnRules(name, usual, may_hold_codes=source.decimal != ",")
        declared = types.get(name)
        if name in formats:
            own = value_formats.dates_written(str(formats[name]))
            named = isinstance(source.date_format, Mapping)
            rules = replace(rules, candidates=(own,) if named else (own, *usual))
            declared = declared or ("date" if named else None)
        if declared:
            allowed = (*rules.candidates, *value_formats.DECLARED)
            candidates = tuple(s for s in allowed if s.kind == declared)
            rules = replace(rules, candidates=candidates, declared=str(declared))
        if expected is not None:
            rules = _as_expected(rules, expected.get(name), source)
        if name in nulls:
            marks = frozenset(mark.strip(SPACES) for mark in nulls[name]) - {""}
            if expected and name in expected:
                marks |= frozenset(expected[name].missing) - {""}
            rules = replace(rules, marks=marks, typed_marks=TYPED_MARKS if marks else frozenset())
        listed.append(rules)
    return listed


def _as_expected(rules: ColumnRules, column: ExpectedColumn | None, source: Source) -> ColumnRules:
    """A column that the plan does not read stays text, so that it can raise no doubt."""
    if column is None:
        return replace(rules, declared="text")
    marks = (MARKS - set(column.kept) | set(column.missing)) - {""}
    if rules.declared and column.kind != "text":
        return replace(rules, marks=marks)
    candidates = column.formats(rules.candidates, source)
    return replace(rules, candidates=candidates, declared=column.kind, marks=marks)


def stated_kinds(source: Source, table: str, names: Sequence[str]) -> dict[str | None, object]:
    """What the user, or else a fitted plan, says that each column holds."""
    expected = source.columns_of(table, names) if isinstance(source, ExpectingSource) else {}
    kinds: dict[str | None, object] = {name: each.kind for name, each in expected.items()}
    kinds.update(by_column(source.types, names).items())
    return kinds


def by_column(
    option: Sequence[str] | Mapping[str, Sequence[str]] | None, names: Sequence[str]
) -> Mapping[str, Sequence[str]]:
    """An option that is given once for all columns, or for some by name."""
    if isinstance(option, Mapping):
        return option
    return {} if option is None else dict.fromkeys(names, option)
