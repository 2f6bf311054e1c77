"""Run a plan's joins all at once or, where memory is short, a few at a time."""

from collections.abc import Callable

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.errors import LimitError
from fairsql.sql import syntax

# The engine spills one large join well, but runs out of memory with many in one pipeline.
_UNIONS_WHEN_SHORT = 3


def materialise_joined(
    engine: Engine, query: exp.Query, in_stages: Callable[[int], exp.Query], purpose: str
) -> str:
    """`in_stages` gives the same query with at most so many unions merged in each step."""
    try:
        return engine.materialise(query, purpose, in_order=False)
    except LimitError:
        staged = in_stages(_UNIONS_WHEN_SHORT)
    tables = []
    for done, step in enumerate(staged.ctes[:-1]):
        if step.this.find(exp.Join):
            before = ((each.alias, each.this.copy()) for each in staged.ctes[:done])
            rows = syntax.with_steps(before, step.this.copy())
            tables.append(engine.materialise(rows, "stage", in_order=False))
            step.set("this", syntax.select([exp.Star()], tables[-1]))
    table = engine.materialise(staged, purpose, in_order=False)
    for stage in tables:
        engine.drop(stage)
    return table
