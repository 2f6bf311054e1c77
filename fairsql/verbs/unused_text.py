"""Plan a job without the long text that it seems not to use, or else with all of it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVarTuple

from fairsql.discovery.discover import Schema
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.names.name_similarity import NameRelation, compare_names
from fairsql.discovery.target.expression_columns import folded_name
from fairsql.errors import FairSQLError
from fairsql.options.hints import Hints
from fairsql.options.target import lists_attributes, parse_target
from fairsql.plan.decisions import columns_to_save
from fairsql.plan.model import Plan
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog, Table
from fairsql.sources.long_text import LONG_BYTES, hides_shared_text, none_skipped

_More = TypeVarTuple("_More")


def seems_unused(
    target: object, hints: Hints, besides: Iterable[str] = ()
) -> Callable[[str], bool]:
    """Whether a column's name is unlike all that the job says. `besides` are names or SQL."""
    if not lists_attributes(target):
        return none_skipped
    said = [*besides, *hints.require]

    def is_unused(column: str) -> bool:
        wanted = parse_target(target)
        names = [*said, *wanted, *(alias for each in wanted.values() for alias in each.aliases)]
        texts = [*said, *hints.where.values(), *(each.column for each in hints.matches)]
        texts += (each.expression for each in wanted.values() if each.expression)
        return not (
            column_name(column).marked
            or any(folded_name(column) in folded_name(text) for text in texts)
            or any(
                compare_names(column, n).relation.rank < NameRelation.UNRELATED.rank for n in names
            )
        )

    return is_unused


@contextmanager
def planned(
    load: Callable[[Callable[[str], bool]], Catalog],
    may_skip: Callable[[str], bool],
    plan_over: Callable[[Catalog], tuple[Schema, Plan, *_More]],
    hints: Hints,
) -> Iterator[tuple[Catalog, Schema, Plan, *_More]]:
    """The catalog, within its engine's scope, and what `plan_over` makes of it."""
    catalog = load(may_skip)
    if any(table.skipped for table in catalog.tables.values()):
        found = None
        # An error is only to be believed of the whole sources.
        with suppress(FairSQLError):
            found = plan_over(catalog)
        if found and not _misses_text(catalog, found[0], found[1], hints):
            with catalog.engine.scope():
                yield catalog, *found
            return
        catalog.engine.close()
        catalog = load(none_skipped)
    with catalog.engine.scope():
        yield catalog, *plan_over(catalog)


def _misses_text(catalog: Catalog, schema: Schema, plan: Plan, hints: Hints) -> bool:
    """Whether the plan reads a skipped column, or might have if its values had been seen."""
    read = columns_to_save(catalog, schema, [plan], hints, is_decided=False)
    for match in (*schema.matches, *schema.matching.doubtful):
        read.setdefault(match.table, set()).add(match.column)
    for member in plan.members:
        if not member.key and not member.identity:
            read[member.table].update(member.columns)
    tables, statistics = catalog.tables.values(), catalog_statistics(catalog)
    whole = {name.lower() for t in tables for name in t.column_names if name not in t.skipped}

    def is_prose(table: str, column: str) -> bool:
        ends = statistics[table][column].minimum, statistics[table][column].maximum
        is_long = column in catalog.engine.long_text.get(table, ())
        return is_long or any(len(end or "") > LONG_BYTES // 2 for end in ends)

    prose = {match.attribute for match in schema.matches if is_prose(match.table, match.column)}

    def is_missed(table: Table) -> bool:
        filled = {match.attribute for match in schema.matches if match.table == table.name}
        return not prose <= filled or any(
            name in read.get(table.name, ()) or name.lower() in whole for name in table.skipped
        )

    missed = any(is_missed(table) for table in tables if table.skipped)
    return missed or hides_shared_text(catalog.engine, tables)
