"""The matches that the user gave, checked against the sources and the target."""

from collections.abc import Collection, Sequence

from fairsql.core.names import find_name
from fairsql.core.text import suggestion
from fairsql.discovery.matching import Match
from fairsql.errors import OptionError
from fairsql.options.hints import GivenMatch
from fairsql.sources.catalog import Catalog


def given_matches(
    catalog: Catalog, attributes: Collection[str], given: Sequence[GivenMatch]
) -> list[Match]:
    matches = []
    for entry in given:
        where = f"In the match {(entry.table, entry.column, entry.attribute)!r}:"
        if (attribute := find_name(entry.attribute, attributes)) is None:
            raise OptionError(
                f"{where} No attribute {entry.attribute!r} in the target takes a column. "
                f"{suggestion(entry.attribute, attributes)}"
            )
        try:
            table = catalog.table(entry.table)
            column = table.column(entry.column)
        except OptionError as error:
            raise OptionError(f"{where} {error}") from None
        matches.append(Match(table.name, column.name, attribute, evidence="given", given=True))
    return list(dict.fromkeys(matches))
