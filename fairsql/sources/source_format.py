"""What a source format must say. The formats themselves are in `formats/`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import SourceError
from fairsql.options.source import Source
from fairsql.sources.catalog import ForeignKey, PassedOver, Table
from fairsql.sources.long_text import none_skipped
from fairsql.sources.text.text_file import COMPRESSIONS


@dataclass(frozen=True)
class FoundTable:
    """A table that is known to exist, but is not yet loaded.

    Attributes:
        names: The name it wants, then longer ones for when another table wants the same.
        load: Copies it into an engine under a name. `Table.reader` is how a script reads it again.
        place: The same for two entries that are one table.
        columns: Their names, where they are known beforehand.
        is_independent: It shares no connection with another table, so both can be read at once.
        address: What the `foreign_keys` of other tables call it, in place of a name.
        primary_key: As its database declares it, like `foreign_keys`.
    """

    names: tuple[str, ...]
    origin: str
    load: Callable[[Any, str], Table]
    place: object = None
    is_independent: bool = False
    columns: Sequence[str] | None = field(default=None, kw_only=True)
    address: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()


class ColumnChoice(NamedTuple):
    """A database's table under the name it will have, and every table's columns, where known."""

    name: str
    columns: Sequence[str]
    primary_key: Sequence[str]
    every_table: Sequence[Collection[str] | None]


# Gives the columns that a job reads of a table, or None where it may need any.
NeededColumns: TypeAlias = Callable[[ColumnChoice], Collection[str] | None]


def every_column(_: ColumnChoice) -> None:
    return None


@dataclass(frozen=True)
class Reading:
    """What the formats share in one load, at whose end `opened` lets go of everything.

    Attributes:
        may_skip: Whether the job can do without a column, if it is one of long text.
        compared: The tables whose skipped columns must at least be told apart.
    """

    engine: Any
    opened: ExitStack
    needed: NeededColumns
    tables_in_folder: Callable[[Path, Source, "Reading", tuple[Path, str]], list[FoundTable]]
    formats: list["Format"] = field(default_factory=list)
    found: list[FoundTable] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    may_skip: Callable[[str], bool] = none_skipped
    compared: set[str] = field(default_factory=set)


class Format(ABC):
    """A kind of source. One is made for each load."""

    suffixes: tuple[str, ...] = ()
    why_not_data = "no table"
    is_archive = False

    def __init__(self, reading: Reading) -> None:
        self.reading, self.engine, self.opened = reading, reading.engine, reading.opened

    def accepts(self, place: object) -> bool:
        """`place` is the `Path` of a file or folder, or else the object that the user passed."""
        return isinstance(place, Path) and name_parts(place)[1] in self.suffixes and place.is_file()

    def is_data(self, path: Path) -> bool:
        """Whether a file with one of the suffixes counts, when it merely lies in a folder."""
        return True

    def takes_snapshot(self, path: Path) -> bool:
        """Whether the source may be written to while it is read."""
        return False

    def is_blank(self, path: Path) -> bool:
        """Whether the file holds not even columns, as a part with no rows may not."""
        return not path.stat().st_size

    @abstractmethod
    def tables(self, place: Any, source: Source, origin: str) -> list[FoundTable]:
        """`source` has the reading options, and `origin` is a file's name in messages."""


class OneTableFormat(Format):
    """A file that holds one table, which takes the file's name."""

    @abstractmethod
    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table: ...

    def whole(self) -> Self:
        """The format, skipping no long text."""
        return type(self)(replace(self.reading, may_skip=none_skipped))

    def column_names(self, path: Path, source: Source) -> Sequence[str] | None:
        """None unless they can be had without reading the rows."""
        return None

    def tables(self, place: Path, source: Source, origin: str) -> list[FoundTable]:
        def load(engine: DuckDBEngine, name: str) -> Table:
            return self.load(engine, name, place, source, origin)

        stem, suffix = name_parts(place)
        if place.is_dir() and not suffix[1:].isalpha():
            stem = place.name  # people.delta has a suffix, and people_v1.2 has none.
        folders = [parent.name for parent in place.parents[:3]]
        longer = ["_".join([*reversed(folders[:n]), stem]) for n in (1, 2, 3)]
        names = (stem, longer[0], f"{stem}_{suffix[1:]}", *longer[1:])
        return [FoundTable(names, origin, load, place.resolve(), is_independent=True)]


def name_parts(path: Path) -> tuple[str, str]:
    """The stem and the suffix, both without a compression's suffix."""
    plain = Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path
    return plain.stem, plain.suffix.lower()


def library(module: str, extra: str, origin: str) -> Any:
    """A reader that only an extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SourceError(
            f"Reading {origin} needs the package {module.partition('.')[0]}. Install it with: "
            f"pip install 'fairsql[{extra}]'"
        ) from error
