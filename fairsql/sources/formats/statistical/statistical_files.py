"""Stata, SPSS and SAS files, read by ReadStat, which makes declared missing codes NULL."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsql.core.text import listing
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.formats.frames import read_frame
from fairsql.sources.source_format import OneTableFormat, library
from fairsql.sources.text.column_rules import by_column, stated_kinds

if TYPE_CHECKING:
    import pyarrow as pa

_READERS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}


class StatisticalFile(OneTableFormat):
    suffixes = tuple(_READERS)

    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table:
        import pyarrow as pa

        from fairsql.sources.formats.statistical.stored_values import as_meant
        from fairsql.sources.formats.statistical.value_labels import with_labels

        if path.suffix.lower() not in _READERS:
            raise SourceError(f"{origin} is compressed. Unpack it, or put it in a zip archive.")
        package, reader = _READERS[path.suffix.lower()]
        readstat = library("pyreadstat", "survey", f"the {package} file {origin}")
        decoding = {"encoding": source.encoding} if source.encoding and reader != "read_por" else {}
        with _translated_errors(readstat, origin):
            cells, about = getattr(readstat, reader)(
                str(path), output_format="dict", disable_datetime_conversion=True, **decoding
            )
            coded = about.variable_value_labels
            if package == "SAS":
                coded = _sas_labels(readstat, path, about.original_variable_types, decoding)
        names = list(source.columns or cells)
        if len(names) != len(cells):
            names = list(cells)  # `read_frame` says what is wrong.
        kinds, nulls = stated_kinds(source, name, names), by_column(source.nulls, names)
        columns: list[pa.Array[Any]] = []
        decisions = defaultdict(list)
        for own, new in zip(list(cells), names, strict=True):
            stored, shown = about.readstat_variable_types[own], about.original_variable_types[own]
            values = as_meant(cells.pop(own), stored, shown or "", package)
            if labels := coded.get(own):
                values, decision = with_labels(values, labels, kinds.get(new), nulls.get(new, ()))
                decisions[decision].append(new)
            columns.append(values)
        table = read_frame(engine, name, pa.table(columns, about.column_names), source, origin)
        notes = (f"{decision} {listing(each)}." for decision, each in decisions.items() if decision)
        described = zip(table.column_names, about.column_labels, strict=False)
        labels = {column: label for column, label in described if label}
        return replace(table, notes=(*notes, *table.notes), labels=labels)


def _sas_labels(
    readstat: Any, path: Path, formats: Mapping[str, str | None], decoding: Mapping[str, str]
) -> dict[str, Any]:
    """SAS keeps value labels in a catalog of formats, which each variable names with a width."""
    beside = {file.name.lower(): file for file in path.parent.iterdir()}
    wanted = (f"{path.stem.lower()}.sas7bcat", "formats.sas7bcat")
    if (file := next((beside[name] for name in wanted if name in beside), None)) is None:
        return {}
    _, catalog = readstat.read_sas7bcat(str(file), output_format="dict", **decoding)
    labels = {name.upper(): each for name, each in catalog.value_labels.items()}
    return {
        n: labels.get((form or "").upper().rstrip("0123456789.")) for n, form in formats.items()
    }


@contextmanager
def _translated_errors(readstat: Any, origin: str) -> Iterator[None]:
    try:
        yield
    except (readstat.ReadstatError, readstat.PyreadstatError, UnicodeError) as error:
        raise SourceError(
            f"Cannot read {origin}: {error}. Check that it is whole. If it is an old file with "
            "accents, name their encoding, as in Source(..., encoding='cp1252')."
        ) from error
