"""How much, and how little, one job may load."""

from fairsql.errors import LimitError, SourceError

MAX_TABLES = 2_000
MAX_COLUMNS = 5_000
# DuckDB's own limit on a line of a CSV file.
MAX_LINE_BYTES = 2_000_000
MAX_PACKED_FILES = 100_000
# Real tables shrink 3 to 50 times. An archive that grows past both limits is taken for a bomb.
MAX_GROWTH, HARMLESS_BYTES = 200, 100_000_000


def check_tables(count: int) -> None:
    if count > MAX_TABLES:
        raise LimitError(
            f"The sources hold more than {MAX_TABLES:,} tables, which is the limit. List only "
            "those that the job needs, or combine files of one shape into one."
        )


def check_columns(count: int, origin: str) -> None:
    if count > MAX_COLUMNS:
        raise LimitError(
            f"{origin} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. Pass a file or a "
            "frame with only the columns that the job needs."
        )


def check_archive(files: int, unpacked: int, packed: int, origin: str) -> None:
    if files > MAX_PACKED_FILES or unpacked > max(HARMLESS_BYTES, MAX_GROWTH * packed):
        raise LimitError(
            f"{origin} would unpack to {files:,} files of {unpacked:,} bytes in all. The limits "
            f"are {MAX_PACKED_FILES:,} files and {MAX_GROWTH} times its own size. If you trust it, "
            "unpack it yourself and pass the folder."
        )


def empty_source(origin: str) -> SourceError:
    return SourceError(f"{origin} is empty. Export it again, or leave it out of the sources.")
