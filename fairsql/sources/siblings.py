"""One way to write the values of a column that several files share.

Where `price` must stay text in one file, because it holds POA beside 1,275, its union with the
others is text too. Had they been read as numbers, 1,275 would appear in it as 1275 as well.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fairsql.options.source import Source
from fairsql.sources.catalog import Table


def columns_to_keep_as_text(tables: Sequence[Table]) -> Iterator[tuple[Table, Source, list[str]]]:
    """Tables to read again, each with its new options and the columns that they concern."""
    worded = defaultdict(list)
    for table in tables:
        for name in table.nearly_numbers:
            worded[name].append(set(table.column_names))
    for table in tables:
        # One shared name could be chance. A second suggests that the tables hold the same things.
        names = [
            name
            for name in table.reformatted
            if any(len(other.intersection(table.column_names)) > 1 for other in worded[name])
        ]
        if names:
            source = table.source if isinstance(table.source, Source) else Source(table.source)
            stated = source.types if isinstance(source.types, Mapping) else {}
            yield table, replace(source, types={**stated, **dict.fromkeys(names, "text")}), names
