"""How the writers of data sets name their files, and mark those that are not to be read."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fairsql.errors import SourceError
from fairsql.sources.data_sets.partitions import is_partition
from fairsql.sources.source_format import name_parts

_CODEC = re.compile(r"[.](snappy|gz|gzip|zstd|lz4|lz4raw|br|brotli|zlib)$")
_UUID = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
# Spark, Hadoop, Hive, Trino, Arrow, Polars, Snowflake, Redshift, BigQuery and Hugging Face.
_BY_A_WRITER = re.compile(
    rf"part-(?:[mr]-)?\d{{5}}(?:[-_.].*)?|(?:part-|data_)?{_UUID}(?:[-_]\d+)?|0\d{{5}}_\d+"
    r"(?:_copy_\d+)?|\d{8}_\d{6}_\d{5}_\w{5}_[-\w]+|0000[0-9a-f]{4}|data_\d+_\d+_\d+"
    r"|(?P<table>.*?)[-_.]?(?:\d{5}-of-\d{5}|0000\d{8}|\d{4}_part_\d+)"
)
# Arrow, Dask and DuckDB count like this, and so do people.
_NUMBERED = re.compile(r"(?P<word>part|data|chunk)?[-_.]?(?P<number>\d+)|data", re.IGNORECASE)
_FINISHED = ("_SUCCESS", "_metadata", "_common_metadata")


class PartName(NamedTuple):
    """`table` is the name that the file gives its table, if any."""

    table: str
    is_certain: bool


def part_name(file: Path) -> PartName | None:
    stem = _stem(file)
    if found := _BY_A_WRITER.fullmatch(stem):
        return PartName(found["table"] or "", is_certain=True)
    return PartName("", is_certain=False) if _NUMBERED.fullmatch(stem) else None


def are_counted_as_parts(files: Sequence[Path]) -> bool:
    """Writers count from 0, and 2019.csv beside 2020.csv are two tables."""
    names = [found for file in files if (found := _NUMBERED.fullmatch(_stem(file)))]
    are_called_so = len(names) > 1 and all((n["word"] or "").lower() == "part" for n in names)
    return are_called_so or any(name["number"] and not int(name["number"]) for name in names)


def _stem(file: Path) -> str:
    return _CODEC.sub("", name_parts(file)[0])


def is_finished_output(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _FINISHED)


def holds_parts(paths: Sequence[Path]) -> bool:
    """Whether these, all that a folder holds, show that a data set's writer made it."""
    return any(
        path.name in _FINISHED
        or (is_partition(path.name) and path.is_dir())
        or ((name := part_name(path)) and name.is_certain)
        for path in paths
    )


def uncommitted(folder: Path, paths: Sequence[Path]) -> set[Path]:
    """The files that Databricks has yet to commit, or has replaced and yet to delete."""
    names, found = {path.name for path in paths}, set()
    for name in names:
        job = name.rpartition("_")[2]
        if name.startswith("_started_") and f"_committed_{job}" not in names:
            found |= {path for path in paths if f"-tid-{job}-" in path.name}
        elif name.startswith("_committed_"):
            commits = _records(folder / name)
            found |= {folder / file for commit in commits for file in commit.get("removed", ())}
    return found


def streamed_files(folder: Path) -> set[str] | None:
    """The names of the files that a Spark stream has committed, if one writes to the folder."""
    if not (log := folder / "_spark_metadata").is_dir():
        return None
    batches = (file for file in log.iterdir() if file.stem.isdigit())
    paths = (str(entry.get("path")) for batch in batches for entry in _records(batch))
    return {unquote(path.rpartition("/")[2]) for path in paths}


def _records(log: Path) -> list[dict[str, list[str]]]:
    try:
        return [json.loads(line) for line in log.read_bytes().splitlines() if line[:1] == b"{"]
    except ValueError as error:
        raise SourceError(
            f"{log} is damaged, and it says which files are finished. Write the data set again."
        ) from error
