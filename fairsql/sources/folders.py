"""Which files in a folder are data."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairsql.errors import SourceError
from fairsql.sources.limits import check_tables
from fairsql.sources.source_format import Format, name_parts

_PASSED_OVER = re.compile(r"[.]|~\$|__|_SUCCESS|_metadata|_common_metadata|_delta_log")
_RESULT_FILES = {"plan.sql", "job.toml", "report.html"}


def data_files(folder: Path, formats: Sequence[Format]) -> list[Path]:
    """The data files in a folder and below it, by name."""
    files = []
    for file in _walk(folder, formats, {folder}):
        files.append(file)
        check_tables(len(files))
    if not files and _holds_result(folder) and (folder / "data.parquet").is_file():
        return [folder / "data.parquet"]
    if not files:
        suffixes = dict.fromkeys(suffix for each in formats for suffix in each.suffixes)
        raise SourceError(
            f"The folder {folder} holds no data files. It is searched for {', '.join(suffixes)}. "
            "List any other file by its own path."
        )
    return files


def _walk(folder: Path, formats: Sequence[Format], seen: set[Path]) -> Iterator[Path]:
    ours = _holds_result(folder)
    for path in sorted(folder.iterdir()):
        if _PASSED_OVER.match(path.name):
            continue
        if path.is_dir():
            if any(each.accepts(path) for each in formats):
                yield path
            elif path.resolve() not in seen and not _holds_result(path):
                seen.add(path.resolve())
                yield from _walk(path, formats, seen)
        elif ours and (path.name == "data.parquet" or path.name.endswith(".source.parquet")):
            continue
        elif any(name_parts(path)[1] in each.suffixes and each.is_data(path) for each in formats):
            yield path


def _holds_result(folder: Path) -> bool:
    return (folder / "summary.json").is_file() and any(
        (folder / n).is_file() for n in _RESULT_FILES
    )
