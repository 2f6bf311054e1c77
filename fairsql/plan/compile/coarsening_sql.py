"""Merges, bins and emptied attributes as SQL, with every decision a literal."""

from sqlglot import exp

from fairsql.plan.describe import merged_label
from fairsql.plan.interventions import Bin, Empty, Merge
from fairsql.sql import syntax
from fairsql.sql.columns import Column


def coarsened(column: Column, change: Merge | Bin | Empty | None) -> exp.Expr:
    def value() -> exp.Expr:
        return syntax.column(column.name)

    def among(values: tuple[object, ...]) -> exp.Expr:
        listed = [each for each in values if each is not None]
        tests = [syntax.one_of(value(), listed)] if listed else []
        return syntax.any_of([*tests, *([syntax.is_null(value())] if None in values else [])])

    def constant(each: object) -> exp.Expr:
        plain = syntax.literal(each)
        # A FLOAT equals its edge only when both have its own, narrow type.
        return syntax.cast(plain, "FLOAT") if column.type == "FLOAT" else plain

    match change:
        case None:
            return value()
        case Empty():
            return syntax.cast(exp.Null(), column.type)
        case Merge(_, sets):
            rest = value() if column.type == "VARCHAR" else syntax.cast(value(), "VARCHAR")
            return syntax.case(((among(s), syntax.literal(merged_label(s))) for s in sets), rest)
        case Bin(_, edges, medians):
            tests = [value() < constant(edge) for edge in edges]
            bins = zip([*tests, syntax.not_null(value())], map(constant, medians), strict=True)
            return syntax.cast(syntax.case(bins), column.type)
