"""The verb `match`."""

import os

from fairsql.discovery.discover import discover_matches
from fairsql.discovery.target.wanted import read_target
from fairsql.engines.spark_scope import releasing
from fairsql.options.hints import MatchesOption
from fairsql.options.verb_options import MatchOptions
from fairsql.results.matched import Matched
from fairsql.sources.loading import load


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
    catalog = load(sources, options.resources)
    try:
        wanted = read_target(catalog, target)
        matching = discover_matches(catalog, wanted, options.hints)
    finally:
        catalog.engine.close()
    return Matched(matching, tuple(wanted.matched), {"sources": sources, "target": target})
