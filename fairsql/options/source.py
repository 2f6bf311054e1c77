"""How to read one source, where the file does not say."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields

from fairsql.core.names import repeated_names
from fairsql.core.server_url import server_url
from fairsql.core.text import listing
from fairsql.errors import OptionError
from fairsql.options.declaration import Kind, check_fields, option
from fairsql.options.kinds import is_list, is_text, valid_if

_TYPES = {
    **dict.fromkeys(["text", "varchar", "string", "str"], "text"),
    **dict.fromkeys(["integer", "int", "bigint"], "integer"),
    **dict.fromkeys(["real", "float", "double", "number"], "real"),
    **dict.fromkeys(["date", "timestamp"], "date"),
    **dict.fromkeys(["boolean", "bool"], "boolean"),
}


def _names(value: object, _: str) -> list[str]:
    names = list(value) if is_list(value) else []
    if not names or not all(isinstance(name, str) and name and "\0" not in name for name in names):
        raise OptionError(f"A source's columns are a list of names, not {value!r}.")
    if repeated_names(names):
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


def _by_column(check: Callable[[object], object], syntax: str = "by_column") -> Kind:
    """One value for all columns, or a map with one for each."""

    def check_each(value: object, _: str) -> object:
        if isinstance(value, Mapping):
            return {str(column): check(each) for column, each in value.items()}
        return check(value)

    return Kind(check_each, syntax)


_HEADER = valid_if(lambda value: isinstance(value, bool), "is True or False", "yes_or_no")
_SKIP = valid_if(lambda n: type(n) is int and n >= 0, "is a number of lines from 0", "whole_number")
_DELIMITER = valid_if(_is_delimiter, "is one character, such as ';' or '\\t'", "character")
_DECIMAL = valid_if(lambda mark: mark in (".", ","), "is '.' or ','")
_ENCODING = valid_if(_is_encoding, "is a name such as 'cp1252'")
_SHEET = valid_if(is_text, "is a sheet's name")
_TABLE = valid_if(is_text, "is a table's name")


@dataclass(frozen=True)
class Source:
    """A path, a URL or a frame, with reading options. Each option is inferred where it is None.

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
    columns: Sequence[str] | None = option(
        None, Kind(_names, "names"), "The column names of a file with no header.", "A,B,C"
    )
    nulls: Sequence[str] | Mapping[str, Sequence[str]] | None = option(
        None,
        _by_column(_marks, "marks"),
        "Marks of a missing value, for all columns or one.",
        "NA|age=-1",
    )
    types: str | Mapping[str, str] | None = option(
        None, _by_column(_type), "A type, for all columns or by column.", "text|zip=text"
    )
    header: bool | None = option(None, _HEADER, "Whether the first row holds the names.", "yes|no")
    skip: int | None = option(None, _SKIP, "The number of lines above the table.", "N")
    delimiter: str | None = option(None, _DELIMITER, "The character between fields.", ";|tab")
    decimal: str | None = option(None, _DECIMAL, "The decimal mark.", ".|,")
    date_format: str | Mapping[str, str] | None = option(
        None, _by_column(_date_format), "A format, for all columns or by column.", "%d/%m/%Y"
    )
    encoding: str | None = option(
        None, _ENCODING, "The text's encoding, where it is not UTF-8.", "cp1252"
    )
    sheet: str | None = option(None, _SHEET, "The one sheet to read from a workbook.", "NAME")
    table: str | None = option(None, _TABLE, "The one table to read from a database.", "NAME")

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", server_url(self.path) or self.path)
        check_fields(self, prefix="A source's ")

    @property
    def options(self) -> dict[str, object]:
        """The options that are set, as plain values."""
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {name: value for name, value in values.items() if value is not None}
