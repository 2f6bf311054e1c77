"""Stop where a looked-up value may be somebody else's than the target means."""

from collections.abc import Iterator, Sequence

from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.paths.join_graph import route
from fairsql.discovery.paths.routes import is_detour, telling_words, words_named
from fairsql.discovery.relations import turned
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser, reading_of
from fairsql.plan.model import Branch, ColumnSource


def check_owners(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    for branch in branches:
        read = {source.match for source in branch.column_sources}
        for source in branch.column_sources:
            own, name = source.match, source.attribute
            if own.given or own.role or not route(source.path):
                continue
            _check_absent_owner(chooser, source)
            if name not in chooser.schema.formulas.matched:
                continue
            for rival in (r for r in _optional_rows(chooser, source) if r.match not in read):
                ways = ((m.table, m.column, name) for m in (rival.match, own))
                raise stop(
                    f"{name!r} would be {own.table}.{own.column}, but {rival.match.table!r} has it "
                    f"too, in at most one row for each of {rival.path[-1].table!r}.",
                    ({"matches": [way]} for way in ways),
                )


def _check_absent_owner(chooser: SourceChooser, source: ColumnSource) -> None:
    """`client_sex` is not the agent's because `client_id` leads to no table."""
    name, taken = chooser.user_of(source.attribute), reading_of(source)
    if chooser.target[name].via or words_named(name, taken):
        return
    table, graph = source.table, chooser.graph
    said = telling_words([name]) - telling_words([source.match.column, table])
    joined = {c for join in graph.outgoing(table) for c in join.columns}
    for column in chooser.statistics[table]:
        is_spare = column not in joined and column not in graph.set_of[table].keys[table]
        if is_spare and column_name(column).marked and said & telling_words([column]):
            raise stop(
                f"{name!r} would follow {taken.lookups[0].describe()}, but its name suggests "
                f"{table}.{column}, which leads to no table. Add that table, or its join.",
                [chooser.with_via(name, taken.lookups[0].columns[0])],
            )


def _optional_rows(chooser: SourceChooser, source: ColumnSource) -> Iterator[ColumnSource]:
    """An application's `sex` may be that on its one form, and not that of its job's manager."""
    name, taken = source.attribute, reading_of(source)
    keys = {column for join in source.path for column in (*join.columns, *join.ref_columns)}
    for join in chooser.graph.lookups:
        if (
            not join.one_to_one
            or join.table in taken.tables
            or join.ref_table not in taken.tables[:-1]
        ):
            continue
        way = (*source.path[: taken.tables.index(join.ref_table)], turned(join))
        for match in chooser.by_table.get(join.table, ()):
            if match.attribute != name or match.score < source.match.score or match.column in keys:
                continue
            rival = ColumnSource(source.table, way, match)
            is_named = words_named(name, taken) > words_named(name, reading_of(rival))
            if not (is_named or is_detour(reading_of(rival), taken)):
                yield rival
