"""Apply an attribute's `values` to one source column."""

import datetime
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from fairsql.core.values import as_text, caseless, loose
from fairsql.discovery.values.variants import is_word, plain
from fairsql.errors import OptionError
from fairsql.profiling.domains import Domain
from fairsql.sources.catalog import Catalog
from fairsql.sql.columns import Column

_SCALARS = (str, int, float, Decimal, datetime.date, type(None))


def maps_by_table(
    catalog: Catalog, name: str, values: Mapping[object, object]
) -> dict[str | None, dict[object, object]]:
    """Each named table's own map, and under None the map for every table."""
    maps: dict[str | None, dict[object, object]] = {None: {}}
    for key, value in values.items():
        if not isinstance(value, Mapping):
            maps[None][key] = value
            continue
        try:
            maps[catalog.table(str(key)).name] = dict(value)
        except OptionError as error:
            raise OptionError(f"In the values of {name!r}: {error}") from None
    for entries in maps.values():
        for key, value in entries.items():
            if key is None or not isinstance(key, _SCALARS) or not isinstance(value, _SCALARS):
                raise OptionError(
                    f"The values of {name!r} map {key!r} to {value!r}. Map a text, number or date "
                    "to another, or to None for missing."
                )
    return maps


def replacements(
    column: Column, domain: Domain | None, entries: Mapping[object, object]
) -> dict[str, object]:
    """What the map makes of a column's values, which are given as text.

    Without a domain, because the column is too wide, every key that its type could hold is kept.
    """
    keyed = {
        identity: value
        for key, value in entries.items()
        if (identity := _identity(column, key)) is not None
    }
    if domain is None:
        return {str(identity): value for identity, value in keyed.items()}
    found = {}
    loosely = {plain(str(identity)): value for identity, value in keyed.items()}
    if column.kind != "text" or len(loosely) < len(keyed):
        loosely = {}
    # Where a column has both a and A, the key a is not meant for both.
    told_apart = {plain(v) for v in domain if v in keyed and v.swapcase() in domain}
    for value in domain:
        if (identity := _identity(column, value)) in keyed:
            found[value] = keyed[identity]
        elif plain(value) in loosely and (is_word(value) or plain(value) not in told_apart):
            found[value] = loosely[plain(value)]
    return found


def _identity(column: Column, value: object) -> Decimal | str | None:
    """A value as the column would compare it: in a column of numbers, "1" is 1 and 1.0."""
    text = as_text(value)
    if column.kind == "boolean":
        return {"1": "true", "0": "false"}.get(caseless(value), text)
    if not column.is_number:
        return text
    if isinstance(number := loose(value), Decimal):
        return number
    with suppress(ValueError):
        return str(float(number))  # Not a number, or an infinite one.
    return None
