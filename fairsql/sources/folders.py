"""Which files in a folder are data, and why the others are not."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from fairsql.errors import SourceError
from fairsql.sources.data_sets import part_files
from fairsql.sources.data_sets.partitions import is_partition
from fairsql.sources.source_format import Format, OneTableFormat, name_parts

_HIDDEN = re.compile(r"[.]|~\$|__|_SUCCESS|_metadata|_common_metadata|_delta_log|_temporary$")
_RESULT_FILES = {"plan.sql", "job.toml", "report.html"}
_RESULT_ROWS = {"data.parquet", "holdout.parquet", "surplus.parquet"}
_UNREAD_PARTS = (".avro", ".snappy", ".lz4", ".deflate")
_SAVED = "saved by fairsql"


class FolderListing:
    """The files in a folder and below it, by name.

    Attributes:
        data: The format of each data file, and of each folder that a format reads as a whole.
        passed_over: The reason for each of the others. A hidden folder or a result is one entry.
    """

    def __init__(self, folder: Path, formats: Sequence[Format]) -> None:
        self.data: dict[Path, Format] = {}
        self.passed_over: dict[Path, str] = {}
        self._formats, self._seen = formats, {folder.resolve()}
        _check_not_inside_table(folder, formats)
        self._walk(folder, is_partition(folder.name), None)
        rows = folder / "data.parquet"
        if not self.data and rows in self.passed_over:
            del self.passed_over[rows]
            if rows.is_dir():
                self._add_folder(rows, None)
            else:
                self._add_file(rows, in_data_set=False)

    def _walk(self, folder: Path, in_data_set: bool, streamed: Collection[str] | None) -> None:
        if kind := _refused_table(folder):
            raise _refusal(folder, kind)
        paths, ours = sorted(folder.iterdir()), _holds_result(folder)
        in_data_set = in_data_set or part_files.holds_parts(paths)
        unfinished = part_files.uncommitted(folder, paths)
        if (committed := part_files.streamed_files(folder)) is not None:
            streamed = committed
        for path in paths:
            name = path.name
            if _HIDDEN.match(name) or (in_data_set and name[0] == "_" and not is_partition(name)):
                self._pass_over(path, "hidden")
            elif ours and (name in _RESULT_ROWS or name.endswith(".source.parquet")):
                self.passed_over[path] = _SAVED
            elif path.is_dir():
                self._add_folder(path, streamed)
            elif path in unfinished or (streamed is not None and name not in streamed):
                self.passed_over[path] = "not committed"
            else:
                self._add_file(path, in_data_set)

    def _add_folder(self, path: Path, streamed: Collection[str] | None) -> None:
        if path.resolve() in self._seen:
            self.passed_over[path] = "a link to a folder that is read"
        elif _holds_result(path):
            self.passed_over[path] = _SAVED
        else:
            self._seen.add(path.resolve())
            if whole := next((each for each in self._formats if each.accepts(path)), None):
                self.data[path] = whole
            else:
                self._walk(path, is_partition(path.name), streamed)

    def _add_file(self, path: Path, in_data_set: bool) -> None:
        suffix, name = name_parts(path)[1], part_files.part_name(path)
        is_part = in_data_set and name is not None
        claiming = [each for each in self._formats if suffix in each.suffixes]
        if is_part and not suffix:
            # Hive and Hadoop give their files no suffix.
            claiming = [next((f for f in self._formats if f.accepts(path)), self._formats[0])]
        could_be_part = name is not None or is_partition(path.parent.name)
        if claiming and could_be_part and claiming[0].is_blank(path):
            self.passed_over[path] = "an empty part"
        elif is_part and claiming and isinstance(claiming[0], OneTableFormat):
            self.data[path] = claiming[0]
        elif chosen := next((each for each in claiming if each.is_data(path)), None):
            self.data[path] = chosen
        elif is_part and name and name.is_certain and suffix in _UNREAD_PARTS:
            raise SourceError(
                f"{path} is part of a data set, in a format that fairsql does not read. Write the "
                "data set as Parquet."
            )
        else:
            self.passed_over[path] = claiming[0].why_not_data if claiming else "of another format"

    def _pass_over(self, path: Path, reason: str) -> None:
        is_opened = path.is_dir() and not path.name.startswith(".")
        for file in sorted(f for f in path.rglob("*") if f.is_file()) if is_opened else [path]:
            self.passed_over[file] = reason


def _holds_result(folder: Path) -> bool:
    return (folder / "summary.json").is_file() and any(
        (folder / n).is_file() for n in _RESULT_FILES
    )


def _refused_table(folder: Path) -> str | None:
    if (folder / ".hoodie").is_dir():
        return "Hudi"
    return "Iceberg" if any(folder.glob("metadata/*.metadata.json*")) else None


def _refusal(folder: Path, kind: str) -> SourceError:
    return SourceError(
        f"{folder} is an Apache {kind} table, which fairsql does not read: its files also hold "
        "rows that were deleted or replaced. Read it with its own library, and pass the frame."
    )


def _check_not_inside_table(folder: Path, formats: Sequence[Format]) -> None:
    """Without its table's log, a partition would give the deleted rows too."""
    while is_partition(folder.name) or folder.name == "data":
        folder = folder.parent
        if any(each.accepts(folder) for each in formats):
            raise SourceError(
                f"A source is a part of the table {folder}, whose log says which rows still count. "
                "Pass that folder, and choose rows with where."
            )
        if kind := _refused_table(folder):
            raise _refusal(folder, kind)
