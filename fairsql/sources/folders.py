"""Which files in a folder are data."""

import re
from collections.abc import Iterator
from pathlib import Path

from fairsql.errors import SourceError
from fairsql.sources.limits import check_tables
from fairsql.sources.text.separators import is_uniform
from fairsql.sources.text.text_file import COMPRESSIONS, TextFile

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv", ".data", ".dat", ".test", ".txt"], "text"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".duckdb", ".ddb", ".db"], "database"),
}
_PASSED_OVER = re.compile(r"[.]|~\$|__|_SUCCESS|_metadata|_common_metadata|_delta_log")
_DOCUMENT = re.compile(r"read.?me|licen[cs]e|copying|changelog|requirements", re.IGNORECASE)
_RESULT_FILES = {"plan.sql", "job.toml", "report.html"}


def name_parts(path: Path) -> tuple[str, str]:
    """The stem and the suffix, both without a compression's suffix."""
    plain = Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path
    return plain.stem, plain.suffix.lower()


def data_files(folder: Path) -> list[Path]:
    """The data files in a folder and below it, by name."""
    files = []
    for file in _walk(folder, {folder}):
        files.append(file)
        check_tables(len(files))
    if not files and _holds_result(folder) and (folder / "data.parquet").is_file():
        return [folder / "data.parquet"]
    if not files:
        raise SourceError(
            f"The folder {folder} holds no data files. It is searched for {', '.join(FORMATS)}. "
            "List any other file by its own path."
        )
    return files


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    ours = _holds_result(folder)
    for path in sorted(folder.iterdir()):
        if _PASSED_OVER.match(path.name):
            continue
        if path.is_dir():
            if path.resolve() not in seen and not _holds_result(path):
                seen.add(path.resolve())
                yield from _walk(path, seen)
        elif ours and (path.name == "data.parquet" or path.name.endswith(".source.parquet")):
            continue
        elif _is_data(path):
            yield path


def _holds_result(folder: Path) -> bool:
    return (folder / "summary.json").is_file() and any(
        (folder / n).is_file() for n in _RESULT_FILES
    )


def _is_data(path: Path) -> bool:
    stem, suffix = name_parts(path)
    if suffix == ".json":
        return "".join(TextFile(path, path.name).start().split()).startswith("[{")
    if suffix == ".txt":
        return not _DOCUMENT.match(stem) and is_uniform(TextFile(path, path.name).head().lines)
    return suffix in FORMATS
