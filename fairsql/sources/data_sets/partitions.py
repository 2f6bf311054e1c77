"""Columns that Spark and Arrow move out of a file and into its folders' names, as in `sex=F/`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sqlglot import exp

from fairsql.core.values import plain_number
from fairsql.options.source import Source
from fairsql.sources.text.column_rules import TYPED_MARKS, by_column
from fairsql.sources.text.value_formats import BOOLEAN, INTEGER, ISO_DATES
from fairsql.sql import syntax
from fairsql.sql.syntax import function

_MISSING = "__HIVE_DEFAULT_PARTITION__"
_FRACTION = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{1,6})?", re.ASCII)


def is_partition(name: str) -> bool:
    return "=" in name[1:]


def partitions_of(file: Path) -> dict[str, str]:
    """Each column and value, as written, in the folders of a path that starts at the source."""
    return dict(name.split("=", 1) for name in file.parent.parts if is_partition(name))


@dataclass(frozen=True)
class PartitionColumn:
    """`key` is its name as the folders write it, and `missing` are the texts that mean NULL."""

    key: str
    type: str
    missing: tuple[str, ...]
    is_escaped: bool

    @property
    def name(self) -> str:
        return unquote(self.key)

    def constant(self, written: str | None) -> exp.Expr:
        text = None if written is None or unquote(written) in self.missing else unquote(written)
        return syntax.cast(syntax.literal(text), self.type)

    def from_path(self, path: exp.Expr) -> exp.Expr:
        """By the last folder with this key, since those above the source are no partitions."""
        pattern = rf"^(?:.*[/\\])?{re.escape(self.key)}=([^/\\]*)[/\\]"
        text = function("regexp_extract", path, syntax.literal(pattern), syntax.literal(1))
        if self.is_escaped:
            text = function("url_decode", text)
        for mark in self.missing:
            text = function("nullif", text, syntax.literal(mark))
        return syntax.cast(text, self.type)


def partition_columns(parts: Sequence[Mapping[str, str]], source: Source) -> list[PartitionColumn]:
    """Each has one type, which fits its value in every folder."""
    columns = []
    for key in _keys(parts):
        name, written = unquote(key), {part[key] for part in parts if key in part}
        texts = set(map(unquote, written))
        marks = {_MISSING, *by_column(source.nulls, [name]).get(name, ())}
        is_text = by_column(source.types, [name]).get(name) == "text"
        type_name = "VARCHAR" if is_text else _type(texts - marks - TYPED_MARKS - {""})
        if type_name != "VARCHAR":
            marks |= {*TYPED_MARKS, ""}
        missing = tuple(sorted(texts & marks))
        columns.append(PartitionColumn(key, type_name, missing, texts != written))
    return columns


def _keys(parts: Iterable[Mapping[str, str]]) -> Iterable[str]:
    return dict.fromkeys(key for part in parts for key in part)


def _type(texts: Collection[str]) -> str:
    forms = (form for form in (INTEGER, BOOLEAN, *ISO_DATES) if not form.zoned)
    if texts and (form := next((form for form in forms if form.fits(texts)), None)):
        return form.type
    # As numbers, 1.1 and 1.10 would be one partition.
    stay_apart = len(set(map(plain_number, texts))) == len(texts)
    return "DOUBLE" if texts and stay_apart and all(map(_FRACTION.fullmatch, texts)) else "VARCHAR"
