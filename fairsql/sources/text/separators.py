"""Which character parts a text file's fields."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from fairsql.sources.text.text_file import records

_USUAL = ",;\t|"
_RECORDS_TRIED = 60
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\s]*')
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")


def infer_delimiter(lines: Sequence[str], width: int | None) -> str:
    """The delimiter that cuts the most lines alike, into `width` fields where that is known."""
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    text = "".join(lines[:_RECORDS_TRIED])
    scores = {mark: _score(_rows(lines, mark), mark, width) for mark in _USUAL if mark in text}
    if any(scores.values()):
        if not re.search(r"\D,|,\D", text):
            # Commas that stand only between digits may be decimal marks, so they lose a tie.
            scores[","] = scores.get(",", ())[:2]
        return max(scores, key=lambda mark: scores[mark])
    return " " if _is_space_separated(_rows(lines, " "), width, '" "' in text) else ","


def is_uniform(lines: Sequence[str]) -> bool:
    """Whether text is plainly a table and not prose."""
    rows = [row for row in _rows(lines, infer_delimiter(lines, None)) if row] if lines else []
    widths = set(map(len, rows[1:]))
    return len(widths) == 1 and len(rows[0]) > 1 and min(widths) - len(rows[0]) in (0, 1)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of fields, not counting lines of one field, such as titles."""
    widths = Counter(len(row) for row in rows if len(row) > 1 and not row[0].startswith("# "))
    return widths.most_common(1)[0][0] if widths else max(map(len, rows), default=1)


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    try:
        return list(islice(records(lines, delimiter, spaced=True), _RECORDS_TRIED))
    except csv.Error:
        return []


def _score(rows: list[list[str]], delimiter: str, wanted: int | None) -> tuple[int, ...]:
    width = usual_width(rows)
    if width < 2 or wanted == 1:
        return ()
    top = next(i for i, row in enumerate(rows) if len(row) == width)
    body = [row for row in rows[top:] if row]
    alike = [row for row in body if len(row) == width]
    # One column of lists such as a;b is no table under a title, unless something sets it apart.
    apart = top == 0 or len(rows[top - 1]) != 1 or rows[top - 1][0].startswith("#")
    titled = " " in "".join(rows[0]) and len(alike) == len(body) > 1
    if not (apart or titled or _has_numbers(alike[1:])) or (top and 2 * len(alike) <= len(body)):
        return ()
    # A wrong delimiter leaves quotes inside fields.
    stray = any('"' in field for field in rows[top]) and delimiter != ","
    return (width == wanted, len(alike) - stray, width)


def _is_space_separated(rows: list[list[str]], wanted: int | None, is_quoted: bool) -> bool:
    body = [row for row in rows if row]
    width = usual_width(body)
    alike = [row for row in body if len(row) == width]
    if width < 2 or wanted is not None:
        return width == wanted and width > 1
    if len(body[0]) == width - 1 and len(alike) == len(body) - 1:
        # R's header has no field for the rows' names.
        return is_quoted or (width > 2 and _has_numbers(alike))
    return len(body[0]) == width and 10 * len(alike) >= 9 * len(body) and _has_numbers(alike[1:])


def _has_numbers(rows: list[list[str]]) -> bool:
    return any(all(map(_NUMBER.fullmatch, column)) for column in zip(*rows, strict=True))
