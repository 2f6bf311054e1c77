"""A score that is a sum of whole points, one term for each attribute that it reads."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.columns import Column

# The points that make a score of 1. Whole points add up alike on every engine.
POINTS = 1000


@dataclass(frozen=True)
class Term:
    """Points for each level of an attribute. The first are for a value that is in no level.

    Attributes:
        edges: For a number or a date, where each level but the last ends.
        sets: For a category, the values in each level.
    """

    column: Column
    points: tuple[int, ...]
    edges: tuple[object, ...] = ()
    sets: tuple[tuple[object, ...], ...] = ()

    def sql(self, value: exp.Expr) -> exp.Expr:
        tests = (
            [among(value, values) for values in self.sets]
            if self.sets
            else within(value, self.column, self.edges)
        )
        others, *points = map(syntax.literal, self.points)
        return syntax.case(zip(tests, points, strict=True), others)


@dataclass(frozen=True)
class Scorecard:
    start: int
    terms: tuple[Term, ...]

    def sql(self, value_of: Callable[[str], exp.Expr]) -> exp.Expr:
        total = syntax.literal(self.start)
        for term in self.terms:
            total = exp.Add(this=total, expression=term.sql(value_of(term.column.name)))
        return total


def among(value: exp.Expr, values: tuple[object, ...]) -> exp.Expr:
    """Whether it is one of the values, where None stands for a missing one."""
    listed = [each for each in values if each is not None]
    tests = [syntax.one_of(value.copy(), listed)] if listed else []
    return syntax.any_of(tests + [syntax.is_null(value.copy())] * (None in values))


def within(value: exp.Expr, column: Column, edges: tuple[object, ...]) -> list[exp.Expr]:
    """For a CASE, a test for each bin that the edges make."""
    return [*(value < constant(column, edge) for edge in edges), syntax.not_null(value.copy())]


def constant(column: Column, value: object) -> exp.Expr:
    plain = syntax.literal(value)
    # A FLOAT equals its edge only when both have its own, narrow type.
    return syntax.cast(plain, "FLOAT") if column.type == "FLOAT" else plain
