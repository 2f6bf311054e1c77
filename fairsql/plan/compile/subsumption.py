"""The paper's post-processing: drop each row that another row repeats with fewer NULLs."""

from collections.abc import Sequence

from sqlglot import exp

from fairsql.plan.compile.query_parts import Steps
from fairsql.sql import syntax


def without_subsumed(steps: Steps, source: str, columns: Sequence[str]) -> str:
    """Linear in the rows for each pattern of NULLs, where comparing all pairs is quadratic."""

    def own(name: str) -> exp.Expr:
        return syntax.column(name, source)

    flags = [syntax.named(syntax.is_null(own(name)), name) for name in columns]
    some_null = syntax.any_of(syntax.is_null(own(name)) for name in columns)
    patterns = steps.add(
        "patterns",
        syntax.select(flags, source).where(some_null, copy=False).distinct(copy=False),
        ["Each set of columns that some row leaves NULL."],
    )

    def blank(name: str) -> exp.Expr:
        return syntax.column(name, patterns)

    fits = syntax.all_of(syntax.any_of([blank(c), syntax.not_null(own(c))]) for c in columns)
    fuller = syntax.any_of(syntax.all_of([blank(c), syntax.not_null(own(c))]) for c in columns)
    blanked = [syntax.named(syntax.case([(blank(c), exp.Null())], own(c)), c) for c in columns]
    query = syntax.select(blanked, source)
    query.append("joins", exp.Join(this=syntax.table(patterns), on=syntax.all_of([fits, fuller])))
    subsumed = steps.add("subsumed", query, ["Each row, as it would look with more NULLs."])

    same = (exp.NullSafeEQ(this=own(c), expression=syntax.column(c, subsumed)) for c in columns)
    kept = syntax.select([exp.Star()], source)
    kept.append("joins", exp.Join(this=syntax.table(subsumed), kind="ANTI", on=syntax.all_of(same)))
    return steps.add("not subsumed", kept, ["Drop the rows that another row subsumes."])
