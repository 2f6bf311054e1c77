"""How to read one source, where the file does not say."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields

from fairsql.core.text import listing
from fairsql.errors import OptionError

_TYPES = {
    **dict.fromkeys(["text", "varchar", "string", "str"], "text"),
    **dict.fromkeys(["integer", "int", "bigint"], "integer"),
    **dict.fromkeys(["real", "float", "double", "number"], "real"),
    **dict.fromkeys(["date", "timestamp"], "date"),
    **dict.fromkeys(["boolean", "bool"], "boolean"),
}


@dataclass(frozen=True)
class Source:
    """A path or a frame, with reading options. Each option is inferred where it is None.

    Attributes:
        columns: Names for the columns of a file with no header, or with `header=True` new names.
        nulls: Marks for a missing value: a list for all columns, or a list by column.
        types: "text", "integer", "real", "date" or "boolean": one for all columns, or by column.
        header: Whether the table's first row holds the names of its columns.
        skip: The number of lines above the table, its header being part of the table.
        delimiter: The character between fields.
        decimal: The decimal mark, "." or ",".
        date_format: A `strptime` format, for every column that it fits or by column.
        encoding: Any encoding that Python knows. The default is UTF-8, or UTF-16 with its mark.
        sheet: The one sheet to read from a workbook.
        table: The one table to read from a database, as `name` or `schema.name`.
    """

    path: object
    _: KW_ONLY
    columns: Sequence[str] | None = None
    nulls: Sequence[str] | Mapping[str, Sequence[str]] | None = None
    types: str | Mapping[str, str] | None = None
    header: bool | None = None
    skip: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | Mapping[str, str] | None = None
    encoding: str | None = None
    sheet: str | None = None
    table: str | None = None

    def __post_init__(self) -> None:
        tidiers = {"columns": _names, "nulls": _marks, "types": _type, "date_format": _date_format}
        for option, tidy in tidiers.items():
            value = getattr(self, option)
            if isinstance(value, Mapping) and option != "columns":
                object.__setattr__(self, option, {str(k): tidy(v) for k, v in value.items()})
            elif value is not None:
                object.__setattr__(self, option, tidy(value))
        for option, valid, wanted in (
            ("header", isinstance(self.header, bool), "True or False"),
            ("skip", type(self.skip) is int and self.skip >= 0, "a number of lines from 0"),
            ("delimiter", _is_delimiter(self.delimiter), "one character, such as ';' or '\\t'"),
            ("decimal", self.decimal in (".", ","), "'.' or ','"),
            ("encoding", _is_encoding(self.encoding), "a name such as 'cp1252'"),
            ("sheet", isinstance(self.sheet, str), "a sheet's name"),
            ("table", isinstance(self.table, str), "a table's name"),
        ):
            if not valid and (value := getattr(self, option)) is not None:
                raise OptionError(f"A source's {option} is {wanted}, not {value!r}.")

    @property
    def options(self) -> dict[str, object]:
        """The options that are set, as plain values."""
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {name: value for name, value in values.items() if value is not None}


def _names(value: object) -> list[str]:
    listed = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    names = list(value) if listed and isinstance(value, Iterable) else []
    if not names or not all(isinstance(name, str) and name and "\0" not in name for name in names):
        raise OptionError(f"A source's columns are a list of names, not {value!r}.")
    if len({name.lower() for name in names}) < len(names):
        raise OptionError(f"A source's columns need names that differ: {listing(names)}.")
    return list(map(str, names))


def _marks(value: object) -> list[str]:
    marks = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(mark, str | int | float) for mark in marks):
        raise OptionError(f"A source's nulls are a list such as ['NA', '-999'], not {value!r}.")
    return list(map(str, marks))


def _type(value: object) -> str:
    name = value.__name__ if isinstance(value, type) else str(value).lower()
    if name not in _TYPES:
        known = listing(dict.fromkeys(_TYPES.values()))
        raise OptionError(f"A source's types are {known}, not {value!r}.")
    return _TYPES[name]


def _date_format(value: object) -> str:
    if not isinstance(value, str) or "%" not in value:
        raise OptionError(f"A source's date_format is like '%d/%m/%Y', not {value!r}.")
    return value


def _is_delimiter(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in '"\r\n\0'


def _is_encoding(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(io.TextIOWrapper(io.BytesIO(), value))
    except (LookupError, ValueError):
        return False
