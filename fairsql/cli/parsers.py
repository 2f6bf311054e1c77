"""How lists, maps and expressions are typed in a shell.

An option's kind names one of these functions, which takes every text that was given for the option.
It raises ValueError for a text that does not fit, and the caller shows the option's example.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import click

Texts: TypeAlias = Sequence[str]

# An apostrophe inside a word, as in driver's, opens no quotation.
_TOKEN = re.compile(r"""(?s)"[^"]*"|(?<!\w)'[^']*'|.""")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _outside(text: str, mark: str) -> Iterator[int]:
    """The places where `mark` stands outside quotes and brackets."""
    depth = 0
    for token in _TOKEN.finditer(text):
        if token[0] == mark and depth <= 0:
            yield token.start()
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))


def _split(text: str, mark: str) -> list[str]:
    cuts = [-1, *_outside(text, mark), len(text)]
    return [text[start + 1 : end].strip() for start, end in pairwise(cuts)]


def _cut(text: str, mark: str, *, last: bool = False) -> tuple[str, str]:
    if not (places := list(_outside(text, mark))):
        raise ValueError(text)
    place = places[-1 if last else 0]
    return text[:place].strip(), text[place + 1 :].strip()


def _items(texts: Texts) -> list[str]:
    return [item for text in texts for item in _split(text, ",") if item]


def _name(text: str) -> str:
    """A name, without the double quotes that protect a comma or another mark in it."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"')
    return text


def _number(text: str) -> float:
    if text.endswith("%"):
        return float(text[:-1]) / 100
    return int(text) if re.fullmatch(r"[+-]?[\d_]+", text) else float(text)


def text(texts: Texts) -> str:
    return texts[-1]


def number(texts: Texts) -> float:
    return _number(texts[-1].strip())


def number_or_text(texts: Texts) -> float | str:
    try:
        return number(texts)
    except ValueError:
        return texts[-1]


def whole_number(texts: Texts) -> int:
    return int(texts[-1])


def names(texts: Texts) -> list[str]:
    return [_name(item) for item in _items(texts)]


def numbers(texts: Texts) -> dict[str, float]:
    """`Female=500,Male=500`. The last `=` divides, since a group may be called `<=50K`."""
    pairs = (_cut(item, "=", last=True) for item in _items(texts))
    return {_name(name): _number(value) for name, value in pairs}


def shares(texts: Texts) -> object:
    return "equal" if list(texts) == ["equal"] else numbers(texts)


def margins(texts: Texts) -> dict[str, dict[str, float]]:
    """`sex:Female=50,Male=50`, once for each attribute or source."""
    found: dict[str, dict[str, float]] = {}
    for attribute, counts in (_cut(given, ":") for given in texts):
        found.setdefault(_name(attribute), {}).update(numbers([counts]))
    return found


def bands(texts: Texts) -> object:
    """`18,65`, or `age=18,65` once for each attribute."""
    if not any("=" in given for given in texts):
        return [(date.fromisoformat if _DATE.match(e) else _number)(e) for e in _items(texts)]
    return {_name(name): bands([edges]) for name, edges in (_cut(given, "=") for given in texts)}


def target(texts: Texts) -> object:
    """`age,mean=avg(score)`, or the path of an example table."""
    if len(texts) == 1 and _names_a_file(texts[0]):
        return texts[0]
    entries = [_cut(item, "=") if _split(item, "=")[1:] else (item, None) for item in _items(texts)]
    attributes = {_name(name): expression for name, expression in entries}
    if len(attributes) < len(entries) or not any(attributes.values()):
        return [_name(name) for name, _ in entries]  # The verb refuses a repeated name.
    return attributes


def _names_a_file(text: str) -> bool:
    try:
        return bool(Path(text).suffix) and Path(text).is_file()
    except OSError:  # A long list of names is too long to be a path.
        return False


def matches(texts: Texts) -> list[tuple[str, str, str]]:
    """`table.column=attribute`."""
    found = []
    for origin, attribute in (_cut(item, "=") for item in _items(texts)):
        table, column = _cut(origin, ".")
        found.append((_name(table), _name(column), _name(attribute)))
    return found


def joins(texts: Texts) -> list[tuple[object, ...]]:
    """`table.column=ref_table.ref_column`, with `+` between columns, and `:same` or `:lookup`."""
    found: list[tuple[object, ...]] = []
    for item in _items(texts):
        sides, *kind = _split(item, ":")
        own, referred = _cut(sides, "=")
        found.append((*_columns_of(own, "."), *_columns_of(referred, "."), *kind))
    return found


def keys(texts: Texts) -> dict[str, list[str]]:
    """`table=column`, with `+` between columns."""
    return dict(_columns_of(item, "=") for item in _items(texts))


def _columns_of(text: str, mark: str) -> tuple[str, list[str]]:
    table, columns = _cut(text, mark)
    return _name(table), [_name(column) for column in _split(columns, "+")]


def by_table(texts: Texts) -> dict[str, str]:
    """`table=SQL`. The first `=` divides."""
    pairs = [_cut(item, "=") for item in _items(texts)]
    found = {_name(table): sql for table, sql in pairs}
    if len(found) < len(pairs):
        raise ValueError(texts)
    return found


def by_column(texts: Texts) -> object:
    """One value for every column, or `zip=text,price=real`."""
    if "=" not in texts[-1]:
        return texts[-1]
    return {_name(name): _name(value) for name, value in (_cut(i, "=") for i in _items(texts))}


def marks(texts: Texts) -> object:
    """`NA,-999` for every column, or `age=-1,999` once for each column."""
    if not any(_split(given, "=")[1:] for given in texts):
        return names(texts)
    return {_name(name): names([listed]) for name, listed in (_cut(given, "=") for given in texts)}


def yes_or_no(texts: Texts) -> bool:
    answers = click.Choice(["yes", "no", "true", "false"], case_sensitive=False)
    return answers.convert(texts[-1], None, None) in ("yes", "true")


def character(texts: Texts) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(texts[-1], texts[-1])


def query(texts: Texts) -> str:
    """SQL, or the path of a `.sql` file that holds it."""
    given = texts[-1]
    if given.lower().endswith(".sql") and not re.match(r"(?is)\W*(select|with|from)\s", given):
        return Path(given).read_text(encoding="utf-8-sig")
    return given
