"""The verb `profile`."""

import os
from collections.abc import Sequence

from fairsql.core.names import find_name
from fairsql.core.text import suggestion
from fairsql.discovery.discover import discover_relations
from fairsql.discovery.joins.foreign_keys import foreign_keys
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Join
from fairsql.errors import OptionError
from fairsql.options.hints import JoinsOption, KeysOption
from fairsql.options.job_file import Job
from fairsql.options.kinds import OneOrMore
from fairsql.options.verb_options import ProfileOptions
from fairsql.profiling.dependencies import Dependency, dependencies
from fairsql.profiling.inclusions import inclusions
from fairsql.profiling.keys import Inclusion
from fairsql.results.deferred import Deferred
from fairsql.results.discovered import Profiled
from fairsql.sources.catalog import Catalog, loaded_name
from fairsql.sources.loading import load
from fairsql.summaries.discovery_summary import profile_outline, profile_summary


def profile(
    sources: object,
    *,
    keys: KeysOption = None,
    joins: JoinsOption = None,
    infer_joins: bool = True,
    min_overlap: float = 0.5,
    dependents: OneOrMore | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Profiled:
    """Find the keys, inclusion dependencies, joins and approximate dependencies of some tables.

    The call finds the joins. Each of the other lists is computed when it is first read.

    Args:
        sources: Files, folders, databases or frames.
        keys: Identifiers that you know, as `{"people": "id"}`.
        joins: Joins that you know, as `(table, columns, ref_table, ref_columns)`.
        infer_joins: False to use only the given joins.
        min_overlap: The least share of a column's values that an inclusion must cover.
        dependents: Measure how well each column determines these, and no others.
    """
    options = ProfileOptions.parse(locals())
    catalog = load(sources, options.resources)
    with catalog.engine.scope():
        dependents = [_column(catalog, name) for name in options.dependents]
        index, relations = discover_relations(catalog, options.hints)
        found = foreign_keys(index, relations)
    outline = profile_outline(index, relations, found)
    lists = (
        Deferred(catalog.engine, ProfileIndex.candidate_keys, index, relations),
        Deferred(catalog.engine, _inclusions, index, found, min_overlap),
        Deferred(catalog.engine, _dependencies, index, dependents),
    )
    summary = Deferred(catalog.engine, profile_summary, outline, *lists)
    decided = [each.as_option() for each in found]
    job = Job.of(options, joins=decided, infer_joins=False)
    return Profiled(job, summary, outline, found, relations.doubts, *lists)


def _column(catalog: Catalog, typed: str) -> str:
    """It stands for that column in every table that has one."""
    tables = catalog.tables.values()
    name = loaded_name(typed, tables)
    if not any(find_name(name, table.column_names) for table in tables):
        known = (column for table in tables for column in table.column_names)
        raise OptionError(f"No source has a column {typed!r}. {suggestion(typed, known)}")
    return name


def _inclusions(index: ProfileIndex, joins: Sequence[Join], least: float) -> tuple[Inclusion, ...]:
    found = inclusions(index, least)
    found += [
        Inclusion(join.table, join.columns, join.ref_table, join.ref_columns, join.overlap)
        for join in joins
        if len(join.columns) > 1 and join.overlap >= least
    ]
    return tuple(sorted(found, key=lambda each: (-each.overlap, -index.distinct(each.key))))


def _dependencies(index: ProfileIndex, dependents: Sequence[str]) -> tuple[Dependency, ...]:
    return tuple(sorted(dependencies(index, dependents), key=lambda each: -each.coefficient))
