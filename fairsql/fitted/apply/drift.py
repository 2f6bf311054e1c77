"""The figures that a plan keeps of its training rows, and how new rows differ from them."""

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from sqlglot import exp

from fairsql.core.masking import MIN_PEOPLE
from fairsql.core.summary import Summary
from fairsql.fitted.apply.applying import Run
from fairsql.fitted.saved_plan import SavedAttribute, SavedJoin, SavedPlan
from fairsql.fitted.vetting import sql_text, value_tree
from fairsql.profiling.domains import MOST_VALUES
from fairsql.sql import syntax

# A share has changed if it moved by this much, and by more than chance would move it.
_LARGE_CHANGE, _STANDARD_ERRORS = 0.1, 3
_VALUES_NAMED = 5
# A column with a new value in nearly every row is no category, however few its rows are.
_MOST_SINGLES = 20
_COLUMNS_PER_QUERY = 200

_DIGEST = "substr(md5($value), 1, 12)"
_VALUES = "SELECT $x AS v, count(*) AS n FROM $table WHERE $x IS NOT NULL GROUP BY $x"
# The test reads n so that the engine makes it once for each value, not for each row.
_UNSEEN = """
SELECT $number, CASE WHEN n >= $least THEN v END AS named, count(*), CAST(sum(n) AS BIGINT)
FROM $counted WHERE CASE WHEN n > 0 THEN NOT $seen END GROUP BY 2
"""


def with_training_figures(plan: SavedPlan, run: Run) -> SavedPlan:
    attributes = run.sql.attributes
    filled, categories, ranges = _filled(run, attributes), _categories(run), _ranges(run)
    measured = {
        each.name: replace(
            each,
            missing=round(1 - filled[each.name] / run.rows, 4) if run.rows else None,
            categories=categories.get(each.name),
            range=ranges.get(each.name),
        )
        for each in attributes
    }
    return replace(
        plan,
        attributes=tuple(measured.get(each.name, each) for each in plan.attributes),
        joins=tuple(_joined(run, join) for join in plan.joins),
        training_rows=run.rows,
    )


def differences(run: Run) -> Summary:
    """Counts only. A value is named only if enough people have it."""
    plan, read = run.sql.plan, run.sql.batch.columns
    filled = _filled(run, run.sql.attributes)
    missing = [
        {"attribute": a.name}
        | _shares(
            a.missing, plan.training_rows, _rate(run.rows - filled[a.name], run.rows), run.rows
        )
        for a in run.sql.attributes
    ]
    joins = []
    for old in (join for join in plan.joins if join.table in read and join.ref_table in read):
        new = _joined(run, old)
        ends = {"table": old.table, "columns": list(old.columns), "ref_table": old.ref_table}
        shares = _shares(old.rate, old.rows, new.rate, new.rows)
        joins.append({**ends, "ref_columns": list(old.ref_columns), **shares})
    return {
        "unseen": list(_unseen(run)),
        "out_of_range": list(_out_of_range(run)),
        "missing": missing,
        "joins": joins,
    }


def _rate(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def _shares(old: float | None, old_rows: int, new: float | None, new_rows: int) -> dict[str, Any]:
    is_changed = False
    if old is not None and new is not None and old_rows:
        pooled = (old * old_rows + new * new_rows) / (old_rows + new_rows)
        error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / old_rows + 1 / new_rows))
        is_changed = round(abs(new - old), 4) >= max(_LARGE_CHANGE, _STANDARD_ERRORS * error)
    return {"training": old, "now": new, "changed": is_changed}


def _totals(run: Run, totals: Iterable[exp.Expr]) -> list[Any]:
    listed, step = list(totals), _COLUMNS_PER_QUERY
    queries = (syntax.select(listed[n : n + step], run.table) for n in range(0, len(listed), step))
    return [value for query in queries for value in run.engine.fetch(query)[0]]


def _filled(run: Run, attributes: Sequence[SavedAttribute]) -> dict[str, int]:
    names = [each.name for each in attributes]
    counts = _totals(run, (exp.Count(this=syntax.column(name)) for name in names))
    return dict(zip(names, counts, strict=True))


def _joined(run: Run, join: SavedJoin) -> SavedJoin:
    ((rows, partners),) = run.engine.fetch(run.sql.query(join.sql))
    return replace(join, rows=rows, rate=_rate(partners, rows))


def _counted(run: Run, name: str) -> exp.Subquery:
    values = syntax.fill_query(_VALUES, x=syntax.column(name), table=syntax.table(run.table))
    return syntax.subquery(values, "counted")


