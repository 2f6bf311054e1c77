"""The columns that a job reads, where it says enough for that to be known before they are seen."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.discovery.matches.table_evidence import are_alike
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.target.expression_columns import folded_name
from fairsql.options.hints import Hints
from fairsql.options.target import lists_attributes, parse_target
from fairsql.sources.source_format import ColumnChoice, NeededColumns, every_column
from fairsql.sql import syntax


def needed_columns(
    target: object,
    hints: Hints,
    attributes: Iterable[str] = (),
    conditions: Iterable[str] = (),
    *,
    with_ids: bool = False,
) -> NeededColumns:
    """Every column, unless no join and no match is left to infer.

    Args:
        attributes: Those that the job gathers besides the target's and the required ones.
        conditions: SQL over attributes, which are gathered too.
        with_ids: The job looks for ids that it was not told of.
    """
    if hints.infer_joins or not lists_attributes(target):
        return every_column
    wanted = parse_target(target)
    texts = [each.expression for each in wanted.values() if each.expression]
    try:
        formulas = _parsed([*texts, *([hints.as_of] if hints.as_of else [])])
        gathering, filters = _parsed(conditions), _parsed(hints.where.values())
    except (sqlglot.errors.SqlglotError, RecursionError):
        return every_column  # A later stage says what is wrong.
    plain = [name for name, each in wanted.items() if not each.expression]
    others = (*attributes, *hints.require, *_bare_names(gathering))
    plain += (name for name in others if not find_name(name, wanted))
    matched = {match.attribute for match in hints.matches}
    if not all(find_name(name, matched) for name in plain):
        return every_column
    trees = (*formulas, *gathering, *filters)
    said = [name.name for tree in trees for name in tree.find_all(exp.Identifier)]
    said += filter(
        None, (hints.as_of, *hints.event_time.values(), *(a.via for a in wanted.values()))
    )
    sought = (name for name in _bare_names(formulas) if not find_name(name, [*wanted, *plain]))
    return _Needed(hints, set(map(folded_name, said)), set(map(folded_name, sought)), with_ids)


def _parsed(texts: Iterable[str]) -> list[exp.Expr]:
    return [sqlglot.parse_one(text, dialect=syntax.DIALECT) for text in texts]


def _bare_names(trees: Iterable[exp.Expr]) -> list[str]:
    return [each.name for tree in trees for each in tree.find_all(exp.Column) if not each.table]


@dataclass(frozen=True)
class _Needed:
    """`said` are all the names in the job's SQL, and `sought` those of columns of any table."""

    hints: Hints
    said: Collection[str]
    sought: Collection[str]
    with_ids: bool

    def __call__(self, table: ColumnChoice) -> Collection[str] | None:
        hints = self.hints

        def is_it(typed: str) -> bool:
            return find_name(typed, [table.name]) is not None

        keys = [c for name, key in hints.keys.items() if is_it(name) for c in key]
        keys += (c for join in hints.joins if is_it(join.ref_table) for c in join.ref_columns)
        given = [match.column for match in hints.matches if is_it(match.table)]
        given += (c for join in hints.joins if is_it(join.table) for c in join.columns)
        named = [find_name(name, table.columns) for name in (*keys, *given)]
        must_find_time = hints.as_of is not None and not any(map(is_it, hints.event_time))
        if not all(named) or must_find_time or self._may_rename(table):
            return None
        must_find_ids = self.with_ids or not (keys or table.primary_key)
        return [
            column
            for column in table.columns
            if column in named
            or column in table.primary_key
            or folded_name(column) in self.said
            or (must_find_ids and column_name(column).marked)
        ]

    def _may_rename(self, table: ColumnChoice) -> bool:
        """An expression's `sex` may be `gender` in a like table, as only all columns can show."""
        if not self.sought:
            return False

        def held(columns: Collection[str]) -> set[str]:
            return set(map(folded_name, columns)).intersection(self.sought)

        own = held(table.columns)
        return any(
            other is None or (held(other) != own and are_alike(table.columns, other))
            for other in table.every_table
        )
