"""The SQL that reads a file, with every decision spelled out."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlglot import exp

from fairsql.sources.limits import MAX_LINE_BYTES
from fairsql.sources.text.column_parsers import ColumnParser
from fairsql.sources.text.column_types import cell
from fairsql.sql import syntax
from fairsql.sql.syntax import function

# Quotes and padding may come and go when a file is saved again.
_PADDING = r'[\s"]'
_OTHER_HEADER = """
SELECT 1 FROM (SELECT * FROM $cells LIMIT 1)
WHERE regexp_replace(concat_ws($delimiter, *COLUMNS(*)), $padding, '', 'g') <> $names
"""


def file_table(reader: str, path: Path | Sequence[Path], options: Mapping[str, object]) -> exp.Expr:
    """`reader('path', option = value, ...)`, which no file's or folder's name can mislead."""
    settings = [
        exp.EQ(this=exp.Var(this=name), expression=_constant(value))
        for name, value in {**options, "hive_partitioning": False}.items()
    ]
    paths = [path] if isinstance(path, Path) else path
    files = [syntax.file_literal(each, as_pattern=True) for each in paths]
    listed = exp.Array(expressions=files) if files[1:] else files[0]
    return exp.Table(this=function(reader, listed, *settings))


def _constant(value: object) -> exp.Expr:
    if isinstance(value, Mapping):
        pairs = (
            exp.PropertyEQ(this=syntax.literal(name), expression=syntax.literal(type_name))
            for name, type_name in value.items()
        )
        return exp.Struct(expressions=list(pairs))
    if isinstance(value, list):
        return exp.Array(expressions=list(map(syntax.literal, value)))
    return syntax.literal(value)


def projection(
    source: exp.Expr, changed: Mapping[str, exp.Expr], dropped: Collection[str] = ()
) -> exp.Select:
    """`SELECT * EXCLUDE (dropped) REPLACE (changed) FROM source`."""
    star = exp.Star(
        except_=[syntax.column(name) for name in dropped] or None,
        replace=[syntax.named(value, name) for name, value in changed.items()] or None,
    )
    return syntax.select([star], source)


@dataclass(frozen=True)
class TextScan:
    """A call of `read_csv` on a file of `width` columns."""

    path: Path
    width: int
    options: Mapping[str, object]

    def lenient(self) -> "TextScan":
        """One that takes short rows and mixed line ends, and so must be checked."""
        options = {name: value for name, value in self.options.items() if name != "new_line"}
        options |= {"strict_mode": False, "null_padding": True, "parallel": False}
        return replace(self, options=options)

    def in_tasks_of(self, size: int) -> "TextScan":
        """DuckDB gives a thread four sixteenths of its buffer, and misreads any remainder."""
        # Unless it is told, it takes the buffer's size for the limit on a line.
        sizes = {"buffer_size": 16 * math.ceil(size / 4), "max_line_size": MAX_LINE_BYTES}
        return replace(self, options={**self.options, **sizes})

    def cells(self) -> exp.Expr:
        return self._table({cell(i).name: "VARCHAR" for i in range(self.width)}, ())

    def other_header(self, header: Sequence[str], above: int, delimiter: str) -> exp.Query:
        """Gives a row unless the file has this header. One more cell shows an added column."""
        options = {name: value for name, value in self.lenient().options.items() if name != "skip"}
        options |= {"header": False, **({"skip": above} if above else {})}
        if "new_line" in self.options:
            options["new_line"] = self.options["new_line"]
        names = re.sub(_PADDING, "", delimiter.join(filter(None, header)), flags=re.ASCII)
        return syntax.fill_query(
            _OTHER_HEADER,
            cells=TextScan(self.path, self.width + 1, options).cells(),
            delimiter=syntax.literal(delimiter),
            padding=syntax.literal(_PADDING),
            names=syntax.literal(names),
        )

    def typed(
        self, parsers: Sequence[ColumnParser], kept: Collection[int], *, has_stray_rows: bool
    ) -> exp.Select:
        """Leave to the scan what it can do by itself, and give the other columns an expression.

        Stray rows hold any text, and the engine may convert a row before it filters it out.
        """
        shared = frozenset.intersection(*(parser.rules.marks for parser in parsers))
        seen = {mark for parser in parsers if not parser.padded for mark in parser.nulls}
        marks = set() if has_stray_rows else seen & shared
        types, changed, dropped = {}, {}, []
        for position, parser in enumerate(parsers):
            name, form = parser.rules.name, parser.format
            if not parser.padded:
                parser = replace(parser, nulls=tuple(m for m in parser.nulls if m not in marks))
            native = not form or (form.is_native and not has_stray_rows)
            plain = native and not parser.padded and not parser.nulls
            types[name] = parser.type if plain else "VARCHAR"
            if position not in kept:
                dropped.append(name)
            elif not plain:
                changed[name] = parser.value(syntax.column(name), or_null=has_stray_rows)
        return projection(self._table(types, sorted(marks)), changed, dropped)

    def _table(self, types: Mapping[str, str], marks: Sequence[str]) -> exp.Expr:
        nulls = {"nullstr": ["", *marks]} if marks else {}
        fixed = {"quote": '"', "escape": '"', "auto_detect": False}
        options = {"columns": types, **nulls, **self.options, **fixed}
        return file_table("read_csv", self.path, options)
