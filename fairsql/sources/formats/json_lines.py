"""JSON Lines, or one JSON array, with an object for each row."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.read_calls import file_table, projection
from fairsql.sources.limits import check_columns
from fairsql.sources.text.column_parsers import Reading, settled
from fairsql.sources.text.column_rules import Rules, column_rules
from fairsql.sources.text.column_types import cell, survey
from fairsql.sources.text.reading_notes import reading_notes
from fairsql.sources.text.text_file import TextFile
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_FIELDS = """
SELECT key, kind, min([row, place])
FROM (
    SELECT unnest(json_keys(json)) AS key, unnest(json_type(json, '$.*')) AS kind,
        generate_subscripts(json_keys(json), 1) AS place, row
    FROM (SELECT json, row_number() OVER () AS row FROM $objects)
)
GROUP BY key, kind
ORDER BY 3
"""


def read_json(engine: DuckDBEngine, name: str, file: TextFile, source: Source) -> Table:
    start = "".join(file.start().split())
    if not start:
        raise SourceError(f"{file.origin} is empty. Export it again, or leave it out.")
    path, decoding = file.path, file.engine_options()
    readable = decoding is not None and "encoding" not in decoding and not file.has_mark()
    if not readable:
        path, decoding = file.copy_as_utf8(engine.folder / engine.scratch_name("json")), {}
    options = {"format": "array" if start[0] == "[" else "unstructured", **(decoding or {})}

    objects = file_table("read_json_objects", path, options)
    kinds = defaultdict(set)
    for key, kind, _ in engine.fetch(syntax.fill_query(_FIELDS, objects=objects)):
        kinds[key].add(kind)
    _check_keys(list(kinds), file.origin)
    columns = {"columns": dict.fromkeys(kinds, "VARCHAR"), "records": "true"}
    texts = file_table("read_json", path, {**columns, **options})
    values = (syntax.named(syntax.column(key), cell(i).name) for i, key in enumerate(kinds))
    cells = engine.materialise(syntax.select(values, texts.copy()), "cells")
    rules = [_narrowed(rules, kinds) for rules in column_rules(list(kinds), source)]
    readings = settled(survey(engine, syntax.table(cells), rules), ",", file.origin)
    engine.drop(cells)

    changed = {r.rules.name: r.value(syntax.column(r.rules.name)) for r in readings if _changes(r)}
    reader = projection(texts, changed)
    return Table(
        name,
        tuple(Column(reading.rules.name, reading.type) for reading in readings),
        engine.create(name, reader.copy()),
        reader=reader if readable else None,
        notes=tuple(reading_notes(readings)),
        source=source,
    )


def _narrowed(rules: Rules, kinds: Mapping[str, set[str]]) -> Rules:
    """JSON tells numbers from strings, so a field of strings can be dates but not numbers."""
    if rules.declared or not kinds[rules.name] <= {"VARCHAR", "NULL"}:
        return rules
    return replace(rules, candidates=tuple(s for s in rules.candidates if s.kind == "date"))


def _changes(reading: Reading) -> bool:
    return not isinstance(reading.value(exp.Null()), exp.Null)


def _check_keys(keys: Sequence[str], origin: str) -> None:
    check_columns(len(keys), origin)
    if not keys:
        raise SourceError(f'{origin} holds no rows. Write an object a line, as in {{"age": 30}}.')
    if not all(keys) or len({key.lower() for key in keys}) < len(keys):
        raise SourceError(f"{origin} has keys that are blank or differ only in case. Rename them.")
