"""Rows of a text file that are not data: empty rows, repeated headers, totals and footnotes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.text import counted
from fairsql.engines.engine import Engine
from fairsql.sources.scan_order import in_scan_order
from fairsql.sources.text.column_rules import SPACES
from fairsql.sources.text.column_types import cell
from fairsql.sources.text.layout import Layout
from fairsql.sql import syntax
from fairsql.sql.syntax import function

FOOTNOTE_LINES = 20
_TOTALS = ("Total", "TOTAL", "total", "Totals", "Total:", "Grand Total", "Grand total", "Sum")
_MAY_BE_STRAY = """
$labelled OR CASE WHEN $first IS NULL OR $first < '!' THEN trim($row) = '' END
"""
_REMARK = re.compile(r"#|\*|```|(?:notes?|sources?):|\(\d+ rows?(?: affected)?\)", re.IGNORECASE)


@dataclass(frozen=True)
class StrayRows:
    """The data is the first `limit` rows, or all, that meet every condition."""

    conditions: tuple[exp.Expr, ...] = ()
    limit: int | None = None
    notes: tuple[str, ...] = ()

    def removed_from(self, query: exp.Select) -> exp.Select:
        if self.conditions:
            query = query.where(*(condition.copy() for condition in self.conditions), copy=False)
        return query if self.limit is None else query.limit(self.limit, copy=False)


def may_be_stray(row: Sequence[str], layout: Layout) -> bool:
    """A cheap test that every stray row, or the blank row before it, passes."""
    return row[0] in _first_cells(layout) or not "".join(row).strip(SPACES)


def may_be_stray_sql(layout: Layout, first_type: str) -> exp.Expr:
    """`may_be_stray` over a table of raw text. A label among numbers fails its format."""
    row = function("concat", *map(cell, range(len(layout.names))))
    labels = _first_cells(layout) if first_type == "VARCHAR" else ()
    labelled = syntax.one_of(cell(0), labels)
    return in_scan_order(syntax.fill(_MAY_BE_STRAY, first=cell(0), row=row, labelled=labelled))


def _first_cells(layout: Layout) -> tuple[str, ...]:
    name = layout.header[0] if layout.header else None
    return _TOTALS if name is None else (*_TOTALS, name or "Total", f"\ufeff{name}")


def is_footnote(row: Sequence[str | None], *, after_blank: bool) -> bool:
    """Words alone on a line, set apart by a blank line or by the way they start."""
    filled = [field.strip() for field in row if field and field.strip()]
    if len(filled) != 1:
        return False
    return bool(_REMARK.match(filled[0]) or (after_blank and re.search(r"\w\W* \w", filled[0])))


def find_stray_rows(
    engine: Engine, cells: str, size: int, layout: Layout, footnotes: int
) -> StrayRows:
    """Search a table of raw text, whose last `footnotes` filled rows are known to be no data."""
    tests = {"empty row": _filled()}
    if layout.header and len(layout.header) > 1:
        line = layout.delimiter.join(filter(None, layout.header))
        joined = function("concat_ws", syntax.literal(layout.delimiter), _all_columns())
        # Files that were joined end to end keep their byte-order marks.
        unmarked = function("ltrim", joined, function("chr", syntax.literal(0xFEFF)))
        tests["repeated header"] = exp.NEQ(this=unmarked, expression=syntax.literal(line))
    flags = [syntax.named(test.copy(), f"t{n}") for n, test in enumerate(tests.values())]
    counts = [function("count_if", exp.Not(this=syntax.column(flag.alias))) for flag in flags]
    (failed,) = engine.fetch(
        syntax.select(counts, syntax.subquery(syntax.select(flags, cells), "t"))
    )
    found = {what: int(count) for what, count in zip(tests, failed, strict=True) if count}
    notes = [f"{counted(count, what)} skipped." for what, count in found.items()]
    data_rows = size - sum(found.values())

    last = syntax.select([exp.Star()], cells).offset(max(0, size - 10 * FOOTNOTE_LINES))
    tail = [[(field or "").strip(SPACES) for field in row] for row in engine.fetch(last)]
    filled = [row for row in tail if any(row)]
    dropped = max(footnotes, _padded_footnotes(tail))
    if dropped:
        notes.append(f"Notes under the table are skipped: {counted(dropped, 'line')}.")
    conditions = tuple(tests[what] for what in found)
    if len(filled) > dropped + 1:
        above = StrayRows(conditions, data_rows - dropped - 1)
        if _is_total(
            engine, above.removed_from(syntax.select([exp.Star()], cells)), filled[-dropped - 1]
        ):
            notes.append("The row of totals under the table is skipped.")
            dropped += 1
    return StrayRows(conditions, data_rows - dropped if dropped else None, tuple(notes))


def _padded_footnotes(tail: Sequence[Sequence[str]]) -> int:
    """How many rows after the last blank one are notes, as a spreadsheet saves them."""
    count = found = 0
    for row in reversed(tail):
        if not any(row):
            found = count
        elif len(row) > 1 and is_footnote(row, after_blank=len(row) > 2):
            count += 1
        else:
            return found
    return 0


def _is_total(engine: Engine, above: exp.Query, row: Sequence[str]) -> bool:
    """Whether a row is labelled as a total, alone of all rows, and adds up those above it."""
    # Both decimal marks are tried, since the columns have no types yet.
    stated = {i: field for i, field in enumerate(row) if re.fullmatch(r"-?[\d.,]*\d", field)}
    if row[0] not in _TOTALS or not stated:
        return False
    point = "sum(TRY_CAST(replace($x, ',', '') AS DOUBLE))"
    comma = "sum(TRY_CAST(replace(replace($x, '.', ''), ',', '.') AS DOUBLE))"
    sums = [syntax.fill(pattern, x=cell(i)) for i in stated for pattern in (point, comma)]
    labelled = function("count_if", syntax.equal(cell(0), syntax.literal(row[0])))
    ((others, *totals),) = engine.fetch(
        syntax.select([labelled, *sums], syntax.subquery(above, "t"))
    )
    claims = (
        text
        for field in stated.values()
        for text in (field.replace(",", ""), field.replace(".", "").replace(",", "."))
    )
    return not others and any(
        total and claim.count(".") < 2 and math.isclose(total, float(claim), rel_tol=1e-4)
        for total, claim in zip(totals, claims, strict=True)
    )


def _all_columns() -> exp.Expr:
    return exp.Var(this="*COLUMNS(*)")


def _filled() -> exp.Expr:
    text = function("trim", function("concat", _all_columns()))
    return exp.NEQ(this=text, expression=syntax.literal(""))
