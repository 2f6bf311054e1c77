"""Refuse a table that says two things about one entity, where only one row may stand for it."""

from collections.abc import Iterable

from fairsql.core.text import in_words
from fairsql.engines.engine import Engine
from fairsql.errors import JoinError
from fairsql.plan.model import Branch
from fairsql.sql import syntax


def check_repeats(engine: Engine, branches: Iterable[Branch]) -> None:
    """Rows that repeat a key are harmless if they agree on every column that the plan reads."""
    for member in (member for branch in branches for member in branch.members if member.repeats):
        key = [column.name for column in member.key]
        read = [s.path[0].columns if s.path else (s.match.column,) for s in member.column_sources]
        names = dict.fromkeys([*key, *(n for each in read for n in each if n in member.columns)])
        versions = syntax.select(map(syntax.column, names), member.table).distinct()
        versions = versions.where(*(syntax.not_null(syntax.column(name)) for name in key))
        repeated = syntax.select([syntax.count_rows()], syntax.subquery(versions, "versions"))
        repeated = repeated.group_by(*map(syntax.column, key)).having(syntax.count_rows() > 1)
        counting = syntax.select([syntax.count_rows()], syntax.subquery(repeated, "repeated"))
        ((keys,),) = engine.fetch(counting)
        if keys:
            raise JoinError(
                f"In {member.table!r}, {keys:,} values of {in_words(key)} have several rows that "
                "disagree, so there is no one row for each entity. Pass conflicts='keep' for a row "
                "per version, or give the join as a 'lookup' and aggregate that table's columns."
            )
