"""Text that DuckDB's strict reader refuses: find the faulty line, or see that no row is harmed."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from fairsql.core.text import counted
from fairsql.errors import SourceError
from fairsql.sources.text.layout import Layout
from fairsql.sources.text.stray_rows import FOOTNOTE_LINES, is_footnote
from fairsql.sources.text.text_file import TextFile, records

_SHOWN_CHARACTERS = 80


def rewrite(file: TextFile, layout: Layout, copy: Path) -> int:
    """Copy the rows below the header to regular UTF-8 CSV, and count the footnotes among them."""
    footnotes = 0
    with copy.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row, is_note in _checked_rows(file, layout):
            writer.writerow(row)
            footnotes += is_note
    return footnotes


def _checked_rows(file: TextFile, layout: Layout) -> Iterator[tuple[Sequence[str], bool]]:
    width = len(layout.names)
    reader = records(file.lines(), layout.delimiter, spaced=layout.spaced, strict=True)
    line, after_blank, notes = 1, False, 0
    suspect: SourceError | None = None  # A short line, which is a fault unless it is a footnote.
    try:
        for _ in islice(reader, layout.start):
            line = reader.line_num + 1
        for row in reader:
            if not "".join(row).strip():
                after_blank = True
            elif len(row) >= width and not "".join(row[width:]).strip():
                if suspect:
                    raise suspect
                after_blank = False
                yield row[:width], False
            else:
                suspect = suspect or _ragged(file, layout, line, row)
                remark = layout.delimiter.join(row)
                notes += 1
                if (
                    len(row) > max(1, width // 2)
                    or notes > FOOTNOTE_LINES
                    or not is_footnote([remark], after_blank=after_blank)
                ):
                    raise suspect
                yield [remark, *[""] * (width - 1)], True
            line = reader.line_num + 1
    except csv.Error as error:
        raise SourceError(
            f"Line {line:,} of {file.origin} has a quote that does not close properly ({error}). "
            "The file may be cut short. Inside a quoted field, write a quote twice."
        ) from error


def _ragged(file: TextFile, layout: Layout, line: int, row: Sequence[str]) -> SourceError:
    width = len(layout.names)
    text = layout.delimiter.join(row)[:_SHOWN_CHARACTERS]
    fix = (
        "The file may be cut short. Complete or remove the line"
        if len(row) < width
        else f"Put quotes around a field that holds {layout.delimiter!r}"
    )
    return SourceError(
        f"Line {line:,} of {file.origin} has {counted(len(row), 'field')} where the table has "
        f"{width}: {text!r}. {fix}, or set Source(..., delimiter=..., skip=...)."
    )
