"""Where the table is in a text file, and what its columns are called."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fairsql.core.text import counted, listing
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.limits import check_columns, empty_source
from fairsql.sources.text.codes import is_code_name
from fairsql.sources.text.column_rules import SPACES
from fairsql.sources.text.fields import MISSING, VALUE, Row, is_name, value_columns
from fairsql.sources.text.label_rows import count_label_rows
from fairsql.sources.text.separators import infer_delimiter, usual_width
from fairsql.sources.text.text_file import Head, records
from fairsql.sql import syntax

_YEAR = re.compile(r"(?:19|20)\d\d")
_UNIT = re.compile(
    r"[(\[]\D.*[)\]]|[%$€£¥]|°[CF]?|[a-zµ]{1,4}/[A-Za-z]{1,3}\d?|[kmc]?[gm]|m?[lL]|m?s|min|h|mmHg"
    r"|years|months|days|hours|EUR|USD|GBP"
)
_PADDING = SPACES + "\ufeff"
_ROWS_COMPARED = 20


@dataclass(frozen=True)
class Layout:
    """A file's shape, as its head shows it.

    Attributes:
        spaced: Quotes have spaces beside them, which Python and the engine may read differently.
        top: The number of records above the table, its header being part of the table.
        start: The number of records above the first row of data.
        header: The header's cells as they are written, if there is one.
        wanted: The columns' names, of which some may be blank or repeated.
        rows: The head's records from `start`.
        labels: What a row under the header says of each column, if there is such a row.
    """

    delimiter: str
    spaced: bool
    new_line: str
    top: int
    start: int
    header: Row | None
    wanted: Sequence[str]
    rows: Sequence[Row]
    notes: tuple[str, ...]
    labels: Row = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return distinct_names(self.wanted)


def infer_layout(head: Head, source: Source, origin: str) -> Layout:
    lines, given = head.lines, source.columns
    skipped = source.skip or 0
    if not "".join(lines[skipped:]).strip():
        raise empty_source(origin)
    delimiter = source.delimiter or infer_delimiter(lines[skipped:], len(given) if given else None)
    edge = re.escape(delimiter)
    text = "".join(lines)
    spaced = '"' in text and bool(re.search(rf'{edge} +"|" +(?:{edge}|\r|$)|^ +"', text, re.M))
    try:
        above = len(list(records(lines[:skipped], delimiter, spaced=spaced)))
        raw: list[Row] = list(records(lines, delimiter, spaced=spaced))
    except csv.Error as error:
        raise SourceError(f"{origin} is not a table of text: {error}.") from error
    if not head.is_whole_file and len(raw) > above + 1:
        raw.pop()  # The head may end inside a quoted field.
    rows = [[field.strip(_PADDING) for field in row] for row in raw[: above + 3 * _ROWS_COMPARED]]
    if not any(map(any, rows[above:])):
        raise empty_source(origin)
    width = usual_width(rows[above:])
    check_columns(width, origin)
    headless = source.header is False or (given is not None and not source.header)
    row_names = not headless and _has_row_names(rows[above:], lines[skipped:])
    if row_names:
        rows[above], raw[above] = ["", *rows[above]], ["", *raw[above]]
    top = above if row_names or source.skip is not None else _table_top(rows, width, headless)
    top = next(i for i in range(top, len(rows)) if any(rows[i]))
    first, below = rows[top], _full_rows(rows[top + 1 :], len(rows[top]))
    if any("\0" in field for field in first):
        raise SourceError(
            f"{origin} is not UTF-8 text. If it is a table, name its encoding, as in "
            "Source(..., encoding='utf-16-le')."
        )
    described = (
        0
        if headless or not all(map(is_name, filter(None, first)))
        else count_label_rows(first, below)
    )
    has_header = row_names or bool(described) or _has_header(first, below, source, origin)
    names = _names(first, has_header, given, origin)
    start = top + has_header
    notes = [f"{counted(top, 'line')} above the table skipped."] if top else []
    labels = below[0] if described else ()
    if row_names:
        notes.append("The header has no name for the first column, which holds the rows' names.")
    if described:
        notes.append(f"{counted(described, 'row')} of labels under the header skipped.")
        start = rows.index(list(below[described - 1]), start) + 1
    elif has_header and below and rows[start] == below[0] and _is_units(below[0], below[1:]):
        notes.append("The row of units under the header is skipped.")
        start += 1
    last = lines[-1] if lines[-1].endswith(("\n", "\r")) or len(lines) == 1 else lines[-2]
    new_line = _line_end(lines, delimiter) or last[len(last.rstrip("\r\n")) :] or "\n"
    header = raw[top] if has_header else None
    return Layout(
        delimiter, spaced, new_line, top, start, header, names, raw[start:], tuple(notes), labels
    )


def _has_row_names(rows: Sequence[Row], lines: Sequence[str]) -> bool:
    """Whether the header lacks its first field, as R's `write.table` leaves it."""
    header, *others = rows
    body = [row for row in others if row]
    if not header or not all(header) or {len(row) for row in body} != {len(header) + 1}:
        return False
    names = [row[0] for row in body]
    if not all(names) or len(set(names)) < len(names) or not any(row[-1] for row in body):
        return False
    if not all(map(is_name, header)) or _names_over_values(body[0], body[1:]):
        return False  # A title, above the real header.
    if all(line.startswith('"') for line in lines[:2]) and header[1:]:
        return True
    # Under `id,name`, the row `1,Smith,Ann` has a stray comma.
    numbers = value_columns(body)
    if is_code_name(header[0]) and 1 not in numbers:
        return False
    return all(map(str.isdigit, names)) or (len(header) > 1 and len(header) in numbers)


