"""What a source format must say. The formats themselves are in `formats/`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.options.source import Source
from fairsql.sources.catalog import Table
from fairsql.sources.partitions import with_partition_columns
from fairsql.sources.text.text_file import COMPRESSIONS


@dataclass(frozen=True)
class FoundTable:
    """A table that is known to exist, but is not yet loaded.

    Attributes:
        names: The name it wants, then longer ones for when another table wants the same.
        load: Copies it into an engine under a name. `Table.reader` is how a script reads it again.
        place: The same for two entries that are one table.
        is_independent: It shares no connection with another table, so both can be read at once.
    """

    names: tuple[str, ...]
    origin: str
    load: Callable[[Any, str], Table]
    place: object = None
    is_independent: bool = False


class Format(ABC):
    """A kind of source. One is made for each load, at whose end `opened` lets go of everything."""

    suffixes: tuple[str, ...] = ()

    def __init__(self, engine: Any, opened: ExitStack) -> None:
        self.engine, self.opened = engine, opened

    def accepts(self, place: object) -> bool:
        """`place` is the `Path` of a file or folder, or else the object that the user passed."""
        return isinstance(place, Path) and name_parts(place)[1] in self.suffixes and place.is_file()

    def is_data(self, path: Path) -> bool:
        """Whether a file with one of the suffixes counts, when it merely lies in a folder."""
        return True

    @abstractmethod
    def tables(self, place: Any, source: Source, origin: str) -> list[FoundTable]:
        """`source` has the reading options, and `origin` is a file's name in messages."""


class OneTableFormat(Format):
    """A file that holds one table, which takes the file's name."""

    @abstractmethod
    def load(
        self, engine: DuckDBEngine, name: str, path: Path, source: Source, origin: str
    ) -> Table: ...

    def tables(self, place: Path, source: Source, origin: str) -> list[FoundTable]:
        def load(engine: DuckDBEngine, name: str) -> Table:
            table = self.load(engine, name, place, source, origin)
            return with_partition_columns(engine, table, place)

        stem, suffix = name_parts(place)
        folders = [parent.name for parent in place.parents[:3]]
        longer = ["_".join([*reversed(folders[:n]), stem]) for n in (1, 2, 3)]
        names = (stem, longer[0], f"{stem}_{suffix[1:]}", *longer[1:])
        return [FoundTable(names, origin, load, place.resolve(), is_independent=True)]


def name_parts(path: Path) -> tuple[str, str]:
    """The stem and the suffix, both without a compression's suffix."""
    plain = Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path
    return plain.stem, plain.suffix.lower()
