"""Rows under a header that describe the columns: a survey's questions, or a census's labels.

A respondent must never be taken for one, so a row needs several signs and nothing against it.
"""

import re
from collections.abc import Collection, Sequence

from fairsql.sources.text.fields import MISSING, VALUE, Row, value_columns

_QUALTRICS = re.compile(r"""\{["']ImportId["']""")
_SURVEY_MONKEY = {"Response", "Open-Ended Response"}
_CENSUS = re.compile(r"(?:Estimate|Margin of Error|Percent|Number)(?:!!|; )|!!Total")
_QUESTION = re.compile(r"\w \w.*\?|\w:$", re.DOTALL)
_NO_ANSWER = re.compile(
    r"unknown|unsure|refused|declined|withheld|missing|pending|prefer not|rather not|don.?t know"
    r"|\bno(?:t| answer| response| data)\b",
    re.IGNORECASE,
)


def count_label_rows(header: Row, below: Sequence[Row]) -> int:
    """How many of the first rows below the header are no data. The first has the labels."""
    for count, row in enumerate(below[:2], 1):
        if 2 * sum(map(bool, map(_QUALTRICS.match, row))) >= max(1, sum(map(bool, row))):
            return count
    return int(len(below) > 1 and below[0] != header and _is_labels(header, below[0], below[1:]))


def _is_labels(header: Row, row: Row, data: Sequence[Row]) -> bool:
    filled = [i for i, field in enumerate(row) if field]
    if any(VALUE.fullmatch(row[i]) or row[i] in MISSING for i in filled):
        return False
    columns = [[field for field in column if field] for column in zip(*data, strict=True)]
    if any(row[i] in columns[i] for i in filled):
        return False
    if not row[0] and _SURVEY_MONKEY.intersection(row):
        return True
    if any(name and not field for name, field in zip(header, row, strict=True)):
        return False
    if any(_CENSUS.search(row[i]) and not any(map(_CENSUS.search, columns[i])) for i in filled):
        return True
    if any(_is_answer(header[i], row[i], columns[i]) for i in filled):
        return False
    numbers = value_columns(data)
    # Where the values repeat or are numbers, other words are out of place.
    misfits = {i for i in filled if 0 < 2 * len(set(columns[i])) <= len(columns[i])}.union(numbers)
    signs = sum(
        _describes(header[i], row[i]) and not any(_describes(header[i], f) for f in columns[i])
        for i in filled
    )
    if signs:
        return bool(misfits) and signs + len(misfits) > 2
    words = {row[i] for i in numbers if not re.search(r"\d", row[i])}
    is_coded = all(re.search(r"\d", header[i]) for i in numbers)
    phrases = sum(" " in word for word in words)
    return len(words) > 1 and len(misfits) > 2 and (is_coded or phrases > 1)


def _describes(name: str, field: str) -> bool:
    """Whether it is a question, or has the column's name among its words."""
    letters = re.findall(r"[^\W_]", name)
    said = letters[1:] and re.search(r"\b" + r"[\W_]*".join(letters) + r"\b", field, re.IGNORECASE)
    return bool(said or _QUESTION.search(field))


def _is_answer(name: str, field: str, others: Collection[str]) -> bool:
    """Whether it is a refusal to answer, or is built like the identifiers under it."""
    if _NO_ANSWER.search(field) and len(field.split()) < 6 and not _QUESTION.search(field):
        return not _NO_ANSWER.search(name.replace("_", " "))
    shapes = {re.sub(r"\d+", "0", other) for other in others}
    return bool(re.search(r"\d", field)) and re.sub(r"\d+", "0", field) in shapes
