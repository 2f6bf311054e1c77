"""JSON Lines, or one JSON array, with an object for each row."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from fairsql.core.names import repeated_names
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.limits import check_columns
from fairsql.sources.read_calls import file_table, projection
from fairsql.sources.source_format import OneTableFormat, name_parts
from fairsql.sources.text.column_parsers import check_settled, parser_notes, settled
from fairsql.sources.text.column_rules import ColumnRules, column_rules
from fairsql.sources.text.column_types import cell, infer_parsers
from fairsql.sources.text.text_file import TextFile, is_blank
from fairsql.sql import syntax

# An array of objects, or an object on the first line and another after it. One alone is settings.
_ROWS = re.compile(r"\s*(\[\s*\{|\{.*\}\s*\n\s*\{)")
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


class JsonLines(OneTableFormat):
    suffixes = (".jsonl", ".ndjson", ".json")

    def is_data(self, path: Path) -> bool:
        if name_parts(path)[1] != ".json":
            return True
        return bool(_ROWS.match(TextFile(path, path.name).start()))

    def is_blank(self, path: Path) -> bool:
        return is_blank(path)

    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table:
        file = TextFile(path, origin, source.encoding)
        start = "".join(file.start().split())
        if not start:
            raise SourceError(f"{origin} is empty. Export it again, or leave it out.")
        decoding = file.engine_options() if file.is_plain_utf8 else None
        if decoding is None:
            path = file.copy_as_utf8(engine.folder / engine.scratch_name("json"))
        options = {"format": "array" if start[0] == "[" else "unstructured", **(decoding or {})}

        objects = file_table("read_json_objects", path, options)
        kinds = defaultdict(set)
        for key, kind, _ in engine.fetch(syntax.fill_query(_FIELDS, objects=objects)):
            kinds[key].add(kind)
        _check_keys(list(kinds), origin)
        columns = {"columns": dict.fromkeys(kinds, "VARCHAR"), "records": "true"}
        texts = file_table("read_json", path, {**columns, **options})
        values = (syntax.named(syntax.column(key), cell(i).name) for i, key in enumerate(kinds))
        cells = engine.materialise(syntax.select(values, texts.copy()), "cells")
        rules = [_narrowed(rules, kinds) for rules in column_rules(list(kinds), source, name)]
        parsers = settled(infer_parsers(engine, syntax.table(cells), rules), ",", origin)
        engine.drop(cells)
        check_settled(parsers)

        typed = {p.rules.name: p.value(syntax.column(p.rules.name)) for p in parsers}
        changed = {key: value for key, value in typed.items() if not isinstance(value, exp.Column)}
        reader = projection(texts, changed)
        return Table(
            name,
            tuple(parser.column for parser in parsers),
            engine.create(name, reader.copy()),
            reader=None if decoding is None else reader,
            notes=tuple(parser_notes(parsers)),
            source=source,
            parsers={parser.rules.name: parser for parser in parsers},
        )


def _narrowed(rules: ColumnRules, kinds: Mapping[str, set[str]]) -> ColumnRules:
    """JSON tells numbers from strings, so a field of strings can be dates but not numbers."""
    if rules.declared or not kinds[rules.name] <= {"VARCHAR", "NULL"}:
        return replace(rules, may_hold_codes="VARCHAR" in kinds[rules.name])
    return replace(rules, candidates=tuple(s for s in rules.candidates if s.kind == "date"))


def _check_keys(keys: Sequence[str], origin: str) -> None:
    check_columns(len(keys), origin)
    if not keys:
        raise SourceError(f'{origin} holds no rows. Write an object a line, as in {{"age": 30}}.')
    if not all(keys) or repeated_names(keys):
        raise SourceError(f"{origin} has keys that are blank or differ only in case. Rename them.")