def _categories(run: Run) -> dict[str, tuple[str, ...]]:
    columns = run.engine.describe(syntax.select([exp.Star()], run.table))
    output = {each.name for each in run.sql.attributes}
    # A training table may still have its source's ENUM.
    texts = [c.name for c in columns if c.name in output and c.kind == "text" and c.type != "UUID"]
    # Fingerprints spare the engine a copy of each long text.
    value = "CASE WHEN $x IS NOT NULL THEN hash($x) END" if run.engine.long_text else "$x"
    patterns = f"count(DISTINCT {value})", "count($x)"
    counts = _totals(run, (syntax.fill(p, x=syntax.column(n)) for n in texts for p in patterns))
    names = [
        name
        for name, distinct, filled in zip(texts, counts[::2], counts[1::2], strict=True)
        if 0 < distinct <= MOST_VALUES and not distinct == filled > _MOST_SINGLES
    ]
    digest = syntax.fill(_DIGEST, value=syntax.cast(syntax.column("v"), "VARCHAR"))
    queries = (
        syntax.select([syntax.literal(number), digest.copy()], _counted(run, name))
        for number, name in enumerate(names)
    )
    digests: dict[str, list[str]] = {name: [] for name in names}
    for number, value in sorted(run.engine.fetch_many(queries)):
        digests[names[number]].append(value)
    return {name: tuple(values) for name, values in digests.items()}


def _unseen(run: Run) -> Iterator[Summary]:
    attributes = [each for each in run.sql.attributes if each.categories is not None]
    digest = syntax.fill(_DIGEST, value=syntax.column("v"))
    queries = (
        syntax.fill_query(
            _UNSEEN,
            number=syntax.literal(number),
            least=syntax.literal(run.rows + 1 if each.shared else MIN_PEOPLE),
            counted=_counted(run, each.name),
            seen=syntax.one_of(digest.copy(), each.categories or ()),
        )
        for number, each in enumerate(attributes)
    )
    found = list(run.engine.fetch_many(queries))
    for number, attribute in enumerate(attributes):
        if own := [row[1:] for row in found if row[0] == number]:
            named = sorted((-rows, value) for value, _, rows in own if value is not None)
            yield {
                "attribute": attribute.name,
                "values": sum(values for _, values, _ in own),
                "rows": sum(rows for _, _, rows in own),
                "common": {value: -rows for rows, value in named[:_VALUES_NAMED]},
            }


def _ranges(run: Run) -> dict[str, tuple[str, ...]]:
    columns = list(map(syntax.column, run.unbinned.values()))
    ends = _totals(run, (end(this=c.copy()) for c in columns for end in (exp.Min, exp.Max)))
    return {
        name: tuple(sql_text(syntax.literal(end)) for end in _rounded_outward(low, high))
        for name, low, high in zip(run.unbinned, ends[::2], ends[1::2], strict=True)
        if low is not None
    }


def _rounded_outward(low: Any, high: Any) -> tuple[object, object]:
    """The least and greatest values are two people's, so only round values past them are kept.

    >>> _rounded_outward(18_312.5, 97_204.0)
    (18000.0, 98000.0)
    """
    if isinstance(low, datetime.date):
        year, month = divmod(high.year * 12 + high.month, 12)
        after = datetime.date(year, month + 1, 1) if year <= datetime.MAXYEAR else datetime.date.max
        return datetime.date(low.year, low.month, 1), after
    least, most = Decimal(str(low)), Decimal(str(high))
    finite = [
        end for end in (most - least if least != most else most, least, most) if end.is_finite()
    ]
    unit = Decimal(1).scaleb(finite[0].adjusted() - 1 if finite else 0)

    def rounded(end: Decimal, way: str) -> object:
        whole = (end / unit).to_integral_value(way) * unit
        return whole if whole.is_finite() and not isinstance(low, float) else float(whole)

    return rounded(least, ROUND_FLOOR), rounded(most, ROUND_CEILING)


def _out_of_range(run: Run) -> Iterator[Summary]:
    attributes = [each for each in run.sql.attributes if each.range]
    counts = _totals(
        run,
        (
            syntax.fill(
                f"count(CASE WHEN $value {sign} $end THEN 1 END)",
                value=syntax.column(run.unbinned[each.name]),
                end=value_tree(end),
            )
            for each in attributes
            for sign, end in zip("<>", each.range or (), strict=True)
        ),
    )
    for attribute, below, above in zip(attributes, counts[::2], counts[1::2], strict=True):
        if below or above:
            yield {"attribute": attribute.name, "below": below, "above": above}
