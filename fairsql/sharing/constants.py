"""Which constants, in a user's SQL and in the recodings of columns, are a few people's values."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from fairsql.core.groups import group_values
from fairsql.core.masking import MIN_PEOPLE, Mask
from fairsql.core.names import name_key
from fairsql.core.values import caseless
from fairsql.engines.engine import Engine
from fairsql.metrics.positives import is_yes_or_no
from fairsql.metrics.proxies.people_counts import Constants, PersonKeys, people_with
from fairsql.plan.model import ColumnSource
from fairsql.sql import syntax
from fairsql.sql.columns import Column

_TEXTS = (exp.Literal, exp.RawString, exp.ByteString, exp.National, exp.UnicodeString)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
_BOUNDS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
# These look for a part of a value. So may a function that sqlglot does not know.
_SEARCHES = (
    *(exp.Like, exp.ILike, exp.Glob, exp.SimilarTo, exp.Contains, exp.StartsWith, exp.EndsWith),
    *(exp.RegexpLike, exp.RegexpILike, exp.RegexpFullMatch, exp.RegexpExtract, exp.RegexpReplace),
    *(exp.StrPosition, exp.Replace, exp.Anonymous),
)
# These leave a value whole.
_WHOLE = (exp.Cast, exp.Lower, exp.Upper, exp.Trim, exp.Coalesce)
# A pattern's words, apart from its escapes such as \b.
_WORD = re.compile(r"\\\w|([^\W_]+)")
_FOUND = "CASE WHEN lower(CAST($value AS VARCHAR)) LIKE $pattern THEN 'found' END"


class Field(NamedTuple):
    """A table's column, and the name by which some SQL reads it.

    `is_searched` where a constant beside it may be only a part of a value.
    """

    name: str
    table: str
    column: Column
    is_searched: bool = False


def constants_in(tree: exp.Expr, fields: Sequence[Field]) -> Iterator[tuple[Field, str]]:
    """Each constant, with each field that it might be a value of. A bound is nobody's value."""
    named = _names(tree)
    read = [field for field in fields if name_key(field.name) in named]
    texts = [field for field in read if field.column.kind in ("text", "other")]
    for node in tree.find_all(*_TEXTS):
        test = node.parent
        while isinstance(test, exp.Cast | exp.Paren | exp.Neg):
            test = test.parent
        if isinstance(test, exp.If) and node.arg_key == "this" and test.parent:
            test = exp.EQ(this=(test.parent.this or exp.Null()).copy())  # CASE x WHEN 7
        text = f"-{node.name}" if isinstance(node.parent, exp.Neg) else node.name
        if isinstance(test, _EQUALITIES) and (beside := _names(test)):
            # A name that no source has is an alias, which could stand for any column.
            own = [field for field in read if name_key(field.name) in beside] or read
            yield from ((field, text) for field in own)
        elif not node.is_number and not isinstance(test, _BOUNDS):
            yield from ((field, text) for field in texts)
        if not node.is_number and (search := _search_for(node)):
            own = [field for field in read if name_key(field.name) in _names(search)] or texts
            yield from ((field._replace(is_searched=True), text) for field in own)


def _search_for(constant: exp.Expr) -> exp.Expr | None:
    """The test that looks for the constant within a value, or compares it with a value's part."""
    test = constant.find_ancestor(*_SEARCHES, *_EQUALITIES, *_BOUNDS, exp.If, exp.Query)
    if isinstance(test, _SEARCHES):
        return test
    if isinstance(test, _EQUALITIES):
        calls = test.find_all(exp.Func, exp.Bracket)
        return test if any(not isinstance(call, _WHOLE) for call in calls) else None
    return None


def mask_of(
    engine: Engine,
    constants: Iterable[tuple[Field, str]],
    sources: Iterable[ColumnSource],
    person_keys: Callable[[str], PersonKeys],
    groups: Iterable[str],
) -> Mask:
    """A constant that nobody has, such as a unit or a new label, is no secret."""
    free = {caseless(value) for group in groups for value in (group, *group_values(group))}

    def place(texts: Iterable[str], table: str, value: exp.Expr) -> Constants:
        asked = {t for t in texts if t.strip() and caseless(t) not in free and not is_yes_or_no(t)}
        return Constants(asked, table, value, person_keys(table) if asked else ())

    by_column: dict[tuple[str, str], set[str]] = {}
    searches: dict[tuple[str, str, str], set[str]] = {}
    for field, text in constants:
        by_column.setdefault((field.table, field.column.name), set()).add(text)
        for sought in _patterns(text) if field.is_searched and caseless(text) not in free else ():
            searches.setdefault((field.table, field.column.name, sought), set()).add(text)
    places = [
        place(texts, table, syntax.column(name)) for (table, name), texts in by_column.items()
    ]
    rare = {text for _, text, people in people_with(engine, places) if people < MIN_PEOPLE}
    rare |= _rarely_found(engine, searches, person_keys)

    recoded = {source.match: source for source in sources if source.recoding.notes}
    places, attributes = [], []
    for match, source in recoded.items():
        if (pattern := source.recoding.pattern) and pattern.find(exp.Case):
            texts = set(_texts(pattern))
            before = syntax.column(match.column)
            for value in (before, source.recoding.apply(before)):
                places.append(place(texts, match.table, value))
                attributes.append(match.attribute)
    rare |= _rare_in_attribute(people_with(engine, places), attributes)

    mask = Mask(frozenset(rare))
    notes = (note for source in recoded.values() for note in source.recoding.notes)
    # A note lists numbers without quotes.
    shared = {note: mask.numbers(note) for note in notes if rare}
    return Mask(mask.rare, sentences={old: new for old, new in shared.items() if new != old})


def _patterns(text: str) -> set[str]:
    """Each word of a pattern may give someone away, and so may all of them in their order."""
    words = [word for word in _WORD.findall(text.lower()) if word]
    parts = ["%".join(words), *(word for word in words if len(word) > 1)]
    return {f"%{part}%" for part in parts if part}


def _rarely_found(
    engine: Engine,
    searches: Mapping[tuple[str, str, str], set[str]],
    person_keys: Callable[[str], PersonKeys],
) -> set[str]:
    """`searches` has the constants behind each table, column and pattern."""
    places = []
    for table, name, pattern in searches:
        found = syntax.fill(_FOUND, value=syntax.column(name), pattern=syntax.literal(pattern))
        places.append(Constants({"found"}, table, found, person_keys(table)))
    texts = list(searches.values())
    counts = people_with(engine, places)
    return {text for number, _, people in counts if people < MIN_PEOPLE for text in texts[number]}


def _rare_in_attribute(found: Iterable[tuple[int, str, int]], names: Sequence[str]) -> set[str]:
    """Two tables may hold the same people, so the one with most of them decides."""
    most: dict[tuple[str, str], int] = {}
    for number, text, people in found:
        most[names[number], text] = max(people, most.get((names[number], text), 0))
    return {text for (_, text), people in most.items() if people < MIN_PEOPLE}


def fields_of(
    sources: Iterable[ColumnSource], columns: Mapping[str, Sequence[Column]]
) -> list[Field]:
    return [
        Field(match.attribute, match.table, column)
        for match in dict.fromkeys(source.match for source in sources)
        for column in columns[match.table]
        if column.name == match.column
    ]


def _texts(tree: exp.Expr) -> Iterator[str]:
    for node in tree.find_all(exp.Literal):
        yield f"-{node.name}" if isinstance(node.parent, exp.Neg) else node.name


def _names(tree: exp.Expr) -> set[str]:
    return {name_key(column.name) for column in tree.find_all(exp.Column)}
