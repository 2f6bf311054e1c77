"""Count the people who have a value. Rows are people only where nothing says otherwise."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from fairsql.core.masking import MIN_PEOPLE
from fairsql.core.values import untyped
from fairsql.engines.engine import Engine
from fairsql.sql import syntax

# Bounds what leaves the engine. A value past these counts as rare.
_MOST_COMMON = 2_000
_COUNTS = "SELECT $number AS place, $value AS v, $people AS n FROM $table WHERE $wanted GROUP BY 2"
_FOLDED = "lower(trim(CAST($value AS VARCHAR)))"

# Each is a list of columns, in which the rows of one person agree.
PersonKeys = Sequence[Sequence[str]]


class Constants(NamedTuple):
    """Texts from some SQL, and a place in which they may be somebody's values."""

    texts: Collection[str]
    table: str
    value: exp.Expr
    person_keys: PersonKeys = ()


def common_values(engine: Engine, table: str, column: str, keys: PersonKeys) -> frozenset[str]:
    value = syntax.column(column)
    counts = syntax.subquery(_counts(0, table, value, keys, syntax.not_null(value.copy())), "c")
    query = syntax.fill_query(
        "SELECT v FROM $counts WHERE n >= $least ORDER BY n DESC, v LIMIT $most",
        counts=counts,
        least=syntax.literal(MIN_PEOPLE),
        most=syntax.literal(_MOST_COMMON),
    )
    found = [value for (value,) in engine.fetch(query)]
    # The engine names the zeros by whichever of 0.0 and -0.0 it met first.
    return frozenset(map(untyped, [*found, *((0.0, -0.0) if 0.0 in found else ())]))


def people_with(engine: Engine, places: Sequence[Constants]) -> Iterator[tuple[int, str, int]]:
    """A place's number, a text that somebody has there whatever its case, and how many do."""
    spellings = [_by_folded(place.texts) for place in places]

    def query(number: int, place: Constants) -> exp.Query:
        value = syntax.fill(_FOLDED, value=place.value)
        wanted = syntax.one_of(value.copy(), spellings[number])
        return _counts(number, place.table, value, place.person_keys, wanted)

    queries = (query(number, place) for number, place in enumerate(places) if place.texts)
    for number, value, people in engine.fetch_many(queries):
        yield from ((number, text, people) for text in spellings[number].get(value, ()))


def _by_folded(texts: Iterable[str]) -> dict[str, set[str]]:
    """A pattern such as %ann% stands for its text, and 7 for 7.0 too."""
    found: dict[str, set[str]] = {}
    for text in texts:
        plain = text.strip(" ").lower()
        dotless = text.strip(" ").replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower()
        for form in (plain, dotless, plain.strip("%"), f"{plain}.0", plain.removesuffix(".0")):
            found.setdefault(form, set()).add(text)
    return found


def _counts(
    number: int, table: str, value: exp.Expr, keys: PersonKeys, wanted: exp.Expr
) -> exp.Query:
    """Where several keys may each be the person's, the lowest count stands."""
    counts = [
        exp.Count(this=exp.Distinct(expressions=[_as_one(key)]))
        for key in dict.fromkeys(map(tuple, keys))
    ]
    people = syntax.call("least", syntax.count_rows(), *counts) if counts else syntax.count_rows()
    return syntax.fill_query(
        _COUNTS,
        number=syntax.literal(number),
        value=value,
        people=people,
        table=syntax.table(table),
        wanted=wanted,
    )


def _as_one(key: Sequence[str]) -> exp.Expr:
    columns = list(map(syntax.column, key))
    return syntax.call("concat_ws", syntax.literal("|"), *columns) if key[1:] else columns[0]
