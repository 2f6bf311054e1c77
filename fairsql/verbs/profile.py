"""The verb `profile`."""

import os

from fairsql.core.text import suggestion
from fairsql.engines.spark_scope import releasing
from fairsql.errors import OptionError
from fairsql.options.hints import JoinsOption, KeysOption
from fairsql.options.kinds import OneOrMore
from fairsql.options.verb_options import ProfileOptions
from fairsql.results.profiled import Profiled
from fairsql.sources.loading import load


@releasing()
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

    Each of the result's lists is computed when it is first read.

    Args:
        sources: Files, folders, databases or frames.
        keys: Identifiers that you know, as `{"people": "id"}`.
        joins: Joins that you know, as `(table, columns, ref_table, ref_columns)`.
        infer_joins: False to use only the given joins.
        min_overlap: The least share of a column's values that an inclusion must cover.
        dependents: Measure how well each column determines these, and no others.
    """
    options = ProfileOptions.parse(locals())
    hints, resources, wanted = options.hints, options.resources, options.dependents
    catalog = load(sources, resources)
    known = {name.lower(): name for table in catalog.tables.values() for name in table.column_names}
    for name in wanted:
        if name.lower() not in known:
            raise OptionError(
                f"No source has a column {name!r}. {suggestion(name, known.values())}"
            )
    result = Profiled(sources, catalog, hints, min_overlap, wanted)
    if hints.keys or hints.joins:
        # A mistake in a hint is reported by the call that made it.
        _ = result.joins
    return result
