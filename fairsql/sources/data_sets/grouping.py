"""Which of a folder's files are parts of one table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fairsql.options.source import Source
from fairsql.sources.data_sets.part_files import are_counted_as_parts, is_finished_output, part_name
from fairsql.sources.data_sets.partitions import is_partition, partitions_of
from fairsql.sources.source_format import Format, OneTableFormat, name_parts


@dataclass(frozen=True, eq=False)
class Part:
    """A file, and the way to it from the source."""

    path: Path
    way: Path
    format: OneTableFormat
    source: Source

    @cached_property
    def partitions(self) -> dict[str, str]:
        return partitions_of(self.way)

    @cached_property
    def columns(self) -> frozenset[str] | None:
        names = self.format.column_names(self.path, self.source)
        return None if names is None else frozenset(name.lower() for name in names)

    @property
    def stem(self) -> str:
        return name_parts(self.path)[0]


@dataclass(frozen=True)
class DataSet:
    """`folder` is the way to it from the source, less the partitions."""

    names: tuple[str, ...]
    folder: Path
    parts: Sequence[Part]


def data_sets(root: Path, files: Mapping[Path, Format], source: Source) -> Iterator[DataSet]:
    """A file that is in none of them is a table, or several, by itself."""
    if root.name.endswith(".source.parquet"):
        return  # A saved connection, whose tables may have any name.
    by_folder = defaultdict(list)
    for path, form in files.items():
        if isinstance(form, OneTableFormat):
            way = path.relative_to(root)
            folder = Path(*(name for name in way.parent.parts if not is_partition(name)))
            by_folder[folder].append(Part(path, way, form, source))
    for folder, parts in by_folder.items():
        place = root / folder
        # As in people.parquet/, a folder may be named like a file.
        is_named_as_file = any(place.suffix.lower() in part.format.suffixes for part in parts)
        name = (place.stem if is_named_as_file else place.name) or "data"
        parts.sort(key=lambda part: _counting_order(part.way))
        for own, group in _groups(parts, is_finished_output(place)):
            first = group[0]
            shared = first.stem.strip("0123456789-_. ")
            longer = (f"{name}_{own}" if own else f"{place.parent.name}_{name}", shared or name)
            yield DataSet(
                (own or name, *longer, f"{first.path.parent.name}_{first.stem}"), folder, group
            )


def _counting_order(way: Path) -> list[tuple[int, str]]:
    """part-2 comes before part-10."""
    pieces = re.findall(r"([0-9]*)([^0-9]*)", way.as_posix())
    return [(int(number or -1), text) for number, text in pieces]


def _groups(parts: Sequence[Part], is_output: bool) -> Iterator[tuple[str, list[Part]]]:
    """Each data set of one folder, and the name that its files give it, if any."""
    named, numbered, others = defaultdict(list), [], []
    for part in parts:
        name, is_marked = part_name(part.path), is_output or bool(part.partitions)
        if name and (name.is_certain or is_marked):
            named[name.table].append(part)
        elif name:
            numbered.append(part)
        elif is_marked:
            others.append(part)
    if are_counted_as_parts([part.path for part in numbered]):
        widest = max(numbered, key=lambda part: len(part.columns or ()))
        # Otherwise they may be a questionnaire's parts, to be joined.
        if all(_are_nested(part, widest) for part in numbered):
            named[""] += numbered
    yield from named.items()
    for group in _by_columns(others):
        if group[1:] or group[0].partitions:
            stems = {part.stem for part in group}
            yield stems.pop() if len(stems) == 1 else "", group


def _by_columns(parts: Sequence[Part]) -> list[list[Part]]:
    """Partitions may hold several tables, as in year=2020/people.csv and year=2020/visits.csv."""
    groups: list[list[Part]] = []
    for part in parts:
        alike = [group for group in groups if _continues(part, group[-1])]
        if alike:
            max(alike, key=lambda group: group[-1].stem == part.stem).append(part)
        else:
            groups.append([part])
    return groups


def _continues(part: Part, last: Part) -> bool:
    is_namesake = re.sub(r"\d", "", part.stem) == re.sub(r"\d", "", last.stem)
    if part.columns is None or last.columns is None:
        return is_namesake
    is_elsewhere = part.path.parent != last.path.parent
    return part.columns == last.columns or (is_elsewhere and _are_nested(part, last))


def _are_nested(part: Part, other: Part) -> bool:
    """Whether the two differ only by columns that were added, as far as can be told."""
    own, theirs = part.columns, other.columns
    return own is None or theirs is None or own <= theirs or theirs <= own
