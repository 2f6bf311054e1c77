"""A table with its lookups left-joined, each as it is first needed."""

from collections.abc import Iterable

from sqlglot import exp

from fairsql.discovery.relations import IndirectJoin, Path
from fairsql.profiling.keys import comparable
from fairsql.sql import syntax


class Joined:
    def __init__(self, table: str, *, qualify: bool = True) -> None:
        """`qualify` may be False where nothing will be joined, for plainer SQL."""
        self._table = table
        self._qualify = qualify
        self._names = syntax.Names([table])
        self._aliases: dict[Path, str] = {(): table}
        self._joins: list[exp.Join] = []

    def column(self, path: Path, name: str) -> exp.Expr:
        """A column of the table at which `path` ends."""
        return syntax.column(name, self._alias(path) if self._qualify else None)

    def foreign_key(self, path: Path) -> list[exp.Expr]:
        """The referring side of the path's last join, which need not be made to read it."""
        before, join = path[:-1], path[-1]
        key_joins = join.key_joins if isinstance(join, IndirectJoin) else [None] * len(join.columns)
        return [
            comparable(self.column((*before, key_join) if key_join else before, name), form)
            for name, key_join, form in zip(join.columns, key_joins, join.forms, strict=True)
        ]

    def select(self, values: Iterable[exp.Expr], source: str | None = None) -> exp.Select:
        """With the joins made so far. `source` names a step that stands in for the table."""
        query = syntax.select(values, syntax.table(source or self._table, self._table))
        query.set("joins", self._joins)
        return query

    def _alias(self, path: Path) -> str:
        for length in range(1, len(path) + 1):
            if path[:length] not in self._aliases:
                self._join(path[:length])
        return self._aliases[path]

    def _join(self, path: Path) -> None:
        join = path[-1]
        referring = self.foreign_key(path)
        alias = self._aliases[path] = self._names.new(join.ref_table)
        pairs = zip(referring, join.ref_columns, join.forms, strict=True)
        on = (syntax.equal(own, comparable(syntax.column(c, alias), f)) for own, c, f in pairs)
        table: exp.Expr = syntax.table(join.ref_table, alias)
        if join.ref_copies:
            table = syntax.subquery(syntax.select([exp.Star()], join.ref_table).distinct(), alias)
        self._joins.append(exp.Join(this=table, side="LEFT", on=syntax.all_of(on)))
