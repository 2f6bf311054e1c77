"""The paper's post-processing: drop each row that another row repeats with fewer NULLs."""

from collections.abc import Iterable, Sequence
from functools import reduce

from sqlglot import exp

from fairsql.plan.compile.query_parts import Steps
from fairsql.plan.model import ColumnSets
from fairsql.sql import syntax
from fairsql.sql.syntax import column

_BIT = """
CASE WHEN $value IS NULL THEN 0 ELSE CAST(1 AS BIGINT) << CAST(abs($hash % 63) AS INTEGER) END
"""
_SUSPECTS = """
SELECT DISTINCT sought.id, other.id AS other_id FROM $sought AS sought JOIN $listed AS other
ON sought.key = other.key AND (sought.bits & other.bits) = sought.bits
"""


def without_subsumed(
    steps: Steps, source: str, columns: Sequence[str], sets: ColumnSets = ()
) -> str:
    """The `sets` change no row. They save time where NULLs come in many patterns."""
    subsumed = (
        _by_sets(steps, source, columns, sets) if sets else _by_patterns(steps, source, columns)
    )
    same = (_same(column(c, source), column(c, subsumed)) for c in columns)
    kept = syntax.select([exp.Star()], source)
    kept.append("joins", _join(syntax.table(subsumed), same, "ANTI"))
    return steps.add("not subsumed", kept, ["Drop the rows that another row subsumes."])


def _by_patterns(steps: Steps, source: str, columns: Sequence[str]) -> str:
    """Linear in the rows for each pattern of NULLs, where comparing all pairs is quadratic."""

    def own(name: str) -> exp.Expr:
        return column(name, source)

    flags = [syntax.named(syntax.is_null(own(name)), name) for name in columns]
    some_null = syntax.any_of(syntax.is_null(own(name)) for name in columns)
    patterns = steps.add(
        "patterns",
        syntax.select(flags, source).where(some_null, copy=False).distinct(copy=False),
        ["Each set of columns that some row leaves NULL."],
    )

    def blank(name: str) -> exp.Expr:
        return column(name, patterns)

    fits = syntax.all_of(syntax.any_of([blank(c), syntax.not_null(own(c))]) for c in columns)
    fuller = syntax.any_of(syntax.all_of([blank(c), syntax.not_null(own(c))]) for c in columns)
    blanked = [syntax.named(syntax.case([(blank(c), exp.Null())], own(c)), c) for c in columns]
    query = syntax.select(blanked, source)
    query.append("joins", _join(syntax.table(patterns), [fits, fuller]))
    return steps.add("subsumed", query, ["Each row, as it would look with more NULLs."])


def _by_sets(steps: Steps, source: str, columns: Sequence[str], sets: ColumnSets) -> str:
    """Hashes only pick the pairs of rows to compare, so a collision costs time and nothing else."""
    row_id, row_bits = map(syntax.Names(columns).new, ("row id", "row bits"))
    telling = dict.fromkeys(name for each in sets for name in each)
    bits: list[exp.Expr] = [
        exp.paren(syntax.fill(_BIT, value=column(name), hash=_hash(place, [name])), copy=False)
        for place, name in enumerate(telling)
    ]
    values = [
        *map(column, columns),
        syntax.named(_hash(0, columns), row_id),
        syntax.named(reduce(lambda a, b: exp.BitwiseOr(this=a, expression=b), bits), row_bits),
    ]
    different = steps.add(
        "different",
        syntax.select(values, source).distinct(copy=False),
        ["Each row once, with a bit set for each value. A row that subsumes it has those bits."],
    )

    def keyed(key: exp.Expr) -> exp.Select:
        values = {"id": column(row_id), "bits": column(row_bits), "key": key}
        return syntax.select(map(syntax.named, values.values(), values), different)

    def keys() -> list[tuple[exp.Expr, exp.Expr]]:
        filled = (syntax.all_of(syntax.not_null(column(name)) for name in each) for each in sets)
        return list(zip(filled, map(_hash, range(len(sets)), sets), strict=True))

    # The filter also leads the engine to hash this side of the join, which is far the smaller.
    some_null = syntax.any_of(syntax.is_null(column(name)) for name in columns)
    sought = steps.add(
        "sought",
        keyed(syntax.case(keys(), syntax.literal(0))).where(some_null, copy=False),
        ["Each row with a NULL, under its values in the first of these sets that it fills."],
    )
    every = exp.Array(expressions=[*(syntax.case([key]) for key in keys()), syntax.literal(0)])
    listed = steps.add(
        "listed", keyed(exp.Explode(this=every)), ["Each row under every set that it fills."]
    )
    suspects = steps.add(
        "suspects",
        syntax.fill_query(_SUSPECTS, sought=syntax.table(sought), listed=syntax.table(listed)),
        ["The pairs of rows in which the second might subsume the first."],
    )
    return steps.add(
        "subsumed",
        _confirmed(suspects, different, row_id, columns),
        ["The rows whose every value is in a row that has more."],
    )


def _confirmed(suspects: str, rows: str, row_id: str, columns: Sequence[str]) -> exp.Select:
    own, other = ({name: column(name, side) for name in columns} for side in ("own", "other"))

    def lacks(name: str) -> exp.Expr:
        return syntax.is_null(own[name].copy())

    agrees = (syntax.any_of([lacks(c), _same(own[c].copy(), other[c].copy())]) for c in columns)
    fuller = (syntax.all_of([lacks(c), syntax.not_null(other[c].copy())]) for c in columns)
    query = syntax.select((value.copy() for value in own.values()), suspects)
    for side, key in (("own", "id"), ("other", "other_id")):
        found = syntax.equal(column(row_id, side), column(key, suspects))
        query.append("joins", _join(syntax.table(rows, side), [found]))
    return query.where(*agrees, syntax.any_of(fuller), copy=False).distinct(copy=False)


def _hash(salt: int, names: Iterable[str]) -> exp.Expr:
    return syntax.function("hash", syntax.literal(salt), *map(column, names))


def _same(one: exp.Expr, other: exp.Expr) -> exp.Expr:
    return exp.NullSafeEQ(this=one, expression=other)


def _join(table: exp.Table, conditions: Iterable[exp.Expr], kind: str | None = None) -> exp.Join:
    return exp.Join(this=table, kind=kind, on=syntax.all_of(conditions))
