"""Keep a WITH clause short enough for DuckDB, which nests each step inside the one before."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.script import Step

# DuckDB stops at a depth of 1,000, and the steps' own expressions need some of that.
_MOST_STEPS = 300
# A small step is written out at each use. These keep the text, and the work, in proportion.
_MOST_USES, _MOST_TABLES = 3, 8


def with_few_steps(steps: Sequence[Step], final: exp.Query) -> list[Step]:
    """Where there are too many, the small ones become subqueries of those that read them.

    Their comments go with them. The steps' trees are then used up.
    """
    if len(steps) <= _MOST_STEPS:
        return list(steps)
    uses = Counter(table.name for step in steps for table in _tables(step.query))
    needed = {table.name for table in _tables(final)}
    # The busiest steps stay, but only so many: there may be a busy one for each file.
    busiest = sorted((uses[step.name] for step in steps), reverse=True)
    most_uses = max(_MOST_USES, busiest[_MOST_STEPS // 2])
    inlined: dict[str, Step] = {}
    # How many tables lie behind each step.
    sizes: dict[str, int] = {}
    kept = []
    for step in steps:
        comments, size = list(step.comments), 0
        for table in list(_tables(step.query)):
            size += sizes.get(table.name, 1)
            if small := inlined.get(table.name):
                uses[small.name] -= 1
                query = small.query.copy() if uses[small.name] else small.query
                table.replace(syntax.subquery(query, table.alias_or_name))
                comments += small.comments
                inlined[small.name] = replace(small, comments=())
        sizes[step.name] = size
        whole = replace(step, comments=tuple(comments))
        is_small = size <= _MOST_TABLES and 0 < uses[step.name] <= most_uses
        if is_small and not step.materialised and step.name not in needed:
            inlined[step.name] = whole
        else:
            kept.append(whole)
    return kept


def as_one_query(steps: Sequence[Step], final: exp.Query) -> exp.Query:
    """`final`, with the steps in its WITH clause."""
    # As one more step it takes in the small ones too: a check may read one for each file.
    *kept, _ = with_few_steps([*steps, Step("", final, ())], exp.Select())
    return syntax.with_steps(((step.name, step.query) for step in kept), final)


def _tables(query: exp.Query) -> Iterator[exp.Table]:
    """Those that it reads by their name alone."""
    tables = query.find_all(exp.Table, bfs=False)
    return (table for table in tables if isinstance(table.this, exp.Identifier) and not table.db)
