"""The verb `match`."""

import os
from contextlib import closing

from fairsql.discovery.discover import discover_matches
from fairsql.discovery.target.wanted import read_target
from fairsql.options.hints import MatchesOption
from fairsql.options.job_file import Job
from fairsql.options.verb_options import MatchOptions
from fairsql.results.discovered import Matched
from fairsql.sources.loading import load
from fairsql.summaries.discovery_summary import match_summary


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
    with closing(catalog.engine):
        wanted = read_target(catalog, target)
        matching = discover_matches(catalog, wanted, options.hints)
    decided = [(each.table, each.column, each.attribute) for each in matching.accepted]
    summary = match_summary(catalog, matching, list(wanted.matched))
    job = Job.of(options, matches=decided)
    return Matched(job, summary, matching.accepted, matching.runners_up, matching.doubtful)