def _line_end(lines: Sequence[str], delimiter: str) -> str:
    """The end of the first record, whose first line may stop inside a quoted name."""
    reader = records(lines, delimiter, spaced=True)
    next(reader)
    line = lines[reader.line_num - 1]
    return str(line[len(line.rstrip("\r\n")) :])


def _table_top(rows: Sequence[Row], width: int, headless: bool) -> int:
    """The first row that is not blank, a title, a comment or a band of group names."""
    used = {i for row in _full_rows(rows, width) for i, field in enumerate(row) if field}
    for top, row in enumerate(rows[: 2 * _ROWS_COMPARED]):
        filled = [i for i, field in enumerate(row) if field]
        after = rows[top + 1 :]
        below = _full_rows(after, width)
        if not filled:
            continue
        if not below:
            return top
        set_apart = not all(map(any, after[: after.index(below[0])]))
        lone = len(filled) == 1 and not VALUE.fullmatch(row[filled[0]])
        if len(row) != width:
            # With no header, a lone word may be a first row that was cut short.
            title = lone and not (headless and row[filled[0]].isalnum())
            preamble = title or set_apart or row[0].startswith("#")
        elif headless:
            preamble = lone and set_apart and len(used) > 1
        elif len(used) == 1:
            preamble = (set_apart and " " in row[filled[0]]) or row[0].startswith("# ")
        else:
            title = lone and (filled[0] == min(used) or len(used) > 2)
            full = [other for other in below if all(other[i] for i in used)]
            banded = (
                len(filled) < len(used) and bool(full) and _names_over_values(full[0], full[1:])
            )
            preamble = not _names_over_values(row, below) and (title or banded)
            preamble = preamble or (banded and all(map(is_name, filter(None, full[0]))))
        if not preamble:
            return top
    return 0


def _full_rows(rows: Sequence[Row], width: int) -> list[Row]:
    return [row for row in rows if len(row) == width and any(row)][:_ROWS_COMPARED]


def _names_over_values(row: Row, below: Sequence[Row]) -> bool:
    tops = [row[i] for i in value_columns([other for other in below if other != row])]
    return 2 * sum(map(is_name, tops)) > len(tops)


def _has_header(first: Row, below: Sequence[Row], source: Source, origin: str) -> bool:
    if source.header is not None:
        return source.header
    if source.columns is not None:
        if [field.lower() for field in first] == [name.lower() for name in source.columns]:
            return True
        if _names_over_values(first, below) and all(map(is_name, first)):
            raise SourceError(
                f"columns is for a file with no header, but {origin} seems to have one: "
                f"{listing(first)}. Add header=True to replace it, or header=False if it is data."
            )
        return False
    if _is_data(first, below):
        raise SourceError(
            f"{origin} seems to have no header: its first row is {listing(first)}. Name its "
            f"{counted(len(first), 'column')} with Source(..., columns=[...]), or pass "
            "header=True if these are the names."
        )
    return True


def _is_data(first: Row, below: Sequence[Row]) -> bool:
    others = [row for row in below if row != first or len(first) == 1]
    numbered = [field for field in first if field]
    if numbered[1:] and numbered == [str(n) for n in range(len(numbered))]:
        return False  # As pandas names columns that have no names.
    numbers = value_columns(others)
    values = [i for i, field in enumerate(first) if VALUE.fullmatch(field)]
    named = sum(is_name(first[i]) for i in numbers)
    counting = [first[i] for i in values] == [str(n + 1) for n in range(max(2, len(values)))]
    if named > len(values) or (named and counting):
        return False
    years = all(
        _YEAR.fullmatch(first[i]) and not all(_YEAR.fullmatch(row[i]) for row in others)
        for i in values
    )
    if named and years:
        return False
    if not years and (not others or set(values) & set(numbers)):
        return True
    repeated = sum(any(row[i] == field for row in others) for i, field in enumerate(first) if field)
    return 2 * repeated >= len(numbered)


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """A row with units over columns of numbers, and nothing else."""
    if set(row) == {"", "-"}:
        # A dash says "no unit". A record with every value missing would mark them all alike.
        return {i for i, field in enumerate(row) if field} <= set(value_columns(below))
    filled = [i for i, field in enumerate(row) if field not in MISSING]
    if not filled or not all(_UNIT.fullmatch(row[i]) for i in filled):
        return False
    return set(filled) <= set(value_columns(below))


def _names(first: Row, has_header: bool, given: Sequence[str] | None, origin: str) -> Row:
    if given is None:
        return first if has_header else [f"column{n + 1}" for n in range(len(first))]
    if len(given) > len(first) or any(first[len(given) :]):
        raise SourceError(
            f"columns has {counted(len(given), 'name')}, but the first row of {origin} has "
            f"{counted(len(first), 'field')}: {listing(first)}. Give one name for each, or "
            "set delimiter or skip."
        )
    return [*given, *[""] * (len(first) - len(given))]


def distinct_names(wanted: Sequence[str]) -> tuple[str, ...]:
    """Names that SQL can tell apart. Only blank and repeated ones change."""
    taken, seen = syntax.Names(wanted), set()
    names = []
    for position, name in enumerate(wanted, 1):
        repeated = name.lower() in seen
        seen.add(name.lower())
        names.append(name if name and not repeated else taken.new(name or f"unnamed_{position}"))
    return tuple(names)


def renamed_for_case(wanted: Sequence[str]) -> dict[str, str]:
    """What `distinct_names` makes of a name that differs from an earlier one only in case."""
    pairs = zip(reversed(wanted), reversed(distinct_names(wanted)), strict=True)
    return {old: new for old, new in dict(pairs).items() if old and old != new}
