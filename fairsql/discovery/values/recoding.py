"""What becomes of one column's values under the user's map, as SQL and as an auditor's notes."""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Self, TypeAlias

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.core.values import as_text, caseless, loose
from fairsql.discovery.matching import Recoding
from fairsql.discovery.values.casts import TEXT, converted, value_type
from fairsql.discovery.values.variants import is_word, plain
from fairsql.errors import OptionError
from fairsql.profiling.domains import Domain
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax
from fairsql.sql.columns import Column

# Each named table's own map of values, and under None the map for every table.
Maps: TypeAlias = dict[str | None, dict[object, object]]

_SCALARS = (str, int, float, Decimal, datetime.date, type(None))


def label(value: object) -> str:
    """A value as it reads in a column of text."""
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(frozen=True, eq=False)
class ColumnRecoder:
    """A column on its way to its attribute's values. Its own values are held as text.

    Attributes:
        domain: None where it is too wide, or could change no decision.
        mapped: What the user's map makes of its values.
        unseen: What it would make of values that the column lacks, and new rows may have.
        spelled: Its other values that take another spelling.
    """

    figures: ColumnStatistics
    domain: Domain | None
    mapped: Mapping[str, object]
    unseen: Mapping[str, object] = field(default_factory=dict)
    spelled: Mapping[str, str] = field(default_factory=dict)

    @property
    def has_unmapped(self) -> bool:
        if self.domain is None:
            return self.figures.distinct > 0
        return len(self.mapped) < len(self.domain)

    @property
    def written(self) -> list[object]:
        """The values that the user's map can give."""
        values = (*self.mapped.values(), *self.unseen.values())
        return [value for value in values if value is not None]

    def becomes(self, value: str) -> object:
        if value in self.mapped:
            return self.mapped[value]
        is_binary = self.figures.column.type in ("FLOAT", "DOUBLE")
        return self.spelled.get(value, value.removesuffix(".0") if is_binary else value)

    def labels(self) -> Domain:
        """The domain as it stands now."""
        counts: Counter[str] = Counter()
        for value, count in (self.domain or {}).items():
            if (new := self.becomes(value)) is not None:
                counts[label(new)] += count
        return counts

    def respelled(self, changes: Mapping[str, str]) -> Self:
        if not changes:
            return self
        labels = {v: label(self.becomes(v)) for v in self.domain or () if v not in self.mapped}
        return replace(self, spelled={v: changes[s] for v, s in labels.items() if s in changes})

    def holds(self, value: exp.Expr, options: Iterable[str]) -> exp.Expr:
        """Whether the column's value is one of these."""
        column, listed = self.figures.column, list(options)
        constants: list[object] = [*listed]
        is_exact = column.is_number and column.type != "FLOAT"
        if is_exact and all(re.fullmatch(r"-?\d+(\.\d+)?", option) for option in listed):
            constants = [
                float(option) if column.type == "DOUBLE" else Decimal(option) for option in listed
            ]
        elif column.kind == "real":
            typed = [syntax.cast(syntax.literal(option), column.type) for option in listed]
            return exp.In(this=value, expressions=typed) if typed else exp.false()
        elif column.type != TEXT:
            value = syntax.cast(value, TEXT)
        if len(constants) == 1:
            return syntax.equal(value, syntax.literal(constants[0]))
        return syntax.one_of(value, constants)

    def recoding(self, wanted: str) -> Recoding:
        own = self.figures.column.type
        if own == wanted and not (self.mapped or self.unseen or self.spelled):
            return Recoding()
        if not self.figures.distinct and not self.unseen:
            return Recoding(syntax.cast(exp.Placeholder(this="value"), wanted))
        value = exp.Placeholder(this="value")
        branches, notes = [], []
        given = {**self.mapped, **self.unseen}
        for changes, reason in ((given, "as given"), (self.spelled, "the same value")):
            sources = defaultdict(list)
            for old, new in changes.items():
                sources[label(new) if wanted == TEXT and new is not None else new].append(old)
            for new, olds in sources.items():
                branches.append((self.holds(value.copy(), olds), _constant(new, wanted)))
                if not (seen := [old for old in olds if old not in self.unseen]):
                    continue
                shown = ", ".join(seen) if self.figures.column.is_number else listing(seen)
                notes.append(
                    f"Read {shown} as {'missing' if new is None else repr(new)} ({reason})."
                )
        if own != wanted and self.has_unmapped:
            notes.append(f"Cast {own.partition('(')[0]} to {wanted}, which changes no value.")
        return Recoding(syntax.case(branches, converted(value, own, wanted)), tuple(notes))


def _constant(value: object, wanted: str) -> exp.Expr:
    constant = syntax.literal(value)
    is_typed = value is None or (value_type(value) == wanted and wanted != "DOUBLE")
    return constant if is_typed else syntax.cast(constant, wanted)


def maps_by_table(catalog: Catalog, name: str, values: Mapping[object, object]) -> Maps:
    maps: Maps = {None: {}}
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


def mapped_column(figures: ColumnStatistics, domain: Domain | None, maps: Maps) -> ColumnRecoder:
    column = figures.column
    mapped: dict[str, object] = {}
    keys: dict[str, object] = {}
    for entries in filter(None, (maps[None], maps.get(figures.table))):
        keys |= _replacements(column, None, entries)
        if figures.distinct:
            mapped |= _replacements(column, domain, entries)
    seen = {_identity(column, value) for value in mapped}
    unseen = {key: new for key, new in keys.items() if _identity(column, key) not in seen}
    return ColumnRecoder(figures, domain, mapped, unseen)


def _replacements(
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
