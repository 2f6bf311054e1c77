"""One way to write the values of a column that several files share.

Where `price` must stay text in one file, because it holds POA beside 1,275, its union with the
others is text too. Had they been read as numbers, 1,275 would appear in it as 1275 as well. And
where a table lists the codes 345.1 and 345.10, a column that refers to it must not make them one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fairsql.engines.engine import Engine
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.text.codes import is_code_name, is_quantity_name
from fairsql.sources.text.value_formats import WHOLE_REAL
from fairsql.sql import syntax

# Whether a text column lists codes once each, among them nearly all of some numbers, and whether
# any is spelled otherwise than its number prints.
_LISTS_THEM = """
SELECT (SELECT count($code) = count(DISTINCT $code) FROM $codes)
    AND count(code) >= 0.9 * count(*) AND bool_or(code <> CAST(number AS VARCHAR))
FROM (SELECT DISTINCT $number AS number FROM $numbers WHERE $number IS NOT NULL)
LEFT JOIN (SELECT $code AS code FROM $codes) ON TRY_CAST(code AS DOUBLE) = number
"""


def columns_to_keep_as_text(
    engine: Engine, tables: Sequence[Table]
) -> Iterator[tuple[Table, Source, list[str]]]:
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
            or (
                _may_refer(table, name)
                and any(_is_listed_in(engine, table, name, t) for t in tables)
            )
        ]
        if names:
            source = table.source if isinstance(table.source, Source) else Source(table.source)
            stated = source.types if isinstance(source.types, Mapping) else {}
            yield table, replace(source, types={**stated, **dict.fromkeys(names, "text")}), names


def _may_refer(table: Table, name: str) -> bool:
    # Whole numbers are compared as numbers by the join itself.
    form = table.parsers[name].format
    return (
        table.column(name).type == "DOUBLE"
        and form is not WHOLE_REAL
        and not is_quantity_name(name)
    )


def _is_listed_in(engine: Engine, table: Table, name: str, other: Table) -> bool:
    """Whether a column of fractions refers to codes that the other table holds as text."""
    if other is table:
        return False
    texts = (c.name for c in other.columns if c.type == "VARCHAR")
    related = (
        code
        for code in texts
        if code.lower() == name.lower()
        or (code in other.parsers and other.parsers[code].needs_all_values)
        or (code in other.nearly_numbers and is_code_name(code))
    )
    queries = (
        syntax.fill_query(
            _LISTS_THEM,
            number=syntax.column(name),
            numbers=syntax.table(table.name),
            code=syntax.column(code),
            codes=syntax.table(other.name),
        )
        for code in related
    )
    return any(engine.fetch(query)[0][0] for query in queries)
