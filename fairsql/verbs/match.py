"""The verb `match`."""

import os

from fairsql.discovery.example import example_target
from fairsql.discovery.joins.infer_relations import infer_relations
from fairsql.discovery.matches.match_columns import match_columns
from fairsql.discovery.matches.roles import referring_columns
from fairsql.engines.spark_scope import releasing
from fairsql.options.hints import MatchesOption
from fairsql.options.target import lists_attributes, parse_target
from fairsql.options.verb_options import MatchOptions
from fairsql.profiling.statistics import column_statistics
from fairsql.results.matched import Matched
from fairsql.sources.loading import load, load_example


@releasing()
def match(
    sources: object,
    target: object,
    *,
    matches: MatchesOption = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Matched:
    """Find the source columns that hold each attribute of the target.

    An attribute that has no column is listed in the result's `unmatched`. One that has an
    expression is skipped.

    Args:
        sources: Files, folders, databases or frames.
        target: A list of names, a dict of attributes, or an example table whose rows help.
        matches: Matches that you know, as `(table, column, attribute)`. They replace inference for
            the attributes that they name.
    """
    options = MatchOptions.parse(locals())
    hints = options.hints
    attributes = parse_target(target) if lists_attributes(target) else {}
    catalog = load(sources, options.resources)
    try:
        example = None if attributes else load_example(catalog, target)
        attributes = attributes if example is None else example_target(example)
        plain = {name: each for name, each in attributes.items() if each.expression is None}
        statistics = column_statistics(catalog.engine, [*catalog.tables.values()])
        roles = referring_columns(infer_relations(catalog, statistics, hints).lookups)
        matching = match_columns(
            catalog, statistics, plain, given=hints.matches, example=example, roles=roles
        )
    finally:
        catalog.engine.close()
    return Matched(matching, tuple(plain), {"sources": sources, "target": target})
